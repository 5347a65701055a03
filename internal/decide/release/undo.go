package release

import "slices"

// Step is what a rollback does with one service.
type Step int

const (
	// Leave is for a service that the release did not change, or that has had another release since.
	Leave Step = iota
	// Undo goes back from the service's last release, unless that is undone already.
	Undo
	// UndoAgain goes back from what serves, even if the service's last release is undone.
	UndoAgain
	// UndoReturn goes to the release that the service had before this one brought an earlier content back.
	UndoReturn
	// Blocked means that a later release is rolling out over the one to undo.
	Blocked
	// Unplaced means that nothing tells whether the service was part of the release.
	Unplaced
)

// Rollback is the release to undo, with a step for each service.
type Rollback struct {
	Release Part
	Steps   []Step
}

// Rollback undoes the newest release of the named services. Once all of that is undone, again means the
// newest that still serves.
func (all Services) Rollback(again bool) Rollback {
	release := all.Newest()
	further := again && !all.keep(release)
	if further {
		release = all.newest(func(s ServiceHistory) []Part { return []Part{s.Serving} })
	}
	// A release that only brought earlier content back is a way back, and is not undone unasked.
	changes := slices.ContainsFunc(all, func(s ServiceHistory) bool { return s.Last().With(release) && !s.Returned })
	steps := make([]Step, len(all))
	for i, s := range all {
		last, serves := s.Last().With(release), s.Serving.With(release)
		switch {
		case last && again && (serves || !s.Undone):
			steps[i] = UndoAgain
		case last && s.Returned && changes:
			steps[i] = UndoReturn
		case last:
			steps[i] = Undo
		case serves && s.Undone:
			steps[i] = UndoAgain
		case serves:
			steps[i] = Blocked
		case s.Named && s.HasPast && (release.Time.IsZero() || (release.ID == "" && s.Last().ID == "" && !s.TookPart(release))):
			steps[i] = Unplaced
		}
	}
	return Rollback{release, steps}
}

// keep reports whether any service has yet to go back from the release.
func (all Services) keep(release Part) bool {
	return slices.ContainsFunc(all, func(s ServiceHistory) bool { return s.Keeps(release) && (!s.Undone || !s.Last().With(release)) })
}

// Way is a rollback command: the service that it names, and its flags.
type Way struct {
	Service             int
	Again, WholeRelease bool
}

// WayBack gives the command that takes back the services which keep a release. If every service has had a
// newer release, the command takes back only the first of them. It gives false if there is none.
func (all Services) WayBack(release Part) (Way, bool) {
	for _, again := range []bool{false, true} {
		for i, s := range all {
			if s.TookPart(release) && all.Only(s.Name).Rollback(again).Release.With(release) {
				return Way{Service: i, Again: again, WholeRelease: true}, true
			}
		}
	}
	i := slices.IndexFunc(all, func(s ServiceHistory) bool { return s.Keeps(release) })
	return Way{Service: i, Again: i >= 0 && all[i].Undone}, i >= 0
}
