package history

import (
	"cmp"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// This file adds to AWS's records what only our tags and descriptions know.

// Judgement is what became of the checks that follow AWS's own: a watch, or verify steps.
type Judgement int

const (
	// Unknown is of a revision with no tags of ours.
	Unknown Judgement = iota
	Passed
	// Unjudged means that the job which released it has not finished its checks.
	Unjudged
	// Failed means that it failed after AWS had called it a success.
	Failed
)

// Annotated gives the history with the tags taken into account. The other methods expect that.
func (h History) Annotated() History {
	h.Entries = slices.Clone(h.Entries)
	h.creditOvertaken()
	// Where ECS has never recorded a digest, the lack of one says nothing.
	telling := h.ScaledToZero || slices.ContainsFunc(h.Entries, func(e Entry) bool { return len(e.Digests) > 0 })
	var serving Entry
	for i := range h.Entries {
		entry := &h.Entries[i]
		entry.Forward = entry.Forward || entry.replacesOnPurpose(serving)
		ran := entry.Resolves && len(entry.Digests) > 0
		entry.Judgement, entry.Idle = h.judgementOf(i), (telling && entry.Unresolved && entry.Resolves) || (!ran && h.stayedAtZero(i))
		if h.isUnproven(i) || (entry.ID != "" && entry.Tags.Failed == entry.ID) {
			entry.Reason = "it failed after AWS had called it a success"
		}
		if entry.Ending == Served {
			serving = *entry
		}
	}
	return h
}

// stayedAtZero tells by tags that a deployment never ran a task: the service wanted none when it began, nor
// when the next replaced it. Within a day, a schedule may well have scaled it up and down again.
func (h History) stayedAtZero(i int) bool {
	entry, until, stillZero := h.Entries[i], h.Now, h.ScaledToZero
	if i+1 < len(h.Entries) {
		next := h.Entries[i+1]
		until, stillZero = cmp.Or(next.Time, next.Registered), next.Tags.Idle
	}
	return entry.Tags.Idle && stillZero && until.Sub(entry.Registered) < provenAfter
}

// creditOvertaken finds releases that had all the traffic when the next replaced them, during a
// bake or a drain. ECS records those as stopped, but the next one's tag names them, or it is their restart.
func (h History) creditOvertaken() {
	entries := h.Entries
	// ECS's own rollback leads past them all, back to its last success.
	passedOver := false
	for i := len(entries) - 1; i > 0; i-- {
		before, next := &entries[i-1], entries[i]
		if before.Ending != Overtaken {
			passedOver = passedOver && before.Ending != Served
			continue
		}
		// A tag that is older than the deployment tells of an earlier time.
		named := next.Tags.Previous == rollout.Name(before.Revision) && next.Registered.After(before.Time)
		restarted := next.Revision == before.Revision && (next.Ending == Served || before.HadTraffic)
		if h.isRolledBack(next) && (!named || !h.resumes(before, entries[i+1:])) {
			passedOver = true
		}
		if (named || restarted) && !passedOver {
			before.Ending = Served
		}
	}
}

// isRolledBack reports whether AWS's rollback of a deployment has ended.
func (h History) isRolledBack(entry Entry) bool {
	return entry.Ending == RolledBack && (h.InFlight == nil || h.InFlight.ID != entry.ID)
}

// resumes reports whether the first of the later deployments that AWS has not rolled back is of this release.
func (h History) resumes(release *Entry, later []Entry) bool {
	i := slices.IndexFunc(later, func(e Entry) bool { return !h.isRolledBack(e) })
	return i >= 0 && later[i].SameRelease(release)
}

// replacesOnPurpose recognises a deployment that was no revert: the first of a revision that was
// registered to replace the one that served, or one that a tag names.
func (e *Entry) replacesOnPurpose(serving Entry) bool {
	if serving.Tags.namesSuccessor(e) || e.namesItselfSuccessor(serving) {
		return true
	}
	named := e.Tags.Previous != "" && e.Tags.Previous == rollout.Name(serving.Revision)
	return named && !e.Tags.Copy && e.Registered.After(serving.Time)
}

func (h History) judgementOf(i int) Judgement {
	tags := h.Entries[i].Tags
	switch {
	case tags.Failed != "" || h.Entries[i].Down || h.isUnproven(i):
		return Failed
	case !tags.Copy && h.awaitsJudgement(i):
		return Unjudged
	case tags.Tracked:
		return Passed
	}
	return Unknown
}

func (h History) isUnproven(i int) bool {
	id := h.Entries[i].ID
	return id != "" && slices.ContainsFunc(h.Entries[i+1:], func(e Entry) bool { return e.Unproven == id })
}

// Earlier gives the family:N that served before the oldest entry, where a tag says so and nothing good
// lies under the release that serves. unrecorded means that AWS has no records of its own.
func (h History) Earlier(unrecorded bool) string {
	s := h.Replay()
	if len(s.Stack) == 0 {
		return ""
	}
	if first := s.Serving().First; unrecorded && len(s.Stack) > 1 && first.Tags.Copy {
		return first.Original // a copy is a revert, so its original served before what it replaces
	}
	if s.Under(len(s.Stack)-1) >= 0 && !unrecorded {
		return ""
	}
	return s.Stack[0].First.Tags.Previous
}
