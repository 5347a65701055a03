package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// This file describes a release to package schedules, and copies that package's report into the result.

func (r *release) planSchedules(ctx context.Context) {
	request := schedules.Request{
		Session: r.env.Session, Abandon: r.options.Abandon, OnEvent: r.options.OnEvent, To: r.to, Again: r.again,
		ReleaseID: r.facts.ReleaseID, Commit: r.set.Commit, BuildURL: r.set.BuildURL, NoWait: r.set.skipsWait(),
		Mode: map[Verb]schedules.Mode{
			plain.VerbPromote: schedules.Promote, plain.VerbWait: schedules.Wait, plain.VerbAbort: schedules.GoBack, plain.VerbRollback: schedules.GoBack,
		}[r.verb],
	}
	for _, s := range r.set.Schedules {
		if s.Unselected {
			request.Unselected = append(request.Unselected, schedules.EntryOf(s))
		} else {
			request.Entries = append(request.Entries, schedules.EntryOf(s))
		}
	}
	for _, m := range r.members {
		one := schedules.Owner{Name: m.name, Target: service.Locate(m.Target)}
		if m.attachment == nil {
			one.Revision = m.facts.Requested
		}
		one.Serving = m.left
		if plan := m.plan; plan != nil {
			one.Serving, one.Definition, one.Unchanged = plan.Previous, plan.Definition, plan.Unchanged
		}
		request.Services = append(request.Services, one)
	}
	var err error
	if r.schedules, err = schedules.Plan(ctx, request); err != nil {
		r.refuse(err)
	} else if r.facts.Account = r.schedules.Account(); len(r.members) == 0 {
		r.say(EventTarget, fmt.Sprintf("account %s, region %s: scheduled tasks, and no service", r.facts.Account, r.facts.Region))
	}
}

// prepareSchedules also records the moves of the services that are resumed, and so have no start.
func (r deploying) prepareSchedules(ctx context.Context) error {
	err := r.schedules.Prepare(ctx)
	for _, m := range r.members {
		if err == nil && m.plan.Attaches {
			err = r.schedules.Record(ctx, m.place, m.plan.Requested)
		}
	}
	return err
}

func (r *release) endings() (endings []schedules.Ending) {
	states := map[Outcome]schedules.State{
		Released: schedules.Passed, Unchanged: schedules.Unchanged, Reverted: schedules.WentBack,
		Started: schedules.UnderWay, NotStarted: schedules.NotStarted, Invalid: schedules.NotStarted,
	}
	if r.verb.GoesBack() {
		states[Released] = schedules.WentBack
	}
	for _, m := range r.members {
		ending := schedules.Ending{State: states[m.result.Outcome], Serving: m.result.Serving, Requested: m.facts.Requested, Left: m.left}
		if m.result.Outcome == Reverted {
			ending.Left = m.result.Requested
		}
		endings = append(endings, ending)
	}
	return endings
}

// settle leaves each scheduled task on its service's release. failure is that of the release's own parts.
func (r *release) settle(ctx context.Context, failure error) {
	report := r.schedules.Settle(ctx, r.endings(), failure)
	r.moved = report.Results
	switch kept := slices.IndexFunc(r.members, func(m *member) bool { return m.result.Outcome != Unchanged }); {
	case failure != nil && kept >= 0 && r.allOK(): // a service stays on a release that has failed
		r.strand(schedules.Problem{Service: kept, Reason: awsapi.Explain(failure)})
	case failure != nil && report.Written:
		r.own = Result{Outcome: Reverted, Reason: awsapi.Explain(failure)}
	case failure != nil:
		r.own = Refused(Target{}, failure)
	case report.Moved:
		r.own.Outcome = Released
	case report.Undone:
		r.own.Reason = "the last release is already undone; --again goes further back"
	}
	for _, problem := range report.Problems {
		r.strand(problem)
	}
}

// strand reports the scheduled tasks that are not on their service's release. A wait only warns of them.
func (r *release) strand(problem schedules.Problem) {
	result := &r.own
	if len(r.members) > 0 {
		result = &r.members[problem.Service].result
	}
	if result.Command = cmp.Or(problem.Command, result.Command); !r.verb.Changes() {
		r.warn(r.members[problem.Service], problem.Reason)
		return
	}
	if result.Outcome.OK() {
		result.Reason = ""
	}
	result.Outcome, result.Reason = NeedsAttention, joinReasons(result.Reason, problem.Reason)
	result.Command = cmp.Or(result.Command, r.statusCommand(problem.Service))
}

func (r *release) statusCommand(place int) string {
	if len(r.members) == 0 {
		return r.env.Command("status", nil)
	}
	return r.env.Command("status", []string{r.members[place].arn()})
}
