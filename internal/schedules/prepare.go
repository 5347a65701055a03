package schedules

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
)

// Prepare comes before any service's revision is registered. It pins the tasks that name no revision, and
// registers the definitions of those that have their own. An error refuses the deploy.
func (s *Set) Prepare(ctx context.Context) error {
	s.sayWarnings(s.moves)
	for _, warning := range s.exposed {
		s.say(plain.EventWarning, warning)
	}
	var stamps []types.Tag
	for _, tag := range []types.Tag{tags.New(tags.Commit, s.request.Commit), tags.New(tags.Build, s.request.BuildURL)} {
		if *tag.Value != "" {
			stamps = append(stamps, tag)
		}
	}
	ctx = awsapi.WithCutoff(ctx, s.request.Abandon)
	s.pinUnselected(ctx)
	if err := s.mover.Pin(ctx, s.moves); err != nil {
		return err
	}
	if err := s.mover.Register(ctx, s.moves, stamps...); err != nil {
		return err
	}
	if s.standalone() {
		return resume(ctx, s.mover.Clients, s.moves)
	}
	return nil
}

// Pin keeps the request's entries off the revisions that are about to be registered for its services, and
// that nothing is to release yet, and warns of the unlisted tasks that will run them.
// It is all that register and run need.
func Pin(ctx context.Context, request Request) error {
	s := newSet(request)
	families := s.newFamilies()
	if len(families) == 0 {
		return nil
	}
	for _, warning := range s.findExposed(ctx) {
		s.say(plain.EventWarning, warning)
	}
	for _, entry := range request.Entries {
		if err := s.mover.PinEntry(ctx, entry, families); err != nil {
			return err
		}
	}
	return nil
}

// pinUnselected only warns, since a role for one service need not reach the tasks of another.
func (s *Set) pinUnselected(ctx context.Context) {
	families := s.newFamilies()
	if len(families) == 0 {
		return
	}
	for _, entry := range s.request.Unselected {
		kind, message := plain.EventNote, entry.String()+" is left as it is, since --service leaves out "+cmp.Or(entry.Service, "a part of its release")
		if err := s.mover.PinEntry(awsapi.Optional(ctx), entry, families); err != nil {
			kind, message = plain.EventWarning, message+"; if it names this family with no revision, it runs the new one at once: "+awsapi.Explain(err)
		}
		s.say(kind, message)
	}
}

// newFamilies gives the families in which a revision is to be registered for a service.
func (s *Set) newFamilies() (families []string) {
	for _, service := range s.request.Services {
		if service.Revision == "" && service.Definition != nil {
			families = append(families, aws.ToString(service.Definition.Family))
		}
	}
	return families
}
