package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/diagnose"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// revertRelease ends a release that has failed, as far as the mode allows, and explains the failure.
func (r *run) revertRelease(ctx context.Context, d *deployment, mode revert.Mode, cause verdict.Cause, seen watch.View) plain.Result {
	ctx = r.watch.Budget.Count(ctx)
	diagnosis := r.diagnose(ctx, cause, seen, d.Release)
	good, identical := r.lastGood(ctx, d, cause, seen.Snapshot.Tasks)

	withSecrets := r.suspectSecrets(ctx, cause, d.Requested, good)

	// A revert has an allowance of its own. It is done when the old tasks serve, before the failed ones have drained.
	goal := r.goal(plain.Policy{Until: plain.UntilServing, MaxFailedTasks: r.request.MaxFailedTasks})
	if goal.Timeout = max(goal.Timeout, r.request.Timeout); identical {
		goal.Watch = r.request.Watch // the same content may fail as late
	}
	reverter := r.newReverter(mode, good, goal, seen)
	if mode == revert.Observe && r.request.Timeout > 0 {
		reverter.state.TimeLeft = new(r.request.Timeout - time.Since(d.attachedAt))
	}
	reverter.expect(d.Deployment, d.Requested, d.fallback)
	end := reverter.revert(ctx)

	facts := d.Release
	facts.Previous = good.arn
	result := r.report(facts, reverter.seen).reverted(withSecrets(diagnosis.explain()), end, r.explainEnd(ctx, end, reverter.seen))
	if identical && result.Outcome == plain.Reverted && cause.Kind == verdict.Check {
		result.Command = r.command("rollback", "--again")
	}
	return result
}

// RevertEarlierTry takes a service that has not started back from the release that a killed run of its fleet
// left there. It gives false if there is none.
func (p *Plan) RevertEarlierTry(ctx context.Context, reason string) (plain.Result, bool) {
	try := p.want.EarlierTry(p.past.History)
	if try == nil || p.want.Doubt == history.DoubtTagged {
		return plain.Result{}, false
	}
	good, _ := p.lastGood(ctx, &deployment{past: p.past, want: p.want}, verdict.Cause{Kind: verdict.Withdrawn}, controller.Tasks{})
	reverter := p.newReverter(revert.Act, good, p.goal(plain.Policy{Until: plain.UntilServing}), watch.View{Service: p.past.State.Service})
	end := reverter.revertFromRest(ctx)
	facts := p.facts(good.arn, try.Latest.Revision)
	facts.DeploymentID = reverter.deploymentID
	return p.finish(ctx, p.report(facts, reverter.seen).reverted(explanation{headline: reason}, end, p.explainEnd(ctx, end, reverter.seen))), true
}

// lastGood gives the release to go back to, and whether that has the same content as the one that
// failed. bad finds the failed one's tasks.
func (r *run) lastGood(ctx context.Context, d *deployment, cause verdict.Cause, bad controller.Tasks) (good target, identical bool) {
	question := d.want.Question(d.past.History, cause)
	if question.Repeats {
		reading, cancel := withPatience(ctx)
		defer cancel()
		question.Repeats = !rollout.DigestsDiffer(r.images().Ran(reading, d.past.Tasks(d.past.Serving().Latest)), r.images().Ran(reading, bad))
	}
	answer := d.past.LastGood(question)
	switch {
	case answer.Latest == nil:
		return target{}, false
	case answer.Skipped != nil:
		r.log.Note(answer.Skipped.WhySkipped())
		r.log.warn(answer.Skipped.Guess())
	case question.Repeats:
		identical = true
		r.log.warn("the previous revision has the same content as this one, so going back to it cures only a tag or a secret that has moved")
	}
	r.log.warn(answer.Warning())
	return target{arn: answer.Revision(), tasks: d.past.Tasks(answer.Latest), digests: answer.Latest.Digests}, identical
}

// diagnosis finds out why a deployment failed, and tells of it as it learns.
type diagnosis struct {
	log        *eventLog
	cause      verdict.Cause
	background *diagnose.Background
	told       []string
}

// explanation is a cause in one line, and the lines that follow it in a result's reason.
type explanation struct {
	headline string
	details  []string
}

