package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
	"github.com/ecsdeploy/ecsdeploy/rollback"
)

// RollbackOptions are as in rollback.Request, and apply to every member.
type RollbackOptions struct {
	To         string
	Again, Yes bool
	// Confirm, if set, is asked before a service goes to a target that never served it, or failed.
	Confirm func(doubt string) bool

	// chosen is set by WholeRelease.
	chosen *choose.Choice
}

// Choice is what a rollback would do with one member.
type Choice struct {
	*rollback.Choice
	// LeftAlone, if set, says why the member is not touched, whatever Choice holds.
	LeftAlone string

	siblings choose.Siblings
}

// Choose works out a rollback, and changes nothing. moves says what would become of the scheduled tasks.
func (f *Fleet) Choose(ctx context.Context, set Set, options RollbackOptions) (choices []Choice, moves []string, refusal *Result) {
	if set.onlySchedules() {
		moves, refusal = f.describeOnlySchedules(ctx, set, &options)
		return nil, moves, refusal
	}
	ctx = reads.Share(ctx, f.steps.Clients)
	c, choices := f.choose(ctx, set, options)
	if choices == nil {
		return nil, nil, new(c.result())
	}
	return choices, c.describeMovesBack(ctx, choices, options), nil
}

// Rollback undoes the set's last release, dependants first. A member that fails does not keep
// the others from going back.
func (f *Fleet) Rollback(ctx context.Context, set Set, options RollbackOptions) Result {
	if set.onlySchedules() {
		return f.rollBackOnlySchedules(ctx, set, options)
	}
	ctx = reads.Share(ctx, f.steps.Clients)
	c, choices := f.choose(ctx, set, options)
	if choices == nil {
		return c.finish(ctx)
	}
	if err := c.confirmDoubts(choices, options); err != nil {
		c.refuse(err)
		return c.finish(ctx)
	}
	c.dependantsFirst(ctx.Done(), func(n *node) {
		choice := choices[slices.Index(c.nodes, n)]
		if choice.LeftAlone == "" {
			c.settle(n, choice.Apply(ctx))
			return
		}
		facts := c.factsOf(n)
		c.settle(n, deploy.Result{
			Cluster: facts.Cluster, Service: facts.Service, Outcome: deploy.Unchanged, Reason: "left alone: " + choice.LeftAlone,
			Previous: choice.Serving, Requested: choice.Serving, Serving: choice.Serving,
		})
	})
	c.rollBackSchedules(ctx, choices, options)
	for i, n := range c.nodes {
		c.nameSiblings(n, choices[i].siblings)
	}
	return c.rolledBack(ctx, choices)
}

func (c *command) confirmDoubts(choices []Choice, options RollbackOptions) error {
	for i, choice := range choices {
		if choice.Doubt != "" && options.Confirm != nil && !options.Confirm(c.nodes[i].name()+": "+choice.Doubt) {
			return errors.New("not confirmed, so nothing was changed: " + choice.Doubt)
		}
	}
	return nil
}

// rolledBack ends a rollback.
func (c *command) rolledBack(ctx context.Context, choices []Choice) Result {
	result := c.finish(ctx)
	result.left = map[string]string{}
	for i, service := range result.Services {
		result.left[service.Cluster+"/"+service.Service] = choices[i].Leaves
	}
	return result
}

func (f *Fleet) choose(ctx context.Context, set Set, options RollbackOptions) (*command, []Choice) {
	c, ok := f.open("rollback", set)
	if !ok {
		return c, nil
	}
	chosen := options.chosen
	if chosen == nil {
		chosen = new(choose.Rollback(ctx, reads.Of(ctx, f.steps.Clients), options.request(set)))
	}
	for _, warning := range chosen.Warnings {
		c.say(nil, deploy.EventWarning, warning)
	}
	if chosen.Err != nil {
		c.refuse(chosen.Err)
		return c, nil
	}
	choices, errs := make([]Choice, len(c.nodes)), make([]error, len(c.nodes))
	for i, n := range c.nodes {
		s := chosen.Services[i]
		request := rollback.Request{
			Target: n.Request.Target, Policy: n.Request.Policy, NoWait: n.Request.NoWait && len(n.needs) == 0,
			To: options.To, Again: options.Again, Yes: options.Yes,
		}
		choices[i], errs[i] = Choice{choose.Publish(f.deployer, request, s).(*rollback.Choice), s.LeftAlone, s.Siblings}, s.Err
	}
	if c.refuseAny(errs) {
		return c, nil
	}
	return c, choices
}

func (o RollbackOptions) request(set Set) choose.Request {
	request := choose.Request{To: o.To, Again: o.Again, Yes: o.Yes}
	for _, m := range set.Members {
		t := m.Request.Target
		request.Services = append(request.Services, controller.Target{
			Cluster: t.Cluster, Service: t.Service, Account: t.Account, Application: t.CodeDeployApplication, Group: t.CodeDeployGroup,
		})
	}
	return request
}
