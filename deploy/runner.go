package deploy

import (
	"context"
	"errors"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// report is what a member tells the loop. All but stage may be unset.
type report struct {
	stage    fleet.Stage
	facts    *Release
	result   *Result
	failure  error
	foundBad bool
}

type order struct {
	action fleet.Action
	cause  error
}

// runner is one member's goroutine. It reverts its own failure, or a signal, without asking the loop, so
// that the stop call goes out at once.
type runner struct {
	member *member
	orders chan order
	tell   func(report)
	// withdraw ends the member's way forward.
	withdraw context.CancelCauseFunc
}

func (t *timeline) startRunner(signal context.Context, m *member) *runner {
	ctx, withdraw := context.WithCancelCause(signal)
	// orders never fills: until a member has answered, the loop sends it only the order that ends it.
	r := &runner{member: m, orders: make(chan order, 4), withdraw: withdraw}
	r.tell = func(heard report) { t.reports <- func() { t.hear(m, heard) } }
	go func() {
		defer withdraw(nil)
		var rollout *service.Rollout
		var result Result
		if first := <-r.orders; first.action == fleet.Start {
			rollout, result = t.begin(ctx, t.starting, m)
		} else {
			result = m.untouched(first.cause)
			if m.attachment != nil && m.attachment.InFlight() { // it stays at its pause
				result.Command = t.env.Command(string(t.verb), []string{m.arn()})
			}
		}
		if rollout != nil {
			r.follow(ctx, rollout)
			result = rollout.End(signal)
		} else if result.Outcome == NotStarted {
			result = r.stayUntouched(signal, result, t.starting.Err() == nil)
		}
		r.tell(report{stage: fleet.Ended, result: &result, failure: failureOf(result)})
	}()
	return r
}

func failureOf(result Result) error {
	if result.Outcome.OK() {
		return nil
	}
	return errors.New(result.Reason)
}

func (r *runner) give(action fleet.Action, cause error) {
	if action == fleet.Revert || action == fleet.Leave {
		r.withdraw(cause)
	}
	r.orders <- order{action, cause}
}

// follow returns once the rollout has failed, or is to be kept.
func (r *runner) follow(ctx context.Context, rollout *service.Rollout) {
	r.tell(report{stage: fleet.Rolling, facts: new(rollout.Facts())})
	for {
		stage := rollout.Judge(ctx)
		heard := report{facts: new(rollout.Facts())}
		switch stage {
		case service.VerifyDue:
			rollout.Verify(ctx, func(ctx context.Context) error { return r.verify(ctx, *heard.facts) })
			continue
		case service.RolledOut:
			heard.stage = fleet.RolledOut
			r.tell(heard)
			continue
		case service.Failed:
			heard.stage, heard.failure, heard.foundBad = fleet.Ending, errors.New(rollout.Cause().Text), rollout.FoundBad()
			r.tell(heard)
			return
		case service.Passed:
			heard.stage = fleet.Passed
		default:
			heard.stage = fleet.UnderWay
		}
		heard.result = new(rollout.SoFar())
		if heard.failure = failureOf(*heard.result); heard.failure != nil {
			return
		}
		if r.tell(heard); r.awaitVerdict(ctx, rollout) {
			return
		}
	}
}

// verify runs the member's own steps, and then waits for those of the whole release.
func (r *runner) verify(ctx context.Context, facts Release) error {
	if own := r.member.Verify; own != nil {
		if err := own(ctx, facts); err != nil {
			return err
		}
	}
	if !r.member.awaitsVerify {
		return nil
	}
	r.tell(report{stage: fleet.AwaitsVerify, facts: &facts})
	_, err := r.await(ctx)
	return err
}

// awaitVerdict keeps a rollout that has passed under watch, and reports whether it is to be kept. What a
// signal does to it is the loop's to say.
func (r *runner) awaitVerdict(ctx context.Context, rollout *service.Rollout) bool {
	actions := make(chan fleet.Action, 1)
	stage := rollout.During(context.WithoutCancel(ctx), func(ctx context.Context) error {
		action, err := r.await(ctx)
		actions <- action
		return err
	})
	return stage != service.Failed && <-actions == fleet.Keep
}

// await gives the next order, or the cause of one that ends the member's release.
func (r *runner) await(ctx context.Context) (fleet.Action, error) {
	select {
	case <-ctx.Done():
		return fleet.Revert, context.Cause(ctx)
	case next := <-r.orders:
		if next.action == fleet.Revert || next.action == fleet.Leave {
			return next.action, next.cause
		}
		return next.action, nil
	}
}

// stayUntouched waits with a member that has not started, since a run that was killed may have left it on
// this release. ownFault means that it was not stopped by another's failure.
func (r *runner) stayUntouched(signal context.Context, result Result, ownFault bool) Result {
	heard := report{stage: fleet.Untouched, result: &result}
	if ownFault {
		heard.failure = failureOf(result)
	}
	r.tell(heard)
	if next := <-r.orders; next.action == fleet.Revert && r.member.plan != nil {
		if reverted, tried := r.member.plan.RevertEarlierTry(signal, next.cause.Error()); tried {
			return reverted
		}
	}
	return result
}
