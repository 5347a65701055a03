package schedule

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

func readRule(ctx context.Context, clients *awsapi.Clients, ref Ref) (tasks []Task, err error) {
	bus, name := ref.Split()
	targets, err := allPages(func(token *string) ([]types.Target, *string, error) {
		out, err := clients.Events().ListTargetsByRule(ctx, &eventbridge.ListTargetsByRuleInput{EventBusName: &bus, Rule: &name, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Targets, out.NextToken, nil
	})
	for _, target := range targets {
		if target.EcsParameters == nil {
			continue
		}
		tasks = append(tasks, Task{
			Ref: ref, Target: aws.ToString(target.Id), Cluster: awsapi.ShortName(aws.ToString(target.Arn)),
			Revision: aws.ToString(target.EcsParameters.TaskDefinitionArn), Role: aws.ToString(target.RoleArn),
			Containers: parseInput(target.Input).containers(), Launch: launchOf(target.EcsParameters, target.Input),
			disabled: func(ctx context.Context) bool { return isRuleDisabled(ctx, clients, bus, name) },
			send: func(ctx context.Context, revision string) error {
				target.EcsParameters.TaskDefinitionArn = &revision
				return putTarget(ctx, clients, &eventbridge.PutTargetsInput{EventBusName: &bus, Rule: &name, Targets: []types.Target{target}})
			},
		})
	}
	return tasks, err
}

func isRuleDisabled(ctx context.Context, clients *awsapi.Clients, bus, name string) bool {
	out, err := clients.Events().DescribeRule(ctx, &eventbridge.DescribeRuleInput{EventBusName: &bus, Name: &name})
	return err == nil && out.State == types.RuleStateDisabled
}

// putTarget also fails where AWS reports the failure under HTTP 200.
func putTarget(ctx context.Context, clients *awsapi.Clients, in *eventbridge.PutTargetsInput) error {
	out, err := clients.Events().PutTargets(ctx, in)
	if err != nil || len(out.FailedEntries) == 0 {
		return err
	}
	code, message := aws.ToString(out.FailedEntries[0].ErrorCode), aws.ToString(out.FailedEntries[0].ErrorMessage)
	if code == "ConcurrentModificationException" {
		return fmt.Errorf("%w: EventBridge PutTargets answered %s", errConflict, code)
	}
	return fmt.Errorf("EventBridge PutTargets failed: %s: %s", code, message)
}

func listBuses(ctx context.Context, clients *awsapi.Clients) ([]string, error) {
	return allPages(func(token *string) (names []string, _ *string, _ error) {
		out, err := clients.Events().ListEventBuses(ctx, &eventbridge.ListEventBusesInput{NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, bus := range out.EventBuses {
			names = append(names, aws.ToString(bus.Name))
		}
		return names, out.NextToken, nil
	})
}

func listRules(ctx context.Context, clients *awsapi.Clients, bus, clusterARN string) ([]Ref, error) {
	return allPages(func(token *string) (refs []Ref, _ *string, _ error) {
		out, err := clients.Events().ListRuleNamesByTarget(ctx, &eventbridge.ListRuleNamesByTargetInput{EventBusName: &bus, TargetArn: &clusterARN, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		for _, name := range out.RuleNames {
			refs = append(refs, NewRef(Rule, bus+"/"+name))
		}
		return refs, out.NextToken, nil
	})
}

// allPages stands in for the paginators that EventBridge's SDK lacks.
func allPages[T any](read func(token *string) ([]T, *string, error)) (all []T, err error) {
	for token := (*string)(nil); ; {
		var page []T
		page, token, err = read(token)
		if all = append(all, page...); err != nil || aws.ToString(token) == "" {
			return all, err
		}
	}
}
