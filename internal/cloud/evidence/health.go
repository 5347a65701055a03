package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// uncheckedHealthyAfter is how long ECS lets a task with no health check run before it counts.
const uncheckedHealthyAfter = 40 * time.Second

// Probe asks whether enough of a deployment's tasks are healthy.
type Probe struct {
	Snapshot   controller.Snapshot
	Definition *taskdef.Input
	// Now is a time that AWS's clock has certainly reached.
	Now time.Time
	// OnlyIfDrained spares the calls when an old task that still serves would settle the matter.
	OnlyIfDrained bool
}

// HasHealthCheck reports whether an essential container checks its own health.
func HasHealthCheck(def *taskdef.Input) bool {
	return slices.ContainsFunc(def.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return c.HealthCheck != nil && revision.IsEssential(c)
	})
}

// Health is what the checks say of a deployment's tasks.
type Health struct {
	// Status is Passing, Pending, or Unavailable where there is nothing that could be read.
	Status verdict.Status
	// OldServing means that some old task has not been told to stop.
	OldServing bool
	// Checking means that a task set's targets are still new, and none has failed.
	Checking bool
	// Failing says how a task set's targets fail, if more of them do than pass. The Status is then Pending.
	Failing string
}

// Health applies ECS's own rule: container checks and target groups pass, or with neither, the
// task has run for 40 seconds.
func (r *Tasks) Health(ctx context.Context, probe Probe) (Health, error) {
	managed, err := probe.Snapshot.Tasks.ManagedGroups(ctx, r.clients)
	if err != nil {
		return Health{}, err
	}
	probe.Snapshot.Tasks.TargetGroups = slices.Concat(probe.Snapshot.Tasks.TargetGroups, managed)
	snapshot := probe.Snapshot
	groups := snapshot.Tasks.TargetGroups
	switch {
	case snapshot.Tasks.Lattice:
		return Health{Status: verdict.Unavailable}, nil
	case slices.ContainsFunc(groups, func(pair []string) bool { return pair[0] == "" }):
		return Health{Status: verdict.Unavailable}, nil // a Classic Load Balancer has no target group, and ECS may not name its own
	case snapshot.NeedsTargets() && len(groups) > 0:
		return r.groupHealth(ctx, groups, snapshot.Required)
	case probe.Definition == nil:
		return Health{Status: verdict.Unavailable}, nil
	}
	candidates, oldServing, err := r.passingOwnChecks(ctx, probe)
	for _, pair := range groups {
		if err != nil || len(candidates) < snapshot.Required {
			break
		}
		var targets []elbtypes.TargetHealthDescription
		targets, err = r.targets(ctx, pair)
		candidates = slices.DeleteFunc(candidates, func(task types.Task) bool { return !isHealthyTarget(task, targets) })
	}
	if err != nil {
		return Health{}, err
	}
	if len(candidates) < snapshot.Required || (oldServing && probe.OnlyIfDrained) {
		return Health{Status: verdict.Pending, OldServing: oldServing}, nil
	}
	return Health{Status: verdict.Passing, OldServing: oldServing}, nil
}

func (r *Tasks) passingOwnChecks(ctx context.Context, probe Probe) (passing []types.Task, oldServing bool, err error) {
	arns, err := r.list(ctx, types.DesiredStatusRunning)
	listed := len(arns)
	arns = slices.DeleteFunc(arns, func(arn string) bool { return r.old[arn] })
	if oldServing = len(arns) < listed; err != nil || (oldServing && probe.OnlyIfDrained) {
		return nil, oldServing, err
	}
	tasks, err := r.describe(ctx, arns)
	oldServing = oldServing || len(tasks) < len(arns)
	for _, task := range tasks {
		if !probe.Snapshot.Tasks.Owns(task) {
			r.old[aws.ToString(task.TaskArn)], oldServing = true, true
		} else if passesOwnChecks(task, probe) {
			passing = append(passing, task)
		}
	}
	return passing, oldServing, err
}

