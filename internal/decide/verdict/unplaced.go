package verdict

import (
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// longestUnplaced is how long a service may be down for want of room for its new tasks.
const longestUnplaced = 2 * time.Minute

// HasNoTask reports whether a rollout has left its service with no task, running or starting.
func (o Observation) HasNoTask() bool {
	return o.Phase == Rolling && o.Required > 0 && o.Running+o.Pending+o.Old == 0
}

// downUnplaced does not wait for the timeout, since no old task serves meanwhile. A revert does wait, as does the
// release of a service that was down already: neither has anything better to turn to.
func (e *Evidence) downUnplaced(goal Goal, now time.Time) (Cause, bool) {
	if goal.Persistent || goal.WasDown || e.unplacedSince.IsZero() || e.Readings.Status(Service) == Unavailable || now.Sub(e.unplacedSince) < longestUnplaced {
		return Cause{}, false
	}
	return Cause{Kind: Unplaced, Text: "the service is down: no old task runs, and no new task could be placed for " + rollout.Duration(longestUnplaced)}, true
}
