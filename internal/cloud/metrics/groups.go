package metrics

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
)

// ErrUnresolved means that a service revision does not tell the new release's target group from the old one's.
var ErrUnresolved = errors.New("ECS does not say which target group has the new tasks")

// Groups has the places where a service's answers are counted: its target groups behind an Application Load
// Balancer, by ARN, or failing those its endpoints of Service Connect.
type Groups map[string]Group

// Group has the ARN of its load balancer, or else an Endpoint.
type Group struct {
	Balancer string
	Endpoint
	GRPC bool
}

// Balanced reports whether they are target groups. Only those check health, and can tell two releases apart.
func (g Groups) Balanced() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(g)), func(group Group) bool { return group.Balancer != "" })
}

// HTTP leaves out the groups of gRPC, whose failures travel under HTTP 200.
func (g Groups) HTTP() Groups {
	http := maps.Clone(g)
	maps.DeleteFunc(http, func(_ string, group Group) bool { return group.GRPC })
	return http
}

// FindGroups gives no groups for a service whose answers nothing counts. named has the names
// of a CodeDeploy group's pair, of which the service shows only those that have tasks.
func FindGroups(ctx context.Context, clients *awsapi.Clients, service *types.Service, named []string) (Groups, error) {
	groups, err := findTargetGroups(ctx, clients, service, named)
	if err != nil || len(groups) > 0 {
		return groups, err
	}
	return findEndpoints(ctx, clients, service)
}

func findTargetGroups(ctx context.Context, clients *awsapi.Clients, service *types.Service, named []string) (_ Groups, err error) {
	in, pairs := &elb.DescribeTargetGroupsInput{Names: named}, [][]string{named}
	if len(named) == 0 {
		primary := controller.TasksOf(service, aws.ToString(awsapi.PrimaryDeployment(service).Id))
		if pairs, err = primary.ManagedGroups(ctx, clients); err != nil {
			return nil, err
		}
		for _, balancer := range service.LoadBalancers {
			pairs = append(pairs, groupsOf(balancer))
		}
		for _, set := range service.TaskSets {
			pairs = append(pairs, groupsOf(set.LoadBalancers...))
		}
		arns := slices.DeleteFunc(slices.Concat(pairs...), func(arn string) bool { return arn == "" })
		if in.TargetGroupArns = slices.Compact(slices.Sorted(slices.Values(arns))); len(arns) == 0 {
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
			g[aws.ToString(group.TargetGroupArn)] = Group{Balancer: attached.LoadBalancerArns[0], GRPC: strings.EqualFold(aws.ToString(group.ProtocolVersion), "GRPC")}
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
	revision, err := controller.ServiceRevision(ctx, clients, controller.ServiceRevisionARN(service, id))
	if err != nil {
		return nil, err
	}
	if revision.ResolvedConfiguration == nil || len(revision.ResolvedConfiguration.LoadBalancers) == 0 {
		return nil, ErrUnresolved
	}
	for _, balancer := range revision.ResolvedConfiguration.LoadBalancers {
		groups = append(groups, aws.ToString(balancer.TargetGroupArn))
	}
	return groups, nil
}
