package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
)

// fleet is what a plan knows of the services that are released with it.
type fleet struct {
	// set is as history.Tags.Set.
	set string
	all []tags.Member
	own tags.Member
	// bystander means that the service only repeats what it serves, while others change.
	bystander bool
}

// Join makes the plans one release, before any is registered. stages holds each one's, as in tags.Member.
//
// If an earlier run of that release was killed halfway, the plans take its ReleaseID. A service that the
// earlier run had released already is then not Unchanged, and a failure takes it back to the release
// before. Join writes nothing.
func Join(ctx context.Context, plans []*Plan, stages []int) error {
	if len(plans) < 2 {
		return nil // there is no sibling to list, or to lag behind
	}
	members, contents, all := make([]start.Member, len(plans)), make([]string, len(plans)), make([]tags.Member, len(plans))
	for i, p := range plans {
		p.fleet.own = tags.Member{Cluster: p.Cluster, Service: p.Service, Stage: stages[i]}
		members[i], contents[i], all[i] = p.member(), p.serviceARN()+" "+p.want.Fingerprint, p.fleet.own
	}
	slices.Sort(contents)
	slices.SortFunc(all, func(a, b tags.Member) int { return strings.Compare(a.Name(""), b.Name("")) })
	set := fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(contents, "\n"))))

	if slices.Contains(start.Doubts(set, members), history.DoubtSet) {
		addEarlier(ctx, plans, members)
	}
	var deciding errgroup.Group
	var resumed string
	for i, doubt := range start.Doubts(set, members) {
		p := plans[i]
		p.fleet.set, p.fleet.all, p.want.Doubt = set, all, doubt
		p.fleet.bystander = members[i].Repeats && doubt == history.DoubtTagged
		if p.Attaches {
			resumed = cmp.Or(members[i].Resumed.Tags.Release, resumed)
		}
		if doubt == history.DoubtSet {
			resumed = cmp.Or(resumed, members[i].Serving.Tags.Release)
			deciding.Go(func() error { return p.decide(ctx) })
		}
	}
	err := deciding.Wait()
	for _, p := range plans {
		p.ReleaseID = cmp.Or(resumed, plans[0].ReleaseID)
	}
	return err
}

// addEarlier reads the members' earlier deployments. These show whether the release never reached a member,
// or the member has gone back from it.
func addEarlier(ctx context.Context, plans []*Plan, members []start.Member) {
	var reads sync.WaitGroup
	for i, p := range plans {
		if !members[i].Repeats && !p.Attaches {
			reads.Go(func() { members[i].Earlier = p.withRecords(ctx, p.past).Entries })
		}
	}
	reads.Wait()
}

func (p *Plan) member() start.Member {
	member := start.Member{Revision: p.want.Revision, Repeats: !p.Attaches && p.want.Repeats(p.past.History)}
	if serving := p.past.Serving(); serving != nil {
		member.Serving, member.Unconfirmed = serving.Latest, serving.Unconfirmed
	}
	if p.Attaches {
		member.Resumed = p.past.Heading()
	}
	return member
}

// Blame gives this service's share in the failure of a check on the whole release. That says nothing against
// content which served before, and which the release did not change.
func (p *Plan) Blame(cause verdict.Cause) verdict.Cause {
	if p.fleet.bystander && cause.BlamesRelease() {
		cause.Kind = verdict.Withdrawn
	}
	return cause
}
