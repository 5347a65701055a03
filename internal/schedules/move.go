package schedules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// move is one task's part in a command. Revisions are ARNs.
type move struct {
	schedule.Task
	// Service is its holder's. Follows means that the task is to run that service's revision.
	Service string
	Follows bool
	// Running is what it ran when the command began. Its Definition is nil if it no longer exists.
	Running revision.Revision
	// Definition is what it is to run. Requested is empty until that is registered.
	Definition *taskdef.Input
	Requested  string
	// Serving is what it runs now, or "" if that is unknown.
	Serving  string
	Warnings []string

	// owner is the place of its service in the request. awaitsAll means that it belongs to no one service.
	owner     int
	awaitsAll bool
	// recorded means that this command has noted the move on its service's revision.
	recorded bool
	// alike means that it runs the same definition as it is to run. optional means that it is on no undone
	// release, so that a move which fails only costs a warning.
	alike, optional bool
	// touched means that a write may have taken it off Running, and written that it did so at some time.
	touched, written bool
}

// planEntry works out the entry's moves in the release of holder, and changes nothing.
func planEntry(ctx context.Context, clients *awsapi.Clients, e schedule.Entry, holder schedule.Holder) ([]*move, error) {
	tasks, err := e.Tasks(ctx, clients)
	if err != nil {
		return nil, err
	}
	if e.Own && e.Render == nil && e.Revision == "" {
		return planRecorded(ctx, clients, holder, tasks)
	}
	wanted, err := wantedBy(ctx, clients, e, holder, tasks[0])
	if err != nil {
		return nil, err
	}
	var families []string
	for _, task := range tasks {
		families = append(families, taskdef.Family(task.Revision))
	}
	released := aws.ToString(wanted.Definition.Family)
	family := moves.Family(families, released)
	if family == "" {
		return nil, fmt.Errorf("%s has targets of the families %s, and none of %s, so it is unclear which should move", e.Ref, strings.Join(families, ", "), released)
	}
	tasks = slices.DeleteFunc(tasks, func(t schedule.Task) bool { return taskdef.Family(t.Revision) != family })
	return all(tasks, func(task schedule.Task) (*move, error) {
		m, err := begin(ctx, clients, task, holder.Service)
		if err != nil {
			return nil, err
		}
		m.Follows = !e.Own
		return m, m.aimAt(wanted)
	})
}

func wantedBy(ctx context.Context, clients *awsapi.Clients, e schedule.Entry, holder schedule.Holder, task schedule.Task) (*revision.Revision, error) {
	switch {
	case !e.Own:
		return &revision.Revision{ARN: holder.Revision, Definition: holder.Definition}, nil
	case e.Revision != "":
		return describe(ctx, clients, e.Revision)
	}
	def, err := e.Render(ctx, holder, task.Revision)
	return &revision.Revision{Definition: def}, err
}

// planFromRecord gives the moves that an earlier command recorded on holder, but for those of skip.
func planFromRecord(ctx context.Context, clients *awsapi.Clients, holder schedule.Holder, skip []schedule.Ref) ([]*move, error) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(holder.Record())), func(key string) bool { return slices.Contains(skip, schedule.RefOf(key)) })
	tasks, err := all(keys, func(key string) (schedule.Task, error) { return schedule.Lookup(ctx, clients, key) })
	if err != nil {
		return nil, err
	}
	return planRecorded(ctx, clients, holder, tasks)
}

func planRecorded(ctx context.Context, clients *awsapi.Clients, holder schedule.Holder, tasks []schedule.Task) ([]*move, error) {
	record := holder.Record()
	if recorded := slices.DeleteFunc(slices.Clone(tasks), func(t schedule.Task) bool { return record[t.Key()] == nil }); len(recorded) > 0 {
		tasks = recorded
	}
	return all(tasks, func(task schedule.Task) (*move, error) {
		m, err := begin(ctx, clients, task, holder.Service)
		if err != nil {
			return nil, err
		}
		trail := record[task.Key()]
		if trail == nil {
			m.stay()
			m.warn("stays on %s: this command renders no template, and no revision was recorded for it", taskdef.Name(m.Serving))
			return m, nil
		}
		wanted, err := describe(ctx, clients, trail[len(trail)-1])
		if err != nil {
			return nil, err
		}
		m.Follows = wanted.ARN == holder.Revision
		return m, m.aimAt(wanted)
	})
}

