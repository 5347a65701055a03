package history

import (
	"slices"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

func TestUndonePeriods(t *testing.T) {
	for history, want := range map[string][][2]int{
		"A1 B2 C3":              nil,
		"A1 B2,rolling":         nil,
		"A1 B2,undone C3":       {{1, 1}},
		"A1 B2 A1 C3":           {{1, 2}},
		"A1 B2 C3 A1":           {{1, 2}, {2, 3}},
		"A1 B2,undone A1 B2 A1": {{1, 1}, {3, 4}},
	} {
		h := parse(history)
		for i := range h.Entries {
			h.Entries[i].Ended = h.Entries[i].Time.Add(time.Second)
		}
		var periods []rollout.Period
		for _, p := range want {
			periods = append(periods, rollout.Period{From: h.Entries[p[0]].Time, To: h.Entries[p[1]].Ended})
		}
		if got := h.UndonePeriods(); !slices.Equal(got, periods) {
			t.Errorf("%s: got %v, want %v", history, got, periods)
		}
	}
}

func TestJustFinished(t *testing.T) {
	for _, c := range []struct {
		history    string
		ended, now int
		want       bool
	}{{"", 0, 20, false}, {"A1 B2", 0, 69, true}, {"A1 B2", 0, 70, false}, {"A1 B2", 40, 99, true}, {"A1 B2", 40, 100, false}} {
		h := parse(c.history)
		if h.Now = minute(c.now); c.ended > 0 {
			h.Entries[1].Ended = minute(c.ended)
		}
		if got := h.JustFinished(); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
