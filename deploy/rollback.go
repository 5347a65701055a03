package deploy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// RollbackOptions says where a set's services go back to. The zero value undoes their last release.
type RollbackOptions struct {
	// To names the target in place of the history: family:N, an ARN, or the start of a commit that
	// one of the service's recent releases was made from.
	To string
	// Again goes further back when the last release is already undone.
	Again bool
	// WholeRelease adds the services that were released with the set's. It excludes To.
	WholeRelease bool
	// Yes lets To name a family that never served the service, or a revision that was registered for another cluster.
	Yes bool
	// Hold first holds the services, so that no pipeline ships over the rollback.
	Hold bool
	// Confirm, if set, sees the plan before any service goes back. An error refuses the rollback.
	Confirm func(*RollbackPlan) error
}

// RollbackPlan is a rollback that has changed nothing yet.
type RollbackPlan struct {
	// Refusal, if set, says why no service would be changed.
	Refusal *SetResult
	// Services holds the set's services in their order, and then those that WholeRelease added.
	Services []WayBack
	// Schedules says in words what would become of the scheduled tasks.
	Schedules []string
	// Warnings concern no single service.
	Warnings []string

	release *release
	options RollbackOptions
	choice  choose.Choice
}

// WayBack is where a rollback would take one service, and why. Revisions are ARNs.
type WayBack struct {
	Cluster, Service string
	// Revision is empty when there is nothing to do.
	Revision string
	Serving  string
	// Leaves is the revision that it goes back from: the one in flight, or else Serving.
	Leaves string
	// Undone means that the last release has failed or been rolled back already.
	Undone bool
	// Again is where RollbackOptions.Again would go, if Undone.
	Again string
	// Why gives the pick, its evidence and the equivalent command, a line each.
	Why []string
	// Warnings says what the rollback will not bring back, or may get wrong.
	Warnings []string
	// Doubt repeats the warning which says that To never served this service, or failed.
	Doubt string
	// Last is the newest release that was attempted, and Current is the one that serves.
	Last, Current Attempt
}

// Attempt is the deployment that first brought some content to a service.
type Attempt struct {
	Revision string
	// ID is its Release.ReleaseID, if it had one.
	ID string
	// Time is zero if it is older than the history.
	Time time.Time
}

// RollBack undoes a set's last release, dependants first. A service is Released once its target serves.
func (d *Deployer) RollBack(ctx context.Context, set Set, options RollbackOptions) SetResult {
	r := d.open(plain.VerbRollback, set)
	if options.Hold && !r.refused() {
		r.placeHolds(ctx) // even if there turns out to be no way back
	}
	return r.chooseWayBack(ctx, options).Apply(ctx)
}

// PlanRollback works out what RollBack would do. It only reads.
func (d *Deployer) PlanRollback(ctx context.Context, set Set, options RollbackOptions) *RollbackPlan {
	plan := d.open(plain.VerbRollback, set).chooseWayBack(ctx, options)
	if plan.Refusal == nil {
		plan.Schedules = plan.release.schedules.Actions(ctx)
	}
	return plan
}

func (r *release) chooseWayBack(ctx context.Context, options RollbackOptions) *RollbackPlan {
	plan := &RollbackPlan{release: r, options: options}
	r.to, r.again = options.To, options.Again
	if !r.refused() && len(r.members) > 0 {
		plan.choose(ctx)
	}
	if !r.refused() {
		r.planSchedules(ctx)
	}
	if r.refused() {
		plan.Refusal = new(r.result())
	}
	return plan
}

func (p *RollbackPlan) request(members ...*member) choose.Request {
	request := choose.Request{To: p.options.To, Again: p.options.Again, Yes: p.options.Yes}
	for _, m := range members {
		request.Services = append(request.Services, service.Locate(m.Target))
	}
	return request
}

func (p *RollbackPlan) choose(ctx context.Context) {
	r, request := p.release, p.request(p.release.members...)
	request.WholeRelease = p.options.WholeRelease
	p.choice = choose.Rollback(ctx, r.env.Session, request)
	p.Warnings = p.choice.Warnings
	errs, stages := make([]error, len(p.choice.Services)), make([]int, len(p.choice.Services))
	for i, s := range p.choice.Services {
		if first := r.members[0]; s.Added {
			target := Target{Cluster: s.Target.Cluster, Service: s.Target.Service, Account: s.Target.Account}
			r.add(Request{Target: target, Policy: first.Policy, NoWait: first.NoWait}).name = s.Name
			r.graph = append(r.graph, nil)
		}
		m := r.members[i]
		if errs[i], stages[i] = s.Err, s.Stage; s.LeftAlone == "" {
			m.facts.Requested, m.left = cmp.Or(s.Revision, s.Serving), s.Leaves
		}
		p.Services = append(p.Services, wayBackOf(m, s))
	}
	if slices.Max(stages) > 0 {
		r.graph = fleet.OfStages(stages)
	}
	if p.choice.Err != nil {
		r.refuse(p.choice.Err)
	} else {
		r.refuseAny(errs)
	}
}

