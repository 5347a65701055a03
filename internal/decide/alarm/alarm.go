// Package alarm decides which CloudWatch alarms count against a release.
package alarm

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// lag is how long after a release has gone its last minutes can still make an alarm ring.
const lag = 3 * time.Minute

// State is what one read showed of an alarm.
type State struct {
	Name    string
	Ringing bool
	// Since is AWS's time at which it entered this state.
	Since time.Time
	// Reason is CloudWatch's explanation, which has the figures.
	Reason string
}

// Judge divides the alarms that ring into those that fail the release, and those that rang already. One fails it
// if it began with or after its first traffic, or in an undone try of the same content. A zero began means no
// traffic yet.
func Judge(states []State, began time.Time, tries []rollout.Period) (failing, already []State) {
	for _, s := range states {
		inTry := slices.ContainsFunc(tries, func(p rollout.Period) bool { return p.Overlaps(s.Since.Add(-lag), s.Since) })
		switch {
		case !s.Ringing:
		case inTry || (!began.IsZero() && !s.Since.Before(began)):
			failing = append(failing, s)
		default:
			already = append(already, s)
		}
	}
	return failing, already
}
