package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

const (
	// No rollout ends before its tasks have started and passed their checks.
	distantInterval = 2500 * time.Millisecond
	// usualInterval sees an end that gave no warning within two seconds.
	usualInterval   = 1700 * time.Millisecond
	closingInterval = 250 * time.Millisecond
	// longestInterval sees a failure within five, however many calls are owed.
	longestInterval = 3500 * time.Millisecond

	callsPerSecond = 0.95
	// Saved calls are spread over as long again as a stage has lasted, and at least over horizon.
	horizon = 10 * time.Second
	// closingReserve is how many of them are kept for the last step.
	closingReserve = 30
	// verdictCost is what the look that ends a wait may take beyond the usual: a sweep or a probe.
	verdictCost = 3
	// restraint is how long after a throttled call the looks stay at longestInterval.
	restraint = 15 * time.Second

	// Stopped tasks are swept whenever a look shows a trace of one, and this often in any case.
	sweepWhileFailing  = 5 * time.Second
	sweepWhileStarting = 10 * time.Second
	sweepWhileDraining = 20 * time.Second
	sweepUnavailable   = 30 * time.Second
	sweepInFleet       = time.Minute

	probeInFleet = 8 * time.Second
	// Targets that have production traffic are read this often, where AWS would not act on their health.
	targetsInterval     = 10 * time.Second
	targetsInLargeFleet = 30 * time.Second
	// settledInLargeFleet is the interval of releases that are done, and share others' reads when there is room.
	settledInLargeFleet = 10 * time.Second
	// largeFleet is the number of releases beyond which fewer calls matter more than a second or two.
	largeFleet = 10
)

// Releases counts the deployments that one process follows. They share their reads of services.
type Releases struct{ active, settled atomic.Int32 }

// Many reports whether so many are under way that calls matter more than seconds.
func (r *Releases) Many() bool { return r.active.Load() > largeFleet }

// Budget is one release's allowance of calls, which its revert shares.
type Budget struct {
	Releases *Releases

	calls atomic.Int64
	began time.Time
}

// Count charges the calls under ctx to the budget.
func (b *Budget) Count(ctx context.Context) context.Context { return awsapi.Counted(ctx, &b.calls) }

func (b *Budget) saved() float64 {
	return time.Since(b.began).Seconds()*callsPerSecond - float64(b.calls.Load())
}

// pacer spends under a call a second on a wait. It saves calls while the end is far off, and spends
// them on stopped tasks when the counts hint at one, and on quicker looks as the end nears. It only
// says when to read, and never changes a verdict.
type pacer struct {
	*Budget

	nearness  controller.Nearness
	nearSince time.Time
	// lookCost is a running mean of the calls that a look takes.
	lookCost    float64
	callsSoFar  int64
	throttledAt time.Time

	settled, needsHealth              bool
	lastSweep, lastProbe, lastTargets time.Time
}

func newPacer(budget *Budget) pacer {
	if budget.began.IsZero() {
		budget.began = time.Now()
	}
	return pacer{Budget: budget, lookCost: 1, callsSoFar: budget.calls.Load(), lastSweep: time.Now()}
}

// join counts the release among those that are followed, until leave is called.
func (p *pacer) join() (leave func()) {
	count := &p.Releases.active
	if p.settled {
		count = &p.Releases.settled
	}
	count.Add(1)
	return func() { count.Add(-1) }
}

// inFleet means that other releases share the reads of services, so that calls of our own cost ten times as much.
func (p *pacer) inFleet() bool { return p.settled || p.Releases.active.Load() > 1 }

// interval is the time from the look that has just ended to the next.
func (p *pacer) interval(nearness controller.Nearness, untilWatchEnds time.Duration) time.Duration {
	calls := p.calls.Load()
	p.lookCost, p.callsSoFar = (3*p.lookCost+float64(calls-p.callsSoFar))/4, calls
	if nearness != p.nearness {
		p.nearness, p.nearSince = nearness, time.Now()
	}

	wait := usualInterval
	switch {
	case p.settled && p.Releases.active.Load()+p.Releases.settled.Load() > largeFleet:
		wait = settledInLargeFleet
	case p.settled || p.Releases.Many() || time.Since(p.throttledAt) < restraint:
		wait = longestInterval
	case p.inFleet():
	case nearness == controller.Distant:
		wait = p.saving(distantInterval)
	case nearness == controller.Far || p.saved() < 0:
		wait = p.saving(usualInterval)
	case nearness == controller.Near:
		wait = p.spending(max(0, p.saved()-closingReserve))
	default:
		wait = p.spending(p.saved())
	}
	if untilWatchEnds > 0 {
		return min(wait, untilWatchEnds)
	}
	return wait
}

