package errorrate

import (
	"math"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

// This file counts a minute's errors. A request with no answer counts only where two witnesses show it: the
// target group has more requests than answers, and the load balancer has answered 5xx itself.

const (
	// gapTolerance is how much wider than the old release's the gap between requests and answers may be.
	gapTolerance = 1.5
	// abandonedShare is the further gap that is worth a warning, with no second witness.
	abandonedShare = 0.02
	// lostShare is the same for Service Connect. It is wider, since the mix of callers moves that gap too.
	lostShare = 0.2
	// latestAnswers is how long after a minute's end its answers have surely been published.
	latestAnswers = traffic.Settling + time.Minute
	// disagreement is how far apart the witnesses may be, beyond chance.
	disagreement = 0.05
)

// Minute is one minute's requests, and those of them that failed.
type Minute struct {
	Start    time.Time
	New, Old Count
	// Unanswered is how many of New's errors got no answer from a task.
	Unanswered int
	// mixed means that New has the requests of old tasks too.
	mixed bool
	// expected is how many requests New will have once they have all been published.
	expected int
}

type counter struct {
	release traffic.Timeline
	// usualGap is the share of requests that has no answer by design, as with WebSockets.
	usualGap float64
	// volume is the old release's requests in a minute.
	volume int
	// usualBalancerErrors is what the load balancer answered itself in a minute, before the release.
	usualBalancerErrors int
}

func newCounter(r traffic.Timeline, before []traffic.Minute) counter {
	c := counter{
		release:             r,
		volume:              traffic.Median(traffic.Last(before, 5), func(m traffic.Minute) int { return m.Old.Requests }),
		usualBalancerErrors: traffic.Median(before, func(m traffic.Minute) int { return m.BalancerErrors }),
	}
	// A lasting gap is by design, unless the load balancer's errors match it. Errors that do not are a neighbour's.
	gap := func(m traffic.Minute) int { return max(0, m.Old.Requests-m.Old.Answers) }
	if usual := traffic.Median(before, gap); !agree(usual, c.usualBalancerErrors) {
		c.usualGap = traffic.Median(before, func(m traffic.Minute) float64 { return Count{m.Old.Requests, gap(m)}.Rate() })
	}
	return c
}

func (c counter) gap(l traffic.Load) int {
	return max(0, l.Requests-l.Answers-int(gapTolerance*c.usualGap*float64(l.Requests)))
}

// witnessed leaves out the 502s of a minute in which a rolling release's old tasks stop.
func (c counter) witnessed(m traffic.Minute) int {
	r := c.release
	if r.Rolling && m.End().After(r.Began) && slices.ContainsFunc(r.Stops, func(p rollout.Period) bool { return p.Overlaps(m.Start, m.End()) }) {
		return m.Timeouts
	}
	return m.BalancerErrors
}

// isFinal reports whether a gap can no longer be one of answers that are published late.
func (c counter) isFinal(m traffic.Minute) bool { return c.release.Now.Sub(m.End()) >= latestAnswers }

// unanswered allows for answers that are published late, and look like none while a neighbour fails. So a recent
// minute counts only if the two witnesses agree.
func (c counter) unanswered(m traffic.Minute, l traffic.Load) int {
	gap, witnessed := c.gap(l), c.witnessed(m)
	if !agree(gap, witnessed) && !c.isFinal(m) {
		return 0
	}
	return min(gap, witnessed)
}

func agree(gap, witnessed int) bool {
	both := min(gap, witnessed)
	chance := 3 * math.Sqrt(float64(both)) // the load balancer may be counting the requests of the minute before
	return float64(max(gap, witnessed)-both) <= chance+disagreement*float64(both)
}

// timedOut takes the next minute's 504s as the second witness, since a request that hangs gets one only after the
// load balancer's idle timeout.
func (c counter) timedOut(m traffic.Minute) (minute Minute, agreed bool) {
	gap, timeouts := c.gap(m.New), c.after(m).Timeouts
	if timeouts == 0 || c.volume == 0 {
		return Minute{Start: m.Start}, false
	}
	minute = c.unsettled(m)
	minute.Unanswered = min(gap, timeouts)
	minute.New.Errors, minute.Old.Errors = m.New.Errors+minute.Unanswered, m.Old.Errors+min(c.gap(m.Old), timeouts)
	return minute, agree(gap, timeouts)
}

// after gives the next minute, which is empty if it has yet to begin.
func (c counter) after(m traffic.Minute) traffic.Minute {
	for _, next := range slices.Backward(c.release.Minutes) {
		if next.Start.Equal(m.End()) {
			return next
		}
	}
	return traffic.Minute{}
}

// unexcused counts a minute as if no old task had stopped in it.
func (c counter) unexcused(m traffic.Minute) Minute {
	minute := c.settled(m)
	minute.New.Errors += min(c.gap(m.New), m.BalancerErrors) - min(c.gap(m.New), c.witnessed(m))
	return minute
}

// feared counts what may yet prove to be a recent minute's errors. The witnesses need not agree, and a wide gap that
// is final needs no second one.
func (c counter) feared(m traffic.Minute) Minute {
	minute, gap := c.unsettled(m), c.gap(m.New)
	if !c.isFinal(m) || (Count{m.New.Requests, gap}).Rate() < failingRate {
		gap = min(gap, max(c.witnessed(m), c.after(m).Timeouts)-c.usualBalancerErrors)
	}
	minute.New.Errors = max(minute.New.Errors, m.New.Errors+gap)
	return minute
}

func (c counter) settled(m traffic.Minute) Minute {
	unanswered, expected := c.unanswered(m, m.New), m.New.Requests
	if !c.isFinal(m) {
		expected = max(expected, m.New.Answers, c.volume)
	}
	return Minute{
		Start: m.Start, Unanswered: unanswered, mixed: !c.release.IsOwn(m), expected: expected,
		New: Count{m.New.Requests, m.New.Errors + unanswered},
		Old: Count{m.Old.Requests, m.Old.Errors + c.unanswered(m, m.Old)},
	}
}

// unsettled allows for errors that are published ahead of their requests: the minute is taken to have had at
// least half of those that are to be expected. With nothing to expect, it says nothing.
func (c counter) unsettled(m traffic.Minute) Minute {
	if c.volume == 0 {
		return Minute{Start: m.Start}
	}
	expected := float64(c.volume)
	if !c.release.Rolling && c.release.Full.IsZero() {
		expected *= c.release.Share
	}
	minute := c.settled(m)
	minute.New.Requests = max(m.New.Requests, m.New.Answers, int(expected/2))
	return minute
}

// abandoned gives the share of requests that only the target groups show to be unanswered, in a typical minute.
func (c counter) abandoned(minutes []traffic.Minute) float64 {
	return traffic.Median(minutes, func(m traffic.Minute) float64 {
		return Count{m.New.Requests, max(0, c.gap(m.New)-m.BalancerErrors)}.Rate()
	})
}

// lost gives the share of its usual answers that a service behind Service Connect lacks. Only the change tells,
// since the answers to callers outside Service Connect are never counted. It goes by the best minute, since answers
// may be published late.
func lost(before, own []traffic.Minute) float64 {
	answered := func(l traffic.Load) float64 { return float64(l.Answers) / float64(max(l.Received, l.Answers, 1)) }
	usual := traffic.Median(before, func(m traffic.Minute) float64 { return answered(m.Old) })
	if usual == 0 {
		return 0
	}
	var best float64
	for _, m := range own {
		best = max(best, answered(m.New))
	}
	return 1 - best/usual
}
