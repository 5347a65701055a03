package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

const allAtOnce = "CodeDeployDefault.ECSAllAtOnce"

var builtInShifts = map[string]time.Duration{
	allAtOnce: 0,
	"CodeDeployDefault.ECSCanary10Percent5Minutes":      5 * time.Minute,
	"CodeDeployDefault.ECSCanary10Percent15Minutes":     15 * time.Minute,
	"CodeDeployDefault.ECSLinear10PercentEvery1Minutes": 9 * time.Minute,
	"CodeDeployDefault.ECSLinear10PercentEvery3Minutes": 27 * time.Minute,
}

var activeStatuses = []cdtypes.DeploymentStatus{
	cdtypes.DeploymentStatusCreated, cdtypes.DeploymentStatusQueued, cdtypes.DeploymentStatusInProgress,
	cdtypes.DeploymentStatusReady, cdtypes.DeploymentStatusBaking,
}

type codeDeployController struct {
	place
	group *group
}

func (*codeDeployController) Name() string { return "CodeDeploy blue/green" }

func (m *codeDeployController) TargetGroups() (names []string) {
	for _, pair := range cmp.Or(m.group.LoadBalancerInfo, &cdtypes.LoadBalancerInfo{}).TargetGroupPairInfoList {
		for _, group := range pair.TargetGroups {
			names = append(names, aws.ToString(group.Name))
		}
	}
	return names
}

func (m *codeDeployController) Group() (application, group string) {
	return aws.ToString(m.group.ApplicationName), aws.ToString(m.group.DeploymentGroupName)
}

func (*codeDeployController) Drains() bool { return false }

func (*codeDeployController) MovesUnchecked() bool { return true }

// Digests gives nil: CodeDeploy records none.
func (*codeDeployController) Digests(context.Context, string) map[string]string { return nil }

func (m *codeDeployController) Limits(ctx context.Context, deploymentConfig string) (rollout.Limits, error) {
	limits := rollout.Limits{
		BlueGreen: true, SingleDeployment: true, RecordsRollbacks: true, Overrides: true, RollsBackLate: true,
		Pauses: m.pauses(), PausesBeforeTraffic: m.pauses(), Alarms: m.hasAlarms(),
	}
	limits.SelfReverts = m.group.AutoRollbackConfiguration != nil && m.group.AutoRollbackConfiguration.Enabled
	if config := m.group.BlueGreenDeploymentConfiguration; config != nil && config.TerminateBlueInstancesOnDeploymentSuccess != nil {
		limits.Keep = minutes(config.TerminateBlueInstancesOnDeploymentSuccess.TerminationWaitTimeInMinutes)
	}
	var err error
	limits.Shift, err = m.shiftOf(ctx, cmp.Or(deploymentConfig, aws.ToString(m.group.DeploymentConfigName), allAtOnce))
	return limits, err
}

func (m *codeDeployController) shiftOf(ctx context.Context, name string) (time.Duration, error) {
	if shift, ok := builtInShifts[name]; ok {
		return shift, nil
	}
	out, err := m.clients.CodeDeploy().GetDeploymentConfig(ctx, &codedeploy.GetDeploymentConfigInput{DeploymentConfigName: &name})
	if err != nil || out.DeploymentConfigInfo == nil || out.DeploymentConfigInfo.TrafficRoutingConfig == nil {
		return 0, err
	}
	switch routing := out.DeploymentConfigInfo.TrafficRoutingConfig; {
	case routing.TimeBasedCanary != nil:
		return minutes(routing.TimeBasedCanary.CanaryInterval), nil
	case routing.TimeBasedLinear != nil:
		return linearShift(float64(routing.TimeBasedLinear.LinearPercentage), minutes(routing.TimeBasedLinear.LinearInterval)), nil
	}
	return 0, nil
}

func (m *codeDeployController) pauses() bool {
	config := m.group.BlueGreenDeploymentConfiguration
	return config != nil && config.DeploymentReadyOption != nil &&
		config.DeploymentReadyOption.ActionOnTimeout == cdtypes.DeploymentReadyActionStopDeployment
}

func (m *codeDeployController) hasAlarms() bool {
	return m.group.AlarmConfiguration != nil && m.group.AlarmConfiguration.Enabled
}

func (m *codeDeployController) hasTestListener() bool {
	return m.group.LoadBalancerInfo != nil && slices.ContainsFunc(m.group.LoadBalancerInfo.TargetGroupPairInfoList, func(pair cdtypes.TargetGroupPairInfo) bool {
		return pair.TestTrafficRoute != nil && len(pair.TestTrafficRoute.ListenerArns) > 0
	})
}

func (m *codeDeployController) State(ctx context.Context) (*ServiceState, error) {
	service, err := m.read(ctx, 0)
	if err != nil {
		return nil, err
	}
	return m.stateOf(ctx, service)
}

