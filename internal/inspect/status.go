package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/diagnose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Status is how a service stands now. Revisions are ARNs.
type Status struct {
	Answer
	Strategy string `json:"strategy"`
	State    State  `json:"state"`
	Desired  int    `json:"desired"`
	Running  int    `json:"running"`
	Pending  int    `json:"pending"`
	// Serving is the last revision that served, and Content is its. It is empty if none is known to have.
	Serving string `json:"serving"`
	Content
	// By is the ARN of whoever registered that revision, and Person is who set off their job.
	By     string `json:"by,omitempty"`
	Person string `json:"person,omitempty"`
	// Traffic is nil if the service had no request that can be counted.
	Traffic   *Traffic   `json:"traffic"`
	InFlight  *Flight    `json:"inFlight"`
	Shares    []Share    `json:"deployments"`
	Diagnosis *Diagnosis `json:"diagnosis"`
	// DeadContainers has a sentence for each container that has died in tasks that still run.
	DeadContainers []string    `json:"deadContainers,omitempty"`
	Hold           *store.Hold `json:"hold"`
	Apart          *Apart      `json:"apart"`
}

// Flight is the deployment that has not ended.
type Flight struct {
	ID       string `json:"deploymentId"`
	Revision string `json:"revision"`
	State    State  `json:"state"`
	Content
	// Command is what a person could do about it.
	Command string `json:"command"`
}

// Share is one of the service's deployments or task sets.
type Share struct {
	ID       string `json:"id"`
	Revision string `json:"revision"`
	Running  int    `json:"running"`
	Pending  int    `json:"pending"`
	// Traffic is its percentage of production traffic, where the service shifts any.
	Traffic *float64 `json:"traffic,omitempty"`
}

