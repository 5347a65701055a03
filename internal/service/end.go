package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// This file acts on a rollout's verdict.

// End keeps a rollout that has not Failed. It reverts any other, as far as the request allows. The end of
// ctx only hurries it.
func (ro *Rollout) End(ctx context.Context) plain.Result {
	ro.endMonitors()
	var checks []verdict.CheckResult
	if ro.stage != UnderWay {
		checks = slices.Clone(ro.seen().Checks)
	}
	var result plain.Result
	if ro.stage == Failed {
		result = ro.revert(ctx, checks)
	} else {
		result = ro.keep(ctx)
	}
	for _, check := range checks {
		result.Checks = append(result.Checks, plain.Check{Name: string(check.Name), Status: string(check.Status), Detail: check.Detail})
	}
	if len(checks) > 0 {
		ro.log.say(plain.EventChecked, "%s", verdict.Checked(checks))
	}
	return ro.finish(ctx, result)
}

// SoFar gives the result that a rollout which has Passed or is UnderWay would have, if it were kept.
func (ro *Rollout) SoFar() plain.Result {
	report := ro.report(ro.deployment.Release, ro.seen())
	switch serving := report.seen.Snapshot.Tasks.Revision; {
	case ro.watcher == nil:
		return report.started("", "wait")
	case ro.stage == UnderWay:
		return report.started("the deployment is paused; promote or abort ends it", "promote")
	case report.Requested != "" && serving != report.Requested:
		return report.superseded(fmt.Sprintf("deployment %s turned out to release %s", report.DeploymentID, taskdef.Name(serving)))
	}
	result := report.released()
	if ro.verdict.CutShort {
		result.Command = ro.command("rollback")
	}
	if ro.idle {
		result.Outcome, result.Reason = plain.Unchanged, nothingInFlight
	}
	return result
}

func (ro *Rollout) seen() watch.View {
	if ro.watcher == nil {
		return watch.View{Service: ro.deployment.past.State.Service}
	}
	return ro.watcher.Seen()
}

func (ro *Rollout) keep(ctx context.Context) plain.Result {
	result := ro.SoFar()
	if ro.stage == UnderWay || !result.Outcome.OK() {
		return result
	}
	ro.log.warn(ro.verdict.Warnings...)
	if ro.role != watching {
		ro.tagPassed(context.WithoutCancel(ctx), result.Requested)
		if ro.verdict.Cause.Kind != verdict.Signal {
			ro.tagUnconfirmed(context.WithoutCancel(ctx), result.Requested, false)
		}
	} else if !ro.idle {
		ro.warnIfUnjudged(ctx, result.Requested)
	}
	return result
}

func (ro *Rollout) revert(ctx context.Context, checks []verdict.CheckResult) plain.Result {
	d, cause, mode := ro.deployment, ro.Cause(), ro.mode()
	report := ro.report(d.Release, ro.seen())
	leftToAWS := mode != revert.Act || (cause.Kind == verdict.Signal && ro.request.Detach)
	switch {
	case ro.verdict.Kind == verdict.StillPaused:
		return report.leftPaused(cause.Text)
	case ro.verdict.Kind == verdict.Superseded:
		return report.superseded(cause.Text)
	case leftToAWS && !cause.BlamesRelease():
		return report.undecided(cause)
	}
	ro.log.say(plain.EventFailed, "%s", cause.Text)
	addLogs := ro.explainByLogs(ctx, checks)
	result := ro.revertRelease(ctx, d, mode, cause, report.seen)
	addLogs(&result)
	// A revert after the rollout looks just like a person's rollback of a release that had passed.
	sameContent := result.Serving == d.Requested || (result.Serving == d.past.ServingRevision() && d.want.Repeats(d.past.History))
	if ro.FoundBad() && (result.Outcome != plain.Reverted || (ro.rolledOut && !sameContent)) {
		ro.tagFailed(context.WithoutCancel(ctx), d.Release)
	}
	if result.Outcome == plain.Reverted && ro.setUnconfirmed {
		ro.tagUnconfirmed(context.WithoutCancel(ctx), d.Requested, false) // an earlier deployment of it may still serve
	}
	return result
}

// FoundBad reports whether the run has seen the release itself fail. Whoever sees that must remember it,
// since AWS may yet call the deployment a success.
func (ro *Rollout) FoundBad() bool {
	d, cause, seen := ro.deployment, ro.verdict.Cause, ro.seen()
	switch {
	case ro.stage != Failed || !cause.BlamesRelease() || d.established:
		return false
	case cause.Kind == verdict.Timeout && ro.role == watching:
		return false // only the wait has run out
	case d.Previous == d.Requested:
		return seen.Arrived || seen.Snapshot.Phase.HasAllTraffic() // until then, a restart says nothing of its revision
	}
	return true
}

func (ro *Rollout) mode() revert.Mode {
	switch {
	case ro.role == watching:
		return revert.Observe
	case ro.request.NoRollback:
		return revert.Leave
	}
	return revert.Act
}
