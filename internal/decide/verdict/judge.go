package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Goal says what counts as done, and as failed.
type Goal struct {
	// Serving accepts healthy new tasks while the old ones drain.
	Serving bool
	// Finished also waits for the old tasks that blue/green keeps.
	Finished bool
	// RecheckHealth wants the tasks seen healthy, whatever AWS says of the deployment.
	RecheckHealth bool
	// Open means that something else, such as a step, has yet to end. Until then only a failure counts.
	Open bool
	// Persistent sits out an outage until the timeout, as a revert must.
	Persistent bool
	// WasDown means that the service had no task when the deployment began.
	WasDown bool

	Timeout time.Duration
	// Shift is how long moving the traffic is planned to take.
	Shift time.Duration
	// Watch and MaxFailedTasks are nil for the default.
	Watch          *time.Duration
	MaxFailedTasks *int
	// Sources names those beyond the tasks. Each must pass at the last look, unless its Terms say otherwise.
	Sources []string
	Terms   map[string]Terms
	// Preliminary means that Done only leads to a further step, so it waits for none of the Sources.
	Preliminary bool
}

// defaultTimeout comes on top of a deployment's planned waits.
const defaultTimeout = 15 * time.Minute

// For completes the goal with what the controller plans.
func (g Goal) For(limits rollout.Limits) Goal {
	if g.Shift = limits.Shift; g.Timeout == 0 {
		g.Timeout = defaultTimeout + limits.Planned(g.Finished)
	}
	return g
}

// Kind is what to do next.
type Kind int

const (
	Wait Kind = iota
	Done
	// Pause means that the deployment waits for an answer.
	Pause
	// StillPaused means that a pause has outlasted the timeout. That is no failure of the release.
	StillPaused
	Failed
	Superseded
)

// Verdict is final: no caller edits it.
type Verdict struct {
	Kind  Kind
	Cause Cause
	// Warnings says what Done does not promise.
	Warnings []string
	// Needs names the sources of which a fresh reading could end the Wait.
	Needs []string
	// CutShort means that Done came at the timeout or in an outage, before an unasked source had its verdict.
	CutShort bool
}

// Ends reports whether the release has lost its place, so that no further evidence matters.
func (v Verdict) Ends() bool { return v.Kind == Failed || v.Kind == Superseded }

// Fail is the verdict on a release that failed for a cause outside the evidence.
func Fail(kind CauseKind, text string) Verdict {
	return Verdict{Kind: Failed, Cause: Cause{Kind: kind, Text: text}}
}

// Stuck is the verdict on a deployment whose pause could not be answered.
func Stuck(text string) Verdict {
	return Verdict{Kind: StillPaused, Cause: Cause{Kind: Controller, Text: text}}
}

func waitFor(sources ...string) Verdict { return Verdict{Kind: Wait, Needs: sources} }

const (
	// An outage ends the wait after longestOutage, or after shortestOutage once the timeout has passed.
	longestOutage  = 5 * time.Minute
	shortestOutage = time.Minute
	// refusalsToBelieve lets credentials refresh, and a fresh grant spread.
	refusalsToBelieve = 5
)

// Judge gives the verdict on the evidence so far. Evidence of failure waits for nothing, and missing
// evidence never counts as a pass.
func Judge(goal Goal, e *Evidence, now time.Time) Verdict {
	if cause, failed := e.failure(goal, now); failed && cause.Kind == Rival {
		return Verdict{Kind: Superseded, Cause: cause}
	} else if failed {
		return Verdict{Kind: Failed, Cause: cause}
	}
	if lost, gaveUp := e.lost(goal, now); gaveUp {
		why := "the rollout cannot be followed: " + lost.cause().Text
		if lost.Gone || !e.OnlyUnaskedRemain(goal, waitFor()) {
			return Fail(Unreadable, why)
		} else if !goal.Open {
			return Verdict{Kind: Done, CutShort: e.awaits(goal.unasked()), Warnings: []string{why + "; it had passed all that was asked for, so the release stays"}}
		}
	}
	if goal.Open || e.Readings.Status(Service) == Unavailable {
		return waitFor()
	}
	v := e.progress(goal, now)
	if v.Kind != Wait && v.Kind != Pause && e.Latest.Partial {
		return waitFor(Stages) // a stage that has since moved on would make it untrue
	}
	return v
}

