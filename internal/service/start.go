package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// This file performs the steps of package start, up to and including the write that starts a rollout.

const (
	// freshFor is how long a read of the service may stand in for a look right before a write.
	freshFor = time.Second

	slotInterval  = 1700 * time.Millisecond
	quickInterval = 250 * time.Millisecond
)

// ErrBusy means that the rollout could not start just now, and that Start may be called again.
var ErrBusy = errors.New("another deployment is in the way")

// slot is how far the wait for the service has come.
type slot struct {
	start.Turn
	// waited counts against the timeout, and checksEnd ends the wait for the last release's first health checks.
	waited    time.Duration
	checksEnd time.Time
	// stale means that the service has to be read again.
	stale bool
	// tagged means that tagStarting has been done, and undo holds the tags that it replaced, by revision.
	tagged bool
	undo   map[string][]types.Tag
}

// Announce says where the release goes, what it changes, and what it cannot promise.
func (p *Plan) Announce() {
	if p.announced {
		return
	}
	p.announced = true
	p.announce(p.Previous)
	if p.PreviousDefinition != nil {
		for _, line := range taskdef.Summarize(taskdef.Diff(p.PreviousDefinition, p.Definition)) {
			p.log.say(plain.EventChanges, "%s", line)
		}
	}
}

// Warn reports warnings, and adds them to the service's result.
func (p *Plan) Warn(warnings ...string) { p.log.warn(warnings...) }

// Starts reports whether the plan has a rollout of its own to start.
func (p *Plan) Starts() bool { return !p.Attaches && !p.Unchanged }

// AwaitSlot returns when no other deployment keeps this one from starting. It writes nothing, and may be repeated.
func (p *Plan) AwaitSlot(ctx context.Context) error {
	for {
		if err := p.takeTurn(ctx, false); !errors.Is(err, ErrBusy) {
			return err
		}
	}
}

// Prepare comes once the revision is registered, and before the service's own steps.
func (p *Plan) Prepare(ctx context.Context) error {
	if err := p.undoLeftoverHotswap(ctx); err != nil || !p.Starts() || !p.swapsHot() {
		return err
	}
	return p.minimum.Adopt(p.Revisions.Known(p.Requested))
}

// Resume takes up the deployment in flight of a plan that Attaches.
func (p *Plan) Resume(ctx context.Context) *Rollout {
	d := p.attach(p.past)
	d.want = p.want
	p.tagStarted(ctx, d)
	return p.roll(ctx, d)
}

// Start starts the rollout, or gives ErrBusy after a short wait.
func (p *Plan) Start(ctx context.Context) (*Rollout, error) {
	p.tagStarting(ctx)
	if err := p.takeTurn(ctx, true); err != nil {
		return nil, err
	}
	began := time.Now()
	d, err := p.start(ctx)
	if errors.Is(err, controller.ErrBusy) && p.slotLeft() > 0 {
		p.log.Note("waiting to start: " + awsapi.Explain(err))
		err = cmp.Or(awsapi.Sleep(ctx, slotInterval), ErrBusy)
		p.slot.waited += time.Since(began)
	}
	if err != nil {
		return nil, err
	}
	p.tagStarted(ctx, d)
	return p.roll(ctx, d), nil
}

func (p *Plan) roll(ctx context.Context, d *deployment) *Rollout {
	d.ReleaseID = p.ReleaseID
	return p.follow(ctx, d, releasing, p.goal(p.request.Policy))
}

func (p *Plan) slotLeft() time.Duration { return p.goal(p.request.Policy).Timeout - p.slot.waited }

// takeTurn looks at the service, unless it has just been read. If a deployment may not start, it takes one
// step towards that, and gives ErrBusy. ready is as in start.Turn.
func (p *Plan) takeTurn(ctx context.Context, ready bool) error {
	began, s := time.Now(), &p.slot
	defer func() { s.waited += time.Since(began) }()
	if s.stale || time.Since(p.read) > freshFor {
		if err := p.reread(ctx); err != nil {
			return err
		}
	}
	if s.checksEnd.IsZero() || (!p.past.Checking && p.past.InFlight.Advancing()) {
		s.checksEnd = time.Now().Add(evidence.FirstChecks) // they begin when that deployment has the traffic
	}
	s.Ready, s.Checking, s.TimedOut = ready, p.past.Checking && time.Now().Before(s.checksEnd), p.slotLeft() <= 0
	decision := start.Slot(p.want, start.Situation{History: p.past.History, Limits: p.limits}, s.Turn)
	if s.stale = decision.Kind != start.Start; s.stale {
		return cmp.Or(p.clearWay(ctx, decision), ErrBusy)
	}
	p.Previous = previousOf(p.past)
	return nil
}

func (p *Plan) clearWay(ctx context.Context, decision start.Decision) error {
	if decision.Kind == start.Refuse && decision.Verb != "" {
		return fmt.Errorf("%s: `%s`", decision.Reason, p.command(decision.Verb))
	} else if decision.Kind == start.Refuse {
		return errors.New(decision.Reason)
	}
	p.log.Note(decision.Reason)
	switch decision.Kind {
	case start.AwaitRevert:
		p.slot.Awaited = p.past.InFlight.ID
		return p.awaitRevert(ctx)
	case start.EndWait:
		p.slot.Ended = p.past.InFlight.ID
		return cmp.Or(p.controller.Attach(p.past.State).Continue(ctx), awsapi.Sleep(ctx, quickInterval))
	}
	return awsapi.Sleep(ctx, slotInterval)
}

