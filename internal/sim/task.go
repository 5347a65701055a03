package sim

import (
	"fmt"
	"slices"
	"time"
)

type task struct {
	sim        *Sim
	cluster    *cluster
	set        *taskSet // nil for a one-off task
	job        *job     // nil for a service's task
	definition *taskDefinition
	containers []container
	placement  placement
	tags       []tag

	id, address, group, startedBy string
	status                        string
	// ready says that it works; checked, that the load balancer has a verdict on it.
	ready, checked, settled bool
	// condemned says that the scheduler has found it unhealthy, and stops it once it has had time to replace it.
	condemned, stopping  bool
	stopCode, stopReason string
	protectedUntil       time.Time

	// Its delays are drawn at launch, so that nothing later changes them.
	startTakes, healthTakes, crashTakes, sicknessTakes, stopTakes time.Duration
	createdAt, startedAt, stoppingAt, stoppedAt                   time.Time
}

type container struct {
	image     *image
	behaviour Behaviour
	exited    bool
	exitCode  int
	reason    string
}

// newTask makes the n-th task of a deployment.
func (api *taskAPI) newTask(c *cluster, d *taskDefinition, images []*image, roll dice, n int) *task {
	s := api.sim
	t := &task{
		sim: s, cluster: c, definition: d, id: roll.hex(), status: "PENDING", createdAt: latest(s.now, s.lastStamp),
		address:    fmt.Sprintf("10.%d.%d.%d", roll.IntN(256), roll.IntN(256), 4+roll.IntN(250)),
		containers: mapped(images, func(i *image) container { return container{image: i, behaviour: i.behaviour.forLaunch(n)} }),
		startTakes: roll.about(s.timings.Start), healthTakes: roll.about(s.timings.Healthy), crashTakes: roll.about(s.timings.Crash),
		sicknessTakes: roll.about(s.timings.Unhealthy), stopTakes: roll.about(s.timings.Stop),
	}
	api.byID[t.id] = t
	return t
}

// backdate makes it a healthy task that has run since then.
func (t *task) backdate(since time.Time) {
	t.status, t.createdAt, t.startedAt = "RUNNING", since, since
	t.ready, t.checked, t.settled = true, true, true
	for i := t.nextInit(); i >= 0; i = t.nextInit() {
		t.containers[i].exited = true
	}
	t.pin()
	t.log(t.definition.app(), 0, "listening on :8080")
}

func (t *task) pin() {
	if t.set.images == nil {
		t.set.images = mapped(t.containers, func(c container) *image { return c.image })
	}
}

// does reports whether an essential container has one of the behaviours.
func (t *task) does(behaviours ...Behaviour) bool {
	for i, c := range t.containers {
		if t.definition.ContainerDefinitions[i].Essential && slices.Contains(behaviours, c.behaviour) {
			return true
		}
	}
	return false
}

func (t *task) balanced() bool { return t.set != nil && t.set.service.balancer.port > 0 }
func (t *task) healthy() bool  { return t.ready && (t.checked || !t.balanced()) }

// in schedules a change that a stop cancels.
func (t *task) in(d time.Duration, change func()) {
	t.sim.after(d, func() {
		if !t.stopping {
			change()
			t.changed()
		}
	})
}

func (t *task) changed() {
	if t.set == nil {
		return
	}
	passed := t.ready || !t.definition.hasHealthCheck()
	if t.set.attached {
		passed = t.healthy()
	}
	t.settled = t.settled || t.status == "RUNNING" && passed
	t.set.recount()
	t.set.service.scheduler.wake()
}

func (t *task) launch() {
	takes := t.startTakes
	switch {
	case t.does(Slow):
		takes += t.sim.timings.Slow
	case t.does(Unreachable):
		takes += t.sim.timings.Slow * 4 / 3
	}
	t.in(takes, func() {
		if reason := t.startFailure(); reason != "" {
			t.failToStart(reason)
			return
		}
		t.initialise()
	})
}

func (t *task) start() {
	t.status, t.startedAt = "RUNNING", t.sim.now
	if t.job != nil {
		t.runJob()
		return
	}
	t.pin()
	t.serve()
}

// serve is the life of a service's task once it is RUNNING.
func (t *task) serve() {
	timings := t.sim.timings
	for i, c := range t.containers {
		if c.exited {
			continue
		}
		t.log(i, 0, "starting "+t.definition.ContainerDefinitions[i].Name, "reading configuration")
		switch c.behaviour {
		case Crash, ExitZero, OOM:
			t.in(t.crashTakes, func() { t.crash(i, c.behaviour) })
		case CrashLate:
			t.in(timings.LateCrash+choose(t.installing(), timings.Steady, 0), func() { t.crash(i, c.behaviour) })
		default:
		}
	}
	if t.balanced() {
		t.set.event("registered 1 targets in %s", t.set.balancerName())
	}
	if t.set.attached {
		t.beginTargetChecks()
	}
	switch checked := t.balanced() || t.definition.hasHealthCheck(); {
	case t.does(Crash, ExitZero, OOM):
	case !checked:
		t.in(timings.Unchecked, t.becomeReady)
	case t.does(SlowBoot):
		t.in(t.healthTakes+timings.Slow/3, t.becomeReady)
	case !t.does(Unhealthy):
		t.in(t.healthTakes, t.becomeReady)
	case t.definition.hasHealthCheck():
		t.sicken("failed container health checks.", "Task failed container health checks")
	}
}

