package controller

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// ServiceRevisionARN gives the ARN of the service revision that the ECS deployment with this id runs.
func ServiceRevisionARN(service *types.Service, id string) string {
	return strings.Replace(aws.ToString(service.ClusterArn), ":cluster/", ":service-revision/", 1) +
		"/" + aws.ToString(service.ServiceName) + "/" + awsapi.ShortName(id)
}

// ServiceRevision is empty if ECS does not show it.
func ServiceRevision(ctx context.Context, clients *awsapi.Clients, arn string) (types.ServiceRevision, error) {
	out, err := clients.ECS().DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{arn}})
	if err != nil || len(out.ServiceRevisions) == 0 {
		return types.ServiceRevision{}, err
	}
	return out.ServiceRevisions[0], nil
}

// ManagedGroups finds the target groups that ECS has made for a service which lists none, as behind a Service
// Gateway or in Express Mode. They have the shape of TargetGroups, with "" for those that ECS does not name.
func (t Tasks) ManagedGroups(ctx context.Context, clients *awsapi.Clients) ([][]string, error) {
	if t.unlisted == "" {
		return nil, nil
	}
	revision, err := ServiceRevision(ctx, clients, t.unlisted)
	if awsapi.IsRefusal(err) && !t.express {
		return nil, nil // most such services are workers, whose role need not have the grant
	} else if err != nil {
		return nil, err
	}
	groups := groupsAmong(revision.EcsManagedResources)
	if len(groups) == 0 && (len(revision.GatewayConnectors) > 0 || t.express) {
		return [][]string{{""}}, nil
	}
	return groups, nil
}

func groupsAmong(resources *types.ECSManagedResources) (groups [][]string) {
	if resources == nil {
		return nil
	}
	add := func(arns ...*string) {
		var pair []string
		for _, arn := range arns {
			if aws.ToString(arn) != "" {
				pair = append(pair, *arn)
			}
		}
		if len(pair) > 0 {
			groups = append(groups, pair)
		}
	}
	for _, connection := range resources.GatewayConnections {
		if shared, ok := connection.Resources.(*types.GatewayConnectionResourcesMemberHostSharedAlb); ok {
			for _, balancer := range shared.Value {
				add(balancer.TargetGroupArn, balancer.AlternateTargetGroupArn)
			}
		}
	}
	for _, path := range resources.IngressPaths {
		var arns []*string
		for _, group := range path.TargetGroups {
			arns = append(arns, group.Arn)
		}
		add(arns...)
	}
	return groups
}
