package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// This file reads the service into the plain values from which a revert's next step is planned.

// expect makes a deployment of the bad revision the only one that may be undone. The first step is
// planned from the run's last look, so that after a signal the stop goes out at once.
func (x *reverter) expect(deployment controller.Deployment, bad, fallback string) {
	x.subject, x.fallback, x.bad = deployment, fallback, x.seen.Snapshot.Tasks
	x.state.Automatic = true
	x.bad.Revision = bad // even before its first task
	x.state.Service.Deployment = &revert.Deployment{
		ID: deployment.ID(), Phase: x.seen.Snapshot.Phase, Cause: x.seen.Snapshot.Cause, Expected: true,
		FromTarget: fallback == "" || fallback == x.target.arn,
	}
}

// look reads the service afresh.
func (x *reverter) look(ctx context.Context) revert.Attempt {
	if d := x.state.Service.Deployment; d != nil && d.Expected {
		attempt := x.lookAtExpected(ctx, d)
		if attempt.Result != revert.Succeeded || !x.state.MayBeOurs() {
			return attempt
		}
	}
	state, err := x.controller.State(ctx)
	if err != nil {
		return attemptOf(err)
	}
	was, subject := x.state.Service, x.subject
	if err := x.take(ctx, state); err != nil {
		x.state.Service, x.subject = was, subject
		return attemptOf(err)
	}
	if was.Deployment != nil && was.Deployment.Expected && !x.state.Service.HeadsBack() {
		x.state.Service, x.subject = was, subject // it is someone else's after all
	}
	return revert.Attempt{}
}

func (x *reverter) lookAtExpected(ctx context.Context, d *revert.Deployment) revert.Attempt {
	snapshot, err := x.subject.Observe(ctx, 0)
	if err != nil {
		return attemptOf(err)
	}
	if snapshot.Phase != verdict.Unseen {
		x.seen, d.Phase, d.Cause = x.seen.With(snapshot), snapshot.Phase, snapshot.Cause
	}
	if x.state.Mode == revert.Act {
		if x.service, err = x.controller.StateAfter(ctx, snapshot.Service, x.fallback); err != nil {
			return attemptOf(err)
		}
		x.state.Service.Blocker = x.controller.Blocker(x.service)
	}
	if snapshot.Phase == verdict.Unseen {
		return revert.Attempt{Result: revert.Stale}
	}
	return revert.Attempt{}
}

// take makes whatever is in flight the subject.
func (x *reverter) take(ctx context.Context, state *controller.ServiceState) error {
	x.service, x.subject, x.seen = state, nil, x.seen.With(state.Snapshot())
	x.state.Service, x.fallback = revert.LastLook{Blocker: x.controller.Blocker(state)}, state.Fallback()
	f := cmp.Or(state.InFlight, &rollout.InFlight{Moved: true})
	for _, arn := range []string{state.Serving, f.Revision, f.From} {
		if _, err := x.Revisions.Get(ctx, cmp.Or(arn, x.target.arn)); awsapi.IsTransient(err) {
			return err // a copy of the target shows only in its tags
		}
	}
	serving, theirs := state.Snapshot().Tasks, controller.TasksOf(state.Service, f.ID)
	if f.Moved && x.isTarget(ctx, state.Serving) {
		x.state.Service.Restored = x.ranTheSame(ctx, serving) && x.records().Down(ctx, state) == ""
	}
	if x.bad = serving; state.InFlight == nil {
		return nil
	}
	d := &revert.Deployment{
		ID: f.ID, Phase: verdict.PhaseOf(f), FromTarget: x.isTarget(ctx, f.From),
		ToTarget: !f.Reverting && (f.Restores == x.target.arn || x.isTarget(ctx, f.Revision)),
		IsRevert: f.Restores != "" || f.Displaced != "" || (f.Revision == x.target.arn && f.From != x.target.arn),
	}
	if d.ToTarget && d.FromTarget && !d.IsRevert {
		d.ToTarget = x.ranTheSame(ctx, theirs)
	}
	if d.FromTarget || !d.ToTarget {
		x.bad = theirs
	}
	x.subject, x.deploymentID, x.state.Service.Deployment = x.controller.Attach(state), f.ID, d
	return nil
}

// isTarget reports whether a revision is the target, or a copy of it.
func (x *reverter) isTarget(ctx context.Context, arn string) bool {
	if arn == "" || arn == x.target.arn || slices.Contains(x.target.copies, arn) {
		return arn != ""
	}
	found, err := x.Revisions.Get(ctx, arn)
	wanted := x.Revisions.Known(x.target.arn)
	return err == nil && wanted != nil && found.Original() == wanted.Original()
}

// ranTheSame holds unless these tasks are known to run other images than the target did.
func (x *reverter) ranTheSame(ctx context.Context, tasks controller.Tasks) bool {
	return len(x.target.digests) == 0 || !rollout.DigestsDiffer(x.target.digests, x.images().Ran(ctx, tasks))
}
