package deploy

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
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

// SetPlan is a release that has changed nothing yet. It can be applied once.
type SetPlan struct {
	// Refusal, if set, is what ApplySet will give. The rest is then empty.
	Refusal *SetResult
	// Services is in the order of the Set's.
	Services []*Plan
	// Schedules says in words what would become of the scheduled tasks.
	Schedules []string

	release *release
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
	result := d.ApplySet(ctx, &SetPlan{release: plan.release}).Services[0]
	plan.Previous, plan.DeploymentID = result.Previous, result.DeploymentID
	return result
}

// PlanSet renders and checks every service and scheduled task. It writes nothing.
func (d *Deployer) PlanSet(ctx context.Context, set Set) *SetPlan {
	verb := plain.VerbDeploy
	if set.any(func(r Request) bool { return r.Restart }) {
		verb = plain.VerbRestart
	}
	r := d.open(verb, set)
	r.facts.ReleaseID = strings.ToLower(rand.Text()[:16])
	for _, step := range []func(context.Context){r.planServices, r.planSchedules, r.planRevisions} {
		if !r.refused() {
			step(ctx)
		}
	}
	result, plan := r.result(), &SetPlan{release: r}
	if r.refused() {
		plan.Refusal = &result
		return plan
	}
	plan.Services, plan.Schedules = result.Plans, r.schedules.Actions(ctx)
	r.holds.foresee()
	return plan
}

// Refuse keeps the plan from being applied, for a reason that the caller has found. A nil error does nothing.
func (p *SetPlan) Refuse(err error) {
	if err != nil {
		p.release.refuse(err)
		p.Refusal, p.Services, p.Schedules = new(p.release.result()), nil, nil
	}
}

// ApplySet releases the services in order of need, and then moves the scheduled tasks. If any of that fails
// or ctx ends, it takes the release back.
func (d *Deployer) ApplySet(ctx context.Context, plan *SetPlan) SetResult {
	r := plan.release
	switch {
	case r.applied.Swap(true):
		return r.set.Refused(r.verb, invalid.Errorf("this plan has been applied already"))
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

func (r *release) planServices(ctx context.Context) {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return len(m.Needs) > 0 }); i >= 0 && r.set.pauses() {
		r.refuse(invalid.Errorf("--pause cannot keep the order of `needs`: %s would wait for %s, which stays paused. Select services with --service",
			r.members[i].name, r.members[i].Needs[0]))
		return
	}
	var reading sync.WaitGroup
	reading.Go(func() { r.holds.readAhead(ctx) })
	defer reading.Wait()
	if r.passOver(ctx); r.refused() {
		return
	}
	dependants := r.graph.Dependants()
	errs := r.each(func(m *member) error {
		plan, err := service.NewPlan(ctx, r.env, r.orderFor(m, len(dependants[m.place]) > 0))
		if err == nil {
			m.plan, m.facts = plan, plan.Release
		}
		return err
	})
	if r.refuseAny(errs); r.refused() {
		return
	}
	if err := service.Join(ctx, r.plans(), r.graph.Stages()); err != nil {
		r.refuse(err)
		return
	}
	for _, m := range r.members {
		m.facts, r.facts.ReleaseID = m.plan.Release, m.plan.ReleaseID
		if needers := dependants[m.place]; r.verifies() && len(needers) > 0 && m.plan.PausesBeforeTraffic {
			m.plan.Warnings = append(m.plan.Warnings, "the release's verify steps will run after this service's traffic has moved, since "+
				r.members[needers[0]].name+" needs it; verify steps of its own run before")
		}
	}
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
func (r *release) planRevisions(context.Context) {
	errs := make([]error, len(r.members))
	registrations := service.Group(r.plans())
	for _, registration := range registrations {
		var sharers []*member
		for _, m := range r.members {
			if slices.Contains(registration.Plans, m.plan) {
				sharers, registration.Schedules = append(sharers, m), registration.Schedules+r.schedules.Tags(m.place)
			}
		}
		errs[sharers[0].place] = registration.Check()
	}
	// In a large release with no steps, the first service does not wait for the last revision.
	r.registersFirst = r.set.Before != nil || len(registrations) <= registerBurst
	r.refuseAny(errs)
}
