//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

const (
	targetMeanLag        = 0.4
	targetWorstLag       = 2.0
	targetCallsPerSecond = 1.0
	// logSearch is the three calls in a row with which a release ends, and which no baseline makes.
	logSearch = 0.16
)

// waits holds what one client's healthy releases cost.
type waits struct{ lag, afterAWS, calls, rate sample }

// measureWaits times a client from the moment that done names. Leaving before it counts as no lag.
func measureWaits(t *testing.T, c client, how setup, done func(run) time.Time) (w waits) {
	for _, s := range scenarios(scenario{setup: how, behaviour: sim.Healthy}) {
		r := c.run(t, s)
		if !r.released {
			t.Errorf("%s: %s did not see the release succeed", s, c.name)
		}
		w.lag.add(max(0, r.ended.Sub(done(r)).Seconds()))
		w.afterAWS.add(r.ended.Sub(r.DoneAt).Seconds())
		w.calls.add(r.waiting())
		w.rate.add(r.callsPerSecond())
	}
	return w
}

func awsDone(r run) time.Time { return r.DoneAt }

func oldTasksGone(r run) time.Time { return r.FinishedAt }

// doneAndHealthy is later than awsDone only where CodeDeploy moves traffic before any health check.
func doneAndHealthy(r run) time.Time {
	if r.ServingAt.After(r.DoneAt) {
		return r.ServingAt
	}
	return r.DoneAt
}

func TestHealthyRelease(t *testing.T) {
	columns := []string{"service", "ecsdeploy", secondLoop.name, cappedWaiter.name, stockWaiter.name}
	calls := newTable(t, "Calls while waiting for a healthy release: mean", columns...)
	lags := newTable(t, "Seconds from AWS being done to the exit: mean (worst)", columns...)
	for _, how := range setups {
		t.Run(how.name, func(t *testing.T) {
			ours, loop := measureWaits(t, ecsdeploy(), how, doneAndHealthy), measureWaits(t, secondLoop, how, awsDone)
			capped := measureWaits(t, cappedWaiter.keepingNoOldTasks(), how, oldTasksGone)
			stock := measureWaits(t, stockWaiter.keepingNoOldTasks(), how, oldTasksGone)

			lags.row(how.name, ours.lag.meanAndWorst(2), loop.lag.meanAndWorst(2), capped.lag.meanAndWorst(0), stock.lag.meanAndWorst(0))
			count := func(w waits) string { return fmt.Sprintf("%.0f", w.calls.mean()) }
			calls.row(how.name, fmt.Sprintf("%s, or %s a second", count(ours), ours.rate.meanAndWorst(2)), count(loop), count(capped), count(stock))

			ours.lag.eachAtMost(t, "the lag", targetWorstLag)
			ours.rate.eachAtMost(t, "the calls a second", targetCallsPerSecond)
			if how == unchecked {
				// The baselines leave before any health check. ecsdeploy stays for one, so it runs another race.
				lags.row(how.name+", with the wait for health", ours.afterAWS.meanAndWorst(0), "", "", "")
				return
			}
			limit := targetMeanLag
			if how.group != nil {
				limit += 0.05 // CodeDeploy misses the target by its last read of the targets' health
			}
			ours.afterAWS.meanAtMost(t, "the lag", min(limit, loop.lag.mean())+logSearch)
			ours.calls.meanAtMost(t, "the number of calls", loop.calls.mean())
		})
	}
}

func TestUntilServing(t *testing.T) {
	var saved, rate sample
	for _, s := range scenarios(scenario{setup: rolling, behaviour: sim.Healthy}) {
		r := ecsdeploy("--until", "serving").run(t, s)
		saved.add(r.DoneAt.Sub(r.ended).Seconds())
		rate.add(r.callsPerSecond())
	}
	newTable(t, "With --until serving", "service", "seconds ahead of ECS: mean (most)", "calls a second: mean (worst)").
		row(rolling.name, saved.meanAndWorst(0), rate.meanAndWorst(2))
	rate.eachAtMost(t, "the calls a second", targetCallsPerSecond)
}

func TestThrottling(t *testing.T) {
	const from, until = 5 * time.Second, 65 * time.Second
	rateMeanwhile := func(r run) (rate float64) {
		for _, call := range r.calls {
			if at := call.At.Sub(r.began); at >= from && at < until {
				rate += 1 / (until - from).Seconds()
			}
		}
		return rate
	}
	var sometimes []sim.Fault
	for at := from; at < until; at += 6 * time.Second {
		sometimes = append(sometimes, sim.Fault{Kind: sim.Throttle, From: at, Until: at + 3*time.Second})
	}
	always := sim.Fault{Kind: sim.Throttle, From: from, Until: until}

	tab := newTable(t, "Calls a second during a minute of throttling: mean", "service", "not throttled", "throttled half the time", "throttled throughout")
	for _, how := range []setup{rolling, blueGreen, allAtOnce} {
		var free, half, full sample
		for _, s := range scenarios(scenario{setup: how, behaviour: sim.Healthy}) {
			free.add(rateMeanwhile(ecsdeploy().run(t, s)))
			half.add(rateMeanwhile(ecsdeploy().run(t, s, sometimes...)))
			full.add(rateMeanwhile(ecsdeploy().run(t, s, always)))
		}
		tab.row(how.name, fmt.Sprintf("%.2f", free.mean()), fmt.Sprintf("%.2f", half.mean()), fmt.Sprintf("%.2f", full.mean()))
		half.meanAtMost(t, how.name+": the calls a second, throttled half the time,", free.mean())
		full.meanAtMost(t, how.name+": the calls a second, throttled throughout,", free.mean())
	}
}
