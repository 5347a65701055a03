package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file checks a definition against the settings of the service that is to run it.

func (s *ServiceSubject) name() string { return "service " + aws.ToString(s.ServiceName) }

// appSpecProperties are the settings of the service that an AppSpec may replace.
type appSpecProperties struct {
	LoadBalancerInfo *struct {
		ContainerName string
		ContainerPort int32
	}
	CapacityProviderStrategy []struct{ CapacityProvider string }
}

// appSpec is empty unless CodeDeploy will use the user's.
func (s *ServiceSubject) appSpec() appSpecProperties {
	var spec struct {
		Resources []struct {
			TargetService struct{ Properties appSpecProperties }
		}
	}
	codeDeploy := controller.TypeOf(s.Service) == types.DeploymentControllerTypeCodeDeploy
	if codeDeploy && json.Unmarshal([]byte(s.AppSpec), &spec) == nil && len(spec.Resources) == 1 {
		return spec.Resources[0].TargetService.Properties
	}
	return appSpecProperties{}
}

func (s *ServiceSubject) onFargate() bool {
	if strategy := s.appSpec().CapacityProviderStrategy; len(strategy) > 0 {
		return isFargateProvider(strategy[0].CapacityProvider) // a strategy cannot mix Fargate with others
	}
	return OnFargate(s.LaunchType, s.CapacityProviderStrategy)
}

func (c *Checker) serviceProbes(s *ServiceSubject, def *taskdef.Input, advise bool) []probe {
	if s.NoRollout {
		return nil
	}
	probes := []probe{known(s.loadBalancer(def)...), known(s.serviceConnect(def)...), s.percentages}
	if advise {
		probes = append(probes, advice(known(s.circuitBreaker()...), func(ctx context.Context) []Finding { return c.serviceRevision(ctx, s, def) }))
	}
	return probes
}

func (s *ServiceSubject) serviceConnect(def *taskdef.Input) (findings []Finding) {
	connect := awsapi.PrimaryDeployment(s.Service).ServiceConnectConfiguration
	if connect == nil || !connect.Enabled {
		return nil
	}
	subject := "Service Connect of " + aws.ToString(s.ServiceName)
	for _, published := range connect.Services {
		port := aws.ToString(published.PortName)
		finding := Finding{Subject: subject, Status: OK, Detail: "publishes the port named " + port + ", which the task definition has"}
		if !namesPort(def, port) {
			finding = badInput(subject, "publishes the port named "+port+lacksPortName)
		}
		findings = append(findings, finding)
	}
	return findings
}

const lacksPortName = ", but no entry of the task definition's portMappings has that name"

func namesPort(def *taskdef.Input, name string) bool {
	return slices.ContainsFunc(def.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return slices.ContainsFunc(c.PortMappings, func(mapping types.PortMapping) bool { return aws.ToString(mapping.Name) == name })
	})
}

func (s *ServiceSubject) configuration() *types.DeploymentConfiguration {
	return cmp.Or(s.DeploymentConfiguration, &types.DeploymentConfiguration{})
}

// rolls reports whether ECS replaces the service's tasks a few at a time.
func (s *ServiceSubject) rolls() bool {
	return controller.TypeOf(s.Service) == types.DeploymentControllerTypeEcs &&
		cmp.Or(s.configuration().Strategy, types.DeploymentStrategyRolling) == types.DeploymentStrategyRolling
}

// room is what a service's percentages let a rolling update do.
type room struct {
	// stopsAll means that ECS may stop every old task at once. stops and starts are about the first task.
	stopsAll, stops, starts bool
	// settings and fix are for people.
	settings, fix string
}

