package iampolicy

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// Discover completes what the config says with the live service: how it is released, and the
// revisions that a revert or rollback would return to. A role may want its policy before it can
// read the service, so what stays unknown costs only a warning.
func (s *Needs) Discover(ctx context.Context, inspector *inspect.Inspector, target deploy.Target) (warnings []string, err error) {
	s.assume(target, inspector.Clients.Region)
	unreadHistory, err := s.learn(ctx, inspector, target)
	if unreadHistory != nil {
		warnings = append(warnings, fmt.Sprintf("the policy may lack the roles of the release that a rollback of %s would go to: %s",
			s.Name, awsapi.Explain(unreadHistory)))
	}
	switch {
	case awsapi.IsTransient(err) || (err != nil && len(s.Definitions) == 0):
		return nil, err
	case err != nil:
		warnings = append(warnings, fmt.Sprintf("the policy may not allow %s to be released or reverted, since not all of it could be read; "+
			"print it again once that is possible: %s", s.Name, awsapi.Explain(err)))
	case s.SearchesGroup:
		warnings = append(warnings, fmt.Sprintf("the policy allows a search of all CodeDeploy groups; to do without, "+
			"put codedeploy_application: %s and codedeploy_group: %s in the config", s.Application, s.Group))
	}
	return warnings, nil
}

// assume fills in all that can be said without AWS.
func (s *Needs) assume(target deploy.Target, region string) {
	s.Cluster, s.Name = awsapi.ShortName(target.Cluster), awsapi.ShortName(target.Service)
	s.Partition, s.Region, s.Account = awsapi.PartitionOf(region).ID, region, target.Account
	arns := []string{target.Service, target.Cluster}
	for _, def := range s.Definitions {
		arns = append(arns, aws.ToString(def.ExecutionRoleArn), aws.ToString(def.TaskRoleArn))
	}
	for _, text := range arns {
		parts, _ := arn.Parse(text)
		s.Account = cmp.Or(s.Account, parts.AccountID)
	}
	s.Account, s.LoadBalanced = cmp.Or(s.Account, anything), true
	if target.CodeDeployApplication != "" && target.CodeDeployGroup != "" {
		s.Controller, s.Application, s.Group = CodeDeploy, target.CodeDeployApplication, target.CodeDeployGroup
	}
}

func (s *Needs) learn(ctx context.Context, inspector *inspect.Inspector, target deploy.Target) (unreadHistory, err error) {
	service, err := inspector.Service(ctx, target)
	if err != nil {
		return nil, err
	}
	s.place(service)
	past, err := inspector.Past(ctx, target)
	if err != nil {
		if current, err := inspector.Revision(ctx, aws.ToString(service.TaskDefinition)); err == nil {
			s.Definitions = append(s.Definitions, current.Definition)
		}
		return nil, err
	}
	for _, entry := range past.Entries {
		if entry.Readable() && (entry.Ending == history.InFlight || entry.Revision == aws.ToString(service.TaskDefinition)) {
			s.Definitions = append(s.Definitions, past.Definition(&entry))
		}
	}
	for _, entry := range past.WaysBack() {
		s.Definitions = append(s.Definitions, past.Definition(entry))
	}
	if s.Controller == CodeDeploy {
		err = s.learnGroup(ctx, inspector.Clients, past.Controller, target)
	}
	return past.Incomplete, err
}

func (s *Needs) place(service *types.Service) {
	s.ARN = aws.ToString(service.ServiceArn)
	at, _ := arn.Parse(s.ARN)
	s.Partition, s.Region, s.Account = at.Partition, at.Region, at.AccountID
	s.LoadBalanced = len(preflight.Targets(service)) > 0
	s.PropagatesTags = cmp.Or(service.PropagateTags, types.PropagateTagsNone) != types.PropagateTagsNone
	for _, volume := range awsapi.PrimaryDeployment(service).VolumeConfigurations {
		if ebs := volume.ManagedEBSVolume; ebs != nil {
			s.VolumeRoles = append(s.VolumeRoles, aws.ToString(ebs.RoleArn))
		}
	}

	config := cmp.Or(service.DeploymentConfiguration, &types.DeploymentConfiguration{})
	switch {
	case controller.TypeOf(service) == types.DeploymentControllerTypeCodeDeploy:
		s.Controller = CodeDeploy
		if s.Group == "" {
			s.Application, s.Group = controller.ConsoleNames(s.Cluster, s.Name)
		}
	case cmp.Or(config.Strategy, types.DeploymentStrategyRolling) != types.DeploymentStrategyRolling || len(config.LifecycleHooks) > 0:
		s.Controller = Native
	default:
		s.Controller = Rolling
	}
}

func (s *Needs) learnGroup(ctx context.Context, clients *awsapi.Clients, ctl controller.Controller, target deploy.Target) error {
	s.Application, s.Group = ctl.Group()
	application, group := controller.ConsoleNames(s.Cluster, s.Name)
	s.SearchesGroup = cmp.Or(target.CodeDeployApplication, application) != s.Application || cmp.Or(target.CodeDeployGroup, group) != s.Group

	out, err := clients.CodeDeploy().GetDeploymentGroup(ctx, &codedeploy.GetDeploymentGroupInput{ApplicationName: &s.Application, DeploymentGroupName: &s.Group})
	if err != nil {
		return err
	}
	if info := out.DeploymentGroupInfo; info != nil {
		s.DeploymentConfigs = append(s.DeploymentConfigs, cmp.Or(aws.ToString(info.DeploymentConfigName), allAtOnce))
		s.PassesAlarms = info.AlarmConfiguration != nil && info.AlarmConfiguration.Enabled
	}
	return nil
}
