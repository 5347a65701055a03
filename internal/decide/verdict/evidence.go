package verdict

import (
	"slices"
	"time"
)

// Evidence is all that the looks at one deployment have shown.
type Evidence struct {
	Latest Observation
	// Failures holds the deployment's failed tasks, oldest first.
	Failures []Cause
	// Readings is for callers to read, and only for Add to change.
	Readings Readings

	counts counts
	// inherits means that the first sweep finds failures from before we attached. recoveredFrom
	// counts those, if the tasks all ran again by then.
	inherits      bool
	recoveredFrom int
	// outlived counts the failures whose replacements have passed their probation.
	outlived int

	began        time.Time
	firstTraffic time.Time
	shiftBegan   time.Time
	pausedAt     time.Time
	arrivedAt    time.Time
	lastPending  time.Time // when a source last held the verdict back
	fullSince    time.Time // since when the required tasks have run with no failure
	recovered    time.Time // when they first all ran after the last failure
	lastFailed   time.Time
	// unhealthySince is since when each reading of Health has been Failing.
	unhealthySince time.Time
	// unplacedSince is since when the service has had no task, and no room for one.
	unplacedSince time.Time

	clock clock
	// passedAsked means that the rollout would be done but for the unasked sources.
	passedAsked bool

	wasIdle  bool // the desired count has been 0, so AWS may have checked no task
	unproven bool // it arrived with its health unchecked and unreadable
}

// Begin starts the timeout. attached means that the deployment began before we looked.
func Begin(now time.Time, attached bool) *Evidence {
	e := &Evidence{began: now, Readings: Readings{}, inherits: attached}
	if attached {
		e.counts.sweepsOwed = sweepsPerTrace // its tasks may have been failing for a long time
	}
	return e
}

// ExtendTimeout keeps time that was spent on something else from counting towards the timeout.
func (e *Evidence) ExtendTimeout(spent time.Duration) {
	e.began = e.began.Add(spent)
	for _, since := range []*time.Time{&e.shiftBegan, &e.pausedAt} {
		if !since.IsZero() {
			*since = since.Add(spent)
		}
	}
}

// Observe begins a new look, to which Add adds the sources' readings.
func (e *Evidence) Observe(goal Goal, now time.Time, o Observation) {
	e.Latest = o
	delete(e.Readings, Service)
	for name, s := range e.Readings {
		s.fresh = false
		e.Readings[name] = s
	}
	if o.Phase == Unseen {
		return
	}
	e.counts.add(o)
	e.wasIdle = e.wasIdle || o.Required == 0
	if o.Phase != Paused && !e.pausedAt.IsZero() {
		e.ExtendTimeout(now.Sub(e.pausedAt))
	}
	e.pausedAt = since(e.pausedAt, o.Phase == Paused, now)
	e.unplacedSince = since(e.unplacedSince, o.HasNoTask() && o.Unplaced, now)
	e.shiftBegan = first(e.shiftBegan, o.Shifting, now)
	e.firstTraffic = first(e.firstTraffic, o.hasTraffic(), now)
	e.update(goal, now)
}

// Add folds in one source's reading.
func (e *Evidence) Add(goal Goal, now time.Time, r Reading) {
	if slices.Contains(goal.Sources, r.Source) && (e.awaits(goal.asked()) || e.awaitsUnasked(goal, now)) {
		e.lastPending = now
	}
	e.Readings[r.Source] = goal.Terms[r.Source].limit(e.Readings[r.Source].add(now, r))
	switch r.Source {
	case Service:
		delete(e.Readings, Stages) // an outage of everything is not one of the stages
		return
	case Tasks:
		e.addTime(now, r.At)
		e.addSweep(now, r)
	case Health:
		if r.Status != Unavailable {
			e.unhealthySince = since(e.unhealthySince, r.Status == Failing, now)
		}
	}
	if e.Latest.Phase != Unseen {
		e.update(goal, now)
	}
}

func (e *Evidence) addSweep(now time.Time, r Reading) {
	e.counts.swept(r.Status != Unavailable && r.Unexplained == 0)
	if r.Status == Unavailable {
		return
	}
	if len(r.Causes) > 0 {
		e.Failures = append(e.Failures, r.Causes...)
		e.fullSince, e.recovered, e.lastFailed = time.Time{}, time.Time{}, now
	}
	if e.inherits && e.Latest.full() {
		e.recoveredFrom = len(e.Failures)
	}
	e.inherits = false
}

// update notes the moments from which the rules count.
func (e *Evidence) update(goal Goal, now time.Time) {
	o := e.Latest
	e.recovered = first(e.recovered, o.full(), now)
	e.fullSince = since(e.fullSince, o.full(), now)
	if o.Required > 0 && e.passedProbation(goal, now) {
		e.outlived = e.failedTasks()
	}
	if health := e.Readings.Health(); !e.Arrived() && e.arrives(goal, health, now) {
		e.arrivedAt, e.unproven = now, o.Unchecked && health.Status == Unavailable
	}
	e.passedAsked = e.passesAsked(goal, now)
}

// Arrived reports whether the rollout has reached its goal, and is at most being watched.
func (e *Evidence) Arrived() bool { return !e.arrivedAt.IsZero() }

// FirstTraffic is when the new tasks were first seen with production traffic, or zero.
func (e *Evidence) FirstTraffic() time.Time { return e.firstTraffic }

// HasTrace reports whether the counts or events hint at a stopped task that a sweep may yet find.
func (e *Evidence) HasTrace() bool { return e.counts.sweepsOwed > 0 }

// ShiftIsDue reports whether the traffic has been moving for as long as was planned.
func (e *Evidence) ShiftIsDue(goal Goal, now time.Time) bool {
	return !e.shiftBegan.IsZero() && now.Sub(e.shiftBegan) >= goal.Shift
}

// since gives the start of an unbroken time in which something holds, or zero.
func since(start time.Time, holds bool, now time.Time) time.Time {
	if !holds {
		return time.Time{}
	}
	return first(start, true, now)
}

// first gives the first time at which something held, or zero.
func first(start time.Time, holds bool, now time.Time) time.Time {
	if start.IsZero() && holds {
		return now
	}
	return start
}
