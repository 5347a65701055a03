package choose

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/siblings"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// This file chooses the target that Request.To names.

func (s *WayBack) goToNamed(ctx context.Context, request Request) error {
	pick, err := s.pickNamed(ctx, request.To)
	switch {
	case err != nil:
		return err
	case pick.Doubt != "":
		return invalid.Errorf("--to %s", pick.Doubt)
	}
	if !request.Yes {
		if why := s.whyForeign(ctx, pick.Target); why != "" {
			return invalid.Errorf("--to %s: %s. If you mean to give it to %s, add --yes", taskdef.Name(pick.Target.Revision), why, s.Name)
		}
	}
	s.Doubt = s.Past.Against(pick.Target)
	pick.Warning = s.Doubt
	return s.goTo(ctx, pick, false)
}

// pickNamed picks the revision that the person named, with the digests that it last served with.
func (s *WayBack) pickNamed(ctx context.Context, name string) (history.Pick, error) {
	if taskdef.Revision(name) == 0 {
		return s.Past.OfCommit(name), nil
	}
	found, err := s.Reader.Revisions.Get(ctx, name)
	if err != nil {
		return history.Pick{}, err
	}
	target := entryOf(found)
	target.Tags = records.TagsOf(found.Definition, aws.ToString(s.Past.State.Service.ServiceArn))
	for i, entry := range s.Past.Entries {
		if entry.Revision == found.ARN && entry.Ending == history.Served {
			target = &s.Past.Entries[i]
		}
	}
	return history.Pick{Target: target, Evidence: "--to names it"}, nil
}

// whyForeign says why a target belongs to another environment, or gives "".
func (s *WayBack) whyForeign(ctx context.Context, target *history.Entry) string {
	def, cluster := s.Reader.Revisions.Definition(target.Revision), memberOf(s.Target).Cluster
	if target.Ending == history.Served || def == nil {
		return ""
	}
	tagged, own := tags.RegisteredFor(def, aws.ToString(s.Past.State.Service.ServiceArn))
	members := tags.ReadMembers(def)
	switch family := taskdef.Family(target.Revision); {
	case own:
		return ""
	case s.Past.NeverServed(family):
		return "the family " + family + " has never served this service"
	case !tagged || slices.ContainsFunc(members, func(m tags.Member) bool { return m.Cluster == cluster }):
		return ""
	case len(members) > 0:
		return "it was registered for the cluster " + members[0].Cluster
	}
	// The tags hold only a hash of the service that the revision was for.
	neighbours, err := siblings.InCluster(awsapi.Optional(ctx), s.Reader.Clients, cluster)
	if err != nil {
		return "it was registered for another service"
	}
	if _, near := tags.RegisteredFor(def, neighbours...); near {
		return ""
	}
	return "it was registered for a service in another cluster"
}

// leftForNamed gives the release from which a service goes back to the named target.
func (s *WayBack) leftForNamed() release.Part {
	if s.facts.Undone && s.Revision != s.Serving {
		return s.facts.Serving
	}
	return s.facts.Last()
}
