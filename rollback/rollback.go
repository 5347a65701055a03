// Package rollback takes an ECS service back to the last release that really served.
//
// The target comes from the service's own history, so it needs no template and no stored state,
// and it does not matter which tool made the release. It is safe to repeat.
package rollback

import (
	"context"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
)

// Request asks for one service's rollback.
type Request struct {
	deploy.Target
	deploy.Policy

	// To names the target in place of the history: family:N, an ARN, or the start of a commit that
	// one of the service's recent releases was made from.
	To string
	// Again goes further back when the last release is already undone.
	Again bool
	// Yes lets To name a family that never served the service, or a revision that was registered for another cluster.
	Yes bool
	// NoWait returns deploy.Started as soon as the way back is under way.
	NoWait bool
}

// Choice is where a rollback would go, and why. Revisions are ARNs.
type Choice struct {
	// Revision is empty when there is nothing to do.
	Revision string
	Serving  string
	// Leaves is the revision that it goes back from: the one in flight, or else Serving.
	Leaves string
	// Undone means that the last release has failed or been rolled back already.
	Undone bool
	// Again is where Request.Again would go, if Undone.
	Again string
	// Why gives the pick, its evidence and the equivalent command, a line each.
	Why []string
	// Warnings says what the rollback will not bring back, or may get wrong. Apply reports them.
	Warnings []string
	// Doubt is the one of Warnings which says that To never served this service, or failed.
	Doubt string
	// Last is the newest release that was attempted, and Current is the one that serves.
	Last, Current Release

	deployer *deploy.Deployer
	request  Request
	service  *choose.Service
}

// Release is the deployment that first brought some content to the service.
type Release struct {
	Revision string
	// ID is its deploy.Request.ReleaseID, if it had one.
	ID string
	// Time is zero if it is older than the history.
	Time time.Time
}

// Run chooses the target and goes there. Its outcome is Released once the target serves.
func Run(ctx context.Context, deployer *deploy.Deployer, request Request) deploy.Result {
	choice, err := Choose(ctx, deployer, request)
	if err != nil {
		return deploy.Refused(request.Target, err)
	}
	return choice.Apply(ctx)
}

// Choose only reads. Where no target can be trusted, its error lists candidates for Request.To,
// and comes with a Choice that has no Revision.
func Choose(ctx context.Context, deployer *deploy.Deployer, request Request) (*Choice, error) {
	target := controller.Target{
		Cluster: request.Cluster, Service: request.Service, Account: request.Account,
		Application: request.CodeDeployApplication, Group: request.CodeDeployGroup,
	}
	from := reads.Of(ctx, awsapi.New(deployer.Config()))
	service := choose.Alone(ctx, from, choose.Request{Services: []controller.Target{target}, To: request.To, Again: request.Again, Yes: request.Yes})
	if service.Past == nil {
		return nil, service.Err
	}
	return newChoice(deployer, request, service), service.Err
}

func init() {
	choose.Publish = func(deployer, request any, service *choose.Service) any {
		return newChoice(deployer.(*deploy.Deployer), request.(Request), service)
	}
}

func newChoice(deployer *deploy.Deployer, request Request, s *choose.Service) *Choice {
	return &Choice{
		Revision: s.Revision, Serving: s.Serving, Leaves: s.Leaves, Undone: s.Undone, Again: s.Again,
		Why: s.Why, Warnings: s.Warnings, Doubt: s.Doubt, Last: Release(s.Last), Current: Release(s.Current),
		deployer: deployer, request: request, service: s,
	}
}

// Undoes gives the revisions that the service leaves behind on its way back to this one, newest first.
// That way may have been gone already.
func (c *Choice) Undoes(revision string) []string { return c.service.Undoes(revision) }

// Apply carries the choice out.
func (c *Choice) Apply(ctx context.Context) deploy.Result {
	if c.service.Err != nil {
		return deploy.Refused(c.request.Target, c.service.Err)
	}
	if c.Revision == "" {
		return c.leaveAlone(ctx)
	}
	result := c.deployer.Restore(ctx, deploy.RestoreRequest{
		Target: c.request.Target, Policy: c.request.Policy, Revision: c.Revision, Digests: c.service.Digests, Why: c.Why, NoWait: c.request.NoWait,
		Warnings: c.Warnings,
	})
	if advice := c.service.Advice; result.Outcome == deploy.Unchanged && advice.Reason != "" {
		result.Reason, result.Command = advice.Reason, advice.Command
	}
	return result
}

// leaveAlone reports that the last release is already undone, unless the choice was made on a stale read.
func (c *Choice) leaveAlone(ctx context.Context) deploy.Result {
	seen, err := c.service.Confirm(ctx)
	switch {
	case err != nil:
		return deploy.Refused(c.request.Target, err)
	case seen.Stale:
		return Run(ctx, c.deployer, c.request)
	}
	result := deploy.Result{
		Cluster: seen.Cluster, Service: seen.Service, Outcome: deploy.Unchanged,
		Previous: c.Serving, Requested: c.Serving, Serving: c.Serving, Summary: seen.Summary,
	}
	switch {
	case seen.Down:
		result.Outcome, result.Serving, result.Command = deploy.NeedsAttention, "", seen.Command
	case seen.MayBeHotswapped:
		result = c.deployer.Restore(ctx, deploy.RestoreRequest{Target: c.request.Target, Revision: c.Serving, DeploymentID: seen.DeploymentID})
	}
	switch advice := c.service.Advice; {
	case result.Outcome == deploy.Unchanged:
		result.Reason, result.Command = advice.Reason, advice.Command
	case result.Reason == "":
		result.Reason = advice.Reason
	}
	return result
}
