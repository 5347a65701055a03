// Package controller starts, observes, continues and undoes deployments, in the same terms for
// every way that ECS can release.
package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// Controller is how one service releases. It is chosen from the service itself.
type Controller interface {
	Name() string
	// Group names the CodeDeploy application and group, if there are any.
	Group() (application, group string)
	// TargetGroups names that group's pair of target groups.
	TargetGroups() []string
	Limits(ctx context.Context, deploymentConfig string) (rollout.Limits, error)
	// Drains reports whether old tasks lose their traffic by being stopped, as in a rolling deployment.
	Drains() bool
	// MovesUnchecked reports whether AWS may give all the traffic to tasks that pass no health check.
	MovesUnchecked() bool
	// State reads the service afresh.
	State(ctx context.Context) (*ServiceState, error)
	// StateAfter gives what Start needs, from a service that has just been read. Only a deployment that
	// must end before another can start is shown as in flight. fallback is as ServiceState.Fallback.
	StateAfter(ctx context.Context, service *types.Service, fallback string) (*ServiceState, error)
	// Blocker gives the deployment in flight, if it must end before another can start.
	Blocker(state *ServiceState) *rollout.InFlight
	// Recount looks again at a deployment that has arrived, with one shared read. It gives false if the
	// deployment may have lost its place, so that only Deployment.Observe can tell more.
	Recount(ctx context.Context, last Snapshot, within time.Duration) (Snapshot, bool, error)
	// Traffic gives the percentages of production traffic by TaskGroup.ID, or nil.
	Traffic(ctx context.Context, state *ServiceState) map[string]float64
	// Records gives the newest deployments, oldest first.
	Records(ctx context.Context, limit int) ([]history.Record, error)
	// Digests gives the images that AWS recorded for a TaskGroup.ID, by container.
	Digests(ctx context.Context, id string) map[string]string

	// Validate refuses a launch that Start could not even ask for.
	Validate(service *types.Service, launch Launch) error
	// Start begins a deployment. Its error is an *UncertainError if one may have begun all the same.
	// The end of ctx cuts no write off, but keeps it from being repeated.
	Start(ctx context.Context, state *ServiceState, launch Launch) (Deployment, error)
	// Attach takes up the deployment in flight. With none it takes up the finished one that serves, and
	// gives nil if AWS has no deployment for that.
	Attach(state *ServiceState) Deployment
}

// Deployment is one rollout. It is not safe for concurrent use.
type Deployment interface {
	ID() string
	Link() string
	// Observe looks at the deployment, within the given time from now. A look within no time is
	// partial only with a StagesError.
	Observe(ctx context.Context, within time.Duration) (Snapshot, error)
	// ObserveReturn looks in the same way at AWS's rollback of it, as a rollout of the old revision.
	ObserveReturn(ctx context.Context, within time.Duration) (Snapshot, error)
	// Continue ends the pause, or the wait that keeps old tasks, that was last observed.
	Continue(ctx context.Context) error
	// Undo asks AWS to stop the deployment and roll it back.
	Undo(ctx context.Context) error
}

var (
	// ErrCannotUndo means that only a new deployment leads back.
	ErrCannotUndo = errors.New("AWS cannot roll this deployment back")
	// ErrReplaced means that someone else's deployment came first.
	ErrReplaced = errors.New("another deployment has taken over")
	// ErrBusy means that a deployment can start only once another has ended.
	ErrBusy = errors.New("an earlier deployment is in the way")
)

// UncertainError means that a write's reply was lost, and that no read has shown its effect.
type UncertainError struct{ Err error }

func (e *UncertainError) Error() string { return e.Err.Error() }
func (e *UncertainError) Unwrap() error { return e.Err }

// Target names a service. The rest is optional.
type Target struct {
	Cluster, Service            string
	Account, Application, Group string
	// OnDegraded, if set, hears of an optional call that failed, and of what is lost without it.
	OnDegraded func(err error, loss string)
	// Many, if set, reports whether so many releases are under way that calls matter more than seconds.
	Many func() bool
}

// ServiceState is what serves and what is in flight, by AWS's own account.
type ServiceState struct {
	Service *types.Service
	// Serving is the last revision that AWS calls a success, or "" if none is known to be. ServingID is
	// its TaskGroup.ID, if the service still shows it.
	Serving, ServingID string
	InFlight           *rollout.InFlight

	// endsBeforeNext means that no deployment can start until the one in flight has ended.
	endsBeforeNext bool
}

// Fallback is the revision to which AWS would roll back a deployment that started now.
func (s *ServiceState) Fallback() string {
	if s.InFlight != nil && !s.endsBeforeNext {
		return s.InFlight.From
	}
	return s.Serving
}

// IsLatest reports whether the deployment is in flight, or serves with none after it.
func (s *ServiceState) IsLatest(id string) bool {
	if s.InFlight != nil {
		return s.InFlight.ID == id
	}
	return s.Shown().Shows(id)
}

// Snapshot shows the serving tasks as a deployment that has arrived.
func (s *ServiceState) Snapshot() Snapshot {
	snapshot := count(s.Service, s.ServingID)
	if snapshot.Phase, snapshot.Tasks.Revision = verdict.Complete, s.Serving; s.InFlight != nil && s.InFlight.Moved {
		snapshot.Phase = verdict.Moved
	}
	return snapshot
}

