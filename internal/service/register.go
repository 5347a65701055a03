package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Registration is one revision to register, for the plans that share a definition.
type Registration struct {
	Plans []*Plan
	// Schedules is the number of tags that the record of their scheduled tasks will take.
	Schedules int

	taken      atomic.Bool
	done       chan struct{}
	registered *revision.Revision
	err        error
}

// Group gives the registrations that the plans need, and ties each plan to its own.
func Group(plans []*Plan) (all []*Registration) {
	groups := map[[sha256.Size]byte]*Registration{}
	for _, plan := range plans {
		if plan.Requested != "" {
			continue
		}
		group := &Registration{done: make(chan struct{})}
		// What cannot be encoded is left for AWS's client to explain.
		if encoded, err := taskdef.Marshal(plan.Definition); err == nil {
			key := sha256.Sum256(encoded)
			group = cmp.Or(groups[key], group)
			groups[key] = group
		}
		if group.Plans, plan.registration = append(group.Plans, plan), group; len(group.Plans) == 1 {
			all = append(all, group)
		}
	}
	return all
}

// Check refuses a definition whose tags leave no room for ours.
func (g *Registration) Check() error {
	_, _, err := g.stamped()
	return err
}

func (g *Registration) stamped() (*taskdef.Input, []tags.Loss, error) {
	first := g.Plans[0]
	marks := tags.Marks{
		Release: first.ReleaseID, Set: first.fleet.set, Members: first.fleet.all, Schedules: g.Schedules,
		Commit: first.request.Commit, Build: first.request.BuildURL, Person: first.request.Person,
	}
	for _, plan := range g.Plans {
		if plan.service != nil {
			marks.Services = append(marks.Services, plan.marks())
		}
	}
	def := *first.Definition
	dropped, err := marks.Apply(&def)
	if err != nil {
		return nil, nil, invalid.Mark(err)
	}
	return &def, dropped, nil
}

func (p *Plan) marks() tags.ServiceMarks {
	marks := tags.ServiceMarks{ARN: p.serviceARN(), Member: p.fleet.own, Unconfirmed: p.awaitsUnasked(), Idle: p.service.DesiredCount == 0}
	if !p.request.Restart {
		marks.Previous = new(taskdef.Name(p.Previous))
	}
	if p.swapsHot() {
		marks.Hotswap = p.minimum.Original()
	}
	if p.want.Checks {
		marks.Unjudged = history.EveryDeployment
	}
	return marks
}

// Register gives the plan its revision, if it has none. The first of a Group's plans to ask registers it.
func (p *Plan) Register(ctx context.Context) error {
	g := p.registration
	if p.Requested != "" {
		return nil
	}
	if g.taken.CompareAndSwap(false, true) {
		g.registered, g.err = p.registerFor(ctx, g)
		close(g.done)
	}
	if <-g.done; g.err != nil {
		return g.err
	}
	p.Requested = g.registered.ARN
	p.Revisions.Keep(cmp.Or(p.Revisions.Known(p.Requested), g.registered))
	p.log.say(plain.EventRegistered, "%s, image %s", taskdef.Name(p.Requested), revision.AppImage(g.registered.Definition))
	return nil
}

func (p *Plan) registerFor(ctx context.Context, g *Registration) (*revision.Revision, error) {
	def, dropped, err := g.stamped()
	if err != nil {
		return nil, err
	}
	var lost []string
	for _, loss := range dropped {
		if loss.Missed && !slices.Contains(lost, loss.What) {
			lost = append(lost, loss.What)
		}
	}
	if len(lost) > 0 {
		p.log.warn("the revision's tags have no room to record " + strings.Join(lost, ", "))
	}
	registered, err := p.register(ctx, def)
	if err != nil {
		return nil, fmt.Errorf("registering %s: %w", aws.ToString(def.Family), err)
	}
	return registered, nil
}

func (r *run) register(ctx context.Context, def *taskdef.Input) (*revision.Revision, error) {
	return r.Revisions.Register(ctx, def, func(err error) {
		const loss = "the revision has no tags of ecsdeploy's, so rollback relies on the service's history and prune will not remove it"
		if awsapi.Action(err) == "ecs:TagResource" {
			r.log.warnDegraded(err, loss)
		} else {
			r.log.warn("ecs:RegisterTaskDefinition is denied with the tag keys ecsdeploy:*, so allow those: " + loss)
		}
	})
}
