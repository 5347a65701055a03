package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var lifecycleEvents = []string{
	"BeforeInstall", "Install", "AfterInstall", "AllowTestTraffic", "AfterAllowTestTraffic",
	"BeforeAllowTraffic", "AllowTraffic", "AfterAllowTraffic",
}

// codeDeployment is a CodeDeploy deployment, or the rollback of one.
type codeDeployment struct {
	group                                       *deploymentGroup
	record                                      *record
	id, description, config, revisionType, hash string
	spec                                        appSpec
	specError                                   error
	definition                                  *taskDefinition
	autoRollback                                autoRollback
	alarmOverride                               *alarmConfiguration

	status, targetStatus    string
	errorCode, errorMessage string
	events                  []*lifecycleEvent
	blue, green             *taskSet
	// lastSets are the task sets at its stop or failure, which its target shows from then on.
	lastSets []obj
	// waiting is true in the termination wait, and ending from the moment of a stop or failure.
	waiting, ending bool
	// hidden keeps a rollback out of sight for its first moments.
	hidden           bool
	rollback, undoes *codeDeployment
	rollbackMessage  string

	created, started, completed time.Time
}

type lifecycleEvent struct {
	name, status, message string
	started, ended        time.Time
}

func (d *codeDeployment) finished() bool { return !d.completed.IsZero() }

func (d *codeDeployment) event(name string) *lifecycleEvent {
	return d.events[slices.Index(lifecycleEvents, name)]
}

// during wraps the steps of one lifecycle event.
func (d *codeDeployment) during(name string, work ...step) []step {
	s, e := d.group.service.sim, d.event(name)
	steps := []step{{do: func() { e.status, e.started = "InProgress", s.now }, wait: s.timings.Stage}}
	switch function := d.spec.hooks[name]; {
	case function == "" || d.undoes != nil:
	case strings.Contains(function, "hang"):
		steps = append(steps, step{wait: s.timings.minutes(60)}, step{do: d.hookFailed})
	case strings.Contains(function, "fail"):
		steps = append(steps, step{wait: s.timings.Hook}, step{do: d.hookFailed})
	default:
		steps = append(steps, step{wait: s.timings.Hook})
	}
	return append(append(steps, work...), step{do: func() { e.status, e.ended = "Succeeded", s.now }})
}

func (d *codeDeployment) hookFailed() {
	d.fail("HOOK_EXECUTION_FAILURE", "The deployment failed because one or more of the lifecycle event validation functions failed.")
}

func (d *codeDeployment) begin() {
	g, v, s := d.group, d.group.service, d.group.service.sim
	g.active, d.blue, d.status, d.targetStatus = d, v.sets[0], "Created", "Pending"
	route := must(routingOf(d.config))

	var traffic []step
	for _, next := range shifts(route.strategy, float64(route.percent), route.minutes) {
		traffic = append(traffic, step{wait: s.timings.Shift}, step{wait: s.timings.minutes(next.minutes), do: func() {
			v.route(d.green, next.weight, d.blue)
			if s.unsure.PrimaryAtFirstTraffic {
				v.promote(d.green)
			}
		}})
	}
	v.scheduler.play(slices.Concat(
		[]step{{do: d.validate}},
		d.during("BeforeInstall"),
		d.during("Install", step{
			do:    d.install,
			until: func() bool { return d.green.settled >= v.desired }, hold: s.timings.Steady,
		}),
		d.during("AfterInstall"), d.during("AllowTestTraffic"), d.during("AfterAllowTestTraffic"),
		[]step{{do: d.pause, until: func() bool { return d.status != "Ready" }}},
		d.during("BeforeAllowTraffic"), d.during("AllowTraffic", traffic...), d.during("AfterAllowTraffic"),
		[]step{
			{do: d.beginTerminationWait, until: func() bool { return !d.waiting }},
			{do: d.terminateBlue, wait: s.timings.React, until: func() bool { return !s.unsure.SlowToFreeGroup || len(d.blue.tasks) == 0 }},
			{do: func() {
				d.record.State, d.record.FinishedAt = Succeeded, s.now
				d.finish("Succeeded")
			}},
		})...)
}

func (d *codeDeployment) validate() {
	d.status, d.targetStatus, d.started = "InProgress", "InProgress", latest(d.group.service.sim.now, d.created)
	if d.specError != nil {
		d.fail("INVALID_REVISION", "The deployment specifies that the revision is a valid AppSpec file, but "+d.specError.Error()+".")
	}
}