func (e *Evidence) failure(goal Goal, now time.Time) (Cause, bool) {
	if phase := e.Latest.Phase; phase != Unseen && !phase.InCharge() {
		return e.Latest.Cause, true
	}
	if cause, failed := e.tasksFailed(goal); failed {
		return cause, true
	}
	if cause, failed := e.targetsFailed(goal, now); failed {
		return cause, true
	}
	if cause, failed := e.downUnplaced(goal, now); failed {
		return cause, true
	}
	for _, name := range goal.Sources {
		switch s := e.Readings[name]; {
		case s.Status == Failing:
			return s.cause(), true
		case s.failingFor >= longestGap:
			return Cause{Kind: Unreadable, Text: fmt.Sprintf("%s could not be read for %s: %s", name, rollout.Duration(longestGap), s.cause().Text)}, true
		}
	}
	return Cause{}, false
}

// lost gives the read without which the rollout cannot be followed, once that is no longer waited for.
func (e *Evidence) lost(goal Goal, now time.Time) (source, bool) {
	if service := e.Readings[Service]; e.givesUpOn(service, longestOutage, goal, now) {
		return service, true
	}
	return e.Readings[Stages], e.givesUpOn(e.Readings[Stages], longestGap, goal, now)
}

func (e *Evidence) givesUpOn(s source, patience time.Duration, goal Goal, now time.Time) bool {
	switch {
	case s.refusals >= refusalsToBelieve:
		return true
	case e.overdue(goal, now):
		return s.failingFor >= shortestOutage
	}
	return s.failingFor >= patience && !goal.Persistent
}

// progress judges a rollout that has not failed.
func (e *Evidence) progress(goal Goal, now time.Time) Verdict {
	switch {
	case e.Latest.Phase == Paused && now.Sub(e.pausedAt) >= goal.Timeout:
		return Verdict{Kind: StillPaused}
	case e.Latest.Phase == Paused:
		return Verdict{Kind: Pause}
	case e.awaits(goal.asked()) || (e.passedAsked && e.awaitsUnasked(goal, now)):
		return waitFor()
	case e.holds(goal, e.Readings.Health(), now):
		return e.lastLook(goal, now)
	case e.wantsHealth(goal, now):
		return waitFor(Health)
	case !e.overdue(goal, now) || e.awaitsProof(goal, now):
		return waitFor()
	}
	text := fmt.Sprintf("timed out after %s with %d of %d tasks running", rollout.Duration(goal.Timeout), e.Latest.Running, e.Latest.Required)
	if e.Latest.Stage != "" {
		text += ", at the stage " + e.Latest.Stage
	}
	return Fail(Timeout, text)
}

// lastLook passes a rollout once no trace of a stopped task is left unread, and every source has passed it afresh.
func (e *Evidence) lastLook(goal Goal, now time.Time) Verdict {
	if e.awaitsUnasked(goal, now) {
		needs := e.unconfirmed(goal, goal.asked(), now)
		if len(needs) == 0 && e.Latest.Partial {
			return waitFor(Stages)
		}
		return waitFor(needs...)
	}
	v := Verdict{Kind: Done, Warnings: e.caveats(goal, now), CutShort: e.awaits(goal.unasked())}
	if v.CutShort {
		v.Warnings = append(v.Warnings, "the timeout passed before every check had its verdict; none had shown a failure, so the release stays")
	}
	if needs := e.unconfirmed(goal, slices.Concat(goal.asked(), goal.unasked()), now); len(needs) > 0 {
		return waitFor(needs...)
	}
	for _, name := range goal.Sources {
		if !goal.Preliminary {
			v.Warnings = append(v.Warnings, e.Readings.Warnings(name)...)
		}
	}
	return v
}

// unconfirmed names the sources that have yet to take their last look.
func (e *Evidence) unconfirmed(goal Goal, sources []string, now time.Time) (needs []string) {
	if e.counts.sweepsOwed == sweepsPerTrace && !e.Readings.blind() && !e.overdue(goal, now) {
		needs = append(needs, Tasks)
	}
	for _, name := range sources {
		if s := e.Readings[name]; !s.Final && (!s.fresh || s.Interim) {
			needs = append(needs, name)
		}
	}
	return needs
}

func (e *Evidence) caveats(goal Goal, now time.Time) []string {
	o := e.Latest
	lingers := o.Phase == Rolling || (goal.Finished && o.Phase == Moved)
	switch {
	case o.Required == 0:
		return []string{"the desired count is 0, so no task ran"}
	case !o.full():
		return []string{fmt.Sprintf("only %d of %d tasks run just now, through no fault of the release that can be seen", o.Running, o.Required)}
	case lingers && !now.Before(e.began.Add(goal.Timeout)):
		return []string{fmt.Sprintf("the timeout passed before AWS finished, but the new tasks all serve; %d old ones linger", o.Old)}
	}
	return nil
}
