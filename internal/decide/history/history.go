// Package history works out which of a service's releases still stand, and which was the last good
// one. A revert, a rerun, abort, wait and rollback all ask it.
package history

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Ending is how a deployment ended.
type Ending string

const (
	Served     Ending = "served"
	InFlight   Ending = "in flight"
	RolledBack Ending = "rolled back"
	// Overtaken means that a newer deployment replaced it before it had finished.
	Overtaken Ending = "replaced"
	// GaveUp means that it failed or was stopped, with no rollback.
	GaveUp Ending = "failed"
)

// Record is what AWS keeps of one deployment, whichever tool made it.
type Record struct {
	ID string
	// Revision is an ARN, or "" if it cannot be read.
	Revision string
	// Time is zero for what served before the oldest deployment on record.
	Time time.Time
	// Ended is when AWS had done with it, its rollback included. It is zero if that is not on record.
	Ended  time.Time
	Ending Ending
	Reason string
	// Restores is the revision that it reverted to, where CodeDeploy's description says so.
	Restores string
	// Forward means that it is known to have been a release, and no revert.
	Forward bool
	// Unproven is an earlier deployment that had all the traffic, and no healthy target, when it began.
	Unproven string
	// Digests holds the images that it ran, by container, where AWS recorded them.
	Digests map[string]string
	// Unresolved means that AWS lists its images with no digest, as it does until a first task has started.
	Unresolved bool
	// HadTraffic means that it had all the traffic when a restart replaced it.
	HadTraffic bool
}

// Content is what a revision itself tells. It is zero if the revision cannot be read.
type Content struct {
	// Original is the family:N of which the revision is a copy, or else its own.
	Original string
	// Fingerprint is equal for equal definitions. Pinned is the same, with digests in place of tags.
	Fingerprint, Pinned string
	Registered          time.Time
	Inactive            bool
	// Resolves means that ECS looks up the digest of some image when a deployment's first task starts.
	Resolves bool
	Tags     Tags
}

// Readable reports whether the revision could be read.
func (c Content) Readable() bool { return c.Fingerprint != "" }

// Tags is what our tags on a revision say of one service. Another tool's revision has none.
type Tags struct {
	Sealed, Copy bool
	// Tracked means that a release of ours to this service registered or tagged the revision.
	Tracked bool
	// Previous is the family:N that had last served when the revision was registered.
	Previous string
	// Unjudged is EveryDeployment, ByPromote, or the id of the first deployment whose checks have not passed.
	Unjudged string
	// Unconfirmed means that a job awaits the checks which nobody asked for, or was stopped while it did.
	Unconfirmed bool
	// Failed is the id of a deployment that failed after AWS had called it a success.
	Failed string
	// Successor is the id of a deployment that replaced the revision with an older one on purpose. Where the replaced
	// revision is another tool's, the one that was deployed has this tag instead.
	Successor string
	// Idle means that the service wanted no task when the revision was registered.
	Idle bool
	// Release is shared by revisions that were released together, and Set is a hash of all their content.
	Release, Set string
	Commit       string
}

// As Tags.Unjudged, EveryDeployment is of a revision that has never passed its checks, and ByPromote of one
// that has only those of a promote left.
const (
	EveryDeployment = "yes"
	ByPromote       = "promote"
)

// Entry is one deployment, with its revision's content.
type Entry struct {
	Record
	Content
	// FromTag means that only a tag or an event tells of it.
	FromTag bool
	// Down means that it has all the traffic, and not one healthy task.
	Down bool

	// Judgement and Idle are set by Annotated. Idle means that the deployment never ran a task, as at a
	// desired count of 0.
	Judgement Judgement
	Idle      bool
}

// History is a service's deployments, oldest first.
type History struct {
	Entries  []Entry
	InFlight *rollout.InFlight
	Now      time.Time
	// Denied and Unavailable say why AWS's own records are missing. The entries then come from the
	// service and from tags.
	Denied, Unavailable bool
	// Unaccounted means that newer revisions may have been released and undone, with no word of it here.
	Unaccounted bool
	// Unrecorded means that AWS gave no record of any deployment.
	Unrecorded bool
	// ScaledToZero means that the service wants no task now.
	ScaledToZero bool
}

// Entry gives the deployment with this id, or nil.
func (h History) Entry(id string) *Entry {
	if i := h.index(id); i >= 0 {
		return &h.Entries[i]
	}
	return nil
}

func (h History) index(id string) int {
	return slices.IndexFunc(h.Entries, func(e Entry) bool { return id != "" && e.ID == id })
}

// Heading gives the entry of the deployment in flight, or nil.
func (h History) Heading() *Entry {
	if h.InFlight == nil {
		return nil
	}
	if entry := h.Entry(h.InFlight.ID); entry != nil && !entry.isRestoredBy(h.InFlight) {
		return entry
	}
	return nil
}

// Before gives the history as it was before the deployment in flight began.
func (h History) Before() History {
	return h.Until(h.Heading())
}

// Until gives the history as it was before a deployment began. entry may be nil.
func (h History) Until(entry *Entry) History {
	for i := range h.Entries {
		if &h.Entries[i] == entry {
			h.Entries = h.Entries[:i:i]
			break
		}
	}
	h.InFlight = nil
	return h
}

// SameRelease reports whether two deployments ran one content: one revision is a copy of the other,
// or their definitions are equal, and no recorded digest differs.
func (e *Entry) SameRelease(other *Entry) bool {
	if !e.Readable() || !other.Readable() {
		return e.Revision != "" && e.Revision == other.Revision
	}
	alike := e.Original == other.Original || e.Fingerprint == other.Fingerprint || e.Pinned == other.Pinned
	return alike && !rollout.DigestsDiffer(e.Digests, other.Digests)
}

// Reruns reports whether a deployment runs another's very revision, or a copy of it. A copy with no
// tags shows by the reason that it had to be made.
func (e *Entry) Reruns(earlier *Entry) bool {
	if !e.Readable() || !earlier.Readable() {
		return e.SameRelease(earlier)
	}
	neededCopy := earlier.Inactive || e.Fingerprint != earlier.Fingerprint
	return e.Original == earlier.Original || (!e.Tags.Sealed && neededCopy && e.SameRelease(earlier))
}
