package sim

import (
	"cmp"
	"slices"
	"time"
)

// serviceDeployment is one release under the ECS controller, with its rollback if it has one.
type serviceDeployment struct {
	service *Service
	record  *record
	arn     string
	config  deploymentConfig
	target  *taskSet
	sources []*taskSet

	status, reason, stage string
	hooks                 []*hookRun
	requestedWeight       float64
	// tripped is the monitor that failed it.
	tripped           monitor
	ignoresAlarms     bool
	ringing           []string
	rollbackTo        *taskSet
	hidden, forgotten bool

	created, started, rolledBack, finishedAt time.Time
}

// monitor is a cause of failure, in the words that each part of the API has for it.
type monitor struct{ event, rolloutReason, because string }

var (
	circuitBreaker = monitor{"tasks failed to start", "ECS deployment circuit breaker: ", "because the circuit breaker threshold was exceeded."}
	alarmMonitor   = monitor{"alarm detected", "ECS deployment alarm: ", "because of one or more active alarms."}
	userRequest    = monitor{"stopped by user", "ECS deployment: ", "by user."}
)

// latestDeployment is the service's newest service deployment, or nil.
func (v *Service) latestDeployment() *serviceDeployment {
	if len(v.deployments) == 0 {
		return nil
	}
	return v.deployments[len(v.deployments)-1]
}

func (v *Service) newServiceDeployment(target *taskSet) *serviceDeployment {
	d := &serviceDeployment{
		service: v, record: target.record, target: target, sources: slices.Clone(v.sets), config: v.config,
		arn:    v.sim.arn("ecs", "service-deployment/"+v.cluster.name+"/"+v.name+"/"+v.dice.letters(21)),
		status: "PENDING", created: target.created, ignoresAlarms: len(v.sim.cloudWatch.ringing(v.config.Alarms.AlarmNames)) > 0,
	}
	d.record.ARN = d.arn
	v.deployments, v.sim.deployments.byARN[d.arn] = append(v.deployments, d), d
	return d
}

func (d *serviceDeployment) backdate() {
	d.status, d.started, d.finishedAt = "SUCCESSFUL", d.created, d.created
}

func (d *serviceDeployment) finished() bool { return !d.finishedAt.IsZero() }

// deploy starts a deployment, unless the service already has that task definition.
func (v *Service) deploy(definition *taskDefinition, force bool, by Actor) error {
	if definition == v.sets[0].definition && !force {
		return nil
	}
	if err := v.accepts(definition); err != nil {
		return err
	}
	v.view.remember()
	if old := v.latestDeployment(); !old.finished() {
		old.record.stop(v.sim.now, by)
		old.finish("STOPPED", "Service deployment stopped because a newer deployment replaced it.", Superseded)
	}
	set := v.newSet(definition)
	for _, past := range v.deployments {
		if v.sim.unsure.RedeployKeepsDigests && !force && past.target.definition == definition {
			set.images = past.target.images
		}
	}
	v.start(set, by)
	return nil
}

func (v *Service) start(set *taskSet, by Actor) {
	set.record, set.attached, set.held = v.newRecord(set.id, set.definition, by), true, true
	set.record.set = set
	d := v.newServiceDeployment(set)
	if v.sim.unsure.ServiceDeploymentAppearsLate {
		d.hidden = true
		v.sim.after(3*v.sim.timings.Schedule, func() {
			d.hidden = false
			v.changed()
		})
	}
	steps := []step{{do: func() {
		d.started = latest(v.sim.now, d.created)
		if d.status == "PENDING" {
			d.status = "IN_PROGRESS"
		}
	}}}
	if d.config.Strategy == Rolling || len(v.sets) == 0 {
		v.weighted = false
		steps = append(steps, d.rollingSteps()...)
	} else {
		steps = append(steps, d.blueGreenSteps()...)
	}
	v.promote(set)
	v.scheduler.play(append(steps, step{do: func() {
		v.settleOn(set)
		mark(&d.record.DoneAt, v.sim.now, true)
		d.finish("SUCCESSFUL", "", Succeeded)
	}})...)
}

