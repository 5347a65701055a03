package property

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// These are the situations in which no client could keep a promise. Each names a fact of the
// scenario or of the simulator's truth, and where it can, a warning that the run must have given.

// justInterrupted is true while tasks that Spot took back may still be on their way to health.
func (r *run) justInterrupted() bool {
	return r.excusedBy(spotJustStruck, r.struck(spot) && r.end.At.Sub(r.troubledAt) < time.Minute)
}

// cannotKnow covers tasks that stop serving before anything that we may read shows it.
func (r *run) cannotKnow() bool {
	blindToHealth := r.Service.CodeDeploy != nil && r.lacks("elasticloadbalancing:DescribeTargetHealth") && (r.behaviour == sim.Unhealthy || r.behaviour == sim.SlowBoot)
	return r.excusedBy(healthUnreadable, blindToHealth) ||
		r.excusedBy(crashesUnseen, r.behaviour == sim.CrashLate && r.lacksTasks() && r.Verify != nil) ||
		r.justInterrupted() || (r.image == r.previousImage && r.previousBroke())
}

func (r *run) previousBroke() bool {
	return r.excusedBy(previousIsBroken, r.struck(previousBreaks))
}

// digestsAreLost is true where the tag has moved, nothing records the old digest, and the run said so.
func (r *run) digestsAreLost() bool {
	neverRan := r.start.Desired == 0
	unrecorded := r.Service.CodeDeploy != nil || r.lacksHistory() || r.InFlight != "" || r.struck(kill)
	return r.excusedBy(noDigest, r.image == r.previousImage && (neverRan || (unrecorded && r.says("no digest is on record"))))
}

// killedRelease is the deployment that the killed job started.
func (m *member) killedRelease() (d sim.Deployment, found bool) {
	if m.struck(kill) {
		for _, d := range m.service.Truth().Deployments {
			if d.StartedBy == m.endings[0].Actor {
				return d, true
			}
		}
	}
	return d, false
}

// killIsUnseen is true for a command that begins while every read may still be older than the killed job's release.
func (r *run) killIsUnseen() bool {
	stale := slices.ContainsFunc(r.Faults, func(f sim.Fault) bool { return f.Kind == sim.Stale })
	return stale && r.struck(kill) && slices.ContainsFunc(r.members, func(m *member) bool {
		killed, found := m.killedRelease()
		return found && r.end.Began.Sub(killed.CreatedAt) < staleLag
	})
}

// lostItsPast is true after a kill, where nothing tells the killed job's release from a good one.
func (r *run) lostItsPast() bool {
	killed, found := r.killedRelease()
	if !found {
		return false
	}
	served := slices.ContainsFunc([]time.Time{killed.ServingAt, killed.DoneAt}, func(at time.Time) bool { return !at.IsZero() && at.Before(r.end.Began.Add(r.blindSpot())) })
	// With no watch and no verify, a release that AWS completes has passed.
	passed := r.Verify == nil && r.Watch == 0 && !r.Judged && (!r.fleet() || r.allServed())
	// Without tags, the history tells only of another tool's revision that is released twice.
	untagged := !r.tagged() && (r.lacksHistory() || !r.ForeignRevision)
	return r.excusedBy(killedButPassed, served && passed) ||
		r.excusedBy(killedUntagged, (served && untagged) || (!r.tagged() && (r.lacksHistory() || r.killIsUnseen())))
}

// allServed reports whether the killed job's release had reached every service before this run.
func (r *run) allServed() bool {
	return !slices.ContainsFunc(r.members, func(m *member) bool {
		killed, _ := m.killedRelease()
		return killed.ServingAt.IsZero() || killed.ServingAt.After(r.end.Began)
	})
}

// losesATask is true of a sound image whose first task fails.
func (s scenario) losesATask() bool {
	return s.Behaviour == sim.CrashOnce || s.Behaviour == sim.Stray || s.Behaviour == sim.PullFlaky
}

func (s scenario) forPerson() bool { return s.pauses() && s.Verify == nil && !s.Pause }