// Diagnosis says why tasks do not run, or that requests fail.
type Diagnosis struct {
	Revision    string   `json:"revision"`
	Cause       string   `json:"cause"`
	StopCode    string   `json:"stopCode,omitempty"`
	Container   string   `json:"container,omitempty"`
	FailedTasks int      `json:"failedTasks"`
	Log         []string `json:"log,omitempty"`
	// LogNote says where a log went that cannot be shown.
	LogNote string `json:"logNote,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

func (in *Inspector) Status(ctx context.Context, target deploy.Target) Status {
	hold := in.readHold(ctx, target)
	status := in.rolloutStatus(ctx, target)
	in.noteApart(ctx, &status, anyAccount(target))
	status.Hold = hold(&status.Answer)
	return status
}

func (in *Inspector) rolloutStatus(ctx context.Context, target deploy.Target) Status {
	status := Status{Answer: about(target), State: Unknown, Shares: []Share{}}
	ctl, state, err := in.Open(ctx, target)
	if err == nil {
		status.noteAccount(state.Service, target)
		status.Strategy = ctl.Name()
		addTraffic := in.readTraffic(ctx, ctl, state.Service)
		status.count(state.Service, ctl.Traffic(ctx, state))
		in.settle(ctx, &status, state, in.serving(ctx, ctl, state))
		in.diagnose(ctx, &status, state.Service)
		in.noteDeadContainers(ctx, &status, state)
		addTraffic(&status)
		return status
	}

	// The service alone still tells much, even without its CodeDeploy group.
	service, readErr := (*types.Service)(nil), err
	if !awsapi.IsTransient(err) {
		service, readErr = in.Service(ctx, target)
	}
	if readErr != nil {
		status.fail(readErr)
		return status
	}
	status.Strategy = string(controller.TypeOf(service)) + " controller"
	status.noteAccount(service, target)
	status.count(service, nil)
	status.warnf("what serves and what is in flight cannot be told: %s", awsapi.Explain(err))
	in.diagnose(ctx, &status, service)
	return status
}

// Cluster lists a cluster's services.
func (in *Inspector) Cluster(ctx context.Context, cluster, account string) (targets []deploy.Target, err error) {
	names, err := in.serviceARNs(ctx, cluster)
	for _, name := range names {
		targets = append(targets, deploy.Target{Cluster: cluster, Service: name, Account: account})
	}
	return targets, err
}

func (s *Status) count(service *types.Service, traffic map[string]float64) {
	s.Desired = int(service.DesiredCount)
	shares := controller.TaskGroups(service)
	slices.SortStableFunc(shares, func(a, b controller.TaskGroup) int { return b.Created.Compare(a.Created) })
	for _, share := range shares {
		shown := Share{ID: share.ID, Revision: share.Revision, Running: share.Running, Pending: share.Pending}
		if traffic != nil {
			shown.Traffic = aws.Float64(traffic[share.ID])
		}
		s.Shares = append(s.Shares, shown)
	}
	s.Running, s.Pending = int(service.RunningCount), int(service.PendingCount)
}

// settle says what serves and what is in flight.
func (in *Inspector) settle(ctx context.Context, s *Status, state *controller.ServiceState, serving *history.StandingRelease) {
	if s.Serving = state.Serving; serving != nil {
		s.Serving = serving.Latest.Revision
		if warning := serving.Warning(); warning != "" {
			s.warnf("%s", warning)
		}
	}
	s.Content = in.content(ctx, s, s.Serving)
	if found := in.Revisions.Known(s.Serving); found != nil {
		s.By, s.Person = found.RegisteredBy, tags.Get(found.Definition, tags.Person)
	}
	own := controller.TasksOf(state.Service, state.ServingID)
	switch flight := state.InFlight; {
	case flight != nil:
		s.State = stateOfFlight(flight)
		s.InFlight = &Flight{ID: flight.ID, Revision: flight.Revision, State: s.State, Content: in.content(ctx, s, flight.Revision)}
		verb := map[State]string{Paused: "promote", Failed: "rollback"}[s.State]
		s.InFlight.Command = in.CommandFor(cmp.Or(verb, "wait"), state.Service)
	case s.Desired == 0:
		s.State = Idle
	case own.Running < s.Desired:
		s.State = Short
	default:
		s.State = Stable
	}
}

func (in *Inspector) content(ctx context.Context, s *Status, arn string) Content {
	if arn == "" {
		return Content{}
	}
	found, err := in.Revision(awsapi.Optional(ctx), arn)
	if err != nil {
		s.warnf("%s", awsapi.Explain(err))
		return Content{}
	}
	if !found.Active {
		s.warnf("%s is INACTIVE: its tasks still start, but going back to it takes a copy", taskdef.Name(arn))
	}
	return contentOf(found.Definition, found.Registered)
}

func (in *Inspector) diagnose(ctx context.Context, s *Status, service *types.Service) {
	found, err := diagnose.Service(ctx, in.Clients, service)
	if err != nil {
		s.warnf("failed tasks would go unnoticed: %s", awsapi.Explain(err))
	}
	if found == nil || (s.InFlight == nil && s.Serving != "" && found.Revision != s.Serving) {
		return // a release that has been reverted only drains
	}
	if found.LogError != nil {
		s.warnf("the container's log could not be read: %s", awsapi.Explain(found.LogError))
	}
	s.Diagnosis = &Diagnosis{
		Revision: found.Revision, Cause: found.Cause, StopCode: found.StopCode, Container: found.Container,
		FailedTasks: found.FailedTasks, Log: found.Log, LogNote: found.LogNote, Fix: found.Fix,
	}
	if s.InFlight == nil || s.State == Keeping {
		s.State = Sick
	}
	if s.InFlight != nil && s.State != RollingBack && found.Revision == s.InFlight.Revision && found.FailedTasks > 1 {
		s.InFlight.Command = in.CommandFor("rollback", service)
	}
}

func (in *Inspector) noteDeadContainers(ctx context.Context, s *Status, state *controller.ServiceState) {
	for _, share := range s.Shares {
		tasks := controller.TasksOf(state.Service, share.ID)
		dead, err := evidence.DeadContainers(awsapi.Optional(ctx), in.Clients, state.Service, tasks, in.Revisions.Definition(share.Revision))
		if s.DeadContainers = append(s.DeadContainers, dead...); err != nil {
			s.warnf("a container that has died would go unnoticed: %s", whyUnread(err))
		}
	}
}
