package deploy

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// registerBurst is how many definitions AWS takes at once. After those it takes one a second.
const registerBurst = 20

// Plan is one service's release. It has been checked, and has changed nothing yet. Its fields are for reading.
type Plan struct {
	*Outline

	release *release
	service *service.Plan
}

type (
	// Purpose says what a plan is made for.
	Purpose = plain.Purpose
	// Finding is the answer of one check before a release.
	Finding = plain.Finding
	// Protection is what one check will do for a release.
	Protection = plain.Protection
	// ScheduleOutline is what planning has found out about one scheduled task.
	ScheduleOutline = plain.ScheduleOutline
)

// The purposes of a plan.
const (
	ForRelease      = plain.ForRelease
	ForReview       = plain.ForReview
	ForDiff         = plain.ForDiff
	ForRegistration = plain.ForRegistration
	ForTask         = plain.ForTask
)

// SetPlan is a release that has changed nothing yet. It can be applied once.
type SetPlan struct {
	// Refusal, if set, is what ApplySet will give. The plan is then empty, unless it is ForReview or ForDiff.
	Refusal *SetResult
	// Services is in the order of the Set's.
	Services []*Plan
	// Schedules says in words what would become of the scheduled tasks.
	Schedules []string
	// Scheduled holds those tasks, ForReview and ForDiff.
	Scheduled []ScheduleOutline
	// Findings holds the refusals that are no one service's or scheduled task's.
	Findings []Finding

	release *release
	purpose Purpose
}

// Plan reads the service and checks the request. It writes nothing.
func (d *Deployer) Plan(ctx context.Context, request Request) (*Plan, error) {
	plan := d.PlanSet(ctx, Set{Services: []Request{request}})
	if plan.Refusal != nil {
		return nil, plan.Refusal.Errors[0]
	}
	return plan.Services[0], nil
}

// Apply registers the revision, runs Before, rolls out and judges the release, and reverts it if
// it fails or ctx ends. The plan must be one that Plan gave.
func (d *Deployer) Apply(ctx context.Context, plan *Plan) Result {
	if len(plan.release.members) > 1 {
		return plan.service.Untouched(invalid.Errorf("this plan is one of a set, which ApplySet releases"))
	}
	result := d.ApplySet(ctx, &SetPlan{release: plan.release, purpose: plan.service.Purpose()}).Services[0]
	plan.Previous, plan.DeploymentID = result.Previous, result.DeploymentID
	return result
}

// PlanSet renders and checks every service and scheduled task. It writes nothing.
func (d *Deployer) PlanSet(ctx context.Context, set Set) *SetPlan {
	return d.PlanFor(ctx, ForRelease, set)
}

// PlanFor is PlanSet for any purpose.
func (d *Deployer) PlanFor(ctx context.Context, purpose Purpose, set Set) *SetPlan {
	verb := plain.VerbDeploy
	if set.any(func(r Request) bool { return r.Restart }) {
		verb = plain.VerbRestart
	}
	r := d.open(verb, set)
	r.facts.ReleaseID = strings.ToLower(rand.Text()[:16])
	p := &SetPlan{release: r, purpose: purpose}
	if r.refused() {
		p.note(r.errors[0])
		return p
	}
	p.planServices(ctx)
	if purpose == ForReview || purpose == ForDiff {
		p.previewSchedules(ctx)
	}
	if purpose != ForDiff && !r.any(func(m *member) bool { return m.plan == nil }) {
		for _, stage := range []func(context.Context){p.planSchedules, p.planRevisions} {
			if p.goesOn() {
				stage(ctx)
			}
		}
	}
	if p.Refusal == nil && r.schedules != nil {
		p.Schedules = r.schedules.Actions(ctx)
	}
	p.foreseeHolds()
	return p
}

// Refuse keeps the plan from being applied, for a reason that the caller has found. A nil error does nothing.
func (p *SetPlan) Refuse(err error) {
	if err != nil {
		p.release.refuse(err)
		p.note(err)
	}
}

// StepTask is a one-off task that a step will start, with the launch settings of a plan's service.
type StepTask struct {
	Plan *Plan
	// Step names the step in findings.
	Step       string
	Definition *ecs.RegisterTaskDefinitionInput
}

// CheckTasks holds the steps' definitions to the same checks as the services'. It may refuse the plan.
func (p *SetPlan) CheckTasks(ctx context.Context, tasks []StepTask) {
	if !p.goesOn() {
		return
	}
	findings := make([][]preflight.Finding, len(tasks))
	var checking sync.WaitGroup
	for i, task := range tasks {
		checking.Go(func() { findings[i] = task.Plan.service.CheckStep(ctx, task.Step, task.Definition) })
	}
	checking.Wait()
	for i, task := range tasks {
		task.Plan.Findings = append(task.Plan.Findings, service.Findings(findings[i])...)
		task.Plan.Warnings = append(task.Plan.Warnings, preflight.Warnings(findings[i])...)
	}
	if err := preflight.FirstFailure(slices.Concat(findings...)); err != nil {
		p.release.refuse(err)
		p.keepRefusal()
	}
}

// note records a refusal of the release as a whole.
func (p *SetPlan) note(err error) {
	p.Findings = append(p.Findings, service.Refused("release", err))
	p.keepRefusal()
}

// keepRefusal holds on to the first refusal, which is the one that a deploy would give.
func (p *SetPlan) keepRefusal() {
	if p.Refusal != nil || !p.release.refused() {
		return
	}
	if p.Refusal, p.Schedules = new(p.release.result()), nil; p.purpose != ForReview && p.purpose != ForDiff {
		p.Services = nil
	}
}

func (p *SetPlan) goesOn() bool { return p.Refusal == nil || p.purpose == ForReview }

// ApplySet releases the services in order of need, and then moves the scheduled tasks. If any of that fails
// or ctx ends, it takes the release back.
func (d *Deployer) ApplySet(ctx context.Context, plan *SetPlan) SetResult {
	r := plan.release
	switch {
	case r.applied.Swap(true):
		return r.set.Refused(r.verb, invalid.Errorf("this plan has been applied already"))
	case plan.purpose != ForRelease:
		return r.set.Refused(r.verb, invalid.Errorf("only a plan that was made ForRelease can be applied"))
	case !r.refused() && r.set.any(func(request Request) bool { return request.Service == "" }):
		r.refuse(invalid.Errorf("a cluster and a service are required"))
	}
	return r.run(ctx, deploying{r}.deploy)
}

// Register registers the revisions that the plans need, and leaves every service alone. The revisions are one
// release, and plans with one definition share a revision. Applying a plan registers it if nobody has.
func (d *Deployer) Register(ctx context.Context, plans ...*Plan) error {
	var services []*service.Plan
	for _, plan := range plans {
		if purpose := plan.service.Purpose(); purpose == ForReview || purpose == ForDiff {
			return invalid.Errorf("a plan that was made ForReview or ForDiff cannot be registered")
		}
		if services = append(services, plan.service); plan.Requested == "" {
			plan.ReleaseID = plans[0].ReleaseID
		}
	}
	service.Group(services)
	for _, plan := range services {
		if plan.Requested == "" {
			plan.Announce()
		}
		if err := plan.Register(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *release) planOf(m *member) *Plan {
	if m.plan == nil {
		return nil
	}
	return &Plan{Outline: &m.plan.Outline, release: r, service: m.plan}
}
