package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// cluster finds the revisions that something in one cluster needs, for all its plans at once.
type cluster struct {
	inspector *inspect.Inspector
	name      string
	keep      int
	scheduled *scheduled
	plans     []*Plan
	// targets and pasts are by service name.
	targets map[string]deploy.Target
	pasts   map[string]*inspect.Past
	looked  time.Time
}

func newCluster(inspector *inspect.Inspector, name string, keep int, scheduled *scheduled) *cluster {
	return &cluster{inspector: inspector, name: name, keep: keep, scheduled: scheduled, targets: map[string]deploy.Target{}, pasts: map[string]*inspect.Past{}}
}

func (c *cluster) add(p *Plan, target deploy.Target, past *inspect.Past) {
	p.cluster, c.plans = c, append(c.plans, p)
	c.targets[p.Service], c.pasts[p.Service] = target, past
}

// look marks the revisions that are needed now.
func (c *cluster) look(ctx context.Context) error {
	services, err := c.inspector.AllServices(ctx, c.name)
	if err != nil {
		return fmt.Errorf("cannot tell which revisions the cluster's services use: %w", err)
	}
	needed, inCluster := needs{}, map[string]bool{tags.Scheduled: true}
	if err := c.scheduled.addTo(ctx, needed, c.plans[0]); err != nil {
		return err
	}
	for _, service := range services {
		inCluster[tags.Previous(aws.ToString(service.ServiceArn))] = true
		for _, arn := range revisionsOf(&service) {
			needed.add(arn, "used by service "+aws.ToString(service.ServiceName))
		}
	}
	if err := c.addWaysBack(ctx, needed, c.concerned(services)); err != nil {
		return err
	}
	if err := c.addTasks(ctx, needed); err != nil {
		return fmt.Errorf("cannot tell which revisions the cluster's tasks use: %w", err)
	}
	for _, p := range c.plans {
		mark(p.Revisions, c.keep, needed, inCluster)
	}
	c.looked = time.Now()
	return nil
}

func revisionsOf(service *types.Service) []string {
	arns := []string{aws.ToString(service.TaskDefinition)}
	for _, group := range controller.TaskGroups(service) {
		arns = append(arns, group.Revision)
	}
	return arns
}

// concerned keeps the services that may have been released from the plans' revisions.
func (c *cluster) concerned(services []types.Service) []types.Service {
	families, owners := map[string]bool{}, map[string]bool{}
	for _, p := range c.plans {
		owners[p.owner] = true
		for _, family := range p.families {
			families[family] = true
		}
		for _, r := range p.Revisions {
			for _, key := range r.owners {
				owners[key] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(services), func(service types.Service) bool {
		if aws.ToString(service.Status) != "ACTIVE" || controller.TypeOf(&service) == types.DeploymentControllerTypeExternal {
			return true
		}
		inFamily := slices.ContainsFunc(revisionsOf(&service), func(arn string) bool { return families[taskdef.Family(arn)] })
		return !inFamily && !owners[tags.Previous(aws.ToString(service.ServiceArn))]
	})
}

func (c *cluster) addWaysBack(ctx context.Context, needed needs, services []types.Service) error {
	pasts, err := inspect.All(services, func(service types.Service) (*inspect.Past, error) { return c.pastOf(ctx, &service) })
	if err != nil {
		return err
	}
	for _, past := range pasts {
		name := aws.ToString(past.State.Service.ServiceName)
		if c.pasts[name] = past; past.Incomplete != nil {
			c.planFor(name).warn(fmt.Sprintf("only tags say where a rollback of %s would go: %s", name, awsapi.Explain(past.Incomplete)))
		}
		if flight := past.State.InFlight; flight != nil {
			needed.add(flight.Revision, "being deployed to "+name) // under CodeDeploy it may have no task set yet
		}
		for _, entry := range past.WaysBack() {
			needed.add(entry.Revision, "a rollback of "+name+" would return to it")
		}
	}
	return nil
}

// pastOf reads a service's history, unless the one at hand still holds.
func (c *cluster) pastOf(ctx context.Context, service *types.Service) (past *inspect.Past, err error) {
	name := aws.ToString(service.ServiceName)
	if past = c.pasts[name]; past == nil || (!c.looked.IsZero() && mayHaveMoved(past, service)) {
		past, err = c.inspector.Past(ctx, cmp.Or(c.targets[name], deploy.Target{Cluster: c.name, Service: name}))
	}
	// A rollback may find the history readable again. Tags agree with it only while our newest serves.
	if ours := c.planFor(name).Revisions; err == nil && awsapi.IsTransient(past.Incomplete) && len(ours) > 0 && past.State.Serving != ours[0].ARN {
		err = past.Incomplete
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell where a rollback of %s would go: %w", name, err)
	}
	return past, nil
}

// mayHaveMoved reports whether a deployment may have begun or ended since past was read. A service
// does not show CodeDeploy's deployment until that has made its task set.
func mayHaveMoved(past *inspect.Past, now *types.Service) bool {
	if past.State.InFlight != nil || controller.TypeOf(now) == types.DeploymentControllerTypeCodeDeploy {
		return true
	}
	return !slices.EqualFunc(controller.TaskGroups(past.State.Service), controller.TaskGroups(now), func(a, b controller.TaskGroup) bool { return a.ID == b.ID })
}

// planFor gives the service's own plan, and else the first.
func (c *cluster) planFor(service string) *Plan {
	return c.plans[max(slices.IndexFunc(c.plans, func(p *Plan) bool { return p.Service == service }), 0)]
}

func (p *Plan) warn(warning string) {
	if !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

func (c *cluster) addTasks(ctx context.Context, needed needs) error {
	client := c.inspector.Clients.ECS()
	pages := ecs.NewListTasksPaginator(client, &ecs.ListTasksInput{Cluster: &c.name, MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if len(page.TaskArns) == 0 {
			continue
		}
		out, err := client.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &c.name, Tasks: page.TaskArns})
		if err != nil {
			return err
		}
		for _, task := range out.Tasks {
			needed.add(aws.ToString(task.TaskDefinitionArn), "used by task "+awsapi.ShortName(aws.ToString(task.TaskArn)))
		}
	}
	return nil
}