func (d *codeDeployment) install() {
	v, s := d.group.service, d.group.service.sim
	lingering := slices.ContainsFunc(v.sets[1:], func(set *taskSet) bool {
		return set.wanted && (set.weight > 0 || set.created.After(v.sets[0].created))
	})
	const cannotUpdate = "The ECS service cannot be updated due to an unexpected error: "
	switch {
	case lingering && s.unsure.LingeringSetBlocks:
		d.fail("ECS_UPDATE_ERROR", "TaskSet <"+v.sets[1].id+"> is behind prod listener <"+v.balancer.listener("", "production")+">. "+
			"Verify that the TaskSet is still serving production traffic.")
		return
	case v.balancer.mismatched:
		d.fail("ELASTIC_LOAD_BALANCING_INVALID", "The ELB could not be updated due to the following error: Primary taskset target group must be behind listener "+
			v.balancer.listener("", "production")+".")
		return
	case v.status != "ACTIVE":
		d.fail("ECS_UPDATE_ERROR", cannotUpdate+"Service was not ACTIVE.")
		return
	case d.definition == nil:
		d.fail("ECS_UPDATE_ERROR", cannotUpdate+"TaskDefinition not found.")
		return
	case !s.definitions.usable(d.definition) && !s.unsure.CodeDeployRunsInactive:
		d.fail("ECS_UPDATE_ERROR", cannotUpdate+"TaskDefinition is inactive")
		return
	case d.definition.fits(d.spec.placeIn(v.placement())) != nil:
		d.fail("ECS_UPDATE_ERROR", cannotUpdate+notForFargate)
		return
	case d.definition.exposes(d.spec.container, d.spec.port) != nil:
		d.fail("ECS_UPDATE_ERROR", cannotUpdate+"The container does not exist in the task definition.")
		return
	}
	green := v.newSet(d.definition)
	green.externalID, green.placement, green.record = d.id, d.spec.placeIn(v.placement()), d.record
	// Only a test listener has the load balancer check the new tasks before they get traffic.
	green.alternate, green.attached = !d.blue.alternate, d.group.TestListener
	d.green, d.record.set = green, green
	v.sets = append(v.sets, green)
	v.route(d.blue, 100, d.blue)
	v.retireAllBut(d.blue, green)
	d.in(s.timings.minutes(60), func() {
		if d.event("Install").status == "InProgress" {
			d.fail("TIMEOUT", "The deployment timed out while waiting for the replacement task set to become healthy. This time out period is 60 minutes.")
		}
	})
}

// in schedules something that the deployment's end cancels.
func (d *codeDeployment) in(wait time.Duration, change func()) {
	d.group.service.sim.after(wait, func() {
		if !d.ending && !d.finished() {
			change()
			d.group.service.scheduler.reconcile()
		}
	})
}

func (d *codeDeployment) pause() {
	s, minutes := d.group.service.sim, d.group.PauseMinutes
	if minutes <= 0 {
		return
	}
	d.status, d.targetStatus, d.record.PausedAt = "Ready", "Ready", s.now
	d.in(s.timings.minutes(minutes), func() {
		if d.status == "Ready" {
			d.end("Stopped", "TIMEOUT", fmt.Sprintf("The deployment timed out while waiting for a notification to continue. This time out period is %d minutes.", minutes),
				d.autoRollback.on("DEPLOYMENT_STOP_ON_REQUEST") || d.autoRollback.on("DEPLOYMENT_FAILURE"), AWS)
		}
	})
}

func (d *codeDeployment) beginTerminationWait() {
	v, s := d.group.service, d.group.service.sim
	d.targetStatus, d.waiting, d.record.DoneAt = "Succeeded", true, s.now
	v.promote(d.green)
	d.in(s.timings.minutes(orDefault(d.group.TerminationWaitMinutes, 60)), func() { d.waiting = false })
	// After a shift in steps, CodeDeploy looks at the new tasks once more. All at once, it is not known to.
	if must(routingOf(d.config)).strategy != BlueGreen {
		d.in(s.timings.minutes(1)*43/60, func() {
			if d.green.healthy == 0 && v.desired > 0 {
				d.fail("ECS_UPDATE_ERROR", "CodeDeploy detected that the replacement task set is unhealthy.")
			}
		})
	}
}

func (d *codeDeployment) terminateBlue() { d.group.service.retireAllBut(d.green) }

// proceed is ContinueDeployment.
func (d *codeDeployment) proceed(waitType string, by Actor) error {
	switch {
	case d.finished():
		return d.errCompleted()
	case waitType == "TERMINATION_WAIT" && (!d.waiting || d.ending):
		return refuse("InvalidDeploymentStatusException", "The deployment %s is not waiting to terminate the original task set.", d.id)
	case waitType == "TERMINATION_WAIT":
		d.waiting = false
	case d.status != "Ready" || d.ending:
		return refuse("DeploymentIsNotInReadyStateException", "The deployment %s does not have a status of Ready and can't continue yet.", d.id)
	default:
		d.status, d.targetStatus, d.record.ContinuedBy = "InProgress", "InProgress", by
	}
	d.group.service.scheduler.wake()
	return nil
}

func (d *codeDeployment) errCompleted() error {
	return refuse("DeploymentAlreadyCompletedException", "Deployment %s has already completed.", d.id)
}

