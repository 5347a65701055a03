package history

import (
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// This file has the values that tags hold ahead of a deployment, which has no id yet.

const (
	afterPrefix = "after "
	toPrefix    = "to "
)

// After is a Tags.Unjudged or Tags.Successor for what is deployed after this time on AWS's clock.
func After(t time.Time) string { return afterPrefix + t.UTC().Format(time.RFC3339Nano) }

func timeOf(after string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339Nano, strings.TrimPrefix(after, afterPrefix))
	return t, err == nil
}

// To is a Tags.Successor for the next deployment, if that is of this family:N.
func To(revision string) string { return toPrefix + revision }

// Starting reports whether the revision was tagged for a deployment whose id never followed.
func (t Tags) Starting() bool { return strings.HasPrefix(t.Unjudged, afterPrefix) }

// namesSuccessor reports whether the tags say that this deployment replaced their revision on purpose.
func (t Tags) namesSuccessor(e *Entry) bool {
	return (e.ID != "" && t.Successor == e.ID) || t.Successor == To(rollout.Name(e.Revision))
}

// namesItselfSuccessor is namesSuccessor for a deployment that replaced a revision which we may not tag.
func (e *Entry) namesItselfSuccessor(serving Entry) bool {
	if since, ok := timeOf(e.Tags.Successor); ok {
		return !e.Time.Before(since) && !serving.Time.After(since) && e.Revision != serving.Revision
	}
	return e.ID != "" && e.Tags.Successor == e.ID
}

// awaitsJudgement reports whether the deployment at this place is one that its revision's Unjudged speaks of.
func (h History) awaitsJudgement(i int) bool {
	entry := h.Entries[i]
	if since, ok := timeOf(entry.Tags.Unjudged); ok {
		return entry.Time.After(since) || (i > 0 && i == len(h.Entries)-1 && !entry.Time.Before(since))
	}
	return entry.Tags.Unjudged != "" && h.index(entry.Tags.Unjudged) <= i
}
