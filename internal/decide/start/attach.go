package start

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// Finding is what became of the deployment that wait, promote or abort asks about.
type Finding int

const (
	// InFlight means that it has not ended.
	InFlight Finding = iota
	// BeingReverted means that the deployment in flight is a revert of it.
	BeingReverted
	Served
	// Undone means that it failed, or was reverted.
	Undone
	// Followed means that it has ended, and that another has come after it.
	Followed
	Missing
)

// Subject is a deployment and what became of it. Its Record is zero if nothing is known of it.
type Subject struct {
	history.Record
	Finding Finding
}

// Attach finds the deployment with this id, or with "" the last release. A revert counts as the end
// of the release that it undoes, unless the id is the revert's own.
func Attach(h history.History, id string) Subject {
	f := h.InFlight
	if f != nil && f.ID == id {
		subject := Subject{Record: history.Record{ID: f.ID, Revision: f.Revision}, Finding: InFlight}
		if heading := h.Heading(); heading != nil {
			subject.Time = heading.Time
		}
		return subject
	}
	if undone, ok := reverted(h); ok && (id == "" || id == undone.ID) {
		if f != nil {
			return Subject{Record: undone, Finding: BeingReverted}
		}
		undone.Ending, undone.Reason = history.RolledBack, ""
		return Subject{Record: undone, Finding: Undone}
	}
	switch {
	case id == "" && f != nil:
		return Attach(h, f.ID)
	case id == "" && len(h.Entries) == 0:
		return Subject{Finding: Served}
	case id == "":
		return ended(h.Entries[len(h.Entries)-1].Record)
	}
	at := slices.IndexFunc(h.Entries, func(e history.Entry) bool { return e.ID == id })
	switch {
	case at < 0:
		return Subject{Finding: Missing}
	case f != nil || slices.ContainsFunc(h.Entries[at+1:], func(e history.Entry) bool { return !e.FromTag }):
		return Subject{Record: h.Entries[at].Record, Finding: Followed}
	}
	return ended(h.Entries[at].Record)
}

// reverted gives the release from which the newest deployment goes back, if that is what it does.
func reverted(h history.History) (history.Record, bool) {
	revert := h.Replay().Revert
	if revert == nil || (h.InFlight != nil && h.InFlight.ID != revert.ID) {
		return history.Record{}, false
	}
	// A revert may have taken several deployments.
	for _, entry := range slices.Backward(h.Entries) {
		if entry.Revision != revert.Revision && entry.Restores == "" {
			return entry.Record, true
		}
	}
	return history.Record{}, true
}

func ended(record history.Record) Subject {
	if record.Ending == history.Served {
		return Subject{Record: record, Finding: Served}
	}
	return Subject{Record: record, Finding: Undone}
}

// Attached is one service's last deployment, as a command on several services has found it.
type Attached struct {
	Finding Finding
	// Release is the id on its revision, if there is one. It ran from Began to Ended, either of which may be unknown.
	Release      string
	Began, Ended time.Time
}

// Bystanders marks the services whose last deployment is no part of the newest release: it had ended before
// that release began. How such a deployment ended says nothing of the release that is asked about.
func Bystanders(all []Attached) []bool {
	bystanders := make([]bool, len(all))
	for i, a := range all {
		bystanders[i] = a.Finding != InFlight && a.Finding != Missing && slices.ContainsFunc(all, a.precedes)
	}
	return bystanders
}

// precedes reports whether a deployment that has ended is of an earlier release than another. With no tags to tell
// them apart, only the times can show that a failure is not the other's too.
func (a Attached) precedes(other Attached) bool {
	switch {
	case a.Release != "" && a.Release == other.Release:
		return false
	case other.Finding == InFlight && (a.Finding == Served || a.Release != other.Release):
		return true
	}
	ended := cmp.Or(a.Ended, a.Began)
	return other.Began.After(ended) && (!ended.IsZero() || other.Finding != InFlight)
}
