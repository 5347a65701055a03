package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// taskSet is a group of tasks of one revision: an ECS deployment, or a task set proper.
type taskSet struct {
	service          *Service
	id, revisionARN  string
	definition       *taskDefinition
	created, updated time.Time
	record           *record
	externalID       string
	placement        placement
	// images are the digests that its first task resolved, by container.
	images []*image

	state, reason string // rolloutState and its reason
	desired       int
	// held keeps a rolling deployment from starting; wanted keeps a weighted set at full size.
	held, wanted bool
	// attached says that a listener reaches its target group, so that health checks run.
	attached           bool
	alternate          bool // its target group is the second of the pair
	weight, testWeight float64

	tasks []*task // those not yet STOPPED
	tally
	launched, failedTasks, failedStarts, unplaced int
	retryAt                                       time.Time
	stuck, steady                                 bool
}

// tally counts a set's tasks. Only draining counts tasks that were told to stop.
type tally struct {
	pending, running, draining int
	ready                      int // they work
	healthy                    int // and every check has said so
	settled                    int // they passed the checks that applied when they started
	condemned                  int // they run, and are being replaced
}

func (t tally) active() int { return t.pending + t.running }

// kept is how many of the tasks count towards the desired number.
func (t tally) kept() int { return t.active() - t.condemned }

func (v *Service) newSet(d *taskDefinition) *taskSet {
	digits := v.dice.digits()
	set := &taskSet{
		service: v, id: "ecs-svc/" + digits, definition: d, created: v.sim.stamp(), placement: v.placement(),
		revisionARN: v.sim.arn("ecs", "service-revision/"+v.cluster.name+"/"+v.name+"/"+digits),
	}
	set.updated, set.alternate = set.created, len(v.sets) > 0 && v.sets[0].alternate
	set.progress("")
	v.sim.deployments.revisions[set.revisionARN] = set
	return set
}

func (set *taskSet) progress(reason string) {
	set.state, set.reason = "IN_PROGRESS", cmp.Or(reason, "ECS deployment "+set.id+" in progress.")
}

func (set *taskSet) complete() {
	set.state, set.reason = "COMPLETED", "ECS deployment "+set.id+" completed."
}

