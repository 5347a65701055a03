package sim

import (
	"cmp"
	"path"
	"slices"
	"time"
)

const historyKept = 90 * 24 * time.Hour

// serviceDeploymentAPI answers ECS's calls about service deployments and service revisions.
type serviceDeploymentAPI struct {
	sim       *Sim
	byARN     map[string]*serviceDeployment
	revisions map[string]*taskSet // by ARN
}

func (d *serviceDeployment) visible() bool {
	return !d.hidden && !d.forgotten && d.service.sim.now.Sub(d.created) < historyKept
}

// readable is visible, as far as this call can tell.
func (api *serviceDeploymentAPI) readable(d *serviceDeployment) bool {
	return d != nil && d.visible() && api.sim.caller.sees(d.created)
}

func (d *serviceDeployment) brief() obj {
	return obj{
		"serviceDeploymentArn": d.arn, "serviceArn": d.service.arn, "clusterArn": d.service.cluster.arn,
		"status": d.status, "statusReason": d.reason, "createdAt": d.created, "startedAt": d.started, "finishedAt": d.finishedAt,
	}
}

func (api *serviceDeploymentAPI) listServiceDeployments(in *ecsInput) (obj, error) {
	clusterRef := in.Cluster
	if clusterRef == "" && path.Dir(in.Service) != "." {
		clusterRef = path.Dir(in.Service)
	}
	v, err := api.sim.ecs.service(clusterRef, in.Service)
	if err != nil {
		return nil, err
	}
	after, before := in.CreatedAt.After, in.CreatedAt.Before
	if oldest := float64(api.sim.now.Add(-historyKept).Unix()); after != 0 && after < oldest || before != 0 && before < oldest {
		return nil, invalid("Before and After time filter must be within the last 3 months.")
	}
	statuses, _ := in.Status.([]any)
	var briefs []obj
	for _, d := range slices.Backward(v.deployments) {
		at := float64(d.created.UnixMilli()) / 1000
		if api.readable(d) && at >= after && (before == 0 || at <= before) && (len(statuses) == 0 || slices.Contains(statuses, any(d.status))) {
			brief := d.brief()
			brief["targetServiceRevisionArn"] = d.target.revisionARN
			briefs = append(briefs, brief)
		}
	}
	return ecsPage(in, "serviceDeployments", briefs, 20)
}

// describeOfOneService answers a call that takes up to 20 ARNs of a single service.
func describeOfOneService(arns []string, member, what string, view func(arn string) obj) (obj, error) {
	if len(arns) == 0 || len(arns) > 20 {
		return nil, invalid("Between 1 and 20 %s must be requested.", what)
	}
	var found, failures []obj
	for _, arn := range arns {
		if path.Dir(arn) != path.Dir(arns[0]) {
			return nil, invalid("Cross service requests are not allowed. All requested %s must be for a single service", what)
		}
		if item := view(arn); item != nil {
			found = append(found, item)
		} else {
			failures = append(failures, missing(arn))
		}
	}
	return obj{member: found, "failures": failures}, nil
}

func (api *serviceDeploymentAPI) describeServiceDeployments(in *ecsInput) (obj, error) {
	return describeOfOneService(in.ServiceDeploymentArns, "serviceDeployments", "service deployments", func(arn string) obj {
		if d := api.byARN[arn]; api.readable(d) {
			return d.view()
		}
		return nil
	})
}

func (d *serviceDeployment) view() obj {
	view := d.brief()
	view["lifecycleStage"], view["deploymentConfiguration"] = d.stage, d.config.encoded
	if d.stage == "PRE_PRODUCTION_TRAFFIC_SHIFT" && d.service.sim.unsure.PreShiftStageUnnamed {
		view["lifecycleStage"] = "PRODUCTION_TRAFFIC_SHIFT"
	}
	view["updatedAt"] = latest(d.finishedAt, d.target.updated)
	view["stoppedAt"] = when(d.status == "STOPPED", d.finishedAt)
	view["targetServiceRevision"], view["sourceServiceRevisions"] = d.summary(d.target), mapped(d.sources, d.summary)
	view["deploymentCircuitBreaker"] = obj{
		"status":       d.monitorStatus(circuitBreaker, d.config.DeploymentCircuitBreaker.Enable),
		"failureCount": d.target.failedTasks, "threshold": d.config.breakerThreshold(d.service.desired),
	}
	view["alarms"] = obj{
		"status": d.monitorStatus(alarmMonitor, d.watchesAlarms()), "alarmNames": d.config.Alarms.AlarmNames, "triggeredAlarmNames": d.ringing,
	}
	if d.rollbackTo != nil {
		view["rollback"] = obj{"reason": d.reason, "startedAt": d.rolledBack, "serviceRevisionArn": d.rollbackTo.revisionARN}
	}
	view["lifecycleHookDetails"] = when(len(d.hooks) > 0, mapped(d.hooks, func(run *hookRun) obj {
		return obj{
			"hookId": run.id, "targetType": cmp.Or(run.TargetType, "AWS_LAMBDA"), "targetArn": run.HookTargetArn, "status": run.status,
			"expiresAt": run.expires, "timeoutAction": cmp.Or(run.TimeoutConfiguration.Action, "ROLLBACK"),
		}
	}))
	return view
}