// begin reads what a task runs now.
func begin(ctx context.Context, clients *awsapi.Clients, task schedule.Task, service string) (*move, error) {
	m := &move{Task: task, Service: service, Running: revision.Revision{ARN: task.Revision}}
	switch running, err := revision.Describe(ctx, clients, task.Revision); {
	case err == nil:
		m.Running = *running
	case !revision.IsUnknown(err):
		return nil, fmt.Errorf("%s: %w", task.Ref, err)
	}
	m.Serving = m.Running.ARN
	return m, nil
}

func (m *move) stay() { m.Definition, m.Requested = m.Running.Definition, m.Running.ARN }

// aimAt sets what the task is to run. It refuses a definition with which RunTask would fail, since
// nothing would tell of that but a job that no longer runs.
func (m *move) aimAt(wanted *revision.Revision) error {
	if m.Ended {
		m.Follows = false
		m.stay()
		m.warn("has ended, so it stays as it is")
		return nil
	}
	m.Definition, m.Requested = wanted.Definition, wanted.ARN
	if m.Requested == "" && !m.Follows && isSame(&m.Running, m.Definition) {
		m.Requested = m.Running.ARN
	}
	family := aws.ToString(m.Definition.Family)
	for _, name := range m.Containers {
		if !slices.ContainsFunc(m.Definition.ContainerDefinitions, func(c types.ContainerDefinition) bool { return aws.ToString(c.Name) == name }) {
			return fmt.Errorf("%s overrides the container %q, which this definition of %s does not have", m.Ref, name, family)
		}
	}
	if old := taskdef.Family(m.Revision); old != family {
		m.warn("changes from the family %s to %s: its role %s must be allowed to run %[2]s:*", old, family, awsapi.ShortName(m.Role))
	}
	if !m.Pinned() && m.Running.Definition == nil {
		m.warn("names the family %s, which has no revision to pin it to, so it runs the first that is registered", taskdef.Family(m.Revision))
	}
	if m.Drifts && m.Requested != m.Running.ARN {
		m.warn("is a rate() with no start date, so moving it may run it at once and shift its later runs; use cron(), or give it a start date")
	}
	return nil
}

// isSame reports whether a revision can stand for def. A scheduled task pulls its images at each
// run, so a second revision of the same content would change nothing.
func isSame(registered *revision.Revision, def *taskdef.Input) bool {
	return registered.Active && taskdef.Fingerprint(registered.Definition) == taskdef.Fingerprint(def)
}

func (m *move) warn(format string, args ...any) {
	m.Warnings = append(m.Warnings, m.String()+" "+fmt.Sprintf(format, args...))
}

// Action says in words what the command would do.
func (m *move) Action() string {
	from := taskdef.Name(m.Running.ARN)
	var pin string
	if m.needsPin() {
		pin = "pin " + m.String() + " to " + from + " first; "
	}
	if m.Requested == m.Running.ARN {
		return pin + "leave " + m.String() + " on " + from
	}
	to := cmp.Or(taskdef.Name(m.Requested), "a new revision of "+aws.ToString(cmp.Or(m.Definition, &taskdef.Input{}).Family))
	return pin + "move " + m.String() + " from " + from + " to " + to
}

func (m *move) needsPin() bool { return !m.Pinned() && !m.Ended && m.Running.Definition != nil }

// describe reads a revision that a person or a record named.
func describe(ctx context.Context, clients *awsapi.Clients, name string) (*revision.Revision, error) {
	found, err := revision.Describe(ctx, clients, name)
	if revision.IsUnknown(err) {
		return nil, revision.Missing(name)
	}
	return found, err
}

// all is awsapi.Each with only the first error.
func all[T, A any](items []T, ask func(T) (A, error)) ([]A, error) {
	answers, errs := awsapi.Each(items, ask)
	return answers, cmp.Or(errs...)
}
