package awsapi

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// This file has the reads of ECS that callers share. Service deployments are not among them: AWS
// refuses a call that describes those of two services.

const (
	tasksPerCall            = 100
	serviceRevisionsPerCall = 20
)

type sharedReads struct {
	tasks       *batcher[*ecs.DescribeTasksOutput]
	definitions *batcher[*ecs.DescribeTaskDefinitionOutput]
	// resolved holds, by ARN, the service revisions that have all their digests, and so no longer change.
	resolved sync.Map
}

func newSharedReads(client func() *ecs.Client) *sharedReads {
	return &sharedReads{
		tasks: newBatcher(tasksPerCall, func(ctx context.Context, cluster string, arns []string) (*ecs.DescribeTasksOutput, error) {
			return client().DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &cluster, Tasks: arns})
		}),
		definitions: newBatcher(1, func(ctx context.Context, name string, _ []string) (*ecs.DescribeTaskDefinitionOutput, error) {
			return client().DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{
				TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags},
			})
		}),
	}
}

// Tasks describes those of a cluster's tasks that ECS still knows. What they point to must not be changed.
func (c *Clients) Tasks(ctx context.Context, cluster string, arns []string) ([]types.Task, error) {
	var tasks []types.Task
	for some := range slices.Chunk(arns, tasksPerCall) {
		out, err := c.shared.tasks.read(ctx, cluster, some, 0)
		if err != nil {
			return nil, err
		}
		// A task's ARN comes in two forms, which end in the same id.
		for _, task := range out.Tasks {
			if id := ShortName(aws.ToString(task.TaskArn)); slices.ContainsFunc(some, func(arn string) bool { return ShortName(arn) == id }) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks, nil
}

// TaskDefinition reads a revision afresh, with its tags. The reply must not be changed.
func (c *Clients) TaskDefinition(ctx context.Context, name string) (*ecs.DescribeTaskDefinitionOutput, error) {
	return c.shared.definitions.read(ctx, name, nil, 0)
}

// ResolvedServiceRevision gives a service revision that has been read with all its digests. It makes no call.
func (c *Clients) ResolvedServiceRevision(arn string) (types.ServiceRevision, bool) {
	known, _ := c.shared.resolved.Load(arn)
	revision, ok := known.(types.ServiceRevision)
	return revision, ok
}

// ServiceRevisions describes revisions of one service, by ARN. What they point to must not be changed.
func (c *Clients) ServiceRevisions(ctx context.Context, arns ...string) (map[string]types.ServiceRevision, error) {
	revisions := map[string]types.ServiceRevision{}
	var unread []string
	for _, arn := range slices.Compact(slices.Sorted(slices.Values(arns))) {
		if revision, ok := c.ResolvedServiceRevision(arn); ok {
			revisions[arn] = revision
		} else {
			unread = append(unread, arn)
		}
	}
	for some := range slices.Chunk(unread, serviceRevisionsPerCall) {
		out, err := c.ECS().DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: some})
		if err != nil {
			return nil, err
		}
		for _, found := range out.ServiceRevisions {
			arn := aws.ToString(found.ServiceRevisionArn)
			revisions[arn] = found
			unresolved := func(image types.ContainerImage) bool { return aws.ToString(image.ImageDigest) == "" }
			if len(found.ContainerImages) > 0 && !slices.ContainsFunc(found.ContainerImages, unresolved) {
				c.shared.resolved.Store(arn, found)
			}
		}
	}
	return revisions, nil
}
