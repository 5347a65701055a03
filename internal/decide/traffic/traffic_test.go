package traffic

import (
	"testing"
	"time"
)

func TestForecast(t *testing.T) {
	now := time.Date(2026, 3, 2, 12, 0, 30, 0, time.UTC)
	for requests, want := range map[int]time.Duration{0: 0, 74: 0, 75: 11 * time.Minute, 150: 7 * time.Minute, 12000: 6 * time.Minute} {
		r := Timeline{Began: now, Now: now}
		for start := now.Truncate(time.Minute).Add(-Baseline); start.Add(time.Minute + Settling).Before(now); start = start.Add(time.Minute) {
			r.Minutes = append(r.Minutes, Minute{Start: start, Old: Load{Requests: requests}})
		}
		r.Minutes[len(r.Minutes)-2].Old.Requests += 5000 // one busy minute changes nothing
		if got := r.Forecast(); got != want {
			t.Errorf("%d requests a minute: got %s, want %s", requests, got, want)
		}
	}
}

func TestTheOldReleaseServesAloneUntilTheNewOneHasARequest(t *testing.T) {
	began, some := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), Load{Requests: 100}
	r := Timeline{Began: began, Now: began.Add(time.Hour), Minutes: []Minute{
		{Start: began, Old: some}, {Start: began.Add(time.Minute), Old: some, New: some}, {Start: began.Add(2 * time.Minute), Old: some},
	}}
	if w := r.Window(); len(w.Before) != 1 || len(w.Settled) != 1 {
		t.Errorf("got %+v", w)
	}
}

func TestLatencyIsWeightedByAnswers(t *testing.T) {
	sum := Load{}.Add(Load{Answers: 900, Latency: 100 * time.Millisecond}).Add(Load{Answers: 100, Latency: 1100 * time.Millisecond})
	if sum.Latency != 200*time.Millisecond {
		t.Errorf("got %s", sum.Latency)
	}
}
