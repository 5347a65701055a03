package verdict

import "time"

// The sources that every rollout has. Any other has its Terms.
const (
	// Service is the read of the service, and Stages that of a blue/green deployment's progress.
	Service = "service"
	Stages  = "stages"
	// Tasks is the sweep of stopped tasks, and Health what the checks say of the running ones.
	Tasks  = "stopped tasks"
	Health = "task health"
)

const (
	// unavailableAfter is how long a source may fail before the verdict does without it.
	unavailableAfter = 15 * time.Second
	// longestGap is how long evidence that the verdict cannot do without may stay unreadable.
	longestGap = 2 * time.Minute
)

// Status is what a source says of the release.
type Status int

const (
	// Unread means that the source has not been asked.
	Unread Status = iota
	Passing
	Failing
	// Pending means that the source cannot tell yet. It holds back the verdict and the timeout, so a
	// source must put its own end to it.
	Pending
	// Unavailable means that the read failed.
	Unavailable
	// Warning and Abstaining let the release go on, and do not say that it has passed.
	Warning
	Abstaining
)

// Reading is one answer of one source.
type Reading struct {
	Source string
	Status Status
	// Causes says why the source is Failing, Warning or Unavailable. From Tasks it has each newly failed task.
	Causes []Cause
	// Warnings go with the result if this is the source's last reading, and the release is done.
	Warnings []string
	// Refused means that AWS answered an Unavailable read, and would answer another the same.
	Refused bool
	// Gone means that the answer was that there is no such service.
	Gone bool
	// Interim means that the verdict still waited for something else, so that this is no last look.
	Interim bool
	// Detail has the figures of a Passing source, or why a Pending or Abstaining one has no verdict.
	Detail string
	// Suspects means that a Pending source sees the first signs of a failure.
	Suspects bool
	// Final means that the source has no more to say, and is not read again.
	Final bool
	// Next, if set, is our time at which the source will have more to say.
	Next time.Time

	// Unexplained, from Tasks, counts the stopping tasks for which ECS has given no reason yet.
	Unexplained int
	// At, from Tasks, is AWS's time of the reply.
	At time.Time
	// OldServing, from Health, means that some old task has not been told to stop.
	OldServing bool
}

func (r Reading) cause() Cause {
	if len(r.Causes) == 0 {
		return Cause{Kind: Check, Text: r.Source + " failed"}
	}
	return r.Causes[len(r.Causes)-1]
}

// source is a source's latest reading, and how its reads have gone.
type source struct {
	Reading
	// fresh means that it was read at the latest look.
	fresh bool
	// failingSince, failingFor and refusals tell of the reads that have failed in a row.
	failingSince time.Time
	failingFor   time.Duration
	refusals     int
}

func (s source) add(now time.Time, r Reading) source {
	next := source{Reading: r, fresh: true}
	if r.Status != Unavailable {
		return next
	}
	next.failingSince, next.refusals = since(s.failingSince, true, now), s.refusals
	next.Suspects = s.Suspects // a failed read clears nothing
	next.failingFor = now.Sub(next.failingSince)
	if r.Refused {
		next.refusals++
	}
	return next
}

// unavailable is the one rule for missing evidence: a refusal, or failures for a while.
func (s source) unavailable() bool { return s.Refused || s.failingFor >= unavailableAfter }
