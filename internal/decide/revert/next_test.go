package revert

import (
	"slices"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// change is one fact about a State. With none, the bad deployment is rolling, and AWS's own rollback of it leads to the target.
type change func(*State)

func state(changes ...change) State {
	s := State{
		Target: Target{Known: true}, Allowance: 10 * time.Minute,
		Service: LastLook{Deployment: &Deployment{ID: "bad", Phase: verdict.Rolling, Expected: true, FromTarget: true}},
	}
	for _, c := range changes {
		c(&s)
	}
	return s
}

func phase(p verdict.Phase) change      { return func(s *State) { s.Service.Deployment.Phase = p } }
func mode(m Mode) change                { return func(s *State) { s.Mode = m } }
func limits(l rollout.Limits) change    { return func(s *State) { s.Limits = l } }
func elapsed(d time.Duration) change    { return func(s *State) { s.Elapsed = d } }
func target(t Target) change            { return func(s *State) { s.Target = t } }
func inFlight(d Deployment) change      { return func(s *State) { s.Service.Deployment = &d } }
func blocked(f rollout.InFlight) change { return func(s *State) { s.Service.Blocker = &f } }

func did(action Action, id string, result Result) change {
	return times(1, Attempt{Action: action, Deployment: id, Result: result})
}

func times(n int, a Attempt) change {
	return func(s *State) { s.Attempts = append(s.Attempts, slices.Repeat([]Attempt{a}, n)...) }
}

var (
	looked      = did(Look, "", Succeeded)
	redeployed  = did(Redeploy, "", Succeeded)
	completed   = phase(verdict.Complete)
	checked     = target(Target{Known: true, Checked: true})
	ours        = inFlight(Deployment{ID: "back", Phase: verdict.Rolling, ToTarget: true, IsRevert: true})
	codeDeploy  = limits(rollout.Limits{BlueGreen: true, SingleDeployment: true, Overrides: true, RollsBackLate: true})
	breaker     = limits(rollout.Limits{SelfReverts: true})
	interrupted = func(s *State) { s.Interrupted = true }
	noWait      = func(s *State) { s.NoWait = true }
	rungOut     = times(1, Attempt{Action: Follow, Deployment: "back", Result: Failed, Cause: verdict.Cause{Kind: verdict.Alarm}})
)

func TestNextStep(t *testing.T) {
	for _, c := range []struct {
		name       string
		changes    []change
		want       Action
		deployment string
	}{
		{"AWS's own rollback is the quickest", nil, AskAWSToRollBack, "bad"},
		{"and is followed", []change{did(AskAWSToRollBack, "bad", Succeeded)}, FollowRollback, "bad"},
		{"a stop that got a 500 is tried again", []change{did(AskAWSToRollBack, "bad", Retry), looked}, AskAWSToRollBack, "bad"},
		{"a stop that is denied leads to a look", []change{did(AskAWSToRollBack, "bad", Refused)}, Look, ""},
		{"and then to a new deployment", []change{checked, did(AskAWSToRollBack, "bad", Refused), looked}, Redeploy, ""},
		{"AWS is already rolling back", []change{phase(verdict.Reverting)}, FollowRollback, "bad"},
		{"even with --no-rollback", []change{phase(verdict.Reverting), mode(Leave)}, FollowRollback, "bad"},
		{"CodeDeploy has failed it, and may yet roll back", []change{codeDeploy, phase(verdict.Stopped)}, FollowRollback, "bad"},
		{"the circuit breaker gets a moment", []change{breaker, phase(verdict.Stopped)}, Look, ""},
		{"but no longer", []change{breaker, phase(verdict.Stopped), elapsed(4 * time.Second)}, AskAWSToRollBack, "bad"},
		{"and none after a signal", []change{breaker, phase(verdict.Stopped), interrupted}, AskAWSToRollBack, "bad"},
		{"an observer waits for the owner's revert", []change{mode(Observe)}, Look, ""},
		{"a signal rules out a rollback to a deregistered revision", []change{interrupted, target(Target{Known: true, Checked: true, Inactive: true}), looked}, RegisterCopy, ""},
		{"a revert in flight is followed, never stopped", []change{inFlight(Deployment{ID: "back", Phase: verdict.Rolling, FromTarget: true, ToTarget: true, IsRevert: true})}, Follow, "back"},
		{"an observer follows a revert that has ended", []change{mode(Observe), inFlight(Deployment{ID: "back", Phase: verdict.Complete, ToTarget: true})}, Follow, "back"},
		{"at rest the target is checked", []change{func(s *State) { s.Service.Deployment = nil }}, CheckTarget, ""},
		{"a write comes straight after a look", []change{completed, checked, did(CheckTarget, "", Succeeded)}, Look, ""},
		{"a new deployment", []change{completed, checked, looked}, Redeploy, ""},
		{"is followed", []change{ours, redeployed}, Follow, "back"},
		{"a moved tag takes a copy", []change{completed, target(Target{Known: true, Checked: true, Moved: true}), looked}, RegisterCopy, ""},
		{"ECS refuses a deregistered target", []change{completed, did(Redeploy, "", Inactive)}, CheckTarget, ""},
		{"ten failed reads", []change{completed, times(10, Attempt{Action: Look, Result: Retry})}, Look, ""},
		{"four failed writes", []change{completed, times(4, Attempt{Action: Redeploy, Result: Retry})}, Look, ""},
		{"two refused reads", []change{times(2, Attempt{Action: Look, Result: Refused})}, Look, ""},
		{"a stale read", []change{did(Look, "", Stale)}, Look, ""},
		{"stale reads after a signal", []change{interrupted, times(2, Attempt{Action: Look, Result: Stale})}, AskAWSToRollBack, "bad"},
		{"kept tasks hold the slot", []change{completed, checked, blocked(rollout.InFlight{ID: "bad", Moved: true}), looked}, EndWait, "bad"},
		{"a deployment holds the slot", []change{completed, checked, blocked(rollout.InFlight{ID: "bad"}), looked}, StopBlocker, "bad"},
		{"it is stopped once", []change{completed, checked, blocked(rollout.InFlight{ID: "bad"}), did(StopBlocker, "bad", Succeeded), looked}, Look, ""},
		{"AWS's rollback led elsewhere", []change{did(FollowRollback, "bad", WrongRevision)}, Look, ""},
		{"and is not followed again", []change{phase(verdict.Reverting), did(FollowRollback, "bad", WrongRevision), looked}, CheckTarget, ""},
		{"the target ran another image", []change{redeployed, did(Follow, "back", WrongImage)}, Look, ""},
		{"an alarm undid the way back once", []change{redeployed, rungOut}, Look, ""},
		{"a failed revert would block the group", []change{codeDeploy, redeployed, did(Follow, "back", Failed)}, StopFailed, "back"},
		{"--no-wait does not leave a revert at a pause", []change{limits(rollout.Limits{Pauses: true}), noWait, ours}, Follow, "back"},
	} {
		if step := Next(state(c.changes...)); step.Action != c.want || step.Deployment != c.deployment {
			t.Errorf("%s: got %+v, want action %d on %q", c.name, step, c.want, c.deployment)
		}
	}
}

func TestNextEnd(t *testing.T) {
	spent := elapsed(10 * time.Minute)
	for _, c := range []struct {
		name    string
		changes []change
		want    EndKind
		changed bool
	}{
		{"AWS rolled back by itself", []change{did(FollowRollback, "bad", Succeeded)}, Restored, false},
		{"our stop rolled back", []change{did(AskAWSToRollBack, "bad", Succeeded), did(FollowRollback, "bad", Succeeded)}, Restored, true},
		{"the target already serves", []change{completed, func(s *State) { s.Service.Restored = true }}, Restored, false},
		{"--no-wait", []change{noWait, ours, redeployed}, UnderWay, true},
		{"--no-rollback", []change{mode(Leave)}, Left, false},
		{"an observer sees no revert", []change{mode(Observe), elapsed(30 * time.Second)}, Left, false},
		{"an observer cannot read", []change{mode(Observe), elapsed(30 * time.Second), did(Look, "", Retry)}, Left, false},
		{"nothing served before", []change{target(Target{})}, NoTarget, false},
		{"a rival has taken over", []change{phase(verdict.Replaced)}, Superseded, false},
		{"a rival holds the slot", []change{completed, checked, blocked(rollout.InFlight{ID: "rival"}), looked}, Superseded, false},
		{"a rival replaces the revert", []change{redeployed, did(Follow, "back", Replaced)}, Superseded, true},
		{"the write is denied", []change{did(Redeploy, "", Refused)}, NotStarted, true},
		{"the write fails until the allowance ends", []change{spent, did(Redeploy, "", Retry)}, NotStarted, true},
		{"the slot is held until then", []change{spent, completed, checked, blocked(rollout.InFlight{ID: "bad", Reverting: true}), looked}, NotStarted, false},
		{"a second signal allows one attempt", []change{func(s *State) { s.Abandoned = true }, did(AskAWSToRollBack, "bad", Retry)}, NotStarted, true},
		{"an earlier write may have landed", []change{did(Redeploy, "", Uncertain), looked, did(Redeploy, "", Refused)}, Unknown, true},
		{"reads are denied", []change{times(3, Attempt{Action: Look, Result: Refused})}, Unknown, false},
		{"the revert cannot be followed", []change{did(FollowRollback, "bad", Unreadable)}, Unknown, false},
		{"we stopped looking", []change{did(FollowRollback, "bad", Unwatched)}, Abandoned, false},
		{"the target's tasks fail", []change{redeployed, did(Follow, "back", Failed)}, TargetFailed, true},
		{"and that revert was stopped", []change{codeDeploy, redeployed, did(Follow, "back", Failed), did(StopFailed, "back", Succeeded)}, TargetFailed, true},
		{"an alarm undid the way back twice", []change{redeployed, rungOut, redeployed, rungOut}, TargetFailed, true},
		{"AWS went elsewhere under --no-rollback", []change{mode(Leave), did(FollowRollback, "bad", WrongRevision)}, Elsewhere, false},
	} {
		if step := Next(state(c.changes...)); step.Action != Finish || step.End.Kind != c.want || step.End.Changed != c.changed {
			t.Errorf("%s: got %+v, want end %d with changed %t", c.name, step, c.want, c.changed)
		}
	}
}

func TestOnlyTheFirstStepBegins(t *testing.T) {
	first, second := Next(state(looked)), Next(state(did(AskAWSToRollBack, "bad", Succeeded)))
	if !first.Begins || second.Begins {
		t.Errorf("first %t, second %t", first.Begins, second.Begins)
	}
}

func TestSlowWayBackIsAnnounced(t *testing.T) {
	for overrides, warns := range map[bool]bool{false: true, true: false} {
		step := Next(state(completed, checked, looked, limits(rollout.Limits{Shift: time.Minute, Overrides: overrides})))
		if (step.Warning != "") != warns {
			t.Errorf("overrides %t: warning %q", overrides, step.Warning)
		}
	}
}

func TestQuestionsBetweenSteps(t *testing.T) {
	lost, replaced := did(Redeploy, "", Uncertain), phase(verdict.Replaced)
	for _, c := range []struct {
		name      string
		got, want bool
	}{
		{"a newer deployment after a lost reply may be ours", state(lost, replaced).MayBeOurs(), true},
		{"so may one in the slot", state(lost, blocked(rollout.InFlight{ID: "new"})).MayBeOurs(), true},
		{"not with no lost reply", state(replaced).MayBeOurs(), false},
		{"nor once ours has been followed", state(lost, did(Follow, "back", Failed), replaced).MayBeOurs(), false},
		{"a pinned copy is left to try after a deployment by tag", state(checked, redeployed).MayPin(), true},
		{"not before", state(checked).MayPin(), false},
		{"a deployment of the target heads back", state(ours).Service.HeadsBack(), true},
		{"the bad one does not", state().Service.HeadsBack(), false},
		{"AWS's rollback counts when the target serves", state().Goal(verdict.Goal{}, FollowRollback).Serving, true},
		{"our own revert waits until ECS completes it", state(func(s *State) { s.Automatic = true }).Goal(verdict.Goal{Serving: true}, Follow).Serving, false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %t", c.name, c.got)
		}
	}
}

func TestFollowed(t *testing.T) {
	failed := verdict.Fail(verdict.Timeout, "timed out")
	for _, c := range []struct {
		action Action
		v      verdict.Verdict
		last   verdict.Phase
		want   Result
	}{
		{Follow, verdict.Verdict{Kind: verdict.Done}, verdict.Complete, Succeeded},
		{Follow, verdict.Verdict{Kind: verdict.Superseded}, verdict.Replaced, Replaced},
		{Follow, verdict.Stuck("denied"), verdict.Paused, Failed},
		{Follow, verdict.Fail(verdict.Unreadable, ""), verdict.Rolling, Unreadable},
		{Follow, failed, verdict.Stopped, Failed},
		{FollowRollback, failed, verdict.Stopped, GaveUp},
		{FollowRollback, failed, verdict.Rolling, Failed},
	} {
		if got := Followed(c.action, c.v, verdict.Observation{Phase: c.last}); got.Result != c.want || got.Cause != c.v.Cause {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
