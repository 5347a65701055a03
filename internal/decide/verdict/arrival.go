package verdict

import "time"

// This file says when a rollout has reached its goal, and when it has stood the tests that follow.

const (
	// unprovenWatch stands in for a health check that may not be read.
	unprovenWatch = 30 * time.Second
	// ECS has been seen to take up to six minutes to stop a task that fails its health checks.
	unhealthyTaskLife = 6 * time.Minute
	watchAllowance    = 5 * time.Minute
	shiftAllowance    = 2 * time.Minute
)

// overdue reports whether the rollout has timed out. Neither a traffic shift that has begun nor a
// watch is cut short.
func (e *Evidence) overdue(goal Goal, now time.Time) bool { return !now.Before(e.deadline(goal)) }

func (e *Evidence) deadline(goal Goal) time.Time {
	deadline := e.began.Add(goal.Timeout)
	if !e.shiftBegan.IsZero() && goal.Shift > 0 {
		deadline = later(deadline, e.shiftBegan.Add(goal.Shift+shiftAllowance))
	}
	if e.Arrived() {
		deadline = later(deadline, later(e.WatchEnd(goal), e.lastPending).Add(watchAllowance))
	}
	return deadline
}

// WatchEnd is when the watch that follows the arrival ends.
func (e *Evidence) WatchEnd(goal Goal) time.Time { return e.arrivedAt.Add(e.Watch(goal)) }

// Watch is for how long the rollout is judged after its arrival.
func (e *Evidence) Watch(goal Goal) time.Duration {
	switch {
	case goal.Watch != nil:
		return *goal.Watch
	case e.unproven:
		return unprovenWatch
	}
	return 0
}

// wantsHealth reports whether the new tasks' health is unread, and could change the verdict now.
func (e *Evidence) wantsHealth(goal Goal, now time.Time) bool {
	hoped := Reading{Status: Passing}
	switch {
	case e.Readings.Health().Status != Unread:
		return false
	case e.Arrived():
		return e.holds(goal, hoped, now)
	}
	return e.arrives(goal, hoped, now)
}

// NeedsDrain reports whether an old task that still serves keeps the rollout from arriving,
// whatever the new tasks' health.
func (e *Evidence) NeedsDrain(goal Goal, now time.Time) bool {
	return !e.Arrived() && !e.arrives(goal, Reading{Status: Passing, OldServing: true}, now)
}

// arrives reports whether the latest look shows the rollout at its goal, before any watch.
func (e *Evidence) arrives(goal Goal, health Reading, now time.Time) bool {
	o := e.Latest
	switch {
	case !e.runsEnough(goal, now):
		return false
	case o.Phase.HasAllTraffic():
		return !o.NeedsTargets() || o.Required == 0 || isNoObstacle(health)
	case o.Phase != Rolling || !o.Drains:
		return false
	case health.Status == Unavailable:
		return e.overdue(goal, now) && e.outlastedHealthChecks(now)
	}
	drained := (goal.Serving && !health.OldServing) || (o.NoSignal && o.Old == 0)
	return health.Status == Passing && (drained || e.overdue(goal, now))
}

// isNoObstacle accepts health that cannot be read, for which a watch or ECS's own checks stand in.
func isNoObstacle(health Reading) bool {
	return health.Status == Passing || health.Status == Unavailable
}

// runsEnough forgives tasks that are missing from a finished rollout through no fault of its own,
// as after a scale-out or a Spot interruption.
func (e *Evidence) runsEnough(goal Goal, now time.Time) bool {
	o := e.Latest
	switch {
	case o.full():
		return true
	case !o.Phase.HasAllTraffic() || o.Running == 0:
		return false
	case e.Readings.blind() && !e.overdue(goal, now):
		return false
	}
	return len(e.Failures) == 0 || e.passedProbation(goal, now)
}

// holds reports whether a rollout that has arrived has also stood every test that follows.
func (e *Evidence) holds(goal Goal, health Reading, now time.Time) bool {
	o := e.Latest
	switch {
	case !e.Arrived() || now.Before(e.WatchEnd(goal)):
		return false
	case goal.Finished && o.Phase == Moved && !e.overdue(goal, now):
		return false
	case !e.runsEnough(goal, now) || !e.passedProbation(goal, now):
		return false
	case !o.full() || o.Required == 0:
		return true
	}
	return !e.rechecksHealth(goal) || isNoObstacle(health)
}

// rechecksHealth reports whether AWS's word on the tasks' health may be out of date.
func (e *Evidence) rechecksHealth(goal Goal) bool {
	disturbed := e.probation(goal) > 0 || len(e.Failures) > 0 || e.wasIdle
	return disturbed || goal.RecheckHealth || e.Watch(goal) > 0
}

// awaitsProof holds a timeout back while tasks whose health cannot be read may yet prove it by
// staying up.
func (e *Evidence) awaitsProof(goal Goal, now time.Time) bool {
	o := e.Latest
	if e.Arrived() || o.Phase != Rolling || !o.Drains {
		return false
	}
	ranInTime := !e.fullSince.IsZero() && e.fullSince.Before(e.deadline(goal))
	return ranInTime && e.Readings.Health().Status == Unavailable && !e.outlastedHealthChecks(now)
}

func (e *Evidence) outlastedHealthChecks(now time.Time) bool {
	return !e.fullSince.IsZero() && now.Sub(e.fullSince) >= e.Latest.Grace+unhealthyTaskLife
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
