// Package revert plans the way back to an earlier revision, after a failure, a signal, an abort or a
// rollback. It plans one step at a time, because AWS moves between steps.
package revert

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// Mode says what the run may do.
type Mode int

const (
	// Act does whatever it takes.
	Act Mode = iota
	// Leave starts no revert, as with --no-rollback, but sees one through that AWS has begun.
	Leave
	// Observe changes nothing at all.
	Observe
)

// State is all that the next step depends on.
type State struct {
	Mode   Mode
	Limits rollout.Limits
	Target Target
	// Service is what the last look showed.
	Service  LastLook
	Attempts []Attempt
	// Elapsed counts from the first step. A step that fails is tried again until Allowance has passed.
	Elapsed, Allowance time.Duration
	// Interrupted is the first signal, after which we may be killed at any moment. Abandoned is the second.
	Interrupted, Abandoned bool
	// TimeLeft, if set, is what remains of the timeout of a run that only observes.
	TimeLeft *time.Duration
	// NoWait ends as soon as the way back is under way.
	NoWait bool
	// Automatic means that this is the revert of a failed release, and nobody asked for it.
	Automatic bool
	// AwaitsDrain means that a rollback of AWS's counts only once the bad tasks have gone.
	AwaitsDrain bool
}

// Target is the revision to go back to.
type Target struct {
	// Known is false if no earlier release is known to have served.
	Known bool
	// Checked means that Inactive and Moved have been read afresh. Moved means that an image tag names
	// another image now, so that only a copy pinned to a digest brings back what ran.
	Checked, Inactive, Moved bool
	// Copied means that the copy which those call for has been registered.
	Copied bool
}

// LastLook is one look at the service.
type LastLook struct {
	// Deployment is the one to get away from, or the one in flight. It is nil at rest.
	Deployment *Deployment
	// Blocker is the deployment that must end before another can start, if there is one.
	Blocker *rollout.InFlight
	// Restored means that the target has all the traffic, on the images that it had before.
	Restored bool
}

// Deployment is a deployment as it bears on the way back.
type Deployment struct {
	ID    string
	Phase verdict.Phase
	Cause verdict.Cause
	// Expected means that it is the one deployment that may be undone. A newer one is left alone.
	Expected bool
	// FromTarget means that AWS's own rollback of it leads to the target, and ToTarget that it does itself.
	FromTarget, ToTarget bool
	// IsRevert means that it is known to be a revert, and no restart.
	IsRevert bool
}

// Action is a step's kind.
type Action int

const (
	// Look reads the service afresh.
	Look Action = iota + 1
	// AskAWSToRollBack stops the deployment with AWS's own rollback, which keeps the old tasks that still serve.
	AskAWSToRollBack
	FollowRollback
	// CheckTarget reads whether the target needs a copy.
	CheckTarget
	RegisterCopy
	// EndWait and StopBlocker free the slot that the Blocker holds.
	EndWait
	StopBlocker
	Redeploy
	// Follow follows a deployment that heads for the target.
	Follow
	// StopFailed stops a revert of ours that has failed, and would block the next deployment.
	StopFailed
	Finish
)

// Step is what to do next.
type Step struct {
	Action Action
	// After is how long to wait first.
	After time.Duration
	// Deployment is the id of the one to act on.
	Deployment string
	// Begins marks the first step that shows the way back to be under way.
	Begins bool
	// Note and Warning are for the log.
	Note, Warning string
	// End goes with Finish.
	End End
}

// Result is how a step went.
type Result int

const (
	Succeeded Result = iota
	// Retry means that AWS did not answer, or was busy. Uncertain means that the write may have landed.
	Retry
	Uncertain
	// Refused is a denial, or any other answer that a retry would get too.
	Refused
	// Stale is a look that is older than the deployment.
	Stale
	// Inactive means that AWS refused or failed the target for having been deregistered.
	Inactive
	Replaced

	// The rest tell how a deployment or rollback that was followed has ended.

	// Failed means that the target's tasks failed, and GaveUp that AWS did not roll back.
	Failed
	GaveUp
	// WrongRevision and WrongImage mean that it ended elsewhere than on what ran before.
	WrongRevision
	WrongImage
	Unreadable
	Unwatched
)

