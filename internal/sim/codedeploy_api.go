package sim

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// codeDeployInput has the members of every CodeDeploy request that the model reads.
type codeDeployInput struct {
	ApplicationName, DeploymentGroupName, DeploymentConfigName, Description string
	DeploymentID, TargetID, DeploymentWaitType, NextToken                   string
	ApplicationNames, DeploymentGroupNames, DeploymentIDs, TargetIDs        []string
	IncludeOnlyStatuses                                                     []string

	Revision                   revisionLocation
	Revisions                  []revisionLocation
	AutoRollbackConfiguration  *autoRollback
	OverrideAlarmConfiguration *alarmConfiguration
	AutoRollbackEnabled        *bool
}

type revisionLocation struct {
	RevisionType           string
	AppSpecContent, String struct{ Content, Sha256 string }
}

func (r revisionLocation) content() string { return cmp.Or(r.AppSpecContent.Content, r.String.Content) }
func (r revisionLocation) hash() string    { return cmp.Or(r.AppSpecContent.Sha256, r.String.Sha256) }

func revisionView(kind, hash, content string) obj {
	return obj{"revisionType": kind, choose(kind == "String", "string", "appSpecContent"): obj{"sha256": hash, "content": content}}
}

// codeDeployAPI is CodeDeploy.
type codeDeployAPI struct {
	sim          *Sim
	unscoped     bool // Options.UnscopedCodeDeploy
	applications map[string][]*deploymentGroup
	deployments  map[string]*codeDeployment
	appSpecs     map[string]string // application and hash to content
}

func (api *codeDeployAPI) operations() operations[codeDeployInput] {
	return operations[codeDeployInput]{
		"ListApplications":             api.listApplications,
		"GetApplication":               api.getApplication,
		"BatchGetApplications":         api.batchGetApplications,
		"GetApplicationRevision":       api.getApplicationRevision,
		"BatchGetApplicationRevisions": api.batchGetApplicationRevisions,
		"ListDeploymentGroups":         api.listDeploymentGroups,
		"GetDeploymentGroup":           api.getDeploymentGroup,
		"BatchGetDeploymentGroups":     api.batchGetDeploymentGroups,
		"GetDeploymentConfig":          api.getDeploymentConfig,
		"CreateDeployment":             api.createDeployment,
		"ListDeployments":              api.listDeployments,
		"BatchGetDeployments":          api.batchGetDeployments,
		"GetDeployment":                api.ofDeployment((*codeDeployment).get),
		"ListDeploymentTargets":        api.ofDeployment((*codeDeployment).listTargets),
		"GetDeploymentTarget":          api.ofDeployment((*codeDeployment).getTarget),
		"StopDeployment":               api.ofDeployment((*codeDeployment).stop),
		"ContinueDeployment":           api.ofDeployment((*codeDeployment).resume),
	}
}

func (api *codeDeployAPI) ofDeployment(op func(*codeDeployment, *codeDeployInput) (obj, error)) func(*codeDeployInput) (obj, error) {
	return func(in *codeDeployInput) (obj, error) {
		if d := api.deployments[in.DeploymentID]; d != nil {
			return op(d, in)
		}
		return nil, refuse("DeploymentDoesNotExistException", "The deployment %s could not be found", in.DeploymentID)
	}
}

func codeDeployPage(in *codeDeployInput, member string, names []string) (obj, error) {
	names, next, err := page(names, in.NextToken, 100)
	return obj{member: names, "nextToken": next}, err
}

func batchOf(items, most int) error {
	if items == 0 || items > most {
		return refuse("BatchLimitExceededException", "A request must name between 1 and %d items.", most)
	}
	return nil
}

func (api *codeDeployAPI) application(name string) ([]*deploymentGroup, error) {
	if groups, exists := api.applications[name]; exists {
		return groups, nil
	}
	return nil, refuse("ApplicationDoesNotExistException", "No application found for name: %s", name)
}

func (api *codeDeployAPI) group(in *codeDeployInput) (*deploymentGroup, error) {
	groups, err := api.application(in.ApplicationName)
	for _, g := range groups {
		if g.name == in.DeploymentGroupName {
			return g, nil
		}
	}
	return nil, cmp.Or(err, refuse("DeploymentGroupDoesNotExistException", "No Deployment Group found for name: %s", in.DeploymentGroupName))
}

