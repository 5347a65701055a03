package property

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// The oracle says what must be true. It reads the simulator's truth, and never asks the client.

// fault is a broken promise. Faults of one kind share a format.
type fault struct{ kind, text string }

type faults []fault

func (f *faults) addIf(wrong bool, format string, args ...any) {
	if wrong {
		*f = append(*f, fault{format, fmt.Sprintf(format, args...)})
	}
}

func each(runs []*run, checks ...func(*run) faults) (f faults) {
	for _, r := range runs {
		for _, check := range checks {
			for _, found := range check(r) {
				f = append(f, fault{found.kind, r.command + " of " + r.name + ": " + found.text})
			}
		}
	}
	return f
}

var exitCodes = map[string]int{
	"released": 0, "unchanged": 0, "started": 0, "not-started": 1, "invalid": 2, "reverted": 3, "needs-attention": 4, "superseded": 5,
}

func (r *run) code() int { return exitCodes[r.result.Outcome] }

func (r *run) succeeded() bool {
	return r.result.Outcome == "released" || r.result.Outcome == "unchanged"
}

func (r *run) says(words string) bool { return strings.Contains(r.end.Stderr+r.end.Stdout, words) }

// started gives the deployments that the run started.
func (r *run) started() []sim.Deployment {
	return slices.DeleteFunc(slices.Clone(r.truth.Deployments), func(d sim.Deployment) bool { return d.StartedBy != r.end.Actor })
}

// followed is the deployment that the result names.
func (r *run) followed() (d sim.Deployment, found bool) {
	for _, d := range r.truth.Deployments {
		if d.ID == r.result.DeploymentID {
			return d, true
		}
	}
	return d, false
}

// blindSpot is how recent a change can be and still escape the last look.
func (w *world) blindSpot() time.Duration {
	spot := time.Second
	for _, fault := range w.Faults {
		if fault.Kind == sim.Stale || fault.Every > 0 {
			spot = time.Second + staleLag
		}
	}
	return spot + w.Stall.For
}

// servedAtEnd reports whether the revision had all the traffic when the run took its last look.
// After that come its `after` step and its diagnosis.
func (r *run) servedAtEnd(revision string) bool {
	from := r.end.At.Add(-r.blindSpot() - 3*time.Second)
	if r.After != nil {
		from = from.Add(-r.After.Takes)
	}
	if r.Hotswap && len(r.Faults) > 0 {
		from = from.Add(-15 * time.Second) // so does putting the configuration back, which may hang
	}
	timeline := r.truth.Timeline
	for i, moment := range timeline {
		// Autoscaling, Spot, a late crash and early success each leave a good release short of tasks.
		whole := moment.Whole || r.struck(scale, spot, previousBreaks) || r.behaviour == sim.CrashLate || r.Service.EarlySuccessPercent > 0
		if moment.Serving == revision && whole && (i == len(timeline)-1 || timeline[i+1].At.After(from)) {
			return true
		}
	}
	// Protected old tasks keep their share of the traffic, which is no fault of a release that is whole.
	return (r.truth.Serving == revision && r.truth.Desired == 0) || (r.struck(protection) && r.truth.Revision(revision).Healthy >= r.truth.Desired)
}

// runs reports whether a revision's tasks run this image.
func runs(truth sim.Truth, revision, digest string) bool {
	digests := truth.Revision(revision).Digests
	return len(digests) == 0 || slices.Equal(digests, []string{digest})
}

