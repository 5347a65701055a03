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

// After is a Tags.Unjudged for the deployments that begin after this time on AWS's clock.
func After(t time.Time) string { return afterPrefix + t.UTC().Format(time.RFC3339Nano) }

// To is a Tags.Successor for the next deployment, if that is of this family:N.
func To(revision string) string { return toPrefix + revision }

// Starting reports whether the revision was tagged for a deployment whose id never followed.
func (t Tags) Starting() bool { return strings.HasPrefix(t.Unjudged, afterPrefix) }

// namesSuccessor reports whether the tags say that this deployment replaced their revision on purpose.
func (t Tags) namesSuccessor(e *Entry) bool {
	return (e.ID != "" && t.Successor == e.ID) || t.Successor == To(rollout.Name(e.Revision))
}

// awaitsJudgement reports whether the deployment at this place is one that its revision's Unjudged speaks of.
func (h History) awaitsJudgement(i int) bool {
	entry := h.Entries[i]
	if since, err := time.Parse(time.RFC3339Nano, strings.TrimPrefix(entry.Tags.Unjudged, afterPrefix)); err == nil {
		return entry.Time.After(since) || (i > 0 && i == len(h.Entries)-1 && !entry.Time.Before(since))
	}
	return entry.Tags.Unjudged != "" && h.index(entry.Tags.Unjudged) <= i
}
