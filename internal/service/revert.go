package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/revert"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// This file performs the steps of package revert. A failure, a signal, abort and rollback all share it.

const (
	// Reads that a revert can do without get this long, and after a signal much less: CI systems
	// kill within seconds.
	usualPatience   = 10 * time.Second
	hurriedPatience = 500 * time.Millisecond
)

// target is the revision to go back to.
type target struct {
	arn string
	// digests holds the images that it served with. If there are none, they are read from its tasks.
	digests map[string]string
	tasks   controller.Tasks
	// pins holds those that a copy must be pinned to, and copies the copies that we have registered.
	pins   map[string]string
	copies []string
	// doubt warns that a tag may have moved, with no digest to pin it to.
	doubt string
}

// reverter takes one service back.
type reverter struct {
	*run
	state  revert.State
	target target
	goal   verdict.Goal
	seen   watch.View
	// service is the last look, and subject the deployment that state.Service.Deployment tells of.
	service *controller.ServiceState
	subject controller.Deployment
	// bad finds the tasks to get away from, and fallback is where AWS's own rollback of them leads.
	bad      controller.Tasks
	fallback string
	// deploymentID is the last deployment that the way back has started, stopped or followed.
	deploymentID string
}

func (r *run) newReverter(mode revert.Mode, to target, goal verdict.Goal, seen watch.View) *reverter {
	goal.Persistent = mode == revert.Act
	x := &reverter{run: r, target: to, goal: goal, seen: seen}
	x.state = revert.State{Mode: mode, Limits: r.limits, Allowance: goal.Timeout, Target: revert.Target{Known: to.arn != ""}}
	if found := r.Revisions.Known(to.arn); found != nil {
		x.state.Target.Inactive = !found.Active
	}
	return x
}

// revert goes on until it has an End. The end of ctx only hurries it.
func (x *reverter) revert(ctx context.Context) revert.End {
	for began := time.Now(); ; {
		x.state.Elapsed, x.state.Interrupted, x.state.Abandoned = time.Since(began), ctx.Err() != nil, awsapi.Abandoned(ctx)
		step := revert.Next(x.state)
		if step.Action == revert.Finish {
			return step.End
		}
		x.tell(step)
		_ = awsapi.Sleep(context.WithoutCancel(ctx), step.After) // after a second signal the next step is the last
		attempt := x.perform(ctx, step)
		attempt.Action, attempt.Deployment = step.Action, step.Deployment
		x.state.Attempts = append(x.state.Attempts, attempt)
	}
}

// revertFromRest is revert for a run that has no deployment of its own, and so must look first.
func (x *reverter) revertFromRest(ctx context.Context) revert.End {
	attempt := x.perform(ctx, revert.Step{Action: revert.Look})
	attempt.Action = revert.Look
	x.state.Attempts = append(x.state.Attempts, attempt)
	return x.revert(ctx)
}

func (x *reverter) tell(step revert.Step) {
	x.log.Note(step.Note)
	x.log.warn(step.Warning)
	switch name := taskdef.Name(x.target.arn); {
	case !step.Begins:
	case step.Action == revert.Follow:
		x.log.say(plain.EventAttached, "deployment %s of %s  %s", step.Deployment, name, x.subject.Link())
	case step.Action == revert.FollowRollback:
		x.log.say(plain.EventReverting, "AWS is rolling back to %s", cmp.Or(name, "what served before"))
	default:
		x.log.say(plain.EventReverting, "to %s", name)
	}
}

func (x *reverter) perform(ctx context.Context, step revert.Step) revert.Attempt {
	lasting := context.WithoutCancel(ctx)
	switch step.Action {
	case revert.Look:
		attempt := x.look(awsapi.Optional(lasting))
		if attempt.Result == revert.Retry && x.target.doubt != "" {
			x.state.Target.Checked = false // the same outage may have hidden the digests
		}
		return attempt
	case revert.AskAWSToRollBack, revert.StopFailed:
		return x.stop(ctx, x.subject)
	case revert.StopBlocker:
		return x.stop(ctx, x.controller.Attach(x.service))
	case revert.EndWait:
		return attemptOf(x.controller.Attach(x.service).Continue(lasting))
	case revert.CheckTarget:
		return attemptOf(x.checkTarget(ctx))
	case revert.RegisterCopy:
		return attemptOf(x.registerCopy(lasting))
	case revert.Redeploy:
		return x.redeploy(lasting)
	}
	return x.follow(ctx, step.Action)
}

