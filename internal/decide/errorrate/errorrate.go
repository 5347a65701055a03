// Package errorrate decides whether a new release fails more requests than the old one: with a 5xx, or with no
// answer at all.
package errorrate

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

const (
	// burstMinutes is how many minutes a burst of errors may touch without saying anything of a release.
	burstMinutes = 3

	// Each minute adds its errors over the allowance to a score, up to a cap, so that no burst takes
	// the score over the limit by itself. Those under the allowance earn credit, which passes a release early
	// once it is over its own limit.
	scoreCap    = 2
	scoreLimit  = burstMinutes * scoreCap
	creditCap   = 1
	creditLimit = (traffic.EarlyMinutes - 1) * creditCap

	// A gross failure is two minutes running at grossRate, with grossExcess errors over their allowance.
	grossRate   = 1.0 / 3
	grossExcess = 4
	// failingRate is that of an old release which was itself failing.
	failingRate = 0.1
	// falling is the share of the minute before's rate under which errors are leaving with the old tasks.
	falling = 0.95
)

// Result is the verdict so far.
type Result struct {
	traffic.Finding
	// Judged has the settled minutes in which the new release had requests, up to any failure.
	Judged []Minute
	// Before is what the old release did in the hour before.
	Before Count
	// OldFailing means that the release may well be a fix.
	OldFailing bool
}

// Judge passes a release early if it can, unless the caller insists on a full verdict.
func Judge(r traffic.Timeline, insists bool) Result {
	window := r.Window()
	counter := newCounter(r, window.Before)
	var before []Count
	for _, m := range window.Before {
		before = append(before, counter.settled(m).Old)
	}
	result, allowance := Result{Before: sum(before)}, allowance{usualRate(before)}
	result.OldFailing = allowance.usual >= failingRate || counter.oldWasFailing(window)
	// A minute that is calm only because its 502s are put down to old tasks says nothing either way.
	window.Settled = slices.DeleteFunc(window.Settled, func(m traffic.Minute) bool {
		return allowance.excess(counter.settled(m)) <= 0 && allowance.excess(counter.unexcused(m)) > 0
	})
	for _, m := range window.Settled {
		result.Judged = append(result.Judged, counter.settled(m))
	}
	unmatched := window.Unmatched && (len(result.Judged) == 0 || result.Compare(result.Judged...).Earlier)
	if unmatched {
		allowance.usual = grossRate / 3 // so that only a gross failure shows
	}

	score, from, to := allowance.score(result.Judged)
	if to > 0 {
		result.Outcome, result.Text, result.Judged = traffic.Failed, result.cause(result.Judged[from:to]), result.Judged[:to]
		return result
	}
	failed, grossLately := allowance.grossUnsettled(counter, result.Judged, window.Unsettled)
	recent := slices.Concat(traffic.Last(window.Settled, 2), window.Unsettled)
	if len(failed) == 0 {
		failed = allowance.grossHang(counter, recent)
	}
	if len(failed) > 0 {
		result.Outcome, result.Text = traffic.Failed, result.cause(failed)+" (CloudWatch is still counting)"
		return result
	}

	sample := r.Sample(window.Settled)
	counted := traffic.Last(result.Judged, len(sample.Minutes))
	figures := result.Compare(counted...).brief()
	early := !insists && sample.Enough() && allowance.credit(traffic.Last(counted, sample.Full)) > creditLimit
	// One minute that is just over its allowance delays a pass, and does not point to a failure.
	rising := grossLately || score > scoreCap || (score > 0 && allowance.isDouble(result.Judged[len(result.Judged)-1]))
	switch over := r.Expired() || sample.Complete(); {
	case (score > 0 || grossLately) && !r.Expired():
		result.Finding = traffic.Finding{Text: "no verdict yet: errors are rising"}
	case (!over && !early) || !sample.Enough():
		result.Finding = sample.Shortfall(over)
	case unmatched:
		result.Finding = traffic.Finding{Outcome: traffic.NotJudged, Text: "only a gross failure would show: the old release has not served alone in the last day"}
	case rising:
		result.Finding = traffic.Finding{Outcome: traffic.Doubtful, Text: "errors were still rising when the time was up: " + figures}
	case counter.abandoned(sample.Minutes) >= abandonedShare:
		text := fmt.Sprintf("%.0f%% of the requests got no answer and no error, as when clients give up on a release that hangs", 100*counter.abandoned(sample.Minutes))
		result.Finding = traffic.Finding{Outcome: traffic.Doubtful, Text: text}
	case lost(window.Before, sample.Minutes) >= lostShare:
		text := fmt.Sprintf("Service Connect counts %.0f%% fewer answers to a request than before, as when a release hangs", 100*lost(window.Before, sample.Minutes))
		result.Finding = traffic.Finding{Outcome: traffic.Doubtful, Text: text}
	case !insists && result.Compare(counted...).New.Rate() >= failingRate && result.OldFailing:
		result.Finding = traffic.Finding{Outcome: traffic.Doubtful, Text: "requests fail as they did before the release: " + figures}
	default:
		result.Finding = traffic.Finding{Outcome: traffic.Passed, Text: figures}
	}
	result.Rising = result.Outcome == traffic.Undecided && (rising || allowance.fears(counter, recent))
	return result
}