func (m *codeDeployController) stateOf(ctx context.Context, service *types.Service) (*ServiceState, error) {
	state := &ServiceState{Service: service, Serving: aws.ToString(service.TaskDefinition), endsBeforeNext: true}
	serve := func(set *types.TaskSet) {
		if set != nil {
			state.Serving, state.ServingID = aws.ToString(set.TaskDefinition), aws.ToString(set.Id)
		}
	}
	serve(findSet(service, isPrimarySet))
	info, err := m.unfinished(ctx, service)
	if err != nil || info == nil {
		return state, err
	}
	if info.Status == cdtypes.DeploymentStatusSucceeded {
		serve(findSet(service, madeBy(aws.ToString(info.DeploymentId))))
		return state, nil
	}
	flight := &rollout.InFlight{
		ID: aws.ToString(info.DeploymentId), Failed: !isActive(info),
		Aborted: info.Status == cdtypes.DeploymentStatusStopped, Paused: info.Status == cdtypes.DeploymentStatusReady,
	}
	state.InFlight, flight.Restores, flight.Forward = flight, m.restoredBy(info), m.isOurRelease(info)
	if isRollback(info) {
		flight.Reverting, flight.Paused, flight.RollbackID = true, false, flight.ID
		flight.ID = cmp.Or(aws.ToString(cmp.Or(info.RollbackInfo, &cdtypes.RollbackInfo{}).RollbackTriggeringDeploymentId), flight.ID)
	}
	green := findSet(service, madeBy(flight.ID))
	if blue := blueSet(service, flight.ID); blue != nil {
		serve(blue)
		flight.From = state.Serving
	}
	if green == nil {
		if !flight.Reverting {
			flight.Revision = m.revisionOf(ctx, info)
		}
		return state, nil
	}
	flight.Revision, flight.Running = aws.ToString(green.TaskDefinition), int(green.RunningCount)
	if flight.Reverting {
		return state, nil
	}
	target, err := m.getTarget(ctx, flight.ID)
	switch {
	case awsapi.IsTransient(err) && !flight.Failed && !isPrimarySet(*green):
		// A revert must not hang on this read, and a set that is not PRIMARY can still be stopped.
	case awsapi.IsTransient(err) && !flight.Failed:
		flight.Moved = true
		serve(green)
	case err != nil:
		return nil, err
	case flight.Failed && wasOnlyKeepingBlue(info, target, green):
		state.InFlight = nil
		serve(green)
	case !flight.Failed && hasMoved(target, green):
		flight.Moved = true
		serve(green)
	}
	return state, nil
}

// wasOnlyKeepingBlue recognises a release that someone stopped, without rollback, after it had
// passed everything. It goes on serving.
func wasOnlyKeepingBlue(info *cdtypes.DeploymentInfo, target *cdtypes.ECSTarget, green *types.TaskSet) bool {
	byHand := info.ErrorInformation == nil || info.ErrorInformation.Code == "" || info.ErrorInformation.Code == cdtypes.ErrorCodeManualStop
	return info.Status == cdtypes.DeploymentStatusStopped && byHand && rollbackOf(info) == "" && weightOf(target, green) >= 100 &&
		!slices.ContainsFunc(target.LifecycleEvents, func(event cdtypes.LifecycleEvent) bool {
			return event.Status != cdtypes.LifecycleEventStatusSucceeded && event.Status != cdtypes.LifecycleEventStatusSkipped
		})
}

// unfinished gives the group's active deployment, or else a failed one whose task set was left, or else
// one that has succeeded since the service was read.
func (m *codeDeployController) unfinished(ctx context.Context, service *types.Service) (*cdtypes.DeploymentInfo, error) {
	recent, err := m.recent(ctx, service, activeStatuses)
	if err != nil {
		return nil, err
	}
	// Of two, the newer is only queued, unless it is a rollback.
	recent = slices.DeleteFunc(recent, func(info cdtypes.DeploymentInfo) bool { return !isActive(&info) })
	if len(recent) > 0 {
		return cmp.Or(find(recent, func(info cdtypes.DeploymentInfo) bool { return isRollback(&info) }), &recent[0]), nil
	}
	for _, set := range service.TaskSets {
		if aws.ToString(set.Status) == draining || set.ExternalId == nil || len(service.TaskSets) == 1 {
			continue
		}
		info, err := m.getDeployment(ctx, *set.ExternalId)
		if awsapi.IsTransient(err) {
			return nil, err
		}
		if err == nil && isAheadOf(service, set, info) {
			return info, nil
		}
	}
	return nil, nil
}

