package history

import (
	"cmp"
	"slices"
	"time"
)

// provenAfter is how long a release must serve to count as good, though nobody saw its checks pass.
const provenAfter = 24 * time.Hour

// StandingRelease is one content that served, from the deployment that brought it to the latest that ran it.
type StandingRelease struct {
	First, Latest *Entry
	Judgement     Judgement
	// Left means that a revert from it began, and is in flight or was overtaken.
	Left bool
	// Idle means that none of its deployments ran a task.
	Idle bool
	// Unconfirmed means that the checks which nobody asked for never gave their verdict. The release is good all the
	// same, except as the measure of a later release's traffic.
	Unconfirmed bool
	// proven means that it served for a day.
	proven bool
}

// Good reports whether nothing is known against the release.
func (r StandingRelease) Good() bool {
	return r.Judgement != Failed && r.Judgement != Unjudged && !r.Left
}

// Standing is what is left of a history once every revert in it is taken into account.
type Standing struct {
	// Stack holds the releases that nobody went back from, oldest first. The last one serves.
	Stack []StandingRelease
	// Attempt is the newest deployment of a new content, however it ended.
	Attempt *Entry
	// Attempts holds all such deployments, oldest first.
	Attempts []*Entry
	// Undone means that the newest attempt failed, or that someone went back from it.
	Undone bool
	// Revert is the newest deployment, if that is a revert that has served or is in flight.
	Revert *Entry

	// unpopped is the stack as it would be had the last release, of an earlier content, been new.
	unpopped []StandingRelease
	// popped is the stack as it was before the last return, if that may have been an accident.
	popped []StandingRelease
}

// Replay treats the history as a stack. A new release is pushed, and one that is already there
// pops all above it: A B C B leaves A B. So a release that anyone went back from is gone, with no
// tag to store.
func (h History) Replay() Standing {
	var s Standing
	var left Ending
	for i := range h.Entries {
		s.add(&h.Entries[i], left)
		left = h.Entries[i].Ending
	}
	prove(s.Stack, h.Now)
	prove(s.unpopped, h.Now)
	if s.unpopped != nil && !top(s.unpopped).Good() {
		s.unpop()
		s.Undone = s.Undone && s.Attempt != top(s.Stack).First
	}
	return s
}

// add replays one deployment. left is how the one before it ended.
func (s *Standing) add(entry *Entry, left Ending) {
	alive := entry.Ending == Served || entry.Ending == InFlight
	if s.unpopped != nil && alive && !entry.Forward && entry.Reruns(s.unpopped[len(s.unpopped)-2].Latest) {
		s.unpop() // the release of an earlier content is being reverted
	}
	at, serving := s.Find(entry), len(s.Stack)-1
	if entry.Down {
		at = -1 // its tag may have moved, so the same content may well have been good before
	}
	reverts := at >= 0 && s.reverts(entry, at, left)
	if s.Revert = nil; reverts && alive {
		s.Revert = entry
	}
	isNew := at < 0 || (at < serving && entry.Forward && entry.Ending != Served)
	if isNew {
		s.Attempt, s.Attempts = entry, append(s.Attempts, entry)
	}
	switch {
	case entry.Ending == Served && at < 0:
		s.Stack, s.Undone, s.unpopped, s.popped = append(s.beneath(entry), newRelease(entry)), false, nil, nil
	case entry.Ending == Served:
		s.returnTo(at, entry)
	case reverts && at < serving:
		s.Stack[serving].Left = entry.Ending == InFlight || entry.Ending == Overtaken
	case entry.Ending != InFlight:
		// A restart that failed has undone nothing.
		s.Undone = s.Undone || isNew || (at == serving && entry.Revision != s.Stack[at].Latest.Revision)
	}
}

// beneath gives the stack on which a deployment that is not in it lands. Going back to a revision that the
// last return had left undoes that return, as when Terraform has put its placeholder back.
func (s *Standing) beneath(entry *Entry) []StandingRelease {
	at := slices.IndexFunc(s.popped, func(r StandingRelease) bool { return entry.Reruns(r.Latest) })
	if entry.Forward || at < len(s.Stack) {
		return s.Stack
	}
	return append(s.Stack, s.popped[len(s.Stack):at]...)
}

