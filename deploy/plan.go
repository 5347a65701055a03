package deploy

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/admit"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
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

// What a plan is made for, and what it finds. Package plain documents each.
type (
	Purpose         = plain.Purpose
	Finding         = plain.Finding
	Protection      = plain.Protection
	ScheduleOutline = plain.ScheduleOutline
)

// The purposes of a plan.
const (
	ForRelease      = plain.ForRelease
	ForReview       = plain.ForReview
	ForDiff         = plain.ForDiff
	ForRegistration = plain.ForRegistration
)

// SetPlan is a release that has changed nothing yet. It can be applied once.
type SetPlan struct {
	// Refusal, if set, is what ApplySet will give. A plan ForRelease or ForRegistration is then empty.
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
	if p.Refusal, p.Schedules = new(p.release.result()), nil; p.purpose == ForRelease || p.purpose == ForRegistration {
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
	return r.run(ctx, r.deploy)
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

func (p *SetPlan) planServices(ctx context.Context) {
	r := p.release
	if i := slices.IndexFunc(r.members, func(m *member) bool { return len(m.Needs) > 0 }); i >= 0 && r.set.pauses() {
		p.Refuse(invalid.Errorf("--pause cannot keep the order of `needs`: %s would wait for %s, which stays paused. Select services with --service",
			r.members[i].name, r.members[i].Needs[0]))
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	if p.goesOn() && (p.purpose == ForRelease || p.purpose == ForReview) {
		reading.Go(func() { r.holds.readAhead(ctx) })
		p.noteOf(ctx, r.passOver)
	}
	if !p.goesOn() {
		return
	}
	dependants := r.graph.Dependants()
	p.Services = make([]*Plan, len(r.members))
	r.each(func(m *member) error {
		plan := service.NewPlan(ctx, r.env, r.orderFor(m, len(dependants[m.place]) > 0), p.purpose)
		p.Services[m.place] = &Plan{Outline: &plan.Outline, release: r, service: plan}
		if plan.Refusal == nil || (p.purpose == ForReview && plan.Complete()) {
			m.plan, m.facts = plan, plan.Release
		}
		return nil
	})
	var unjoined error
	if p.purpose != ForDiff && !r.any(func(m *member) bool { return m.plan == nil }) {
		unjoined = r.join(ctx)
	}
	r.refuseAny(r.each(func(m *member) error { return p.Services[m.place].Refusal }))
	p.keepRefusal()
	p.Refuse(unjoined)
}

// noteOf runs a stage that may refuse the release as a whole.
func (p *SetPlan) noteOf(ctx context.Context, stage func(context.Context)) {
	known := len(p.release.errors)
	stage(ctx)
	for _, err := range p.release.errors[known:] {
		p.note(err)
	}
}

// join makes the members' plans one release.
func (r *release) join(ctx context.Context) error {
	if err := service.Join(ctx, r.plans(), r.graph.Stages()); err != nil {
		return err
	}
	dependants := r.graph.Dependants()
	for _, m := range r.members {
		m.facts, r.facts.ReleaseID = m.plan.Release, m.plan.ReleaseID
		if needers := dependants[m.place]; r.verifies() && len(needers) > 0 && m.plan.PausesBeforeTraffic {
			m.plan.Warnings = append(m.plan.Warnings, "the release's verify steps will run after this service's traffic has moved, since "+
				r.members[needers[0]].name+" needs it; verify steps of its own run before")
		}
	}
	return nil
}

func (r *release) orderFor(m *member, needed bool) service.Order {
	order := service.Order{Request: m.Request, ReleaseID: r.facts.ReleaseID, Person: r.options.Person}
	order.NoWait = m.NoWait && !needed // only a rollout that was seen to end can be followed by another
	order.Verifies, order.Verified = m.Verify != nil || r.set.Verify != nil, m.Verify != nil || slices.Contains(r.set.Verified, m.name)
	// A service that others need cannot wait for the steps that verify them all.
	m.awaitsVerify = r.verifies() && !needed
	order.Provisional = slices.ContainsFunc(r.set.Schedules, func(s Schedule) bool { return !s.Unselected }) || (r.verifies() && needed)
	return order
}

// verifies reports whether the release's own verify steps will run. --no-wait returns before they could.
func (r *release) verifies() bool { return r.set.Verify != nil && !r.set.skipsWait() }

func (r *release) plans() (plans []*service.Plan) {
	for _, m := range r.members {
		plans = append(plans, m.plan)
	}
	return plans
}

// planRevisions refuses a revision whose tags leave no room for ours.
func (p *SetPlan) planRevisions(context.Context) {
	r := p.release
	errs := make([]error, len(r.members))
	registrations := service.Group(r.plans())
	for _, registration := range registrations {
		var sharers []*member
		for _, m := range r.members {
			if slices.Contains(registration.Plans, m.plan) {
				if sharers = append(sharers, m); r.schedules != nil {
					registration.Schedules += r.schedules.Tags(m.place)
				}
			}
		}
		errs[sharers[0].place] = registration.Check()
		sharers[0].plan.Object("task definition", errs[sharers[0].place])
	}
	// In a large release with no steps, the first service does not wait for the last revision.
	r.registersFirst = r.set.Before != nil || len(registrations) <= registerBurst
	r.refuseAny(errs)
	p.keepRefusal()
}

func (p *SetPlan) planSchedules(ctx context.Context) {
	findings := p.Findings
	p.noteOf(ctx, p.release.planSchedules)
	for _, task := range p.Scheduled {
		if slices.ContainsFunc(task.Findings, func(f Finding) bool { return f.Status == plain.StatusFailed }) {
			p.Findings = findings // the task's own tell of it
		}
	}
}

// previewSchedules works from whatever the services' plans have, even if they are refused.
func (p *SetPlan) previewSchedules(ctx context.Context) {
	r := p.release
	request := schedules.Request{Session: r.env.Session, OnEvent: r.options.OnEvent}
	for _, s := range r.set.Schedules {
		if !s.Unselected {
			request.Entries = append(request.Entries, schedules.EntryOf(s))
		}
	}
	for i, plan := range p.Services {
		request.Services = append(request.Services, schedules.Service{
			Name: plan.Service, Target: service.Locate(r.members[i].Target), Revision: plan.Requested, Definition: plan.Definition, Unchanged: plan.Unchanged,
		})
	}
	p.Scheduled = schedules.Preview(ctx, request, p.purpose == ForReview)
}

// foreseeHolds tells the plans of the holds that would refuse them.
func (p *SetPlan) foreseeHolds() {
	r := p.release
	if r.schedules != nil {
		r.holds.foresee()
	}
	if p.purpose != ForReview {
		return
	}
	look := r.holds.last
	r.holds.warn(admit.Decide(admit.Release{Override: true}, admit.Look{Unread: look.Unread}).Warnings)
	for i, plan := range p.Services {
		name := r.members[i].stored().String()
		for _, hold := range look.Holds { // a release that could not be planned counts as one that changes something
			if r.schedules == nil && hold.Service == name && !r.members[i].OverrideHold {
				plan.Held = hold.Text
			}
		}
		if plan.Held != "" {
			plan.Findings = append(plan.Findings, Finding{Subject: "service " + plan.Service, Status: plain.StatusFailed, Detail: strings.TrimPrefix(plan.Held, name+" ")})
		}
	}
}
