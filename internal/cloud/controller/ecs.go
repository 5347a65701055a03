package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// ecsController is the ECS controller: rolling, or its own blue/green, linear or canary.
type ecsController struct {
	place
	config           types.DeploymentConfiguration
	express, lattice bool
	created          time.Time
}

func (m *ecsController) Name() string {
	switch {
	case !m.blueGreen():
		return "rolling"
	case m.config.Strategy == types.DeploymentStrategyBlueGreen:
		return "ECS blue/green"
	}
	return "ECS " + strings.ToLower(string(m.config.Strategy))
}

func (*ecsController) Group() (application, group string) { return "", "" }

func (*ecsController) TargetGroups() []string { return nil }

func (m *ecsController) Drains() bool { return !m.blueGreen() }

func (*ecsController) MovesUnchecked() bool { return false }

func (m *ecsController) blueGreen() bool {
	return m.config.Strategy != "" && m.config.Strategy != types.DeploymentStrategyRolling
}

func (m *ecsController) Limits(ctx context.Context, _ string) (rollout.Limits, error) {
	config := m.config
	limits := rollout.Limits{BlueGreen: m.blueGreen(), Alarms: config.Alarms != nil && config.Alarms.Enable && config.Alarms.Rollback}
	limits.Express, limits.Lattice = m.express, m.lattice
	breaker := config.DeploymentCircuitBreaker
	limits.SelfReverts = limits.Alarms || (breaker != nil && breaker.Enable && breaker.Rollback)
	if !limits.BlueGreen {
		return limits, nil
	}
	limits.Keep = minutes(aws.ToInt32(config.BakeTimeInMinutes))
	limits.Shift = plannedShift(config)
	for _, stage := range m.pauseStages() {
		pause := m.pauseAt(stage)
		limits.Pauses = limits.Pauses || pause.NewTasksRun
		limits.PausesBeforeTraffic = limits.PausesBeforeTraffic || pause.ForVerify
	}
	if _, err := m.listRecords(awsapi.Optional(ctx), 1); awsapi.IsDenied(err) {
		return limits, fmt.Errorf("only its service deployments show how an %s release goes: %w", m.Name(), err)
	}
	return limits, nil
}

func (m *ecsController) State(ctx context.Context) (*ServiceState, error) {
	service, err := m.read(ctx, 0)
	if err != nil {
		return nil, err
	}
	return m.stateOf(ctx, service)
}

func (m *ecsController) stateOf(ctx context.Context, service *types.Service) (*ServiceState, error) {
	state := &ServiceState{Service: service, Serving: aws.ToString(service.TaskDefinition)}
	top := findDeployment(service, isPrimary)
	if top == nil {
		return state, nil
	}
	state.Serving, state.ServingID = aws.ToString(top.TaskDefinition), aws.ToString(top.Id)
	others := olderDeployments(service)

	if flight := rollbackInFlight(service, top, others); flight != nil {
		state.InFlight = flight
		return state, nil
	}
	flight := &rollout.InFlight{ID: state.ServingID, Revision: state.Serving, Running: int(top.RunningCount), Failed: top.RolloutState == types.DeploymentRolloutStateFailed}
	settled := top.RolloutState == types.DeploymentRolloutStateCompleted ||
		(top.RolloutState == "" && len(others) == 0 && hasBeenSteady(service, aws.ToTime(top.CreatedAt)))
	if m.staged() && len(others) > 0 || !settled && (m.staged() || m.succeedsEarly() || len(others) == 0) {
		byCounts := top.RolloutState == "" && len(others) == 0 && top.RunningCount >= service.DesiredCount
		var err error
		if settled, err = m.stateOfStage(ctx, top, flight, settled || byCounts); err != nil {
			return nil, err
		}
	}
	if settled {
		return state, nil
	}
	state.InFlight = flight
	if len(others) > 0 && others[0].RolloutState == types.DeploymentRolloutStateInProgress {
		flight.Displaced = aws.ToString(others[0].TaskDefinition)
	}
	served, servedID := m.lastCompleted(ctx, top, others)
	flight.From = served
	if !flight.Moved {
		state.Serving, state.ServingID = served, servedID
	}
	return state, nil
}

