package choose

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Service is what a rollback would do with one service. Revisions are ARNs. The first of these that
// is set says what: Err, LeftAlone, Revision. With none, the last release is already undone: call Confirm.
type Service struct {
	Target controller.Target
	// Name is the service's, with its cluster unless that is the first service's.
	Name string
	// Added means that Request.WholeRelease brought the service in. Stage is then on record for every
	// service, and higher stages go back first. If all are 0, the release had no order.
	Added bool
	Stage int

	// Err says why the service cannot be read, or has no target.
	Err error
	// LeftAlone says why the service, and its scheduled tasks, are not touched.
	LeftAlone string
	// Revision is the target, and Digests holds the images that it last served with.
	Revision string
	Digests  map[string]string

	Serving string
	// Leaves is the revision that the service goes back from: the one in flight, or else Serving.
	Leaves string
	// Why gives the pick, its evidence and the equivalent command, a line each.
	Why []string
	// Warnings says what the rollback will not bring back, or may get wrong.
	Warnings []string
	// Doubt is the one of Warnings which says that Request.To never served this service, or failed.
	Doubt string

	// Undone means that the last release has failed or been rolled back already, and Again is then where
	// Request.Again would go.
	Undone bool
	Again  string
	// Advice, if it has a Reason, belongs in the result of a service that ends unchanged.
	Advice Advice
	// Siblings belongs in the result of a service that gets back.
	Siblings Siblings

	// Last is the newest release that was attempted, and Current is the one that serves.
	Last, Current Release
	// Past is nil if the service could not be read.
	Past *records.Past

	reader records.Reader
}

// Advice says that the last release is already undone, and may give the command that goes further back.
type Advice struct{ Reason, Command string }

// Release is the deployment that first brought some content to a service.
type Release struct {
	Revision, ID string
	// Time is zero if the deployment is older than the history.
	Time time.Time
}

func (s *Service) read(ctx context.Context, from reads.Shared) {
	ctl, state, err := controller.Open(ctx, from.Clients, from.Services, s.Target)
	if s.Err = err; err != nil {
		return
	}
	s.reader = records.Reader{Clients: from.Clients, Controller: ctl, Revisions: from.Revisions}
	past, err := s.reader.Read(ctx, state, records.All, "")
	if s.Err = err; err != nil {
		return
	}
	standing := past.Replay()
	s.Past, s.Serving, s.Last = past, past.ServingRevision(), releaseOf(standing.Attempt)
	if serving := standing.Serving(); serving != nil {
		s.Current = releaseOf(serving.First)
	}
}

func (s *Service) isUnread() bool { return s.Past == nil }

func (s *Service) leaveAlone(why string) {
	s.LeftAlone, s.Err = why, nil
	s.Revision, s.Leaves, s.Why, s.Warnings, s.Advice = "", "", nil, nil, Advice{}
}

func (s *Service) choose(ctx context.Context, request Request) {
	if !s.isUnread() {
		s.Err = s.findTarget(ctx, request)
	}
}

func (s *Service) findTarget(ctx context.Context, request Request) error {
	pick, err := s.pick(ctx, request)
	if err != nil {
		return err
	}
	if request.To != "" {
		s.Doubt = s.Past.Against(pick.Target)
	}
	if s.Doubt != "" {
		s.Warnings = []string{s.Doubt}
	}
	if s.Undone = pick.Undone; pick.Again != nil {
		s.Again = pick.Again.Revision
	}
	if s.Advice = (Advice{}); s.Undone && !request.Again {
		s.Advice = s.advise()
	}
	if pick.Target == nil {
		s.Why = []string{s.Advice.Reason, taskdef.Name(s.Serving) + " serves"}
		return nil
	}
	secrets := make(chan []string, 1)
	go func() { secrets <- s.changedSecrets(ctx, pick.Target) }()
	if err := s.checkTarget(ctx, pick.Target); err != nil {
		return err
	}
	if f := s.Past.InFlight; f != nil && f.Revision != pick.Target.Revision {
		s.Leaves = f.Revision
	}
	s.Leaves = cmp.Or(s.Leaves, s.Serving)
	s.Revision, s.Digests, s.Why = pick.Target.Revision, pick.Target.Digests, s.explain(pick)
	s.Warnings = append(s.Warnings, <-secrets...)
	return nil
}

func (s *Service) pick(ctx context.Context, request Request) (history.Pick, error) {
	if request.To != "" {
		pick, err := s.pickNamed(ctx, request.To)
		if pick.Doubt != "" {
			err = invalid.Errorf("--to %s", pick.Doubt)
		}
		return pick, err
	}
	past := s.reader.WithDrain(ctx, s.Past)
	images := evidence.Images{Clients: s.reader.Clients, Controller: s.reader.Controller, Service: past.State.Service}
	pick := past.Rollback(request.Again, past.Kept() != nil && images.AllAlike(ctx))
	if pick.Doubt != "" {
		return pick, s.noTarget(ctx, pick.Doubt)
	}
	return pick, nil
}

// pickNamed takes the person's word, and the digests that the revision last served with.
func (s *Service) pickNamed(ctx context.Context, name string) (history.Pick, error) {
	if taskdef.Revision(name) == 0 {
		return s.Past.OfCommit(name), nil
	}
	found, err := s.reader.Revisions.Get(ctx, name)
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

// checkTarget refuses a target whose new tasks could not start. Tasks that still stand need
// neither image nor secrets, and a recorded digest does without its tag.
func (s *Service) checkTarget(ctx context.Context, target *history.Entry) error {
	if inFlight := s.Past.InFlight; inFlight != nil && inFlight.From == target.Revision {
		return nil
	}
	pinned := s.reader.Revisions.Known(target.Revision).Copy(target.Digests)
	if failure := preflight.FirstFailure(preflight.Cheap(ctx, s.reader.Clients, pinned)); failure != nil {
		return fmt.Errorf("%s could not start, so the service was left alone: %w", taskdef.Name(target.Revision), failure)
	}
	return nil
}

// entryOf stands in for a revision that has no deployment on record.
func entryOf(found *revision.Revision) *history.Entry {
	return &history.Entry{Record: history.Record{Revision: found.ARN}, Content: history.Content{
		Original: found.Original(), Registered: found.Registered,
	}}
}

func releaseOf(entry *history.Entry) Release {
	if entry == nil {
		return Release{}
	}
	return Release{Revision: entry.Revision, ID: entry.Tags.Release, Time: entry.Time}
}
