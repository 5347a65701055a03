package release

import "slices"

// Spread says how far a release has reached, by the names of its services. A service that the release did
// not change, or that has had a later release, is in no list.
type Spread struct {
	// Ahead run their part or are about to, and RollingOut are those of them that are in flight.
	Ahead, RollingOut []string
	// Behind have gone back from their part, or never got it.
	Behind []string
}

// Apart reports whether the release has come to rest in only some of its services.
func (s Spread) Apart() bool { return len(s.Ahead) > 0 && len(s.Behind) > 0 && len(s.RollingOut) == 0 }

// Spread says where a release stands.
func (all Services) Spread(release Part) (spread Spread) {
	for _, s := range all {
		switch {
		case s.Keeps(release):
			if spread.Ahead = append(spread.Ahead, s.Name); s.RollingOut && s.Last().With(release) {
				spread.RollingOut = append(spread.RollingOut, s.Name)
			}
		case s.lacks(release) && !all.passedSince(s.Name, release):
			spread.Behind = append(spread.Behind, s.Name)
		}
	}
	return spread
}

// lacks reports whether the release had a change for the service, which runs something earlier.
func (s ServiceHistory) lacks(release Part) bool {
	at := slices.IndexFunc(s.Parts, release.With)
	if at < 0 {
		return s.Pending.With(release)
	}
	return !s.Returned && slices.ContainsFunc(s.Parts[:at], s.Serving.With)
}
