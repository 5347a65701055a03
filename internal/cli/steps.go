package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
	"github.com/ecsdeploy/ecsdeploy/render"
)

func (in *invocation) task(task config.Task) *step.Task {
	converted := &step.Task{
		Command: task.Command, Container: task.Container, Env: task.Env,
		CPU: int(task.CPU), Memory: int(task.Memory), Tags: task.Tags,
	}
	if task.Template != "" {
		converted.Template = func(ctx context.Context, service, image string) (*taskdef.Input, string, error) {
			s, err := taskSettings(in, service)
			if err != nil {
				return nil, "", err
			}
			rendered, err := renderTask(ctx, in, s, task, image)
			if err != nil {
				return nil, "", err
			}
			return rendered.Input, rendered.Container, nil
		}
	}
	return converted
}

// renderTask renders a step's template with the service's variables, parameters and set_env. The
// image is used only if the template does not do without it.
func renderTask(ctx context.Context, in *invocation, s config.ServiceSettings, task config.Task, image string) (*render.Result, error) {
	s.Template, s.Container = task.Template, task.Container
	s.Base, s.Revision, s.Literal, s.Image, s.SSM.Containers = "", "", false, nil, nil
	s.Name, s.SSM.Replaced = "", nil // a step runs the release's image, never the one that serves
	rendered, err := in.render(ctx, s, nil)
	if isInvalid(err) && image != "" {
		s.Image = []string{image}
		return in.render(ctx, s, nil)
	}
	return rendered, err
}

// taskSettings gives a service with its variables. A rollback has not read those, so that it never
// depends on them, and reads them only now.
func taskSettings(in *invocation, service string) (s config.ServiceSettings, err error) {
	loaded := in.config
	if opts := in.configOptions(); !opts.Renders {
		opts.RendersSteps = true
		if loaded, err = config.Load(opts); err != nil {
			return s, err
		}
		in.log.Add(loaded.Sensitive...)
	}
	i := slices.IndexFunc(loaded.Selected, func(s config.ServiceSettings) bool { return awsapi.ShortName(s.Name) == service })
	if i < 0 {
		return s, fmt.Errorf("the service %s is not selected", service)
	}
	return loaded.Selected[i], nil
}

// tasksOf gives the tasks among these steps that run as this service.
func tasksOf(s config.ServiceSettings, steps ...[]config.Step) (tasks []config.Task) {
	for _, one := range slices.Concat(steps...) {
		if one.Task != nil && awsapi.ShortName(cmp.Or(one.Service, one.Task.Service, s.Name)) == awsapi.ShortName(s.Name) {
			tasks = append(tasks, *one.Task)
		}
	}
	return tasks
}
