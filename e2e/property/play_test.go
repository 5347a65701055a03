package property

import (
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// play runs the deploy and the commands that follow it, and gives the outcome that counts.
func (w *world) play() (outcome string, f faults) {
	first := w.deployInTrouble()
	last := first
	if w.struck(kill) {
		// Nobody reads a killed job's exit code. What comes next must converge.
		time.Sleep(w.KilledFor)
		last, f = w.afterKill(first)
	} else {
		f = slices.Concat(each(first, checkSignal), checkDeploy(first))
		if !w.struck(rivalOfPrevious, rivalStop, previousBreaks, alarm, scaleToZero) && w.InFlight == "" {
			f = append(f, w.afterDeploy(first)...)
		}
	}
	return last[0].end.Result().Outcome, append(f, each(first, checkConduct)...)
}

func checkDeploy(runs []*run) faults {
	checks := []func(*run) faults{checkOutcome, checkRelease, checkRevert, checkEnding, checkTime}
	for _, e := range runs[0].Extras {
		if e.Check != nil {
			checks = append(checks, e.Check)
		}
	}
	return each(runs, checks...)
}

func (w *world) afterKill(killed []*run) ([]*run, faults) {
	if len(killed[0].started()) == 0 || w.InFlight != "" {
		w.AfterKill = "deploy" // the others would act on someone else's release
	}
	if w.AfterKill == "deploy" {
		again := w.invoke(w.deployLine())
		return again, checkDeploy(again)
	}
	runs := w.invoke(w.AfterKill)
	if w.excusedBy(killUnseen, runs[0].killIsUnseen()) {
		return runs, nil
	}
	if w.AfterKill == "wait" {
		f := each(runs, checkOutcome, checkRevertByWait, checkWait)
		return runs, append(f, w.rollBackPastIt(killed)...)
	}
	return runs, each(runs, checkOutcome, checkUndo)
}

// checkRevertByWait lets wait leave the other services of a fleet as they are.
func checkRevertByWait(r *run) faults {
	if r.result.Outcome != "reverted" {
		return nil
	}
	return checkRevert(r)
}

func checkWait(r *run) (f faults) {
	killed, found := r.killedRelease()
	if !found || r.end.Code != 0 || (r.lacksHistory() && !r.tagged()) {
		return nil
	}
	undone := r.undoneAt(killed)
	f.addIf(!undone.IsZero() && undone.Before(r.end.Began.Add(-r.blindSpot())), "exit 0 for a release that was reverted")
	verifiedAtPause := killed.ContinuedBy != ""
	unjudged := r.Verify != nil && !r.verified() && !verifiedAtPause && r.result.Serving == killed.TaskDefinition
	f.addIf(unjudged && r.tagged() && !r.says("never judged"), "exit 0 with no word that verify never passed")
	return f
}

// checkUndo is for abort and rollback, once the release has started.
func checkUndo(r *run) (f faults) {
	switch r.end.Code {
	case 0:
		if _, reached := r.killedRelease(); (reached || !r.struck(kill)) && (!r.lacksHistory() || r.tagged()) {
			return r.checkOnPrevious("exit 0")
		}
	case 1:
		finished := r.command == "abort" && r.says("ecsdeploy rollback")
		noRecord := r.lacksHistory() || r.lacksStages() || (r.fleet() && (!r.tagged() || slices.Contains(r.flags, "--revision")))
		f.addIf(!finished && !r.excusedBy(noRecordToUndo, noRecord), "it refused to undo the release")
	default:
		f.addIf(r.code() > 1 && !r.digestsAreLost() && !r.scheduleIsStuck() && (!r.lacksHistory() || r.tagged()), "it ended with exit %d", r.end.Code)
	}
	return f
}

func (w *world) afterDeploy(runs []*run) (f faults) {
	web := runs[0]
	switch outcome := web.end.Result().Outcome; {
	case outcome == "superseded", outcome == "needs-attention" && w.NoRollback:
		return w.rollBackPastIt(runs)
	case w.struck(rival):
	case outcome == "started":
		return w.answerPause()
	case outcome == "reverted" && (!w.fleet() || !w.NoRollback && !w.Detach):
		if w.ThenRollback {
			f = each(w.invoke("rollback"), checkOutcome, checkNothingToUndo)
		}
		time.Sleep(30 * time.Minute)
		return append(f, each(runs, checkStaysRestored)...)
	case outcome == "needs-attention" && w.struck(twoSignals) && !w.fleet() && web.awsFinishesAlone():
		time.Sleep(30 * time.Minute)
		return each(runs, checkStaysRestored)
	case outcome == "released" && w.ThenRollback:
		return w.rollBackTwice()
	}
	return nil
}

// awsFinishesAlone is false where the way back needs more from us than its first call.
func (r *run) awsFinishesAlone() bool {
	time.Sleep(time.Minute)
	r.truth = r.service.Truth()
	ours := r.started()
	stopAccepted := slices.ContainsFunc(r.end.Calls, func(call sim.Call) bool {
		return strings.HasSuffix(call.Op, "Deployment") && strings.HasPrefix(call.Op, "Stop") && call.Applied
	})
	stopCameTooLate := len(ours) == 1 && ours[0].State == sim.Succeeded && stopAccepted
	needsUs := stopCameTooLate || (len(ours) > 1 && r.pauses()) || (r.PreviousInactive && r.Unsure.RollbackRefusesInactive)
	return !r.Detach && !r.NoRollback && len(r.Faults) == 0 && !needsUs
}

func checkStaysRestored(r *run) (f faults) {
	truth := r.service.Truth()
	f.addIf(truth.InFlight && !r.Unsure.ZeroCompletesLate && !r.digestsAreLost(), "a deployment outlived the revert by half an hour")
	wrong := truth.Serving == "" || truth.Serving == r.result.Requested || !runs(truth, truth.Serving, r.previousDigest)
	f.addIf(wrong && !r.digestsAreLost(), "half an hour after the revert, %q serves", truth.Serving)
	return f
}

// checkNothingToUndo is for a rollback that follows a revert, or another rollback.
func checkNothingToUndo(r *run) (f faults) {
	f.addIf(len(r.started()) > 0, "it started a deployment, with nothing to undo")
	mayRefuse := len(r.Denied) > 0 || r.Broken != "" || r.fleet() || r.struck(serverErrors)
	// A rollback may follow a revert that still shows as under way, and so start nothing itself.
	stillShows := r.blindSpot() > staleLag || r.truth.Desired == 0
	followed := stillShows && r.result.Outcome == "released"
	if r.scheduleIsStuck() {
		return f
	}
	f.addIf(r.result.Outcome != "unchanged" && !followed && !r.excusedBy(refusedNoUndo, r.end.Code == 1 && mayRefuse), "it is %s, with nothing to undo", r.result.Outcome)
	return f
}

func (w *world) answerPause() (f faults) {
	if w.Seed%2 == 1 {
		return each(w.invoke("abort"), checkOutcome, checkUndo)
	}
	runs := w.invoke("promote")
	code := runs[0].end.Code
	f.addIf(w.Behaviour.Sound() && code != 0 && !w.lacksStages(), "promote of a healthy release ended with exit %d", code)
	return append(f, each(runs, checkOutcome, checkRelease, checkRevert)...)
}

func (w *world) rollBackTwice() faults {
	time.Sleep(staleLag + time.Duration(w.Seed%3)*4*time.Minute)
	if !w.Behaviour.Sound() && w.Behaviour != sim.CrashLate {
		return nil // it was released only because no task ran, or none could be read
	}
	if w.WholeRelease {
		return w.rollBackWhole()
	}
	first := w.invoke("rollback")
	f := each(first, checkOutcome, checkUndo)
	if first[0].end.Code != 0 {
		return f
	}
	time.Sleep(staleLag)
	second := w.invoke("rollback")
	f.addIf(second[0].end.Code == 0 && second[0].result.Serving != first[0].result.Serving, "a repeated rollback went on to %s", second[0].result.Serving)
	return append(f, each(second, checkNothingToUndo)...)
}

// rollBackPastIt has another tool replace a release whose verify began and never passed. A rollback
// must not return to it.
func (w *world) rollBackPastIt(runs []*run) (f faults) {
	web := runs[0]
	if w.Verify == nil || w.Verify.Task || w.verified() || len(web.started()) == 0 || !w.tagged() {
		return nil
	}
	time.Sleep(30 * time.Minute)
	if web.service.Truth().InFlight {
		return nil
	}
	if !w.struck(rival) {
		web.service.Release(w.cloud.Register(sim.Definition{Family: "web", Image: "shop/web:3"}))
		time.Sleep(time.Minute)
	}
	back := w.invoke("rollback --service web")[0]
	f.addIf(len(back.started()) > 0 && back.truth.Target == web.started()[0].TaskDefinition, "rollback went to a release whose verify never passed")
	return f
}