// saving waits, within limits, until the next look is paid for, even if it is the last.
func (p *pacer) saving(least time.Duration) time.Duration {
	return min(max(least, seconds((p.lookCost+verdictCost-p.saved())/callsPerSecond)), longestInterval)
}

// spending never runs out: the longer that an end which seemed near stays away, the less it spends.
func (p *pacer) spending(spare float64) time.Duration {
	rate := callsPerSecond + spare/max(horizon, time.Since(p.nearSince)).Seconds()
	return min(max(closingInterval, seconds(p.lookCost/rate)), usualInterval)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// afterErrors is the time to the next look, when so many in a row have failed.
func (p *pacer) afterErrors(n int, last error) time.Duration {
	first := time.Second
	if p.heed(last) {
		first = longestInterval
	}
	return min(first<<min(n-1, 4), 10*time.Second)
}

// heed reports whether AWS has asked for fewer calls.
func (p *pacer) heed(err error) bool {
	throttled := awsapi.IsThrottled(err)
	if throttled {
		p.throttledAt = time.Now()
	}
	return throttled
}

// toConfirm is the time to a look that takes nothing over from earlier ones.
func (p *pacer) toConfirm() time.Duration {
	p.lastProbe = time.Time{}
	return 0
}

func (p *pacer) sweepIsDue(look evidence.Look, seen *verdict.Evidence) bool {
	full := look.Running >= look.Required
	every := sweepWhileStarting
	switch {
	case seen.Readings.Unavailable(verdict.Tasks):
		every = sweepUnavailable
	case seen.HasTrace() || (!full && look.Phase.HasAllTraffic()):
		return true
	case look.Arrived && p.needsHealth:
		every = usualInterval // the next reading may end the wait
	case len(seen.Failures) > 0:
		every = sweepWhileFailing
	case p.settled:
		return false
	case p.inFleet():
		every = sweepInFleet
	case look.Nearness == controller.Distant && p.saved() > closingReserve:
		return true // tasks that are slow to pass their checks may be stopped with no trace at first
	case full:
		every = sweepWhileDraining
	}
	return time.Since(p.lastSweep) >= every
}

func (p *pacer) swept() { p.lastSweep = time.Now() }

func (p *pacer) probeIsDue() bool {
	due := !p.inFleet() || time.Since(p.lastProbe) >= probeInFleet
	if due {
		p.lastProbe = time.Now()
	}
	return due
}

func (p *pacer) targetsAreDue() bool {
	every := targetsInterval
	if p.settled || p.Releases.Many() {
		every = targetsInLargeFleet
	}
	return time.Since(p.lastTargets) >= every
}

func (w *Watcher) interval() time.Duration {
	wait := w.pace.interval(w.nearness(), w.untilWatchEnds())
	if untilNews := time.Until(w.nextNews); untilNews > 0 && !w.pace.inFleet() {
		return min(wait, untilNews)
	}
	return wait
}

func (w *Watcher) untilWatchEnds() time.Duration { return time.Until(w.evidence.WatchEnd(w.Goal)) }

// nearness adds what only the watcher knows to what the last look showed.
func (w *Watcher) nearness() controller.Nearness {
	snapshot, seen := w.view.Snapshot, w.evidence
	underWay := snapshot.Phase == verdict.Rolling
	// A shift in steps leaves the health checks time to pass before it ends.
	awaitsChecks := snapshot.Unchecked && (w.Goal.Shift == 0 || snapshot.Returning)
	switch {
	case w.untilWatchEnds() > 0 || w.Goal.Open || seen.AwaitsSource(w.Goal):
		return controller.Distant
	case len(seen.Failures) > 0 && seen.Threshold(w.Goal) > 0:
		return max(snapshot.Nearness, controller.Far) // the next failure may decide
	case awaitsChecks && seen.Readings.Health().Status == verdict.Pending:
		return controller.Near
	case snapshot.Nearness != controller.Far:
	case underWay && snapshot.Running < snapshot.Required:
		return controller.Distant
	case underWay && !awaitsChecks && seen.ShiftIsDue(w.Goal, time.Now()):
		return controller.Closing
	}
	return snapshot.Nearness
}
