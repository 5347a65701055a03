package choose

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// WayBack is what a rollback would do with one service. Revisions are ARNs. The first of these that
// is set decides: Err, LeftAlone, Revision. With none, the last release is already undone: call Confirm.
type WayBack struct {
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
	// Doubt repeats the warning which says that Request.To never served this service, or failed.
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
	Last, Current Attempt
	// Past is nil if the service could not be read.
	Past   *records.Past
	Reader records.Reader

	session session.Session
	facts   release.ServiceHistory
	// newest is the newest revision of the family, if that has been read.
	newest *revision.Revision
}

// Advice says that the last release is already undone, and may give the command that goes further back.
type Advice struct{ Reason, Command string }

// Attempt is the deployment that first brought some content to a service.
type Attempt struct {
	Revision, ID string
	// Time is zero if the deployment is older than the history.
	Time time.Time
}

func (s *WayBack) read(ctx context.Context, from session.Session) {
	ctl, state, err := controller.Open(ctx, from.Clients, from.Services, s.Target)
	if s.Err = err; err != nil {
		return
	}
	s.session = from
	s.Reader = records.Reader{Clients: from.Clients, Controller: ctl, Revisions: from.Revisions}
	past, err := s.Reader.Read(ctx, state, records.All, "")
	if s.Err = err; err != nil {
		return
	}
	standing := past.Replay()
	s.Past, s.Serving, s.Last = past, past.ServingRevision(), releaseOf(standing.Attempt)
	s.facts = release.Of(past.History, s.partOf)
	if serving := standing.Serving(); serving != nil {
		s.Current = releaseOf(serving.First)
	}
}

func (s *WayBack) command(verb string, more ...string) string {
	return s.session.CommandFor(verb, s.Past.State.Service, more...)
}

func (s *WayBack) isUnread() bool { return s.Past == nil }

// leaveAlone also settles what serves, since AWS calls a deployment in flight while its old tasks only drain.
func (s *WayBack) leaveAlone(ctx context.Context, why string) {
	s.LeftAlone, s.Serving = why, s.Reader.WithDrain(ctx, s.Past).ServingRevision()
}

func (s *WayBack) pickFor(ctx context.Context, step release.Step) history.Pick {
	if step == release.UndoReturn {
		back, replaced := s.Past.Replay().Return()
		return history.Readable(replaced, "it served before "+taskdef.Name(back.Revision)+" brought an earlier content back")
	}
	past := s.Reader.WithDrain(ctx, s.Past)
	images := evidence.Images{Clients: s.Reader.Clients, Controller: s.Reader.Controller, Service: past.State.Service}
	return past.Rollback(step == release.UndoAgain, past.Kept() != nil && images.AllAlike(ctx))
}

// goTo takes a pick as the service's way back. advises means that --again is news to the person.
func (s *WayBack) goTo(ctx context.Context, pick history.Pick, advises bool) error {
	if pick.Doubt != "" {
		return s.noTarget(ctx, pick.Doubt)
	}
	if pick.Warning != "" {
		s.Warnings = []string{pick.Warning}
	}
	if s.Undone = pick.Undone; pick.Again != nil {
		s.Again = pick.Again.Revision
	}
	if s.Undone && advises {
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

// checkTarget refuses a target whose new tasks could not start. Tasks that still stand need
// neither image nor secrets, and a recorded digest does without its tag.
func (s *WayBack) checkTarget(ctx context.Context, target *history.Entry) error {
	if inFlight := s.Past.InFlight; inFlight != nil && inFlight.From == target.Revision {
		return nil
	}
	pinned := s.Reader.Revisions.Known(target.Revision).Copy(target.Digests)
	if failure := preflight.FirstFailure(preflight.Cheap(ctx, s.Reader.Clients, pinned)); failure != nil {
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

func releaseOf(entry *history.Entry) Attempt {
	if entry == nil {
		return Attempt{}
	}
	return Attempt{Revision: entry.Revision, ID: entry.Tags.Release, Time: entry.Time}
}