func (api *codeDeployAPI) listApplications(in *codeDeployInput) (obj, error) {
	return codeDeployPage(in, "applications", slices.Sorted(maps.Keys(api.applications)))
}

func applicationView(name string) obj { return obj{"applicationName": name, "computePlatform": "ECS"} }

func (api *codeDeployAPI) getApplication(in *codeDeployInput) (obj, error) {
	_, err := api.application(in.ApplicationName)
	return obj{"application": applicationView(in.ApplicationName)}, err
}

func (api *codeDeployAPI) batchGetApplications(in *codeDeployInput) (obj, error) {
	known := slices.DeleteFunc(slices.Clone(in.ApplicationNames), func(name string) bool { return api.applications[name] == nil })
	return obj{"applicationsInfo": mapped(known, applicationView)}, batchOf(len(in.ApplicationNames), 100)
}

func (api *codeDeployAPI) storedRevision(application string, r revisionLocation) (obj, error) {
	if _, err := api.application(application); err != nil {
		return nil, err
	}
	if content, stored := api.appSpecs[application+"/"+r.hash()]; stored {
		return revisionView(r.RevisionType, r.hash(), content), nil
	}
	return nil, refuse("RevisionDoesNotExistException", "The revision does not exist.")
}

func (api *codeDeployAPI) getApplicationRevision(in *codeDeployInput) (obj, error) {
	revision, err := api.storedRevision(in.ApplicationName, in.Revision)
	return obj{"applicationName": in.ApplicationName, "revision": revision}, err
}

func (api *codeDeployAPI) batchGetApplicationRevisions(in *codeDeployInput) (obj, error) {
	var revisions []obj
	for _, r := range in.Revisions {
		// Only GetApplicationRevision is known to give the content.
		if _, err := api.storedRevision(in.ApplicationName, r); err == nil {
			revisions = append(revisions, obj{"revisionLocation": revisionView(r.RevisionType, r.hash(), "")})
		}
	}
	return obj{"applicationName": in.ApplicationName, "revisions": revisions}, batchOf(len(in.Revisions), 25)
}

func (api *codeDeployAPI) listDeploymentGroups(in *codeDeployInput) (obj, error) {
	groups, err := api.application(in.ApplicationName)
	if err != nil {
		return nil, err
	}
	return codeDeployPage(in, "deploymentGroups", mapped(groups, func(g *deploymentGroup) string { return g.name }))
}

func (api *codeDeployAPI) getDeploymentGroup(in *codeDeployInput) (obj, error) {
	g, err := api.group(in)
	if err != nil {
		return nil, err
	}
	return obj{"deploymentGroupInfo": g.view(api.sim)}, nil
}

func (api *codeDeployAPI) batchGetDeploymentGroups(in *codeDeployInput) (obj, error) {
	groups, err := api.application(in.ApplicationName)
	var views []obj
	for _, g := range groups {
		if slices.Contains(in.DeploymentGroupNames, g.name) {
			views = append(views, g.view(api.sim))
		}
	}
	return obj{"deploymentGroupsInfo": views}, cmp.Or(err, batchOf(len(in.DeploymentGroupNames), 25))
}

func (api *codeDeployAPI) getDeploymentConfig(in *codeDeployInput) (obj, error) {
	route, err := routingOf(in.DeploymentConfigName)
	traffic := obj{"type": "AllAtOnce"}
	switch route.strategy {
	case Canary:
		traffic = obj{"type": "TimeBasedCanary", "timeBasedCanary": obj{"canaryPercentage": route.percent, "canaryInterval": route.minutes}}
	case Linear:
		traffic = obj{"type": "TimeBasedLinear", "timeBasedLinear": obj{"linearPercentage": route.percent, "linearInterval": route.minutes}}
	default:
	}
	return obj{"deploymentConfigInfo": obj{"deploymentConfigName": in.DeploymentConfigName, "computePlatform": "ECS", "trafficRoutingConfig": traffic}}, err
}

