package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The deployment controllers.
const (
	byECS        = "ECS"
	byCodeDeploy = "CODE_DEPLOY"
	byExternal   = "EXTERNAL"
)

type cluster struct {
	name, arn string
	services  map[string]*Service
}

// Service is a simulated ECS service.
type Service struct {
	sim        *Sim
	spec       ServiceSpec
	cluster    *cluster
	dice       dice
	name, arn  string
	status     string
	controller string
	created    time.Time
	desired    int
	tags       []tag
	config     deploymentConfig
	awsvpc     bool

	scheduler *serviceScheduler
	balancer  *loadBalancer
	meter     *trafficMeter
	view      *serviceView

	// sets are its ECS deployments or task sets. The first is PRIMARY.
	sets []*taskSet
	// lastGood is the last set that completed: where ECS's own rollback goes.
	lastGood *taskSet
	// weighted says that traffic follows the sets' weights, and not the healthy tasks.
	weighted    bool
	tasks       []*task
	deployments []*serviceDeployment
	group       *deploymentGroup

	events   []raw // newest first
	records  []*record
	timeline []Moment
}

// AddCluster makes an empty cluster. AddService makes its own.
func (s *Sim) AddCluster(name string) {
	defer s.enter()()
	s.ecs.addCluster(name)
}

func (api *ecsAPI) addCluster(name string) *cluster {
	if api.clusters[name] == nil {
		api.clusters[name] = &cluster{name, api.sim.arn("ecs", "cluster/"+name), map[string]*Service{}}
	}
	return api.clusters[name]
}

// Service returns a service that was added before.
func (s *Sim) Service(cluster, name string) *Service {
	defer s.enter()()
	return must(s.ecs.service(cluster, name))
}

// AddService makes a service whose tasks already run and are healthy, whatever their image.
func (s *Sim) AddService(spec ServiceSpec) *Service {
	defer s.enter()()
	if spec.TaskDefinition == "" {
		spec.TaskDefinition = must(s.definitions.register(Definition{Family: spec.Name}.document(s))).arn
	}
	v := must(s.ecs.newService(spec, must(s.definitions.find(spec.TaskDefinition))))
	if spec.CodeDeploy != nil && !spec.CodeDeploy.Absent {
		v.group = s.codeDeploy.addGroup(v, *spec.CodeDeploy)
	}
	v.install(must(s.definitions.find(spec.TaskDefinition)))
	return v
}

func (api *ecsAPI) newService(spec ServiceSpec, d *taskDefinition) (*Service, error) {
	s := api.sim
	c := api.addCluster(cmp.Or(spec.Cluster, DefaultCluster))
	if old := c.services[spec.Name]; old != nil && old.status == "ACTIVE" {
		return nil, invalid("Creation of service was not idempotent.")
	}
	v := &Service{
		sim: s, spec: spec, cluster: c, name: spec.Name, arn: s.arn("ecs", "service/"+c.name+"/"+spec.Name),
		dice: newDice(s, c.name+"/"+spec.Name), status: "ACTIVE", controller: byECS, created: s.stamp(),
		desired: orDefault(spec.Desired, 2), tags: tagList(spec.Tags), awsvpc: d.NetworkMode == "awsvpc",
	}
	v.scheduler, v.balancer, v.view = &serviceScheduler{service: v}, &loadBalancer{service: v}, &serviceView{service: v}
	v.meter = &trafficMeter{service: v, load: defaultLoad}
	switch {
	case spec.CodeDeploy != nil:
		v.controller, v.weighted = byCodeDeploy, true
	case spec.External:
		v.controller, v.weighted = byExternal, true
	}
	for _, container := range d.ContainerDefinitions {
		wanted := spec.Container == "" || spec.Container == container.Name
		if wanted && !spec.NoLoadBalancer && v.balancer.container == "" && len(container.PortMappings) > 0 {
			v.balancer.container, v.balancer.port = container.Name, container.PortMappings[0].ContainerPort
		}
	}
	var err error
	if v.config, err = v.config.merged(json.RawMessage(appendJSON(nil, api.configOf(spec)))); err != nil {
		return nil, err
	}
	c.services[spec.Name] = v
	s.elb.addTargetGroups(v)
	return v, nil
}

// install makes a revision the one that stably serves, at once.
func (v *Service) install(d *taskDefinition) {
	if v.inFlight() {
		panic("sim: " + v.name + " has a deployment in flight")
	}
	set := v.newSet(d)
	entry := v.newRecord(set.id, d, Setup)
	entry.set, entry.CreatedAt, set.record = set, set.created, entry
	switch {
	case v.controller == byECS:
		v.newServiceDeployment(set).backdate()
	case v.group != nil && len(v.sets) > 0:
		v.group.addPastDeployment(set)
	}
	for _, old := range v.sets {
		for _, t := range old.tasks {
			t.stopping, t.status, t.stoppedAt = true, "STOPPED", set.created
			v.forget(t)
		}
		old.tasks, old.weight = nil, 0
		old.recount()
	}
	v.sets, v.lastGood = []*taskSet{set}, set
	set.weight, set.wanted, set.attached, set.desired = 100, true, true, v.desired
	set.complete()
	for range v.desired {
		set.newTask().backdate(set.created)
	}
	set.recount()
	at := set.created
	entry.State, entry.FirstTrafficAt, entry.ServingAt, entry.DoneAt, entry.FinishedAt = Succeeded, at, at, at, at
	v.eventAt(at, "has reached a steady state.")
	v.changed()
}

