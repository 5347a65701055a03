// Package evidence reads a deployment's tasks: which failed and why, and whether the rest are healthy.
package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/wording"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Failed is a task that stopped through its revision's fault.
type Failed struct {
	verdict.Cause
	Task types.Task
	// Container is the one to blame, if that is known.
	Container string
	// ExitCode is set if the container's own exit is all that is known against it.
	ExitCode *int32
	Meaning  wording.Meaning
}

// hasReason reports whether ECS has yet said why the task stops.
func hasReason(task types.Task) bool {
	return aws.ToString(task.StoppedReason) != "" || aws.ToString(task.LastStatus) == "STOPPED"
}

// blame tells a failure from a stop that says nothing about the release. def may be nil.
func blame(task types.Task, def *taskdef.Input) (Failed, bool) {
	reason := aws.ToString(task.StoppedReason)
	if isBlameless(string(task.StopCode), wording.Of(reason).Kind) {
		return Failed{}, false
	}
	failed := Failed{Task: task, Cause: verdict.Cause{Kind: verdict.TaskFailure}}
	if ended := cmp.Or(task.StoppingAt, task.ExecutionStoppedAt, task.StoppedAt); ended != nil && task.StartedAt != nil {
		failed.Lived = ended.Sub(*task.StartedAt)
	}
	container := culprit(task, def)
	failed.Container = aws.ToString(container.Name)
	detail := strings.TrimSpace(aws.ToString(container.Reason))
	// On EC2, only the container may say why.
	failed.Meaning = wording.Of(reason + "\n" + detail)

	switch kind := failed.Meaning.Kind; {
	case kind == wording.OutOfMemory:
		failed.Text = fmt.Sprintf("container %s ran out of memory and was killed", failed.Container)
	case kind == wording.ContainerHealth:
		failed.Text = fmt.Sprintf("container %s failed its health check", failed.Container)
	case kind == wording.TargetHealth:
		failed.Text = "tasks failed the load balancer's health checks"
	case failedInit(container, def) && failed.Meaning.Fix == "":
		failed.Text = fmt.Sprintf("init container %s exited with code %d", failed.Container, *container.ExitCode)
		failed.ExitCode = container.ExitCode
	case task.StopCode == types.TaskStopCodeTaskFailedToStart || task.StartedAt == nil && container.ExitCode == nil:
		if detail != "" && !strings.Contains(reason, detail) {
			reason = fmt.Sprintf("container %s: %s", failed.Container, detail)
		}
		failed.Text, failed.Permanent = "task failed to start: "+reason, failed.Meaning.Permanent
		if failed.Meaning.Pull {
			failed.Kind = verdict.ImagePull
		}
	case container.ExitCode != nil:
		failed.Text = fmt.Sprintf("container %s exited with code %d", failed.Container, *container.ExitCode)
		failed.ExitCode = container.ExitCode
	default:
		failed.Text = "task stopped: " + cmp.Or(detail, reason, "ECS gives no reason")
	}
	return failed, true
}

func isBlameless(stopCode string, reason wording.Kind) bool {
	switch stopCode {
	case "SpotInterruption", "TerminationNotice", "UserInitiated", "InfrastructureHealth":
		return true
	case "ServiceSchedulerInitiated":
		return reason != wording.ContainerHealth && reason != wording.TargetHealth
	}
	return reason == wording.Blameless
}

// Unlaunched gives the launches that failed with no task to show for it, and that no earlier call gave.
// An event names no deployment, so it counts only if its role is one of def's.
func (r *Tasks) Unlaunched(service *types.Service, ours controller.Tasks, def *taskdef.Input) (failures []Failed) {
	for _, event := range controller.EventsSince(service, ours.Created) {
		meaning := wording.Of(event.Text)
		if meaning.Kind == wording.Role && namesRoleOf(event.Text, def) && !r.judged[event.ID] && event.At.After(ours.Since) {
			r.judged[event.ID] = true
			failures = append(failures, Failed{Cause: verdict.Cause{Kind: verdict.TaskFailure, Text: event.Cause()}, Meaning: meaning})
		}
	}
	return failures
}

func namesRoleOf(event string, def *taskdef.Input) bool {
	return def != nil && slices.ContainsFunc([]*string{def.TaskRoleArn, def.ExecutionRoleArn}, func(role *string) bool {
		return strings.Contains(event, "/"+awsapi.ShortName(aws.ToString(role))+"'")
	})
}

// culprit picks the container that brought the task down. The others were only told to stop.
func culprit(task types.Task, def *taskdef.Input) types.Container {
	suspicion := func(c types.Container) int {
		code := aws.ToInt32(c.ExitCode)
		switch defined := revision.Container(def, aws.ToString(c.Name)); {
		case failedInit(c, def) && (aws.ToString(c.Reason) != "" || (code != 137 && code != 143)):
			return 6
		case defined != nil && !revision.IsEssential(*defined) && task.StartedAt != nil:
			return 0
		case c.Reason != nil && *c.Reason != "", c.HealthStatus == types.HealthStatusUnhealthy:
			return 5
		case code != 0 && code != 137 && code != 143:
			return 4
		case c.ExitCode != nil && code == 0:
			return 3
		case c.ExitCode != nil:
			return 2
		}
		return 1
	}
	if len(task.Containers) == 0 {
		return types.Container{}
	}
	return slices.MaxFunc(task.Containers, func(a, b types.Container) int { return suspicion(a) - suspicion(b) })
}