// attemptOf sorts a call's error by what can be done about it.
func attemptOf(err error) revert.Attempt {
	if err == nil {
		return revert.Attempt{}
	}
	attempt := revert.Attempt{Result: revert.Refused, Cause: verdict.Cause{Kind: verdict.Unreadable, Text: awsapi.Explain(err)}}
	_, uncertain := errors.AsType[*controller.UncertainError](err)
	switch {
	case errors.Is(err, controller.ErrReplaced):
		attempt.Result = revert.Replaced
	case errors.Is(err, controller.ErrCannotUndo):
	case uncertain:
		attempt.Result = revert.Uncertain
	case errors.Is(err, controller.ErrBusy) || !awsapi.IsRefusal(err):
		attempt.Result = revert.Retry
	}
	return attempt
}

// stop bounds the search for the deployment, and never the write.
func (x *reverter) stop(ctx context.Context, deployment controller.Deployment) revert.Attempt {
	searching, cancel := withPatience(ctx)
	defer cancel()
	attempt := attemptOf(deployment.Undo(searching))
	if attempt.Result == revert.Succeeded || attempt.Result == revert.Uncertain {
		x.log.stopped.Store(true)
	}
	if attempt.Result == revert.Replaced {
		x.seen = x.lookOnceMore(ctx, x.seen)
	}
	return attempt
}

// checkTarget reads afresh whether the target is still ACTIVE, and which of its tags have moved.
func (x *reverter) checkTarget(ctx context.Context) error {
	known, err := x.Revisions.Get(context.WithoutCancel(ctx), x.target.arn)
	if revision.IsUnknown(err) {
		return errors.New(taskdef.Name(x.target.arn) + " can no longer be read")
	} else if err != nil {
		return err
	}
	reading, cancel := withPatience(ctx)
	defer cancel()
	reading = awsapi.Optional(reading)
	inactive := make(chan bool, 1)
	go func() {
		fresh, _ := revision.Describe(reading, x.Clients, known.ARN) // ECS says so itself if this read fails
		inactive <- !cmp.Or(fresh, known).Active
	}()
	_, _ = x.Revisions.Get(reading, cmp.Or(x.bad.Revision, known.ARN)) // without it, no tag is known to be shared
	pins := x.images().Pins(reading,
		evidence.Version{Definition: known.Definition, Tasks: x.target.tasks, Digests: x.target.digests},
		evidence.Version{Definition: x.Revisions.Definition(x.bad.Revision), Tasks: x.bad})
	x.log.Note(pins.Note)
	x.target.digests, x.target.pins, x.target.doubt = pins.Ran, pins.Moved, pins.Warning
	x.state.Target = revert.Target{Known: true, Checked: true, Inactive: <-inactive, Moved: len(pins.Moved) > 0}
	return nil
}

func (x *reverter) registerCopy(ctx context.Context) error {
	name, why := taskdef.Name(x.target.arn), "which is INACTIVE"
	copied, err := x.register(ctx, x.Revisions.Known(x.target.arn).Copy(x.target.pins))
	if err != nil {
		return fmt.Errorf("registering a copy of %s: %w", name, err)
	}
	if x.state.Target.Moved {
		why = "pinned to the image that it ran, since its tag may have moved"
	}
	x.target.copies, x.state.Target.Copied = append(x.target.copies, copied.ARN), true
	x.log.say(plain.EventRegistered, "%s, a copy of %s, %s", taskdef.Name(copied.ARN), name, why)
	return nil
}

func (x *reverter) redeploy(ctx context.Context) revert.Attempt {
	launch := controller.Launch{
		Revision: x.target.arn, Restores: x.target.arn, Containers: x.Revisions.Definition(x.target.arn).ContainerDefinitions,
		Commit: x.request.Commit, BuildURL: x.request.BuildURL,
	}
	if x.state.Target.Copied {
		launch.Revision = x.target.copies[len(x.target.copies)-1]
	}
	x.log.warn(x.target.doubt)
	started, err := x.controller.Start(ctx, x.service, launch)
	if revision.IsInactive(err) && !x.state.Target.Copied {
		x.state.Target.Inactive = true
		return revert.Attempt{Result: revert.Inactive}
	} else if err != nil {
		return attemptOf(err)
	}
	x.log.say(plain.EventStarted, "%s  %s  %s", taskdef.Name(launch.Revision), started.ID(), started.Link())
	x.subject, x.deploymentID = started, started.ID()
	x.state.Service = revert.LastLook{Deployment: &revert.Deployment{ID: started.ID(), Phase: verdict.Rolling, Expected: true}}
	return revert.Attempt{}
}

