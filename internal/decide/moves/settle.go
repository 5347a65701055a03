package moves

import (
	"slices"
	"strings"
)

// RecordedRelease is a revision of a service, with the record that it holds.
type RecordedRelease struct {
	Revision string
	Record   map[string][]string
	// Undone means that the release has failed, or that someone went back from it. Left means that the
	// service has only just gone back from it.
	Undone, Left bool
}

// ServiceReleases is what a service serves, and what it has run.
type ServiceReleases struct {
	Serving RecordedRelease
	// Others holds the rest of its history, newest first.
	Others []RecordedRelease
	// Named means that a person chose what serves, which need not be an earlier release.
	Named bool
	// Doubted means that what serves has not passed its checks, so no task is moved forward to it.
	Doubted bool
}

// Listing is what the config says of a task.
type Listing int

const (
	Unlisted Listing = iota
	// Follows means that the task runs the service's revision, and Own that it has a template of its own.
	Follows
	Own
)

// Task is a scheduled task that runs the revision At.
type Task struct {
	Key, At string
	Listing Listing
	// Unfit means that the task overrides a container which the serving revision does not have.
	Unfit bool
}

// Settle gives the revision on which a task ends. A task that follows the service ends on what the service
// serves, whoever has moved either of them. Any other task leaves the releases that were undone.
func (s ServiceReleases) Settle(t Task) string {
	switch {
	case s.Doubted && !s.RunsUndone(t):
		return t.At
	case s.follows(t) && !t.Unfit:
		return s.Serving.Revision
	}
	to := t.At
	for _, release := range s.Others {
		if trail := release.Record[t.Key]; release.Undone && slices.Contains(trail, to) && !s.stands(t.Key, to) {
			to = trail[0]
		}
	}
	// A revision that no trail here passes through is from another service's release, or was set by a person.
	behind := s.stands(t.Key, to) || (s.Named && s.recorded(t.Key, t.At, func(RecordedRelease) bool { return true }))
	if trail := s.Serving.Record[t.Key]; len(trail) > 0 && behind {
		return trail[len(trail)-1]
	}
	return to
}

// follows goes by the config, or else by the records. A task that a later config has dropped follows no
// more, and neither does a task that someone has given another family.
func (s ServiceReleases) follows(t Task) bool {
	releases := s.all()
	if !slices.ContainsFunc(releases, func(r RecordedRelease) bool { return family(r.Revision) == family(t.At) }) {
		return false
	}
	if t.Listing != Unlisted {
		return t.Listing == Follows
	}
	for i, release := range releases {
		trail := release.Record[t.Key]
		if current := i == 0 || release.Left || (release.Undone && release.Revision == t.At); current && len(trail) > 0 {
			return trail[len(trail)-1] == release.Revision
		}
	}
	return false
}

// RunsUndone reports whether the task runs an undone release, or what such a release gave it.
func (s ServiceReleases) RunsUndone(t Task) bool {
	return slices.ContainsFunc(s.Others, func(r RecordedRelease) bool {
		return r.Undone && (r.Revision == t.At || (slices.Index(r.Record[t.Key], t.At) > 0 && !s.stands(t.Key, t.At)))
	})
}

// Strayed reports whether someone else has changed a task since the release that was just left moved it.
func (s ServiceReleases) Strayed(t Task) bool {
	left := slices.ContainsFunc(s.Others, func(r RecordedRelease) bool { return r.Left && len(r.Record[t.Key]) > 0 })
	return left && t.At != s.Serving.Revision && !s.recorded(t.Key, t.At, func(RecordedRelease) bool { return true })
}

// stands reports whether a release that was not undone has taken the task from or to this revision.
func (s ServiceReleases) stands(task, revision string) bool {
	return s.recorded(task, revision, func(r RecordedRelease) bool { return !r.Undone })
}

func (s ServiceReleases) recorded(task, revision string, by func(RecordedRelease) bool) bool {
	return slices.ContainsFunc(s.all(), func(r RecordedRelease) bool { return by(r) && slices.Contains(r.Record[task], revision) })
}

func (s ServiceReleases) all() []RecordedRelease {
	return append([]RecordedRelease{s.Serving}, s.Others...)
}

func family(revision string) string {
	name, _, _ := strings.Cut(revision, ":")
	return name
}
