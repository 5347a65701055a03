package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	scheduled "github.com/ecsdeploy/ecsdeploy/internal/schedules"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// This file puts a command into the terms of the package schedules, and its report into the result.

// ScheduleResult is how one scheduled task ended.
type ScheduleResult = scheduled.Result

// schedules is a command's scheduled tasks.
type schedules struct {
	// Mover has what every request of the fleet shares.
	Mover scheduled.Request
	busy  chan struct{}
	// load is set for a promote.
	load *scheduled.Set

	set     *scheduled.Set
	actions []string
	report  scheduled.Report
}

func (f *Fleet) mover() scheduled.Request {
	return scheduled.Request{Abandon: f.abandon, OnEvent: func(e scheduled.Event) {
		f.steps.OnEvent(deploy.Event{Kind: deploy.EventKind(e.Kind), Cluster: e.Cluster, Service: e.Service, Message: e.Message})
	}}
}

func (s *schedules) haveToMove() bool { return s.set.Changes() }
func (s *schedules) all() []string    { return s.actions }
func (s *schedules) of(n *node) *node { return n }
func actions(lines []string) []string { return lines }

func (c *command) scheduleRequest(ctx context.Context, verb scheduled.Verb) scheduled.Request {
	request, first := c.schedules.Mover, c.nodes[0]
	request.Verb, request.Reads, request.Entries, request.Unselected = verb, reads.Of(ctx, c.steps.Clients), c.set.Schedules, c.set.Unselected
	request.ReleaseID, request.Commit, request.BuildURL = first.facts.ID, first.Request.Commit, first.Request.BuildURL
	request.NoWait, request.Pause = first.Request.NoWait, first.Request.Pause
	if c.set.onlySchedules() {
		return request
	}
	for _, n := range c.nodes {
		service, target := serviceOf(n.plan), n.Request.Target
		if n.plan != nil {
			service.App = n.appContainer()
		}
		service.Name, service.Target = n.name(), controller.Target{
			Cluster: target.Cluster, Service: target.Service, Account: target.Account, Application: target.CodeDeployApplication, Group: target.CodeDeployGroup,
		}
		request.Services = append(request.Services, service)
	}
	return request
}

func serviceOf(plan *deploy.Plan) scheduled.Service {
	if plan == nil {
		return scheduled.Service{}
	}
	return scheduled.Service{
		Target:   controller.Target{Cluster: plan.Cluster, Service: plan.Service},
		Revision: plan.Requested, Serving: plan.Previous, Definition: plan.Definition, Unchanged: plan.Unchanged,
	}
}

func (c *command) endings() (endings []scheduled.Ending) {
	if c.set.onlySchedules() {
		return nil
	}
	states := map[deploy.Outcome]scheduled.State{
		deploy.Released: scheduled.Passed, deploy.Unchanged: scheduled.Unchanged, deploy.Reverted: scheduled.WentBack,
		deploy.Started: scheduled.UnderWay, deploy.NotStarted: scheduled.NotStarted, deploy.Invalid: scheduled.NotStarted,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		ending := scheduled.Ending{State: states[n.result.Outcome], Serving: n.result.Serving, Requested: n.facts.Requested}
		switch {
		case ending.State == scheduled.WentBack:
			ending.Left = n.result.Requested
		case ending.State == scheduled.Passed && (c.name == "rollback" || c.name == "abort"):
			ending.State, ending.Left = scheduled.WentBack, n.result.Previous
		}
		endings = append(endings, ending)
	}
	return endings
}

// Pin keeps scheduled tasks off the revisions that are about to be registered for these plans.
func (f *Fleet) Pin(ctx context.Context, entries []schedule.Entry, plans ...*deploy.Plan) error {
	request := f.mover()
	request.Reads, request.Entries = reads.Of(ctx, f.steps.Clients), entries
	for _, plan := range plans {
		request.Services = append(request.Services, serviceOf(plan))
	}
	return scheduled.Pin(ctx, request)
}

func (c *command) planSchedules(ctx context.Context) (err error) {
	s := c.schedules
	if s.set, err = scheduled.Plan(ctx, c.scheduleRequest(ctx, scheduled.Deploy)); err == nil {
		s.actions = s.set.Actions(ctx)
	}
	return err
}

// expectSchedules gives false if a promote is refused.
func (c *command) expectSchedules(ctx context.Context) bool {
	set, err := scheduled.Plan(ctx, c.scheduleRequest(ctx, scheduled.Promote))
	if c.schedules.set, c.schedules.load = set, set; err != nil {
		c.refuse(err)
	}
	return err == nil
}

// prepareSchedules gives false if a deploy is refused.
func (c *command) prepareSchedules(ctx context.Context) bool {
	err := c.schedules.set.Prepare(ctx)
	for i, n := range c.nodes {
		if err == nil && n.plan != nil && n.plan.Attaches { // which skips Before
			err = c.schedules.set.Record(ctx, i, n.plan.Requested)
		}
	}
	if err != nil {
		c.refuse(err)
	}
	return err == nil
}

func (c *command) recordSchedules(ctx context.Context, n, _ *node) error {
	return c.schedules.set.Record(ctx, slices.Index(c.nodes, n), c.factsOf(n).Requested)
}

