package schedules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Report is how a command's scheduled tasks have ended.
type Report struct {
	// Results is never nil.
	Results  []Result
	Problems []Problem
	// Moved means that some task runs another revision than before, so the command has released even if no
	// service has changed. Written means that some task was moved, even if it is back.
	Moved, Written bool
	// Undone means that a rollback with no service found the last release undone already.
	Undone bool
}

// Result is how one scheduled task has ended, in the shape of the JSON output.
type Result struct {
	schedule.Ref
	// Target is the id of a rule's target.
	Target   string `json:"target,omitempty"`
	Previous string `json:"previous"`
	// Serving is empty where that is unknown.
	Serving  string   `json:"serving"`
	Warnings []string `json:"warnings,omitempty"`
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
	case s.request.Verb == Wait:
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
	case s.request.Verb == GoBack:
		s.sayWarnings(s.moves)
		return s.restore(ctx, [][]*move{s.moves})[0]
	case !s.tried:
		return nil
	case s.failure != nil || failure != nil:
		return s.mover.Persistent().Back(ctx, s.moves)
	}
	if err := s.mover.RecordPassed(ctx, s.moves); err != nil {
		s.say(Warning, "a rerun will take this release for one that was cut off: "+awsapi.Explain(err))
	}
	return nil
}

func (s *Set) settleServices(ctx context.Context, endings []Ending) (problems []Problem) {
	_, backErrs := each(s.places(), func(i int) (struct{}, error) {
		withdrawn := s.where(func(m *move) bool { return m.owner == i && (s.failure != nil || !m.stands(endings)) })
		return struct{}{}, s.mover.Persistent().Back(ctx, withdrawn)
	})
	for _, m := range s.moves {
		if state := endings[m.owner].State; !s.tried && (state == Passed || state == Unknown) {
			s.warnOf(m, m.String()+" stays on "+taskdef.Name(m.Serving)+"; it moves when this release is run again, and passes")
		}
	}
	planned, planErrs := each(s.places(), func(i int) ([]*move, error) { return s.planBack(ctx, i, endings[i]) })
	for i, own := range planned {
		if s.request.Verb != Deploy {
			s.sayWarnings(own)
			s.add(i, false, own...)
		}
	}
	for i, err := range s.restore(ctx, planned) {
		if err = errors.Join(backErrs[i], planErrs[i], err); err == nil {
			continue
		}
		problem, ending := Problem{Service: i, Reason: awsapi.Explain(err)}, endings[i]
		if (ending.State == WentBack || s.request.Verb == GoBack) && ending.Serving != "" {
			problem.Command = s.request.Services[i].command("rollback", ending.Serving, "--to", taskdef.Name(ending.Serving))
		}
		problems = append(problems, problem)
	}
	s.nameUnrecorded(ctx, endings)
	return problems
}

// restore tries every service's moves once before it insists on any, so that one task holds up no other.
func (s *Set) restore(ctx context.Context, planned [][]*move) []error {
	errs := make([]error, len(planned))
	for i, own := range planned {
		errs[i] = s.mover.Restore(ctx, own)
	}
	persistent := s.mover.Persistent()
	for i, own := range planned {
		if errs[i] != nil {
			errs[i] = persistent.Restore(ctx, own)
		}
	}
	return errs
}

// command spells out a command for the service, which runs the revision with this ARN.
func (s Service) command(verb, revisionARN string, more ...string) string {
	cluster, name := s.clusterARN(revisionARN), awsapi.ShortName(s.Target.Service)
	arn := strings.Replace(cluster, ":cluster/", ":service/", 1) + "/" + name
	return controller.Command(verb, &types.Service{ServiceArn: &arn, ClusterArn: &cluster, ServiceName: &name}, more...)
}

func (s Service) clusterARN(revisionARN string) string {
	account, _, _ := strings.Cut(revisionARN, ":task-definition/")
	return account + ":cluster/" + awsapi.ShortName(s.Target.Cluster)
}

func (s *Set) report(problems []Problem) Report {
	report := Report{Results: []Result{}, Problems: problems, Undone: s.undone}
	for _, m := range s.moves {
		sibling := cmp.Or(m.Role, m.Serving)
		serving := revision.ARN(sibling, m.Serving)
		// A rollback comes to a task once for each service that has it on record.
		if i := slices.IndexFunc(report.Results, func(r Result) bool { return r.Ref == m.Ref && r.Target == m.Target }); i >= 0 {
			report.Results[i].Serving = serving
		} else {
			report.Results = append(report.Results, Result{m.Ref, m.Target, revision.ARN(sibling, m.Running.ARN), serving, m.Warnings})
		}
		report.Moved, report.Written = report.Moved || m.touched, report.Written || m.written
	}
	return report
}
