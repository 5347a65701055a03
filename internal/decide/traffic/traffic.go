// Package traffic holds what a load balancer counted around a release, and divides it into the minutes that the
// rules for errors and latency judge. The release may be under way, or long past.
package traffic

import (
	"math"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

const (
	// Settling is how long after its end a minute's counts may still change.
	Settling = 2 * time.Minute
	// Baseline is how much of the old release's time it is measured over, and oldestBaseline how far back that
	// is looked for.
	Baseline       = time.Hour
	oldestBaseline = 25 * time.Hour

	// A pass takes EarlyMinutes at the least, and a full verdict WantedMinutes. They are waited for until
	// LongestWait after the release has all the traffic.
	EarlyMinutes  = 3
	WantedMinutes = 8
	LongestWait   = 12 * time.Minute
	// EnoughRequests is the least on which a release can be said to have passed.
	EnoughRequests = 600
)

// Load is what some target groups counted in one minute.
type Load struct {
	// Requests were sent to a target. Answers came back from one, and Errors are the 5xx among those.
	Requests, Answers, Errors int
	// Latency is the mean time to an answer, or zero if that is unknown.
	Latency time.Duration
	// Received is what Service Connect's tasks took in from any caller, while Requests has only those that were answered.
	Received int
}

func (l Load) Add(other Load) Load {
	sum := Load{l.Requests + other.Requests, l.Answers + other.Answers, l.Errors + other.Errors, max(l.Latency, other.Latency), l.Received + other.Received}
	if l.Latency > 0 && other.Latency > 0 && sum.Answers > 0 {
		sum.Latency = (l.Latency*time.Duration(l.Answers) + other.Latency*time.Duration(other.Answers)) / time.Duration(sum.Answers)
	}
	return sum
}

// Minute is one minute of the clock.
type Minute struct {
	Start    time.Time
	New, Old Load
	// BalancerErrors counts the 5xx that the load balancer itself answered, for any of its services. Timeouts
	// counts the 504s among them.
	BalancerErrors, Timeouts int
}

func (m Minute) End() time.Time { return m.Start.Add(time.Minute) }

// Timeline is what is known of a release's requests. Its times are all AWS's.
type Timeline struct {
	// Began is the new release's first traffic, and Now the moment of the read.
	Began, Now time.Time
	// Full is since when it has had all the traffic, or zero. Share is what it has until then, from 0 to 1.
	Full  time.Time
	Share float64
	// Rolling means that the old tasks' requests count as New until Full. Stops holds the times in which
	// some of those tasks stopped.
	Rolling bool
	Stops   []rollout.Period
	// Others holds the times in which the old release did not serve alone, oldest first: those of releases
	// that were undone, and of an earlier try of this one. Their errors would excuse a bad release.
	Others []rollout.Period
	// Unconfirmed is since when the old release, or a run of them, has served without a verdict on its traffic, or zero.
	Unconfirmed time.Time
	// Minutes is oldest first. Before Began only Old counts.
	Minutes []Minute
}

// Since is how far back the minutes must reach, to hold a Baseline of the old release alone.
func (r Timeline) Since() time.Time {
	since := r.Began.Add(-Baseline)
	for _, p := range slices.Backward(r.withoutUnconfirmed().Others) {
		if p.Overlaps(since, r.Began) {
			since = p.From.Add(-Baseline)
		}
	}
	return slices.MaxFunc([]time.Time{since, r.Began.Add(-oldestBaseline)}, time.Time.Compare)
}

// Expired reports whether the wait for minutes is over.
func (r Timeline) Expired() bool { return !r.Full.IsZero() && !r.Now.Before(r.Full.Add(LongestWait)) }

// IsSettled reports whether a minute's counts are taken to be complete.
func (r Timeline) IsSettled(m Minute) bool { return !m.End().Add(Settling).After(r.Now) }

// HasAll reports whether the new release had all the traffic throughout a minute.
func (r Timeline) HasAll(m Minute) bool { return !r.Full.IsZero() && !m.Start.Before(r.Full) }

// IsOwn reports whether a minute's New is the new release's alone. Any other can fail it, but not pass it.
func (r Timeline) IsOwn(m Minute) bool { return !r.Rolling || r.HasAll(m) }

// Window has the whole minutes with requests, oldest first.
type Window struct {
	// Before has the settled minutes of the old release alone, up to a Baseline of them.
	Before []Minute
	// Settled and Unsettled have the new release's.
	Settled, Unsettled []Minute
	// Unmatched means that every earlier minute within reach was another release's.
	Unmatched bool
}

// Window goes through the minutes from the start, since any of them may have changed.
func (r Timeline) Window() (w Window) {
	for _, m := range r.Minutes {
		if slices.ContainsFunc(r.Others, func(p rollout.Period) bool { return p.Overlaps(m.Start, m.End()) }) {
			w.Unmatched, m.Old = w.Unmatched || m.Old.Requests > 0, Load{}
		}
		switch settled := r.IsSettled(m); {
		case settled && !m.End().After(r.Began) && m.Old.Requests > 0:
			w.Before = append(w.Before, m)
		case m.Start.Before(r.Began):
		case settled && m.New == Load{} && m.Old.Requests > 0 && len(w.Settled) == 0: // Began errs on the early side
			w.Before = append(w.Before, m)
		case settled && m.New.Requests > 0:
			w.Settled = append(w.Settled, m)
		case !settled && m.New != Load{}:
			w.Unsettled = append(w.Unsettled, m)
		}
	}
	w.Before = Last(w.Before, int(Baseline/time.Minute))
	w.Unmatched = w.Unmatched && len(w.Before) == 0
	return w
}

// Forecast says about how long after its full traffic a healthy release that began now would pass. It gives 0
// if the old release's typical minute has lately had too few requests for any verdict.
func (r Timeline) Forecast() time.Duration {
	const lately = 10
	to := r.Now.Add(-Settling).Truncate(time.Minute)
	recent := slices.DeleteFunc(slices.Clone(r.Minutes), func(m Minute) bool {
		return m.Start.Before(to.Add(-lately*time.Minute)) || !m.Start.Before(to)
	})
	requests := Median(recent, func(m Minute) int { return m.Old.Requests + m.New.Requests })
	if requests*WantedMinutes < EnoughRequests {
		return 0
	}
	minutes := max(EarlyMinutes, math.Ceil(EnoughRequests/float64(requests)))
	return time.Duration(minutes+1)*time.Minute + Settling
}

// Last gives the last n of a list, or all of a shorter one.
func Last[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// Median gives the median of one figure over the items, or zero if there are none.
func Median[T any, N ~int | ~int64 | ~float64](list []T, figure func(T) N) N {
	figures := make([]N, len(list))
	for i, item := range list {
		figures[i] = figure(item)
	}
	if slices.Sort(figures); len(figures) == 0 {
		return 0
	}
	return figures[len(figures)/2]
}
