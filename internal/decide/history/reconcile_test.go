package history

import (
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

func recordsOf(history string) (records []Record) {
	for _, entry := range parse(history).Entries {
		records = append(records, entry.Record)
	}
	return records
}

func serving(id, revision string, f *rollout.InFlight, unfinished ...Record) Shown {
	return Shown{Serving: Record{ID: id, Revision: revision, Ending: Served}, ServingIDs: []string{id}, InFlight: f, Unfinished: unfinished}
}

func TestReconcile(t *testing.T) {
	for _, c := range []struct {
		name, records string
		service       Shown
		want          string
	}{
		{"they agree", "A1 B2", serving("d1", "B2", nil), "A1 served, B2 served"},
		{"nothing has served", "A1,undone", Shown{}, "A1 rolled back"},
		{"no records", "", serving("d0", "A1", nil), "A1 served"},
		{"a record has yet to end", "A1 B2,rolling", serving("d1", "B2", nil), "A1 served, B2 served"},
		{"a record was replaced", "A1 B2,rolling", serving("d2", "C3", nil), "A1 served, B2 replaced, C3 served"},
		{"a record's revision cannot be read", "A1 B2,unread", serving("d1", "B2", nil), "A1 served, B2 served"},
		{"AWS has begun to roll back", "A1 B2,rolling", serving("d0", "A1", &rollout.InFlight{ID: "d1", Reverting: true}), "A1 served, B2 rolled back"},
		{"AWS has given up", "A1 B2,rolling", serving("d0", "A1", &rollout.InFlight{ID: "d1", Failed: true}), "A1 served, B2 failed"},
		{"traffic has moved", "A1 B2,rolling", serving("d1", "B2", &rollout.InFlight{ID: "d1", Moved: true}), "A1 served, B2 served"},
		{"what serves has no record", "A1 C3,rolling", serving("x", "B2", &rollout.InFlight{ID: "d1"}), "A1 served, B2 served, C3 in flight"},
		{
			"the newest have no records yet", "A1 B2,stuck",
			serving("d0", "A1", &rollout.InFlight{ID: "d3", Revision: "D4"}, Record{ID: "d2", Revision: "C3", Ending: Overtaken}),
			"A1 served, B2 replaced, C3 replaced, D4 in flight",
		},
		{"only a revert in flight", "", serving("x", "B2", &rollout.InFlight{ID: "y", Revision: "A1", From: "B2", Restores: "A1"}), "A1 served, B2 served, A1 in flight"},
		{"only a bake", "", serving("y", "B2", &rollout.InFlight{ID: "y", Revision: "B2", From: "A1", Moved: true}), "A1 served, B2 served"},
	} {
		var got []string
		for _, record := range Reconcile(recordsOf(c.records), c.service) {
			got = append(got, record.Revision+" "+string(record.Ending))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADeploymentWithNoRecordYetIsTheNewest(t *testing.T) {
	service := serving("d0", "A1", &rollout.InFlight{ID: "d1", Revision: "B2"})
	service.AsOf = minute(5)
	if got := Reconcile(recordsOf("A1"), service); !got[1].Time.Equal(minute(5)) {
		t.Errorf("it began at %s", got[1].Time)
	}
}

func TestServiceLags(t *testing.T) {
	for records, want := range map[string]bool{"": false, "A1": false, "A1 B2,rolling": true, "A1 B2": true, "A1 B2,undone": false} {
		service := serving("d0", "A1", nil)
		if service.AsOf = minute(5); service.Lags(recordsOf(records)) != want {
			t.Errorf("%s: got %t", records, !want)
		}
	}
}