func (api *codeDeployAPI) createDeployment(in *codeDeployInput) (obj, error) {
	g, err := api.group(in)
	if err != nil {
		return nil, err
	}
	if _, err := routingOf(cmp.Or(in.DeploymentConfigName, g.config)); err != nil {
		return nil, err
	}
	switch rollback, alarms := in.AutoRollbackConfiguration, in.OverrideAlarmConfiguration; {
	case g.service == nil:
		return nil, refuse("InvalidECSServiceException", "The service %s cannot be found.", g.serviceName)
	case in.Revision.content() == "":
		return nil, refuse("RevisionRequiredException", "The revision must hold an AppSpec.")
	case in.Revision.hash() != "" && in.Revision.hash() != hashOf(in.Revision.content()):
		return nil, refuse("InvalidRevisionException", "The SHA-256 hash does not match the revision's content.")
	case utf8.RuneCountInString(in.Description) > 512:
		return nil, refuse("DescriptionTooLongException", "The description is too long.")
	case rollback != nil && rollback.Enabled && len(rollback.Events) == 0:
		return nil, refuse("InvalidAutoRollbackConfigException", "Automatic rollback is enabled, but no event is specified.")
	case alarms != nil && alarms.Alarms == nil:
		return nil, refuse("InvalidAlarmConfigException", "Alarm list cannot be null")
	case alarms != nil && len(slices.Compact(slices.Clone(alarms.Alarms))) < len(alarms.Alarms):
		return nil, refuse("InvalidAlarmConfigException", "Two alarms with the same name have been specified.")
	case alarms != nil && alarms.Enabled && len(alarms.Alarms) == 0:
		return nil, refuse("InvalidAlarmConfigException", "The alarm configuration is enabled, but the alarm list is empty.")
	}
	d, err := g.create(in, api.sim.caller.Actor)
	if err != nil {
		return nil, err
	}
	return obj{"deploymentId": d.id}, nil
}

func (api *codeDeployAPI) listDeployments(in *codeDeployInput) (obj, error) {
	if in.ApplicationName != "" && in.DeploymentGroupName == "" {
		return nil, refuse("DeploymentGroupNameRequiredException", "The deployment group name was not specified.")
	}
	var deployments []*codeDeployment
	if in.ApplicationName == "" && in.DeploymentGroupName == "" {
		deployments = slices.Collect(maps.Values(api.deployments))
	} else {
		g, err := api.group(in)
		if err != nil {
			return nil, err
		}
		deployments = slices.Clone(g.deployments)
	}
	deployments = slices.DeleteFunc(deployments, func(d *codeDeployment) bool {
		return d.hidden || !api.sim.caller.sees(d.created) || len(in.IncludeOnlyStatuses) > 0 && !slices.Contains(in.IncludeOnlyStatuses, d.status)
	})
	slices.SortFunc(deployments, func(a, b *codeDeployment) int {
		return a.created.Compare(b.created) * choose(api.sim.unsure.ListsOldestFirst, 1, -1)
	})
	return codeDeployPage(in, "deployments", mapped(deployments, func(d *codeDeployment) string { return d.id }))
}

func (api *codeDeployAPI) batchGetDeployments(in *codeDeployInput) (obj, error) {
	var views []obj
	for _, id := range slices.Sorted(slices.Values(in.DeploymentIDs)) {
		if d := api.deployments[id]; d != nil {
			views = append(views, d.view())
		}
	}
	return obj{"deploymentsInfo": views}, batchOf(len(in.DeploymentIDs), 25)
}

func (d *codeDeployment) get(*codeDeployInput) (obj, error) {
	return obj{"deploymentInfo": d.view()}, nil
}

func (d *codeDeployment) stop(in *codeDeployInput) (obj, error) {
	err := d.requestStop(in.AutoRollbackEnabled, d.group.service.sim.caller.Actor)
	return obj{"status": choose(d.finished(), "Succeeded", "Pending"), "statusMessage": "Stopping the deployment."}, err
}

func (d *codeDeployment) resume(in *codeDeployInput) (obj, error) {
	return obj{}, d.proceed(in.DeploymentWaitType, d.group.service.sim.caller.Actor)
}

func (d *codeDeployment) revisionView() obj { return revisionView(d.revisionType, d.hash, "") }

