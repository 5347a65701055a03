// Package prune deregisters the old revisions that ecsdeploy registered for a service.
package prune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// freshFor is how long a look at the cluster is trusted. A person may take minutes to confirm, and
// AWS deregisters one revision a second.
const freshFor = 10 * time.Second

// Plan says what becomes of one service's revisions.
type Plan struct {
	inspect.Answer
	// Schedule stands in for Service in the plan for a scheduled task's own family.
	Schedule string `json:"schedule,omitempty"`
	// Revisions holds those that we registered for the service, newest first.
	Revisions []Revision `json:"revisions"`
	// Others counts the rest of their families, which are never touched.
	Others int `json:"others"`

	// owner is the key of the tag that marks its revisions.
	owner    string
	families []string
	cluster  *cluster
}

func (p *Plan) Name() string { return p.Cluster + "/" + cmp.Or(p.Service, p.families[0]) }

// Options says what stays.
type Options struct {
	// Keep is how many of the newest revisions stay, besides those that are needed.
	Keep int
	// IgnoreSchedules goes on although rules and schedules cannot be read.
	IgnoreSchedules bool
}

// Choose gives a plan for each target, and for each family of the entries' own. It only reads.
// It fails unless it can see all that might need a revision. Each family and each cluster is read
// once, however many targets share it.
func Choose(ctx context.Context, inspector *inspect.Inspector, targets []deploy.Target, entries []schedule.Entry, opts Options) ([]*Plan, error) {
	pasts, err := inspect.All(targets, func(target deploy.Target) (*inspect.Past, error) { return pastOf(ctx, inspector, target) })
	if err != nil {
		return nil, err
	}
	own, err := scheduledPlans(ctx, inspector, entries)
	if err != nil {
		return nil, err
	}
	var plans []*Plan
	var families []string
	clusters, schedules := map[string]*cluster{}, newScheduled(inspector, pasts, entries, opts.IgnoreSchedules)
	add := func(p *Plan, target deploy.Target, past *inspect.Past) {
		if clusters[p.Cluster] == nil {
			clusters[p.Cluster] = newCluster(inspector, p.Cluster, opts.Keep, schedules)
		}
		clusters[p.Cluster].add(p, target, past)
		plans, families = append(plans, p), append(families, p.families...)
	}
	for i, past := range pasts {
		add(newPlan(past), targets[i], past)
	}
	for _, p := range own {
		add(p, deploy.Target{}, nil)
	}
	listed, err := readFamilies(ctx, inspector, families)
	if err != nil {
		return nil, err
	}
	for _, p := range plans {
		p.gather(listed)
	}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if err := clusters[name].look(ctx); err != nil {
			return nil, err
		}
	}
	return plans, schedules.allow(Agree(plans))
}

func pastOf(ctx context.Context, inspector *inspect.Inspector, target deploy.Target) (*inspect.Past, error) {
	past, err := inspector.Past(ctx, target)
	if err != nil {
		return nil, err
	}
	service := past.State.Service
	if account := awsapi.Account(aws.ToString(service.ServiceArn)); target.Account != "" && account != target.Account {
		return nil, fmt.Errorf("service %s is in account %s, but the config allows only %s", aws.ToString(service.ServiceName), account, target.Account)
	}
	return past, nil
}

func newPlan(past *inspect.Past) *Plan {
	service := past.State.Service
	p := &Plan{Revisions: []Revision{}, owner: tags.Previous(aws.ToString(service.ServiceArn))}
	p.Cluster, p.Service = awsapi.ShortName(aws.ToString(service.ClusterArn)), aws.ToString(service.ServiceName)
	p.families = []string{taskdef.Family(aws.ToString(service.TaskDefinition))}
	for _, entry := range past.Entries {
		if family := taskdef.Family(entry.Revision); family != "" && !slices.Contains(p.families, family) {
			p.families = append(p.families, family)
		}
	}
	return p
}

