package prune

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// scheduled finds the revisions that the account's rules and schedules need, for all clusters at once.
type scheduled struct {
	inspector   *inspect.Inspector
	clusterARNs []string
	named       []schedule.Ref

	// ignore lets revisions go although not all rules and schedules could be read.
	ignore bool

	needed needs
	unread error
	looked time.Time
}

func newScheduled(inspector *inspect.Inspector, pasts []*inspect.Past, entries []schedule.Entry, ignore bool) *scheduled {
	s := &scheduled{inspector: inspector, ignore: ignore}
	for _, past := range pasts {
		s.clusterARNs = append(s.clusterARNs, aws.ToString(past.State.Service.ClusterArn))
	}
	for _, entry := range entries {
		s.named = append(s.named, entry.Ref)
	}
	return s
}

// allow refuses to deregister what a rule or schedule that could not be read may run.
func (s *scheduled) allow(doomed int) error {
	if doomed == 0 || s.unread == nil || s.ignore {
		return nil
	}
	return fmt.Errorf("a rule or schedule may still run one of these revisions, and deregistering cannot be undone: %s\n"+
		"If no scheduled task runs them, pass --ignore-schedules", awsapi.Explain(s.unread))
}

// addTo adds what could be seen, and warns through p if the rest is ignored.
func (s *scheduled) addTo(ctx context.Context, needed needs, p *Plan) error {
	if time.Since(s.looked) >= freshFor {
		if err := s.look(ctx); err != nil {
			return fmt.Errorf("cannot tell which revisions scheduled tasks use: %w", err)
		}
	}
	if s.unread != nil && s.ignore {
		p.warn("not all scheduled tasks can be seen, and one whose revision is deregistered no longer starts: " + awsapi.Explain(s.unread))
	}
	maps.Copy(needed, s.needed)
	return nil
}

func (s *scheduled) look(ctx context.Context) error {
	tasks, err := schedule.Find(ctx, s.inspector.Clients, s.clusterARNs, s.named)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.needed, s.unread = needs{}, err
	// A task may name its revision without an ARN, or without a number.
	running, err := inspect.All(tasks, func(task schedule.Task) (*revision.Revision, error) {
		found, err := s.inspector.Revision(ctx, task.Revision)
		if err != nil && !awsapi.IsTransient(err) && ctx.Err() == nil {
			return &revision.Revision{ARN: task.Revision, Definition: &taskdef.Input{}}, nil
		}
		return found, err
	})
	if err != nil {
		return err
	}
	for i, r := range running {
		s.needed.add(r.ARN, "used by "+tasks[i].String())
	}
	for i, r := range running {
		if before := tags.Get(r.Definition, tags.Scheduled); before != "" {
			s.needed.add(r.ARN[:len(r.ARN)-len(taskdef.Name(r.ARN))]+before, "a rollback of "+tasks[i].String()+" would return to it")
		}
	}
	s.looked = time.Now()
	return nil
}

// scheduledPlans gives a plan for each family that entries with their own definition run.
func scheduledPlans(ctx context.Context, inspector *inspect.Inspector, entries []schedule.Entry) (plans []*Plan, err error) {
	own := slices.DeleteFunc(slices.Clone(entries), func(e schedule.Entry) bool { return !e.Own })
	tasks, err := inspect.All(own, func(e schedule.Entry) ([]schedule.Task, error) { return e.Tasks(ctx, inspector.Clients) })
	if err != nil {
		return nil, err
	}
	for _, task := range slices.Concat(tasks...) {
		family := taskdef.Family(task.Revision)
		if !slices.ContainsFunc(plans, func(p *Plan) bool { return p.families[0] == family }) {
			plans = append(plans, &Plan{
				Answer: inspect.Answer{Cluster: task.Cluster}, Schedule: task.String(),
				Revisions: []Revision{}, owner: tags.Scheduled, families: []string{family},
			})
		}
	}
	return plans, nil
}
