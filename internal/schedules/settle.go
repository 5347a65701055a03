package schedules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Report is how a command's scheduled tasks have ended.
type Report struct {
	// Results is never nil.
	Results  []plain.ScheduleResult
	Problems []Problem
	// Moved means that some task runs another revision than before, so the command has released even if no
	// service has changed. Written means that some task was moved, even if it is back.
	Moved, Written bool
	// Undone means that a rollback with no service found the last release undone already.
	Undone bool
}

// Problem tells of the tasks that are not on one service's release. After a wait it is a warning. After any
// other command, that service needs attention.
type Problem struct {
	// Service is the place in Request.Services, and 0 if there is no service.
	Service int
	Reason  string
	// Command settles the tasks. It is empty if no one command does.
	Command string
}

// Settle comes once the services have ended, and leaves each task on its service's release. For a wait it only
// reports. failure counts only with no service, where it is why the checks after Forward have failed.
func (s *Set) Settle(ctx context.Context, endings []Ending, failure error) Report {
	defer s.take()()
	var problems []Problem
	switch ctx = s.lasting(ctx); {
	case s.request.Mode == Wait:
		problems = s.settleWait(ctx, endings)
	case s.standalone():
		if err := s.settleStandalone(ctx, failure); err != nil {
			problems = []Problem{{Reason: awsapi.Explain(err)}}
		}
	default:
		problems = s.settleServices(ctx, endings)
	}
	return s.report(problems)
}

func (s *Set) settleStandalone(ctx context.Context, failure error) error {
	switch {
	case s.request.Mode == GoBack:
		s.sayWarnings(s.moves)
		defer s.markUndone(ctx)
		return s.restore(ctx, [][]*move{s.moves})[0]
	case !s.tried:
		return nil
	case s.failure != nil || failure != nil:
		return s.mover.Persistent().Back(ctx, s.moves)
	}
	if err := s.mover.RecordPassed(ctx, s.moves); err != nil {
		s.say(plain.EventWarning, "a rerun will take this release for one that was cut off: "+awsapi.Explain(err))
	}
	return nil
}

func (s *Set) settleWait(ctx context.Context, endings []Ending) (problems []Problem) {
	planned, pasts, errs := s.planAll(ctx, endings)
	for i, own := range planned {
		s.add(i, false, own...)
		if errs[i] != nil {
			problems = append(problems, Problem{Service: i, Reason: "cannot tell whether every scheduled task runs this release: " + awsapi.Explain(errs[i])})
		}
		if reason, command := s.follower().leftBehind(s.request.Services[i], own, pasts[i]); reason != "" {
			problems = append(problems, Problem{i, reason, command})
		}
	}
	return append(problems, s.renewFamilies(ctx, endings)...)
}

func (s *Set) settleServices(ctx context.Context, endings []Ending) (problems []Problem) {
	_, backErrs := awsapi.Each(s.places(), func(i int) (struct{}, error) { return struct{}{}, s.withdraw(ctx, i, endings) })
	for _, m := range s.moves {
		if state := endings[m.owner].State; !s.tried && (state == Passed || state == Unknown) {
			s.warnOf(m, m.String()+" stays on "+taskdef.Name(m.Serving)+"; it moves when this release is run again, and passes")
		}
	}
	planned, _, planErrs := s.planAll(ctx, endings)
	for i, own := range planned {
		planned[i] = s.adopt(i, own)
	}
	for i, err := range s.restore(ctx, planned) {
		if err = errors.Join(backErrs[i], planErrs[i], err); err == nil {
			continue
		}
		problem := Problem{Service: i, Reason: awsapi.Explain(err)}
		if ending, due := s.follower().due(i, endings[i]); due {
			problem.Command = s.request.settleCommand(s.request.Services[i], ending.Serving)
		}
		problems = append(problems, problem)
	}
	s.nameUnrecorded(ctx, endings)
	return append(problems, s.renewFamilies(ctx, endings)...)
}

