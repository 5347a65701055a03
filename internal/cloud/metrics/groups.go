package metrics

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// Groups has a service's target groups that are behind an Application Load Balancer, by ARN.
type Groups map[string]Group

// Group has the ARN of its load balancer.
type Group struct {
	Balancer string
	GRPC     bool
}

// HTTP leaves out the groups of gRPC, whose failures travel under HTTP 200.
func (g Groups) HTTP() Groups {
	http := maps.Clone(g)
	maps.DeleteFunc(http, func(_ string, group Group) bool { return group.GRPC })
	return http
}

// FindGroups gives no groups for a service that has no Application Load Balancer. named has the names
// of a CodeDeploy group's pair, of which the service shows only those that have tasks.
func FindGroups(ctx context.Context, clients *awsapi.Clients, service *types.Service, named []string) (Groups, error) {
	in, pairs := &elb.DescribeTargetGroupsInput{Names: named}, [][]string{named}
	if len(named) == 0 {
		pairs = nil
		for _, balancer := range service.LoadBalancers {
			pairs = append(pairs, groupsOf(balancer))
		}
		for _, set := range service.TaskSets {
			pairs = append(pairs, groupsOf(set.LoadBalancers...))
		}
		if in.TargetGroupArns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(pairs...)))); len(in.TargetGroupArns) == 0 {
			return nil, nil
		}
	}
	out, err := clients.ELB().DescribeTargetGroups(ctx, in)
	if err != nil {
		return nil, err
	}
	groups := Groups{}
	for _, pair := range pairs {
		groups.addPair(slices.DeleteFunc(slices.Clone(out.TargetGroups), func(found elbtypes.TargetGroup) bool {
			return !slices.Contains(pair, aws.ToString(found.TargetGroupArn)) && !slices.Contains(pair, aws.ToString(found.TargetGroupName))
		}))
	}
	return groups, nil
}

// addPair adds groups that take turns behind one listener. The idle one may belong to no load balancer
// until traffic moves to it.
func (g Groups) addPair(pair []elbtypes.TargetGroup) {
	for _, attached := range pair {
		if len(attached.LoadBalancerArns) == 0 || !strings.Contains(attached.LoadBalancerArns[0], ":loadbalancer/app/") {
			continue
		}
		for _, group := range pair {
			g[aws.ToString(group.TargetGroupArn)] = Group{attached.LoadBalancerArns[0], strings.EqualFold(aws.ToString(group.ProtocolVersion), "GRPC")}
		}
	}
}

func groupsOf(balancers ...types.LoadBalancer) (groups []string) {
	for _, b := range balancers {
		groups = append(groups, aws.ToString(b.TargetGroupArn))
		if b.AdvancedConfiguration != nil {
			groups = append(groups, aws.ToString(b.AdvancedConfiguration.AlternateTargetGroupArn))
		}
	}
	return slices.DeleteFunc(groups, func(group string) bool { return group == "" })
}

// Sides says where a release's requests are counted.
type Sides struct {
	Groups Groups
	// New has the groups that only the new release is in. It is empty for a rolling release, which
	// shares its groups with the old one.
	New []string
}

// GroupsOf finds the groups of a blue/green release, whose deployment or task set has this id.
func GroupsOf(ctx context.Context, clients *awsapi.Clients, service *types.Service, id string) (groups []string, err error) {
	for _, set := range service.TaskSets {
		if aws.ToString(set.Id) == id {
			return groupsOf(set.LoadBalancers...), nil
		}
	}
	revision := strings.Replace(aws.ToString(service.ClusterArn), ":cluster/", ":service-revision/", 1) +
		"/" + aws.ToString(service.ServiceName) + "/" + awsapi.ShortName(id)
	out, err := clients.ECS().DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{revision}})
	if err != nil {
		return nil, err
	}
	for _, found := range out.ServiceRevisions {
		if found.ResolvedConfiguration != nil {
			for _, balancer := range found.ResolvedConfiguration.LoadBalancers {
				groups = append(groups, aws.ToString(balancer.TargetGroupArn))
			}
		}
	}
	if len(groups) == 0 {
		return nil, errors.New("ECS does not say which target group has the new tasks")
	}
	return groups, nil
}