// diagnose begins a diagnosis in the background, so that it never delays a revert.
func (r *run) diagnose(ctx context.Context, cause verdict.Cause, seen watch.View, facts plain.Release) *diagnosis {
	d := &diagnosis{log: r.log, cause: cause}
	if !cause.ShowsInTasks() {
		return d
	}
	snapshot := seen.Snapshot
	counted := cause.ByTasks() || snapshot.FailedTasks > 0
	failed := cmp.Or(snapshot.Tasks.Revision, facts.Requested)
	deployment := diagnose.FailedDeployment{
		Service: seen.Service, Tasks: snapshot.Tasks, Cause: cause,
		Definition: r.Revisions.Definition(failed), Previous: r.Revisions.Definition(facts.Previous),
	}
	if facts.Previous != "" && facts.Previous != failed {
		deployment.Diff = r.command("diff", "--from", taskdef.Name(facts.Previous), "--to", taskdef.Name(failed))
	}
	d.background = diagnose.Start(ctx, r.Clients, deployment, diagnose.Options{AwaitReasons: counted && seen.FailedTasks == 0 && !seen.Blind, OnLook: d.onLook})
	return d
}

// explainEnd explains a way back whose own tasks failed.
func (r *run) explainEnd(ctx context.Context, end revert.End, seen watch.View) explanation {
	if end.Kind != revert.TargetFailed || seen.Snapshot.Tasks.ID == "" {
		return explanation{headline: end.Cause.Text}
	}
	return r.diagnose(ctx, end.Cause, seen, plain.Release{}).explain()
}

func (d *diagnosis) onLook(found *diagnose.Diagnosis, err error) {
	d.log.warnDegraded(err, watch.LossOfStoppedTasks)
	if found == nil {
		return
	}
	d.log.warnDegraded(found.LogError, "the failed container's log cannot be shown")
	if found.Final || len(found.Log) > 0 {
		d.tell(found)
	}
}

// tell says what has not been said yet.
func (d *diagnosis) tell(found *diagnose.Diagnosis) {
	earlier := slices.Clone(d.told)
	say := func(kind plain.EventKind, text string) {
		if text != "" && !slices.Contains(earlier, text) {
			d.told = append(d.told, text)
			d.log.say(kind, "%s", text)
		}
	}
	if found.Cause != d.cause.Text {
		say(plain.EventTaskFailed, found.Cause)
	}
	for _, line := range found.Log {
		say(plain.EventLog, found.Container+" | "+line)
	}
	say(plain.EventNote, found.LogNote)
	say(plain.EventFix, found.Fix)
}

// explain ends the diagnosis.
func (d *diagnosis) explain() explanation {
	e := explanation{headline: d.cause.Text}
	if d.background == nil {
		return e
	}
	found := d.background.Finish()
	switch {
	case found == nil:
		found = &diagnose.Diagnosis{Cause: d.cause.Text, Fix: diagnose.Fix(d.cause.Text)}
	case d.cause.ByTasks():
		e.headline = found.Cause
	case found.Cause != d.cause.Text:
		e.headline = and(d.cause.Text, found.Cause)
	}
	d.tell(found)
	if found.StopCode != "" {
		e.details = append(e.details, "stop code: "+found.StopCode)
	}
	for _, line := range found.Log {
		e.details = append(e.details, "log of "+found.Container+": "+line)
	}
	if found.LogNote != "" {
		e.details = append(e.details, found.LogNote)
	}
	if found.Fix != "" {
		e.details = append(e.details, "likely fix: "+found.Fix)
	}
	return e
}

// and goes on with what came next.
func (e explanation) and(prefix string, next explanation) explanation {
	return explanation{headline: and(e.headline, prefix+next.headline), details: slices.Concat(e.details, next.details)}
}

func (e explanation) String() string {
	return strings.Join(append([]string{e.headline}, e.details...), "\n")
}

// and adds to a reason that may be a sentence of AWS's.
func and(reason, more string) string {
	if reason == "" {
		return more
	}
	return strings.TrimSuffix(reason, ".") + "; " + more
}