// Launch describes a deployment to start.
type Launch struct {
	Revision string
	// Restores marks a way back to this revision, of which Revision may be a copy. It goes all at
	// once and past alarms, and is not rolled back if it fails.
	Restores string
	// Containers are those of Restores, which may not have the one that the load balancer targets now.
	Containers []types.ContainerDefinition
	Hotswap    bool
	// Unproven is a CodeDeploy deployment that has all the traffic, and no healthy target.
	Unproven string

	AppSpec, DeploymentConfig string
	Hooks                     map[string]string
	IgnoreAlarms, NoRollback  bool
	Commit, BuildURL          string
}

// Snapshot is an observation, with what it takes to report it and to find its tasks.
type Snapshot struct {
	verdict.Observation
	Service *types.Service
	Tasks   Tasks
	// Traffic is the percentage of production traffic on the new tasks, or nil when rolling.
	Traffic *float64
	Pause   Pause
	// Nearness only sets the pace of the looks.
	Nearness Nearness
	// StagesError is why a blue/green deployment's progress could not be read, though the service could.
	StagesError error
	// Replaces is set when what served has changed while the deployment was queued.
	Replaces string
	// Caveat is a warning that belongs with the result.
	Caveat string
}

// end notes a phase in which the deployment has lost its place, with AWS's words for it.
func (s *Snapshot) end(phase verdict.Phase, reason string) {
	s.Phase, s.Cause = phase, verdict.Cause{Kind: verdict.Controller, Text: reason}
	switch {
	case phase == verdict.Replaced:
		s.Cause.Kind = verdict.Rival
	case strings.Contains(strings.ToLower(reason), "alarm"):
		s.Cause.Kind = verdict.Alarm
	}
}

// Nearness is how soon a rollout may end.
type Nearness int

const (
	// Distant means that the new tasks have yet to start, or to pass their checks.
	Distant Nearness = iota - 1
	// Far means that a later look should still give warning.
	Far
	// Near means that the end may come with no more warning, though perhaps not for minutes.
	Near
	// Closing means that AWS is at its last step.
	Closing
)

// Pause describes a Paused deployment.
type Pause struct {
	ID          string
	NewTasksRun bool
	// ForVerify marks the first point at which the new tasks run and production traffic has yet to
	// move. A canary or linear deployment may come back to it before each step.
	ForVerify bool
}

// Open reads a service and chooses its controller.
func Open(ctx context.Context, clients *awsapi.Clients, services *awsapi.Services, target Target) (Controller, *ServiceState, error) {
	service, err := services.Read(ctx, target.Cluster, target.Service, 0)
	if awsapi.Code(err) == "ClusterNotFoundException" {
		err = fmt.Errorf("there is no cluster %s in %s: %w", target.Cluster, clients.Region, err)
	}
	if err != nil {
		return nil, nil, err
	}
	if err := awsapi.CheckAccount(aws.ToString(service.ServiceArn), target.Account); err != nil {
		return nil, nil, err
	}
	at := place{clients: clients, services: services, target: target, name: aws.ToString(service.ServiceName)}
	at.cluster, at.serviceARN = awsapi.ShortName(aws.ToString(service.ClusterArn)), aws.ToString(service.ServiceArn)

	switch kind := TypeOf(service); kind {
	case types.DeploymentControllerTypeEcs:
		ctl := &ecsController{
			place: at, config: configurationOf(service), created: aws.ToTime(service.CreatedAt),
			express: awsapi.IsExpress(service), lattice: hasLattice(awsapi.PrimaryDeployment(service)),
		}
		state, err := ctl.stateOf(ctx, service)
		return ctl, state, err
	case types.DeploymentControllerTypeCodeDeploy:
		group, err := findGroup(ctx, at, service)
		if err != nil {
			return nil, nil, err
		}
		ctl := &codeDeployController{place: at, group: group}
		state, err := ctl.stateOf(ctx, service)
		return ctl, state, err
	default:
		return nil, nil, fmt.Errorf("service %s has the %s deployment controller, so another system releases it", at.name, kind)
	}
}

// place is where a controller works.
type place struct {
	clients                   *awsapi.Clients
	services                  *awsapi.Services
	target                    Target
	cluster, name, serviceARN string
}

func (p place) read(ctx context.Context, within time.Duration) (*types.Service, error) {
	return p.services.Read(ctx, p.cluster, p.name, within)
}

func (p place) Recount(ctx context.Context, last Snapshot, within time.Duration) (Snapshot, bool, error) {
	service, err := p.read(ctx, within)
	if err != nil || shapeOf(service, last.Tasks.ID) != shapeOf(last.Service, last.Tasks.ID) {
		return Snapshot{}, false, err
	}
	now := count(service, last.Tasks.ID)
	last.Service, last.Tasks, last.AsOf = service, now.Tasks, now.AsOf
	last.Running, last.Pending, last.Old, last.FailedTasks = now.Running, now.Pending, now.Old, now.FailedTasks
	return last, true, nil
}

func (p place) console() string { return awsapi.PartitionOf(p.clients.Region).Console }

func (p place) warnDegraded(err error, loss string) {
	if err != nil && p.target.OnDegraded != nil {
		p.target.OnDegraded(err, loss)
	}
}
