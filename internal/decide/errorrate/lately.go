package errorrate

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

// This file looks at a service's own last minutes, with no release to compare them with.

const (
	// A service is failing if its last failingMinutes were each at failingRate, with fewestErrors between them.
	failingMinutes = 2
	fewestErrors   = 10
)

// Lately counts the errors of each minute before a release that would begin now. They are given as New. A
// minute has no count while many of its requests may yet prove to have had no answer.
func Lately(r traffic.Timeline) []Minute {
	r.Full = r.Began
	counter, minutes := newCounter(r, r.Window().Before), make([]Minute, len(r.Minutes))
	for i, m := range r.Minutes {
		m.New, m.Old = m.Old, traffic.Load{}
		if minutes[i] = counter.settled(m); m.New != (traffic.Load{}) && !r.IsSettled(m) {
			minutes[i] = counter.unsettled(m)
		}
		if open := (Count{m.New.Requests, counter.gap(m.New) - minutes[i].Unanswered}); open.Rate() >= failingRate && !counter.isFinal(m) {
			minutes[i] = Minute{Start: m.Start}
		}
	}
	return minutes
}

// Failing reports whether a service still fails too many requests, and gives their count. Minutes that all
// began before since may be those of a release that has gone.
func Failing(minutes []Minute, since time.Time) (Count, bool) {
	const reach = failingMinutes + int(latestAnswers/time.Minute) + 2
	recent := slices.DeleteFunc(slices.Clone(traffic.Last(minutes, reach)), func(m Minute) bool { return m.New.Requests == 0 })
	// The newest minute's errors may be still to come, so a run may end one minute earlier.
	for end := max(failingMinutes, len(recent)-1); end <= len(recent); end++ {
		run := recent[end-failingMinutes : end]
		count := Result{}.Compare(run...).New
		if !slices.ContainsFunc(run, func(m Minute) bool { return m.New.Rate() < failingRate }) && count.Errors >= fewestErrors && !run[len(run)-1].Start.Before(since) {
			return count, true
		}
	}
	return Count{}, false
}
