// Package verdict decides, from plain values, whether a rollout is done, has failed, or needs
// more time. It does no I/O and reads no clock.
package verdict

import (
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Phase is where AWS says that a deployment stands.
type Phase int

const (
	// Unseen means that the read is older than the deployment.
	Unseen Phase = iota
	Rolling
	Paused
	// Moved means that the deployment has all production traffic, and only keeps the old tasks.
	Moved
	Complete
	// Stopped means that AWS gave up, and has not been seen to roll back.
	Stopped
	Reverting
	// Replaced means that someone else's deployment has taken over.
	Replaced
)

// PhaseOf gives the phase of a deployment in flight.
func PhaseOf(f *rollout.InFlight) Phase {
	switch {
	case f.Reverting:
		return Reverting
	case f.Failed:
		return Stopped
	case f.Moved:
		return Moved
	case f.Paused:
		return Paused
	}
	return Rolling
}

// InCharge reports whether the service is on its way to the deployment's revision, or has arrived.
func (p Phase) InCharge() bool { return p >= Rolling && p <= Complete }

// HasAllTraffic reports whether AWS calls the deployment a success.
func (p Phase) HasAllTraffic() bool { return p == Moved || p == Complete }

// Observation is one look at a deployment.
type Observation struct {
	Phase Phase
	// Cause holds AWS's words for Stopped, Reverting and Replaced.
	Cause Cause
	// Stage names a blue/green lifecycle stage or event.
	Stage string
	// AsOf is the latest of AWS's own times in the read of the service.
	AsOf time.Time
	// Partial means that some of the observation comes from earlier looks.
	Partial bool

	// Required is how many tasks must run: the desired count, or fewer with early success criteria.
	Required, Running, Pending int
	// Old counts the running tasks of other deployments, draining or not.
	Old int
	// FailedTasks is ECS's own count. It misses some crashes, and resets when a task runs.
	FailedTasks int
	// SaysStarted and SaysTrouble tell what the service's events have said since the last look.
	SaysStarted, SaysTrouble bool
	// Unplaced means that ECS last said that it could not place a task, and that none is provisioning.
	Unplaced bool
	// Shifting means that some production traffic has moved.
	Shifting bool

	// Returning means that this is AWS's rollback, to tasks that ran before we looked.
	Returning bool
	// Drains means that old tasks lose their traffic by being stopped, as in a rolling deployment.
	Drains bool
	// NoSignal means that AWS may never call the deployment complete.
	NoSignal bool
	// Unchecked means that AWS moves traffic before any health check has passed.
	Unchecked bool
	// Unguarded means that AWS goes on moving traffic to tasks that fail their health checks.
	Unguarded bool
	// Grace is how long ECS ignores a new task's failing health checks.
	Grace time.Duration
}

// NeedsTargets reports whether AWS's word counts only with healthy targets to bear it out.
func (o Observation) NeedsTargets() bool { return o.Unchecked || o.Unguarded }

func (o Observation) full() bool { return o.Phase != Unseen && o.Running >= o.Required }

func (o Observation) hasTraffic() bool {
	return o.Shifting || o.Phase.HasAllTraffic() || (o.Drains && o.Running > 0)
}
