package evidence

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const tasksPerCall = 100

// Tasks reads the tasks of one deployment, and remembers those that need no second look.
// It is not safe for concurrent use.
type Tasks struct {
	clients          *awsapi.Clients
	cluster, service string
	judged           map[string]bool // stopped tasks, and events
	old              map[string]bool // running tasks of other deployments
	// listedAt is our time of the last list of tasks, and listedDate AWS's.
	listedAt, listedDate time.Time
}

// Now is AWS's time, going by the last list of tasks. It is zero if that had no date.
func (r *Tasks) Now() time.Time {
	if r.listedDate.IsZero() {
		return time.Time{}
	}
	return r.listedDate.Add(time.Since(r.listedAt))
}

func NewTasks(clients *awsapi.Clients, service *types.Service) *Tasks {
	return &Tasks{
		clients: clients, cluster: awsapi.ShortName(aws.ToString(service.ClusterArn)), service: aws.ToString(service.ServiceName),
		judged: map[string]bool{}, old: map[string]bool{},
	}
}

// Sweep gives the failures that no earlier sweep gave, oldest first, and counts the stopping tasks whose
// reason does not show yet. def may be nil.
func (r *Tasks) Sweep(ctx context.Context, ours controller.Tasks, def *taskdef.Input) (failures []Failed, unexplained int, err error) {
	arns, err := r.list(ctx, types.DesiredStatusStopped)
	if err != nil {
		return nil, 0, err
	}
	tasks, err := r.describe(ctx, slices.DeleteFunc(arns, func(arn string) bool { return r.judged[arn] }))
	if err != nil {
		return nil, 0, err
	}
	slices.SortStableFunc(tasks, func(a, b types.Task) int { return aws.ToTime(a.StoppingAt).Compare(aws.ToTime(b.StoppingAt)) })
	for _, task := range tasks {
		counts := ours.Owns(task) && !aws.ToTime(task.CreatedAt).Before(ours.Since)
		if counts && !hasReason(task) {
			unexplained++
			continue
		}
		r.judged[aws.ToString(task.TaskArn)] = true
		if failed, ok := blame(task, def); counts && ok {
			failures = append(failures, failed)
		}
	}
	return failures, unexplained, nil
}

// Digests gives the images that a deployment's tasks run, or ran until lately, by container.
func (r *Tasks) Digests(ctx context.Context, ours controller.Tasks) (digests map[string]string, err error) {
	digests = map[string]string{}
	for _, status := range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		arns, listErr := r.list(ctx, status)
		tasks, describeErr := r.describe(ctx, arns)
		err = cmp.Or(err, listErr, describeErr)
		for _, task := range tasks {
			for _, container := range task.Containers {
				if digest := aws.ToString(container.ImageDigest); digest != "" && ours.Owns(task) {
					digests[aws.ToString(container.Name)] = digest
				}
			}
		}
		if len(digests) > 0 {
			return digests, nil
		}
	}
	return digests, err
}

// Oldest gives the first of a deployment's tasks that has run, whether or not it still does.
func (r *Tasks) Oldest(ctx context.Context, ours controller.Tasks) (types.Task, bool) {
	for _, status := range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		arns, _ := r.list(ctx, status)
		tasks, _ := r.describe(ctx, arns)
		if tasks = slices.DeleteFunc(tasks, func(task types.Task) bool { return !ours.Owns(task) || task.StartedAt == nil }); len(tasks) > 0 {
			return slices.MinFunc(tasks, func(a, b types.Task) int { return a.StartedAt.Compare(*b.StartedAt) }), true
		}
	}
	return types.Task{}, false
}

// list filters by service, since startedBy cannot be combined with a status.
func (r *Tasks) list(ctx context.Context, status types.DesiredStatus) ([]string, error) {
	in := &ecs.ListTasksInput{Cluster: &r.cluster, ServiceName: &r.service, DesiredStatus: status}
	var arns []string
	for pages := ecs.NewListTasksPaginator(r.clients.ECS(), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		arns = append(arns, page.TaskArns...)
		r.listedAt = time.Now()
		r.listedDate, _ = awsmiddleware.GetServerTime(page.ResultMetadata)
	}
	slices.Sort(arns)
	return slices.Compact(arns), nil
}

func (r *Tasks) describe(ctx context.Context, arns []string) ([]types.Task, error) {
	return r.clients.Tasks(ctx, r.cluster, arns)
}