// reverts reports whether a deployment of the release at this place in the stack is a revert to it.
func (s *Standing) reverts(entry *Entry, at int, left Ending) bool {
	release := s.Stack[at]
	switch {
	case entry.Restores != "":
		return true
	case entry.Forward || (!entry.Reruns(release.First) && !entry.Reruns(release.Latest)):
		return false
	}
	return at < len(s.Stack)-1 || left == Overtaken || left == GaveUp
}

// returnTo replays a further deployment of a release in the stack.
func (s *Standing) returnTo(at int, entry *Entry) {
	switch pops := at < len(s.Stack)-1; {
	case pops && entry.Forward:
		s.unpopped = append(slices.Clone(s.Stack), newRelease(entry))
	case pops:
		s.unpopped = nil
	case s.unpopped != nil:
		top(s.unpopped).add(entry)
	}
	if at < len(s.Stack)-1 {
		if s.popped = nil; entry.Restores == "" && top(s.Stack).Good() {
			s.popped = slices.Clone(s.Stack)
		}
		s.Stack, s.Undone = s.Stack[:at+1], true
		s.Stack[at].Judgement = cmp.Or(s.Stack[at].Judgement, Passed) // someone chose to return to it
	}
	s.Stack[at].add(entry)
}

func (s *Standing) unpop() {
	s.Stack, s.unpopped, s.popped = s.unpopped, nil, nil
	if s.Attempt == nil || !s.Attempt.Time.After(top(s.Stack).First.Time) {
		s.Attempt = top(s.Stack).First
		s.Attempts = append(s.Attempts, s.Attempt)
	}
}

// Return gives the release that serves, if that brought an earlier content back and so counts as a way
// back, with the last deployment of the release that it replaced. Else both are nil.
func (s Standing) Return() (release, replaced *Entry) {
	if s.unpopped == nil {
		return nil, nil
	}
	return top(s.unpopped).First, s.unpopped[len(s.unpopped)-2].Latest
}

func newRelease(entry *Entry) StandingRelease {
	return StandingRelease{First: entry, Latest: entry, Judgement: entry.Judgement, Idle: entry.Idle, Unconfirmed: entry.Tags.Unconfirmed}
}

// add takes a further deployment of the same content. Once the content has passed, only a failure
// counts against it. Once it has failed, only a new revision that passes clears it.
func (r *StandingRelease) add(entry *Entry) {
	judgedAnew := entry.Forward && entry.Revision != r.Latest.Revision
	switch {
	case entry.Judgement == Failed, entry.Judgement == Passed && judgedAnew:
		r.Judgement = entry.Judgement
	case r.Judgement == Unknown && entry.Judgement == Passed:
		r.Judgement = Passed
	}
	if entry.Judgement == Passed && judgedAnew && !entry.Tags.Unconfirmed {
		r.Unconfirmed = false
	}
	r.Latest, r.Left, r.Idle = entry, false, r.Idle && entry.Idle
}

// prove passes the unjudged releases that served for a day.
func prove(stack []StandingRelease, now time.Time) {
	until := now
	for i := len(stack) - 1; i >= 0; i-- {
		release := &stack[i]
		began := cmp.Or(release.First.Time, release.First.Registered)
		release.proven = !began.IsZero() && until.Sub(began) >= provenAfter
		if release.proven && release.Judgement != Failed {
			release.Judgement, release.Unconfirmed = Passed, false
		}
		until = cmp.Or(began, until)
	}
}

// Find gives the place in the stack of the entry's release, or -1.
func (s Standing) Find(entry *Entry) int {
	for at, release := range slices.Backward(s.Stack) {
		if release.First.SameRelease(entry) || release.Latest.SameRelease(entry) {
			return at
		}
	}
	return -1
}

// Serving gives the release that serves, or nil.
func (s Standing) Serving() *StandingRelease {
	if len(s.Stack) == 0 {
		return nil
	}
	return top(s.Stack)
}

// Under gives the place of the last good release under this place, or -1. A release that never ran a task
// has shown nothing, so it is the answer only if no other is.
func (s Standing) Under(at int) int {
	idle := -1
	for at--; at >= 0; at-- {
		switch release := s.Stack[at]; {
		case !release.Good():
		case release.Idle:
			idle = max(idle, at)
		case release.Latest.Readable() || idle < 0:
			return at
		default:
			return idle
		}
	}
	return idle
}

func top(stack []StandingRelease) *StandingRelease { return &stack[len(stack)-1] }
