package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// Stage is where a rollout stands when it returns to its caller.
type Stage int

const (
	// going means that the rollout is to be followed further.
	going Stage = iota
	// VerifyDue asks for Verify, before Judge is called again.
	VerifyDue
	// RolledOut means that only checks which nobody asked for remain. Judge sees those through.
	RolledOut
	Passed
	// UnderWay means that the request does not wait for the rest.
	UnderWay
	Failed
)

// role says what a run may do to the deployment that it follows.
type role int

const (
	// releasing answers the pauses that Verify can judge, and reverts a failure.
	releasing role = iota
	// promoting answers every pause.
	promoting
	// watching changes nothing.
	watching
)

// deployment is one that a run has started, or attached to.
type deployment struct {
	controller.Deployment
	plain.Release
	// past is the service's history up to the deployment, and fallback is where AWS's own rollback leads.
	past     *records.Past
	fallback string
	// want tells an earlier try of the same release.
	want start.Want
	// attachedAt is zero if the run started the deployment itself.
	attachedAt time.Time
	// established means that it had finished long before.
	established bool
}

// Rollout is a deployment on its way to a verdict. One goroutine owns it, and ends it with End.
type Rollout struct {
	*run
	deployment *deployment
	role       role
	goal       verdict.Goal
	// watcher is nil if the request does not wait.
	watcher     *watch.Watcher
	endMonitors context.CancelFunc
	// idle means that the deployment had ended before the run began, so that a pass changes nothing.
	idle bool
	// setUnconfirmed means that this rollout, and not the registration or an earlier job, wrote that tag.
	setUnconfirmed bool

	stage               Stage
	verdict             verdict.Verdict
	verified, rolledOut bool
	// answered holds the pauses at which Verify has passed, and handedOver those left to a person.
	answered, handedOver map[string]bool
}

// follow begins the timeout. The monitors run until ctx ends, or the rollout does.
func (r *run) follow(ctx context.Context, d *deployment, as role, goal verdict.Goal) *Rollout {
	ro := &Rollout{
		run: r, deployment: d, role: as, goal: goal,
		verified: !r.request.Verifies, answered: map[string]bool{}, handedOver: map[string]bool{},
	}
	ctx, ro.endMonitors = context.WithCancel(ctx)
	if r.request.NoWait {
		ro.stage = UnderWay
		return ro
	}
	sources, awaitsUnasked := r.sources(ctx, d)
	if awaitsUnasked && as != watching && r.service.DesiredCount > 0 {
		ro.setUnconfirmed = !r.tagsOf(d.Requested).Unconfirmed
		r.tagUnconfirmed(context.WithoutCancel(ctx), d.Requested, true)
	}
	goal.WasDown = d.attachedAt.IsZero() && d.past.State.Service.RunningCount == 0
	ro.watcher = r.watch.Watch(watch.Subject{
		Observe: d.Observe, Attached: !d.attachedAt.IsZero(), Sources: sources, Seen: watch.View{Service: d.past.State.Service},
	}, goal)
	return ro
}

// Facts gives what a step may need to know.
func (ro *Rollout) Facts() plain.Release {
	facts := ro.deployment.Release
	facts.Definition = ro.Revisions.Definition(facts.Requested)
	return facts
}

// Judge follows the deployment to its next stage. The end of ctx is a failure with a cause. Once the
// rollout has Passed, Judge takes one more look.
func (ro *Rollout) Judge(ctx context.Context) Stage {
	if ro.stage == Failed || ro.stage == UnderWay {
		return ro.stage
	}
	for {
		// Verify runs while the old tasks still stand, and before the wait for metrics.
		ro.watcher.Goal.Finished, ro.watcher.Goal.Preliminary = ro.goal.Finished && ro.verified, !ro.verified
		ro.watcher.UntilRolledOut = ro.verified && !ro.rolledOut
		v, err := ro.watcher.Next(ctx)
		ro.noteQueue(ctx)
		if stage := ro.stageOf(ctx, v, err); stage != going {
			return ro.reach(stage)
		}
	}
}

func (ro *Rollout) stageOf(ctx context.Context, v verdict.Verdict, err error) Stage {
	switch {
	case err != nil && ro.stage == Passed:
		return Passed // what a signal does now is for the release as a whole to say
	case err != nil && ro.verified && ro.seen().OnlyUnaskedRemain && CauseOf(ctx, err).Kind == verdict.Signal:
		// A job's time limit must not revert a healthy release, for the sake of checks that nobody asked for.
		ro.verdict = verdict.Verdict{Kind: verdict.Done, CutShort: true, Cause: CauseOf(ctx, err), Warnings: []string{
			"interrupted while only checks that nobody asked for remained; none had shown a failure, so the release is kept",
		}}
		return Passed
	case err != nil:
		return ro.Fail(CauseOf(ctx, err))
	case v.Kind == verdict.Wait:
		ro.noteRolledOut(ctx)
		return RolledOut
	case v.Kind == verdict.Pause:
		return ro.atPause(ctx)
	case v.Kind == verdict.Done && !ro.verified:
		return VerifyDue
	case v.Kind == verdict.Done:
		ro.verdict, ro.rolledOut = v, true
		ro.watcher.Settle()
		return Passed
	}
	return ro.failWith(v)
}

