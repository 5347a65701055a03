package errorrate

import "github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"

// oldWasFailing finds a broken old release that its usual rate does not show. Either it broke just before this one,
// or it left requests without an answer that this one serves, so that its gap was not by design.
func (c counter) oldWasFailing(w traffic.Window) bool {
	if len(w.Before) == 0 {
		return false
	}
	last := w.Before[len(w.Before)-1]
	failed := c.settled(last).Old
	if c.isFinal(last) {
		failed.Errors = last.Old.Errors + c.gap(last.Old)
	}
	if failed.Rate() >= failingRate && failed.Errors >= fewestErrors {
		return true
	}
	own := c.release.Sample(w.Settled).Minutes
	before := traffic.Median(w.Before, func(m traffic.Minute) float64 { return unserved(m.Old) })
	return len(own) > 0 && before-traffic.Median(own, func(m traffic.Minute) float64 { return unserved(m.New) }) >= failingRate
}

// unserved is the share of requests that got a 5xx, or no counted answer.
func unserved(l traffic.Load) float64 {
	return Count{l.Requests, l.Errors + max(0, l.Requests-l.Answers)}.Rate()
}
