package property

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// faultTime is how much the faults and a stall may delay any one step.
func (w *world) faultTime() time.Duration {
	delay := time.Duration(len(w.Faults))*20*time.Second + w.Stall.For
	hangsForGood := slices.ContainsFunc(w.Faults, func(f sim.Fault) bool { return f.Kind == sim.Hang && f.Op == w.Broken })
	if w.struck(serverErrors) || hangsForGood { // each step of a revert then waits for a call to time out
		delay += 90 * time.Second
	}
	return delay
}

// noticeTime is the longest from a failure showing to the run acting on it, or to its end.
func (w *world) noticeTime() time.Duration { return 25*time.Second + w.faultTime() }

// failedAt is when enough tasks had failed under the run's eyes to fail the release, if they did.
func (r *run) failedAt() time.Time {
	limit := r.MaxFailedTasks
	if limit == sim.None {
		limit = max(3, (r.start.Desired+9)/10)
	}
	d, _ := r.followed()
	var shown []time.Time
	for _, failure := range d.Failures {
		if failure.At.After(r.end.Began) {
			shown = append(shown, failure.VisibleAt)
		}
	}
	if limit == 0 || len(shown) < limit {
		return time.Time{}
	}
	slices.SortFunc(shown, time.Time.Compare)
	if !r.lacksTasks() || r.behaviour != sim.CrashLate {
		return shown[limit-1]
	}
	// Under throttling a look comes too seldom to see each fall of a single task's count.
	if r.start.Desired == 1 && len(r.Faults) > 0 {
		return shown[min(limit, len(shown)-1)]
	}
	// In the counts alone, one fall looks just like Spot's. A loop shows when a replacement fails too.
	for _, at := range shown[limit-1:] {
		if at.Sub(shown[0]) >= lateCrash {
			return at
		}
	}
	return time.Time{}
}

// undoneAt is when the deployment was stopped, or another began.
func (r *run) undoneAt(d sim.Deployment) time.Time {
	// A revert past CodeDeploy's previous tasks begins by ending the wait in which it keeps them.
	for _, call := range r.end.CallsTo("ContinueDeployment") {
		if r.struck(kill) && strings.Contains(call.Input, d.ID) && strings.Contains(call.Input, "TERMINATION_WAIT") {
			return call.At
		}
	}
	// A stop that comes while CodeDeploy terminates the old tasks is accepted, and the group stays busy until they have gone.
	for _, call := range r.end.CallsTo("StopDeployment") {
		if d.State == sim.Succeeded && call.Applied && strings.Contains(call.Input, d.ID) {
			return call.At
		}
	}
	for _, later := range r.truth.Deployments {
		if later.CreatedAt.After(d.CreatedAt) && (d.StoppedAt.IsZero() || later.CreatedAt.Before(d.StoppedAt)) {
			return later.CreatedAt
		}
	}
	return d.StoppedAt
}

// checkTime bounds a deploy: in all, when it is healthy, and from its failure to its revert.
func checkTime(r *run) (f faults) {
	// Each of a fleet's two tiers may wait for its turn, roll out and be reverted.
	const allowance = 15 * time.Minute
	f.addIf(r.end.Took() > time.Duration(min(len(r.members), 2))*(3*allowance+2*r.plannedWaits()), "it ran for %s", r.end.Took())

	d, found := r.followed()
	if !found {
		return f
	}
	if usual := r.usualTime(); r.end.Code == 0 && usual > 0 {
		f.addIf(r.end.Took() > 3*usual+r.noticeTime()+r.probation() && r.mustSucceed(), "a healthy release took %s, where %s is usual", r.end.Took(), usual)
	}
	// In a fleet, a service goes back after those that need it.
	if r.result.Outcome != "reverted" || (r.ordered() && r.name == "web") {
		return f
	}
	if at := r.failedAt(); !at.IsZero() && (r.behaviour == sim.CrashLate || !r.lacksTasks()) {
		f.addIf(r.undoneAt(d).Sub(at) > r.noticeTime(), "the revert began %s after the tasks had failed", r.undoneAt(d).Sub(at))
	}
	for _, s := range r.account.Steps() {
		if r.Verify.fails() && s.Fact("PHASE") == "verify" && s.Began.After(r.end.Began) {
			f.addIf(r.undoneAt(d).Sub(s.Ended) > r.noticeTime(), "the revert began %s after verify had failed", r.undoneAt(d).Sub(s.Ended))
		}
	}
	return f
}

// probation is how long it takes to rule out a slow crash loop, once a task has stopped for a reason that
// cannot be read.
func (r *run) probation() time.Duration {
	if r.lacksTasks() && (r.losesATask() || r.struck(spot)) {
		return 3 * time.Minute
	}
	return 0
}

// usualTime is what AWS took, with what the scenario waits for on purpose. It is 0 if the run
// ended before AWS did.
func (r *run) usualTime() time.Duration {
	var allDone time.Time
	for _, m := range r.members {
		last := r.end.Of(m.name).Truth.Last()
		done := last.DoneAt
		if r.Until == "finished" {
			done = last.FinishedAt
		}
		if done.IsZero() || last.ServingAt.IsZero() {
			return 0
		}
		allDone = slices.MaxFunc([]time.Time{allDone, done, last.ServingAt}, time.Time.Compare)
	}
	usual := max(allDone.Sub(r.end.Began), 0) + r.Watch + 15*time.Second
	for _, s := range []*step{r.Verify, r.After} {
		if s != nil {
			usual += cmp.Or(s.Takes, 30*time.Second)
		}
	}
	for _, e := range r.Extras {
		usual += e.Takes
	}
	return usual
}

// checkSignal wants the call that starts the revert within two seconds of a signal, and the end
// within two seconds of a second one, or five if a call hangs.
func checkSignal(r *run) (f faults) {
	if r.struck(twoSignals, twoSignalsCutOff) {
		limit := 2 * time.Second
		if slices.ContainsFunc(r.Faults, func(f sim.Fault) bool { return f.Kind == sim.Hang || f.Kind == sim.HangAfterWrite }) {
			limit = 5 * time.Second
		}
		f.addIf(r.end.At.Sub(r.troubledAt) > limit, "it ended %s after the second signal", r.end.At.Sub(r.troubledAt))
	}
	ours := r.started()
	if !r.struck(signal, twoSignals) || r.Detach || r.NoRollback || len(r.Faults) > 0 || len(ours) == 0 || r.end.Code == 0 {
		return f
	}
	deadline := r.troubledAt.Add(2 * time.Second)
	sent := slices.ContainsFunc(r.end.Calls, func(call sim.Call) bool {
		return changesService(call) && call.Applied && call.At.After(ours[0].CreatedAt) && call.At.Before(deadline)
	})
	awsWasFirst := !ours[0].StoppedAt.IsZero() && ours[0].StoppedAt.Before(deadline)
	f.addIf(!sent && !awsWasFirst, "no revert was sent within 2 s of the signal")
	return f
}
