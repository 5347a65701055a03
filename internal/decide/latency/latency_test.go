package latency

import (
	"slices"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

func TestJudge(t *testing.T) {
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	at := func(minute int) time.Time { return noon.Add(time.Duration(minute) * time.Minute) }
	load := func(ms int) traffic.Load {
		return traffic.Load{Requests: 1000, Answers: 1000, Latency: time.Duration(ms) * time.Millisecond}
	}
	steady := func(minutes, ms int) []int { return slices.Repeat([]int{ms}, minutes) }
	usual := steady(60, 100)
	for _, c := range []struct {
		name                  string
		before, fresh, beside []int
		joining               int
		want                  traffic.Outcome
		rising                bool
	}{
		{name: "two minutes are too few", before: usual, fresh: steady(2, 100)},
		{name: "three pass it", before: usual, fresh: steady(3, 250), want: traffic.Passed},
		{name: "three slow ones do not fail it", before: usual, fresh: steady(3, 251), rising: true},
		{name: "four do", before: usual, fresh: steady(4, 251), want: traffic.Failed},
		{name: "a fast service is spared", before: steady(60, 10), fresh: steady(4, 60), want: traffic.Passed},
		{name: "it warms up", before: usual, fresh: []int{800, 650, 500, 350}},
		{name: "and then passes", before: usual, fresh: []int{800, 650, 500, 350, 200, 100, 100}, want: traffic.Passed},
		{name: "or stays slow", before: usual, fresh: []int{800, 650, 500, 400, 400, 400, 400}, want: traffic.Failed},
		{name: "or runs out of time", before: usual, fresh: []int{9000, 7000, 5000, 4000, 3000, 2000, 1500, 1000, 700, 500}, want: traffic.Failed},
		{name: "no pass in a slow minute", before: usual, fresh: append(steady(8, 100), 900), rising: true},
		{name: "not even at the end", before: usual, fresh: append(steady(9, 100), 900), want: traffic.Doubtful},
		{name: "cold tasks are still joining", before: usual, fresh: steady(6, 900), joining: 3, rising: true},
		{name: "both sides of a canary are slow", before: usual, fresh: steady(4, 900), beside: steady(4, 900), want: traffic.Passed},
		{name: "the old release had just become slow", before: append(steady(57, 100), steady(3, 900)...), fresh: steady(4, 900), want: traffic.Passed},
		{name: "nothing to compare with", fresh: steady(4, 900), want: traffic.NotJudged},
	} {
		r := traffic.Timeline{Began: noon, Full: at(c.joining), Rolling: c.beside == nil, Now: at(len(c.fresh)).Add(traffic.Settling)}
		for i, ms := range c.before {
			r.Minutes = append(r.Minutes, traffic.Minute{Start: at(i - len(c.before)), Old: load(ms)})
		}
		for i, ms := range c.fresh {
			m := traffic.Minute{Start: at(i), New: load(ms)}
			if c.beside != nil {
				m.Old = load(c.beside[i])
			}
			r.Minutes = append(r.Minutes, m)
		}
		if got := Judge(r); got.Outcome != c.want || got.Rising != c.rising {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
