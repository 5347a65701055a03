// Package rollout holds the plain facts about a service's deployments that the other decisions share.
package rollout

import (
	"fmt"
	"strings"
	"time"
)

// Period is a stretch of AWS's time. It has not ended if To is zero.
type Period struct{ From, To time.Time }

// Overlaps reports whether any of the period lies between two times.
func (p Period) Overlaps(from, to time.Time) bool {
	return p.From.Before(to) && (p.To.IsZero() || p.To.After(from))
}

// Limits is what a service's controller can and cannot do. Each field names one fact.
type Limits struct {
	BlueGreen bool
	// SingleDeployment means that a deployment in flight must end before the next can start.
	SingleDeployment bool
	// RecordsRollbacks means that a deployment has a description, which says whether it is a revert.
	RecordsRollbacks bool
	// Overrides means that one deployment can have its own traffic steps, hooks and alarms.
	Overrides bool
	// RollsBackLate means that AWS may show a deployment as failed before it begins to roll it back.
	RollsBackLate bool
	// SelfReverts means that AWS rolls back a deployment that it finds to have failed.
	SelfReverts bool
	// Alarms means that a CloudWatch alarm makes AWS roll back.
	Alarms bool
	// Express means that ECS manages the service's load balancer and deployment configuration.
	Express bool
	// Lattice means that VPC Lattice checks the tasks' health, which only ECS reads.
	Lattice bool
	// Pauses means that a deployment pauses with its new tasks running.
	Pauses, PausesBeforeTraffic bool
	// Shift is the planned time for moving traffic, and Keep is how long the old tasks then stay.
	Shift, Keep time.Duration
}

// Planned is the time that a deployment waits by design, before it counts as done.
func (l Limits) Planned(untilFinished bool) time.Duration {
	if untilFinished {
		return l.Shift + l.Keep
	}
	return l.Shift
}

// AfterRelease says what may still happen while a release keeps its old tasks, or gives "".
func (l Limits) AfterRelease(ignoresAlarms bool) string {
	if l.Keep == 0 {
		return ""
	}
	alarm := "no alarm will roll back"
	if l.Alarms && !ignoresAlarms {
		alarm = "an alarm can still roll back"
	}
	return fmt.Sprintf(". The old tasks stay for up to %s; until then rollback takes seconds, and %s", Duration(l.Keep), alarm)
}

// AfterRevert says what may still happen while a revert keeps the tasks that it replaced.
func (l Limits) AfterRevert() string {
	const stay = "; the other tasks stay for a while, with no traffic"
	if l.Alarms && !l.Overrides {
		return stay + ". During that bake time, a new alarm would make ECS return to them"
	}
	return stay
}

// BeforeCompletion says what may still happen to a rolling deployment that ECS has yet to complete, or gives "".
func (l Limits) BeforeCompletion() string {
	if !l.Alarms {
		return ""
	}
	return ". Until ECS ends its bake time, an alarm can still roll this deployment back"
}

// InFlight is a deployment that has not ended. Revisions are ARNs.
type InFlight struct {
	// Revision is where it heads, and From is where AWS's own rollback leads. Either may be unknown.
	ID, Revision, From string
	// Moved means that it has all the traffic, and only keeps the old tasks.
	Moved bool
	// Drained means that a rolling deployment's tasks are all healthy, and the old ones only drain.
	Drained bool
	// Reverting means that AWS is taking it back to From. RollbackID is CodeDeploy's deployment for that.
	Reverting  bool
	RollbackID string
	// Failed means that AWS gave up on it, and left it in place. Aborted means that someone asked for that.
	Failed, Aborted bool
	Paused          bool
	// Running counts its tasks.
	Running int
	// Restores is the revision that it reverts to, and Forward means that it is no revert. Both come
	// from a description of ours.
	Restores string
	Forward  bool
	// Displaced is the revision of an unfinished deployment that it replaced.
	Displaced string
}

// Advancing reports whether the deployment is still on its way to its revision.
func (f *InFlight) Advancing() bool { return f != nil && !f.Moved && !f.Stopped() }

// Stopped reports whether AWS has given up on the deployment, or is taking it back.
func (f *InFlight) Stopped() bool { return f.Failed || f.Reverting }

func (f *InFlight) String() string {
	if f.Revision == "" {
		return "deployment " + f.ID
	}
	return fmt.Sprintf("deployment %s of %s", f.ID, Name(f.Revision))
}

// Name gives a revision's family:N.
func Name(revision string) string { return revision[strings.LastIndexByte(revision, '/')+1:] }

// Duration writes a duration without its zero parts.
func Duration(d time.Duration) string {
	text := d.Round(time.Second).String()
	if trimmed, ok := strings.CutSuffix(text, "m0s"); ok {
		text = trimmed + "m"
	}
	if trimmed, ok := strings.CutSuffix(text, "h0m"); ok {
		text = trimmed + "h"
	}
	return text
}

// DigestsDiffer reports whether some container is known to have run two different images.
func DigestsDiffer(a, b map[string]string) bool {
	for container, digest := range a {
		if other := b[container]; digest != "" && other != "" && other != digest {
			return true
		}
	}
	return false
}
