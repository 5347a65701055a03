// Package inspect answers questions about services: what serves, what was released, what a deploy
// would change and whether it could work. It only reads.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/siblings"
)

// Inspector may be asked about several services at once, and then shares their reads.
type Inspector struct {
	config aws.Config
	session.Session
	// releases holds, by ID, what has been learnt of whether a release has come apart.
	releases sync.Map
}

// New takes the flags that end a printed command, as in session.Session.
func New(cfg aws.Config, commandFlags string) *Inspector {
	cfg = awsapi.Share(cfg)
	in := &Inspector{config: cfg, Session: session.New(awsapi.New(cfg))}
	in.CommandFlags = commandFlags
	return in
}

// Each asks about all items side by side, and keeps their order.
func Each[T, A any](items []T, ask func(T) A) []A {
	answers, _ := All(items, func(item T) (A, error) { return ask(item), nil })
	return answers
}

// All is Each for questions that may fail. It gives the first error.
func All[T, A any](items []T, ask func(T) (A, error)) ([]A, error) {
	answers := make([]A, len(items))
	var group errgroup.Group
	group.SetLimit(20)
	for i, item := range items {
		group.Go(func() (err error) {
			answers[i], err = ask(item)
			return err
		})
	}
	return answers, group.Wait()
}

// Answer begins whatever is said about one service.
type Answer struct {
	Cluster  string   `json:"cluster"`
	Service  string   `json:"service"`
	Warnings []string `json:"warnings,omitempty"`
	// Error says why the rest is missing.
	Error string `json:"error,omitempty"`
}

// About lets callers treat all kinds of answer alike.
func (a Answer) About() Answer { return a }

func (a Answer) Name() string { return a.Cluster + "/" + a.Service }

func about(target deploy.Target) Answer {
	return Answer{Cluster: awsapi.ShortName(target.Cluster), Service: awsapi.ShortName(target.Service)}
}

func (a *Answer) fail(err error) { a.Error = awsapi.Explain(err) }

func (a *Answer) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(a.Warnings, warning) {
		a.Warnings = append(a.Warnings, warning)
	}
}

// noteAccount warns that the answer is about a service of the same name in another account.
func (a *Answer) noteAccount(service *types.Service, target deploy.Target) {
	if account := awsapi.Account(aws.ToString(service.ServiceArn)); target.Account != "" && account != target.Account {
		a.warnf("this shows account %s, which these credentials are for, but the config names account %s", account, target.Account)
	}
}

// Open reads a service and finds how it is released.
func (in *Inspector) Open(ctx context.Context, target deploy.Target) (controller.Controller, *controller.ServiceState, error) {
	return controller.Open(ctx, in.Clients, in.Services, anyAccount(target))
}

// anyAccount leaves the target's account out, since an answer about another account only draws a warning.
func anyAccount(target deploy.Target) controller.Target {
	return controller.Target{Cluster: target.Cluster, Service: target.Service, Application: target.CodeDeployApplication, Group: target.CodeDeployGroup}
}

// Service reads a service alone, which works whatever its controller.
func (in *Inspector) Service(ctx context.Context, target deploy.Target) (*types.Service, error) {
	return in.Services.Read(ctx, target.Cluster, target.Service, 0)
}

// Revision reads a revision once. The result is shared, and must not be changed.
func (in *Inspector) Revision(ctx context.Context, name string) (*revision.Revision, error) {
	return in.Revisions.Get(ctx, name)
}

// serviceARNs lists a cluster's services, in the order of their names.
func (in *Inspector) serviceARNs(ctx context.Context, cluster string) ([]string, error) {
	arns, err := siblings.InCluster(ctx, in.Clients, cluster)
	slices.SortFunc(arns, func(a, b string) int { return strings.Compare(awsapi.ShortName(a), awsapi.ShortName(b)) })
	return arns, err
}

// AllServices reads all of a cluster's, including any that still drain.
func (in *Inspector) AllServices(ctx context.Context, cluster string) ([]types.Service, error) {
	arns, err := in.serviceARNs(ctx, cluster)
	if err != nil {
		return nil, err
	}
	batches, err := All(slices.Collect(slices.Chunk(arns, 10)), func(batch []string) ([]types.Service, error) {
		out, err := in.Clients.ECS().DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: batch})
		if err != nil {
			return nil, err
		}
		return out.Services, nil
	})
	return slices.DeleteFunc(slices.Concat(batches...), func(s types.Service) bool { return aws.ToString(s.Status) == "INACTIVE" }), err
}
