package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
)

// This file turns the config's schedules into what each command needs of them.

// schedules gives all of them, with those that --service leaves out marked.
func (in *invocation) schedules() (all []deploy.Schedule) {
	for _, s := range in.config.Schedules {
		all = append(all, scheduleOf(in, s))
	}
	return all
}

// scheduleEntries gives those that this run acts on, or else those that --service leaves out.
func scheduleEntries(in *invocation, selected bool) (entries []schedule.Entry) {
	for _, s := range in.config.Schedules {
		if s.Selected == selected {
			entries = append(entries, entryOf(in, s))
		}
	}
	return entries
}

func entryOf(in *invocation, s config.Schedule) schedule.Entry {
	return schedules.EntryOf(scheduleOf(in, s))
}

func scheduleOf(in *invocation, s config.Schedule) deploy.Schedule {
	one := deploy.Schedule{
		Rule: s.Rule, Schedule: s.Schedule, Cluster: s.Cluster, Account: string(in.config.Account), Service: s.Service,
		Own: s.Own, Revision: s.Release.Revision, Unselected: !s.Selected,
	}
	if s.Own && one.Revision == "" && in.needsTemplate() {
		one.Render = func(ctx context.Context, service *taskdef.Input, running string) (*taskdef.Input, error) {
			return renderSchedule(ctx, in, s, service, running)
		}
	}
	return one
}

// renderSchedule gives an entry's own definition. One that moves with a service gets that service's images.
func renderSchedule(ctx context.Context, in *invocation, s config.Schedule, service *taskdef.Input, running string) (*taskdef.Input, error) {
	own, serving := config.ServiceSettings{ReleaseSettings: s.Release}, func(context.Context) (string, error) { return running, nil }
	rendered, err := in.render(ctx, own, serving)
	shares := s.Service != "" && service != nil
	if isInvalid(err) && shares {
		own.Image = []string{revision.AppImage(service)}
		rendered, err = in.render(ctx, own, serving)
	}
	if err != nil {
		return nil, err
	}
	if shares {
		schedule.ShareImages(rendered.Input, service)
	}
	return rendered.Input, nil
}

// servicesOrNone is services for a command that also works on a config with only schedules.
func (in *invocation) servicesOrNone() ([]config.ServiceSettings, error) {
	if in.config.OnlySchedules() {
		return nil, nil
	}
	return in.services()
}

// pinSchedules keeps the config's schedules off revisions that are registered without being released.
func pinSchedules(ctx context.Context, in *invocation, deployer *deploy.Deployer, plans ...*deploy.Plan) error {
	request := schedules.Request{
		Session: session.New(awsapi.New(deployer.Config())), Entries: slices.Concat(scheduleEntries(in, true), scheduleEntries(in, false)), OnEvent: in.log.Event,
	}
	for _, plan := range plans {
		request.Services = append(request.Services, schedules.Owner{
			Target: controller.Target{Cluster: plan.Cluster, Service: plan.Service}, Revision: plan.Requested, Serving: plan.Previous, Definition: plan.Definition,
		})
	}
	return schedules.Pin(ctx, request)
}

// askOfSchedules asks about each entry, logs the warnings and errors, and gives an exit code if there is an error.
func (in *invocation) askOfSchedules(ask func(schedule.Entry) []inspect.Scheduled) (all []inspect.Scheduled, failure error) {
	all = append([]inspect.Scheduled{}, slices.Concat(inspect.Each(scheduleEntries(in, true), ask)...)...)
	return all, logScheduled(in, all)
}

// logScheduled logs the warnings and errors, and gives an exit code if there is an error.
func logScheduled(in *invocation, all []inspect.Scheduled) (failure error) {
	for _, one := range all {
		for _, warning := range one.Warnings {
			in.warn(warning)
		}
		if one.Error != "" {
			in.log.Error(document.Problem{Message: one.Error})
			failure = exitCode(exitNotStarted)
		}
	}
	return failure
}

func writeSchedules(w io.Writer, all []inspect.Scheduled) {
	for _, one := range all {
		text := describeRevision(one.Serving, one.Content)
		if !one.Pinned {
			text += "; it names no revision, so it runs whatever is registered last"
		}
		if one.Error == "" {
			fmt.Fprintf(w, "%s: runs %s\n", one.Ref, text)
		}
	}
}

// mentionUnnamed warns of the scheduled tasks that a release of the families would leave behind.
func mentionUnnamed(ctx context.Context, in *invocation, inspector *inspect.Inspector, targets []deploy.Target, families, named []string) {
	for _, warning := range inspector.Unnamed(ctx, targets, families, named) {
		in.warn(warning)
	}
}