// rollbackInFlight recognises ECS's own rollback, which makes an older deployment PRIMARY again,
// or perhaps a new one.
func rollbackInFlight(service *types.Service, top *types.Deployment, newestFirst []types.Deployment) *rollout.InFlight {
	overtaken := len(newestFirst) > 0 && aws.ToTime(newestFirst[0].CreatedAt).After(aws.ToTime(top.CreatedAt))
	finished := top.RolloutState == types.DeploymentRolloutStateCompleted || top.RolloutState == types.DeploymentRolloutStateFailed
	event := EventSince(service, aws.ToTime(top.CreatedAt), "rolling back")
	announced := event != "" && (len(newestFirst) > 0 || strings.Contains(event, aws.ToString(top.Id)))
	finished = finished || (top.RolloutState == "" && len(newestFirst) == 0 && hasBeenSteady(service, lastRollback(service)))
	if finished || (!overtaken && !announced && !saysRollingBack(top)) {
		return nil
	}
	flight := &rollout.InFlight{ID: aws.ToString(top.Id), From: aws.ToString(top.TaskDefinition), Reverting: true}
	if len(newestFirst) > 0 {
		flight.ID, flight.Revision = aws.ToString(newestFirst[0].Id), aws.ToString(newestFirst[0].TaskDefinition)
	}
	return flight
}

func (*ecsController) StateAfter(_ context.Context, service *types.Service, fallback string) (*ServiceState, error) {
	return &ServiceState{Service: service, Serving: fallback}, nil
}

// Blocker gives nil, since UpdateService replaces a deployment in flight.
func (*ecsController) Blocker(*ServiceState) *rollout.InFlight { return nil }

func (*ecsController) Validate(*types.Service, Launch) error { return nil }

func (m *ecsController) Attach(state *ServiceState) Deployment {
	flight := cmp.Or(state.InFlight, &rollout.InFlight{ID: state.ServingID})
	top := findDeployment(state.Service, isPrimary)
	if top == nil {
		return nil
	}
	d := m.newDeployment(state, cmp.Or(findDeployment(state.Service, hasID(flight.ID)), top))
	if flight.Reverting && aws.ToString(top.Id) == flight.ID {
		// What is being rolled back has already left the list.
		d.id, d.created = "", d.created.Add(-time.Millisecond)
		d.earlier[flight.ID] = flight.From
	}
	return d
}

