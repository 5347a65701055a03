package schedule

import (
	"cmp"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Subject is the task as the checks before a release need it, if it is to move from running to def. recorded
// means that an earlier release has this task on its record.
func (t Task) Subject(running revision.Revision, def *taskdef.Input, recorded bool) preflight.Subject {
	return preflight.Subject{Definition: def, Task: &preflight.ScheduledTask{
		Name: t.String(), Role: t.Role, Cluster: t.Cluster, Launch: t.Launch, Disabled: t.disabled,
		Running: running.ARN, RunningDefinition: running.Definition, Unpinned: !t.Pinned(),
		FirstMove: !recorded || running.Definition == nil || !tags.Sealed(running.Definition) || taskdef.Family(running.ARN) != aws.ToString(def.Family),
	}}
}

// runSettings has the members that a rule's EcsParameters, a schedule's, RunTask's input and its
// overrides all spell alike.
type runSettings struct {
	LaunchType                    types.LaunchType
	CapacityProviderStrategy      []types.CapacityProviderStrategyItem
	PropagateTags                 types.PropagateTags
	Tags                          []json.RawMessage
	TaskRoleArn, ExecutionRoleArn string
	Overrides                     *runSettings
}

// launchOf reads a target's EcsParameters, which a universal target lacks, and its input.
func launchOf(parameters any, input *string) preflight.Launch {
	var run runSettings
	encoded, _ := json.Marshal(parameters) // it holds only plain values
	_ = json.Unmarshal(encoded, &run)
	_ = json.Unmarshal([]byte(aws.ToString(input)), &run) // an input may be a template, which tells nothing
	overrides := cmp.Or(run.Overrides, &run)
	return preflight.Launch{
		Fargate:   preflight.OnFargate(run.LaunchType, run.CapacityProviderStrategy),
		TagsTasks: len(run.Tags) > 0 || run.PropagateTags == types.PropagateTagsTaskDefinition,
		TaskRole:  overrides.TaskRoleArn, ExecutionRole: overrides.ExecutionRoleArn,
	}
}