// accepts says why UpdateService cannot start a deployment of that task definition.
func (v *Service) accepts(d *taskDefinition) error {
	s := v.sim
	switch {
	case v.controller == byCodeDeploy:
		return invalid("Unable to update task definition on services with a CODE_DEPLOY deployment controller. Use AWS CodeDeploy to trigger a new deployment.")
	case v.controller == byExternal:
		return invalid("Unable to update task definition on services with an EXTERNAL deployment controller.")
	case d != v.sets[0].definition && !s.definitions.usable(d) && s.unsure.InactiveIsInvalidParameter:
		return invalid("TaskDefinition is inactive")
	case d != v.sets[0].definition && !s.definitions.usable(d):
		return clientError("TaskDefinition is inactive")
	case len(v.sets) >= 5:
		return clientError("5 active deployments exist, unable to create new deployment.")
	default:
		return cmp.Or(d.fits(v.placement()), d.namesPort(v.spec.ServiceConnectPort), d.exposes(v.balancer.container, v.balancer.port))
	}
}

// exposes checks that the load balancer's target is there.
func (d *taskDefinition) exposes(container string, port int) error {
	if container == "" {
		return nil
	}
	i := d.container(container)
	if i < 0 {
		return invalid("The container %s does not exist in the task definition.", container)
	}
	for _, mapping := range d.ContainerDefinitions[i].PortMappings {
		if mapping.ContainerPort == port {
			return nil
		}
	}
	return invalid("The container %s did not have a container port %d defined.", container, port)
}

func (d *serviceDeployment) rollingSteps() []step {
	v, s := d.service, d.service.sim
	var steps []step
	if s.unsure.RollingRunsHooks {
		steps = d.hookSteps("PRE_SCALE_UP")
	}
	hold := s.timings.Complete
	if d.watchesAlarms() {
		hold += s.timings.AlarmBake
	}
	if v.desired == 0 && s.unsure.ZeroCompletesLate {
		hold = s.timings.minutes(30)
	}
	return append(steps, step{do: func() { d.target.held = false }, hold: hold, until: func() bool {
		if early := d.config.EarlySuccessCriteria; early.Enable {
			return d.target.healthy >= percentUp(v.desired, early.HealthyPercent) &&
				(early.SourceServiceRevisionCleanup == "DEFERRED" || len(v.sets) == 1)
		}
		return v.steadyOn(d.target)
	}})
}

func (v *Service) steadyOn(set *taskSet) bool { return len(v.sets) == 1 && set.healthy >= v.desired }

func (v *Service) settleOn(set *taskSet) {
	set.complete()
	set.updated, v.lastGood = v.sim.now, set
	v.event("(deployment %s) deployment completed.", set.id)
	v.event("has reached a steady state.")
}

func (d *serviceDeployment) finish(status, reason string, state State) {
	now := latest(d.service.sim.now, d.created)
	d.status, d.reason, d.stage, d.finishedAt = status, reason, "", now
	d.record.State, d.record.FinishedAt = state, d.service.sim.now
	d.service.scheduler.script = nil
	d.service.scheduler.wake()
}

func (d *serviceDeployment) watchesAlarms() bool { return d.config.Alarms.Enable && !d.ignoresAlarms }

// monitor is the circuit breaker and the alarms.
func (d *serviceDeployment) monitor() {
	v := d.service
	config := v.scheduler.rolloutConfig()
	broken := config.DeploymentCircuitBreaker.Enable && v.sets[0].failedTasks >= config.breakerThreshold(v.desired)
	switch {
	case d.status == "ROLLBACK_IN_PROGRESS" && broken:
		d.rollbackTo.fail(circuitBreaker)
		d.finish("ROLLBACK_FAILED", "Service deployment rollback failed "+circuitBreaker.because, Failed)
	case d.status != "IN_PROGRESS" || d.tripped != monitor{}:
	case broken:
		d.trip(circuitBreaker, config.DeploymentCircuitBreaker.Rollback)
	case d.watchesAlarms():
		if d.ringing = v.sim.cloudWatch.ringing(d.config.Alarms.AlarmNames); len(d.ringing) > 0 {
			d.trip(alarmMonitor, d.config.Alarms.Rollback)
		}
	}
}

