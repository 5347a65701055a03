// Package siblings finds the services that may have been released together. It goes by the tags on
// revisions, so it needs no config.
package siblings

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// InCluster gives the ARNs of a cluster's services.
func InCluster(ctx context.Context, clients *awsapi.Clients, cluster string) (arns []string, err error) {
	pages := ecs.NewListServicesPaginator(clients.ECS(), &ecs.ListServicesInput{Cluster: &cluster, MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		arns = append(arns, page.ServiceArns...)
	}
	return arns, nil
}

// Search finds a cluster's services that have a revision which matches, and have been deployed since a time.
// The family's newest revision counts too, since the service may have gone back from it. An error may come
// with some services.
func Search(ctx context.Context, from session.Session, cluster string, since time.Time, matches func(*revision.Revision) bool) ([]tags.Member, error) {
	arns, err := InCluster(ctx, from.Clients, cluster)
	if err != nil {
		return nil, err
	}
	found, errs := make([]tags.Member, len(arns)), make([]error, len(arns))
	var group sync.WaitGroup
	for i, arn := range arns {
		group.Go(func() {
			member := tags.Member{Cluster: cluster, Service: awsapi.ShortName(arn)}
			var revisions []*revision.Revision
			if revisions, errs[i] = recent(ctx, from, member, since); slices.ContainsFunc(revisions, matches) {
				found[i] = member
			}
		})
	}
	group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !IsGone(err) }); i >= 0 {
		err = errs[i]
	}
	return slices.DeleteFunc(found, func(m tags.Member) bool { return m.Service == "" }), err
}

func recent(ctx context.Context, from session.Session, member tags.Member, since time.Time) (found []*revision.Revision, err error) {
	service, err := from.Services.Read(ctx, member.Cluster, member.Service, 0)
	if err != nil || controller.AsOf(service).Before(since) {
		return nil, err
	}
	for _, group := range controller.TaskGroups(service) {
		for _, name := range []string{group.Revision, taskdef.Family(group.Revision)} {
			read, err := from.Revisions.Get(ctx, name)
			if err == nil {
				found = append(found, read)
			} else if !revision.IsUnknown(err) {
				return found, err
			}
		}
	}
	return found, nil
}

// MayBeApart reports whether some service that a revision lists may have left that release, or never got its
// part. If not, their histories need no reading.
func MayBeApart(ctx context.Context, from session.Session, released *revision.Revision) bool {
	members := tags.ReadMembers(released.Definition)
	doubts := make([]bool, len(members))
	var group sync.WaitGroup
	for i, member := range members {
		group.Go(func() { doubts[i] = member.Service == "" || mayBeBehind(ctx, from, member, released) })
	}
	group.Wait()
	return slices.Contains(doubts, true)
}

func mayBeBehind(ctx context.Context, from session.Session, member tags.Member, released *revision.Revision) bool {
	service, err := from.Services.Read(ctx, member.Cluster, member.Service, 0)
	if err != nil {
		return !IsGone(err)
	}
	return slices.ContainsFunc(controller.TaskGroups(service), func(group controller.TaskGroup) bool {
		runs, err := from.Revisions.Get(ctx, group.Revision)
		if err != nil || tags.Get(runs.Definition, tags.Release) == tags.Get(released.Definition, tags.Release) {
			return err != nil
		}
		if group.Created.After(released.Registered) {
			return true
		}
		// A release that left the service unchanged has registered nothing for it.
		newest, err := from.Revisions.Get(ctx, taskdef.Family(group.Revision))
		return err != nil || newest.ARN != runs.ARN
	})
}

// IsGone reports whether an error says that a service, or its cluster, has been deleted.
func IsGone(err error) bool {
	_, gone := errors.AsType[*awsapi.GoneError](err)
	return gone || awsapi.Code(err) == "ClusterNotFoundException"
}
