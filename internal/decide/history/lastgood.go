package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Doubt says how much it takes to trust the release that serves, when the same content is released again.
type Doubt int

const (
	// DoubtTagged distrusts it only where a tag says that it failed, or was never judged.
	DoubtTagged Doubt = iota
	// DoubtUntagged also distrusts a revision that has no tags to say either way.
	DoubtUntagged
	// DoubtSet distrusts it because the set of services that it was released with never finished.
	DoubtSet
)

// Question asks for the last good release.
type Question struct {
	// Repeats means that the release to undo has the same content as the one that serves.
	Repeats bool
	// Blamed means that the release to undo was itself found to be bad.
	Blamed bool
	Doubt  Doubt
}

// Answer is the release to go back to. Its Latest is nil if none is known to have served.
type Answer struct {
	StandingRelease
	// Skipped is the release that serves, if that was passed over.
	Skipped *StandingRelease
}

// Revision gives the ARN to go back to, or "".
func (a Answer) Revision() string {
	if a.Latest == nil {
		return ""
	}
	return a.Latest.Revision
}

// LastGood gives the release to which a failure of the next deployment goes back. That is the one
// that serves, unless it is down, a revert is leaving it, or it is an earlier try of the same release.
func (h History) LastGood(q Question) Answer {
	s := h.settled().Replay()
	if s.unpopped != nil && q.distrusts(*top(s.unpopped)) {
		s.unpop()
	}
	serving := s.Serving()
	switch {
	case serving == nil && h.runsInFlight():
		return Answer{StandingRelease: newRelease(h.Heading())} // better than nothing to go back to
	case serving == nil:
		return Answer{}
	case s.Revert != nil && s.Revert.Ending == InFlight:
		return Answer{StandingRelease: s.Stack[s.Find(s.Revert)]}
	}
	if serving.Left || serving.Latest.Down || q.distrusts(*serving) {
		if under := s.Under(len(s.Stack) - 1); under >= 0 && s.Stack[under].Latest.Readable() {
			return Answer{StandingRelease: s.Stack[under], Skipped: serving}
		}
	}
	return Answer{StandingRelease: *serving}
}

// distrusts reports whether the release that serves is an earlier try of the release to undo.
func (q Question) distrusts(serving StandingRelease) bool {
	first, latest := serving.First, serving.Latest
	switch {
	case !q.Repeats:
		return false
	case serving.Judgement == Failed || serving.Judgement == Unjudged:
		return true
	case serving.Unconfirmed && (q.Blamed || q.Doubt >= DoubtUntagged):
		return true
	case serving.proven:
		return false
	case q.Doubt == DoubtSet && first.Revision == latest.Revision:
		return true
	case q.Doubt == DoubtSet && first.Tags.Set != "":
		return first.Tags.Set == latest.Tags.Set
	}
	return serving.Judgement == Unknown && q.Doubt >= DoubtUntagged
}

// settled counts a rolling deployment that only drains as one that has served.
func (h History) settled() History {
	if h.Heading() != nil && h.InFlight.Drained {
		h.Entries = slices.Clone(h.Entries)
		h.Heading().Ending = Served
	}
	return h
}

// Serving gives the release that has the traffic, good or not, or nil.
func (h History) Serving() *StandingRelease { return h.settled().Replay().Serving() }

// JustFinished reports whether the serving release is so recent that its job may have ended only now.
func (h History) JustFinished() bool {
	serving := h.Serving()
	return serving != nil && h.IsRecent(cmp.Or(serving.Latest.Ended, serving.Latest.Time))
}

// IsRecent reports whether a job that did something at this time may have ended only now.
func (h History) IsRecent(t time.Time) bool { return h.Now.Sub(t) < time.Hour }

func (h History) runsInFlight() bool {
	return h.InFlight.Advancing() && h.InFlight.Running > 0 && h.Heading() != nil
}

// Reverting reports whether the deployment in flight is a revert: AWS's own, or a new deployment.
func (h History) Reverting() bool {
	if h.InFlight == nil {
		return false
	}
	revert := h.Replay().Revert
	return h.InFlight.Reverting || h.InFlight.Restores != "" || (revert != nil && revert.ID == h.InFlight.ID)
}

// MayReturn reports whether the newest deployment may count as a new release only for want of older records:
// it is of a copy, or of a revision that newer ones have followed.
func (h History) MayReturn() bool {
	last := h.Replay().Attempt
	return last != nil && last == &h.Entries[len(h.Entries)-1] && !last.Forward && last.Readable() && (last.Tags.Copy ||
		slices.ContainsFunc(h.Entries, func(e Entry) bool { return e.Registered.After(last.Registered) }))
}

// Warning says what is known against a release that serves or is gone back to, or gives "".
func (r StandingRelease) Warning() string {
	switch r.Judgement {
	case Failed:
		return rollout.Name(r.Latest.Revision) + " had failed after AWS called it a success, and was left serving"
	case Unjudged:
		return rollout.Name(r.Latest.Revision) + " was never judged: the job that released it has not finished its watch or its verify steps"
	}
	return ""
}

// WhySkipped says why a release that serves is no place to go back to.
func (r StandingRelease) WhySkipped() string {
	switch name := rollout.Name(r.Latest.Revision); {
	case r.Latest.Down:
		return name + " has no healthy task, so it is passed over"
	case r.Left:
		return name + " was being rolled back, so it is passed over"
	case r.Judgement == Failed:
		return name + " is this same release, which had failed before"
	default:
		return name + " is this same release, from a job that never reached its verdict"
	}
}

// Guess warns that a release was passed over though no tag speaks against it, or gives "".
func (r StandingRelease) Guess() string {
	if r.Judgement != Unknown || r.Left {
		return ""
	}
	return rollout.Name(r.Latest.Revision) + " has the same content and no tags to say that it ever passed, so the revert goes to the release before it"
}