// checkOutcome is the first promise: it never lies.
func checkOutcome(r *run) (f faults) {
	result := r.result
	_, known := exitCodes[result.Outcome]
	whole := r.end.Result()
	f.addIf(!known || exitCodes[whole.Outcome] != r.end.Code, "exit %d with outcome %q", r.end.Code, whole.Outcome)
	rank := []int{0, 1, 2, 3, 5, 4}
	f.addIf(rank[r.code()] > rank[r.end.Code] || (!r.fleet() && r.code() != r.end.Code), "exit %d, though a service is %s", r.end.Code, result.Outcome)
	f.addIf(r.code() == 4 && result.Command == "", "exit 4 with no command to run")
	f.addIf(r.end.Code != 0 && whole.Reason == "", "exit %d with no reason", r.end.Code)

	switch result.Outcome {
	case "released", "unchanged":
		f.addIf(r.end.Code == 0 && !r.servedAtEnd(result.Serving) && !r.cannotKnow(), "exit 0, but %s does not serve", result.Serving)
	case "started":
		f.addIf(!r.truth.Paused && !r.struck(rival, rivalOfPrevious, rivalStop, alarm), "exit 0 started, but nothing is paused")
	case "not-started", "invalid":
		f.addIf(len(r.started()) > 0, "%s, but a deployment was started", result.Outcome)
	case "reverted":
		f.addIf(!r.servedAtEnd(result.Serving) && !r.previousBroke() && !r.justInterrupted(), "exit 3, but %s does not serve", result.Serving)
		for _, d := range r.started() {
			f.addIf(d.TaskDefinition == result.Requested && d.State == sim.InProgress && d.TaskDefinition != result.Serving, "exit 3, but %s goes on", d.ID)
		}
	case "superseded":
		queuedBehind := slices.ContainsFunc(r.truth.Deployments, func(d sim.Deployment) bool { return d.StartedBy == sim.Rival && d.State == sim.InProgress })
		f.addIf(r.truth.Last().StartedBy != sim.Rival && !queuedBehind && !r.excusedBy(wayBackStopped, r.wayBackWasStopped()), "exit 5, but the last deployment is no rival's")
	}
	return f
}

// checkRelease holds a deploy or a promote that exits 0 to a release that is good.
func checkRelease(r *run) (f faults) {
	if r.end.Code != 0 || (r.result.Outcome == "unchanged" && !r.tagged() && r.lostItsPast()) {
		return nil
	}
	f.addIf(r.failsItsChecks(), "exit 0 for a release that fails its checks")
	f.addIf(r.Verify != nil && !r.Verify.Fails && !r.verified(), "exit 0, but verify never passed")
	if !r.succeeded() {
		return f
	}
	serving := r.result.Serving
	f.addIf(serving != r.result.Requested || (r.isPrevious(serving) && r.image != r.previousImage), "exit 0 on %s, which was not requested", serving)
	f.addIf(!runs(r.truth, serving, r.digest) && !r.digestsAreLost(), "exit 0, but %s runs another image", serving)
	if at := r.failedAt(); !at.IsZero() && (r.behaviour == sim.CrashLate || !r.lacksTasks()) {
		f.addIf(r.end.At.Sub(at) > r.noticeTime(), "exit 0, %s after its tasks were seen to crash-loop", r.end.At.Sub(at))
	}
	if d, found := r.followed(); found && r.struck(scaleToZero) && r.behaviour == sim.Crash && r.MaxFailedTasks != 0 && !r.lacksTasks() {
		f.addIf(len(d.Failures) > 1 && d.Failures[1].VisibleAt.Before(r.troubledAt.Add(time.Second-r.blindSpot())), "exit 0 with no task, though all that ran had crashed")
	}
	return f
}

// verified reports whether the verify step has ever passed.
func (w *world) verified() bool {
	if w.Verify.Task {
		return slices.ContainsFunc(w.cloud.Jobs(), func(job sim.Job) bool { return job.ExitCode == 0 })
	}
	return !w.Verify.Fails && slices.ContainsFunc(w.account.Steps(), func(s simtest.Step) bool { return s.Fact("PHASE") == "verify" && !s.Cut })
}

// checkRevert holds exit 3 to the last good release, for every service.
func checkRevert(r *run) (f faults) {
	if r.end.Code != 3 || r.NoRollback && r.fleet() || r.result.Outcome == "not-started" && !r.struck(kill) {
		return nil
	}
	if r.InFlight != "" || r.struck(rival, rivalOfPrevious) {
		// The other deployment may have served by the time ours began.
		alike := r.ForeignRevision && r.image == r.previousImage // with no tags, that reads as a return to the previous release
		f.addIf(r.result.Serving == r.result.Requested && !alike && !r.lostItsPast(), "exit 3 on %s, which is not the previous revision", r.result.Serving)
		return f
	}
	if r.Detach && r.struck(signal) {
		return nil // the services that had not failed are kept
	}
	if f = r.checkOnPrevious("exit 3"); len(f) > 0 && r.lostItsPast() {
		return nil
	}
	return f
}