func wayBackOf(m *member, s *choose.WayBack) WayBack {
	way := WayBack{
		Cluster: m.facts.Cluster, Service: m.facts.Service, Revision: s.Revision, Serving: s.Serving, Leaves: s.Leaves, Undone: s.Undone, Again: s.Again,
		Why: s.Why, Warnings: slices.Concat(s.Warnings, s.Siblings.Warnings), Doubt: s.Doubt, Last: Attempt(s.Last), Current: Attempt(s.Current),
	}
	if s.LeftAlone != "" {
		way.Revision, way.Why, way.Warnings, way.Doubt = "", []string{s.LeftAlone}, nil, ""
	}
	return way
}

// Apply carries the plan out.
func (p *RollbackPlan) Apply(ctx context.Context) SetResult {
	r := p.release
	if r.applied.Swap(true) {
		return r.set.Refused(r.verb, invalid.Errorf("this plan has been applied already"))
	}
	if p.options.Hold && r.own.Outcome != Invalid {
		r.placeHolds(ctx)
	}
	if p.options.Confirm != nil && !r.refused() {
		if err := p.options.Confirm(p); err != nil {
			r.refuse(err)
		}
	}
	return r.run(ctx, func(ctx context.Context) error {
		for _, warning := range p.choice.Warnings {
			r.say(EventWarning, warning)
		}
		r.goBack(ctx, func(m *member) Result {
			chosen := p.choice.Services[m.place]
			result := p.restore(ctx, m, chosen)
			result.Warnings = append(result.Warnings, p.choice.Warnings...)
			return r.offerSiblings(result, chosen.Siblings)
		})
		return nil
	})
}

func (p *RollbackPlan) restore(ctx context.Context, m *member, s *choose.WayBack) Result {
	r, request := p.release, m.Request
	request.NoWait = m.NoWait && len(r.graph[m.place]) == 0 // the services that it needs go back after it, so it must be waited for
	switch {
	case s.Err != nil:
		return m.untouched(s.Err)
	case s.LeftAlone != "":
		return stays(m, s.Serving, "left alone: "+s.LeftAlone)
	case s.Revision == "":
		return p.confirmUndone(ctx, m, s)
	}
	result := service.Restore(ctx, r.env, request, service.Destination{
		Revision: s.Revision, Digests: s.Digests, Why: s.Why, Warnings: slices.Concat(s.Warnings, s.Siblings.Warnings),
	})
	if result.Outcome == Unchanged && s.Advice.Reason != "" {
		result.Reason, result.Command = s.Advice.Reason, s.Advice.Command
	}
	return result
}

func stays(m *member, serving, reason string) Result {
	return Result{
		Cluster: m.facts.Cluster, Service: m.facts.Service, Outcome: Unchanged, Reason: reason,
		Previous: serving, Requested: serving, Serving: serving, Checks: []Check{}, Images: []Image{},
	}
}

// confirmUndone reports that the last release is already undone, unless the choice was made on a stale read.
func (p *RollbackPlan) confirmUndone(ctx context.Context, m *member, s *choose.WayBack) Result {
	r := p.release
	seen, err := s.Confirm(ctx)
	switch {
	case err != nil:
		return m.untouched(err)
	case seen.Stale:
		again := choose.Alone(ctx, r.env.Session, p.request(m))
		m.left = again.Leaves
		return p.restore(ctx, m, again)
	}
	result := stays(m, s.Serving, "")
	switch result.Summary = seen.Summary; {
	case seen.Down:
		result.Outcome, result.Serving, result.Command = NeedsAttention, "", seen.Command
	case seen.MayBeHotswapped:
		result = service.Restore(ctx, r.env, Request{Target: m.Target}, service.Destination{Revision: s.Serving, DeploymentID: seen.DeploymentID})
	}
	if result.Outcome == Unchanged {
		result.Reason, result.Command = s.Advice.Reason, s.Advice.Command
	}
	result.Reason = cmp.Or(result.Reason, s.Advice.Reason)
	return result
}

// offerSiblings gives the command for the services that keep the release which a member has gone back from.
func (r *release) offerSiblings(result Result, siblings choose.Siblings) Result {
	if siblings.Command == "" || !result.Outcome.OK() {
		return result
	}
	warnings := siblings.Warnings
	if result.Outcome == Started { // its result already has a command: wait
		warnings = append(slices.Clip(warnings), "to roll them all back: "+siblings.Command)
	} else {
		result.Command = siblings.Command
	}
	for _, warning := range warnings {
		if !slices.Contains(result.Warnings, warning) {
			r.options.OnEvent(Event{Kind: EventWarning, Cluster: result.Cluster, Service: result.Service, Message: warning})
			result.Warnings = append(result.Warnings, warning)
		}
	}
	return result
}