// noteRolledOut ends the doubt about a release that has passed all that was asked for, in case the job is killed.
func (ro *Rollout) noteRolledOut(ctx context.Context) {
	if ro.rolledOut = true; ro.role != watching && !ro.request.Provisional {
		ro.tagPassed(ctx, ro.deployment.Requested)
	}
}

func (ro *Rollout) reach(stage Stage) Stage {
	if ro.stage = stage; stage == Failed || stage == UnderWay {
		ro.endMonitors()
	}
	return stage
}

// Fail gives the rollout a verdict from elsewhere, unless it has failed already.
func (ro *Rollout) Fail(cause verdict.Cause) Stage {
	return ro.failWith(verdict.Fail(cause.Kind, cause.Text))
}

func (ro *Rollout) failWith(v verdict.Verdict) Stage {
	if ro.stage != Failed {
		ro.verdict = v
	}
	return ro.reach(Failed)
}

// Cause says why a rollout has Failed.
func (ro *Rollout) Cause() verdict.Cause {
	cause := ro.verdict.Cause
	if ro.verdict.Kind == verdict.StillPaused {
		cause.Text = cmp.Or(cause.Text, "the deployment is still paused, and was left so")
	}
	return cause
}

// noteQueue keeps up with a queued deployment, under which another may have been released.
func (ro *Rollout) noteQueue(ctx context.Context) {
	d, snapshot := ro.deployment, ro.watcher.Seen().Snapshot
	if replaces := snapshot.Replaces; replaces != "" && replaces != d.fallback {
		d.past, _ = ro.records().Append(awsapi.Optional(ctx), d.past, replaces) // a revert reads the revision again
		d.Previous, d.fallback = replaces, replaces
	}
	d.Requested = cmp.Or(d.Requested, snapshot.Tasks.Revision)
}

func (ro *Rollout) atPause(ctx context.Context) Stage {
	pause := ro.watcher.Seen().Snapshot.Pause
	wanted := ro.request.Pause && pause.NewTasksRun
	switch verifies := pause.ForVerify || wanted; {
	case verifies && ro.request.Verifies && !ro.answered[pause.ID]:
		ro.answered[pause.ID] = true // Verify takes time, so the pause is looked at again before it is answered
		return VerifyDue
	case wanted:
		return UnderWay
	case ro.answered[pause.ID] || ro.role == promoting:
		return ro.proceed(ctx)
	case !ro.handedOver[pause.ID]:
		ro.handedOver[pause.ID] = true
		ro.log.say(plain.EventPaused, "waiting for a person: %s", ro.command("promote", "--deployment", ro.deployment.ID()))
	}
	return going
}

// proceed answers a pause. After any error but a denial the next look tells, and it is tried again.
func (ro *Rollout) proceed(ctx context.Context) Stage {
	ro.log.say(plain.EventNote, "continuing the deployment")
	err := ro.deployment.Continue(ctx)
	if !awsapi.IsDenied(err) {
		return going
	}
	reason := "the deployment could not be continued: " + awsapi.Explain(err)
	if ro.role == promoting {
		return ro.failWith(verdict.Stuck(reason))
	}
	return ro.failWith(verdict.Fail(verdict.Controller, reason))
}

// Verify runs the verify steps, and watches the deployment meanwhile.
func (ro *Rollout) Verify(ctx context.Context, steps func(context.Context) error) {
	ro.verified = ro.During(ctx, steps) != Failed
}

// During watches the deployment beside a step or a wait. An error of the step's fails the rollout, and a
// failure of the rollout ends the step's context.
func (ro *Rollout) During(ctx context.Context, step func(context.Context) error) Stage {
	if ro.stage == UnderWay {
		if err := step(ctx); err != nil {
			ro.Fail(CauseOf(ctx, err))
		}
		return ro.stage
	}
	ro.steps.Add(1)
	v, err := ro.watcher.During(ctx, func(ctx context.Context) error {
		defer ro.steps.Done()
		return step(ctx)
	})
	switch ro.noteQueue(ctx); {
	case err != nil:
		ro.Fail(CauseOf(ctx, err))
	case v.Kind != verdict.Wait:
		ro.failWith(v)
	}
	return ro.stage
}

// Withdrawal is an error, or a context's cause, that fails a rollout for a reason that arose elsewhere.
type Withdrawal verdict.Cause

func (w Withdrawal) Error() string { return w.Text }

// CauseOf gives the cause for which a context, or a step under it, has ended.
func CauseOf(ctx context.Context, err error) verdict.Cause {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if withdrawal, ok := errors.AsType[Withdrawal](err); ok {
		return verdict.Cause(withdrawal)
	}
	if ctx.Err() != nil || errors.Is(err, context.Canceled) {
		return verdict.Cause{Kind: verdict.Signal, Text: "interrupted"}
	}
	return verdict.Cause{Kind: verdict.Check, Text: awsapi.Explain(err)}
}
