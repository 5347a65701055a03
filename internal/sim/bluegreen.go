package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// shift is one move of production traffic, and the wait that follows it.
type shift struct {
	weight  float64
	minutes int
}

// shifts plans a canary or linear move. A percentage of 0 means all at once.
func shifts(strategy Strategy, percent float64, minutes int) []shift {
	var plan []shift
	for weight := percent; weight > 0 && weight < 100; weight += percent {
		if plan = append(plan, shift{weight, minutes}); strategy == Canary {
			break
		}
	}
	return append(plan, shift{100, 0})
}

func (c *deploymentConfig) shifts() []shift {
	switch c.Strategy {
	case Canary:
		return shifts(Canary, cmp.Or(c.CanaryConfiguration.CanaryPercent, 5), c.CanaryConfiguration.CanaryBakeTimeInMinutes)
	case Linear:
		return shifts(Linear, cmp.Or(c.LinearConfiguration.StepPercent, 10), c.LinearConfiguration.StepBakeTimeInMinutes)
	default:
		return shifts(BlueGreen, 0, 0)
	}
}

// blueGreenSteps is ECS's own blue/green, linear or canary deployment.
func (d *serviceDeployment) blueGreenSteps() []step {
	v, s, green := d.service, d.service.sim, d.target
	// Of several active revisions, the one with the most traffic goes on serving.
	blue := slices.MaxFunc(v.sets, func(a, b *taskSet) int {
		return cmp.Or(cmp.Compare(v.share(a), v.share(b)), b.created.Compare(a.created))
	})
	if !v.weighted {
		v.weighted = true
		v.route(blue, 100, blue)
		v.retireAllBut(blue)
	}
	green.alternate, green.held = !blue.alternate, false

	var steps []step
	stage := func(name string, work ...step) {
		steps = append(steps, step{do: func() { d.stage = name }, wait: s.timings.Stage})
		steps = append(append(steps, d.hookSteps(name)...), work...)
	}
	if len(v.sets) > 1 {
		stage("RECONCILE_SERVICE", step{do: func() {
			v.route(blue, 100, blue)
			v.retireAllBut(blue)
		}})
	}
	stage("PRE_SCALE_UP")
	stage("SCALE_UP", step{do: func() { green.wanted = true }, until: func() bool { return green.healthy >= v.desired }})
	stage("POST_SCALE_UP")
	stage("TEST_TRAFFIC_SHIFT", step{do: func() { green.testWeight = 100 }, wait: s.timings.Shift})
	stage("POST_TEST_TRAFFIC_SHIFT")
	for _, next := range d.config.shifts() {
		stage("PRE_PRODUCTION_TRAFFIC_SHIFT")
		stage("PRODUCTION_TRAFFIC_SHIFT",
			// The API shows the requested share before the load balancer has applied it.
			step{do: func() { d.requestedWeight = next.weight }, wait: s.timings.Shift},
			step{do: func() { v.route(green, next.weight, blue) }, wait: s.timings.minutes(next.minutes)})
	}
	stage("POST_PRODUCTION_TRAFFIC_SHIFT")
	steps = append(steps, step{do: func() {
		mark(&d.record.DoneAt, s.now, true)
		if s.unsure.CompletedDuringBake {
			green.complete()
		}
	}})
	stage("BAKE_TIME", step{wait: s.timings.minutes(d.config.BakeTimeInMinutes)})
	stage("CLEAN_UP", step{do: func() { v.retireAllBut(green) }, until: func() bool { return len(v.sets) == 1 }})
	return steps
}

// returnTraffic gives all traffic back to a set in one move, and retires the others.
func (v *Service) returnTraffic(back *taskSet, takes time.Duration) []step {
	var steps []step
	if back.weight < 100 {
		other := slices.MaxFunc(v.sets, func(a, b *taskSet) int {
			return cmp.Or(count(b == back)-count(a == back), cmp.Compare(a.weight, b.weight))
		})
		// A set that still stands takes traffic as it is; one that was scaled in must first return.
		if back.desired == 0 {
			steps = append(steps, step{until: func() bool { return back.healthy >= v.desired }})
		}
		steps = append(steps, step{wait: takes}, step{do: func() { v.route(back, 100, other) }})
	}
	return append(steps, step{do: func() {
		v.promote(back)
		v.retireAllBut(back)
	}})
}

// hookRun is one call of a lifecycle hook.
type hookRun struct {
	lifecycleHook
	id, stage, status string
	expires           time.Time
}

// hookSteps runs a stage's hooks side by side, and waits until all have passed.
func (d *serviceDeployment) hookSteps(stage string) []step {
	var hooks []lifecycleHook
	for _, h := range d.config.LifecycleHooks {
		if slices.Contains(h.LifecycleStages, stage) {
			hooks = append(hooks, h)
		}
	}
	if len(hooks) == 0 {
		return nil
	}
	return []step{{
		do: func() {
			for _, h := range hooks {
				d.startHook(h, stage)
			}
		},
		until: func() bool {
			return !slices.ContainsFunc(d.hooks, func(run *hookRun) bool { return run.status != "SUCCEEDED" && run.status != "TIMED_OUT" })
		},
	}}
}

func (d *serviceDeployment) startHook(h lifecycleHook, stage string) {
	v, s := d.service, d.service.sim
	timeout := s.timings.minutes(cmp.Or(h.TimeoutConfiguration.TimeoutInMinutes, 24*60))
	run := &hookRun{lifecycleHook: h, id: "ecs-hook-" + v.dice.hex(), stage: stage, status: "IN_PROGRESS", expires: s.now.Add(timeout)}
	d.hooks = append(d.hooks, run)
	switch name := h.HookTargetArn; {
	case h.TargetType == "PAUSE":
		run.status = "AWAITING_ACTION"
		mark(&d.record.PausedAt, s.now, true)
	case strings.Contains(name, "fail"):
		s.after(s.timings.Hook, func() { d.endHook(run, "FAILED", false) })
	case !strings.Contains(name, "hang"):
		s.after(s.timings.Hook, func() { d.endHook(run, "SUCCEEDED", true) })
	}
	s.after(timeout, func() { d.endHook(run, "TIMED_OUT", h.TimeoutConfiguration.Action == "CONTINUE") })
}

func (d *serviceDeployment) endHook(run *hookRun, status string, passes bool) {
	if run.status != "IN_PROGRESS" && run.status != "AWAITING_ACTION" || d.status != "IN_PROGRESS" || (d.tripped != monitor{}) {
		return
	}
	run.status = status
	if !passes {
		d.trip(monitor{"lifecycle hook failed", "ECS deployment: ", "because " + run.stage + " lifecycle hook(s) failed."}, true)
	}
	d.service.scheduler.wake()
}

func (d *serviceDeployment) awaitingHooks() (runs []*hookRun) {
	for _, run := range d.hooks {
		if run.status == "AWAITING_ACTION" && d.status == "IN_PROGRESS" && (d.tripped == monitor{}) {
			runs = append(runs, run)
		}
	}
	return runs
}

// answer is ContinueServiceDeployment.
func (d *serviceDeployment) answer(run *hookRun, action string, by Actor) {
	if action == "ROLLBACK" {
		d.record.stop(d.service.sim.now, by)
		d.endHook(run, "FAILED", false)
		return
	}
	d.record.ContinuedBy = by
	d.endHook(run, "SUCCEEDED", true)
}
