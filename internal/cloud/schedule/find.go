package schedule

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// Find gives the scheduled tasks of the account and region, disabled ones too. EventBridge finds
// rules only by cluster; clusterARNs and known help where clusters or rules cannot be listed.
// With an error it still gives all that it could see. A denial is its error only if nothing else failed.
func Find(ctx context.Context, clients *awsapi.Clients, clusterARNs []string, known []Ref) ([]Task, error) {
	tasks, _, errs := find(ctx, clients, clusterARNs, known, math.MaxInt)
	errs = slices.DeleteFunc(errs, func(err error) bool {
		return err == nil || errors.Is(err, ErrMissing)
	})
	if i := slices.IndexFunc(errs, func(err error) bool { return !awsapi.IsDenied(err) }); i >= 0 {
		return tasks, errs[i]
	}
	return tasks, cmp.Or(errs...)
}

// FindSome is Find for a caller that can do without the answer. After listing the clusters, buses and schedules,
// it makes at most so many calls, and looks in clusterARNs first. cut means that it would have taken more.
func FindSome(ctx context.Context, clients *awsapi.Clients, clusterARNs []string, calls int) (tasks []Task, cut bool) {
	tasks, cut, _ = find(ctx, clients, clusterARNs, nil, calls)
	return tasks, cut
}

func find(ctx context.Context, clients *awsapi.Clients, clusterARNs []string, known []Ref, calls int) (_ []Task, cut bool, _ []error) {
	var clusters, buses []string
	var schedules []Ref
	var clustersErr, busesErr, schedulesErr error
	var lists sync.WaitGroup
	lists.Go(func() { clusters, clustersErr = listClusters(ctx, clients) })
	lists.Go(func() { buses, busesErr = listBuses(ctx, clients) })
	lists.Go(func() { schedules, schedulesErr = listSchedules(ctx, clients) })
	lists.Wait()

	var places [][2]string
	for _, cluster := range union(clusterARNs, clusters) {
		for _, bus := range union([]string{defaultScope}, buses) {
			places = append(places, [2]string{bus, cluster})
		}
	}
	asked := places[:min(len(places), calls/4)]
	rules, ruleErrs := awsapi.Each(asked, func(at [2]string) ([]Ref, error) { return listRules(ctx, clients, at[0], at[1]) })
	refs := union(slices.Concat(known, slices.Concat(rules...)), schedules)
	read := refs[:min(len(refs), calls-len(asked))]
	slices.SortFunc(read, Ref.Compare)
	tasks, readErrs := awsapi.Each(read, func(ref Ref) ([]Task, error) { return Read(ctx, clients, ref) })
	return slices.Concat(tasks...), len(asked) < len(places) || len(read) < len(refs), slices.Concat([]error{schedulesErr, busesErr}, ruleErrs, readErrs, []error{clustersErr})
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

// union keeps the order in which the items first come.
func union[T comparable](a, b []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Concat(a, b), func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}
