package schedules

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// follower holds a service's scheduled tasks against what the service serves, whichever run or person has
// moved either. It needs no config, and only reads.
type follower struct{ Request }

// due gives the ending, with Serving set to the revision on which the service's tasks are to end. It gives false
// where the command leaves them where they are, or has moved them forward.
func (f follower) due(i int, ending Ending) (Ending, bool) {
	switch mode := f.Mode; {
	case mode == GoBack && ending.State == UnderWay:
		ending.Serving = f.Services[i].Revision
	case ending.State == WentBack:
	case !ending.passed() || mode == Deploy || mode == Promote:
		return ending, false
	}
	return ending, ending.Serving != ""
}

// planFollow gives the moves that bring one service's tasks to what it serves, and what it read of the service.
// With an error it still gives the moves that it could work out.
func (f follower) planFollow(ctx context.Context, i int, ending Ending) ([]*move, *past, error) {
	ending, due := f.due(i, ending)
	if !due || !f.mayHaveTasks(ctx, i, ending) {
		return nil, nil, nil
	}
	service := f.Services[i]
	p, err := f.readPast(ctx, service, ending)
	switch {
	case err != nil && (len(f.Entries) == 0 || f.Mode == Deploy):
		f.warnOfUnknownMoves(service, err)
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	}
	scope := f.scopeOf(i, p.ServiceReleases)
	planned, errs := awsapi.Each(slices.SortedFunc(maps.Keys(scope), schedule.Ref.Compare), func(ref schedule.Ref) ([]*move, error) {
		return f.follow(ctx, ref, scope[ref], p)
	})
	return slices.Concat(planned...), p, errors.Join(errs...)
}

// claim is why a rule or schedule may belong to a service.
type claim struct {
	entry *schedule.Entry
	// keys holds its tasks that are on record. left means that the release which was just left has some.
	keys []string
	left bool
}

// scopeOf gives the service's entries, and what is on the records of its serving and its undone releases. A
// deploy keeps to the entries that it was given.
func (f follower) scopeOf(i int, service moves.ServiceReleases) map[schedule.Ref]claim {
	scope := map[schedule.Ref]claim{}
	for _, release := range append([]moves.RecordedRelease{service.Serving}, service.Others...) {
		for key := range release.Record {
			if c := scope[schedule.RefOf(key)]; release.Undone || release.Revision == service.Serving.Revision {
				scope[schedule.RefOf(key)] = claim{keys: append(c.keys, key), left: c.left || release.Left}
			}
		}
	}
	for _, entry := range slices.Concat(f.Entries, f.Unselected) {
		if entry.Service != "" && entry.Service != f.Services[i].Name {
			delete(scope, entry.Ref)
		}
	}
	for _, entry := range f.entriesOf(i) {
		c := scope[entry.Ref]
		c.entry = &entry
		scope[entry.Ref] = c
	}
	if f.Mode == Deploy {
		maps.DeleteFunc(scope, func(_ schedule.Ref, c claim) bool { return c.entry == nil })
	}
	return scope
}

// follow reads one rule or schedule afresh, and aims each of its tasks. A task that only an older record
// names may be gone or out of reach by now, and is told of only if it has to move.
func (f follower) follow(ctx context.Context, ref schedule.Ref, c claim, p *past) (planned []*move, err error) {
	tasks, err := schedule.Read(ctx, f.Session.Clients, ref)
	switch current, missing := c.entry != nil || c.left, errors.Is(err, schedule.ErrMissing); {
	case !current && (missing || awsapi.IsDenied(err)):
		return nil, nil
	case missing:
		return []*move{{Task: schedule.Task{Ref: ref}, Warnings: []string{err.Error()}}}, nil
	}
	for _, task := range tasks {
		listed := c.entry != nil && (c.entry.Cluster == "" || awsapi.ShortName(c.entry.Cluster) == task.Cluster)
		if !listed && !slices.Contains(c.keys, task.Key()) {
			continue
		}
		m, readErr := begin(ctx, f.Session.Clients, task, "")
		if readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		if f.aim(m, c, p); c.entry != nil || c.left || m.Requested != m.Serving {
			planned = append(planned, m)
		}
	}
	return planned, err
}

func (f follower) aim(m *move, c claim, p *past) {
	m.Revision = m.Running.ARN // a move needs no pin before it
	m.stay()
	task := moves.Task{Key: m.Key(), At: taskdef.Name(m.Running.ARN), Listing: c.listing()}
	task.Unfit = slices.ContainsFunc(m.Containers, func(name string) bool { return revision.Container(p.serving.Definition, name) == nil })
	to := p.Settle(task)
	m.alike = to == p.Serving.Revision && m.Running.Definition != nil && isSame(&m.Running, p.serving.Definition)
	switch {
	case m.Ended, m.Running.Definition != nil && m.Running.Original() == to && to != task.At && (m.alike || to != p.Serving.Revision):
		// A copy stands for its original, which may be deregistered.
	case to != task.At:
		m.Requested = revision.ARN(p.serving.ARN, to)
		m.optional = m.alike || (f.Mode == Deploy && !p.RunsUndone(task))
	case p.Strayed(task):
		m.warn("stays on %s, which something else has set since the release", task.At)
	case p.RunsUndone(task) && task.Unfit:
		m.warn("stays on %s, since it overrides a container that %s does not have", task.At, p.Serving.Revision)
	case task.Listing == moves.Own && f.Mode == GoBack && len(c.keys) == 0 && p.left:
		m.warn("stays on %s, since the undone release has no record of it", task.At)
	}
}

func (c claim) listing() moves.Listing {
	switch {
	case c.entry == nil:
		return moves.Unlisted
	case c.entry.Own:
		return moves.Own
	}
	return moves.Follows
}

// leftBehind names the tasks that a wait has found off their service's release, and the command that settles them.
func (f follower) leftBehind(service Owner, planned []*move, p *past) (reason, command string) {
	var behind []string
	awaitPromote := true
	for _, m := range planned {
		if at := taskdef.Name(m.Serving); m.Requested != m.Serving && !m.alike {
			behind = append(behind, m.String()+" still runs "+at+", not "+taskdef.Name(m.Requested))
			awaitPromote = awaitPromote && slices.Contains(p.Serving.Record[m.Key()], at)
		}
	}
	switch reason = strings.Join(behind, "; "); {
	case reason == "":
		return "", ""
	case !awaitPromote:
		return reason, f.settleCommand(service, p.serving.ARN)
	case p.tags.Failed == "" && (p.tags.Unjudged == "" || p.tags.Unjudged == history.ByPromote):
		return reason, f.command(service, "promote", p.serving.ARN)
	}
	return reason + ". Scheduled tasks move when this release is run again, and passes", ""
}