// mustSucceed is true of a healthy release that nothing stands in the way of.
func (r *run) mustSucceed() bool {
	if !r.sound() || r.forPerson() {
		return false
	}
	// Once a task has crashed, a service that is scaled to 0 cannot show that the rest would stay up.
	unproven := r.struck(scaleToZero) && r.losesATask()
	full := (r.InFlight != "" && (r.Service.CodeDeploy != nil || r.struck(protection))) || (r.Service.Daemon && r.struck(protection))
	taskStep := (r.Before != nil && r.Before.Task) || (r.Verify != nil && r.Verify.Task)
	// A migration must not run twice at once, so it fails while its earlier tasks cannot be listed.
	blindToStep := (taskStep && r.lacks("ecs:DescribeTasks")) || (r.Before != nil && r.Before.Task && r.Broken == "ecs:ListTasks")
	excused := r.excusedBy(disturbed, r.struck(rival, rivalOfPrevious, rivalStop, signal, twoSignals, twoSignalsCutOff, outage, alarm)) ||
		(r.image == r.previousImage && r.previousBroke()) ||
		r.excusedBy(noRoom, full) || r.excusedBy(unprovenAtZero, unproven) ||
		r.excusedBy(stagesUnreadable, r.lacksStages()) || r.excusedBy(stepUnreadable, blindToStep) ||
		// Evidence that was asked for must be read, and a schedule moved, within their own allowance.
		r.excusedBy(evidenceInErrors, r.Judged && r.struck(serverErrors)) || r.losesEveryWrite()
	return !excused
}

// refusedInErrors is true where a rollout never began, since AWS answered with nothing but errors. Only
// a revert must outlast that.
func (r *run) refusedInErrors() bool {
	return r.excusedBy(startInErrors, r.struck(serverErrors) && slices.ContainsFunc(r.members, func(m *member) bool {
		other := m.runOf(r.end)
		return other.result.Outcome == "not-started" || other.startWasLost()
	}))
}

// startWasLost is true where the write that starts a rollout never landed, and the run could not be sure of that.
func (r *run) startWasLost() bool {
	cutShort := r.struck(signal, serverErrors) || r.fleet() // another service may have failed meanwhile
	return r.excusedBy(startLost, cutShort && r.code() == 4 && r.says("may or may not have started") && len(r.started()) == 0)
}

func (r *run) cannotRestore() bool {
	// The rollout in flight has stopped the previous tasks, and every record of them is denied.
	unknown := (r.InFlight != "" || (r.Hotswap && r.struck(kill))) && r.result.Previous != r.previous && r.lacksHistory()
	// Only ECS's record of a deployment names the pause to answer.
	pauseUnseen := len(r.Service.Hooks) > 0 && r.lacksStages()
	return r.excusedBy(previousUnknown, unknown) || r.excusedBy(stagesUnreadable, pauseUnseen) ||
		r.excusedBy(sameTagRival, r.struck(rivalOfPrevious) && r.image == r.previousImage) ||
		r.previousBroke() || r.losesEveryWrite() || r.digestsAreLost() || r.excusedBy(wayBackStopped, r.wayBackWasStopped()) || r.lostItsPast()
}

// scheduleIsStuck is true where the service went back to a copy, and a schedule may not follow it there.
func (r *run) scheduleIsStuck() bool {
	return r.excusedBy(scheduleStuck, r.end.Code == 4 && r.PreviousInactive && r.lacks("scheduler:UpdateSchedule") && r.says("could not be moved"))
}

// losesEveryWrite is true where faults overlap, so that one write can be spoiled again and again.
func (w *world) losesEveryWrite() bool {
	spoiled := map[string]int{}
	for _, call := range w.cloud.Calls() {
		if call.Write && call.Fault != "" && call.Fault != sim.Throttle && !call.Applied {
			spoiled[call.Op]++
		}
	}
	return w.excusedBy(writesLost, spoiled["RegisterTaskDefinition"] > 3 || spoiled["RunTask"] > 3)
}

// wayBackWasStopped is true where an alarm or a person stopped the very deployment that restores.
func (r *run) wayBackWasStopped() bool {
	ours := r.started()
	if len(ours) < 2 {
		return false
	}
	if r.Service.CodeDeploy != nil && r.struck(rivalStop) && r.troubledAt.After(ours[0].StoppedAt) {
		return true // it was CodeDeploy's own rollback
	}
	by := ours[len(ours)-1].StoppedBy
	return by == sim.Rival || (by == sim.AWS && r.struck(alarm) && r.Service.CodeDeploy == nil)
}

// writeDelay is how long a fault can hold a write up after the look that came before it.
func (w *world) writeDelay() time.Duration {
	for _, call := range w.cloud.Calls() {
		if call.Write && call.Fault == sim.Throttle {
			return 20 * time.Second
		}
	}
	return 0
}
