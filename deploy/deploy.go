package deploy

import (
	"cmp"
	"context"
	"errors"

	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// This file has what a deploy or a restart does, for the whole release and for each service.

// deploying is a release whose members have plans.
type deploying struct{ *release }

func (r deploying) deploy(ctx context.Context) error {
	work := work{begin: r.start, before: r.prepare, moveSchedules: r.schedules.Forward}
	if r.verifies() {
		work.verify = r.set.Verify
	}
	return r.rollOut(ctx, work)
}

// runsSteps reports whether the release has anything for its own steps to come before, or to verify.
func (r *release) runsSteps(changes func(*member) bool) bool {
	return r.any(changes) || (len(r.members) == 0 && r.schedules.Changes())
}

// prepare registers every definition, so that one which ECS refuses changes no service, and runs the
// release's own before steps.
func (r deploying) prepare(ctx context.Context) error {
	if err := r.prepareSchedules(ctx); err != nil || !r.runsSteps(func(m *member) bool { return m.plan.Starts() }) {
		return err
	}
	if !r.registersFirst {
		return nil
	}
	facts := []Release{r.facts}
	for i, err := range r.each(func(m *member) error { return m.plan.Register(ctx) }) {
		if err != nil {
			return r.blame(r.members[i], err)
		}
		facts = append(facts[:i], r.members[i].plan.Release)
	}
	if r.set.Before == nil {
		return nil
	}
	return r.runBefore(ctx, func(ctx context.Context) error { return r.set.Before(ctx, facts) })
}

// runBefore notes a step's failure for the journal, since AWS has no record of a release that it stops.
func (r deploying) runBefore(ctx context.Context, steps func(context.Context) error) error {
	err := steps(ctx)
	if err != nil && ctx.Err() == nil {
		r.stepFailed.Store(true)
	}
	return err
}

// start takes one service up to its rollout. starting ends once no further service may start.
func (r deploying) start(ctx, starting context.Context, m *member) (*service.Rollout, Result) {
	plan := m.plan
	if err := plan.Register(starting); err != nil {
		return nil, plan.Untouched(cmp.Or(context.Cause(starting), err))
	}
	err := plan.Prepare(ctx)
	switch {
	case err != nil:
		return nil, plan.StartFailed(ctx, err)
	case plan.Unchanged:
		return nil, plan.Leave(ctx)
	case plan.Attaches:
		return plan.Resume(ctx), Result{}
	}
	if m.Before != nil {
		err = r.runOwnBefore(ctx, m)
	}
	if err == nil {
		err = r.schedules.Record(ctx, m.place, plan.Requested)
	}
	if err != nil {
		return nil, plan.StartFailed(ctx, err)
	}
	for {
		rollout, err := r.startIfAdmitted(ctx, starting, m)
		if err == nil {
			return rollout, Result{}
		} else if !errors.Is(err, service.ErrBusy) {
			return nil, plan.StartFailed(ctx, err)
		}
	}
}

// runOwnBefore admits a member again, since it may have waited a long time for the others.
func (r deploying) runOwnBefore(ctx context.Context, m *member) error {
	if err := m.plan.AwaitSlot(ctx); err != nil {
		return err
	}
	if err := r.holds.pass(ctx, m); err != nil {
		return err
	}
	return r.runBefore(ctx, func(ctx context.Context) error { return m.Before(ctx, m.plan.Release) })
}

// startIfAdmitted looks for holds once more, since steps and waits may have taken a long time.
func (r deploying) startIfAdmitted(ctx, starting context.Context, m *member) (*service.Rollout, error) {
	if err := cmp.Or(r.holds.pass(ctx, m), context.Cause(starting)); err != nil {
		return nil, err
	}
	notBegun := r.holds.begin()
	rollout, err := m.plan.Start(ctx)
	if err != nil {
		notBegun()
	}
	return rollout, err
}
