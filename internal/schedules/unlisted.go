package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file deals with the scheduled tasks that no config lists. They are never changed, since they may be
// the infrastructure's. But a task that names a bare family runs whatever is registered last.

const (
	// One search serves a whole command. It takes at most searchPatience, and searchCalls beyond its three lists.
	searchPatience = 3 * time.Second
	searchCalls    = 80
)

// search is what a look through the account has found.
type search struct {
	tasks []schedule.Task
	// cut means that there were more rules and schedules than the search may read.
	cut bool
}

// unlisted gives the tasks that this command does not move. A search that is denied or fails gives what it
// could see. sibling is the ARN of any revision.
func (s *Set) unlisted(ctx context.Context, sibling string) search {
	if s.found == nil {
		var clusters []string
		for _, service := range s.request.Services {
			if sibling != "" {
				clusters = append(clusters, service.clusterARN(sibling))
			}
		}
		ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), searchPatience)
		defer cancel()
		tasks, cut := schedule.FindSome(ctx, s.mover.Clients, clusters, searchCalls)
		s.found = &search{tasks, cut}
	}
	listed := s.request.Entries
	if s.request.Mode == Deploy { // which pins these too
		listed = slices.Concat(listed, s.request.Unselected)
	}
	return search{cut: s.found.cut, tasks: slices.DeleteFunc(slices.Clone(s.found.tasks), func(t schedule.Task) bool {
		return t.Ended || slices.ContainsFunc(listed, func(e schedule.Entry) bool { return e.Ref == t.Ref }) ||
			slices.ContainsFunc(s.moves, func(m *move) bool { return m.written && m.Key() == t.Key() })
	})}
}

// bare gives the tasks that name this family with no revision.
func (found search) bare(family string) (refs []schedule.Ref) {
	for _, task := range found.tasks {
		if !task.Pinned() && taskdef.Family(task.Revision) == family && !slices.Contains(refs, task.Ref) {
			refs = append(refs, task.Ref)
		}
	}
	return refs
}

// findExposed words a warning for each unlisted task that will run a revision as soon as it is registered.
func (s *Set) findExposed(ctx context.Context) (warnings []string) {
	families, sibling := s.newFamilies(), ""
	for _, m := range s.moves {
		if !m.Follows && m.Requested == "" && m.Definition != nil {
			families = append(families, aws.ToString(m.Definition.Family))
		}
	}
	for _, service := range s.request.Services {
		sibling = cmp.Or(sibling, service.Serving)
	}
	for _, family := range slices.Compact(slices.Sorted(slices.Values(families))) {
		for _, ref := range s.unlisted(ctx, sibling).bare(family) {
			warnings = append(warnings, fmt.Sprintf("%s names the family %s with no revision, so it runs the new revision before that has passed; "+
				"to move it with each release, add `- %s: %s` to the config's schedules", ref, family, ref.Kind, ref.Name))
		}
	}
	return warnings
}

// renewFamilies comes after a way back, and after a deploy that registered a revision and never started it. Where
// an unlisted task runs the newest revision of a family, it registers a copy of what serves. A wait only reports.
func (s *Set) renewFamilies(ctx context.Context, endings []Ending) (problems []Problem) {
	done := map[string]bool{}
	for _, ending := range endings {
		if ending.State == Passed && s.request.Mode != GoBack { // a service that shares the family keeps the new revision
			done[taskdef.Family(ending.Serving)] = true
		}
	}
	for i, ending := range endings {
		serving := s.keptRevision(i, ending)
		family := taskdef.Family(serving)
		if serving == "" || done[family] {
			continue
		}
		done[family] = true
		found := s.unlisted(ctx, serving)
		refs := found.bare(family)
		if len(refs) == 0 && (!found.cut || s.request.Mode == Wait) {
			continue
		}
		who := "a scheduled task that the config does not list may run"
		if len(refs) > 0 {
			who = joinRefs(refs)
		}
		if err := s.renew(ctx, serving, who+" the newest revision of "+family); err != nil && len(refs) > 0 {
			problems = append(problems, Problem{Service: i, Reason: awsapi.Explain(err), Command: s.request.settleCommand(s.request.Services[i], serving)})
		} else if err != nil {
			s.say(plain.EventWarning, awsapi.Explain(err))
		}
	}
	return problems
}

// keptRevision gives what a service runs in place of a newer revision that it was to run, or did run, or else "".
func (s *Set) keptRevision(i int, ending Ending) string {
	switch verb, target := s.request.Mode, s.request.Services[i].Revision; {
	case ending.State == WentBack:
		return ending.Serving
	case verb == GoBack && (ending.State == UnderWay || ending.State == Unchanged):
		return target
	case verb == Deploy && ending.State == NotStarted && target == "" && ending.Requested != "":
		return cmp.Or(ending.Serving, s.request.Services[i].Serving)
	}
	return ""
}

// renew makes the newest revision of a family the same as the one that serves.
func (s *Set) renew(ctx context.Context, serving, why string) error {
	found, err := all([]string{serving, taskdef.Family(serving)}, func(name string) (*revision.Revision, error) {
		return revision.Describe(ctx, s.mover.Clients, name)
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s, which could not be compared with %s: %w", why, taskdef.Name(serving), err)
	case isSame(found[1], found[0].Definition):
		return nil
	case s.request.Mode == Wait:
		return errors.New(why + ", which is " + taskdef.Name(found[1].ARN) + ", not " + taskdef.Name(serving))
	}
	copied, err := revision.Register(ctx, s.mover.Clients, found[0].Copy(nil), func(error) {})
	if err != nil {
		return fmt.Errorf("%s, which is %s, and no copy of %s could be registered: %w", why, taskdef.Name(found[1].ARN), taskdef.Name(serving), err)
	}
	s.say(plain.EventSchedule, fmt.Sprintf("registered %s as a copy of %s, since %s", taskdef.Name(copied.ARN), taskdef.Name(serving), why))
	return nil
}

// joinRefs gives "rule a runs", or "rule a and rule b run".
func joinRefs(refs []schedule.Ref) string {
	if len(refs) == 1 {
		return refs[0].String() + " runs"
	}
	var names []string
	for _, ref := range refs {
		names = append(names, ref.String())
	}
	return strings.Join(names, " and ") + " run"
}

// nameUnrecorded warns of the tasks that still run an undone revision which could hold no record of them.
func (s *Set) nameUnrecorded(ctx context.Context, endings []Ending) {
	for _, ending := range endings {
		left := s.request.Session.Revisions.Known(ending.Left)
		if s.request.Mode != GoBack || ending.State != WentBack || left == nil || tags.Sealed(left.Definition) {
			continue
		}
		for _, task := range s.unlisted(ctx, left.ARN).tasks {
			if name := taskdef.Name(left.ARN); taskdef.Name(task.Revision) == name {
				s.say(plain.EventWarning, fmt.Sprintf("%s still runs %s; to move it back, add `- %s: %s` to the config's schedules, and run rollback again",
					task.Ref, name, task.Kind, task.Name))
			}
		}
	}
}
