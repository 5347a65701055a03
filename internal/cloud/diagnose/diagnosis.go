// Package diagnose explains why a deployment's tasks do not run: the cause, the log and the likely fix.
package diagnose

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/wording"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// recently is for how long failed tasks make a service sick. It is well above the clock skew that
// AWS lets a caller have.
const recently = 10 * time.Minute

// Diagnosis says why a deployment's tasks do not run.
type Diagnosis struct {
	Revision, Cause, StopCode, Container, Fix string
	FailedTasks                               int
	Log                                       []string
	// LogError is why the log could not be read.
	LogError error
	// LogNote says where to look for a log that cannot be shown.
	LogNote string
	// Final means that the task has stopped, so a second look would show no more.
	Final bool

	lastFailure time.Time
}

// FailedDeployment is a deployment to diagnose. The definitions may be nil.
type FailedDeployment struct {
	Service              *types.Service
	Tasks                controller.Tasks
	Definition, Previous *taskdef.Input
	// Cause is the verdict on it, if there is one.
	Cause verdict.Cause
	// Diff is the command that compares the two definitions, if there are two.
	Diff string
}

// Deployment explains the latest failed task, or else why none could be placed. It gives nil if
// it finds nothing wrong, and an error along with what the service's events tell.
func Deployment(ctx context.Context, clients *awsapi.Clients, deployment FailedDeployment) (*Diagnosis, error) {
	ctx = awsapi.Optional(ctx)
	if deployment.Cause.Kind == verdict.Unhealthy {
		return ofUnhealthy(ctx, clients, deployment), nil
	}
	failures, _, err := evidence.NewTasks(clients, deployment.Service).Sweep(ctx, deployment.Tasks, deployment.Definition)
	if len(failures) == 0 {
		return fromEvents(deployment), err
	}
	// Of the tasks that failed as the last one did, the first is likeliest to have its whole log.
	failed := failures[len(failures)-1]
	for _, earlier := range slices.Backward(failures) {
		if earlier.Text == failed.Text || (isStopped(earlier.Task) && !isStopped(failed.Task)) {
			failed = earlier
		}
	}
	diagnosis := &Diagnosis{
		Revision: deployment.Tasks.Revision, Cause: failed.Text, StopCode: string(failed.Task.StopCode), Container: failed.Container,
		FailedTasks: len(failures), Final: isStopped(failed.Task), lastFailure: aws.ToTime(failures[len(failures)-1].Task.StoppingAt),
	}
	if failed.Meaning.Kind == wording.TargetHealth {
		if event := controller.EventSince(deployment.Service, deployment.Tasks.Created, "is unhealthy in"); event != "" {
			diagnosis.Cause += ": " + unhealthyReason(event)
		}
		diagnosis.Container = cmp.Or(deployment.balancedContainer(), failed.Container)
	}
	diagnosis.addLog(ctx, clients, deployment.Definition, failed.Task)
	diagnosis.Fix = fixFor(failed, diagnosis.Log, deployment)
	return diagnosis, nil
}

// ofUnhealthy explains tasks that failed their health checks, and that ECS had yet to stop for it.
func ofUnhealthy(ctx context.Context, clients *awsapi.Clients, deployment FailedDeployment) *Diagnosis {
	cause := deployment.Cause.Text
	diagnosis := &Diagnosis{Revision: deployment.Tasks.Revision, Cause: cause, Container: deployment.balancedContainer(), Fix: Fix(cause), Final: true}
	if task, ok := evidence.NewTasks(clients, deployment.Service).Oldest(ctx, deployment.Tasks); ok {
		diagnosis.addLog(ctx, clients, deployment.Definition, task)
	}
	return diagnosis
}

func (d FailedDeployment) balancedContainer() string {
	if len(d.Service.LoadBalancers) == 0 {
		return ""
	}
	return aws.ToString(d.Service.LoadBalancers[0].ContainerName)
}

func (d *Diagnosis) addLog(ctx context.Context, clients *awsapi.Clients, def *taskdef.Input, task types.Task) {
	if container := revision.Container(def, d.Container); container != nil && hasRun(task, d.Container) {
		if stream, ok := LogStream(*container, task); ok {
			d.Log, d.LogError = tail(ctx, clients, stream)
		}
		if len(d.Log) == 0 {
			d.LogNote = WhereLogGoes(*container)
		}
	}
}

// hasRun reports whether a container may have a log. In a task that failed to start, an init container may.
func hasRun(task types.Task, container string) bool {
	return task.StopCode != types.TaskStopCodeTaskFailedToStart ||
		slices.ContainsFunc(task.Containers, func(c types.Container) bool { return aws.ToString(c.Name) == container && c.ExitCode != nil })
}

func isStopped(task types.Task) bool { return aws.ToString(task.LastStatus) == "STOPPED" }

// fromEvents covers the troubles that leave no stopped task, or whose tasks may not be read.
func fromEvents(deployment FailedDeployment) *Diagnosis {
	if deployment.Tasks.Running >= int(deployment.Service.DesiredCount) {
		return nil
	}
	var found *Diagnosis
	for _, event := range controller.EventsSince(deployment.Service, deployment.Tasks.Created) {
		// The newest counts, but not in place of one that says more.
		if meaning := wording.Of(event.Text); meaning.Fix != "" || (meaning.Kind == wording.Throttled && found == nil) {
			found = &Diagnosis{Revision: deployment.Tasks.Revision, Cause: event.Cause(), Fix: meaning.Fix, Final: true}
		}
	}
	return found
}

// Service explains a service that is sick now, whoever deployed it. It gives nil for a well one.
func Service(ctx context.Context, clients *awsapi.Clients, service *types.Service) (*Diagnosis, error) {
	groups := controller.TaskGroups(service)
	// What is being rolled out comes first: ECS's PRIMARY deployment, or the newest task set.
	slices.SortStableFunc(groups, func(a, b controller.TaskGroup) int { return b.Created.Compare(a.Created) })
	for i, group := range groups {
		if !group.Primary && (i > 0 || len(service.TaskSets) == 0) {
			continue
		}
		deployment := FailedDeployment{Service: service, Tasks: controller.TasksOf(service, group.ID)}
		if found, err := revision.Describe(awsapi.Optional(ctx), clients, group.Revision); err == nil {
			deployment.Definition = found.Definition
		}
		diagnosis, err := Deployment(ctx, clients, deployment)
		short := group.Running < int(service.DesiredCount)
		if diagnosis != nil && (short || (diagnosis.FailedTasks > 1 && time.Since(diagnosis.lastFailure) < recently)) {
			return diagnosis, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