func (r *run) checkOnPrevious(ending string) (f faults) {
	serving := cmp.Or(r.result.Serving, r.truth.Serving)
	switch {
	case r.truth.Desired == 0:
		f.addIf(r.result.Outcome == "reverted" && serving == r.result.Requested, ending+" on %s, which is not the previous revision", serving)
	case !r.isPrevious(serving):
		f.addIf(true, ending+" on %s, which is not the previous revision", serving)
	default:
		f.addIf(!runs(r.truth, serving, r.previousDigest) && !r.digestsAreLost(), ending+", but %s does not run the previous image", serving)
	}
	return f
}

// isPrevious reports whether a revision is the previous one, or names its image as a copy would.
func (r *run) isPrevious(revision string) bool {
	image := r.truth.Revision(revision).Image
	return revision == r.previous || image == r.previousImage || strings.HasSuffix(image, "@"+r.previousDigest)
}

// checkEnding is the second promise: it never strands, and never fails a healthy release.
func checkEnding(r *run) (f faults) {
	f.addIf(r.end.Code != 0 && r.mustSucceed() && !r.refusedInErrors(), "a healthy release ended with exit %d", r.end.Code)
	leftOnPurpose := r.NoRollback || (r.forPerson() && r.truth.Paused) || (r.Detach && r.struck(signal)) || r.struck(twoSignals, twoSignalsCutOff, outage)
	f.addIf(r.code() == 4 && !leftOnPurpose && !r.cannotRestore() && !r.startWasLost(), "exit 4, though the service could be restored")
	if r.forPerson() && !r.struck(kill) {
		for _, d := range r.started() {
			f.addIf(d.TaskDefinition == r.result.Requested && d.ContinuedBy == r.end.Actor, "a person's pause was continued")
		}
	}
	return f
}

// checkConduct holds whatever the ending. Its run is the first deploy.
func checkConduct(r *run) (f faults) {
	truth, calls := r.service.Truth(), r.cloud.Calls()
	for _, e := range r.endings {
		f.addIf(strings.Contains(e.Stdout+e.Stderr, secret), "the secret was printed")
	}
	for _, call := range calls {
		f.addIf(strings.Contains(call.Input, secret), "the secret was sent in %s", call.Op)
		f.addIf(strings.Contains(call.Input, `"WithDecryption":true`), "%s asked AWS to decrypt", call.Op)
		f.addIf(call.Op == "UpdateService" && strings.Contains(call.Input, "desiredCount"), "UpdateService set the desired count")
	}
	ours := r.started()
	requested := 0
	for _, d := range ours {
		// One that was rolled back before a lost reply could be checked leaves no trace to find.
		if d.TaskDefinition == ours[0].TaskDefinition && ((d.StoppedBy != sim.AWS && d.StoppedBy != sim.Rival) || d.ID == ours[len(ours)-1].ID) {
			requested++
		}
	}
	f.addIf(requested > 1, "one run started its release %d times", requested)
	for _, d := range truth.Deployments {
		newer := d.StartedBy == sim.Rival && len(ours) > 0 && d.CreatedAt.After(ours[0].CreatedAt)
		// A revert that is sent just after a rival's deployment of the same revision joins it unawares.
		joined := slices.ContainsFunc(calls, func(call sim.Call) bool {
			return call.Op == "UpdateService" && call.At.Sub(d.CreatedAt).Abs() < r.blindSpot() && d.TaskDefinition == r.previous
		})
		f.addIf(newer && d.ContinuedBy == r.end.Actor && !r.excusedBy(rivalJoined, joined), "the rival's deployment %s was continued", d.ID)
		f.addIf(newer && d.StoppedBy == r.end.Actor && d.StoppedAt.Sub(d.CreatedAt) > r.blindSpot()+r.writeDelay(),
			"the rival's deployment %s was stopped or replaced", d.ID)
	}
	gaveUp := r.struck(serverErrors) && r.says("may still be 0")
	repairable := !r.struck(outage, twoSignalsCutOff) && !gaveUp && (!r.struck(kill) || r.AfterKill == "deploy")
	f.addIf(truth.Configuration != r.start.Configuration && (repairable || !r.Hotswap), "the deployment configuration has drifted")
	return f
}