func (set *taskSet) recount() {
	var n tally
	for _, t := range set.tasks {
		switch {
		case t.status == "DEACTIVATING":
			n.draining++
		case t.stopping:
		case t.status != "RUNNING":
			n.pending++
		default:
			n.running++
			n.ready += count(t.ready)
			n.healthy += count(t.healthy())
			n.settled += count(t.settled)
			n.condemned += count(t.condemned)
		}
	}
	set.tally = n
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// shownRunning is runningCount.
func (set *taskSet) shownRunning() int {
	return set.running + count(set.service.sim.unsure.DrainingCountsAsRunning)*set.draining
}

// resolve returns the images for a new task: the set's digests, once it has them.
func (set *taskSet) resolve() []*image {
	images := set.service.sim.ecr.resolve(set.definition)
	for i, pinned := range set.images {
		if set.definition.ContainerDefinitions[i].VersionConsistency != "disabled" {
			images[i] = pinned
		}
	}
	return images
}

func (set *taskSet) newTask() *task {
	v := set.service
	t := v.sim.tasks.newTask(v.cluster, set.definition, set.resolve(), v.dice, set.launched)
	t.set, t.group, t.startedBy, t.placement = set, "service:"+v.name, set.id, set.placement
	if set.externalID != "" && v.sim.unsure.TasksStartedByDeployment {
		t.startedBy = set.externalID
	}
	set.launched++
	set.record.Launched++
	set.tasks, v.tasks = append(set.tasks, t), append(v.tasks, t)
	return t
}

// launch starts n tasks, unless the set has failed, is backing off or cannot be placed.
func (set *taskSet) launch(n int) {
	s := set.service.sim
	if n <= 0 || set.state == "FAILED" || s.now.Before(set.retryAt) {
		return
	}
	switch behaviour := set.resolve()[set.definition.app()].behaviour; {
	case set.definition.unassumableRole() != "":
		set.cannotLaunch(6*s.timings.Relaunch, "failed to launch a task with (error "+cannotAssume(set.definition.unassumableRole())+").")
	case behaviour == Unplaceable:
		set.cannotLaunch(6*s.timings.Relaunch, "was unable to place a task because no container instance met all of its requirements. "+
			"The closest matching (container-instance "+set.service.dice.hex()+") has insufficient memory available. "+seeTroubleshooting)
	case behaviour == Scarce && set.unplaced == 0:
		set.cannotLaunch(s.timings.Slow/3, "was unable to place a task. Reason: Capacity is unavailable at this time. Please try again later or in a different availability zone.")
	default:
		started := make([]*task, n)
		for i := range started {
			started[i] = set.newTask()
			started[i].launch()
		}
		replaced := fmt.Sprintf(" Amazon ECS replaced %d tasks due to an unhealthy status.", min(n, set.condemned))
		set.event("has started %d tasks: %s.%s", n, taskNames(started), choose(set.condemned > 0, replaced, ""))
		set.recount()
	}
}

const seeTroubleshooting = "For more information, see the Troubleshooting section of the Amazon ECS Developer Guide."

// cannotLaunch is a failure that leaves no task, and only an event.
func (set *taskSet) cannotLaunch(pause time.Duration, event string) {
	set.unplaced++
	set.failedTasks++
	set.event("%s", event)
	set.backOff(pause)
	set.service.scheduler.wake()
}

func (set *taskSet) backOff(pause time.Duration) {
	v := set.service
	set.retryAt = v.sim.now.Add(pause)
	v.sim.after(pause, v.scheduler.reconcile)
}

// failedToStart slows the next launch, more with each round of failures.
func (set *taskSet) failedToStart(reason string) {
	s, size := set.service.sim, max(set.service.desired, 1)
	rounds := set.failedStarts / size
	if set.failedStarts == 3*size {
		set.event("is unable to consistently start tasks successfully. %s", seeTroubleshooting)
	}
	set.failedStarts++
	set.event("was unable to place a task. Reason: %s.", strings.TrimSuffix(reason, "."))
	set.backOff(min(s.timings.Relaunch<<min(rounds, 10), s.timings.minutes(27)))
}

// shed stops the tasks that may go, the unhealthy ones first, and returns how many it stopped.
func (set *taskSet) shed(may func(*task) bool) int {
	var stopped []*task
	wereDraining, werePending := set.draining, set.pending
	for _, healthy := range []bool{false, true} {
		for _, t := range set.tasks {
			if !t.stopping && t.healthy() == healthy && !set.service.sim.now.Before(t.protectedUntil) && may(t) {
				t.stop("ServiceSchedulerInitiated", "Scaling activity initiated by (deployment "+set.id+")")
				if !t.startedAt.IsZero() {
					stopped = append(stopped, t)
				}
			}
		}
	}
	pending := werePending - set.pending
	if pending > 0 {
		set.event("stopped %d pending tasks.", pending)
	}
	if len(stopped) > 0 {
		set.event("has stopped %d running tasks: %s.", len(stopped), taskNames(stopped))
	}
	if targets := set.draining - wereDraining; targets > 0 {
		set.event("deregistered %d targets in %s", targets, set.balancerName())
		set.service.event("%s has begun draining connections on %d tasks.", set.subject(), targets)
	}
	return pending + len(stopped)
}

func (set *taskSet) shrinkTo(size int) {
	if set.active() > size {
		set.shed(func(t *task) bool { return size == 0 || set.kept() > size && !t.condemned })
	}
}

// attach starts the load balancer's health checks.
func (set *taskSet) attach() {
	if set.attached {
		return
	}
	set.attached = true
	for _, t := range set.tasks {
		if t.status == "RUNNING" {
			t.beginTargetChecks()
		}
	}
}

func (set *taskSet) targetGroup() string { return set.service.balancer.targetGroup(set.alternate) }

// balancerName is how events and stop reasons name what checks the set's tasks.
func (set *taskSet) balancerName() string {
	if v := set.service; v.spec.ClassicLoadBalancer {
		return "(elb " + v.name + ")"
	}
	return "(target-group " + set.targetGroup() + ")"
}

func (set *taskSet) event(format string, args ...any) {
	v, text := set.service, fmt.Sprintf(format, args...)
	if v.controller != byECS {
		text = set.subject() + " " + text
	}
	set.updated = v.sim.now
	v.eventAt(v.sim.now, text)
}

func (set *taskSet) subject() string {
	return "(service " + set.service.name + ", taskSet " + set.id + ")"
}

// isSteady is a task set's STEADY_STATE.
func (set *taskSet) isSteady() bool {
	desired := set.service.desired * count(set.wanted)
	return set.settled == desired && set.active() == desired && set.draining == 0
}

func taskNames(tasks []*task) string {
	return strings.Join(mapped(tasks[:min(len(tasks), 10)], func(t *task) string { return "(task " + t.id + ")" }), " ")
}

// promote makes a set PRIMARY, adding it if it has left the list.
func (v *Service) promote(set *taskSet) {
	v.sets = slices.Insert(slices.DeleteFunc(v.sets, func(other *taskSet) bool { return other == set }), 0, set)
	set.updated = v.sim.now
}

// route gives a set a share of production traffic, and another set the rest.
func (v *Service) route(to *taskSet, weight float64, rest *taskSet) {
	for _, set := range v.sets {
		set.weight = 0
	}
	rest.weight = 100 - weight
	to.weight = weight
	to.attach()
}

// retireAllBut lets every other set drain.
func (v *Service) retireAllBut(keep ...*taskSet) {
	for _, set := range v.sets {
		set.wanted = slices.Contains(keep, set)
	}
}