func (r Result) cause(failed []Minute) string {
	how, unanswered := "a 5xx", 0
	for _, m := range failed {
		unanswered += m.Unanswered
	}
	comparison := r.Compare(failed...)
	if 2*unanswered > comparison.New.Errors {
		how = "no answer"
	}
	return fmt.Sprintf("too many requests got %s for %d minutes: %s", how, len(failed), comparison)
}

// usualRate is the old release's rate without its worst minutes, which would excuse a bad release.
// Those are a burst, or up to a fifth of the hour, in case no history tells of a release that was reverted.
// If the old release has been worse than the rest throughout its last minutes, those count instead.
func usualRate(before []Count) float64 {
	if len(before) <= 2*burstMinutes {
		return sum(before).Rate()
	}
	lately := slices.MinFunc(before[len(before)-burstMinutes:], byRate)
	calm := slices.SortedFunc(slices.Values(before), byRate)[:len(before)-max(burstMinutes, len(before)/5)]
	return max(sum(calm).Rate(), lately.Rate())
}

// allowance is twice the old release's rate, plus 0.5%.
type allowance struct{ usual float64 }

func (a allowance) excess(m Minute) float64 {
	return float64(m.New.Errors) - (2*max(a.usual, m.Old.Rate())+0.005)*float64(m.New.Requests)
}

func (a allowance) isDouble(m Minute) bool { return a.excess(m) > max(1, float64(m.New.Errors)/2) }

func (a allowance) isGross(m Minute) bool { return m.New.Rate() >= grossRate && a.excess(m) > 0 }

func (a allowance) areGross(first, second Minute) bool {
	return a.isGross(first) && a.isGross(second) && a.excess(first)+a.excess(second) >= grossExcess && !second.recovers(first)
}

// recovers reports whether a minute's errors may be those of old tasks: some still serve, and the rate falls as they go.
func (m Minute) recovers(before Minute) bool {
	return m.mixed && Count{m.expected, m.New.Errors}.Rate() < falling*Count{before.expected, before.New.Errors}.Rate()
}

// fears reports whether what has been published of the recent minutes points to a failure. A minute that has settled
// calmly ends the fear of those before it.
func (a allowance) fears(c counter, recent []traffic.Minute) (fears bool) {
	for _, raw := range recent {
		if m := c.feared(raw); m.New.Requests > 0 && m.New.Errors >= fewestErrors && a.isDouble(m) {
			fears = true
		} else if c.release.IsSettled(raw) && c.gap(raw.New) < fewestErrors {
			fears = false
		}
	}
	return fears
}

// score also gives the first run of minutes that fails the release, or an empty one.
func (a allowance) score(minutes []Minute) (score float64, from, to int) {
	for i, m := range minutes {
		if i > 0 && a.areGross(minutes[i-1], m) {
			return score, i - 1, i + 1
		}
		step := min(scoreCap, a.excess(m))
		if i > 0 && m.recovers(minutes[i-1]) {
			step = min(step, 0)
		}
		switch score = max(0, score+step); {
		case score > scoreLimit:
			return score, from, i + 1
		case score == 0:
			from = i + 1
		}
	}
	return score, 0, 0
}

func (a allowance) credit(minutes []Minute) (credit float64) {
	for _, m := range minutes {
		credit = max(0, credit+min(creditCap, -a.excess(m)))
	}
	return credit
}

// grossUnsettled finds a gross failure that has yet to settle, or else says whether one may be beginning.
func (a allowance) grossUnsettled(c counter, settled []Minute, unsettled []traffic.Minute) (failed []Minute, lately bool) {
	var last Minute
	if len(settled) > 0 {
		last = settled[len(settled)-1]
	}
	for _, raw := range unsettled {
		m := c.unsettled(raw)
		if m.Start.Sub(last.Start) == time.Minute && a.areGross(last, m) {
			return []Minute{last, m}, true
		}
		last, lately = m, lately || a.isGross(m)
	}
	return nil, lately
}

// grossHang finds two gross minutes of requests that hang. Once the witnesses agree on the first, the second need
// not wait for all of its 504s.
func (a allowance) grossHang(c counter, minutes []traffic.Minute) []Minute {
	for i := 1; i < len(minutes); i++ {
		first, agreed := c.timedOut(minutes[i-1])
		second, _ := c.timedOut(minutes[i])
		if agreed && first.Unanswered > 0 && second.Start.Sub(first.Start) == time.Minute && a.areGross(first, second) {
			return []Minute{first, second}
		}
	}
	return nil
}

// Compare adds some minutes up. The old release's side is the same minutes if it served in all of
// them, and else the hour before.
func (r Result) Compare(minutes ...Minute) Comparison {
	var c Comparison
	for _, m := range minutes {
		c.New, c.Old = c.New.Add(m.New), c.Old.Add(m.Old)
	}
	if slices.ContainsFunc(minutes, func(m Minute) bool { return m.Old.Requests == 0 }) {
		c.Old, c.Earlier = r.Before, true
	}
	return c
}
