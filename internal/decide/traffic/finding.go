package traffic

import (
	"fmt"
	"slices"
)

// Outcome is what a rule says of a release.
type Outcome int

const (
	// Undecided means that more minutes are worth waiting for.
	Undecided Outcome = iota
	Passed
	Failed
	// Doubtful means that something looks wrong, and is not sure enough to fail the release.
	Doubtful
	// NotJudged means that no verdict is to be had.
	NotJudged
)

// Finding is a rule's outcome, with its figures or its reason.
type Finding struct {
	Outcome Outcome
	Text    string
	// Rising means that the last minutes point to a failure.
	Rising bool
}

// Sample is the minutes on which a release could pass.
type Sample struct {
	Minutes []Minute
	// Full counts the last of them, in which it had all the traffic.
	Full, Requests int
}

// Sample takes the minutes that are the new release's own.
func (r Timeline) Sample(minutes []Minute) Sample {
	s := Sample{Minutes: slices.DeleteFunc(slices.Clone(minutes), func(m Minute) bool { return !r.IsOwn(m) })}
	for _, m := range s.Minutes {
		if s.Requests += m.New.Requests; r.HasAll(m) {
			s.Full++
		}
	}
	return s
}

// Enough reports whether a release that has not failed can be said to have passed.
func (s Sample) Enough() bool { return len(s.Minutes) >= EarlyMinutes && s.Requests >= EnoughRequests }

// Complete reports whether more minutes would add nothing. A canary that was too small goes on at full traffic.
func (s Sample) Complete() bool {
	return s.Full >= WantedMinutes || (len(s.Minutes) >= WantedMinutes && s.Enough())
}

// Shortfall is the finding on a sample that is not enough, or not yet.
func (s Sample) Shortfall(final bool) Finding {
	had := fmt.Sprintf("the new release had %d requests in %d settled minutes", s.Requests, len(s.Minutes))
	if final {
		return Finding{Outcome: NotJudged, Text: "too little traffic: " + had}
	}
	return Finding{Text: "no verdict yet: " + had}
}
