package deploy

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// AttachRequest names a deployment that is already in flight.
type AttachRequest struct {
	Target
	Policy
	// Judging matters to Wait and Promote.
	Judging

	// DeploymentID, if set, is the only deployment to act on.
	DeploymentID string
	// NoRollback, Detach and OverrideHold are as in Request, and matter to Promote alone.
	NoRollback, Detach, OverrideHold bool
}

// AbortOptions narrows an abort, or adds a hold to it.
type AbortOptions struct {
	// DeploymentID, if set, is the only deployment to act on. It is undone even if it has passed.
	DeploymentID string
	// ThisBuild undoes only what a release with the Set's BuildURL has started.
	ThisBuild bool
	// Hold first holds the services, so that no pipeline ships over the abort.
	Hold bool
}

func (a AttachRequest) set() Set {
	return Set{Services: []Request{{
		Target: a.Target, Policy: a.Policy, Judging: a.Judging, NoRollback: a.NoRollback, Detach: a.Detach, OverrideHold: a.OverrideHold,
	}}}
}

// Wait follows the deployment in flight, whoever started it, and changes no service. If none is in
// flight it reports how the last one ended.
func (d *Deployer) Wait(ctx context.Context, request AttachRequest) Result {
	return d.WaitSet(ctx, request.set(), request.DeploymentID).Services[0]
}

// Promote continues the deployment in flight past its pauses and sees it through, as Apply would.
// A hold refuses it.
func (d *Deployer) Promote(ctx context.Context, request AttachRequest) Result {
	return d.PromoteSet(ctx, request.set(), request.DeploymentID).Services[0]
}

// Abort undoes a release that has not passed: the deployment in flight, or one that has just finished and
// whose job has yet to end its checks. It is Released once the revision that served before does so again.
func (d *Deployer) Abort(ctx context.Context, request AttachRequest) Result {
	return d.AbortSet(ctx, request.set(), AbortOptions{DeploymentID: request.DeploymentID}).Services[0]
}

// WaitSet is Wait for each of a set's services.
func (d *Deployer) WaitSet(ctx context.Context, set Set, deploymentID string) SetResult {
	r := d.open(plain.VerbWait, set)
	r.attach(ctx, deploymentID)
	return r.run(ctx, func(ctx context.Context) error {
		return r.rollOut(ctx, work{begin: func(ctx, _ context.Context, m *member) (*service.Rollout, Result) { return m.attachment.Watch(ctx) }})
	})
}

// PromoteSet promotes a set's services in order of need. If one fails, the set goes back as in ApplySet.
func (d *Deployer) PromoteSet(ctx context.Context, set Set, deploymentID string) SetResult {
	r := d.open(plain.VerbPromote, set)
	r.attach(ctx, deploymentID)
	return r.run(ctx, func(ctx context.Context) error {
		return r.rollOut(ctx, work{begin: r.promote, moveSchedules: r.schedules.Forward})
	})
}

func (r *release) promote(ctx, _ context.Context, m *member) (*service.Rollout, Result) {
	if len(m.Needs) > 0 && m.attachment.InFlight() {
		if err := r.holds.pass(ctx, m); err != nil {
			return nil, m.untouched(err)
		}
	}
	r.holds.begin()
	return m.attachment.Promote(ctx)
}

// AbortSet is Abort for each of a set's services, dependants first.
func (d *Deployer) AbortSet(ctx context.Context, set Set, options AbortOptions) SetResult {
	r := d.open(plain.VerbAbort, set)
	var build string
	if options.ThisBuild {
		if build = r.set.BuildURL; build == "" {
			r.refuse(invalid.Errorf("--this-build finds no build: it needs GitHub Actions' GITHUB_RUN_ID, Jenkins' BUILD_URL, or --build-url"))
		}
	}
	for _, m := range r.members {
		m.Judging = Judging{} // no alarm may block a way back
	}
	if options.Hold && !r.refused() {
		r.placeHolds(ctx)
	}
	r.attach(ctx, options.DeploymentID)
	return r.run(ctx, func(ctx context.Context) error {
		unfinished := make([]*history.Entry, len(r.members))
		r.each(func(m *member) error {
			if unfinished[m.place] = m.attachment.Unfinished(ctx, build); unfinished[m.place] == nil && len(r.members) > 1 {
				unfinished[m.place] = m.attachment.Awaited(ctx, build)
			}
			return nil
		})
		r.goBack(ctx, func(m *member) Result {
			result := m.attachment.Abort(ctx, build, unfinished)
			m.left = result.Previous
			return result
		})
		return nil
	})
}

// attach finds each member's deployment, and the scheduled tasks that go with it.
func (r *release) attach(ctx context.Context, deploymentID string) {
	ctx = awsapi.WithCutoff(ctx, r.options.Abandon)
	if deploymentID != "" && len(r.members) > 1 && !r.refused() {
		r.refuse(invalid.Errorf("--deployment names one service's deployment: select that service with --service"))
	}
	if !r.refused() {
		r.passOver(ctx)
	}
	if r.refused() {
		return
	}
	all := make([]*service.Attachment, len(r.members))
	r.each(func(m *member) error {
		m.attachment = service.Attach(ctx, r.env, m.Request, deploymentID)
		m.facts, all[m.place] = m.attachment.Facts(), m.attachment
		return nil
	})
	service.Relate(all)
	r.planSchedules(ctx)
}

// passOver keeps Judge5xx to those of several services that have a load balancer.
func (r *release) passOver(ctx context.Context) {
	var requests []*Request
	for _, m := range r.members {
		requests = append(requests, &m.Request)
	}
	if err := service.PassOver(ctx, r.env.Session, requests); err != nil {
		r.refuse(err)
	}
}
