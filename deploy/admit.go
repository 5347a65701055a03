package deploy

import (
	"context"
	"errors"
	"time"
)

// This file is the only place that lets a release begin.

// admit refuses a release before its first step. It never refuses a way back, or a release that has begun.
func (r *release) admit(ctx context.Context) {
	switch {
	case !r.verb.Changes() || r.verb.GoesBack():
	case r.resumes():
		r.holds.begin()
		r.announce()
	case !r.changes():
		r.announce()
	case r.passesHolds(ctx):
		r.announce()
		began := time.Now()
		r.refuseAny(r.each(func(m *member) error { return interruptedOr(ctx, m.awaitTurn(ctx)) }))
		if !r.refused() && time.Since(began) > freshHolds {
			r.passesHolds(ctx)
		}
	}
}

func (r *release) passesHolds(ctx context.Context) bool {
	err := r.holds.admit(ctx)
	if err != nil {
		r.refuse(err)
	}
	return err == nil
}

func (r *release) announce() {
	for _, m := range r.members {
		if m.plan != nil {
			m.plan.Announce()
			m.plan.Warn(m.plan.Warnings...)
		}
	}
}

// awaitTurn returns when the evidence can judge the member's release, and its service is free.
func (m *member) awaitTurn(ctx context.Context) error {
	if m.plan == nil || !m.plan.Starts() {
		return nil
	}
	if err := m.plan.AwaitEvidence(ctx); err != nil {
		return err
	}
	return m.plan.AwaitSlot(ctx)
}

// resumes reports whether an earlier run has begun this same release. A restart in flight is no sign of that.
func (r *release) resumes() bool {
	return r.any(func(m *member) bool { return m.plan != nil && m.plan.Attaches && m.plan.Previous != m.plan.Requested })
}

// changes reports whether the release has anything to do.
func (r *release) changes() bool {
	acts := func(m *member) bool {
		return (m.plan != nil && m.plan.Starts()) || (m.attachment != nil && m.attachment.InFlight())
	}
	return r.any(acts) || (r.verb.BringsContent() && r.schedules.Changes())
}

func interruptedOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted, before the rollout started")
	}
	return err
}
