package deploy

import (
	"context"
	"slices"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/admit"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// This file has the stages of a plan.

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
	if p.purpose == ForRegistration || p.purpose == ForTask {
		return // no task moves
	}
	findings := p.Findings
	p.noteOf(ctx, p.release.planSchedules)
	for _, task := range p.Scheduled {
		if slices.ContainsFunc(task.Findings, func(f Finding) bool { return f.Status == plain.StatusFailed }) {
			p.Findings = findings // the task's own findings already give the refusal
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
		request.Services = append(request.Services, schedules.Owner{
			Name: plan.Service, Target: service.Locate(r.members[i].Target), Revision: plan.Requested, Definition: plan.Definition, Unchanged: plan.Unchanged,
			Serving: plan.Previous,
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
	r.holds.warn(admit.Decide(admit.Request{Override: true}, admit.Look{Unread: look.Unread}).Warnings)
	for i, plan := range p.Services {
		name := r.members[i].stored().String()
		for _, hold := range look.Holds { // a release that could not be planned counts as one that changes something
			if r.schedules == nil && hold.Service == name && !r.members[i].OverrideHold {
				plan.Held = hold.Text
			}
		}
	}
}