// monitor watches the group's alarms.
func (d *codeDeployment) monitor() {
	config := d.group.alarmConfiguration()
	if d.alarmOverride != nil {
		config = *d.alarmOverride
	}
	if !config.Enabled || d.ending || d.undoes != nil {
		return
	}
	if ringing := d.group.service.sim.cloudWatch.ringing(mapped(config.Alarms, func(a alarmName) string { return a.Name })); len(ringing) > 0 {
		d.end("Stopped", "ALARM_ACTIVE", "One or more alarms have been activated according to the Amazon CloudWatch metrics you selected, "+
			"and the affected deployments have been stopped. Activated alarms: <"+strings.Join(ringing, ", ")+">", d.autoRollback.on("DEPLOYMENT_STOP_ON_ALARM"), AWS)
	}
}

func (d *codeDeployment) fail(code, message string) {
	d.end("Failed", code, message, d.autoRollback.on("DEPLOYMENT_FAILURE"), AWS)
}

// requestStop is StopDeployment, with its autoRollbackEnabled.
func (d *codeDeployment) requestStop(flag *bool, by Actor) error {
	if d.finished() {
		return d.errCompleted()
	}
	rollBack := d.autoRollback.on("DEPLOYMENT_STOP_ON_REQUEST")
	if flag != nil {
		rollBack = *flag && (rollBack || !d.group.service.sim.unsure.StopFlagNeedsConfig)
	}
	if !d.ending {
		d.group.service.view.remember()
		d.end("Stopped", "MANUAL_STOP", "The deployment was stopped by a user.", rollBack && d.undoes == nil, by)
	}
	return nil
}

// end fails or stops the deployment. Without a rollback, everything stays as it is at this moment.
func (d *codeDeployment) end(status, code, message string, rollBack bool, by Actor) {
	g, v, s := d.group, d.group.service, d.group.service.sim
	if d.green != nil && !d.blue.wanted {
		return // the old tasks are already stopping: it is too late
	}
	d.ending = true
	d.record.stop(s.now, by)
	conclude := func() {
		d.errorCode, d.errorMessage = code, message
		d.abandonEvents(status == "Failed" || code == "ALARM_ACTIVE")
		d.lastSets = d.setsView()
		d.record.State, d.record.FinishedAt = Failed, s.now
		switch {
		case !rollBack:
		case d.green == nil && (d == g.queued || !s.unsure.RollbackBeforeInstall):
			d.rollbackMessage, d.record.State = "No auto rollback triggered since deployment terminated before adding any instances", RolledBack
		default:
			defer d.startRollback()
			g.active = nil // the rollback goes before anything queued
		}
		d.finish(status)
	}
	if d == g.queued {
		conclude()
		return
	}
	v.scheduler.script = nil
	s.after(choose(by == AWS, s.timings.Stage, s.timings.React), func() {
		conclude()
		v.scheduler.reconcile()
	})
}

func (d *codeDeployment) abandonEvents(failed bool) {
	for _, e := range d.events {
		switch {
		case e.status == "InProgress" && failed:
			e.status, e.message, e.ended = "Failed", d.errorMessage, d.group.service.sim.now
		case e.status != "Succeeded":
			e.status = "Skipped"
		}
	}
	if d.targetStatus != "Succeeded" {
		d.targetStatus = choose(failed, "Failed", "Skipped")
	}
}

func (d *codeDeployment) finish(status string) {
	g := d.group
	d.status, d.completed, d.waiting = status, latest(g.service.sim.now, d.created), false
	switch d {
	case g.queued:
		g.queued = nil
	case g.active:
		g.active, g.service.scheduler.script = nil, nil
		if next := g.queued; next != nil {
			g.queued = nil
			next.begin()
		}
	}
	g.service.changed()
}

// startRollback moves traffic back to the original task set, under a deployment id of its own.
func (d *codeDeployment) startRollback() {
	g, v, s := d.group, d.group.service, d.group.service.sim
	back := g.newDeployment(g.requestFor(d.blue.definition))
	back.undoes, back.record, back.blue, back.green = d, d.record, d.blue, d.green
	back.config, back.hidden = defaultConfigPrefix+"ECSAllAtOnce", true
	back.status, back.targetStatus, back.started = "InProgress", "InProgress", back.created
	back.rollbackMessage = "Deployment " + back.id + " is triggered to roll back deployment " + d.id + "."
	g.active, d.rollback = back, back
	d.record.State, d.record.FinishedAt = RollingBack, time.Time{}
	s.after(s.timings.React, func() {
		back.hidden = false
		d.rollbackMessage = "Deployment " + d.id + " terminated. Automatic rollback is triggered with a DeploymentId " + back.id + "."
	})
	v.scheduler.play(append(back.during("AllowTraffic", v.returnTraffic(d.blue, s.timings.Stage)...), step{do: func() {
		for _, e := range back.events {
			e.status = "Succeeded"
		}
		back.targetStatus, d.record.State, d.record.FinishedAt = "Succeeded", RolledBack, s.now
		back.finish("Succeeded")
	}})...)
}
