package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

const (
	primary  = "PRIMARY"
	draining = "DRAINING"
)

// TaskGroup is one of a service's deployments or task sets.
type TaskGroup struct {
	ID, Revision     string
	Running, Pending int
	Primary          bool
	Created          time.Time
	// Deployment is the id of the CodeDeploy deployment that made a task set.
	Deployment string
}

// TaskGroups lists a service's deployments, or its task sets.
func TaskGroups(service *types.Service) []TaskGroup {
	var groups []TaskGroup
	for _, d := range service.Deployments {
		groups = append(groups, TaskGroup{
			ID: aws.ToString(d.Id), Revision: aws.ToString(d.TaskDefinition), Created: aws.ToTime(d.CreatedAt),
			Running: int(d.RunningCount), Pending: int(d.PendingCount), Primary: aws.ToString(d.Status) == primary,
		})
	}
	for _, set := range service.TaskSets {
		groups = append(groups, TaskGroup{
			ID: aws.ToString(set.Id), Revision: aws.ToString(set.TaskDefinition), Created: aws.ToTime(set.CreatedAt),
			Running: int(set.RunningCount), Pending: int(set.PendingCount), Primary: aws.ToString(set.Status) == primary,
			Deployment: aws.ToString(set.ExternalId),
		})
	}
	return groups
}

// Tasks tells one deployment's or task set's tasks from the service's others.
type Tasks struct {
	TaskGroup
	// Since is AWS's time before which a task belongs to an earlier attempt, and cannot fail this one.
	Since time.Time
	// TargetGroups holds, for each load balancer, the groups in which its tasks may be.
	TargetGroups [][]string
	// Lattice means that VPC Lattice checks their health too.
	Lattice bool

	// unlisted is the ARN of their service revision, if the service lists no load balancer.
	unlisted string
	express  bool
}

// TasksOf finds the tasks of a task group, by its own id or its CodeDeploy deployment's. It finds none
// if the service does not show it.
func TasksOf(service *types.Service, id string) Tasks {
	groups := TaskGroups(service)
	i := slices.IndexFunc(groups, func(s TaskGroup) bool { return s.ID == id || (id != "" && s.Deployment == id) })
	if i < 0 {
		return Tasks{}
	}
	tasks := Tasks{TaskGroup: groups[i]}
	if entry := findDeployment(service, hasID(tasks.ID)); entry != nil {
		tasks.Lattice, tasks.express = hasLattice(*entry), awsapi.IsExpress(service)
		if len(service.LoadBalancers) == 0 {
			tasks.unlisted = ServiceRevisionARN(service, tasks.ID)
		}
	}
	balancers := service.LoadBalancers
	if set := findSet(service, func(set types.TaskSet) bool { return aws.ToString(set.Id) == tasks.ID }); set != nil {
		balancers = set.LoadBalancers
	}
	for _, balancer := range balancers {
		groups := []string{aws.ToString(balancer.TargetGroupArn)}
		if more := balancer.AdvancedConfiguration; more != nil && more.AlternateTargetGroupArn != nil {
			groups = append(groups, *more.AlternateTargetGroupArn)
		}
		tasks.TargetGroups = append(tasks.TargetGroups, groups)
	}
	return tasks
}

func hasLattice(d types.Deployment) bool { return len(d.VpcLatticeConfigurations) > 0 }

// Owns reports whether the task is one of them. What a task set's tasks have as startedBy is not
// documented, so there the revision and the time decide if the ids cannot.
func (t Tasks) Owns(task types.Task) bool {
	startedBy := aws.ToString(task.StartedBy)
	switch {
	case t.ID == "":
		return false
	case startedBy == t.ID || (startedBy != "" && startedBy == t.Deployment):
		return true
	case strings.HasPrefix(startedBy, "ecs-svc/") || strings.HasPrefix(startedBy, "d-"):
		return false
	}
	return aws.ToString(task.TaskDefinitionArn) == t.Revision && !aws.ToTime(task.CreatedAt).Before(t.Created)
}

// AsOf is the latest of AWS's own times in a read. The read is no older than that.
func AsOf(service *types.Service) time.Time {
	var latest time.Time
	note := func(times ...*time.Time) {
		for _, t := range times {
			if t != nil && t.After(latest) {
				latest = *t
			}
		}
	}
	for _, d := range service.Deployments {
		note(d.CreatedAt, d.UpdatedAt)
	}
	for _, set := range service.TaskSets {
		note(set.CreatedAt, set.UpdatedAt)
	}
	for _, event := range service.Events {
		note(event.CreatedAt)
	}
	return latest
}

// count starts a snapshot of the deployment or task set with this id.
func count(service *types.Service, id string) Snapshot {
	snapshot := Snapshot{Service: service, Tasks: TasksOf(service, id)}
	snapshot.Required, snapshot.AsOf = int(service.DesiredCount), AsOf(service)
	if entry := findDeployment(service, hasID(id)); entry != nil {
		snapshot.FailedTasks = int(entry.FailedTasks)
	}
	snapshot.Running, snapshot.Pending = snapshot.Tasks.Running, snapshot.Tasks.Pending
	snapshot.Grace = time.Duration(aws.ToInt32(service.HealthCheckGracePeriodSeconds)) * time.Second
	for _, group := range TaskGroups(service) {
		if group.ID != id {
			snapshot.Old += group.Running
		}
	}
	return snapshot
}

// shapeOf changes whenever a deployment that has arrived may have lost its place.
func shapeOf(service *types.Service, id string) string {
	shape := fmt.Sprint(service.DesiredCount)
	if ours := findDeployment(service, hasID(id)); ours != nil {
		shape += fmt.Sprint(aws.ToString(ours.Status), hasFailed(service, ours))
	}
	if ours := findSet(service, func(set types.TaskSet) bool { return aws.ToString(set.Id) == id }); ours != nil {
		newer := func(set types.TaskSet) bool { return aws.ToTime(set.CreatedAt).After(aws.ToTime(ours.CreatedAt)) }
		shape += fmt.Sprint(aws.ToString(ours.Status), findSet(service, newer) != nil)
	}
	return shape
}

// TypeOf gives ECS where the service names none.
func TypeOf(service *types.Service) types.DeploymentControllerType {
	if service.DeploymentController == nil || service.DeploymentController.Type == "" {
		return types.DeploymentControllerTypeEcs
	}
	return service.DeploymentController.Type
}

func configurationOf(service *types.Service) types.DeploymentConfiguration {
	if service.DeploymentConfiguration == nil {
		return types.DeploymentConfiguration{}
	}
	return *service.DeploymentConfiguration
}

func findDeployment(service *types.Service, match func(types.Deployment) bool) *types.Deployment {
	return find(service.Deployments, match)
}

func findSet(service *types.Service, match func(types.TaskSet) bool) *types.TaskSet {
	return find(service.TaskSets, match)
}

func find[T any](all []T, match func(T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

func minutes[N int | int32](n N) time.Duration { return time.Duration(n) * time.Minute }

// linearShift is the time that equal steps take. There is no wait after the last.
func linearShift(percent float64, interval time.Duration) time.Duration {
	var total time.Duration
	for moved := percent; percent > 0 && moved < 100; moved += percent {
		total += interval
	}
	return total
}