// readFamilies gives the ACTIVE revisions of each family.
func readFamilies(ctx context.Context, inspector *inspect.Inspector, families []string) (map[string][]Revision, error) {
	families = slices.Compact(slices.Sorted(slices.Values(families)))
	lists, err := inspect.All(families, func(family string) ([]string, error) { return listFamily(ctx, inspector.Clients, family) })
	if err != nil {
		return nil, err
	}
	found, err := inspect.All(slices.Concat(lists...), func(arn string) (*revision.Revision, error) { return inspector.Revision(ctx, arn) })
	if err != nil {
		return nil, err
	}
	listed := map[string][]Revision{}
	for _, r := range found {
		family := taskdef.Family(r.ARN)
		listed[family] = append(listed[family], Revision{
			ARN: r.ARN, Image: revision.Images(r.Definition), AppImage: revision.AppImage(r.Definition),
			Registered: r.Registered, owners: ownersOf(r.Definition),
		})
	}
	return listed, nil
}

func listFamily(ctx context.Context, clients *awsapi.Clients, family string) (arns []string, err error) {
	pages := ecs.NewListTaskDefinitionsPaginator(clients.ECS(), &ecs.ListTaskDefinitionsInput{
		FamilyPrefix: &family, Status: types.TaskDefinitionStatusActive,
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		arns = append(arns, page.TaskDefinitionArns...)
	}
	return slices.DeleteFunc(arns, func(arn string) bool { return taskdef.Family(arn) != family }), nil
}

// gather takes the revisions of the service's families that were registered for it.
func (p *Plan) gather(listed map[string][]Revision) {
	for _, family := range p.families {
		for _, r := range listed[family] {
			if slices.Contains(r.owners, p.owner) {
				p.Revisions = append(p.Revisions, r)
			} else {
				p.Others++
			}
		}
	}
	slices.SortFunc(p.Revisions, func(a, b Revision) int {
		return cmp.Or(b.Registered.Compare(a.Registered), taskdef.Revision(b.ARN)-taskdef.Revision(a.ARN))
	})
}

// Doomed counts the revisions that are still to go.
func (p *Plan) Doomed() (n int) {
	for _, r := range p.Revisions {
		if r.doomed() {
			n++
		}
	}
	return n
}

// Agree keeps in all plans any shared revision that one of them keeps, and counts those that go.
func Agree(plans []*Plan) int {
	kept, doomed := needs{}, map[string]bool{}
	for _, plan := range plans {
		for _, r := range plan.Revisions {
			kept.add(r.ARN, r.Kept)
		}
	}
	for _, plan := range plans {
		for i, r := range plan.Revisions {
			if plan.Revisions[i].Kept = cmp.Or(r.Kept, kept[r.ARN]); plan.Revisions[i].doomed() {
				doomed[r.ARN] = true
			}
		}
	}
	return len(doomed)
}

// Apply deregisters, oldest first, and tells of each revision once. It spares any that has come
// into use since Choose, and never takes one that Choose kept.
func Apply(ctx context.Context, plans []*Plan, done func(arn string)) error {
	gone := map[string]bool{}
	for _, p := range plans {
		for i := range slices.Backward(p.Revisions) {
			r := &p.Revisions[i]
			r.Deregistered = gone[r.ARN]
			if r.doomed() && time.Since(p.cluster.looked) >= freshFor {
				if err := p.cluster.look(ctx); err != nil {
					return err
				}
				if err := p.cluster.scheduled.allow(Agree(plans)); err != nil {
					return err
				}
			}
			if !r.doomed() {
				continue
			}
			if err := p.deregister(ctx, r.ARN); err != nil {
				return fmt.Errorf("deregistering %s: %w", taskdef.Name(r.ARN), err)
			}
			r.Deregistered, gone[r.ARN] = true, true
			done(r.ARN)
		}
	}
	return nil
}

// deregister checks a call whose reply was lost, or that someone else was quicker with.
func (p *Plan) deregister(ctx context.Context, arn string) error {
	const attempts = 3
	clients := p.cluster.inspector.Clients
	for attempt := 1; ; attempt++ {
		_, err := clients.ECS().DeregisterTaskDefinition(ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &arn})
		if err == nil || awsapi.IsDenied(err) {
			return err
		}
		if now, readErr := revision.Describe(ctx, clients, arn); readErr == nil && !now.Active {
			return nil
		}
		if !awsapi.MayHaveApplied(err) || attempt == attempts {
			return err
		}
	}
}
