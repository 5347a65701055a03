package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// This file makes one result of the endings of a release's parts.

// precedence orders outcomes: a release has the first that any of its parts has.
var precedence = []Outcome{NeedsAttention, Superseded, Reverted, Invalid, NotStarted, Started, Released, Unchanged}

func (r *release) allOK() bool { return !r.any(func(m *member) bool { return !m.result.Outcome.OK() }) }

func (r *release) refused() bool { return len(r.errors) > 0 }

// refuse gives every member the same error.
func (r *release) refuse(err error) {
	r.errors, r.cause, r.own = append(r.errors, err), cmp.Or(r.cause, err), Refused(Target{}, err)
	for _, m := range r.members {
		r.end(m, m.untouched(err))
	}
}

// refuseAny refuses the whole release if any member has an error. errs is in the members' order.
func (r *release) refuseAny(errs []error) {
	first := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if first < 0 {
		return
	}
	r.cause, r.own = r.blame(r.members[first], errs[first]), Refused(Target{}, errs[first])
	for i, m := range r.members {
		err := errs[i]
		if err == nil {
			err = errors.New(r.members[first].name + " did not pass the checks")
		} else if !slices.ContainsFunc(r.errors, func(known error) bool { return known.Error() == err.Error() }) {
			r.errors = append(r.errors, err)
		}
		r.end(m, m.untouched(err))
	}
}

// blame names the member whose error it is, where there are others.
func (r *release) blame(m *member, err error) error {
	if len(r.members) > 1 {
		return fmt.Errorf("%s failed: %s", m.name, firstLine(awsapi.Explain(err)))
	}
	return err
}

func (m *member) untouched(err error) Result {
	switch {
	case m.plan != nil:
		return m.plan.Untouched(err)
	case m.attachment != nil:
		return m.attachment.Untouched(err)
	}
	return Refused(m.Target, err)
}

// end records how a member has ended, so far.
func (r *release) end(m *member, result Result) {
	facts := &m.facts
	facts.Previous, facts.Requested = cmp.Or(result.Previous, facts.Previous), cmp.Or(result.Requested, facts.Requested)
	facts.DeploymentID, facts.Account = result.DeploymentID, cmp.Or(awsapi.Account(facts.Requested), facts.Account)
	if m.result = result; result.Outcome != NotStarted && facts.Requested != "" {
		facts.Definition = cmp.Or(r.env.Revisions.Definition(facts.Requested), facts.Definition)
	}
}

func (r *release) result() SetResult {
	result := SetResult{
		Outcome: r.own.Outcome, Reason: r.own.Reason, Services: []Result{}, Schedules: append([]ScheduleResult{}, r.moved...),
		Verb: r.verb, Releases: r.releases(), Errors: r.errors, Unhold: r.unhold,
	}
	for _, m := range r.members {
		result.Services, result.Plans = append(result.Services, m.result), append(result.Plans, r.planOf(m))
		if slices.Index(precedence, m.result.Outcome) <= slices.Index(precedence, result.Outcome) {
			result.Outcome, result.Reason = m.result.Outcome, m.result.Reason
		}
	}
	if len(r.members) > 1 {
		result.Reason = r.reasonOfSeveral(result.Outcome)
	}
	result.News = r.verb.News(result.Outcome, r.set.pauses())
	return result
}

// reasonOfSeveral gives the first failure, and then what the outcome alone would hide.
func (r *release) reasonOfSeveral(outcome Outcome) string {
	if outcome.OK() {
		return ""
	}
	cause := r.cause
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.result.Outcome == outcome }); cause == nil && i >= 0 {
		cause = r.blame(r.members[i], errors.New(r.members[i].result.Reason))
	}
	parts := []string{firstLine(awsapi.Explain(cmp.Or(cause, errors.New(r.own.Reason))))}
	labels := map[Outcome]string{NeedsAttention: "needs attention", Superseded: "superseded", Released: "still released", Started: "still under way"}
	if r.verb.GoesBack() {
		labels[Released] = "rolled back"
	}
	for _, kept := range []Outcome{NeedsAttention, Superseded, Released, Started} {
		var names []string
		for _, m := range r.members {
			if m.result.Outcome == kept {
				names = append(names, m.name)
			}
		}
		if len(names) > 0 {
			parts = append(parts, labels[kept]+": "+strings.Join(names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

// joinReasons adds to a reason's first line, which is the one that is shown.
func joinReasons(reason, more string) string {
	first := firstLine(reason)
	if first == "" {
		return more
	}
	return first + "; " + firstLine(more) + reason[len(first):]
}
