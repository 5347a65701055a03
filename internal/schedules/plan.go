package schedules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Plan reads and renders what a command needs before it starts, and writes nothing. An error refuses the
// command. For a wait, or for services that go back, Plan makes no call and cannot fail.
func Plan(ctx context.Context, request Request) (*Set, error) {
	s, clients := newSet(request), request.Session.Clients
	var err error
	switch {
	case request.Mode == Deploy:
		err = s.planDeploy(ctx)
	case request.Mode == Promote:
		_, errs := awsapi.Each(request.Entries, func(entry schedule.Entry) ([]schedule.Task, error) { return entry.Tasks(ctx, clients) })
		err = errors.Join(errs...)
	case request.Mode == GoBack && s.standalone():
		s.moves, s.undone, err = planUndo(ctx, clients, request.Entries, request.To, request.Again)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Set) planDeploy(ctx context.Context) error {
	entries := s.request.Entries
	if s.request.NoWait && len(entries) > 0 {
		return invalid.Errorf("--no-wait returns before the release has passed, so it cannot move the config's schedules: drop --no-wait")
	}
	planned, errs := awsapi.Each(entries, func(entry schedule.Entry) ([]*move, error) { return s.planChecked(ctx, entry) })
	for i, entry := range entries {
		s.add(s.request.ownerOf(entry), entry.Service == "", planned[i]...)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.exposed = s.findExposed(ctx)
	return nil
}

func (s *Set) planChecked(ctx context.Context, entry schedule.Entry) ([]*move, error) {
	planned, err := planEntry(ctx, s.mover.Clients, entry, s.plannedHolder(entry))
	if err != nil {
		return nil, err
	}
	// No scheduled task starts during the release, so only these checks can find one that could not run.
	for _, m := range planned {
		findings := s.check(ctx, m, false)
		if err := preflight.FirstFailure(findings); err != nil {
			if !strings.HasPrefix(err.Error(), m.String()) {
				err = fmt.Errorf("%s: %w", entry.Ref, err)
			}
			return nil, err
		}
		m.Warnings = append(m.Warnings, preflight.Warnings(findings)...)
	}
	return planned, nil
}

// plannedHolder gives the release with which a deploy would move an entry.
func (s *Set) plannedHolder(entry schedule.Entry) schedule.Holder {
	if s.standalone() {
		return schedule.Holder{}
	}
	service := s.request.Services[s.request.ownerOf(entry)]
	return service.holder(service.Revision, service.Definition)
}

// check runs the list of checks on a move. A task that stays where it is gets only advice.
func (s *Set) check(ctx context.Context, m *move, advise bool) []preflight.Finding {
	stays := m.Requested == m.Running.ARN
	if m.Definition == nil || m.Ended || (stays && !advise) {
		return nil
	}
	subject := m.Subject(m.Running, m.Definition, s.onRecord(m))
	subject.Advise, subject.Task.Requested, subject.Task.Follows = advise, m.Requested, m.Follows
	findings := s.request.Session.Checker.Run(ctx, subject)
	if stays {
		return preflight.Excused(findings)
	}
	return findings
}

// onRecord reports whether the task's own revision, or one that a service serves, has the task on its record.
func (s *Set) onRecord(m *move) bool {
	holders := []schedule.Holder{{Service: m.Service, Revision: m.Running.ARN, Definition: m.Running.Definition}}
	for _, service := range s.request.Services {
		holders = append(holders, service.holder(service.Serving, s.request.Session.Revisions.Definition(service.Serving)))
	}
	return slices.ContainsFunc(holders, func(holder schedule.Holder) bool { return holder.Record()[m.Key()] != nil })
}

// Changes reports whether a deploy would move some task. With no service, ask again after Prepare, which
// takes over the moves of a release that was killed.
func (s *Set) Changes() bool {
	return slices.ContainsFunc(s.moves, func(m *move) bool { return m.Requested != m.Running.ARN })
}

// Account gives the account of the planned tasks, or "" if there are none.
func (s *Set) Account() string {
	if len(s.moves) == 0 {
		return ""
	}
	return awsapi.Account(s.moves[0].Role)
}

// Actions says in words what a deploy or a rollback would do with the tasks. It writes nothing.
func (s *Set) Actions(ctx context.Context) []string {
	if s.request.Mode != GoBack || s.standalone() {
		return append(actions(s.moves), s.exposed...)
	}
	var lines []string
	for i, service := range s.request.Services {
		if service.Revision == "" {
			continue
		}
		planned, _, err := s.follower().planFollow(ctx, i, Ending{State: WentBack, Serving: service.Revision, Left: service.Serving})
		if lines = append(lines, actions(planned)...); err != nil {
			lines = append(lines, awsapi.Explain(err))
		}
	}
	return lines
}

func actions(planned []*move) (lines []string) {
	for _, m := range planned {
		lines = slices.Concat(lines, []string{m.Action()}, m.Warnings)
	}
	return lines
}

// Preview says what a deploy would do with each task, and with review what its checks find. One entry's
// failure hides no other's. It writes nothing.
func Preview(ctx context.Context, request Request, review bool) []plain.ScheduleOutline {
	s := newSet(request)
	outlines, _ := awsapi.Each(request.Entries, func(entry schedule.Entry) ([]plain.ScheduleOutline, error) { return s.preview(ctx, entry, review), nil })
	return slices.Concat(outlines...)
}

func (s *Set) preview(ctx context.Context, entry schedule.Entry, review bool) (outlines []plain.ScheduleOutline) {
	holder := s.plannedHolder(entry)
	if !s.standalone() && holder.Definition == nil {
		return nil // the service's own plan says why
	}
	planned, err := planEntry(ctx, s.mover.Clients, entry, holder)
	if err != nil {
		refused := plain.Finding{Subject: entry.String(), Status: plain.StatusFailed, Detail: "would be refused: " + awsapi.Explain(err)}
		return []plain.ScheduleOutline{{Kind: string(entry.Kind), Name: entry.Name, Refusal: err, Findings: []plain.Finding{refused}}}
	}
	for _, m := range planned {
		outline := plain.ScheduleOutline{
			Kind: string(m.Kind), Name: m.Name, Target: m.Target, Running: m.Running.ARN, Registered: m.Running.Registered, Pinned: m.Pinned(),
			RunningDefinition: m.Running.Definition, Definition: m.Definition, Warnings: m.Warnings,
		}
		if review {
			outline.Findings = []plain.Finding{{Subject: entry.String(), Status: plain.StatusOK, Detail: "can be read; a deploy would " + m.Action()}}
			for _, f := range s.check(ctx, m, true) {
				outline.Findings = append(outline.Findings, plain.Finding{Subject: f.Subject, Status: plain.Status(f.Status), Detail: f.Detail})
			}
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

// EntryOf gives a schedule as this package and the commands that only read take it.
func EntryOf(s plain.Schedule) schedule.Entry {
	entry := schedule.Entry{Ref: schedule.NewRef(schedule.Rule, s.Rule), Cluster: s.Cluster, Account: s.Account, Service: s.Service, Own: s.Own, Revision: s.Revision}
	if s.Rule == "" {
		entry.Ref = schedule.NewRef(schedule.Schedule, s.Schedule)
	}
	if s.Render != nil {
		entry.Render = func(ctx context.Context, holder schedule.Holder, running string) (*taskdef.Input, error) {
			return s.Render(ctx, holder.Definition, running)
		}
	}
	return entry
}
