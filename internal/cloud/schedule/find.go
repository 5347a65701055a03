package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// Find gives the scheduled tasks of the account and region, disabled ones too. EventBridge finds
// rules only by cluster; clusterARNs and known help where clusters or rules cannot be listed.
// With an error it still gives all that it could see. A denial is its error only if nothing else failed.
func Find(ctx context.Context, clients *awsapi.Clients, clusterARNs []string, known []Ref) ([]Task, error) {
	clusters, clustersErr := listClusters(ctx, clients)
	buses, busesErr := listBuses(ctx, clients)
	refs, err := listSchedules(ctx, clients)
	errs := []error{err, busesErr}

	var places [][2]string
	for _, bus := range union(buses, []string{defaultScope}) {
		for _, cluster := range union(clusters, clusterARNs) {
			places = append(places, [2]string{bus, cluster})
		}
	}
	rules, ruleErrs := each(places, func(at [2]string) ([]Ref, error) { return listRules(ctx, clients, at[0], at[1]) })
	refs = slices.Concat(refs, known, slices.Concat(rules...))
	slices.SortFunc(refs, Ref.Compare)
	tasks, readErrs := each(slices.Compact(refs), func(ref Ref) ([]Task, error) { return Read(ctx, clients, ref) })

	errs = slices.DeleteFunc(slices.Concat(errs, ruleErrs, readErrs, []error{clustersErr}), func(err error) bool {
		return err == nil || errors.Is(err, ErrMissing)
	})
	if i := slices.IndexFunc(errs, func(err error) bool { return !awsapi.IsDenied(err) }); i >= 0 {
		return slices.Concat(tasks...), errs[i]
	}
	return slices.Concat(tasks...), cmp.Or(errs...)
}

func listClusters(ctx context.Context, clients *awsapi.Clients) (arns []string, err error) {
	for pages := ecs.NewListClustersPaginator(clients.ECS(), &ecs.ListClustersInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return arns, err
		}
		arns = append(arns, page.ClusterArns...)
	}
	return arns, nil
}

// Compare orders by kind, and then by name.
func (r Ref) Compare(other Ref) int { return cmp.Compare(r.String(), other.String()) }

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// each asks about all items side by side, and keeps their order.
func each[T, A any](items []T, ask func(T) (A, error)) ([]A, []error) {
	answers, errs := make([]A, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(10)
	for i, item := range items {
		group.Go(func() error {
			answers[i], errs[i] = ask(item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return answers, errs
}