// installing reports whether CodeDeploy's Install waits for the task.
func (t *task) installing() bool {
	g := t.set.service.group
	return g != nil && g.active != nil && g.active.green == t.set && g.active.event("Install").status == "InProgress"
}

func (t *task) becomeReady() {
	t.ready = true
	t.log(t.definition.app(), 0, "listening on :8080")
	if reset := t.set.service.scheduler.rolloutConfig().DeploymentCircuitBreaker.ResetOnHealthyTask; (reset == nil || *reset) && t.set.state != "FAILED" {
		t.set.failedTasks = 0
	}
	t.set.failedStarts = 0
}

const failedCheck = "GET /health 500: the database does not answer"

func (t *task) beginTargetChecks() {
	if !t.balanced() {
		return
	}
	t.in(t.healthTakes, func() {
		if t.checked = true; t.does(Unhealthy) {
			t.log(t.definition.app(), 0, failedCheck)
		}
	})
	if t.does(Unhealthy) && !t.definition.hasHealthCheck() {
		group := t.set.balancerName()
		t.sicken(fmt.Sprintf("(port %d) is unhealthy in %s due to (reason Health checks failed with these codes: [500]).", t.set.service.balancer.port, group),
			"Task failed ELB health checks in "+group)
	}
}

// sicken has the scheduler replace the task, and then stop it, once its health checks have failed for long enough.
func (t *task) sicken(event, reason string) {
	grace := t.sim.timings.minutes(t.set.service.spec.GracePeriodSeconds) / 60
	replacing := min(t.sim.timings.Replace, t.sicknessTakes/2)
	t.in(max(t.sicknessTakes-replacing, grace), func() {
		t.log(t.definition.app(), 0, failedCheck)
		t.set.event("(task %s) %s", t.id, event)
		t.condemned = true
		t.in(replacing, func() { t.fail("ServiceSchedulerInitiated", reason) })
	})
}

func (t *task) crash(i int, how Behaviour) {
	switch how {
	case ExitZero:
		t.logLast(i, "nothing to do, exiting")
		t.exit(i, 0)
	case OOM:
		t.logLast(i, "loading the catalogue into memory")
		t.containers[i].reason = "OutOfMemoryError: Container killed due to memory usage"
		t.exit(i, 137)
	default:
		t.logLast(i, "panic: cannot open the database: connection refused")
		t.exit(i, 1)
	}
}

func (t *task) exit(i, code int) {
	t.containers[i].exited, t.containers[i].exitCode = true, code
	if t.definition.ContainerDefinitions[i].Essential {
		t.fail("EssentialContainerExited", "Essential container in task exited")
	}
}

// fail stops a task for a fault of its own.
func (t *task) fail(code, reason string) {
	t.stop(code, reason)
	set, s := t.set, t.sim
	if set == nil {
		return
	}
	failure := TaskFailure{Task: t.id, Reason: reason, At: s.now, VisibleAt: s.now}
	if s.unsure.LateStopDetails {
		failure.VisibleAt = s.now.Add(t.drainTakes() + t.stopTakes)
	}
	set.record.Failures = append(set.record.Failures, failure)
	if code != "EssentialContainerExited" || !s.unsure.BreakerIgnoresExits {
		set.failedTasks++
	}
	if code == "TaskFailedToStart" {
		set.failedToStart(reason)
	}
}

func (t *task) drainTakes() time.Duration {
	if t.balanced() && !t.startedAt.IsZero() && t.stopCode != "EssentialContainerExited" {
		return t.sim.timings.Drain
	}
	return 0
}

func (t *task) stop(code, reason string) {
	s := t.sim
	t.stopping, t.stopCode, t.stopReason, t.stoppingAt = true, code, reason, s.now
	t.status = "DEPROVISIONING"
	drain := t.drainTakes()
	if drain > 0 {
		t.status = "DEACTIVATING"
		s.after(drain, func() {
			t.status = "DEPROVISIONING"
			t.changed()
		})
	}
	s.after(drain+t.stopTakes, t.stopped)
	t.changed()
}

func (t *task) stopped() {
	t.status, t.stoppedAt = "STOPPED", t.sim.now
	for i := range t.containers {
		if c := &t.containers[i]; !c.exited && !t.startedAt.IsZero() {
			// A server ends cleanly on SIGTERM; a one-off command is cut short.
			c.exited, c.exitCode = true, 143*count(t.job != nil)
		}
	}
	if t.set != nil {
		t.set.service.meter.noteStop(t)
		t.set.tasks = slices.DeleteFunc(t.set.tasks, func(other *task) bool { return other == t })
		t.changed()
		t.sim.after(time.Hour, func() { t.set.service.forget(t) })
	}
}

// forget drops a stopped task, as ECS does after an hour.
func (v *Service) forget(t *task) {
	delete(v.sim.tasks.byID, t.id)
	v.tasks = slices.DeleteFunc(v.tasks, func(other *task) bool { return other == t })
}

func (t *task) runtimeID(container int) string {
	return fmt.Sprintf("%s-%d", t.id, 265927825+container)
}
