// Package latency decides whether a new release answers much more slowly than the old one.
package latency

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

const (
	// A minute is slow if its mean is over twice the usual one, plus slack. The slack spares fast services.
	slack = 50 * time.Millisecond
	// slowMinutes in a row fail a release, unless it is warming up: the last minute's mean is under warming
	// times the first minute's.
	slowMinutes = 4
	warming     = 0.8
	// fewestAnswers is the least that makes a minute's mean worth anything.
	fewestAnswers = 10
)

// Judge gives the verdict so far.
func Judge(r traffic.Timeline) traffic.Finding {
	window := r.Window()
	before := slices.DeleteFunc(window.Before, func(m traffic.Minute) bool { return !isTimed(m.Old) })
	if len(before) < traffic.EarlyMinutes {
		return traffic.Finding{Outcome: traffic.NotJudged, Text: "the old release's response times are unknown"}
	}
	// If the old release has been slower throughout its last minutes, as when a dependency is, those count.
	lately := slices.MinFunc(traffic.Last(before, traffic.EarlyMinutes), func(a, b traffic.Minute) int { return cmp.Compare(oldMean(a), oldMean(b)) })
	usual := max(traffic.Median(before, oldMean), oldMean(lately))
	isSlow := func(m traffic.Minute) bool { return newMean(m) > 2*max(usual, oldMean(m))+slack }
	compare := func(minutes []traffic.Minute) string {
		return fmt.Sprintf("%s ms (was %s)", milliseconds(traffic.Median(minutes, newMean)), milliseconds(usual))
	}

	sample := r.Sample(slices.DeleteFunc(window.Settled, func(m traffic.Minute) bool { return !isTimed(m.New) }))
	slow := 0
	for i, m := range sample.Minutes {
		if slow++; !isSlow(m) {
			slow = 0
		}
		run, lastChance := traffic.Last(sample.Minutes[:i+1], slowMinutes), r.Expired() && i == len(sample.Minutes)-1
		if slow >= slowMinutes && (lastChance || !isFaster(m, run[0])) {
			return traffic.Finding{Outcome: traffic.Failed, Text: fmt.Sprintf("answers were too slow for %d minutes: %s", slow, compare(run))}
		}
	}

	last := traffic.Last(sample.Minutes, traffic.EarlyMinutes)
	calm := !slices.ContainsFunc(last, isSlow)
	switch {
	case slow > 0 && r.Expired():
		return traffic.Finding{Outcome: traffic.Doubtful, Text: "the last answers were slow: " + compare(traffic.Last(last, slow))}
	case slow > 0:
		timed := slices.DeleteFunc(slices.Concat(sample.Minutes, window.Unsettled), func(m traffic.Minute) bool { return !isTimed(m.New) })
		rising := !isFaster(timed[len(timed)-1], traffic.Last(last, slow)[0])
		return traffic.Finding{Text: "no verdict yet: " + compare(traffic.Last(last, slow)), Rising: rising}
	case sample.Enough() && (r.Expired() || sample.Complete() || (calm && sample.Full >= traffic.EarlyMinutes)):
		return traffic.Finding{Outcome: traffic.Passed, Text: compare(last)}
	}
	return sample.Shortfall(r.Expired() || sample.Complete())
}

func isFaster(m, earlier traffic.Minute) bool {
	return float64(newMean(m)) < warming*float64(newMean(earlier))
}

func isTimed(l traffic.Load) bool { return l.Latency > 0 && l.Answers >= fewestAnswers }

func newMean(m traffic.Minute) time.Duration { return m.New.Latency }

func oldMean(m traffic.Minute) time.Duration {
	if !isTimed(m.Old) {
		return 0
	}
	return m.Old.Latency
}

func milliseconds(d time.Duration) string {
	if d < time.Millisecond {
		return fmt.Sprintf("%.1f", 1000*d.Seconds())
	}
	return fmt.Sprintf("%.0f", 1000*d.Seconds())
}
