// Package start decides how a command begins: whether a release starts, resumes, waits or is
// refused, and which deployment wait, promote and abort act on.
package start

import (
	"fmt"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// Want is the release that was asked for.
type Want struct {
	// Revision is the ARN of a registered revision, if one was named.
	Revision string
	// Fingerprint and Commit tell whether another deployment is this same release.
	Fingerprint, Commit string
	// BasedOn is the serving revision from which the release was made, if it was.
	BasedOn                string
	Restart, SkipUnchanged bool
	// Checks means that this run judges the release beyond AWS's own checks.
	Checks bool
	// Compares means that the release is held against the traffic of the one before.
	Compares bool
	// Doubt is what the other services of a set cast on the release that serves.
	Doubt history.Doubt
	// FirstTry means that a serving revision with no tags is known to be another tool's, and no killed job's.
	FirstTry bool
}

// Question asks for the release to go back to, now that this one has ended for a cause. If its own checks
// have failed it, an earlier try may have been killed before they could.
func (w Want) Question(h history.History, cause verdict.Cause) history.Question {
	q := history.Question{Repeats: w.Repeats(h), Blamed: cause.BlamesRelease(), Doubt: w.Doubt}
	if w.Checks && q.Blamed && !w.FirstTry {
		q.Doubt = max(q.Doubt, history.DoubtUntagged)
	}
	return q
}

// EarlierTry gives the release that serves, if that is this same release and has never passed its checks.
func (w Want) EarlierTry(h history.History) *history.StandingRelease {
	if q := w.Question(h, verdict.Cause{Kind: verdict.Check}); q.Repeats {
		return h.LastGood(q).Skipped
	}
	return nil
}

// NeedsRecords reports whether AWS's records could change where this release goes back to or what it
// is compared with, or show that the read of the service is stale.
func (w Want) NeedsRecords(h history.History) bool {
	serving := h.Serving()
	switch {
	case w.Compares:
		return true
	case serving == nil || w.Restart || serving.Latest.Fingerprint != w.Fingerprint:
		return false
	case w.SkipUnchanged || w.Doubt != history.DoubtTagged:
		return true
	}
	return w.Checks || !serving.Good() || serving.Unconfirmed
}

// Situation is how the service stands.
type Situation struct {
	history.History
	Limits rollout.Limits
	// TagMoved means that the registry has another image behind a tag than the deployment of the same
	// content runs.
	TagMoved bool
	// Whole means that every desired task of the serving release runs, and that some task is healthy.
	Whole bool
}

// Kind is what to do next.
type Kind int

const (
	Start Kind = iota
	// Resume follows the deployment in flight, which is this same release.
	Resume
	Unchanged
	// Wait looks again in a moment. AwaitRevert follows the revert in flight to its end first.
	Wait
	AwaitRevert
	// EndWait ends the wait in which an earlier deployment only keeps its old tasks.
	EndWait
	Refuse
)

// Decision is a Kind and its reason.
type Decision struct {
	Kind   Kind
	Reason string
	// Verb is the command that a person could run about a refusal.
	Verb string
}

// Decide says whether a release has to start at all.
func Decide(want Want, s Situation) Decision {
	switch {
	case s.TagMoved:
	case want.IsInFlight(s):
		return Decision{Kind: Resume}
	case want.SkipUnchanged && want.alreadyServes(s):
		return Decision{Kind: Unchanged}
	}
	return Decision{Kind: Start}
}

// IsInFlight recognises this same release by its content. A missed match costs one more rollout, and a
// false one would be a lie, so anything known to differ rules it out.
func (w Want) IsInFlight(s Situation) bool {
	f, heading := s.InFlight, s.Heading()
	switch {
	case heading == nil || w.Restart || f.Stopped():
		return false
	case f.Moved && !heading.Down:
		return false
	case f.From == "" && f.Running == 0 && !s.Limits.SingleDeployment:
		return false // a first release that does not run is tried afresh, in case its cause was cured
	case w.Revision != "":
		return heading.Revision == w.Revision
	}
	return w.Matches(heading) && !s.Reverting()
}

// Matches reports whether a deployment has this release's content, and is of no other commit.
func (w Want) Matches(entry *history.Entry) bool {
	otherCommit := w.Commit != "" && entry.Tags.Commit != "" && entry.Tags.Commit != w.Commit
	return !w.Restart && entry.Fingerprint == w.Fingerprint && !otherCommit
}

// Repeats reports whether the release that serves has this release's content.
func (w Want) Repeats(h history.History) bool {
	serving := h.Serving()
	return serving != nil && w.Matches(serving.Latest)
}

func (w Want) alreadyServes(s Situation) bool {
	serving := s.Serving()
	switch {
	case serving == nil || !s.Whole || (s.InFlight != nil && !s.InFlight.Moved):
		return false
	case serving.Latest.Fingerprint != w.Fingerprint:
		return false
	case w.Revision != "" && w.Revision != serving.Latest.Revision:
		return false
	}
	q := w.Question(s.History, verdict.Cause{Kind: verdict.Check})
	q.Repeats = true
	return serving.Good() && s.LastGood(q).Skipped == nil
}

// Turn is how far the wait for a slot has come.
type Turn struct {
	// Ready means that only the write is left. Ending an earlier deployment's wait gives up its quick
	// rollback, so that waits until then.
	Ready bool
	// Checking means that the load balancer has yet to say whether the last release is healthy.
	Checking bool
	// Awaited and Ended are the deployments for which AwaitRevert and EndWait have been done.
	Awaited, Ended string
	TimedOut       bool
}

// Slot says whether a deployment may start now.
func Slot(want Want, s Situation, turn Turn) Decision {
	if refusal := want.wouldUndo(s); refusal.Kind == Refuse {
		return refusal
	}
	f := s.InFlight
	switch {
	case turn.Checking:
		return Decision{Kind: Wait} // a moment will show whether the last release is one to go back to
	case f == nil || f.Failed:
		return Decision{Kind: Start}
	case f.Moved && !turn.Ready:
		return Decision{Kind: Start}
	case s.Limits.SingleDeployment:
		return waitForGroup(f, turn)
	case f.Paused || f.Moved || turn.Awaited == f.ID:
		return Decision{Kind: Start}
	case s.Reverting():
		// Until a revert has ended, ECS has nothing good to roll back to.
		return Decision{Kind: AwaitRevert, Reason: "a rollback is in flight; waiting for its end"}
	}
	return Decision{Kind: Start} // ECS replaces the deployment in flight
}

func waitForGroup(f *rollout.InFlight, turn Turn) Decision {
	switch {
	case turn.TimedOut:
		return Decision{Kind: Refuse, Reason: fmt.Sprintf("%s is still active, and the group takes one at a time; wait for it, or abort it", f), Verb: "abort"}
	case !f.Moved:
		return Decision{Kind: Wait, Reason: fmt.Sprintf("waiting for %s, since the group takes one at a time", f)}
	case turn.Ended != f.ID:
		return Decision{Kind: EndWait, Reason: fmt.Sprintf("%s has all the traffic; ending the wait in which it keeps its old tasks", f)}
	}
	return Decision{Kind: Wait}
}

// wouldUndo keeps a restart, or a release made from what served, from silently undoing a release that
// someone else has made or is making.
func (w Want) wouldUndo(s Situation) Decision {
	previous := s.LastGood(history.Question{}).Latest
	if w.BasedOn == "" || previous == nil {
		return Decision{}
	}
	isBase := func(e *history.Entry) bool {
		return e.Revision == w.BasedOn || (e.Readable() && e.Original == originalOf(s.History, w.BasedOn))
	}
	if !isBase(previous) {
		return Decision{Kind: Refuse, Reason: fmt.Sprintf("this release was made from %s, but %s has been released since: run it again",
			rollout.Name(w.BasedOn), rollout.Name(previous.Revision))}
	}
	if heading := s.Heading(); w.Restart && s.InFlight != nil && !s.InFlight.Stopped() && (heading == nil || !isBase(heading)) {
		return Decision{Kind: Refuse, Reason: fmt.Sprintf("%s is in flight, and a restart would undo it; wait for it", s.InFlight), Verb: "wait"}
	}
	return Decision{}
}

func originalOf(h history.History, revision string) string {
	for _, entry := range h.Entries {
		if entry.Revision == revision && entry.Readable() {
			return entry.Original
		}
	}
	return rollout.Name(revision)
}
