package service

import (
	"context"
	"errors"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// Destination is the revision to which a service is to go back.
type Destination struct {
	// Revision is an ARN or family:N. It may be INACTIVE.
	Revision string
	// Digests holds, by container, the images that the revision ran when it served.
	Digests map[string]string
	// DeploymentID, if set, is the deployment to undo. If another has followed it, the outcome is
	// Superseded and nothing changes.
	DeploymentID string
	// Why is reported, a line an event, before anything changes. So are the Warnings.
	Why, Warnings []string
}

// Restore takes a service back, by the quickest way there is. It is Released once that revision, or a copy
// of it, serves. The end of ctx does not stop it once it has begun, and a failure is not undone.
func Restore(ctx context.Context, env Env, request plain.Request, to Destination) plain.Result {
	r := newRun(env, Order{Request: plain.Request{Target: request.Target, Policy: request.Policy}})
	state, err := r.open(ctx)
	if err != nil {
		return r.finish(ctx, r.report(r.identity, watch.View{}).refused(err))
	}
	return r.finish(ctx, r.restore(ctx, to, state, request.NoWait))
}

func (r *run) restore(ctx context.Context, to Destination, state *controller.ServiceState, noWait bool) plain.Result {
	facts, seen := r.facts(state.Serving, ""), watch.View{Service: state.Service}
	found, err := r.Revisions.Get(ctx, to.Revision)
	if err != nil {
		return r.report(facts, seen).refused(err)
	}
	facts.Requested = found.ARN
	x := r.newRestorer(revert.Act, target{arn: found.ARN, digests: to.Digests}, seen)
	if state.InFlight == nil && x.isTarget(ctx, state.Serving) {
		if state, err = r.records().Confirm(ctx); err != nil {
			return r.report(facts, seen).refused(err)
		}
	}
	id := to.DeploymentID
	if id != "" && !state.IsLatest(id) && !x.isTarget(ctx, state.Serving) {
		return r.report(facts, seen).superseded("another deployment has followed " + id)
	}
	r.announce(facts.Previous)
	for _, line := range to.Why {
		r.log.Note(line)
	}
	r.log.warn(to.Warnings...)
	if warnings := preflight.RollbackWarnings(state.Service); warnings != nil && !x.isTarget(ctx, state.Serving) {
		r.log.warn(warnings...)
	}
	x.state.NoWait = noWait
	result, end := x.restore(ctx, facts, state, id)
	if end.Kind == revert.Restored && !end.Changed {
		result.Outcome, result.Reason, result.Requested = plain.Unchanged, taskdef.Name(found.ARN)+" already serves", result.Serving
	}
	return result
}

// newRestorer prepares a way back that was asked for, and so has the request's policy.
func (r *run) newRestorer(mode revert.Mode, to target, seen watch.View) *reverter {
	goal := r.goal(r.request.Policy)
	goal.Finished = false
	x := r.newReverter(mode, to, goal, seen)
	x.state.AwaitsDrain = r.request.Until == plain.UntilStable || r.request.Until == plain.UntilFinished
	return x
}

// restore goes back from the service as it stands. If the deployment in flight is the expected one, any
// that follows it is left alone. A way back that fails is never undone: that would lead to the bad release.
func (x *reverter) restore(ctx context.Context, facts plain.Release, state *controller.ServiceState, expected string) (plain.Result, revert.End) {
	x.minimum.FindLeftover(ctx)
	if err := x.undoLeftoverHotswap(ctx); err != nil {
		x.log.warn(err.Error())
	}
	err := x.take(ctx, state)
	if ctx.Err() != nil {
		err = errors.New("interrupted, before anything changed")
	}
	if err != nil {
		return x.report(facts, x.seen).refused(err), revert.End{Kind: revert.NotStarted}
	}
	if d := x.state.Service.Deployment; d != nil {
		d.Expected = d.ID == expected
	}
	end := x.revert(ctx)
	facts.DeploymentID = x.deploymentID
	return x.report(facts, x.seen).restored(end, x.explainEnd(ctx, end, x.seen)), end
}
