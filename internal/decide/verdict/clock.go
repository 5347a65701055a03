package verdict

import "time"

// This file lets waits go by AWS's clock. Ours may fall behind it, as on a machine that was suspended.

const (
	// clockNoise is what a slow reply can seem to add to AWS's clock.
	clockNoise = 10 * time.Second
	// Two replies show whether the clocks keep pace only if they lie clockSpan apart.
	clockSpan = time.Second
)

// clock compares AWS's time with ours, at each reply that has a date.
type clock struct {
	read   time.Time
	ahead  time.Duration
	steady bool
}

// addTime counts what AWS's clock has gained towards the waits that were under way at the reply before.
func (e *Evidence) addTime(now, theirs time.Time) {
	last := e.clock
	if theirs.IsZero() || now.Sub(last.read) < clockSpan {
		return
	}
	e.clock = clock{read: now, ahead: theirs.Sub(now)}
	gained := e.clock.ahead - last.ahead
	if e.clock.steady = !last.read.IsZero() && gained < clockNoise; e.clock.steady || last.read.IsZero() {
		return
	}
	for _, since := range []*time.Time{&e.arrivedAt, &e.recovered, &e.fullSince, &e.unplacedSince} {
		if !since.IsZero() && !since.After(last.read) {
			*since = since.Add(-gained)
		}
	}
}

// AWSTime gives AWS's time at one of ours, or zero if no reply has told it.
func (e *Evidence) AWSTime(now time.Time) time.Time {
	if e.clock.read.IsZero() {
		return time.Time{}
	}
	return now.Add(e.clock.ahead).Round(0)
}

// WantsTime reports whether a wait is under way, and AWS's clock is not known to keep pace with ours.
func (e *Evidence) WantsTime(goal Goal, now time.Time) bool {
	switch {
	case e.clock.steady || now.Sub(e.clock.read) < clockSpan:
		return false
	case !e.unplacedSince.IsZero():
		return true
	case e.firstTraffic.IsZero() && !e.Arrived():
		return false
	}
	for _, name := range goal.Sources {
		if !e.Readings.Final(name) && (e.Arrived() || !goal.Terms[name].Unawaited) {
			return true
		}
	}
	return e.Arrived() && (e.Watch(goal) > 0 || e.probation(goal) > 0)
}

// Uptime is for how long all the required tasks have run since the last failure.
func (e *Evidence) Uptime(now time.Time) time.Duration {
	switch {
	case !e.recovered.IsZero():
		return now.Sub(e.recovered)
	case e.Arrived(): // some found no room, and never ran
		return now.Sub(later(e.arrivedAt, e.lastFailed))
	}
	return 0
}
