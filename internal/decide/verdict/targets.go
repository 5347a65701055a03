package verdict

import "time"

// This file judges a deployment whose traffic AWS moves whatever the health checks say.

// unhealthyFor is how long most targets must stay unhealthy to fail the release.
const unhealthyFor = 30 * time.Second

// targetsFailed does not wait for ECS to stop unhealthy tasks, which takes minutes. A revert does
// wait, since it has nothing better to turn to.
func (e *Evidence) targetsFailed(goal Goal, now time.Time) (Cause, bool) {
	health := e.Readings.Health()
	if health.Status != Failing || !e.ReadsTargets() || goal.Persistent || e.Threshold(goal) == 0 {
		return Cause{}, false
	}
	grace := e.Latest.Grace
	if goal.Shift > 0 {
		grace = min(grace, goal.Shift/2) // the shift must be stopped well short of its end
	}
	return health.cause(), now.Sub(e.unhealthySince) >= unhealthyFor && now.Sub(e.firstTraffic) >= grace
}

// ReadsTargets reports whether production traffic is on targets that only we would take it from.
func (e *Evidence) ReadsTargets() bool { return e.Latest.Unguarded && !e.firstTraffic.IsZero() }