// follow follows the subject, or AWS's rollback of it, to its end.
func (x *reverter) follow(ctx context.Context, action revert.Action) revert.Attempt {
	subject := watch.Subject{Observe: x.subject.Observe, Seen: x.seen}
	if action == revert.FollowRollback {
		subject.Observe = x.subject.ObserveReturn
	}
	watching := ctx
	if x.state.Mode != revert.Observe {
		_ = x.minimum.PutBack(ctx) // the run tries again at its end, and warns
		var cancel context.CancelFunc
		watching, cancel = x.untilAbandoned(ctx)
		defer cancel()
	}
	goal := x.state.Goal(x.goal, action)
	v, err := x.passPauses(watching, x.watch.Watch(subject, goal))
	if err == nil && v.Kind == verdict.Done && action == revert.FollowRollback && x.wasCrashLooping(ctx) {
		v, err = x.passPauses(watching, x.watch.Watch(subject.WithEarlierFailures(x.seen), goal))
	}
	if err != nil {
		return revert.Attempt{Result: revert.Unwatched}
	}
	x.log.warn(v.Warnings...)
	attempt := revert.Followed(action, v, x.seen.Snapshot.Observation)
	return x.checkArrival(awsapi.Optional(context.WithoutCancel(ctx)), action, attempt)
}

// wasCrashLooping reports whether the tasks that AWS has rolled back to may only be between two crashes, and so
// must outlive those before them. A signal leaves no time for that.
func (x *reverter) wasCrashLooping(ctx context.Context) bool {
	tasks := x.seen.Snapshot.Tasks
	if x.seen.Blind {
		return false
	}
	why := evidence.NewTasks(x.Clients, x.seen.Service).EarlierCrashLoop(ctx, tasks, x.Revisions.Definition(tasks.Revision))
	if why != "" {
		x.log.warn("the previous release was failing too: " + why)
	}
	return why != ""
}

// passPauses answers every pause, since nobody is waiting to approve a way back.
func (x *reverter) passPauses(ctx context.Context, watcher *watch.Watcher) (verdict.Verdict, error) {
	for {
		v, err := watcher.Next(ctx)
		if x.seen = watcher.Seen(); err != nil || v.Kind != verdict.Pause {
			return v, err
		}
		if x.state.Mode == revert.Observe {
			continue
		}
		if err := x.subject.Continue(ctx); awsapi.IsDenied(err) {
			return verdict.Stuck("it is paused: " + awsapi.Explain(err)), nil
		}
	}
}

// checkArrival holds the end of a way back against the revision and the images that ran before.
func (x *reverter) checkArrival(ctx context.Context, action revert.Action, attempt revert.Attempt) revert.Attempt {
	tasks := x.seen.Snapshot.Tasks
	if attempt.Result == revert.Succeeded && x.target.arn != "" && !x.isTarget(ctx, tasks.Revision) {
		text := fmt.Sprintf("AWS rolled back to %s, which is not the previous revision", taskdef.Name(tasks.Revision))
		return revert.Attempt{Result: revert.WrongRevision, Cause: verdict.Cause{Kind: verdict.Controller, Text: text}}
	}
	ended := attempt.Result == revert.Succeeded || attempt.Result == revert.Failed
	if !ended || action != revert.Follow || !x.state.MayPin() {
		return attempt
	}
	if attempt.Cause.Kind == verdict.Controller && x.wasDeregistered(ctx) {
		attempt.Result, x.state.Target.Inactive = revert.Inactive, true
		return attempt
	}
	tried := evidence.Version{Definition: x.Revisions.Definition(x.target.arn), Tasks: tasks}
	if x.target.pins = x.images().MovedSince(ctx, x.target.digests, tried, attempt.Cause.Kind == verdict.ImagePull); len(x.target.pins) > 0 {
		attempt.Result, x.state.Target.Moved, x.state.Target.Copied = revert.WrongImage, true, false
	}
	return attempt
}

// wasDeregistered finds a target that has become INACTIVE since its check. CodeDeploy takes one, and fails later.
func (x *reverter) wasDeregistered(ctx context.Context) bool {
	if x.state.Target.Copied {
		return false
	}
	fresh, err := revision.Describe(ctx, x.Clients, x.target.arn)
	return err == nil && !fresh.Active
}

// withPatience outlives ctx, but not by much.
func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), usualPatience)
	stop := context.AfterFunc(ctx, func() {
		_ = awsapi.Sleep(patient, hurriedPatience) // either way it is time to cancel
		cancel()
	})
	return patient, func() { stop(); cancel() }
}

// untilAbandoned outlives ctx, and ends on the second signal.
func (r *run) untilAbandoned(ctx context.Context) (context.Context, context.CancelFunc) {
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-r.Abandon:
			cancel()
		case <-watching.Done():
		}
	}()
	return watching, cancel
}
