package schedules

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Record notes on a service's revision where its tasks are to go, for a later promote or rollback. A deploy
// calls it before that service starts or resumes. service is the place in Request.Services.
func (s *Set) Record(ctx context.Context, service int, revision string) error {
	return s.record(ctx, s.ownedBy(service), Ending{Requested: revision})
}

// record aims the tasks of one service at its revision, and notes their moves there.
func (s *Set) record(ctx context.Context, own []*move, ending Ending) (err error) {
	idle := true
	for _, m := range own {
		if m.Follows {
			m.Requested = ending.Requested
		}
		idle = idle && m.Requested == m.Running.ARN
	}
	switch {
	case len(own) == 0 || (idle && ending.State == Unchanged):
		return nil
	case s.standalone():
		err = s.mover.RecordStandalone(ctx, s.request.ReleaseID, own)
	default:
		err = s.mover.Record(ctx, own[0].Service, ending.Requested, own)
	}
	for _, m := range own {
		m.recorded = m.recorded || err == nil
	}
	if !errors.Is(err, errUntagged) {
		return err
	}
	s.warnOf(own[0], err.Error()+". So promote and rollback know only of the scheduled tasks that a config names and that run the service's revision")
	return nil
}

// Forward moves the tasks of all that has passed. A deploy or promote calls it once its checks are done, even
// if no service has changed. If one task cannot be moved, the others move back, and the error fails the
// release. A further call only gives the same answer.
func (s *Set) Forward(ctx context.Context, endings []Ending) error {
	defer s.take()()
	if ctx = s.lasting(ctx); !s.tried {
		s.tried = true
		if s.failure = s.forward(ctx, endings); s.failure != nil {
			_ = s.mover.Back(ctx, s.moves) // Settle tries what is left again, and tells of it
		}
	}
	return s.failure
}

func (s *Set) forward(ctx context.Context, endings []Ending) error {
	if s.request.Mode == Promote {
		if err := s.loadPromoted(ctx, endings); err != nil {
			return err
		}
	}
	due := s.where(func(m *move) bool { return m.stands(endings) })
	if err := s.mover.Refresh(ctx, due); err != nil {
		return err
	}
	if s.standalone() {
		endings = []Ending{{State: Unchanged}}
	}
	for i, ending := range endings {
		if err := s.record(ctx, s.where(func(m *move) bool { return m.owner == i && m.stands(endings) }), ending); err != nil {
			return err
		}
	}
	return s.mover.Forward(ctx, due)
}

func (e Ending) passed() bool { return e.State == Passed || e.State == Unchanged }

// stands reports whether the release that the task belongs to has passed, as things are.
func (m *move) stands(endings []Ending) bool {
	allPassed := !slices.ContainsFunc(endings, func(e Ending) bool { return !e.passed() })
	return allPassed || (!m.awaitsAll && endings[m.owner].State == Passed)
}

// loadPromoted finds the moves that the paused deploy left on record. A task that several services have on
// record belongs to the newest release.
func (s *Set) loadPromoted(ctx context.Context, endings []Ending) error {
	services := s.request.Services
	revisions, err := all(s.places(), func(i int) (*revision.Revision, error) { return s.promoted(ctx, services[i], endings[i]) })
	if err != nil {
		return err
	}
	newestFirst := slices.DeleteFunc(s.places(), func(i int) bool { return revisions[i] == nil })
	slices.SortFunc(newestFirst, func(a, b int) int {
		return cmp.Or(revisions[b].Registered.Compare(revisions[a].Registered), cmp.Compare(services[a].Name, services[b].Name))
	})
	holderOf := func(i int) schedule.Holder { return services[i].holder(revisions[i].ARN, revisions[i].Definition) }
	var seen []schedule.Ref
	for _, i := range newestFirst {
		planned, err := planFromRecord(ctx, s.mover.Clients, holderOf(i), seen)
		if err != nil {
			return err
		}
		for _, m := range planned {
			// With nothing to promote, only a move that was cut off is finished.
			if seen = append(seen, m.Ref); endings[i].State == Passed || slices.Contains(holderOf(i).Record()[m.Key()], taskdef.Name(m.Serving)) {
				s.add(i, false, m)
			}
		}
	}
	for _, entry := range s.request.Entries {
		if i := s.request.ownerOf(entry); revisions[i] != nil && !slices.Contains(seen, entry.Ref) {
			planned, err := planEntry(ctx, s.mover.Clients, entry, holderOf(i))
			if err != nil {
				return err
			}
			s.add(i, entry.Service == "", planned...)
		}
	}
	s.sayWarnings(s.moves)
	return nil
}

// promoted reads what serves in a service that has passed. It gives nil if that has failed or was never judged.
func (s *Set) promoted(ctx context.Context, service Owner, ending Ending) (*revision.Revision, error) {
	if !ending.passed() {
		return nil, nil
	}
	from, listed := s.request.Session, len(s.request.Entries)
	found, err := from.Revisions.Get(ctx, ending.Serving)
	switch {
	case err != nil && listed == 0:
		s.request.warnOfUnknownMoves(service, err)
		return nil, nil
	case err != nil || ending.State == Passed || len(service.holder(found.ARN, found.Definition).Record())+listed == 0:
		return found, err
	}
	read, err := from.Services.Read(ctx, awsapi.ShortName(service.Target.Cluster), awsapi.ShortName(service.Target.Service), 0)
	if err != nil {
		return nil, err
	}
	if own := records.TagsOf(found.Definition, aws.ToString(read.ServiceArn)); own.Failed+own.Unjudged != "" {
		return nil, nil
	}
	return found, nil
}

// places gives each service's place in the request.
func (s *Set) places() []int {
	places := make([]int, len(s.request.Services))
	for i := range places {
		places[i] = i
	}
	return places
}

// Tags gives the number of tags that Record will add to a service's revision, at most.
func (s *Set) Tags(service int) int {
	record := map[string][]string{}
	for _, m := range s.ownedBy(service) {
		running := taskdef.Name(m.Running.ARN)
		record[m.Key()] = []string{running, running + "0"} // the new revision's number may be longer
	}
	needed, _ := tags.ForSchedules(&taskdef.Input{}, "", "", record) // Record gives that error
	return len(needed)
}
