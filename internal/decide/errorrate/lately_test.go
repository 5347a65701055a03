package errorrate

import (
	"testing"
	"time"
)

func TestFailing(t *testing.T) {
	start := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	well, bad, none := Count{1000, 2}, Count{1000, 500}, Count{}
	for name, c := range map[string]struct {
		counts []Count
		since  int
		want   bool
	}{
		"two bad minutes":                {[]Count{well, bad, bad}, 0, true},
		"and one that is still counting": {[]Count{bad, bad, well}, 0, true},
		"and some with no count yet":     {[]Count{bad, bad, none, none, none}, 0, true},
		"one bad minute":                 {[]Count{well, well, bad}, 0, false},
		"recovered":                      {[]Count{bad, bad, well, well}, 0, false},
		"a handful of requests":          {[]Count{{4, 2}, {4, 2}}, 0, false},
		"before the last deployment":     {[]Count{bad, bad, none}, 2, false},
	} {
		var minutes []Minute
		for i, count := range c.counts {
			minutes = append(minutes, Minute{Start: start.Add(time.Duration(i) * time.Minute), New: count})
		}
		if _, got := Failing(minutes, start.Add(time.Duration(c.since)*time.Minute)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