func (d *codeDeployment) view() obj {
	g := d.group
	view := obj{
		"deploymentId": d.id, "applicationName": g.application, "deploymentGroupName": g.name, "deploymentConfigName": d.config,
		"status": d.status, "description": d.description, "creator": choose(d.undoes != nil, "codeDeployRollback", "user"),
		"createTime": d.created, "startTime": d.started, "completeTime": d.completed, "revision": d.revisionView(),
		"computePlatform": "ECS", "deploymentStyle": blueGreenStyle, "loadBalancerInfo": g.loadBalancerView(),
		"blueGreenDeploymentConfiguration": g.blueGreenView(), "autoRollbackConfiguration": d.autoRollback,
		"overrideAlarmConfiguration":         when(d.alarmOverride != nil, d.alarmOverride),
		"instanceTerminationWaitTimeStarted": d.waiting && g.service.sim.unsure.ReportsTerminationWait,
		"errorInformation":                   when(d.errorCode != "", obj{"code": d.errorCode, "message": d.errorMessage}),
		"deploymentOverview":                 when(d.targetStatus != "", obj{d.targetStatus: 1}),
	}
	if d.rollbackMessage != "" {
		info := obj{"rollbackMessage": d.rollbackMessage}
		if d.rollback != nil {
			info["rollbackDeploymentId"] = d.rollback.id
		}
		if d.undoes != nil {
			info["rollbackTriggeringDeploymentId"] = d.undoes.id
		}
		view["rollbackInfo"] = info
	}
	return view
}

func (d *codeDeployment) targetID() string { return d.group.cluster + ":" + d.group.serviceName }

func (d *codeDeployment) hasTarget() bool {
	if d.group.service.sim.unsure.TargetAppearsLate && d.undoes == nil {
		return !d.event("Install").started.IsZero()
	}
	return !d.started.IsZero()
}

func (d *codeDeployment) listTargets(*codeDeployInput) (obj, error) {
	if d.started.IsZero() {
		return nil, refuse("DeploymentNotStartedException", "The deployment %s has not started.", d.id)
	}
	return obj{"targetIds": choose(d.hasTarget(), []string{d.targetID()}, nil)}, nil
}

func (d *codeDeployment) getTarget(in *codeDeployInput) (obj, error) {
	if _, err := d.listTargets(in); err != nil {
		return nil, err
	}
	if in.TargetID != d.targetID() || !d.hasTarget() {
		return nil, refuse("DeploymentTargetDoesNotExistException", "The target %s does not exist in the deployment %s.", in.TargetID, d.id)
	}
	var events []obj
	for _, e := range d.events {
		if strings.Contains(e.name, "TestTraffic") && !d.group.TestListener {
			continue
		}
		events = append(events, obj{
			"lifecycleEventName": e.name, "status": e.status, "startTime": e.started, "endTime": e.ended,
			"diagnostics": when(e.message != "", obj{"errorCode": "UnknownError", "message": e.message}),
		})
	}
	sets := d.lastSets
	if sets == nil {
		sets = d.setsView()
	}
	return obj{"deploymentTarget": obj{"deploymentTargetType": "ECSTarget", "ecsTarget": obj{
		"deploymentId": d.id, "targetId": d.targetID(), "targetArn": d.group.service.arn, "status": d.targetStatus,
		"lifecycleEvents": events, "taskSetsInfo": sets,
	}}}, nil
}

func (d *codeDeployment) setsView() (sets []obj) {
	v := d.group.service
	swapped := d.undoes != nil && v.sim.unsure.RollbackSwapsLabels
	for _, set := range []*taskSet{d.green, d.blue} {
		if set == nil || !slices.Contains(v.sets, set) {
			continue
		}
		sets = append(sets, obj{
			"identifer": set.id, "taskSetLabel": choose((set == d.blue) != swapped, "Blue", "Green"), "status": set.status(),
			"desiredCount": v.desired * count(set.wanted), "pendingCount": set.pending, "runningCount": set.shownRunning(),
			"trafficWeight": set.weight, "targetGroup": obj{"name": lastSegment(path.Dir(set.targetGroup()))},
		})
	}
	return sets
}
