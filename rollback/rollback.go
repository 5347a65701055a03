// Package rollback takes an ECS service back to the last release that really served.
//
// The target comes from the service's own history, so it needs no template and no stored state,
// and it does not matter which tool made the release. It is safe to repeat.
package rollback

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/deploy"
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

// Choice is where a rollback would go, and why.
type Choice struct {
	deploy.WayBack

	plan *deploy.RollbackPlan
}

// Release is the deployment that first brought some content to the service.
type Release = deploy.Attempt

// Run chooses the target and goes there, with the service's scheduled tasks. Its outcome is Released once the
// target serves.
func Run(ctx context.Context, deployer *deploy.Deployer, request Request) deploy.Result {
	return deployer.RollBack(ctx, request.set(), request.options()).Services[0]
}

// Choose only reads. Where no target can be trusted, its error lists candidates for Request.To,
// and comes with a Choice that has no Revision.
func Choose(ctx context.Context, deployer *deploy.Deployer, request Request) (*Choice, error) {
	plan := deployer.PlanRollback(ctx, request.set(), request.options())
	choice := &Choice{WayBack: plan.Services[0], plan: plan}
	if plan.Refusal != nil {
		return choice, plan.Refusal.Errors[0]
	}
	return choice, nil
}

// Apply carries the choice out.
func (c *Choice) Apply(ctx context.Context) deploy.Result { return c.plan.Apply(ctx).Services[0] }

func (r Request) set() deploy.Set {
	return deploy.Set{Services: []deploy.Request{{Target: r.Target, Policy: r.Policy, NoWait: r.NoWait}}}
}

func (r Request) options() deploy.RollbackOptions {
	return deploy.RollbackOptions{To: r.To, Again: r.Again, Yes: r.Yes}
}
