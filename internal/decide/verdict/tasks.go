package verdict

import (
	"fmt"
	"time"
)

// This file judges a deployment by its failed tasks.

const (
	defaultMaxFailedTasks = 3
	longestProbation      = 3 * time.Minute
)

// failedTasks is the best count that there is of the deployment's failed tasks.
func (e *Evidence) failedTasks() int {
	if e.Readings.blind() {
		return max(len(e.Failures), e.Latest.FailedTasks, e.counts.lost)
	}
	return len(e.Failures)
}

// Threshold is the number of failed tasks that fails the release, or 0 for none.
func (e *Evidence) Threshold(goal Goal) int {
	if goal.MaxFailedTasks != nil {
		return *goal.MaxFailedTasks
	}
	o := e.Latest
	launched := min(o.Running+o.Pending+max(e.failedTasks(), o.FailedTasks), o.Required)
	return max(defaultMaxFailedTasks, (launched+9)/10)
}

func (e *Evidence) tasksFailed(goal Goal) (Cause, bool) {
	threshold, o := e.Threshold(goal), e.Latest
	if threshold == 0 || o.Phase == Unseen {
		return Cause{}, false
	}
	for _, failure := range e.Failures {
		if failure.Permanent && o.Running == 0 {
			return failure, true
		}
	}
	if len(e.Failures) >= max(threshold, e.recoveredFrom+1) {
		return e.Failures[len(e.Failures)-1], true
	}
	text := e.failureInCounts(threshold)
	if text == "" && o.Required == 0 && e.failedTasks() > max(e.outlived, e.recoveredFrom) {
		text = "tasks failed, and the service was scaled to 0 before any had stayed up"
	}
	return Cause{Kind: TaskFailure, Text: text}, text != ""
}

// failureInCounts finds a crash loop whose tasks cannot be read, or have no reason yet.
func (e *Evidence) failureInCounts(threshold int) string {
	unexplained := e.Readings[Tasks].Unexplained
	borneOut := unexplained > 0 && len(e.Failures)+unexplained >= threshold
	switch {
	case (e.Readings.blind() || borneOut) && e.Latest.FailedTasks >= threshold:
		return fmt.Sprintf("ECS counts %d failed tasks", e.Latest.FailedTasks)
	case e.Readings.blind() && e.counts.lost >= threshold && e.counts.falls > 1: // one fall may be Spot's
		return fmt.Sprintf("tasks keep stopping: the count fell %d times, by %d tasks in all", e.counts.falls, e.counts.lost)
	}
	return ""
}

// probation is how long the tasks must run undisturbed. Those that replace failed ones must
// outlive them, or a slow crash loop would pass between two crashes.
func (e *Evidence) probation(goal Goal) time.Duration {
	var longest time.Duration
	for _, failure := range e.Failures {
		longest = max(longest, failure.Lived+failure.Lived/10+2*time.Second)
	}
	switch {
	case e.Threshold(goal) == 0:
		return 0
	case e.Readings.blind() && e.counts.dipped:
		return longestProbation
	case e.Readings.blind():
		longest = max(longest, e.Watch(goal))
	}
	return min(longest, longestProbation)
}

// passedProbation counts from when the failed tasks were all replaced. Where a lack of capacity
// keeps that from happening, a long calm at the timeout will do.
func (e *Evidence) passedProbation(goal Goal, now time.Time) bool {
	probation, calmSince := e.probation(goal), e.recovered
	switch {
	case probation == 0:
		return e.failedTasks() == 0 || !calmSince.IsZero()
	case e.Readings.blind():
		calmSince = e.fullSince // any dip may have been a crash
	case calmSince.IsZero() && e.overdue(goal, now):
		calmSince, probation = e.lastFailed, watchAllowance
	}
	return !calmSince.IsZero() && now.Sub(calmSince) >= probation
}

// Failure is a task that ran for Lived, and failed Ago.
type Failure struct{ Lived, Ago time.Duration }

// IsCrashLoop reports whether the tasks that run now are likely to fail as those before them did: as many have
// lately failed as fail a release, and nothing has outlived them since. failures is oldest first.
func IsCrashLoop(failures []Failure, running int) bool {
	const replacement = time.Minute // how long a task takes to start
	threshold := max(defaultMaxFailedTasks, (running+9)/10)
	if len(failures) < threshold {
		return false
	}
	last := failures[len(failures)-1]
	round := replacement + min(last.Lived+last.Lived/10, longestProbation)
	return last.Ago < round && failures[len(failures)-threshold].Ago < time.Duration(threshold)*round
}
