package verdict

import (
	"fmt"
	"slices"
	"time"
)

// This file limits what a source may do to a release. A check that nobody asked for must do no harm.

// Terms limits a source's power over the verdict. The zero value suits a check that the user asked for.
type Terms struct {
	Check CheckName
	// Unasked gives way to a signal and to the timeout, and abstains if it cannot be read.
	Unasked bool
	// Unawaited may fail the release while something else takes time, and adds no time of its own.
	Unawaited bool
	// WarnOnly never fails the release.
	WarnOnly bool
}

// limit turns a reading that would overstep the terms into the source's last word.
func (t Terms) limit(s source) source {
	unreadable := s.Status == Unavailable && (s.Refused || s.failingFor >= longestGap)
	switch {
	case s.Status == Failing && t.WarnOnly:
		return source{Reading: Reading{Source: s.Source, Status: Warning, Causes: s.Causes, Final: true}}
	case unreadable && (t.Unasked || t.WarnOnly):
		why := s.cause().Text
		return source{Reading: Reading{
			Source: s.Source, Status: Abstaining, Detail: why, Final: true, Warnings: []string{fmt.Sprintf("not judged by %s: %s", s.Source, why)},
		}}
	}
	return s
}

// asked names the sources that the user asked for and that must pass, and unasked the others that are waited for.
func (g Goal) asked() []string   { return g.awaited(false) }
func (g Goal) unasked() []string { return g.awaited(true) }

func (g Goal) awaited(unasked bool) []string {
	return slices.DeleteFunc(slices.Clone(g.Sources), func(name string) bool {
		return g.Preliminary || g.Terms[name].Unawaited || g.Terms[name].Unasked != unasked
	})
}

// AwaitsSource reports whether the rollout has arrived, and a source has no answer yet.
func (e *Evidence) AwaitsSource(goal Goal) bool {
	return e.awaits(goal.asked()) || e.awaits(goal.unasked())
}

func (e *Evidence) awaits(sources []string) bool {
	return e.Arrived() && slices.ContainsFunc(sources, func(name string) bool {
		return e.Readings.Status(name) == Pending || e.Readings.Status(name) == Unavailable
	})
}

// awaitsUnasked holds until the timeout, and beyond it only for a source that sees signs of a failure.
func (e *Evidence) awaitsUnasked(goal Goal, now time.Time) bool {
	return e.awaits(goal.unasked()) && (now.Before(e.began.Add(goal.Timeout)) || e.Readings.suspects(goal))
}

// passesAsked reports whether the rollout would be done but for the unasked sources. Once a last look has
// shown that, it holds until something goes wrong.
func (e *Evidence) passesAsked(goal Goal, now time.Time) bool {
	switch {
	case goal.Preliminary || e.awaits(goal.asked()) || !e.holds(goal, Reading{Status: Passing}, now):
		return false
	case e.passedAsked:
		return true
	}
	return !e.Latest.Partial && e.holds(goal, e.Readings.Health(), now) && len(e.unconfirmed(goal, goal.asked(), now)) == 0
}

// OnlyUnaskedRemain reports whether the rollout has passed all that was asked for, and no other source sees
// a sign of failure.
func (e *Evidence) OnlyUnaskedRemain(goal Goal, v Verdict) bool {
	return e.passedAsked && !goal.Preliminary && !v.Ends() && !e.Readings.suspects(goal)
}
