package history

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Shown is what a read of the service itself shows of its deployments.
type Shown struct {
	// Serving is the last deployment that AWS calls a success. Its Revision is "" if there is none.
	Serving Record
	// ServingIDs holds the ids by which a record may name that deployment.
	ServingIDs []string
	InFlight   *rollout.InFlight
	// Unfinished holds the deployments, oldest first, that were replaced since the last success.
	Unfinished []Record
	// AsOf is the latest of AWS's own times in the read.
	AsOf time.Time
}

// Lags reports whether the newest record tells of a deployment that began after the service was read.
func (s Shown) Lags(records []Record) bool {
	if len(records) == 0 {
		return false
	}
	newest := records[len(records)-1]
	if s.Shows(newest.ID) || !newest.Time.After(s.AsOf) {
		return false
	}
	return newest.Ending == InFlight || newest.Ending == Served
}

// Shows reports whether the deployment serves or is in flight.
func (s Shown) Shows(id string) bool {
	return slices.Contains(s.ServingIDs, id) || (s.InFlight != nil && s.InFlight.ID == id)
}

// Reconcile lets the service overrule records that lag behind it, and adds those that are missing.
func Reconcile(records []Record, s Shown) []Record {
	records = slices.Clone(records)
	for i, record := range records {
		records[i].Ending = s.endingOf(record)
	}
	has := func(id string) bool { return slices.ContainsFunc(records, func(r Record) bool { return r.ID == id }) }
	if f := s.InFlight; f != nil && f.Revision != "" && !has(f.ID) {
		record := Record{ID: f.ID, Revision: f.Revision, Restores: f.Restores, Forward: f.Forward}
		if len(records) == 0 {
			records = s.beforeInFlight()
		} else {
			record.Time = s.AsOf // a deployment that has no record yet began a moment ago
			if last := &records[len(records)-1]; last.Ending == GaveUp {
				last.Ending = Overtaken // ECS records both alike, and only a newer record tells them apart
			}
		}
		for _, unfinished := range s.Unfinished {
			if !has(unfinished.ID) {
				records = append(records, unfinished)
			}
		}
		record.Ending = s.endingOf(record)
		records = append(records, record)
	}
	return s.withServing(s.withKept(records))
}

// withKept adds the release whose tasks a deployment still keeps, where no record names it. CodeDeploy
// has none of the task set that a service was created with.
func (s Shown) withKept(records []Record) []Record {
	f := s.InFlight
	if f == nil || !f.Moved || f.From == "" {
		return records
	}
	at := slices.IndexFunc(records, func(r Record) bool { return r.ID == f.ID })
	if at < 0 || slices.ContainsFunc(records[:at], func(r Record) bool { return r.Ending == Served }) {
		return records
	}
	return slices.Insert(records, 0, Record{Revision: f.From, Ending: Served})
}

func (s Shown) endingOf(record Record) Ending {
	switch f := s.InFlight; {
	case f == nil || record.ID != f.ID || record.isRestoredBy(f):
	case f.Reverting:
		return RolledBack
	case f.Failed:
		return GaveUp
	case f.Moved:
		return Served
	default:
		return InFlight
	}
	switch {
	case record.Ending != InFlight && record.Ending != Overtaken:
		return record.Ending
	case slices.Contains(s.ServingIDs, record.ID):
		return Served
	}
	return Overtaken
}

// isRestoredBy recognises the release to which ECS rolls back. Once the failed deployment has left the
// service, that rollback shows only under this release's id.
func (r Record) isRestoredBy(f *rollout.InFlight) bool {
	return f.Reverting && f.Revision == "" && r.Revision == f.From && r.Ending == Served
}

// beforeInFlight is what the deployment in flight tells of the time before it.
func (s Shown) beforeInFlight() (records []Record) {
	f := s.InFlight
	if f.Restores != "" {
		records = append(records, Record{Revision: f.Restores, Ending: Served})
	}
	if f.From == s.Serving.Revision && !f.Moved && f.From != "" {
		records = append(records, s.Serving)
	} else if f.From != "" {
		records = append(records, Record{Revision: f.From, Ending: Served})
	}
	return records
}

// withServing makes sure that the last record to have served is of what serves.
func (s Shown) withServing(records []Record) []Record {
	last := len(records) - 1
	for last >= 0 && records[last].Ending != Served {
		last--
	}
	at := len(records)
	switch {
	case s.Serving.Revision == "":
		return records
	case last < 0:
		at = 0
	case records[last].Revision == s.Serving.Revision:
		return records
	case records[last].Revision == "" && slices.Contains(s.ServingIDs, records[last].ID):
		records[last].Revision = s.Serving.Revision
		return records
	case s.InFlight != nil && records[at-1].ID == s.InFlight.ID:
		at--
	}
	return slices.Insert(records, at, s.Serving)
}
