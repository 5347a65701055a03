package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// RecentEntries is how much of a journal two calls read.
const RecentEntries = namesPerCall + 1

// Undone is content that a revert, an abort or a rollback took out of service.
type Undone struct {
	Revision    string `json:"revision"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Commit      string `json:"commit,omitempty"`
}

// GoesBack reports whether the command was asked to undo a release.
func (e *Entry) GoesBack() bool { return e.Command == "rollback" || e.Command == "abort" }

// Undoing says who undid the entry's release, when and why, to follow the name of that release.
func (e *Entry) Undoing() string {
	text := fmt.Sprintf("reverted itself at %s, in a %s by %s", Timestamp(e.Time), e.Command, Who(e.By, e.Person))
	if e.GoesBack() {
		verb := map[string]string{"rollback": "rolled back", "abort": "aborted"}[e.Command]
		text = fmt.Sprintf("was %s by %s at %s", verb, Who(e.By, e.Person), Timestamp(e.Time))
	}
	if e.Reason != "" {
		text += " (" + e.Reason + ")"
	}
	return text
}

// Undoer gives the entry that last undid a revision, or nil. A job whose release a person undoes reports
// a revert too, so the person's entry wins.
func Undoer(entries []Entry, revision string) *Entry {
	var reverted *Entry
	for i := range entries {
		switch entry := &entries[i]; {
		case entry.Undid == nil || entry.Undid.Revision != revision:
		case entry.GoesBack():
			return entry
		default:
			reverted = cmp.Or(reverted, entry)
		}
	}
	return reverted
}

// UndoneBefore warns if a release has the definition or the commit of one that was undone. What it has
// in common with the release that serves does not count: that cannot have been the fault.
func UndoneBefore(entries []Entry, release, serving Undone) string {
	for _, entry := range entries {
		var shared string
		switch undid := entry.Undid; {
		case undid == nil:
			continue
		case begins(release.Fingerprint, undid.Fingerprint) && release.Fingerprint != serving.Fingerprint:
			shared = "content"
		case begins(release.Commit, undid.Commit) && release.Commit != serving.Commit:
			shared = "commit"
		default:
			continue
		}
		return fmt.Sprintf("this release has the same %s as %s, which %s", shared, entry.Undid.Revision, Undoer(entries, entry.Undid.Revision).Undoing())
	}
	return ""
}

// begins compares a hash with one that a cluster's journal may have shortened.
func begins(hash, recorded string) bool {
	return recorded != "" && (hash == recorded || (len(recorded) == shortHash && strings.HasPrefix(hash, recorded)))
}

// TellsOfFailure reports whether a command has recorded that this deployment failed, or that its revision was undone.
func TellsOfFailure(entries []Entry, deployment, revision string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool {
		failed := e.Deployment == deployment && e.Outcome != "started" && (e.Outcome != "released" || e.GoesBack())
		return failed || (e.Undid != nil && e.Undid.Revision == revision)
	})
}