// confirmAlone is the Confirm of a service that is released by itself. ctx is the command's.
func (c *command) confirmAlone(ctx context.Context, n *node) func(context.Context, deploy.Result) (bool, error) {
	return func(_ context.Context, soFar deploy.Result) (bool, error) {
		c.settle(n, soFar)
		return true, c.moveSchedules(ctx)
	}
}

func (c *command) moveSchedules(ctx context.Context) error {
	if c.schedules.set == nil { // a wait
		return nil
	}
	return c.schedules.set.Forward(ctx, c.endings())
}

// endSchedules comes once the members of a deploy or promote have ended.
func (c *command) endSchedules(ctx context.Context) {
	var failure error
	if !slices.ContainsFunc(c.nodes, func(n *node) bool { return n.result.Outcome != deploy.Released && n.result.Outcome != deploy.Unchanged }) {
		failure = c.moveSchedules(ctx) // if no member changed, nothing has moved them yet
	}
	c.settleSchedules(ctx, c.endings(), failure)
}

// followReverted has nothing left to do after endSchedules.
func (c *command) followReverted(context.Context) {}

// followUndone settles the tasks after an abort. After a promote, endSchedules has done so.
func (c *command) followUndone(ctx context.Context, outcome deploy.Outcome) {
	if outcome == deploy.Released {
		c.schedules.set, _ = scheduled.Plan(ctx, c.scheduleRequest(ctx, scheduled.GoBack)) // cannot fail
		c.settleSchedules(ctx, c.endings(), nil)
	}
}

func (c *command) planWayBack(ctx context.Context, choices []Choice, options RollbackOptions) (*scheduled.Set, error) {
	request := c.scheduleRequest(ctx, scheduled.GoBack)
	request.To, request.Again = options.To, options.Again
	for i, choice := range choices {
		if choice.LeftAlone == "" {
			request.Services[i].Revision, request.Services[i].Serving = cmp.Or(choice.Revision, choice.Serving), choice.Leaves
		}
	}
	return scheduled.Plan(ctx, request)
}

func (c *command) describeMovesBack(ctx context.Context, choices []Choice, options RollbackOptions) []string {
	set, _ := c.planWayBack(ctx, choices, options) // cannot fail
	return set.Actions(ctx)
}

func (c *command) rollBackSchedules(ctx context.Context, choices []Choice, options RollbackOptions) {
	c.schedules.set, _ = c.planWayBack(ctx, choices, options) // cannot fail
	endings := c.endings()
	for i, choice := range choices {
		if choice.LeftAlone == "" {
			endings[i].Left = choice.Leaves
		}
	}
	c.settleSchedules(ctx, endings, nil)
}

// settleSchedules takes a failure that came when no service was left to revert.
func (c *command) settleSchedules(ctx context.Context, endings []scheduled.Ending, failure error) {
	report := c.schedules.set.Settle(ctx, endings, failure)
	if c.schedules.report = report; failure != nil {
		c.failUnchanged(awsapi.Explain(failure), report.Written)
	}
	for _, problem := range report.Problems {
		n := c.nodes[problem.Service]
		result := n.result
		if result.Outcome.OK() {
			result.Reason = ""
		}
		result.Outcome, result.Reason = deploy.NeedsAttention, joinReasons(result.Reason, problem.Reason)
		result.Command = cmp.Or(problem.Command, result.Command, "ecsdeploy status")
		c.settle(n, result)
	}
}

func (c *command) failUnchanged(reason string, written bool) {
	outcome := deploy.NotStarted
	if written {
		outcome = deploy.Reverted
	}
	c.blame(reason)
	for _, n := range c.nodes {
		result := n.result
		if result.Outcome, result.Reason = outcome, reason; n.result.Outcome == deploy.Released {
			result.Outcome = deploy.NeedsAttention
		}
		c.settle(n, result)
	}
}

// joinReasons adds to a reason's first line, which is the one that is shown.
func joinReasons(reason, more string) string {
	first := step.FirstLine(reason)
	if first == "" {
		return more
	}
	return first + "; " + step.FirstLine(more) + reason[len(first):]
}

// reportSchedules ends a wait, which has only warnings for the tasks that are left behind.
func (c *command) reportSchedules(ctx context.Context) {
	set, _ := scheduled.Plan(ctx, c.scheduleRequest(ctx, scheduled.Wait)) // cannot fail
	c.schedules.report = set.Settle(ctx, c.endings(), nil)
	for _, problem := range c.schedules.report.Problems {
		n := c.nodes[problem.Service]
		c.say(n, deploy.EventWarning, problem.Reason)
		n.result.Warnings, n.result.Command = append(n.result.Warnings, problem.Reason), cmp.Or(problem.Command, n.result.Command)
	}
}

// withSchedules completes a result. A command that changed only scheduled tasks has still released.
func (c *command) withSchedules(result Result) Result {
	if c.name == "wait" && len(result.Services) > 0 && c.schedules.report.Results == nil {
		c.reportSchedules(context.Background())
		result = c.resultOfServices()
	}
	report := c.schedules.report
	result.Schedules = append([]ScheduleResult{}, report.Results...)
	switch {
	case result.Outcome != deploy.Unchanged:
	case report.Moved:
		result.Outcome, result.Reason = deploy.Released, ""
	case report.Undone:
		result.Reason = "the last release is already undone; --again goes further back"
	}
	if c.set.onlySchedules() {
		result.Services, result.Plans = []Service{}, nil
	}
	return result
}
