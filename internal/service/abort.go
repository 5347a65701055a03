package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// Unfinished gives the release that Abort would undo, or nil. A restart does not count as a release.
func (a *Attachment) Unfinished(ctx context.Context, build string) *history.Entry {
	if a.refusal != nil {
		return nil
	}
	a.past = a.records().WithTasks(ctx, a.past)
	if a.restarts() || !a.undoing(build, nil).Undoes() {
		return nil
	}
	return a.past.Entry(a.subject.ID)
}

// Awaited gives a release that has yet to start on this service, as when its job was killed between two
// services, or nil. Without a build to go by, only a release of the last hour counts.
func (a *Attachment) Awaited(ctx context.Context, build string) *history.Entry {
	if a.refusal != nil {
		return nil
	}
	newest := a.records().Newest(ctx, a.past)
	if !a.past.Awaits(newest) || (build == "" && !a.past.IsRecent(newest.Registered)) {
		return nil
	}
	return &history.Entry{Record: history.Record{Revision: newest.ARN}, Content: history.Content{Registered: newest.Registered, Tags: a.tagsOf(newest.ARN)}}
}

// Abort undoes a release that has not passed, in this service or in another of its fleet. With a build, it undoes only
// one that this build started. It is Released once the revision that served before does so again.
func (a *Attachment) Abort(ctx context.Context, build string, unfinished []*history.Entry) plain.Result {
	read := a.read
	if a.refresh(ctx); a.refusal != nil {
		return a.finish(ctx, *a.refusal)
	} else if a.read != read {
		a.past = a.records().WithTasks(ctx, a.past)
	}
	return a.finish(ctx, a.abort(ctx, a.undoing(build, unfinished), build != "" || a.bystander))
}

func (a *Attachment) undoing(build string, unfinished []*history.Entry) start.Undoing {
	asked := start.Abort{Named: a.id != "", ThisBuild: build != "", Until: string(a.request.Until)}
	if asked.Unfinished = start.IsPartOf(a.past.Entry(a.subject.ID), unfinished); asked.ThisBuild {
		asked.Starter = a.starter(build)
	}
	return asked.Decide(a.subject.Finding, a.past.History, a.past.Checking)
}

// abort carries out the decision. With mayStay, a release that has passed is left in place without an error.
func (a *Attachment) abort(ctx context.Context, undoing start.Undoing, mayStay bool) plain.Result {
	state := a.past.State
	switch undoing {
	case start.UndoInFlight:
		return a.undo(ctx, a.attach(a.past))
	case start.UndoFinished:
		if d := a.finished(); d != nil {
			return a.undo(ctx, d)
		}
	case start.FollowRevert:
		a.log.Note(fmt.Sprintf("%s is itself a way back, so it is followed and not undone", state.InFlight))
		x := a.newRestorer(revert.Act, target{arn: state.InFlight.Revision}, watch.View{Service: state.Service})
		result, _ := x.restore(ctx, a.facts(a.subject.Revision, state.InFlight.Revision), state, "")
		return result
	case start.AlreadyUndone:
		return a.unlessDown(ctx, a.report().unchanged(state.Serving, "the last deployment is already undone"))
	case start.NotOfThisBuild:
		return a.report().unchanged(a.past.ServingRevision(), "this build did not start the service's last deployment, so there is nothing to undo")
	case start.StarterUnknown:
		result := a.report().unchanged(a.past.ServingRevision(), "nothing is known to be this build's, so there is nothing to undo")
		a.log.warn(taskdef.Name(a.subject.Revision) + " is in flight, and has no tags of ours to say which build started it")
		result.Command = a.command("abort", "--deployment", a.subject.ID)
		return result
	}
	return a.leavePassed(a.past.ServingRevision(), mayStay)
}

func (a *Attachment) leavePassed(serving string, mayStay bool) plain.Result {
	reason := fmt.Sprintf("%s has passed, and serves; rollback undoes such a release", taskdef.Name(serving))
	if a.past.InFlight == nil {
		reason = fmt.Sprintf("no deployment is in flight, and %s serves; rollback undoes a finished release", taskdef.Name(serving))
	}
	result := a.report().refused(errors.New(reason))
	if mayStay {
		result = a.report().unchanged(serving, reason)
	}
	if !a.bystander {
		result.Command = a.command("rollback")
	}
	return result
}

// starter tells whether this build started the deployment, from the tags of its revision.
func (a *Attachment) starter(build string) start.Starter {
	def := a.Revisions.Definition(a.subject.Revision)
	if def == nil || !tags.Sealed(def) {
		return start.Untagged
	}
	key := tags.Started(a.serviceARN())
	if !tags.Has(def, key) {
		key = tags.Build
	}
	if tags.Get(def, key) == *tags.New(key, build).Value {
		return start.ThisBuild
	}
	return start.OtherBuild
}

func (a *Attachment) undo(ctx context.Context, d *deployment) plain.Result {
	state := a.past.State
	seen := watch.View{Service: state.Service}
	good, _ := a.lastGood(ctx, d, verdict.Cause{Kind: verdict.Withdrawn}, controller.TasksOf(state.Service, d.DeploymentID))
	if good.arn == "" {
		return a.run.report(d.Release, seen).refused(fmt.Errorf("nothing is known to have served before %s, so there is nothing to go back to", taskdef.Name(d.Requested)))
	}
	result, _ := a.newRestorer(revert.Act, good, seen).restore(ctx, a.facts(d.Requested, good.arn), state, d.DeploymentID)
	result.DeploymentID = d.DeploymentID
	return result
}
