package verdict

import "slices"

// Readings holds the latest answer of each source, by name.
type Readings map[string]source

// Health is what the latest look knows of the new tasks' health.
func (r Readings) Health() Reading {
	s := r[Health]
	if s.Refused || (s.fresh && (s.Status != Unavailable || s.unavailable())) {
		return s.Reading
	}
	return Reading{}
}

// Status gives a source's latest answer.
func (r Readings) Status(source string) Status { return r[source].Status }

// Final reports whether a source has had its last word.
func (r Readings) Final(source string) bool { return r[source].Final }

// Warnings gives what a source's latest answer warns of.
func (r Readings) Warnings(source string) []string {
	if s := r[source]; s.Status == Warning {
		return []string{s.cause().Text + "; this check only warns"}
	}
	return r[source].Warnings
}

// Unavailable reports whether the verdict has stopped waiting for a source.
func (r Readings) Unavailable(source string) bool { return r[source].unavailable() }

// Refused reports whether reading a source again would be of no use.
func (r Readings) Refused(source string) bool { return r[source].Refused }

// blind reports whether stopped tasks cannot be read, so that the counts have to stand in for them.
func (r Readings) blind() bool { return r.Unavailable(Tasks) }

func (r Readings) suspects(goal Goal) bool {
	return slices.ContainsFunc(goal.unasked(), func(name string) bool { return r[name].Suspects && !goal.Terms[name].WarnOnly })
}