// ARN returns the service's ARN.
func (v *Service) ARN() string { return v.arn }

// Release adds a successful release by another tool to the service's history. It is complete at once.
func (v *Service) Release(revision string) {
	defer v.sim.enter()()
	v.install(must(v.sim.definitions.find(revision)))
}

// Deploy starts a rival's deployment, even of the revision that serves, and returns its id.
func (v *Service) Deploy(revision string) (string, error) {
	defer v.sim.enter()()
	v.sim.live = true
	d, err := v.sim.definitions.find(revision)
	if err != nil {
		return "", err
	}
	if v.group != nil {
		made, err := v.group.create(v.group.requestFor(d), Rival)
		if err != nil {
			return "", err
		}
		return made.id, nil
	}
	if err := v.deploy(d, true, Rival); err != nil {
		return "", err
	}
	return v.sets[0].id, nil
}

var errNothingInFlight = errors.New("no deployment is in flight")

// Stop has a rival stop the deployment in flight. Only CodeDeploy can stop without rolling back.
func (v *Service) Stop(rollBack bool) error {
	defer v.sim.enter()()
	switch {
	case !v.inFlight():
		return errNothingInFlight
	case v.group != nil:
		return v.group.active.requestStop(&rollBack, Rival)
	default:
		return v.latestDeployment().requestRollback(Rival)
	}
}

// Continue has a person answer the pause of the deployment in flight.
func (v *Service) Continue() error {
	defer v.sim.enter()()
	switch {
	case !v.paused():
		return errors.New("no deployment is paused")
	case v.group != nil:
		return v.group.active.proceed("READY_WAIT", Rival)
	}
	for _, hook := range v.latestDeployment().awaitingHooks() {
		v.latestDeployment().answer(hook, "CONTINUE", Rival)
	}
	return nil
}

// Scale sets the desired count, as autoscaling would.
func (v *Service) Scale(desired int) {
	defer v.sim.enter()()
	v.desired = desired
	v.scheduler.wake()
}

// InterruptSpot takes back up to n tasks, those of the newest deployment first.
func (v *Service) InterruptSpot(n int) {
	defer v.sim.enter()()
	for _, t := range v.newestTasks(n) {
		t.stop("SpotInterruption", "Your Spot Task was interrupted.")
	}
}

// CrashTasks makes up to n running tasks exit with 1, those of the newest deployment first.
func (v *Service) CrashTasks(n int) {
	defer v.sim.enter()()
	for _, t := range v.newestTasks(n) {
		if t.status == "RUNNING" {
			t.crash(t.definition.app(), Crash)
		}
	}
}

// Protect keeps the scheduler from stopping the tasks that run now, for a while.
func (v *Service) Protect(d time.Duration) {
	defer v.sim.enter()()
	for _, t := range v.newestTasks(len(v.tasks)) {
		t.protectedUntil = v.sim.now.Add(d)
	}
	v.sim.after(d, v.scheduler.wake)
}

func (v *Service) newestTasks(n int) (tasks []*task) {
	for _, t := range slices.Backward(v.tasks) {
		if len(tasks) < n && !t.stopping {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// MismatchListener points the listener away from the PRIMARY task set, or back at it.
func (v *Service) MismatchListener(mismatched bool) {
	defer v.sim.enter()()
	v.balancer.mismatched = mismatched
}

// ForgetHistory drops the finished service deployments, or CodeDeploy's, as 90 days would.
func (v *Service) ForgetHistory() {
	defer v.sim.enter()()
	for _, d := range v.deployments {
		d.forgotten = d.finished()
	}
	if v.group != nil {
		v.group.forgetHistory()
	}
	v.changed()
}

// Delete stops the service's tasks. It is DRAINING until they have stopped, then INACTIVE.
func (v *Service) Delete() {
	defer v.sim.enter()()
	v.remove(Rival)
}

func (v *Service) remove(by Actor) {
	if d := v.latestDeployment(); d != nil && !d.finished() {
		d.record.stop(v.sim.now, by)
		d.finish("STOPPED", "Service deployment stopped because the service was deleted.", Failed)
	}
	v.status, v.desired = "DRAINING", 0
	v.scheduler.wake()
}

func (v *Service) event(format string, args ...any) {
	v.eventAt(v.sim.now, fmt.Sprintf(format, args...))
}

func (v *Service) eventAt(at time.Time, text string) {
	if !strings.HasPrefix(text, "(service ") {
		text = "(service " + v.name + ") " + text
	}
	entry := raw(appendJSON(nil, obj{"id": v.dice.uuid(), "createdAt": at, "message": text}))
	v.events = slices.Insert(v.events[:min(len(v.events), 99)], 0, entry)
}
