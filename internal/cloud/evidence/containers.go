package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// DeadContainers gives a sentence for each container that is not essential, and has died in a task that still
// runs. A container that exits with 0 has done its job. If def is nil or has no such container, no call is made.
func DeadContainers(ctx context.Context, clients *awsapi.Clients, service *types.Service, tasks controller.Tasks, def *taskdef.Input) ([]string, error) {
	if def == nil || tasks.Running == 0 {
		return nil, nil
	}
	optional := slices.DeleteFunc(slices.Clone(def.ContainerDefinitions), revision.IsEssential)
	if len(optional) == 0 {
		return nil, nil
	}
	reader := NewTasks(clients, service)
	arns, err := reader.list(ctx, types.DesiredStatusRunning)
	if err != nil {
		return nil, err
	}
	running, err := reader.describe(ctx, arns)
	running = slices.DeleteFunc(running, func(task types.Task) bool {
		return !tasks.Owns(task) || aws.ToString(task.LastStatus) != "RUNNING" || aws.ToString(task.DesiredStatus) != "RUNNING"
	})
	var sentences []string
	for _, container := range optional {
		if dead := deadIn(running, aws.ToString(container.Name)); len(dead) > 0 {
			sentences = append(sentences, fmt.Sprintf("container %s %s in %d of %d tasks of %s; it is not essential, so the tasks run without it",
				aws.ToString(container.Name), howItDied(dead[0]), len(dead), len(running), taskdef.Name(tasks.Revision)))
		}
	}
	return sentences, err
}

func deadIn(tasks []types.Task, name string) (dead []types.Container) {
	for _, task := range tasks {
		for _, c := range task.Containers {
			if aws.ToString(c.Name) == name && aws.ToString(c.LastStatus) == "STOPPED" && (c.ExitCode == nil || *c.ExitCode != 0) {
				dead = append(dead, c)
			}
		}
	}
	return dead
}

func howItDied(c types.Container) string {
	how := "stopped"
	if c.ExitCode != nil {
		how = fmt.Sprintf("exited with code %d", *c.ExitCode)
	}
	if reason := strings.TrimSpace(aws.ToString(c.Reason)); reason != "" {
		how += " (" + reason + ")"
	}
	return how
}

// failedInit reports whether a container has exited with an error, and another was waiting for its success.
func failedInit(c types.Container, def *taskdef.Input) bool {
	awaits := func(d types.ContainerDependency) bool {
		return d.Condition == types.ContainerConditionSuccess && aws.ToString(d.ContainerName) == aws.ToString(c.Name)
	}
	return aws.ToInt32(c.ExitCode) != 0 && def != nil &&
		slices.ContainsFunc(def.ContainerDefinitions, func(other types.ContainerDefinition) bool { return slices.ContainsFunc(other.DependsOn, awaits) })
}
