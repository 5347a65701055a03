// Package release works out which services were released together, and which release a command means.
// Rollback, status and --image-from all ask it, with a config or without.
package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// deployedTogether is how close two deployments must be to count as one release, where no tag lists the services.
// One revision may go to staging, and to prod days later.
const deployedTogether = time.Hour

// Part is one service's share of a release. A release is named by any of its parts.
type Part struct {
	// ID is empty if the revision has no tag that gives one.
	ID, Revision string
	// Time is when it was deployed. It is zero if that is older than the history.
	Time, Registered time.Time
	// Lists names the release's services, unchanged ones too. It is empty for a service that was released
	// alone, and for a revision that was registered for other services.
	Lists []string
	// Unlisted means that the release had more services than Lists could name.
	Unlisted bool
	// Foreign means that the revision has no tags of ours.
	Foreign bool
}

// With reports whether two parts are of one release.
func (p Part) With(other Part) bool {
	same := p.Revision == other.Revision || (p.ID != "" && p.ID == other.ID)
	if p.HasMembers() || other.HasMembers() {
		return same && p.HasMembers() == other.HasMembers()
	}
	return same && (p.Time.IsZero() || other.Time.IsZero() || p.Time.Sub(other.Time).Abs() < deployedTogether)
}

func (p Part) began() time.Time { return cmp.Or(p.Time, p.Registered) }

// HasMembers reports whether the tags say that the release was of several services.
func (p Part) HasMembers() bool { return len(p.Lists) > 0 || p.Unlisted }

// ServiceHistory is what one service's history says of its releases.
type ServiceHistory struct {
	Name string
	// Named means that the command is about this service. The others only tell of its releases.
	Named bool
	// Parts holds the releases that changed the service, or tried to, oldest first.
	Parts []Part
	// Serving brought the content that serves, or to which a revert in flight leads.
	Serving Part
	// Undone means that the last of Parts has failed, or that someone has gone or is going back from it.
	Undone bool
	// Returned means that the last of Parts brought an earlier content back, which counts as a way back.
	Returned bool
	// RollingOut means that the last of Parts is still in flight.
	RollingOut bool
	// Passed is the release whose revision serves, if that has passed its checks. It may have changed nothing.
	Passed Part
	// Pending is a release that has registered a change for the service, and has not deployed it.
	Pending Part
	// HasPast means that the service has had more than one release, or that its history gave no answer.
	HasPast bool
}

// Of reads a history. partOf gives the part that a deployment is.
func Of(h history.History, partOf func(*history.Entry) Part) ServiceHistory {
	standing, pick := h.Replay(), h.Rollback(false, true)
	s := ServiceHistory{Undone: pick.Undone, HasPast: pick.Undone || pick.Target != nil || h.Unavailable}
	for _, attempt := range standing.Attempts {
		s.Parts = append(s.Parts, partOf(attempt))
	}
	if back, _ := standing.Return(); back != nil && !standing.Attempt.Time.After(back.Time) {
		s.Parts, s.Returned = append(s.Parts, partOf(back)), true
	}
	s.RollingOut = h.InFlight.Advancing() && h.Heading() == standing.Attempt
	serving := standing.Serving()
	if serving == nil {
		return s
	}
	if latest := serving.Latest; latest.Judgement == history.Passed && !latest.Tags.Copy {
		s.Passed = partOf(latest)
	}
	if revert := standing.Revert; revert != nil && revert.Ending == history.InFlight {
		serving, s.Undone = &standing.Stack[standing.Find(revert)], true
	}
	s.Serving = partOf(serving.First)
	return s
}

// Last gives the newest release that changed the service, or tried to.
func (s ServiceHistory) Last() Part {
	if len(s.Parts) == 0 {
		return Part{}
	}
	return s.Parts[len(s.Parts)-1]
}

// Keeps reports whether the service runs its part of a release, or is about to.
func (s ServiceHistory) Keeps(release Part) bool {
	return s.Serving.With(release) || (s.Last().With(release) && !s.Undone)
}

// TookPart reports whether a release changed the service, or tried to.
func (s ServiceHistory) TookPart(release Part) bool {
	return slices.ContainsFunc(s.Parts, release.With)
}

// Services is the named services, and any that may have been released with them.
type Services []ServiceHistory

// concerns reports whether a part of s belongs to a release of some named service.
func (all Services) concerns(s ServiceHistory, part Part) bool {
	return s.Named || slices.ContainsFunc(all, func(other ServiceHistory) bool { return other.Named && slices.Contains(part.Lists, other.Name) })
}

// Newest gives the last release that lists a named service, whichever services it changed.
func (all Services) Newest() Part {
	return all.newest(func(s ServiceHistory) []Part { return s.Parts })
}

func (all Services) newest(candidates func(ServiceHistory) []Part) (newest Part) {
	for _, s := range all {
		for _, part := range slices.Backward(candidates(s)) {
			if !all.concerns(s, part) {
				continue
			}
			if !part.began().Before(newest.began()) {
				newest = part
			}
			break // a history is in order, even where it has no times
		}
	}
	return newest
}

// Only gives the same services, of which just one is named.
func (all Services) Only(name string) Services {
	all = slices.Clone(all)
	for i := range all {
		all[i].Named = all[i].Name == name
	}
	return all
}

// passedSince reports whether a release that lists the service has been made since another, and has passed.
// That release had the service as it should be, even if it left the service unchanged.
func (all Services) passedSince(name string, release Part) bool {
	return slices.ContainsFunc(all, func(s ServiceHistory) bool {
		later := s.Passed.Registered.After(release.Time) && !s.Passed.With(release)
		return later && (s.Name == name || slices.Contains(s.Passed.Lists, name))
	})
}

// Outlived reports whether a release has passed since the last that changed the service, or tried to.
func (all Services) Outlived(name string) bool {
	return slices.ContainsFunc(all, func(s ServiceHistory) bool {
		return s.Name == name && !s.Last().Time.IsZero() && all.passedSince(name, s.Last())
	})
}
