package start

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// registeredTogether is how close in time two revisions with no tags must be, to count as one run's.
const registeredTogether = 30 * time.Second

// Member is one of several services that are released as one.
type Member struct {
	// Serving is the deployment that has the traffic, or nil. Repeats means that it has the wanted content.
	Serving *history.Entry
	Repeats bool
	// Unconfirmed is that of the release that serves.
	Unconfirmed bool
	// Resumed is the deployment in flight, if that is this same release.
	Resumed *history.Entry
	// Earlier holds the member's past deployments, where they have been read.
	Earlier []history.Entry
	// Revision is the ARN of the registered revision to release, if one was named.
	Revision string
}

// Doubts says, for each member, how far the release that it serves can be trusted. A job that was
// killed halfway leaves some members on a release that the others never finished. set is the hash
// of all that is wanted now.
func Doubts(set string, members []Member) []history.Doubt {
	allRepeat := !slices.ContainsFunc(members, func(m Member) bool { return !m.Repeats })
	doubts := make([]history.Doubt, len(members))
	for i, m := range members {
		switch {
		case !m.Repeats:
		case slices.ContainsFunc(members, func(other Member) bool { return other.lagsBehind(m.Serving, set) || other.leftUnconfirmed(m) }):
			doubts[i] = history.DoubtSet
		case allRepeat:
			doubts[i] = history.DoubtUntagged
		}
	}
	return doubts
}

// lagsBehind reports whether the member has yet to get its part of the release that another serves.
func (m Member) lagsBehind(released *history.Entry, set string) bool {
	switch {
	case m.Resumed != nil:
		return isOneRun(released, m.Resumed)
	case m.Repeats || (m.Serving != nil && m.Serving.Registered.After(released.Registered)):
		return false
	case slices.ContainsFunc(m.Earlier, func(e history.Entry) bool { return hasPassed(&e) && isOneRun(released, &e) }):
		return false // it has had its part, and someone has undone that since
	}
	return released.Tags.Set == set || released.Revision == m.Revision
}

// leftUnconfirmed reports whether a job was stopped before the member's verdict on the release that another serves.
func (m Member) leftUnconfirmed(other Member) bool {
	return m.Repeats && m.Serving != other.Serving && m.Unconfirmed && isOneRun(m.Serving, other.Serving)
}

func hasPassed(e *history.Entry) bool {
	return e.Ending == history.Served && e.Judgement == history.Passed
}

// IsPartOf reports whether a deployment belongs to the release of one of the others. Any may be nil. With no tags,
// they must also have begun within an hour, since one revision may go to another service days later.
func IsPartOf(entry *history.Entry, others []*history.Entry) bool {
	return entry != nil && slices.ContainsFunc(others, func(other *history.Entry) bool {
		if other == nil || other == entry || !isOneRun(entry, other) {
			return false
		}
		return entry.Tags.Release != "" || (!entry.Time.IsZero() && entry.Time.Sub(other.Time).Abs() < time.Hour)
	})
}

func isOneRun(a, b *history.Entry) bool {
	switch {
	case a.Revision == b.Revision:
		return true
	case a.Tags.Release != "" || b.Tags.Release != "":
		return a.Tags.Release == b.Tags.Release
	}
	return a.Registered.Sub(b.Registered).Abs() < registeredTogether
}