func (set *taskSet) fail(cause monitor) {
	set.state, set.reason = "FAILED", cause.rolloutReason+cause.event+"."
	set.event("(deployment %s) deployment failed: %s.", set.id, cause.event)
}

// trip fails the deployment on AWS's own verdict.
func (d *serviceDeployment) trip(cause monitor, rollBack bool) {
	v := d.service
	d.tripped = cause
	d.target.fail(cause)
	d.record.stop(v.sim.now, AWS)
	if !rollBack {
		d.status = "STOP_REQUESTED"
	}
	v.scheduler.play(step{wait: v.sim.timings.React}, step{do: func() {
		if rollBack || d.status == "ROLLBACK_REQUESTED" {
			d.rollBack(cause)
		} else {
			d.finish("STOPPED", "Service deployment stopped "+cause.because, Failed)
		}
	}})
}

// requestRollback is StopServiceDeployment. Until ECS acts on it, the deployment may still succeed.
func (d *serviceDeployment) requestRollback(by Actor) error {
	v, s := d.service, d.service.sim
	switch {
	case d.finished() && s.unsure.StopFinishedIsClientError:
		return clientError("Service deployment %s is %s and cannot be stopped.", d.arn, d.status)
	case d.finished():
		return refuse("ConflictException", "Service deployment %s is %s and cannot be stopped.", d.arn, d.status)
	case d.status != "PENDING" && d.status != "IN_PROGRESS":
		return nil
	}
	v.view.remember()
	d.status = "ROLLBACK_REQUESTED"
	d.record.stop(s.now, by)
	v.changed()
	s.after(s.timings.React, func() {
		if d.status == "ROLLBACK_REQUESTED" && (d.tripped == monitor{}) {
			if !s.unsure.StoppedStaysInProgress {
				d.target.fail(userRequest)
			}
			d.rollBack(userRequest)
			v.scheduler.reconcile()
		}
	})
	return nil
}

func (d *serviceDeployment) rollBack(cause monitor) {
	v, s, back := d.service, d.service.sim, d.service.lastGood
	switch {
	case back == nil, back.state == "IN_PROGRESS" && cause != userRequest:
		d.finish("ROLLBACK_FAILED", "No rollback candidate was found to run the rollback.", Failed)
		return
	case back.definition.inactive() && s.unsure.RollbackRefusesInactive:
		d.finish("ROLLBACK_FAILED", "Service deployment rollback failed because the task definition is inactive.", Failed)
		return
	}
	back.progress("")
	if cause == circuitBreaker || !s.unsure.TerseRollbackReason {
		back.progress(cause.rolloutReason + "rolling back to deploymentId " + back.id + ".")
	}
	back.failedTasks, back.wanted = 0, true
	v.promote(back)
	v.event("rolling back to deployment %s.", back.id)
	d.status, d.reason = "ROLLBACK_IN_PROGRESS", "Service deployment rolled back "+cause.because
	d.rollbackTo, d.rolledBack, d.record.State = back, s.now, RollingBack

	var steps []step
	if v.weighted {
		steps = v.returnTraffic(back, s.timings.Shift)
	}
	v.scheduler.play(append(steps,
		step{until: func() bool { return v.steadyOn(back) }, hold: s.timings.Complete},
		step{do: func() {
			v.settleOn(back)
			d.finish("ROLLBACK_SUCCESSFUL", d.reason, RolledBack)
		}})...)
}
