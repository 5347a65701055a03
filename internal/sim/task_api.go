package sim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// taskAPI answers ECS's calls about tasks.
type taskAPI struct {
	sim       *Sim
	byID      map[string]*task
	jobs      []*task
	jobTokens map[string]jobRequest
}

func (t *task) arn() string { return t.sim.arn("ecs", "task/"+t.cluster.name+"/"+t.id) }

func (api *taskAPI) listTasks(in *ecsInput) (obj, error) {
	s := api.sim
	c, err := s.ecs.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	if in.StartedBy != "" && (in.ServiceName != "" || in.Family != "" || in.LaunchType != "" || in.DesiredStatus != "" && s.unsure.StartedByStandsAlone) {
		return nil, invalid("cannot specify startedBy with other arguments")
	}
	var tasks []*task
	if in.ServiceName != "" {
		v, err := s.ecs.service(in.Cluster, in.ServiceName)
		if err != nil {
			return nil, err
		}
		tasks = slices.Clone(v.tasks)
	} else {
		for _, t := range api.byID {
			tasks = append(tasks, t)
		}
	}
	tasks = slices.DeleteFunc(tasks, func(t *task) bool {
		return t.cluster != c || t.desiredStatus() != cmp.Or(in.DesiredStatus, "RUNNING") || !s.caller.sees(t.createdAt) ||
			in.StartedBy != "" && t.startedBy != in.StartedBy || in.Family != "" && t.definition.Family != in.Family
	})
	// Ids are random, so this is no order that a caller could rely on.
	slices.SortFunc(tasks, func(a, b *task) int { return strings.Compare(a.id, b.id) })
	return ecsPage(in, "taskArns", mapped(tasks, (*task).arn), 100)
}

func (api *taskAPI) describeTasks(in *ecsInput) (obj, error) {
	s := api.sim
	c, err := s.ecs.cluster(in.Cluster)
	switch {
	case err != nil:
		return nil, err
	case len(in.Tasks) == 0:
		return nil, invalid("Tasks cannot be empty.")
	case len(in.Tasks) > 100:
		return nil, invalid("tasks can have at most 100 items.")
	}
	var found, failures []obj
	for _, ref := range in.Tasks {
		t := api.byID[lastSegment(ref)]
		if t == nil || t.cluster != c || !s.caller.sees(t.createdAt) {
			failures = append(failures, missing(s.arn("ecs", "task/"+c.name+"/"+lastSegment(ref))))
			continue
		}
		view := t.view()
		view["tags"] = when(slices.Contains(in.Include, "TAGS") && len(t.tags) > 0, t.tags)
		found = append(found, view)
	}
	return obj{"tasks": found, "failures": failures}, nil
}

func (t *task) desiredStatus() string { return choose(t.stopping, "STOPPED", "RUNNING") }

// tells reports whether the API shows yet why the task stopped.
func (t *task) tells() bool { return t.status == "STOPPED" || !t.sim.unsure.LateStopDetails }

func (t *task) health() string {
	switch {
	case !t.definition.hasHealthCheck() || t.startedAt.IsZero():
		return "UNKNOWN"
	case t.ready:
		return "HEALTHY"
	default:
		return choose(t.condemned, "UNHEALTHY", "UNKNOWN")
	}
}

func (t *task) view() obj {
	d, status := t.definition, t.status
	if status == "PENDING" && t.sim.now.Sub(t.createdAt) < t.startTakes/3 {
		status = "PROVISIONING"
	}
	view := obj{
		"taskArn": t.arn(), "clusterArn": t.cluster.arn, "taskDefinitionArn": d.arn, "group": t.group, "startedBy": t.startedBy,
		"lastStatus": status, "desiredStatus": t.desiredStatus(), "healthStatus": t.health(), "cpu": d.CPU, "memory": d.Memory,
		"createdAt": t.createdAt, "startedAt": t.startedAt, "stoppingAt": t.stoppingAt, "stoppedAt": t.stoppedAt,
		"stopCode": when(t.tells(), t.stopCode), "stoppedReason": when(t.tells(), t.stopReason),
		"launchType": cmp.Or(t.placement.LaunchType, "FARGATE"), "platformVersion": t.placement.PlatformVersion,
		"attachments": when(d.NetworkMode == "awsvpc", []obj{{
			"type": "ElasticNetworkInterface", "details": []obj{{"name": "privateIPv4Address", "value": t.address}},
		}}),
	}
	var providers []struct{ CapacityProvider string }
	if strategy := t.placement.CapacityProviderStrategy; strategy != nil && json.Unmarshal(strategy, &providers) == nil && len(providers) > 0 {
		view["capacityProviderName"] = providers[0].CapacityProvider
	}
	if t.job != nil {
		view["overrides"] = t.job.overrides
	}
	containers := make([]obj, len(t.containers))
	for i := range containers {
		// The API keeps no order of containers.
		containers[len(containers)-1-i] = t.containerView(i)
	}
	view["containers"] = containers
	return view
}

func (t *task) containerView(i int) obj {
	c, d, ran := t.containers[i], t.definition.ContainerDefinitions[i], !t.startedAt.IsZero() || t.containers[i].exited
	status := choose(ran, "RUNNING", "PENDING")
	if c.exited || t.status == "STOPPED" {
		status = "STOPPED"
	}
	tells := t.tells() || !d.Essential
	return obj{
		"name": d.Name, "image": d.Image, "lastStatus": status,
		"imageDigest": when(ran, c.image.digest), "runtimeId": when(ran, t.runtimeID(i)),
		"exitCode": when(c.exited && tells, c.exitCode), "reason": when(tells, c.reason),
		"healthStatus":      choose(d.HealthCheck != nil, t.health(), "UNKNOWN"),
		"networkInterfaces": when(t.definition.NetworkMode == "awsvpc", []obj{{"privateIpv4Address": t.address}}),
	}
}

func (api *taskAPI) stopTask(in *ecsInput) (obj, error) {
	c, err := api.sim.ecs.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	t := api.byID[lastSegment(in.Task)]
	if t == nil || t.cluster != c {
		return nil, invalid("The referenced task was not found.")
	}
	if !t.stopping {
		t.stop("UserInitiated", cmp.Or(in.Reason, "Task stopped by user"))
		if t.job != nil {
			t.job.stoppedBy = api.sim.caller.Actor
		}
	}
	return obj{"task": t.view()}, nil
}
