package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file reports a deployment that ended before we looked, as following it would have.

func (a *Attachment) undone(ctx context.Context) plain.Result {
	reason := fmt.Sprintf("%s had already ended (%s)", strings.TrimSpace("the deployment "+a.subject.ID), a.subject.Ending)
	if a.subject.Reason != "" {
		reason += ": " + a.subject.Reason
	}
	return a.unlessDown(ctx, a.report().serves(plain.Reverted, reason))
}

const nothingInFlight = "no deployment is in flight"

// served follows a finished deployment where AWS's word is not enough: for a watch, for evidence that
// the request asks for, or because none of its tasks is healthy.
func (a *Attachment) served(ctx context.Context, as role) (*Rollout, plain.Result) {
	state, goal := a.past.State, a.goal(a.request.Policy)
	if serving := a.past.Serving(); serving != nil {
		a.log.warn(serving.Warning())
	}
	down := a.records().Down(ctx, state)
	d := a.finished()
	judgesFurther := aws.ToDuration(goal.Watch) > 0 || outline(a.request.Judging).Any() || (a.past.JustFinished() && !a.bystander && as == watching)
	switch goal.RecheckHealth = down != ""; {
	case goal.RecheckHealth && (d == nil || state.Snapshot().Running == 0):
		return nil, a.finish(ctx, a.report().down(down))
	case d == nil || (!goal.RecheckHealth && !judgesFurther):
		return nil, a.finish(ctx, a.report().unchanged(state.Serving, nothingInFlight))
	}
	a.log.say(plain.EventAttached, "deployment %s of %s  %s", d.ID(), taskdef.Name(state.Serving), d.Link())
	// A promote that was killed while it judged has left its verdict to this one. Any other release is not ours to end.
	if as == promoting && a.unjudged() == history.ByPromote {
		return a.follow(ctx, d, promoting, goal), plain.Result{}
	}
	ro := a.follow(ctx, d, watching, goal)
	ro.idle = true
	return ro, plain.Result{}
}

// unjudged gives the tag of a serving release whose checks were never finished, or "".
func (a *Attachment) unjudged() string {
	if serving := a.past.Serving(); serving != nil && serving.Judgement == history.Unjudged {
		return serving.Latest.Tags.Unjudged
	}
	return ""
}

// finished takes up the deployment that serves, or gives nil if the service shows none.
func (a *Attachment) finished() *deployment {
	followed := a.controller.Attach(a.past.State)
	if followed == nil {
		return nil
	}
	earlier := *a.past
	d := &deployment{Deployment: followed, past: &earlier, attachedAt: time.Now(), established: !a.past.JustFinished()}
	if serving := a.past.Serving(); serving != nil {
		earlier.History = a.past.Until(serving.First)
	}
	d.Release = a.facts(previousOf(d.past), a.past.State.Serving)
	d.DeploymentID = followed.ID()
	return d
}

// unlessDown holds a result that rests on AWS's records against the tasks as they are now.
func (a *Attachment) unlessDown(ctx context.Context, result plain.Result) plain.Result {
	if why := a.records().Down(ctx, a.past.State); why != "" {
		return a.report().down(why)
	}
	return result
}
