package history

import (
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Pick is where a rollback goes: a Target with its Evidence, or a Doubt, or neither when the last
// release is already undone.
type Pick struct {
	Target          *Entry
	Evidence, Doubt string
	// Warning says what is known against the Target.
	Warning string
	// Undone means that the last release has failed or been rolled back. Again is then where --again leads.
	Undone bool
	Again  *Entry
}

// Rollback picks the target of a rollback. sameImages means that the tasks of Kept run the same
// images as those that serve.
func (h History) Rollback(again, sameImages bool) Pick {
	s := h.Replay()
	switch {
	case len(s.Stack) == 0:
		return Pick{Doubt: "no release of this service is known to have served"}
	case h.InFlight != nil && !h.InFlight.Moved && !h.repeatOnlyDrains(s):
		return h.pickInFlight(s, again)
	case h.Unavailable || (h.Unaccounted && !again):
		return Pick{Doubt: "the last release may be undone already"}
	case h.mayBeUnrecordedRevert(s):
		return Pick{Doubt: rollout.Name(s.Serving().Latest.Revision) + " has no tags of ours, so it may itself be a way back"}
	}
	if kept := h.Kept(); kept != nil && !sameImages {
		return Readable(kept, "its tasks served before, and still stand")
	}
	pick := s.below(len(s.Stack) - 1)
	switch {
	case !s.Undone:
		return pick
	case !again:
		return Pick{Undone: true, Again: pick.Target}
	}
	pick.Undone, pick.Again = true, pick.Target
	return pick
}

// repeatOnlyDrains recognises a rolling restart, or a job that ran twice, with no old task left to
// go back to.
func (h History) repeatOnlyDrains(s Standing) bool {
	heading := h.Heading()
	return h.InFlight.Drained && !s.Undone && heading != nil && s.Find(heading) == len(s.Stack)-1
}

func (h History) mayBeUnrecordedRevert(s Standing) bool {
	if f := h.InFlight; f == nil || !f.Moved || !h.Denied {
		return false
	}
	described := h.InFlight.Forward || h.InFlight.Restores != ""
	return !described && !s.Serving().Latest.Tags.Sealed
}

// Kept finds the previous deployment of an equal definition whose tasks a blue/green deployment still
// keeps. With a tag that moves and no digest on record, only those tasks tell the two releases apart.
func (h History) Kept() *Entry {
	f, s := h.InFlight, h.Replay()
	if f == nil || !f.Moved || s.Undone || f.From == f.Revision {
		return nil
	}
	for i, entry := range slices.Backward(h.Entries) {
		if entry.Revision != f.From || entry.Ending != Served {
			continue
		}
		if len(entry.Digests) == 0 && s.Find(&entry) == len(s.Stack)-1 && newRelease(&entry).Good() {
			return &h.Entries[i]
		}
		break
	}
	return nil
}

// pickInFlight follows a deployment that heads for an earlier release, since stopping it would restore
// the bad one. Any other is undone.
func (h History) pickInFlight(s Standing, again bool) Pick {
	f, heading, serving := h.InFlight, h.Heading(), len(s.Stack)-1
	at := -1
	if heading != nil {
		if at = s.Find(heading); heading.Forward && at < serving {
			at = -1 // a release, though of an earlier content
		} else if f.Aborted && heading.Restores == "" && at >= 0 {
			at = serving // another tool's way back, which someone chose not to take
		}
	}
	switch {
	case f.Reverting:
		return s.pickInRollback(f, at, again)
	case at < 0 || (at == serving && !s.Undone && !again && heading.Restores == ""):
		return s.atOrBelow(serving, fmt.Sprintf("it was the last to serve, and deployment %s has not succeeded", f.ID))
	case again:
		return s.below(at)
	case f.Failed:
		return Readable(s.Stack[at].Latest, "an earlier rollback to it did not finish")
	}
	return Readable(heading, fmt.Sprintf("deployment %s is already going back to it", f.ID))
}

// pickInRollback picks while AWS rolls back a deployment of the release at this place in the stack.
func (s Standing) pickInRollback(f *rollout.InFlight, at int, again bool) Pick {
	serving := len(s.Stack) - 1
	switch latest := s.Stack[serving].Latest; {
	case at >= 0 && at < serving:
		return s.below(at + 1) // AWS is undoing an earlier rollback
	case again:
		pick := s.below(serving)
		pick.Undone = true
		return pick
	case latest.Revision != f.From:
		return s.atOrBelow(serving, "it was the last to serve, though AWS's own rollback leads past it")
	}
	pick := Readable(s.Stack[serving].Latest, "AWS is already rolling back to it")
	pick.Undone, pick.Again = true, s.below(serving).Target
	return pick
}

// atOrBelow passes over a release that is not good or never ran, unless no better one is left to go to.
func (s Standing) atOrBelow(at int, evidence string) Pick {
	if pick := s.below(at); s.Under(at+1) != at && pick.Target != nil {
		return pick
	}
	return Readable(s.Stack[at].Latest, evidence)
}

// below picks the last good release under the one at this place in the stack.
func (s Standing) below(at int) Pick {
	name := rollout.Name(s.Stack[at].Latest.Revision)
	place := s.Under(at)
	switch {
	case at == 0:
		return Pick{Doubt: "no release before " + name + " is on record"}
	case place < 0:
		return Pick{Doubt: "every release on record before " + name + " failed, or was never judged"}
	}
	under := s.Stack[place]
	evidence := "the service's history shows that it served before " + name
	if under.Latest.FromTag {
		evidence = "a tag on " + name + " says that it served before"
	}
	for i, later := range s.Stack[place+1 : at+1] {
		if first := later.First; !first.Forward && !first.Registered.IsZero() && under.First.Registered.After(first.Registered) {
			return Pick{Doubt: fmt.Sprintf("%s served before %s but is newer, so it may be a release that someone went back from",
				rollout.Name(under.Latest.Revision), rollout.Name(later.Latest.Revision))}
		}
		if warning := later.Warning(); warning != "" && place+1+i < at {
			evidence += "; " + warning
		} else if later.Idle && place+1+i < at {
			evidence += "; " + rollout.Name(later.Latest.Revision) + " never ran a task"
		}
	}
	pick := Readable(under.Latest, evidence)
	if under.Idle {
		pick.Warning = rollout.Name(under.Latest.Revision) + " never ran a task, as at a desired count of 0, and no earlier release that did is left to go to"
	}
	return pick
}

// Readable picks an entry, or doubts it if it cannot be read: a rollback never steps over a release.
func Readable(entry *Entry, evidence string) Pick {
	switch {
	case entry.Revision == "":
		return Pick{Doubt: fmt.Sprintf("the revision of deployment %s, which served before, cannot be read", entry.ID)}
	case !entry.Readable():
		return Pick{Doubt: rollout.Name(entry.Revision) + ", which served before, has been deleted"}
	}
	return Pick{Target: entry, Evidence: evidence}
}

// WaysBack gives every release to which a revert or the next rollback could lead, however the
// deployment in flight ends: the one that serves, and those down to the last good one under it.
func (h History) WaysBack() (ways []*Entry) {
	s := h.Replay()
	places := []int{len(s.Stack) - 1}
	if heading := h.Heading(); heading != nil {
		places = append(places, s.Find(heading)) // it may itself be a revert
	}
	for _, at := range places {
		for _, release := range s.Stack[max(s.Under(at), 0) : at+1] {
			if release.Latest.Readable() {
				ways = append(ways, release.Latest)
			}
		}
	}
	return ways
}
