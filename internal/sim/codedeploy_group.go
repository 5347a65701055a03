package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type deploymentGroup struct {
	GroupSpec
	application, name, id, config string
	cluster, serviceName          string
	service                       *Service // nil in the groups of AddApplications
	deployments                   []*codeDeployment
	active, queued                *codeDeployment
}

const defaultConfigPrefix = "CodeDeployDefault."

var rollbackEvents = []string{"DEPLOYMENT_FAILURE", "DEPLOYMENT_STOP_ON_ALARM", "DEPLOYMENT_STOP_ON_REQUEST"}

func (api *codeDeployAPI) addGroup(v *Service, spec GroupSpec) *deploymentGroup {
	suffix := fmt.Sprintf("ECS-%.47s-%.47s", v.cluster.name, v.name)
	g := &deploymentGroup{
		GroupSpec: spec, service: v, cluster: v.cluster.name, serviceName: v.name, id: v.dice.uuid(),
		application: cmp.Or(spec.Application, "App"+suffix), name: cmp.Or(spec.Group, "Dgp"+suffix), config: cmp.Or(spec.Config, "ECSAllAtOnce"),
	}
	if strings.HasPrefix(g.config, "ECS") {
		g.config = defaultConfigPrefix + g.config
	}
	must(routingOf(g.config))
	api.applications[g.application] = append(api.applications[g.application], g)
	return g
}

// AddApplications adds n CodeDeploy applications that have nothing to do with any service here.
func (s *Sim) AddApplications(n int) {
	defer s.enter()()
	for range n {
		name := fmt.Sprintf("another-%03d", len(s.codeDeploy.applications))
		s.codeDeploy.applications[name] = []*deploymentGroup{{
			application: name, name: name, id: s.random.uuid(), config: defaultConfigPrefix + "ECSAllAtOnce", cluster: "elsewhere", serviceName: name,
		}}
	}
}

// routing is a deployment configuration.
type routing struct {
	strategy         Strategy
	percent, minutes int
}

var (
	timedConfig    = regexp.MustCompile(`(Canary|Linear)([1-9]\d?)Percent(?:Every)?(\d{1,4})Minutes?$`)
	defaultConfigs = []string{
		"ECSAllAtOnce", "ECSCanary10Percent5Minutes", "ECSCanary10Percent15Minutes", "ECSLinear10PercentEvery1Minutes", "ECSLinear10PercentEvery3Minutes",
	}
)

// routingOf reads a configuration from its name. Beside AWS's own there is one for every name
// that ends as theirs do, such as Canary25Percent2Minutes.
func routingOf(name string) (routing, error) {
	short, predefined := strings.CutPrefix(name, defaultConfigPrefix)
	match := timedConfig.FindStringSubmatch(name)
	switch {
	case predefined && !slices.Contains(defaultConfigs, short), !predefined && (match == nil || strings.HasPrefix(name, "ECS")):
		return routing{}, refuse("DeploymentConfigDoesNotExistException", "No deployment configuration found for name: %s", name)
	case match == nil:
		return routing{strategy: BlueGreen}, nil
	default:
		return routing{Strategy(strings.ToUpper(match[1])), must(strconv.Atoi(match[2])), must(strconv.Atoi(match[3]))}, nil
	}
}

type autoRollback struct {
	Enabled bool     `json:"enabled"`
	Events  []string `json:"events,omitempty"`
}

func (a autoRollback) on(event string) bool { return a.Enabled && slices.Contains(a.Events, event) }

type alarmConfiguration struct {
	Enabled bool        `json:"enabled"`
	Alarms  []alarmName `json:"alarms"`
}

type alarmName struct {
	Name string `json:"name"`
}

func (g *deploymentGroup) autoRollback() autoRollback {
	return autoRollback{g.AutoRollback, choose(g.AutoRollback, rollbackEvents, nil)}
}

func (g *deploymentGroup) alarmConfiguration() alarmConfiguration {
	return alarmConfiguration{len(g.Alarms) > 0, mapped(g.Alarms, func(name string) alarmName { return alarmName{name} })}
}

// requestFor is the CreateDeployment call with which another tool would deploy a revision.
func (g *deploymentGroup) requestFor(d *taskDefinition) *codeDeployInput {
	in := &codeDeployInput{}
	in.Revision.RevisionType = "AppSpecContent"
	in.Revision.AppSpecContent.Content = fmt.Sprintf(`version: 0.0
Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: %s
        LoadBalancerInfo:
          ContainerName: %s
          ContainerPort: %d
`, d.arn, g.service.balancer.container, g.service.balancer.port)
	return in
}

func hashOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (g *deploymentGroup) newDeployment(in *codeDeployInput) *codeDeployment {
	s := g.service.sim
	content := in.Revision.content()
	d := &codeDeployment{
		group: g, id: "d-" + g.service.dice.letters(9), status: "Created", created: s.stamp(), description: in.Description,
		revisionType: in.Revision.RevisionType, hash: hashOf(content), config: cmp.Or(in.DeploymentConfigName, g.config),
		autoRollback: *cmp.Or(in.AutoRollbackConfiguration, new(g.autoRollback())), alarmOverride: in.OverrideAlarmConfiguration,
	}
	d.spec, d.specError = parseAppSpec(content)
	for _, name := range lifecycleEvents {
		d.events = append(d.events, &lifecycleEvent{name: name, status: "Pending"})
	}
	g.deployments, s.codeDeploy.deployments[d.id] = append(g.deployments, d), d
	s.codeDeploy.appSpecs[g.application+"/"+d.hash] = content
	return d
}

// create is CreateDeployment, once its input is known to be valid.
func (g *deploymentGroup) create(in *codeDeployInput, by Actor) (*codeDeployment, error) {
	if g.active != nil && (!g.Queue || g.queued != nil) {
		return nil, refuse("DeploymentLimitExceededException", "The Deployment Group '%s' already has an active Deployment '%s'", g.name, g.active.id)
	}
	v := g.service
	v.view.remember()
	d := g.newDeployment(in)
	d.definition, _ = v.sim.definitions.find(d.spec.taskDefinition) // Install fails without one
	d.record = v.newRecord(d.id, d.definition, by)
	if g.active != nil {
		g.queued, d.status = d, "Queued"
	} else {
		d.begin()
	}
	return d, nil
}

// addPastDeployment records a deployment that made the set and succeeded long ago.
func (g *deploymentGroup) addPastDeployment(set *taskSet) {
	d := g.newDeployment(g.requestFor(set.definition))
	d.status, d.targetStatus, d.green, d.record = "Succeeded", "Succeeded", set, set.record
	d.created, d.started, d.completed = set.created, set.created, set.created
	for _, e := range d.events {
		e.status, e.started, e.ended = "Succeeded", set.created, set.created
	}
	set.externalID, set.record.ID, set.alternate = d.id, d.id, !set.alternate
}

func (g *deploymentGroup) forgetHistory() {
	g.deployments = slices.DeleteFunc(g.deployments, func(d *codeDeployment) bool {
		if d.finished() {
			delete(g.service.sim.codeDeploy.deployments, d.id)
		}
		return d.finished()
	})
}

func (g *deploymentGroup) blueGreenView() obj {
	return obj{
		"deploymentReadyOption": obj{
			"actionOnTimeout": choose(g.PauseMinutes > 0, "STOP_DEPLOYMENT", "CONTINUE_DEPLOYMENT"), "waitTimeInMinutes": g.PauseMinutes,
		},
		"terminateBlueInstancesOnDeploymentSuccess": obj{"action": "TERMINATE", "terminationWaitTimeInMinutes": orDefault(g.TerminationWaitMinutes, 60)},
	}
}

func (g *deploymentGroup) loadBalancerView() obj {
	v := g.service
	if v == nil {
		return nil
	}
	return obj{"targetGroupPairInfoList": []obj{{
		"targetGroups":     mapped(v.balancer.groups, func(t *targetGroup) obj { return obj{"name": t.name} }),
		"prodTrafficRoute": obj{"listenerArns": []string{v.balancer.listener("", "production")}},
		"testTrafficRoute": when(g.TestListener, obj{"listenerArns": []string{v.balancer.listener("", "test")}}),
	}}}
}

var blueGreenStyle = obj{"deploymentType": "BLUE_GREEN", "deploymentOption": "WITH_TRAFFIC_CONTROL"}

func (g *deploymentGroup) view(s *Sim) obj {
	view := obj{
		"applicationName": g.application, "deploymentGroupName": g.name, "deploymentGroupId": g.id, "deploymentConfigName": g.config,
		"computePlatform": "ECS", "serviceRoleArn": s.iam.roleARN("ecsCodeDeployRole"), "deploymentStyle": blueGreenStyle,
		"ecsServices":               []obj{{"clusterName": g.cluster, "serviceName": g.serviceName}},
		"autoRollbackConfiguration": g.autoRollback(), "alarmConfiguration": g.alarmConfiguration(),
		"blueGreenDeploymentConfiguration": g.blueGreenView(), "loadBalancerInfo": g.loadBalancerView(),
	}
	for _, d := range g.deployments {
		if d.hidden {
			continue
		}
		last := obj{"deploymentId": d.id, "status": d.status, "createTime": d.created, "endTime": d.completed}
		view["lastAttemptedDeployment"] = last
		if d.status == "Succeeded" {
			view["lastSuccessfulDeployment"], view["targetRevision"] = last, d.revisionView()
		}
	}
	return view
}