// awaitRevert follows the revert in flight. If it fails or drags on, this release may be the cure.
func (p *Plan) awaitRevert(ctx context.Context) error {
	inFlight := p.controller.Attach(p.past.State)
	subject := watch.Subject{Observe: inFlight.Observe, Seen: watch.View{Service: p.past.State.Service}}
	if p.past.InFlight.Reverting {
		subject.Observe = inFlight.ObserveReturn
	}
	v, err := p.watch.Watch(subject, verdict.Goal{Timeout: p.slotLeft()}).Next(ctx)
	if v.Cause.ByTasks() && !p.past.InFlight.Reverting {
		p.past = p.past.WithFailedRevert()
	}
	return err
}

func (p *Plan) reread(ctx context.Context) error {
	past, err := p.records().Reread(ctx, p.past, func(state *controller.ServiceState) int {
		return max(records.Needed(state), p.past.Depth)
	})
	if err != nil {
		return err
	}
	p.warnOfHistory(past)
	p.past, p.read = p.records().WithTasks(ctx, past), time.Now()
	return nil
}

func (p *Plan) start(ctx context.Context) (*deployment, error) {
	facts := p.Release
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	launch := p.launch(facts.Requested)
	if launch.Hotswap {
		p.minimum.Lower()
	}
	if serving := p.past.Serving(); serving != nil && serving.Latest.Down {
		launch.Unproven = serving.Latest.ID
	}
	started, err := p.controller.Start(ctx, p.past.State, launch)
	if err != nil {
		return nil, err
	}
	// An earlier try would have been tagged as this one is, and its siblings would show it.
	p.want.FirstTry = p.fleet.bystander && p.tagsOf(facts.Requested).Sealed
	facts.DeploymentID = started.ID()
	p.log.say(plain.EventStarted, "%s  %s  %s", taskdef.Name(facts.Requested), started.ID(), started.Link())
	return &deployment{Deployment: started, Release: facts, past: p.past, fallback: p.past.State.Fallback(), want: p.want}, nil
}

func (r *run) launch(arn string) controller.Launch {
	request := r.request
	return controller.Launch{
		Revision: arn, Hotswap: r.swapsHot(), AppSpec: request.AppSpec, Hooks: request.Hooks,
		DeploymentConfig: request.DeploymentConfig, IgnoreAlarms: request.IgnoreAlarms, NoRollback: request.NoRollback,
		Commit: request.Commit, BuildURL: request.BuildURL,
	}
}

// attach takes up the deployment in flight.
func (r *run) attach(past *records.Past) *deployment {
	inFlight := past.InFlight
	d := &deployment{Deployment: r.controller.Attach(past.State), past: before(past), fallback: inFlight.From, attachedAt: time.Now()}
	d.Release = r.facts(previousOf(d.past), inFlight.Revision)
	if d.DeploymentID = inFlight.ID; past.Heading() != nil {
		d.want = start.Want{Fingerprint: past.Heading().Fingerprint, Commit: past.Heading().Tags.Commit, Restart: d.Previous == d.Requested}
	}
	r.log.say(plain.EventAttached, "%s  %s", inFlight, d.Link())
	return d
}

// before gives the history as it was before the deployment in flight began.
func before(past *records.Past) *records.Past {
	earlier := *past
	earlier.History = past.Before()
	return &earlier
}

// Untouched gives the result of a plan that err kept from its turn.
func (p *Plan) Untouched(err error) plain.Result {
	result := p.report(p.Release, watch.View{}).refused(err)
	result.Warnings = p.log.allWarnings()
	return result
}

// StartFailed ends a plan whose turn had come, and whose rollout was not seen to start.
func (p *Plan) StartFailed(ctx context.Context, err error) plain.Result {
	seen := watch.View{Service: p.past.State.Service}
	if _, uncertain := errors.AsType[*controller.UncertainError](err); uncertain {
		return p.finish(ctx, p.report(p.Release, seen).unknown("the rollout may or may not have started: "+awsapi.Explain(err)))
	}
	if errors.Is(err, controller.ErrReplaced) {
		const reason = "someone else's deployment started while ours was held up, or its reply lost"
		return p.finish(ctx, p.report(p.Release, p.lookOnceMore(ctx, seen)).superseded(reason))
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("%s, before the rollout started", CauseOf(ctx, err).Text)
	}
	p.untagStarting(context.WithoutCancel(ctx))
	return p.finish(ctx, p.report(p.Release, seen).refused(err))
}

// lookOnceMore reads the service only to describe it.
func (r *run) lookOnceMore(ctx context.Context, seen watch.View) watch.View {
	if service, err := r.Services.Read(context.WithoutCancel(awsapi.Once(ctx)), r.identity.Cluster, r.identity.Service, 0); err == nil {
		seen.Service = service
	}
	return seen
}

func (r *run) swapsHot() bool { return r.request.Hotswap && r.minimum.Original() > 0 }

func (r *run) undoLeftoverHotswap(ctx context.Context) error {
	if !r.minimum.Lowered() {
		return nil
	}
	r.log.Note(fmt.Sprintf("an earlier --hotswap was cut off; putting the minimum healthy percent back to %d", r.minimum.Original()))
	return r.minimum.PutBack(ctx)
}
