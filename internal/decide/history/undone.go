package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// UnconfirmedSince gives the time since which only releases have served whose unasked checks never finished, or zero.
func (h History) UnconfirmedSince() (since time.Time) {
	for _, release := range slices.Backward(h.settled().Replay().Stack) {
		if !release.Unconfirmed {
			break
		}
		since = cmp.Or(release.First.Time, release.First.Registered)
	}
	return since
}

// UndonePeriods gives the times in which a release that no longer stands may have had traffic, oldest first.
func (h History) UndonePeriods() (periods []rollout.Period) {
	standing := h.Replay()
	for i := range h.Entries {
		entry := &h.Entries[i]
		if entry.Time.IsZero() || entry.Ending == InFlight || standing.Find(entry) >= 0 {
			continue
		}
		period := rollout.Period{From: entry.Time, To: entry.Ended}
		if entry.Ending != RolledBack && i+1 < len(h.Entries) {
			period.To = h.Entries[i+1].Ended // its tasks ran until the next deployment had replaced them
		}
		periods = append(periods, period)
	}
	return periods
}
