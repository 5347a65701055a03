package start

import "github.com/ecsdeploy/ecsdeploy/internal/decide/history"

// Starter says which build started a deployment.
type Starter int

const (
	// Untagged means that the revision's tags name no build.
	Untagged Starter = iota
	ThisBuild
	OtherBuild
)

// Abort is how an abort was asked for.
type Abort struct {
	// Named means that it names the deployment, and so may undo one that has passed and is still in flight.
	Named bool
	// ThisBuild means that it may undo only what its own build started.
	ThisBuild bool
	Starter   Starter
	// Unfinished means that another service of the same release is in flight or has yet to start, so that it has not passed.
	Unfinished bool
	// Until is when that build counts a release as done: serving, stable, finished, or "" for stable.
	Until string
}

// Undoing is what an abort does.
type Undoing int

const (
	LeavePassed Undoing = iota
	UndoInFlight
	// UndoFinished undoes a deployment that AWS has completed, and whose job never ended its checks.
	UndoFinished
	FollowRevert
	AlreadyUndone
	NotOfThisBuild
	StarterUnknown
)

// Undoes reports whether the release is taken back.
func (u Undoing) Undoes() bool { return u == UndoInFlight || u == UndoFinished }

// Decide never undoes a release that has passed, unless the abort names it. checking means that the load
// balancer has yet to say whether the tasks with the traffic are healthy.
func (a Abort) Decide(finding Finding, h history.History, checking bool) Undoing {
	undoing := a.whoeverStarted(finding, h, checking)
	switch {
	case !a.ThisBuild || a.Starter == ThisBuild:
		return undoing
	case a.Starter == Untagged && undoing == UndoInFlight:
		return StarterUnknown
	}
	return NotOfThisBuild
}

func (a Abort) whoeverStarted(finding Finding, h history.History, checking bool) Undoing {
	serving := h.Serving()
	switch finding {
	case Undone:
		return AlreadyUndone
	case BeingReverted:
		return FollowRevert
	case Served:
		// An older release may be another job's, and is for rollback to undo.
		unjudged := serving != nil && serving.Judgement == history.Unjudged && (h.JustFinished() || a.Named || a.ThisBuild)
		if unjudged || a.Unfinished {
			return UndoFinished
		}
		return LeavePassed
	}
	if !a.Named && !a.Unfinished && a.isDone(h) && !checking && serving != nil && serving.Good() && !serving.Latest.Down {
		return LeavePassed
	}
	return UndoInFlight
}

// isDone reports whether the deployment in flight is as far as its job waits for. Another job's may have
// waited only until its tasks served.
func (a Abort) isDone(h history.History) bool {
	switch f := h.InFlight; {
	case f == nil || f.Paused || f.Stopped() || (a.ThisBuild && a.Until == "finished"):
		return false
	default:
		return f.Moved || (f.Drained && (!a.ThisBuild || a.Until == "serving"))
	}
}
