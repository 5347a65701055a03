package schedules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file takes back the scheduled tasks of the releases that a service has gone back from, whichever
// run moved them. It needs only the records on those revisions.

const searchPatience = 5 * time.Second

func (s *Set) planBack(ctx context.Context, i int, ending Ending) ([]*move, error) {
	service, target := s.request.Services[i], ending.Serving
	switch {
	case s.request.Verb == GoBack && service.Revision != "" && ending.State != Unknown && ending.State != NotStarted:
		if target = service.Revision; ending.State == UnderWay {
			ending.Serving = target
		}
	case ending.State != WentBack:
		return nil, nil
	}
	if !s.mayHaveTasks(ctx, i, ending.Left) {
		return nil, nil
	}
	back, err := s.readRecords(ctx, service, target, ending)
	switch {
	case err != nil && (len(s.request.Entries) == 0 || s.request.Verb == Deploy):
		s.warnOfUnknownMoves(service, err)
		return nil, nil
	case err != nil:
		return nil, err
	case s.request.Verb != Deploy:
		return planAllBack(ctx, s.mover.Clients, back, s.entriesOf(i))
	}
	own := s.where(func(m *move) bool { return m.owner == i && !m.Ended })
	for _, m := range own {
		m.Requested = back.Back(m.Key(), taskdef.Name(m.Serving))
	}
	return own, nil
}

// mayHaveTasks holds a deploy to the tasks that it was given. Other commands also go by the revisions' records.
func (s *Set) mayHaveTasks(ctx context.Context, i int, left string) bool {
	if listed := len(s.entriesOf(i)) > 0; listed || s.request.Verb == Deploy {
		return listed
	}
	service := s.request.Services[i]
	if left != "" {
		if _, err := s.releaseOf(ctx, service, left); err != nil {
			return true
		}
	}
	return s.request.Reads.Revisions.Any(func(r *revision.Revision) bool { return len(service.holder(r.ARN, r.Definition).Record()) > 0 })
}

// readRecords gives the records of the undone releases and of the target.
func (s *Set) readRecords(ctx context.Context, service Service, target string, ending Ending) (moves.Rollback, error) {
	undone := s.undoneBy(ctx, service, target)
	if left := ending.Left; left != "" && left != target && !slices.Contains(undone, left) {
		undone = append([]string{left}, undone...)
	}
	if len(undone) == 0 {
		return moves.Rollback{}, nil
	}
	releases, err := all(append(undone, target), func(arn string) (moves.Release, error) { return s.releaseOf(ctx, service, arn) })
	return moves.Rollback{Undone: releases[:len(undone)], Target: releases[len(undone)], Serving: taskdef.Name(ending.Serving), Named: s.request.To != ""}, err
}

// undoneBy gives nothing if the service's history cannot be read.
func (s *Set) undoneBy(ctx context.Context, service Service, target string) []string {
	from := s.request.Reads
	ctl, state, err := controller.Open(ctx, from.Clients, from.Services, service.Target)
	if err != nil {
		return nil
	}
	past, err := records.Reader{Clients: from.Clients, Controller: ctl, Revisions: from.Revisions}.Read(ctx, state, records.All, "")
	if err != nil {
		return nil
	}
	entry := history.Entry{Record: history.Record{Revision: target}}
	if i := slices.IndexFunc(past.Entries, func(e history.Entry) bool { return e.Revision == target }); i >= 0 {
		entry = past.Entries[i]
	}
	return past.UndoneBy(&entry)
}

// releaseOf reads one of a service's revisions. One that has been deleted has no record.
func (s *Set) releaseOf(ctx context.Context, service Service, arn string) (moves.Release, error) {
	release := moves.Release{Revision: taskdef.Name(arn)}
	found, err := s.request.Reads.Revisions.Get(ctx, arn)
	if err == nil {
		release.Record = service.holder(arn, found.Definition).Record()
	}
	return release, ignoreUnknown(err)
}

// nameUnrecorded warns of the tasks that still run an undone revision which could hold no record of them.
// They are not moved, since they may be the infrastructure's.
func (s *Set) nameUnrecorded(ctx context.Context, endings []Ending) {
	var untagged, clusters []string
	for i, service := range s.request.Services {
		left := s.request.Reads.Revisions.Known(endings[i].Left)
		if s.request.Verb == GoBack && left != nil && !tags.Sealed(left.Definition) && endings[i].State == WentBack {
			untagged, clusters = append(untagged, taskdef.Name(left.ARN)), append(clusters, service.clusterARN(left.ARN))
		}
	}
	if len(untagged) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), searchPatience)
	defer cancel()
	tasks, _ := schedule.Find(ctx, s.mover.Clients, clusters, nil) // the rollback has done its job, whatever this finds
	for _, task := range tasks {
		if name := taskdef.Name(task.Revision); !task.Ended && slices.Contains(untagged, name) {
			s.say(Warning, fmt.Sprintf("%s still runs %s; to move it back, add `- %s: %s` to the config's schedules, and run rollback again",
				task.Ref, name, task.Kind, task.Name))
		}
	}
}

// planAllBack gives the moves that follow a service's rollback: of the tasks that the undone releases
// have on record, and of those that entries name. With an error it still gives all that it could read.
func planAllBack(ctx context.Context, clients *awsapi.Clients, back moves.Rollback, entries []schedule.Entry) ([]*move, error) {
	if len(back.Undone) == 0 {
		return nil, nil
	}
	refs, keys := map[schedule.Ref]*schedule.Entry{}, map[string]bool{}
	for _, release := range back.Undone {
		for key := range release.Record {
			refs[schedule.RefOf(key)], keys[key] = nil, true
		}
	}
	for _, entry := range entries {
		if _, recorded := refs[entry.Ref]; !recorded {
			refs[entry.Ref] = &entry
		}
	}
	planned, errs := each(slices.SortedFunc(maps.Keys(refs), schedule.Ref.Compare), func(ref schedule.Ref) (planned []*move, err error) {
		tasks, err := schedule.Read(ctx, clients, ref)
		if errors.Is(err, schedule.ErrMissing) {
			return []*move{{Task: schedule.Task{Ref: ref}, Warnings: []string{err.Error()}}}, nil
		}
		for _, task := range tasks {
			if entry := refs[ref]; keys[task.Key()] || covers(entry, task) {
				planned = append(planned, planBack(task, back, entry))
			}
		}
		return planned, err
	})
	return slices.Concat(planned...), errors.Join(errs...)
}

func covers(e *schedule.Entry, task schedule.Task) bool {
	return e != nil && (e.Cluster == "" || awsapi.ShortName(e.Cluster) == task.Cluster)
}

// planBack takes the entry only for a task that is on no record.
func planBack(task schedule.Task, back moves.Rollback, entry *schedule.Entry) *move {
	m := &move{Task: task, Running: revision.Revision{ARN: task.Revision}, Serving: task.Revision, Requested: task.Revision}
	at := taskdef.Name(task.Revision)
	switch to := back.Back(task.Key(), at); {
	case task.Ended:
	case to != at:
		m.Requested = to
	case back.Strayed(task.Key(), at):
		m.warn("stays on %s, which something else has set since the release", at)
	case entry != nil && entry.Own:
		m.warn("stays on %s, since the undone release has no record of it", at)
	}
	return m
}