// isAheadOf reports whether the deployment that made a task set tells more than the service's PRIMARY set does.
func isAheadOf(service *types.Service, set types.TaskSet, info *cdtypes.DeploymentInfo) bool {
	blue := blueSet(service, *set.ExternalId)
	if info.Status != cdtypes.DeploymentStatusSucceeded {
		return isActive(info) || blue != nil
	}
	return blue != nil && isPrimarySet(*blue) && aws.ToTime(set.CreatedAt).After(aws.ToTime(blue.CreatedAt))
}

func (m *codeDeployController) Traffic(ctx context.Context, state *ServiceState) map[string]float64 {
	if state.InFlight == nil {
		return map[string]float64{state.ServingID: 100}
	}
	target, _ := m.getTarget(awsapi.Optional(ctx), cmp.Or(state.InFlight.RollbackID, state.InFlight.ID))
	if target == nil || len(target.TaskSetsInfo) == 0 {
		return nil
	}
	weights := map[string]float64{}
	for _, set := range target.TaskSetsInfo {
		weights[aws.ToString(set.Identifer)] = set.TrafficWeight
	}
	return weights
}

func (m *codeDeployController) StateAfter(ctx context.Context, service *types.Service, _ string) (*ServiceState, error) {
	return m.stateOf(ctx, service)
}

func (*codeDeployController) Blocker(state *ServiceState) *rollout.InFlight {
	if state.InFlight == nil || state.InFlight.Failed {
		return nil
	}
	return state.InFlight
}

func (*codeDeployController) Validate(service *types.Service, launch Launch) error {
	_, err := AppSpec(service, launch)
	return err
}

func (m *codeDeployController) Attach(state *ServiceState) Deployment {
	flight := cmp.Or(state.InFlight, &rollout.InFlight{ID: TasksOf(state.Service, state.ServingID).Deployment})
	if flight.ID == "" {
		return nil
	}
	return &codeDeployDeployment{codeDeployController: m, id: flight.ID, rollbackID: flight.RollbackID, service: state.Service}
}

// getTarget gives nil while the deployment has no target yet.
func (p place) getTarget(ctx context.Context, id string) (*cdtypes.ECSTarget, error) {
	out, err := p.clients.CodeDeploy().GetDeploymentTarget(ctx, &codedeploy.GetDeploymentTargetInput{
		DeploymentId: &id, TargetId: aws.String(p.cluster + ":" + p.name),
	})
	switch code := awsapi.Code(err); {
	case code == "DeploymentTargetDoesNotExistException" || code == "DeploymentNotStartedException" || isUnknownDeployment(err):
		return nil, nil
	case err != nil || out.DeploymentTarget == nil:
		return nil, err
	}
	return out.DeploymentTarget.EcsTarget, nil
}

func isBusy(err error) bool { return awsapi.Code(err) == "DeploymentLimitExceededException" }

func isUnknownDeployment(err error) bool {
	return awsapi.Code(err) == "DeploymentDoesNotExistException"
}

func isActive(info *cdtypes.DeploymentInfo) bool {
	return !slices.Contains([]cdtypes.DeploymentStatus{cdtypes.DeploymentStatusSucceeded, cdtypes.DeploymentStatusFailed, cdtypes.DeploymentStatusStopped}, info.Status)
}

func isRollback(info *cdtypes.DeploymentInfo) bool {
	return info.Creator == cdtypes.DeploymentCreatorCodeDeployRollback
}

func isPrimarySet(set types.TaskSet) bool { return aws.ToString(set.Status) == primary }

func madeBy(id string) func(types.TaskSet) bool {
	return func(set types.TaskSet) bool { return aws.ToString(set.ExternalId) == id }
}

// blueSet gives the task set that a deployment replaces: the PRIMARY one, or once the new one is
// PRIMARY, the newest other that still stands.
func blueSet(service *types.Service, deployment string) *types.TaskSet {
	var blue *types.TaskSet
	for i, set := range service.TaskSets {
		switch {
		case madeBy(deployment)(set) || aws.ToString(set.Status) == draining:
		case isPrimarySet(set):
			return &service.TaskSets[i]
		case blue == nil || aws.ToTime(set.CreatedAt).After(aws.ToTime(blue.CreatedAt)):
			blue = &service.TaskSets[i]
		}
	}
	return blue
}

// weightOf matches by id, since a rollback deployment may label the sets either way.
func weightOf(target *cdtypes.ECSTarget, set *types.TaskSet) float64 {
	if target == nil || set == nil {
		return 0
	}
	found := find(target.TaskSetsInfo, func(info cdtypes.ECSTaskSet) bool { return aws.ToString(info.Identifer) == aws.ToString(set.Id) })
	return cmp.Or(found, &cdtypes.ECSTaskSet{}).TrafficWeight
}

// hasMoved reports whether the hooks have passed and the set has all production traffic.
func hasMoved(target *cdtypes.ECSTarget, set *types.TaskSet) bool {
	return weightOf(target, set) >= 100 && target.Status == cdtypes.TargetStatusSucceeded
}
