package service

import (
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// report words the ways in which a run can end.
type report struct {
	plain.Release
	run  *run
	seen watch.View
}

func (r *run) report(facts plain.Release, seen watch.View) report {
	return report{Release: facts, run: r, seen: seen}
}

func (r report) result(outcome plain.Outcome, reason string) plain.Result {
	return plain.Result{
		Cluster: r.Cluster, Service: r.Service, Outcome: outcome, Reason: reason,
		Previous: r.Previous, Requested: r.Requested, DeploymentID: r.DeploymentID, Checks: []plain.Check{}, Images: []plain.Image{},
	}
}

func (r report) refused(err error) plain.Result {
	refusal := plain.Refused(r.run.request.Target, err)
	result := r.result(refusal.Outcome, refusal.Reason)
	result.Serving = r.Previous
	return result
}

func (r report) unchanged(serving, reason string) plain.Result {
	result := r.result(plain.Unchanged, reason)
	result.Requested, result.Serving, result.Summary = serving, serving, taskdef.Name(serving)+" serves"
	return result
}

func (r report) started(reason, next string) plain.Result {
	result, snapshot := r.result(plain.Started, reason), r.seen.Snapshot
	result.Serving, result.Summary = r.Previous, taskdef.Name(r.Requested)+" is under way"
	if aws.ToFloat64(snapshot.Traffic) >= 100 {
		result.Serving = r.Requested
	} else if snapshot.Shifting {
		result.Serving = ""
	}
	result.Command = r.run.command(next, "--deployment", r.DeploymentID)
	return result
}

// released ends a release whose last look showed it serving.
func (r report) released() plain.Result {
	return r.serving(plain.Released, "", r.run.limits.AfterRelease(r.run.request.IgnoreAlarms))
}

// serves ends a way back whose last look showed its target serving.
func (r report) serves(outcome plain.Outcome, reason string) plain.Result {
	result := r.serving(outcome, reason, r.run.limits.AfterRevert())
	if outcome == plain.Reverted && r.Requested != "" && r.Requested != result.Serving {
		result.Summary += ". " + taskdef.Name(r.Requested) + " was reverted"
	}
	return result
}

// serving is told what to add if a blue/green deployment still keeps the other tasks.
func (r report) serving(outcome plain.Outcome, reason, whileKept string) plain.Result {
	result, snapshot := r.result(outcome, reason), r.seen.Snapshot
	r.run.claim = &r
	r.run.log.warn(snapshot.Caveat)
	result.Serving = snapshot.Tasks.Revision
	result.Summary = fmt.Sprintf("%s serves, %d/%d tasks running", taskdef.Name(result.Serving), snapshot.Running, snapshot.Service.DesiredCount)
	if snapshot.Phase == verdict.Moved && whileKept != "" {
		result.Summary += whileKept
	} else if snapshot.Old > 0 {
		result.Summary += fmt.Sprintf(" and %s yet to stop", otherTasks(snapshot.Old))
	}
	if snapshot.Phase == verdict.Rolling && !snapshot.Returning {
		result.Summary += r.run.limits.BeforeCompletion()
	}
	return result
}

func (r report) superseded(reason string) plain.Result {
	result := r.stranded(reason, "status")
	result.Outcome = plain.Superseded
	return result
}

// stranded is every ending in which the service may not be on a good revision. The rest of the
// arguments are the command to run next.
func (r report) stranded(reason, verb string, more ...string) plain.Result {
	result := r.result(plain.NeedsAttention, reason)
	if result.Serving, result.Summary = r.seen.Runs(); r.run.request.Hotswap && result.Serving == r.Previous {
		result.Serving = "" // the hotswap is stopping those tasks
	}
	result.Command = r.run.command(verb, more...)
	return result
}

// leftFor is an ending after which a person should go back to this revision, if one is known.
func (r report) leftFor(reason, revision string) plain.Result {
	if revision == "" {
		return r.stranded(reason, "status")
	}
	return r.stranded(reason, "rollback", "--to", taskdef.Name(revision))
}

func (r report) leftPaused(reason string) plain.Result {
	return r.stranded(reason, "promote", "--deployment", r.DeploymentID)
}

// leftGoingBack is an ending after which AWS carries a way back on alone.
func (r report) leftGoingBack(reason, revision string) plain.Result {
	if revert.AdviseRollback(r.run.limits) && revision != "" {
		return r.leftFor(reason, revision)
	}
	return r.stranded(reason, "wait")
}

// unknown is an ending in which AWS could not be read, so the last look may be out of date.
func (r report) unknown(reason string) plain.Result {
	result := r.stranded(reason, "status")
	result.Serving = ""
	return result
}

func (r report) down(why string) plain.Result {
	return r.unknown("no deployment is in flight, and " + why)
}

// undecided ends a release that was not found to be bad, and that the run may not revert.
func (r report) undecided(cause verdict.Cause) plain.Result {
	switch {
	case cause.Kind == verdict.Unreadable:
		return r.unknown(and(cause.Text, "its end is unknown"))
	case cause.Kind == verdict.Withdrawn && r.seen.Arrived:
		return r.leftFor(and(cause.Text, "the release was left in place"), r.Previous)
	}
	return r.stranded(and(cause.Text, "the rollout was left running"), "wait")
}

// reverted ends a release that failed for one reason, and whose revert ended for another.
func (r report) reverted(why explanation, end revert.End, how explanation) plain.Result {
	switch end.Kind {
	case revert.Restored:
		return r.serves(plain.Reverted, why.String())
	case revert.Superseded:
		return r.superseded(why.and("then ", how).String())
	case revert.Left:
		return r.leftFor(why.and("the failed rollout was left in place", explanation{}).String(), r.Previous)
	case revert.NoTarget:
		return r.leftFor(why.and("no earlier release is known to have served, so there is nothing to go back to", how).String(), "")
	case revert.Elsewhere:
		return r.leftFor(why.and("", how).String(), r.Previous)
	case revert.Abandoned:
		return r.leftGoingBack(why.and("the revert was started, and not watched to its end", how).String(), r.Previous)
	case revert.Unknown:
		return r.unknown(why.and("the revert's end is unknown: ", how).String())
	case revert.NotStarted:
		return r.leftFor(why.and("the revert could not start: ", how).String(), r.Previous)
	}
	return r.stranded(why.and("the revert failed too: ", how).String(), "status") // going there once more would fail the same way
}

// restored ends a way back that was asked for.
func (r report) restored(end revert.End, how explanation) plain.Result {
	switch name := taskdef.Name(r.Requested); {
	case end.Kind == revert.Restored:
		return r.serves(plain.Released, "")
	case end.Kind == revert.UnderWay:
		return r.started("", "wait")
	case end.Kind == revert.Superseded:
		return r.superseded(how.String())
	case end.Kind == revert.Abandoned:
		return r.leftGoingBack("interrupted; the way back to "+name+" was started, and not watched to its end", r.Requested)
	case end.Kind == revert.Unknown:
		return r.unknown("the end of the way back to " + name + " is unknown: " + how.String())
	case end.Kind == revert.NotStarted && r.DeploymentID == "":
		return r.refused(errors.New(how.String()))
	default:
		return r.stranded("the way back to "+name+" failed: "+how.String(), "status")
	}
}
