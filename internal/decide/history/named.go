package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// This file judges a target that a person has named.

// shortestCommit is as in git.
const shortestCommit = 4

// OfCommit picks the release of the commit that begins with prefix: the last that stands, or else the
// last that served, or else the last attempt.
func (h History) OfCommit(prefix string) Pick {
	var found *Entry
	standing := h.Replay()
	rank := func(e *Entry) int {
		switch {
		case e.Ending != Served:
			return 0
		case standing.Find(e) < 0:
			return 1
		}
		return 2
	}
	for i := range h.Entries {
		entry := &h.Entries[i]
		switch commit := entry.Tags.Commit; {
		case len(prefix) < shortestCommit || !strings.HasPrefix(commit, prefix):
		case found != nil && found.Tags.Commit != commit:
			return Pick{Doubt: fmt.Sprintf("%q begins both %s and %s: give more of the commit", prefix, found.Tags.Commit, commit)}
		case found == nil || rank(entry) >= rank(found):
			found = entry
		}
	}
	if found == nil {
		return Pick{Doubt: fmt.Sprintf("%q names no revision, and no commit that `ecsdeploy history` lists: give family:N", prefix)}
	}
	return Pick{Target: found, Evidence: "it is the release of the commit " + found.Tags.Commit}
}

// NeverServed reports whether the history shows that no revision of this family has served the service.
func (h History) NeverServed(family string) bool {
	return !h.Unrecorded && !slices.ContainsFunc(h.Entries, func(e Entry) bool {
		return e.Revision == "" || (e.Ending == Served && strings.HasPrefix(rollout.Name(e.Revision), family+":"))
	})
}

// Against says why a named target may be a mistake, or gives "".
func (h History) Against(target *Entry) string {
	name := rollout.Name(target.Revision)
	runs := slices.DeleteFunc(slices.Clone(h.Entries), func(e Entry) bool { return e.Revision != target.Revision && e.Original != target.Original })
	served := slices.ContainsFunc(runs, func(e Entry) bool { return e.Ending == Served || e.Ending == InFlight })
	switch {
	case target.Tags.Failed != "" || target.Judgement == Failed:
		return name + " failed in this service, after AWS had called it a success"
	case served && target.Judgement == Unjudged:
		return name + " never passed its watch or its verify steps in this service"
	case served:
		return ""
	case len(runs) > 0:
		return fmt.Sprintf("%s has never served this service: its deployment ended as %q", name, runs[len(runs)-1].Ending)
	}
	return name + " is not known to have served this service"
}