// Attempt is a step that has been taken.
type Attempt struct {
	Action     Action
	Deployment string
	Result     Result
	Cause      verdict.Cause
	// HadTraffic means that some production traffic had moved to a deployment that failed.
	HadTraffic bool
}

// EndKind is how a way back ended.
type EndKind int

const (
	Restored EndKind = iota
	UnderWay
	// Left means that the Mode allowed no revert, and that AWS began none.
	Left
	NoTarget
	NotStarted
	// TargetFailed means that the way back began and failed. Elsewhere means that AWS took another.
	TargetFailed
	Elsewhere
	Superseded
	// Abandoned means that we stopped looking, and AWS carries on.
	Abandoned
	Unknown
)

// End is an EndKind and its cause.
type End struct {
	Kind  EndKind
	Cause verdict.Cause
	// Changed means that a deployment or a stop was needed, beyond a rollback that AWS had begun.
	Changed bool
}

func (s State) last() Attempt {
	if len(s.Attempts) == 0 {
		return Attempt{}
	}
	return s.Attempts[len(s.Attempts)-1]
}

// tried reports whether an action on a deployment has had its answer.
func (s State) tried(action Action, deployment string) bool {
	return slices.ContainsFunc(s.Attempts, func(a Attempt) bool {
		return a.Action == action && a.Deployment == deployment && a.Result != Retry && a.Result != Uncertain
	})
}

func (s State) count(match func(Attempt) bool) (n int) {
	for _, attempt := range s.Attempts {
		if match(attempt) {
			n++
		}
	}
	return n
}

// inARow counts the last attempts that had this result.
func (s State) inARow(result Result) (n int) {
	for n < len(s.Attempts) && s.Attempts[len(s.Attempts)-1-n].Result == result {
		n++
	}
	return n
}

// HeadsBack reports whether the service is on its way to the target, or has arrived.
func (s LastLook) HeadsBack() bool {
	return s.Restored || (s.Deployment != nil && s.Deployment.ToTarget)
}

// MayBeOurs reports whether a deployment that has followed the expected one may be our own revert,
// whose reply was lost.
func (s State) MayBeOurs() bool {
	d, blocker := s.Service.Deployment, s.Service.Blocker
	return s.mayHaveDeployed() && (d.Phase == verdict.Replaced || (blocker != nil && blocker.ID != d.ID))
}

// MayPin reports whether we have deployed the target by its tags, so that a pinned copy is still to try.
func (s State) MayPin() bool { return s.Target.Checked && !s.Target.Moved && s.redeployed() }

func (s State) redeployed() bool {
	return s.count(func(a Attempt) bool { return a.Action == Redeploy && (a.Result == Succeeded || a.Result == Uncertain) }) > 0
}

// Goal fits the goal of the way back to the step that follows it.
func (s State) Goal(goal verdict.Goal, action Action) verdict.Goal {
	if action == FollowRollback {
		goal.Serving = !s.AwaitsDrain
		goal.Watch = cmp.Or(goal.Watch, new(time.Duration)) // tasks that have served need none
	} else if s.Automatic {
		goal.Serving = false // until ECS completes this deployment, its own rollback would lead to the bad release
	}
	return goal
}

// Followed tells how a deployment or rollback that was followed has ended. last is the last look at it.
func Followed(action Action, v verdict.Verdict, last verdict.Observation) Attempt {
	attempt := Attempt{Result: Failed, Cause: v.Cause, HadTraffic: last.Shifting}
	switch {
	case v.Kind == verdict.Done:
		attempt.Result = Succeeded
	case v.Kind == verdict.Superseded:
		attempt.Result = Replaced
	case v.Kind == verdict.StillPaused:
		attempt.Cause.Text = cmp.Or(v.Cause.Text, "it is paused")
	case v.Cause.Kind == verdict.Unreadable:
		attempt.Result = Unreadable
	case action == FollowRollback && (last.Phase == verdict.Stopped || last.Phase == verdict.Unseen):
		attempt.Result = GaveUp
	}
	return attempt
}

// mayHaveDeployed reports whether a write of ours may have started a deployment that we have not seen.
func (s State) mayHaveDeployed() bool {
	for _, attempt := range slices.Backward(s.Attempts) {
		if attempt.Action == Follow {
			return false
		}
		if attempt.Action == Redeploy && attempt.Result == Uncertain {
			return true
		}
	}
	return false
}