// room gives false where the percentages do not apply.
func (s *ServiceSubject) room() (room, bool) {
	desired := int(s.DesiredCount)
	if !s.rolls() || s.SchedulingStrategy == types.SchedulingStrategyDaemon || s.Hotswap || desired == 0 {
		return room{}, false
	}
	minimum, maximum := int(controller.MinimumHealthy(s.Service)), int(cmp.Or(aws.ToInt32(s.configuration().MaximumPercent), 200))
	keeps := (desired*minimum + 99) / 100
	return room{
		stopsAll: keeps == 0, stops: keeps < desired, starts: desired*maximum/100 > desired,
		settings: fmt.Sprintf("has a desired count of %d, with minimumHealthyPercent %d and maximumPercent %d", desired, minimum, maximum),
		fix:      fmt.Sprintf("raise maximumPercent to %d, or lower minimumHealthyPercent to %d", ((desired+1)*100+desired-1)/desired, (desired-1)*100/desired),
	}, true
}

// percentages finds a rollout that can neither stop an old task nor start a new one, or that may stop them all.
func (s *ServiceSubject) percentages(ctx context.Context) []Finding {
	room, applies := s.room()
	finding := Finding{Subject: s.name(), Status: Warning}
	switch {
	case room.stopsAll && room.starts:
		finding.Detail = room.settings + ", so ECS may stop every old task before a new one is ready"
	case room.stopsAll:
		finding.Detail = room.settings + ", so it is down from when the old tasks stop until the new ones are ready"
	case !applies || room.stops || room.starts:
		return nil
	case s.AllHealthy != nil && s.AllHealthy(ctx):
		finding.Status, finding.Detail = Failed, room.settings+", so ECS can neither stop an old task nor start a new one: "+room.fix
	default: // a release may be the repair of a service that is down
		finding.Detail = room.settings + ", so the rollout moves only if ECS stops an unhealthy task: " + room.fix
	}
	return []Finding{finding}
}

// RollbackWarnings tells of percentages that leave a rollback no room. It reads nothing, so it delays nothing.
func RollbackWarnings(service *types.Service) []string {
	s := &ServiceSubject{Service: service}
	if room, applies := s.room(); applies && !room.stops && !room.starts {
		return []string{s.name() + " " + room.settings + ", so the rollback cannot move while the tasks are healthy: " + room.fix}
	}
	return nil
}

func (s *ServiceSubject) circuitBreaker() []Finding {
	if breaker := s.configuration().DeploymentCircuitBreaker; !s.rolls() || (breaker != nil && breaker.Enable) {
		return nil
	}
	return []Finding{{
		Subject: "circuit breaker", Status: Warning,
		Detail: "is off, so if a job is killed during a bad release, nothing ends that release; turn it on, with rollback",
	}}
}

// serviceRevision checks the settings that only a service revision shows.
func (c *Checker) serviceRevision(ctx context.Context, s *ServiceSubject, def *taskdef.Input) (findings []Finding) {
	if len(s.CurrentServiceRevisions) == 0 {
		return nil
	}
	out, err := c.clients.ECS().DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{
		ServiceRevisionArns: []string{aws.ToString(s.CurrentServiceRevisions[0].Arn)},
	})
	if err != nil {
		return []Finding{Unreadable("service revision", err)}
	}
	declared := cmp.Or(cmp.Or(def.RuntimePlatform, &types.RuntimePlatform{}).CpuArchitecture, types.CPUArchitectureX8664)
	for _, current := range out.ServiceRevisions {
		for _, connector := range current.GatewayConnectors {
			if port := aws.ToString(connector.PortName); !namesPort(def, port) {
				findings = append(findings, Finding{Subject: "Service Gateway", Status: Warning, Detail: "routes to the port named " + port + lacksPortName})
			}
		}
		platform := cmp.Or(cmp.Or(current.Overrides, &types.ServiceRevisionOverrides{}).RuntimePlatform, &types.RuntimePlatformOverride{})
		if runs := aws.ToString(platform.CpuArchitecture); runs != "" && runs != string(declared) {
			findings = append(findings, Finding{Subject: s.name(), Status: Warning, Detail: fmt.Sprintf(
				"runs on %s, by an override that task steps, run and schedules do not get: they would start on %s; set runtimePlatform.cpuArchitecture to %[1]s", runs, declared)})
		}
	}
	return findings
}
