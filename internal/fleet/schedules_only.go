package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// This file releases scheduled tasks that have no service. One member with no name stands for them all.

func (s Set) onlySchedules() bool {
	return len(s.Schedules) > 0 && len(s.Members) == 1 && s.Members[0].Request.Service == ""
}

// describeOnlySchedules says what Deploy would do, or Rollback if there are options. A result means that it
// is refused.
func (f *Fleet) describeOnlySchedules(ctx context.Context, set Set, options *RollbackOptions) ([]string, *Result) {
	c, ok := f.planOnlySchedules(ctx, set, options)
	if !ok {
		return nil, new(c.result())
	}
	return c.schedules.set.Actions(ctx), nil
}

func (f *Fleet) planOnlySchedules(ctx context.Context, set Set, options *RollbackOptions) (*command, bool) {
	name := "deploy"
	if options != nil {
		name = "rollback"
	}
	c, ok := f.open(name, set)
	if !ok {
		return c, false
	}
	n := c.nodes[0]
	n.facts.ID, n.facts.Services, n.result = strings.ToLower(rand.Text()[:16]), nil, deploy.Result{Outcome: deploy.Unchanged}
	var err error
	if options != nil {
		c.schedules.set, err = c.planWayBack(ctx, nil, *options)
	} else {
		err = c.planSchedules(ctx)
	}
	if err != nil {
		c.refuse(err)
		return c, false
	}
	n.facts.Account = c.schedules.set.Account()
	c.say(nil, deploy.EventTarget, fmt.Sprintf("account %s, region %s: scheduled tasks, and no service", n.facts.Account, n.facts.Region))
	return c, true
}

// deployOnlySchedules has no rollout to verify, so its Verify steps follow the moves.
func (f *Fleet) deployOnlySchedules(ctx context.Context, set Set) Result {
	c, ok := f.planOnlySchedules(ctx, set, nil)
	if !ok || !c.prepareSchedules(ctx) {
		return c.finish(ctx)
	}
	var failure error
	if n := c.nodes[0]; c.schedules.set.Changes() {
		if err := c.runSteps(ctx, n, step.Before, n.Steps.Before); err != nil || ctx.Err() != nil {
			c.refuse(cmp.Or(err, errInterrupted))
		} else if failure = c.moveSchedules(ctx); failure == nil {
			failure = c.runSteps(ctx, n, step.Verify, n.Steps.Verify)
		}
	}
	return c.finishOnlySchedules(ctx, failure)
}

func (f *Fleet) rollBackOnlySchedules(ctx context.Context, set Set, options RollbackOptions) Result {
	c, ok := f.planOnlySchedules(ctx, set, &options)
	if !ok {
		return c.finish(ctx)
	}
	return c.finishOnlySchedules(ctx, nil)
}

func (c *command) finishOnlySchedules(ctx context.Context, failure error) Result {
	c.settleSchedules(ctx, nil, failure)
	if n := c.nodes[0]; n.result.Outcome == deploy.Unchanged && c.schedules.report.Moved {
		n.result.Outcome = deploy.Released
	}
	return c.finish(ctx)
}