func (m *ecsController) Start(ctx context.Context, state *ServiceState, launch Launch) (Deployment, error) {
	in := &ecs.UpdateServiceInput{
		Cluster: &m.cluster, Service: &m.name, TaskDefinition: &launch.Revision,
		ForceNewDeployment: aws.ToString(state.Service.TaskDefinition) == launch.Revision,
	}
	if launch.Hotswap {
		in.DeploymentConfiguration = withMinimumHealthy(state.Service, 0)
	}
	isNew := func(d types.Deployment) bool { return findDeployment(state.Service, hasID(aws.ToString(d.Id))) == nil }

	var started *types.Deployment
	var confirmed time.Time
	landed := func(ctx context.Context) (bool, error) {
		service, err := m.read(ctx, 0)
		if err != nil {
			return false, err
		}
		asOf := AsOf(state.Service)
		since := func(d types.Deployment) bool { return isNew(d) && !aws.ToTime(d.CreatedAt).Before(asOf) }
		started = findDeployment(service, func(d types.Deployment) bool {
			return since(d) && aws.ToString(d.TaskDefinition) == launch.Revision
		})
		if top := findDeployment(service, isPrimary); started == nil && top != nil && since(*top) && !saysRollingBack(top) {
			return false, ErrReplaced
		}
		return started != nil, nil
	}
	write := func(ctx context.Context) error {
		var rival error
		looked := time.Now()
		out, err := m.clients.ECS().UpdateService(awsapi.Guarded(ctx, func() error {
			if time.Since(looked) < time.Second {
				return nil // a look before every retry would double the calls that AWS is throttling
			}
			defer func() { looked = time.Now() }()
			look, cancel := context.WithTimeout(awsapi.Once(ctx), time.Second) // a revert may be waiting
			defer cancel()
			if _, err := landed(look); errors.Is(err, ErrReplaced) {
				rival = err
			}
			return rival
		}), in)
		if err == nil && out.Service != nil && awsapi.ShortName(aws.ToString(out.Service.TaskDefinition)) == awsapi.ShortName(launch.Revision) {
			// A restart keeps the revision, so only a new id shows that the reply is not from before it.
			if top := findDeployment(out.Service, isPrimary); top != nil && (isNew(*top) || !in.ForceNewDeployment) {
				started, confirmed = top, AsOf(out.Service)
			}
		}
		return cmp.Or(rival, err)
	}
	looks := patientLooks
	if !in.ForceNewDeployment {
		looks = looks[:4] // the same definition again starts nothing, so a repeat need not wait as long
	}
	if err := writeChecked(ctx, looks, write, landed); err != nil {
		if awsapi.Says(err, "active deployments exist") {
			return nil, fmt.Errorf("%w: %w", ErrBusy, err) // one that is draining will make room
		}
		return nil, err
	}
	if started == nil {
		if found, err := lookFor(context.WithoutCancel(ctx), patientLooks, landed); !found {
			return nil, &UncertainError{cmp.Or(err, errNoDeployment)}
		}
	}
	d := m.newDeployment(state, started)
	d.confirmed = confirmed
	return d, nil
}

// SetMinimumHealthy changes that one field of a service's deployment configuration.
func SetMinimumHealthy(ctx context.Context, clients *awsapi.Clients, service *types.Service, percent int32) error {
	write := func(ctx context.Context) error {
		_, err := clients.ECS().UpdateService(ctx, &ecs.UpdateServiceInput{
			Cluster: service.ClusterArn, Service: service.ServiceName, DeploymentConfiguration: withMinimumHealthy(service, percent),
		})
		return err
	}
	landed := func(ctx context.Context) (bool, error) {
		out, err := clients.ECS().DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: service.ClusterArn, Services: []string{*service.ServiceName}})
		return err == nil && len(out.Services) == 1 && MinimumHealthy(&out.Services[0]) == percent, err
	}
	return writeChecked(ctx, patientLooks[:2], write, landed)
}

// MinimumHealthy gives a service's minimum healthy percent, or AWS's default for it.
func MinimumHealthy(service *types.Service) int32 {
	if percent := configurationOf(service).MinimumHealthyPercent; percent != nil {
		return *percent
	}
	if service.SchedulingStrategy == types.SchedulingStrategyDaemon {
		return 0
	}
	return 100
}

// withMinimumHealthy keeps the whole structure, since AWS resets what is left out of its parts.
func withMinimumHealthy(service *types.Service, percent int32) *types.DeploymentConfiguration {
	config := configurationOf(service)
	config.MinimumHealthyPercent = &percent
	return &config
}

func isPrimary(d types.Deployment) bool { return aws.ToString(d.Status) == primary }

func hasID(id string) func(types.Deployment) bool {
	return func(d types.Deployment) bool { return aws.ToString(d.Id) == id }
}

func lastRollback(service *types.Service) (at time.Time) {
	for _, event := range service.Events {
		if when := aws.ToTime(event.CreatedAt); when.After(at) && strings.Contains(aws.ToString(event.Message), "rolling back") {
			at = when
		}
	}
	return at
}

// hasBeenSteady is the only sign of a deployment's end that a service with no rolloutState gives.
func hasBeenSteady(service *types.Service, after time.Time) bool {
	return EventSince(service, after.Add(time.Millisecond), "reached a steady state") != ""
}

func saysRollingBack(d *types.Deployment) bool {
	return strings.Contains(strings.ToLower(aws.ToString(d.RolloutStateReason)), "rolling back")
}