func (d *serviceDeployment) summary(set *taskSet) obj {
	summary := set.revisionSummary()
	if d.config.Strategy == Rolling {
		return summary
	}
	weight, test := set.weight, set.testWeight
	if set != d.target {
		test = choose(weight > 0, 100-d.target.testWeight, 0)
	}
	if ahead := d.requestedWeight; ahead > d.target.weight && d.rollbackTo == nil && !d.finished() {
		weight = choose(set == d.target, ahead, min(weight, 100-ahead))
	}
	summary["requestedProductionTrafficWeight"], summary["requestedTestTrafficWeight"] = weight, test
	return summary
}

func (d *serviceDeployment) monitorStatus(m monitor, enabled bool) string {
	switch {
	case !enabled:
		return "DISABLED"
	case d.tripped == m:
		return "TRIGGERED"
	default:
		return choose(d.finished(), "MONITORING_COMPLETE", "MONITORING")
	}
}

func (api *serviceDeploymentAPI) describeServiceRevisions(in *ecsInput) (obj, error) {
	return describeOfOneService(in.ServiceRevisionArns, "serviceRevisions", "service revisions", func(arn string) obj {
		set := api.revisions[arn]
		if set == nil || !api.sim.caller.sees(set.created) {
			return nil
		}
		var images []obj
		for i, c := range set.definition.ContainerDefinitions {
			entry := obj{"containerName": c.Name, "image": c.Image}
			if set.images != nil && c.VersionConsistency != "disabled" {
				entry["imageDigest"] = set.images[i].digest
			}
			images = append(images, entry)
		}
		v := set.service
		return set.placement.addTo(obj{
			"serviceRevisionArn": arn, "serviceArn": v.arn, "clusterArn": v.cluster.arn, "taskDefinition": set.definition.arn,
			"containerImages": images, "createdAt": set.created, "loadBalancers": v.balancer.views(false), "guardDutyEnabled": false,
			"serviceConnectConfiguration": v.view.serviceConnect(), "gatewayConnectors": when(v.spec.GatewayPort != "", []obj{{"portName": v.spec.GatewayPort}}),
			"overrides":           when(v.spec.Architecture != "", obj{"runtimePlatform": obj{"cpuArchitecture": v.spec.Architecture}}),
			"ecsManagedResources": v.balancer.managedResources(),
			"resolvedConfiguration": when(v.balancer.hasAlternate() && v.balancer.port > 0 && !v.spec.UnresolvedGroups, obj{"loadBalancers": []obj{{
				"targetGroupArn": set.targetGroup(), "productionListenerRule": v.balancer.listener("-rule", "production"),
			}}}),
		})
	})
}

func (api *serviceDeploymentAPI) find(arn string) (*serviceDeployment, error) {
	if d := api.byARN[arn]; api.readable(d) {
		return d, nil
	}
	return nil, clientError("Service deployment: %s, not found", arn)
}

func (api *serviceDeploymentAPI) stopServiceDeployment(in *ecsInput) (obj, error) {
	if in.StopType != "ROLLBACK" {
		return nil, refuse("UnsupportedFeatureException", "ECS StopServiceDeployment API with ABORT stopType is not supported.")
	}
	d, err := api.find(in.ServiceDeploymentArn)
	if err != nil {
		return nil, err
	}
	return obj{"serviceDeploymentArn": d.arn}, d.requestRollback(api.sim.caller.Actor)
}

func (api *serviceDeploymentAPI) continueServiceDeployment(in *ecsInput) (obj, error) {
	d, err := api.find(in.ServiceDeploymentArn)
	if err != nil {
		return nil, err
	}
	for _, run := range d.awaitingHooks() {
		if run.id == in.HookID {
			d.answer(run, in.Action, api.sim.caller.Actor)
			return obj{"serviceDeploymentArn": d.arn}, nil
		}
	}
	return nil, invalid("The hook %s is not awaiting action.", in.HookID)
}
