package sim

import (
	"cmp"
	"encoding/json"
	"slices"
)

// placement is where tasks run: a service's settings, an AppSpec's or those of RunTask.
type placement struct {
	LaunchType, PlatformVersion                    string
	NetworkConfiguration, CapacityProviderStrategy json.RawMessage
}

func (p placement) addTo(view obj) obj {
	view["launchType"], view["platformVersion"] = p.LaunchType, p.PlatformVersion
	view["networkConfiguration"], view["capacityProviderStrategy"] = p.NetworkConfiguration, p.CapacityProviderStrategy
	return view
}

const serviceNetwork = `{"awsvpcConfiguration":{"subnets":["subnet-0a1b2c3d","subnet-4e5f6a7b"],"securityGroups":["sg-0c1d2e3f"],"assignPublicIp":"DISABLED"}}`

func (v *Service) placement() placement {
	p := placement{LaunchType: "FARGATE", PlatformVersion: "1.4.0", NetworkConfiguration: json.RawMessage(serviceNetwork)}
	if v.spec.Daemon || !v.awsvpc {
		p.LaunchType, p.PlatformVersion = "EC2", ""
	}
	if !v.awsvpc {
		p.NetworkConfiguration = nil
	}
	if provider := v.spec.CapacityProvider; provider != "" {
		p.LaunchType, p.CapacityProviderStrategy = "", appendJSON(nil, []obj{{"capacityProvider": provider, "weight": 1, "base": 0}})
	}
	return p
}

func (v *Service) rebalances() bool {
	return !v.spec.Daemon && !v.spec.ClassicLoadBalancer && orDefault(v.spec.MaximumPercent, 200) > 100
}

// serviceView is what DescribeServices shows of a service, now and to stale reads.
type serviceView struct {
	service *Service
	cached  raw
	past    []sighting
}

// remember keeps the state before a write, for stale reads.
func (sv *serviceView) remember() {
	if sv.cached = sv.describe(); !sv.service.sim.remembersReplies {
		sv.past = []sighting{{sv.cached, sv.service.sim.now}}
	}
}

func (sv *serviceView) describe() raw {
	if sv.cached == nil {
		sv.cached = slices.Clip(appendJSON(make([]byte, 0, 2048+256*len(sv.service.events)), sv.members()))
	}
	return sv.cached
}

func (sv *serviceView) members() obj {
	v := sv.service
	var running, pending int
	var deployments, taskSets, revisions []obj
	for _, set := range v.sets {
		running, pending = running+set.shownRunning(), pending+set.pending
		if v.controller != byECS {
			taskSets = append(taskSets, set.taskSetView())
			continue
		}
		deployments = append(deployments, set.deploymentView())
		revisions = append(revisions, set.revisionSummary())
	}
	view := v.placement().addTo(obj{
		"serviceArn": v.arn, "serviceName": v.name, "clusterArn": v.cluster.arn, "status": v.status, "createdAt": v.created,
		"taskDefinition": when(!v.spec.Express, v.sets[0].definition.arn), "desiredCount": v.desired, "runningCount": running, "pendingCount": pending,
		"deploymentConfiguration": v.config.encoded, "deployments": deployments, "taskSets": when(taskSets != nil, taskSets),
		"deploymentController": obj{"type": v.controller}, "resourceManagementType": choose(v.spec.Express, "ECS", "CUSTOMER"),
		"loadBalancers": v.balancer.views(v.controller != byECS && v.sets[0].alternate), "events": v.events,
		"schedulingStrategy": choose(v.spec.Daemon, "DAEMON", "REPLICA"), "healthCheckGracePeriodSeconds": v.spec.GracePeriodSeconds,
		"availabilityZoneRebalancing": choose(v.rebalances(), "ENABLED", "DISABLED"), "propagateTags": cmp.Or(v.spec.PropagateTags, "NONE"),
		"enableECSManagedTags": false, "enableExecuteCommand": false, "currentServiceRevisions": when(revisions != nil, revisions),
	})
	if d := v.latestDeployment(); d != nil && d.visible() && !d.finished() {
		view["currentServiceDeployment"] = d.arn
	}
	return view
}

func (sv *serviceView) serviceConnect() any {
	port := sv.service.spec.ServiceConnectPort
	return when(port != "", obj{"enabled": true, "namespace": sv.service.cluster.name, "services": []obj{{"portName": port}}})
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (set *taskSet) deploymentView() obj {
	v, unsure := set.service, set.service.sim.unsure
	status, desired := "ACTIVE", set.desired
	switch {
	case set == v.sets[0]:
		status, desired = "PRIMARY", v.desired
		if set.state == "IN_PROGRESS" {
			desired = min(set.launched, desired)
		}
	case unsure.OldShowsDraining && set.active() == 0 && set.desired == 0:
		status = "DRAINING"
	}
	return set.placement.addTo(obj{
		"id": set.id, "status": status, "taskDefinition": set.definition.arn, "createdAt": set.created, "updatedAt": set.updated,
		"desiredCount": desired, "pendingCount": set.pending, "runningCount": set.shownRunning(), "failedTasks": set.failedTasks,
		"rolloutState": when(!v.spec.ClassicLoadBalancer, set.state), "rolloutStateReason": when(!v.spec.ClassicLoadBalancer, set.reason),
		"serviceConnectConfiguration": v.view.serviceConnect(),
		"volumeConfigurations":        set.volumeConfigurations(), "vpcLatticeConfigurations": when(v.spec.Lattice, []obj{{
			"roleArn": v.sim.iam.roleARN("ecsInfrastructureRole"), "targetGroupArn": v.sim.arn("vpc-lattice", "targetgroup/tg-"+v.name), "portName": "app",
		}}),
	})
}

func (set *taskSet) status() string {
	if set == set.service.sets[0] {
		return "PRIMARY"
	}
	return choose(set.wanted, "ACTIVE", "DRAINING")
}

func (set *taskSet) taskSetView() obj {
	v := set.service
	desired := v.desired * count(set.wanted)
	return set.placement.addTo(obj{
		"id": set.id, "taskSetArn": v.sim.arn("ecs", "task-set/"+v.cluster.name+"/"+v.name+"/"+set.id),
		"serviceArn": v.arn, "clusterArn": v.cluster.arn, "status": set.status(), "taskDefinition": set.definition.arn,
		"externalId": set.externalID, "startedBy": when(set.externalID != "", "CodeDeploy"),
		"computedDesiredCount": desired, "pendingCount": set.pending, "runningCount": set.shownRunning(),
		"stabilityStatus": choose(set.isSteady(), "STEADY_STATE", "STABILIZING"), "stabilityStatusAt": set.updated,
		"scale":     obj{"value": 100 * count(set.wanted), "unit": "PERCENT"},
		"createdAt": set.created, "updatedAt": set.updated, "loadBalancers": v.balancer.views(set.alternate),
	})
}

func (set *taskSet) revisionSummary() obj {
	return obj{"arn": set.revisionARN, "requestedTaskCount": set.desired, "runningTaskCount": set.shownRunning(), "pendingTaskCount": set.pending}
}
