package moves

import (
	"slices"
	"time"
)

// A trail is the revisions through which one release takes a scheduled task: the first is what it
// ran before, and the last is what it is to run. A record holds a release's trails, by task.

// Extend gives the trail of a task that runs at and is to run to. The trail that an earlier run left
// keeps its start, since the task may have moved along it already.
func Extend(trail []string, at, to string) []string {
	if len(trail) == 0 {
		trail = []string{at}
	}
	return slices.Compact([]string{trail[0], at, to})
}

// Family chooses which of a rule's targets move, from the families that they run: those of the
// family that is released, or else all, if they agree. It gives "" if they do not.
func Family(families []string, released string) string {
	if slices.Contains(families, released) {
		return released
	}
	if len(slices.Compact(slices.Clone(families))) == 1 {
		return families[0]
	}
	return ""
}

// Standalone is a scheduled task that is released with no service, and so has no history but the
// records on its own revisions.
type Standalone struct {
	At string
	// Last is the newest release of its family to name it, and Current the one that it runs.
	Last, Current Part
}

// Part is one task's part in such a release. It is zero if there is none.
type Part struct {
	ReleaseID string
	Time      time.Time
	Trail     []string
}

// Undo gives, for each task, the revision to go back to, or "". undone means that nothing of the
// last release is left to undo. Only then does again go further back.
func Undo(tasks []Standalone, again bool) (back []string, undone bool) {
	back, found := undoNewest(tasks, func(t Standalone) Part { return t.Last })
	if !found && again {
		back, _ = undoNewest(tasks, func(t Standalone) Part { return t.Current })
	}
	return back, !found
}

func undoNewest(tasks []Standalone, of func(Standalone) Part) (back []string, found bool) {
	var newest Part
	for _, task := range tasks {
		if part := of(task); len(part.Trail) > 1 && !part.Time.Before(newest.Time) {
			newest = part
		}
	}
	back = make([]string, len(tasks))
	for i, task := range tasks {
		if part := of(task); part.ReleaseID == newest.ReleaseID && slices.Index(part.Trail, task.At) > 0 {
			back[i], found = part.Trail[0], true
		}
	}
	return back, found
}