// AnyHealthy asks whether even one of a finished deployment's tasks passes its checks. The Status is
// Pending if none does, and Unavailable if that cannot be told.
func (r *Tasks) AnyHealthy(ctx context.Context, service *types.Service, tasks controller.Tasks, def *taskdef.Input) Health {
	if service.DesiredCount == 0 || tasks.ID == "" {
		return Health{Status: verdict.Unavailable}
	}
	probe := Probe{Snapshot: controller.Snapshot{Tasks: tasks}}
	probe.Snapshot.Required, probe.Snapshot.Unchecked = 1, true
	if def != nil && HasHealthCheck(def) {
		probe.Definition = def
	}
	health, err := r.Health(awsapi.Optional(ctx), probe)
	if err != nil {
		return Health{Status: verdict.Unavailable}
	}
	return health
}

// OnlyDrains reports whether a rolling deployment is seen to have done all but drain the old tasks.
func (r *Tasks) OnlyDrains(ctx context.Context, service *types.Service, tasks controller.Tasks, def *taskdef.Input) bool {
	snapshot := controller.Snapshot{Tasks: tasks}
	if snapshot.Required = int(service.DesiredCount); snapshot.Required == 0 || tasks.Running < snapshot.Required {
		return snapshot.Required == 0 && service.RunningCount == 0 // such a release is done at once
	}
	health, _ := r.Health(awsapi.Optional(ctx), Probe{Snapshot: snapshot, Definition: def, Now: controller.AsOf(service), OnlyIfDrained: true})
	return health.Status == verdict.Passing
}

// FirstChecks bounds the wait for a load balancer's first verdict on new targets.
const FirstChecks = time.Minute

// Down says why the tasks of the revision that serves answer no request, or keep stopping, or gives "".
func Down(ctx context.Context, clients *awsapi.Clients, service *types.Service, tasks controller.Tasks, def *taskdef.Input) string {
	if tasks.Running == 0 && service.DesiredCount > 0 {
		return "no task of " + taskdef.Name(tasks.Revision) + " runs"
	}
	reader := NewTasks(clients, service)
	for deadline := time.Now().Add(FirstChecks); ; {
		health := reader.AnyHealthy(ctx, service, tasks, def)
		if health.Status != verdict.Pending {
			return reader.crashLoop(ctx, tasks, def)
		}
		if !health.Checking || time.Now().After(deadline) || awsapi.Sleep(ctx, 2*time.Second) != nil {
			return "no task of " + taskdef.Name(tasks.Revision) + " is healthy"
		}
	}
}

// crashLoop tells of tasks that are only between two crashes. What cannot be read shows none.
func (r *Tasks) crashLoop(ctx context.Context, tasks controller.Tasks, def *taskdef.Input) string {
	failed, _, _ := r.Sweep(awsapi.Optional(ctx), tasks, def)
	var failures []verdict.Failure
	for _, f := range failed {
		failures = append(failures, verdict.Failure{Lived: f.Lived, Ago: cmp.Or(r.Now(), time.Now()).Sub(aws.ToTime(cmp.Or(f.Task.StoppingAt, f.Task.StoppedAt)))})
	}
	if !verdict.IsCrashLoop(failures, tasks.Running) {
		return ""
	}
	return fmt.Sprintf("the tasks of %s keep stopping: %s", taskdef.Name(tasks.Revision), failed[len(failed)-1].Text)
}

// groupHealth only counts, since a task set has its target group to itself.
func (r *Tasks) groupHealth(ctx context.Context, groups [][]string, required int) (Health, error) {
	for _, pair := range groups {
		targets, err := r.targets(ctx, pair)
		if err != nil {
			return Health{}, err
		}
		states := map[elbtypes.TargetHealthStateEnum]int{}
		for _, target := range targets {
			states[stateOf(target)]++
		}
		if states[elbtypes.TargetHealthStateEnumHealthy] < required {
			checking := states[elbtypes.TargetHealthStateEnumInitial] > 0 && states[elbtypes.TargetHealthStateEnumUnhealthy] == 0
			return Health{Status: verdict.Pending, Checking: checking, Failing: failing(targets, states)}, nil
		}
	}
	return Health{Status: verdict.Passing}, nil
}

