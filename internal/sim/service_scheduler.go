package sim

import (
	"slices"
	"time"
)

// serviceScheduler is ECS's scheduler for one service: it starts and stops tasks, and runs the deployment's script.
type serviceScheduler struct {
	service *Service
	script  *script
	woken   bool
}

// wake notes a change, and has the scheduler look at the service shortly.
func (sch *serviceScheduler) wake() {
	v := sch.service
	v.changed()
	if !sch.woken {
		sch.woken = true
		v.sim.after(v.sim.timings.Schedule, func() {
			sch.woken = false
			sch.reconcile()
		})
	}
}

// reconcile is one pass of the scheduler.
func (sch *serviceScheduler) reconcile() {
	v := sch.service
	if d := v.latestDeployment(); d != nil {
		d.monitor()
	}
	if v.group != nil && v.group.active != nil {
		v.group.active.monitor()
	}
	sch.runScript()
	if v.weighted {
		sch.fillSets()
	} else {
		sch.roll()
	}
	primary := v.sets[0]
	v.sets = slices.DeleteFunc(v.sets, func(set *taskSet) bool {
		return set != primary && len(set.tasks) == 0 && set.desired == 0 && (!v.weighted || !set.wanted)
	})
	if v.status == "DRAINING" && len(v.sets) == 1 && len(primary.tasks) == 0 {
		v.status = "INACTIVE"
	}
	sch.runScript()
	v.changed()
}

// fillSets keeps each wanted set at the service's full size, and empties the others.
func (sch *serviceScheduler) fillSets() {
	v := sch.service
	for _, set := range v.sets {
		set.desired = v.desired * count(set.wanted)
		set.shrinkTo(set.desired)
		set.launch(set.desired - set.kept())
		wasSteady := set.steady
		if set.steady = set.wanted && set.isSteady(); set.steady && !wasSteady && v.controller != byECS && set.record.StartedBy != Setup {
			set.event("updated state to STEADY_STATE.")
		}
	}
}

// roll replaces old tasks with the PRIMARY deployment's, within the two percentages.
func (sch *serviceScheduler) roll() {
	v := sch.service
	primary, config := v.sets[0], sch.rolloutConfig()
	if primary.held {
		return
	}
	primary.desired = v.desired
	primary.shrinkTo(v.desired)

	healthy := 0
	for _, set := range v.sets {
		healthy += set.healthy
	}
	spare := healthy - percentUp(v.desired, config.MinimumHealthyPercent)
	for _, old := range v.sets[1:] {
		if primary.state != "FAILED" || v.desired == 0 {
			spare = sch.stopOld(old, spare)
		}
		// Until it is replaced, the last good deployment still makes up for tasks that it loses.
		if old != v.lastGood || primary.healthy >= v.desired {
			old.desired = old.active()
		}
		old.launch(min(old.desired, v.desired) - old.active())
	}

	short, room := v.desired-primary.kept(), sch.room()
	moving := slices.ContainsFunc(v.sets, func(set *taskSet) bool { return set.healthy < len(set.tasks) })
	primary.launch(min(short, room))
	if short > 0 && room <= 0 && !moving && !primary.stuck {
		primary.stuck = true
		v.event("(deployment %s) was unable to stop or start tasks during a deployment because of the service deployment configuration. "+
			"Update the minimumHealthyPercent or maximumPercent value and try again.", primary.id)
	}
}

// room is how many more tasks maximumPercent allows.
func (sch *serviceScheduler) room() int {
	room := sch.service.desired * sch.rolloutConfig().MaximumPercent / 100
	for _, set := range sch.service.sets {
		room -= set.active() + set.draining
	}
	return room
}

// stopOld stops what it can of an old deployment, given how many healthy tasks the service can
// spare, and returns how many it can spare then.
func (sch *serviceScheduler) stopOld(old *taskSet, spare int) int {
	v := sch.service
	// A task of the last good deployment may yet turn healthy, so it stays unless it is in the way.
	needless := v.sets[0].healthy >= v.desired || v.sets[0].active() < v.desired && sch.room() <= 0
	stopped := old.shed(func(t *task) bool {
		if !t.healthy() {
			return old != v.lastGood || needless
		}
		if spare <= 0 {
			return false
		}
		spare--
		return true
	})
	old.desired = max(old.desired-stopped, 0)
	return spare
}

// rolloutConfig is the configuration that governs the deployment in flight.
func (sch *serviceScheduler) rolloutConfig() *deploymentConfig {
	v := sch.service
	if d := v.latestDeployment(); d != nil && !d.finished() && !v.sim.unsure.ConfigChangeHitsRollout {
		return &d.config
	}
	return &v.config
}

// script is what a deployment does, step by step. A service runs one at a time.
type script struct {
	steps      []step
	begun      bool
	due, since time.Time
}

// step does something, then waits: first for a time, then for a condition to hold for a time.
type step struct {
	do    func()
	wait  time.Duration
	until func() bool
	hold  time.Duration
}

func (sch *serviceScheduler) play(steps ...step) {
	sch.script = &script{steps: steps}
	sch.wake()
}

func (sch *serviceScheduler) runScript() {
	s := sch.service.sim
	for sc := sch.script; sc != nil && len(sc.steps) > 0; sc = sch.script {
		current := sc.steps[0]
		if !sc.begun {
			sc.begun, sc.due, sc.since = true, s.now.Add(current.wait), time.Time{}
			if current.wait > 0 {
				s.after(current.wait, sch.reconcile)
			}
			if current.do != nil {
				current.do()
				sch.wake()
				continue // it may have replaced the script
			}
		}
		if s.now.Before(sc.due) {
			return
		}
		if current.until != nil && !current.until() {
			sc.since = time.Time{}
			return
		}
		if sc.since.IsZero() && current.hold > 0 {
			sc.since = s.now
			s.after(current.hold, sch.reconcile)
		}
		if s.now.Sub(sc.since) < current.hold {
			return
		}
		sc.steps, sc.begun = sc.steps[1:], false
	}
}
