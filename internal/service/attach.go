package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// Attachment acts on a deployment that another run started.
type Attachment struct {
	*run
	// id is the deployment that the request names, if it names one.
	id      string
	past    *records.Past
	read    time.Time
	subject start.Subject
	// bystander means that the command's other services have had a later release.
	bystander bool
	// refusal, if set, is the result of whatever is asked of the attachment.
	refusal *plain.Result
}

// Attach finds the deployment with this id, or with "" the last release. It only reads.
func Attach(ctx context.Context, env Env, request plain.Request, id string) *Attachment {
	request.NoWait, request.Pause, request.Hotswap, request.Restart = false, false, false, false
	a := &Attachment{run: newRun(env, Order{Request: request}), id: id}
	state, err := a.open(ctx)
	if a.find(ctx, state, err); a.past != nil {
		a.announce(a.past.ServingRevision())
	}
	return a
}

func (a *Attachment) find(ctx context.Context, state *controller.ServiceState, err error) {
	var past *records.Past
	if err == nil {
		past, err = a.records().Read(ctx, state, records.Recent, a.id)
	}
	if past == nil || awsapi.IsTransient(err) {
		a.refusal = new(a.run.report(a.identity, watch.View{}).refused(err))
		return
	}
	a.log.Unavailable(err, "a revision's tags cannot be read, so AWS's own records have to do")
	a.warnOfHistory(past)
	a.past, a.read, a.subject = past, time.Now(), start.Attach(past.History, a.id)
	switch a.subject.Finding {
	case start.Missing:
		why := cmp.Or(past.Incomplete, fmt.Errorf("it is not among the service's last %d", records.Recent))
		a.refusal = new(a.report().refused(fmt.Errorf("deployment %s is not in flight, and how it ended is unknown: %w", a.id, why)))
	case start.Followed:
		a.refusal = new(a.report().superseded(fmt.Sprintf("deployment %s has ended (%s), and another has followed it", a.subject.ID, a.subject.Ending)))
	}
}

// Relate tells the attachments of one command which of them the newest release has left out.
func Relate(all []*Attachment) {
	found := make([]start.Attached, len(all))
	for i, a := range all {
		if a.refusal != nil {
			found[i].Finding = start.Missing
			continue
		}
		found[i] = start.Attached{Finding: a.subject.Finding, Release: a.releaseID(), Began: a.subject.Time, Ended: a.subject.Ended}
	}
	for i, bystander := range start.Bystanders(found) {
		all[i].bystander = bystander
	}
}

// releaseID is empty for a restart, whose revision has the id of an earlier release.
func (a *Attachment) releaseID() string {
	if a.restarts() {
		return ""
	}
	return a.tagsOf(a.subject.Revision).Release
}

func (a *Attachment) restarts() bool {
	entry := a.past.Entry(a.subject.ID)
	before := a.past.Until(entry).Serving()
	return entry != nil && before != nil && before.Latest.Revision == entry.Revision
}

// refresh looks again for an attachment that has waited for other services.
func (a *Attachment) refresh(ctx context.Context) {
	if a.refusal == nil && time.Since(a.read) > freshFor {
		state, err := a.controller.State(ctx)
		a.find(ctx, state, err)
	}
}

// InFlight reports whether the deployment has yet to end.
func (a *Attachment) InFlight() bool { return a.refusal == nil && a.subject.Finding == start.InFlight }

// Facts gives what a step may need to know.
func (a *Attachment) Facts() plain.Release {
	if a.past == nil {
		return a.identity
	}
	return a.report().Release
}

// Untouched gives the result of an attachment that err kept from acting.
func (a *Attachment) Untouched(err error) plain.Result {
	result := a.run.report(a.Facts(), watch.View{}).refused(err)
	result.Warnings = a.log.allWarnings()
	return result
}

func (a *Attachment) report() report {
	facts := a.facts(a.past.ServingRevision(), a.subject.Revision)
	facts.DeploymentID = a.subject.ID
	return a.run.report(facts, watch.View{}.With(a.past.State.Snapshot()))
}

// Watch gives a rollout that changes nothing. If there is none to follow, it says how the last one ended.
func (a *Attachment) Watch(ctx context.Context) (*Rollout, plain.Result) {
	return a.takeUp(ctx, watching)
}

// Promote is Watch for a rollout that answers every pause, and reverts a failure.
func (a *Attachment) Promote(ctx context.Context) (*Rollout, plain.Result) {
	return a.takeUp(ctx, promoting)
}

// takeUp reports a revert as the end of the release that it undoes.
func (a *Attachment) takeUp(ctx context.Context, as role) (*Rollout, plain.Result) {
	switch a.refresh(ctx); {
	case a.refusal != nil:
		return nil, a.finish(ctx, *a.refusal)
	case a.subject.Finding == start.BeingReverted:
		return nil, a.finish(ctx, a.followRevert(ctx, as))
	case a.subject.Finding == start.Undone && a.bystander:
		return nil, a.finish(ctx, a.unlessDown(ctx, a.report().unchanged(a.past.State.Serving, nothingInFlight)))
	case a.subject.Finding == start.Undone:
		return nil, a.finish(ctx, a.undone(ctx))
	case a.subject.Finding == start.Served:
		return a.served(ctx, as)
	}
	d := a.attach(a.past)
	if as == promoting {
		a.tagPromoted(ctx, d.Requested)
	}
	return a.follow(ctx, d, as, a.goal(a.request.Policy)), plain.Result{}
}

func (a *Attachment) followRevert(ctx context.Context, as role) plain.Result {
	inFlight, mode := a.past.InFlight, revert.Observe
	if as == promoting {
		mode = revert.Leave
	}
	x := a.newRestorer(mode, target{arn: inFlight.Revision}, watch.View{Service: a.past.State.Service})
	if err := x.take(ctx, a.past.State); err != nil {
		return a.report().refused(err)
	}
	end := x.revert(ctx)
	facts := a.facts(inFlight.Revision, a.subject.Revision)
	facts.DeploymentID = inFlight.ID
	why := explanation{headline: "deployment " + inFlight.ID + " undoes the release"}
	report := a.run.report(facts, x.seen)
	result := report.reverted(why, end, a.explainEnd(ctx, end, x.seen))
	if a.bystander && result.Outcome == plain.Reverted {
		return report.unchanged(result.Serving, "deployment "+inFlight.ID+" undoes an earlier release")
	}
	return result
}
