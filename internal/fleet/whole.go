package fleet

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
)

// WholeRelease adds to a set the services that were released with it. Choose and Rollback take what it
// returns, with the same options, and report a refusal.
func (f *Fleet) WholeRelease(ctx context.Context, set Set, options *RollbackOptions) (context.Context, Set) {
	if set.Check() != nil {
		return ctx, set
	}
	ctx = reads.Share(ctx, f.steps.Clients)
	request := options.request(set)
	request.WholeRelease = true
	options.chosen = new(choose.Rollback(ctx, reads.Of(ctx, f.steps.Clients), request))
	first := set.Members[0].Request
	set.Members = slices.Clone(set.Members)
	for _, s := range options.chosen.Services[len(set.Members):] {
		set.Members = append(set.Members, Member{Name: s.Name, Request: deploy.Request{
			Target: deploy.Target{Cluster: s.Target.Cluster, Service: s.Target.Service, Account: s.Target.Account},
			Policy: first.Policy, NoWait: first.NoWait,
		}})
	}
	set.orderByStage(options.chosen.Services)
	return ctx, set
}

// orderByStage has each member need those of the stage below its own, if the release had stages.
func (s Set) orderByStage(services []*choose.Service) {
	names := map[int][]string{}
	for i, m := range s.Members {
		names[services[i].Stage] = append(names[services[i].Stage], m.name())
	}
	if len(names[0]) == len(s.Members) {
		return
	}
	for i := range s.Members {
		m := &s.Members[i]
		m.Needs = nil
		for below := services[i].Stage - 1; below >= 0 && m.Needs == nil; below-- {
			m.Needs = names[below]
		}
	}
}

// stages groups the members' plans, each after those of all that it needs.
func (c *command) stages() (stages [][]*deploy.Plan) {
	known := map[*node]int{}
	for _, n := range c.nodes {
		for len(stages) <= n.stage(known) {
			stages = append(stages, nil)
		}
		stages[known[n]] = append(stages[known[n]], n.plan)
	}
	return stages
}

// stage is 0 for a member that needs no other, and else one more than the highest of those it needs.
func (n *node) stage(known map[*node]int) int {
	stage, ok := known[n]
	for i := 0; !ok && i < len(n.needs); i++ {
		stage = max(stage, n.needs[i].stage(known)+1)
	}
	known[n] = stage
	return stage
}

// nameSiblings tells of the services outside the set that keep the release which a member has gone back from.
func (c *command) nameSiblings(n *node, siblings choose.Siblings) {
	if siblings.Command == "" || !n.result.Outcome.OK() {
		return
	}
	for _, warning := range siblings.Warnings {
		c.warn(n, warning)
	}
	if n.result.Outcome == deploy.Started {
		c.warn(n, "to roll them all back: "+siblings.Command)
	} else {
		n.result.Command = siblings.Command
	}
}

func (c *command) warn(n *node, warning string) {
	c.say(n, deploy.EventWarning, warning)
	n.result.Warnings = append(n.result.Warnings, warning)
}
