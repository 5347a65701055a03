package deploy

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// This file runs the members of a release: one goroutine for each, and one loop over fleet.Next.

var (
	errInterrupted = service.Withdrawal{Kind: verdict.Signal, Text: "interrupted"}
	errNotVerified = service.Withdrawal{Kind: verdict.Withdrawn, Text: "the verify steps did not run"}
)

// work is what a verb does on the way forward. All but begin may be nil.
type work struct {
	// begin gives a member's rollout, or else its result.
	begin         func(ctx, starting context.Context, m *member) (*service.Rollout, Result)
	before        func(context.Context) error
	verify        func(context.Context, []Release) error
	moveSchedules func(context.Context, []schedules.Ending) error
}

// timeline is the loop's state. Only the loop's goroutine touches it, and the members' facts and results.
type timeline struct {
	*release
	work
	state   fleet.State
	runners []*runner
	// reports takes what the members and jobs have to tell, as changes to the state.
	reports  chan func()
	lastLook []time.Time

	// starting ends at the first failure, and standing once the release is withdrawn or interrupted.
	starting, standing context.Context
	halt, withdraw     context.CancelCauseFunc
	// withdrawal is why the release does not stand, and unverified why its verify steps have not passed.
	withdrawal, unverified service.Withdrawal
	// failure is the first error of a job.
	failure error
}

// rollOut returns when every member has ended. Its error is that of the release's own steps or scheduled tasks.
func (r *release) rollOut(ctx context.Context, w work) error {
	t := newTimeline(ctx, r, w)
	defer t.halt(nil)
	defer t.withdraw(nil)
	for signal := ctx.Done(); ; {
		if ctx.Err() != nil && signal != nil {
			signal, t.state.Interrupted = nil, true
			t.fail(errInterrupted)
		}
		if t.giveOrders(ctx); t.state.Over() {
			return t.ownFailure()
		}
		select {
		case report := <-t.reports:
			if ctx.Err() != nil { // what follows from a signal must not be taken for its own cause
				t.fail(errInterrupted)
			}
			report()
		case <-signal:
		}
	}
}

// ownFailure also tells of scheduled tasks whose turn never came, where no member has failed to say so.
func (t *timeline) ownFailure() error {
	if t.failure == nil && t.state.Schedules == fleet.JobDue && t.schedules.Changes() && t.allOK() {
		return t.cause
	}
	return t.failure
}

func newTimeline(ctx context.Context, r *release, w work) *timeline {
	t := &timeline{release: r, work: w, reports: make(chan func()), lastLook: make([]time.Time, len(r.members)), unverified: errNotVerified}
	t.starting, t.halt = context.WithCancelCause(context.WithoutCancel(ctx))
	t.standing, t.withdraw = context.WithCancelCause(ctx)
	due := func(exists bool) fleet.Job { return map[bool]fleet.Job{true: fleet.JobDue}[exists] }
	t.state = fleet.State{
		// The wait command takes nothing back, and follows all services at once.
		KeepHealthy: r.set.KeepHealthy || !r.verb.Changes(), Unordered: !r.verb.Changes(),
		Prepare: due(w.before != nil), Verify: due(w.verify != nil), Schedules: due(w.moveSchedules != nil),
	}
	for i, m := range r.members {
		t.state.Members = append(t.state.Members, fleet.Member{
			Needs: r.graph[i], Stays: m.NoRollback, Detaches: m.Detach,
			Resumes: m.plan != nil && m.plan.Attaches, Idle: m.plan != nil && m.plan.Unchanged,
		})
		t.runners = append(t.runners, t.startRunner(ctx, m))
	}
	return t
}

func (t *timeline) giveOrders(ctx context.Context) {
	for {
		for i, last := range t.lastLook {
			t.state.Members[i].SinceLook = time.Since(last)
		}
		orders := fleet.Next(t.state)
		if len(orders) == 0 {
			return
		}
		t.state.Record(orders)
		for _, order := range orders {
			t.give(ctx, order)
		}
	}
}

func (t *timeline) give(ctx context.Context, order fleet.Order) {
	switch order.Action {
	case fleet.Prepare:
		t.runJob(&t.state.Prepare, func() error { return t.before(t.standing) })
	case fleet.RunVerify:
		t.runVerify()
	case fleet.MoveSchedules:
		endings := t.endings()
		t.runJob(&t.state.Schedules, func() error { return t.moveSchedules(ctx, endings) })
	case fleet.Withdraw:
		if t.withdrawal.Text == "" {
			t.withdrawal = service.Withdrawal{Kind: verdict.Withdrawn, Text: firstLine(awsapi.Explain(t.cause))}
		}
		if t.state.Interrupted {
			t.withdrawal = errInterrupted
		}
		t.withdraw(t.withdrawal)
	default:
		t.runners[order.Member].give(order.Action, t.causeFor(order))
	}
}

// causeFor says why a member is skipped, reverted or left.
func (t *timeline) causeFor(order fleet.Order) error {
	m, cause := t.members[order.Member], t.withdrawal
	switch {
	case order.Action == fleet.Skip:
		return t.cause
	case order.Action == fleet.Leave && m.NoRollback:
		cause = t.unverified
	}
	if m.plan != nil {
		cause = service.Withdrawal(m.plan.Blame(verdict.Cause(cause)))
	}
	return cause
}

// runVerify runs the release's steps if any service has changed.
func (t *timeline) runVerify() {
	changed := func(m *member) bool { return t.state.Members[m.place].Stage < fleet.Untouched }
	if !t.runsSteps(changed) {
		t.state.Verify = fleet.JobPassed
		return
	}
	facts := t.releases()
	t.runJob(&t.state.Verify, func() error {
		err := t.verify(t.standing, facts)
		if t.standing.Err() != nil {
			return errNotVerified // steps that were cut short have found nothing wrong
		}
		return err
	})
}

func (t *timeline) runJob(job *fleet.Job, run func() error) {
	go func() {
		err := run()
		t.reports <- func() {
			if *job = fleet.JobPassed; err == nil {
				return
			}
			*job, t.failure = fleet.JobFailed, cmp.Or(t.failure, err)
			if t.fail(err); job == &t.state.Prepare || t.state.Withdrawn || errors.Is(err, errNotVerified) {
				return
			}
			t.withdrawal = service.Withdrawal{Kind: verdict.Check, Text: awsapi.Explain(err)}
			if job == &t.state.Verify {
				t.unverified = t.withdrawal
			}
		}
	}()
}

// fail keeps the first cause, and lets no further member start.
func (t *timeline) fail(cause error) {
	t.cause = cmp.Or(t.cause, cause)
	t.halt(t.cause)
}

// hear takes a member's report. A stage that the loop has overruled meanwhile is ignored.
func (t *timeline) hear(m *member, report report) {
	known := &t.state.Members[m.place]
	if report.facts != nil {
		m.facts, known.Began = *report.facts, true
	}
	if report.result != nil {
		t.end(m, *report.result)
	}
	if report.failure != nil && known.Stage < fleet.Ending {
		known.Failed = true
		t.fail(t.blame(m, report.failure))
	}
	if known.Stage < fleet.Ending || report.stage == fleet.Ended {
		known.Stage, t.lastLook[m.place] = report.stage, time.Now()
	}
	m.foundBad = m.foundBad || report.foundBad
}