func failing(targets []elbtypes.TargetHealthDescription, states map[elbtypes.TargetHealthStateEnum]int) string {
	healthy, unhealthy := states[elbtypes.TargetHealthStateEnumHealthy], states[elbtypes.TargetHealthStateEnumUnhealthy]
	if unhealthy <= healthy {
		return ""
	}
	first := targets[slices.IndexFunc(targets, func(t elbtypes.TargetHealthDescription) bool {
		return stateOf(t) == elbtypes.TargetHealthStateEnumUnhealthy
	})].TargetHealth
	why := cmp.Or(aws.ToString(first.Description), string(first.Reason))
	return fmt.Sprintf("%d of %d tasks with production traffic fail the load balancer's health checks: %s", unhealthy, healthy+unhealthy, why)
}

func passesOwnChecks(task types.Task, probe Probe) bool {
	switch {
	case aws.ToString(task.LastStatus) != "RUNNING" || aws.ToString(task.DesiredStatus) != "RUNNING":
		return false
	case HasHealthCheck(probe.Definition):
		return task.HealthStatus == types.HealthStatusHealthy
	}
	return len(probe.Snapshot.Tasks.TargetGroups) > 0 || probe.Now.Sub(aws.ToTime(task.StartedAt)) >= uncheckedHealthyAfter
}

func (r *Tasks) targets(ctx context.Context, groups []string) ([]elbtypes.TargetHealthDescription, error) {
	var all []elbtypes.TargetHealthDescription
	for _, group := range groups {
		out, err := r.clients.ELB().DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &group})
		if err != nil {
			return nil, err
		}
		all = append(all, out.TargetHealthDescriptions...)
	}
	return all, nil
}

// GroupsHolding gives those of the target groups in which a deployment's tasks are registered.
func (r *Tasks) GroupsHolding(ctx context.Context, ours controller.Tasks, groups []string) (holding []string, err error) {
	tasks, err := r.Sample(ctx, ours.Owns)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		targets, err := r.targets(ctx, []string{group})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tasks, func(task types.Task) bool { return isHealthyTarget(task, targets) }) {
			holding = append(holding, group)
		}
	}
	return holding, nil
}

// isHealthyTarget finds a task by its address, or in bridge and host mode by its host port.
// Other instances may use the same port, so there every target on it must be healthy.
func isHealthyTarget(task types.Task, targets []elbtypes.TargetHealthDescription) bool {
	found := false
	for _, target := range targets {
		state := stateOf(target)
		if target.Target == nil || state == elbtypes.TargetHealthStateEnumDraining || !isTaskAt(task, target.Target) {
			continue
		}
		if state != elbtypes.TargetHealthStateEnumHealthy {
			return false
		}
		found = true
	}
	return found
}

func isTaskAt(task types.Task, target *elbtypes.TargetDescription) bool {
	var addresses []string
	var ports []int32
	for _, container := range task.Containers {
		for _, network := range container.NetworkInterfaces {
			addresses = append(addresses, aws.ToString(network.PrivateIpv4Address), aws.ToString(network.Ipv6Address))
		}
		for _, binding := range container.NetworkBindings {
			ports = append(ports, aws.ToInt32(binding.HostPort))
		}
	}
	if len(addresses) > 0 {
		return slices.Contains(addresses, aws.ToString(target.Id))
	}
	return len(ports) == 0 || slices.Contains(ports, aws.ToInt32(target.Port))
}

func stateOf(target elbtypes.TargetHealthDescription) elbtypes.TargetHealthStateEnum {
	if target.TargetHealth == nil {
		return ""
	}
	return target.TargetHealth.State
}