// withdraw takes back what this command has moved for a service, unless its release stands.
func (s *Set) withdraw(ctx context.Context, i int, endings []Ending) error {
	withdrawn := s.where(func(m *move) bool { return m.owner == i && (s.failure != nil || !m.stands(endings)) })
	if err := s.mover.Persistent().Back(ctx, withdrawn); err != nil {
		return err
	}
	// After a restart, or with an unchanged service, the record is on the revision that goes on serving.
	own := slices.DeleteFunc(withdrawn, func(m *move) bool { return m.Follows || !m.recorded })
	if ending := endings[i]; len(own) > 0 && ending.Requested == ending.Serving && ending.State != UnderWay && (ending.State != Passed || s.tried) {
		for _, m := range own {
			m.stay()
		}
		if err := s.mover.Record(ctx, own[0].Service, ending.Serving, own); err != nil {
			s.say(plain.EventWarning, "a rollback to "+taskdef.Name(ending.Serving)+" may bring back the moves that were withdrawn: "+awsapi.Explain(err))
		}
	}
	return nil
}

func (s *Set) planAll(ctx context.Context, endings []Ending) ([][]*move, []*past, []error) {
	pasts := make([]*past, len(endings))
	planned, errs := awsapi.Each(s.places(), func(i int) (own []*move, err error) {
		own, pasts[i], err = s.follower().planFollow(ctx, i, endings[i])
		return own, err
	})
	return planned, pasts, errs
}

// adopt makes fresh moves the command's, and gives those to make. A task that withdraw could not move is left out.
func (s *Set) adopt(i int, fresh []*move) (due []*move) {
	for _, m := range fresh {
		at := slices.IndexFunc(s.moves, func(known *move) bool { return known.owner == i && known.Key() == m.Key() })
		if at < 0 {
			s.sayWarnings([]*move{m})
			s.add(i, false, m)
			due = append(due, m)
		} else if known := s.moves[at]; !known.touched {
			known.Serving, known.Requested, known.optional = m.Serving, m.Requested, m.optional
			due = append(due, known)
		}
	}
	return due
}

// restore tries every service's moves once before it insists on any, so that one task holds up no other.
func (s *Set) restore(ctx context.Context, planned [][]*move) []error {
	failing := make([][]*move, len(planned))
	for i, own := range planned {
		for _, m := range own {
			switch err := s.mover.Forward(ctx, []*move{m}); {
			case err != nil && m.optional:
				s.warnOf(m, awsapi.Explain(err))
			case err != nil:
				failing[i] = append(failing[i], m)
			}
		}
	}
	persistent, errs := s.mover.Persistent(), make([]error, len(planned))
	for i, own := range failing {
		for _, m := range own {
			errs[i] = errors.Join(errs[i], persistent.Forward(ctx, []*move{m}))
		}
	}
	return errs
}

func (s Owner) arn(revisionARN string) string {
	return strings.Replace(s.clusterARN(revisionARN), ":cluster/", ":service/", 1) + "/" + awsapi.ShortName(s.Target.Service)
}

func (s Owner) clusterARN(revisionARN string) string {
	account, _, _ := strings.Cut(revisionARN, ":task-definition/")
	return account + ":cluster/" + awsapi.ShortName(s.Target.Cluster)
}

func (s *Set) report(problems []Problem) Report {
	report := Report{Results: []plain.ScheduleResult{}, Problems: problems, Undone: s.undone}
	for _, m := range s.moves {
		sibling := cmp.Or(m.Role, m.Serving)
		serving := revision.ARN(sibling, m.Serving)
		// A rollback comes to a task once for each service that has it on record.
		if i := slices.IndexFunc(report.Results, func(r plain.ScheduleResult) bool {
			return r.Kind == string(m.Kind) && r.Name == m.Name && r.Target == m.Target
		}); i >= 0 {
			report.Results[i].Serving = serving
		} else {
			report.Results = append(report.Results, plain.ScheduleResult{
				Kind: string(m.Kind), Name: m.Name, Target: m.Target, Previous: revision.ARN(sibling, m.Running.ARN), Serving: serving, Warnings: m.Warnings,
			})
		}
		report.Moved, report.Written = report.Moved || m.touched, report.Written || m.written
	}
	return report
}
