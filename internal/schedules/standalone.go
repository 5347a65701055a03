package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// This file takes back a release of scheduled tasks that have no service. With no service's history to go by,
// a revision carries a mark for each task whose release of it has not passed, or has been rolled back.

// lastPassed gives the ARN of what the task ran before any marked revisions, starting from this revision.
func lastPassed(ctx context.Context, clients *awsapi.Clients, m *move, name string) (string, error) {
	const depth = 10
	for range depth {
		found := &m.Running
		if taskdef.Name(name) != taskdef.Name(found.ARN) {
			var err error
			if found, err = revision.Describe(ctx, clients, name); err != nil {
				return name, ignoreUnknown(err)
			}
		}
		trail := partOf(m, found).Trail
		if len(trail) < 2 || !tags.HasUnjudged(found.Definition, m.Key()) || tags.Has(found.Definition, tags.CopyOf) {
			break
		}
		name = revision.ARN(found.ARN, trail[0])
	}
	return name, nil
}

// resume takes over the tasks that run a marked revision, as after a kill. They are then verified, and if that
// fails, they go back to what had last passed.
func resume(ctx context.Context, clients *awsapi.Clients, planned []*move) error {
	_, err := all(planned, func(m *move) (struct{}, error) {
		passed, err := lastPassed(ctx, clients, m, m.Running.ARN)
		if err == nil && passed != m.Running.ARN && !m.Ended {
			m.Running, m.touched, m.written = revision.Revision{ARN: passed}, true, true
		}
		return struct{}{}, err
	})
	return err
}

// markUndone marks the revisions that a rollback has left, and clears the marks of those that it went to. Without
// that, a task that loses its pin would run the undone revision, and a later rollback would return to it.
func (s *Set) markUndone(ctx context.Context) {
	store := s.request.Session.Revisions
	for _, m := range s.where(func(m *move) bool { return m.touched && m.Serving != "" }) {
		for _, arn := range []string{m.Running.ARN, m.Serving} {
			left := arn != m.Serving
			found, err := store.Get(ctx, arn)
			// With --to a later revision, the one that is left has not been undone.
			if err != nil || (left && taskdef.Revision(arn) < taskdef.Revision(m.Requested)) || tags.HasUnjudged(found.Definition, m.Key()) == left {
				continue
			}
			if err := store.Tag(ctx, arn, tags.WithUnjudged(found.Definition, m.Key(), left)); err != nil && !errors.Is(err, revision.ErrForeign) && !awsapi.IsDenied(err) {
				s.say(plain.EventWarning, "the rollback could not be noted on "+taskdef.Name(arn)+": "+awsapi.Explain(err))
			}
		}
	}
}

// planUndo gives the moves that undo the last release of tasks that have no service. undone means
// that this has been done already. to, if set, names the revision for the tasks of its family.
func planUndo(ctx context.Context, clients *awsapi.Clients, entries []schedule.Entry, to string, again bool) (planned []*move, undone bool, err error) {
	tasks, err := all(entries, func(e schedule.Entry) ([]schedule.Task, error) { return e.Tasks(ctx, clients) })
	if err != nil {
		return nil, false, err
	}
	if planned, err = all(slices.Concat(tasks...), func(t schedule.Task) (*move, error) { return begin(ctx, clients, t, "") }); err != nil {
		return nil, false, err
	}
	for _, m := range planned {
		m.stay()
	}
	if to != "" {
		return planned, false, aimFamilyAt(ctx, clients, planned, to)
	}
	past, err := all(planned, func(m *move) (moves.Standalone, error) { return readStandalone(ctx, clients, m) })
	if err != nil {
		return nil, false, err
	}
	back, undone := moves.Undo(past, again)
	known := slices.ContainsFunc(past, func(task moves.Standalone) bool { return task.Last.Trail != nil })
	if undone && (again || !known) && slices.Max(back) == "" {
		return nil, false, errors.New("no earlier release of these scheduled tasks is on record; name the revision to go to with --to FAMILY:N")
	}
	for i, m := range planned {
		if m.Ended {
			continue
		}
		if m.Requested, err = lastPassed(ctx, clients, m, cmp.Or(back[i], m.Running.ARN)); err != nil {
			return nil, false, err
		}
	}
	return planned, undone, nil
}

func aimFamilyAt(ctx context.Context, clients *awsapi.Clients, planned []*move, name string) error {
	if taskdef.Revision(name) == 0 {
		return invalid.Errorf("--to %q names no revision: give family:N", name)
	}
	wanted, err := describe(ctx, clients, name)
	if err != nil {
		return err
	}
	planned = slices.DeleteFunc(slices.Clone(planned), func(m *move) bool { return taskdef.Family(m.Revision) != taskdef.Family(name) })
	if len(planned) == 0 {
		return fmt.Errorf("none of the scheduled tasks runs the family %s", taskdef.Family(name))
	}
	_, err = all(planned, func(m *move) (struct{}, error) { return struct{}{}, m.aimAt(wanted) })
	return err
}

// readStandalone finds the task's part in the release that it runs, and in any later one. A later one
// that has been undone is how a second rollback knows to change nothing.
func readStandalone(ctx context.Context, clients *awsapi.Clients, m *move) (moves.Standalone, error) {
	const depth = 50
	past := moves.Standalone{At: taskdef.Name(m.Running.ARN)}
	if m.Running.Definition == nil {
		return past, nil
	}
	past.Current = partOf(m, &m.Running)
	original := m.Running.Original()
	if original != past.At { // a copy is as old as what it copies
		if found, err := revision.Describe(ctx, clients, original); err == nil {
			past.Current.Time = found.Registered
		}
	}
	past.Last = past.Current

	family := taskdef.Family(original)
	newest, err := revision.Describe(ctx, clients, family)
	if err != nil {
		return past, ignoreUnknown(err)
	}
	top := taskdef.Revision(newest.ARN)
	for number := top; number > max(taskdef.Revision(original), top-depth); number-- {
		later, err := revision.Describe(ctx, clients, revision.Name(family, number))
		if ignoreUnknown(err) != nil {
			return past, err
		}
		if err == nil && !tags.Has(later.Definition, tags.CopyOf) && partOf(m, later).Trail != nil {
			past.Last = partOf(m, later)
			break
		}
	}
	return past, nil
}

func partOf(m *move, holder *revision.Revision) moves.Part {
	trail := schedule.Holder{Revision: holder.ARN, Definition: holder.Definition}.Record()[m.Key()]
	return moves.Part{ReleaseID: tags.Get(holder.Definition, tags.Release), Time: holder.Registered, Trail: trail}
}

func ignoreUnknown(err error) error {
	if revision.IsUnknown(err) {
		return nil
	}
	return err
}
