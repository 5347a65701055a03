package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func onPlaceholder(w *simtest.World) {
	w.Spec.TaskDefinition = w.Cloud.Register(sim.Definition{Family: "placeholder", Image: w.Image("placeholder")})
}

func TestRevert(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "of a crash is AWS's own stop and roll back", Then: func(w *simtest.World) {
			e := w.Deploy("2-crash").RevertedTo("1").OnRevision("web:1").From("web:1").WritesOnly(simtest.Register, w.StartCall(), w.StopCall()).NeverDips()
			w.Expect(e.Service().Requested == w.Cloud.ARN("web:2"), "requested is %q", e.Service().Requested)
			w.EndsUpOn("1")
		}},
		{Name: "leaves the way free for the fix", Then: func(w *simtest.World) {
			w.Deploy("2-crash").RevertedTo("1")
			w.Deploy("3").Released("3").From("web:1")
		}},
		{Name: "twice in a row", Then: func(w *simtest.World) {
			w.Deploy("2-crash").RevertedTo("1")
			w.Deploy("3-crash").RevertedTo("1").From("web:1")
			w.EndsUpOn("1")
		}},
		{Name: "right after a good release goes to that one", Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			w.Deploy("3-crash").RevertedTo("2").From("web:2")
			w.EndsUpOn("2")
		}},
		{Name: "at the timeout", Then: func(w *simtest.World) {
			e := w.Deploy("2-slow", "--timeout 2m").RevertedTo("1").Because("timed out", "2m")
			e.WritesWithin(5*time.Second, e.Deployment().CreatedAt.Add(2*time.Minute))
			w.EndsUpOn("1")
		}},
		{Name: "by the circuit breaker is followed, and is no success", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Given: simtest.AWSRollsBack, Then: func(w *simtest.World) {
			e := w.Deploy("2-pull-denied", "--max-failed-tasks 0").RevertedTo("1").Because("circuit breaker").WritesOnly(simtest.Register, w.StartCall())
			w.Expect(e.Deployment().StoppedBy == sim.AWS, "stopped by %s", e.Deployment().StoppedBy)
			w.EndsUpOn("1")
		}},
		{Name: "by an alarm is followed, and names it", Given: simtest.Alarmed, Then: func(w *simtest.World) {
			job := w.StartDeploy("2")
			w.Await(simtest.Launching)
			w.Cloud.SetAlarm("errors", true)
			job.Wait().RevertedTo("1").Because("alarm").WritesOnly(simtest.Register, w.StartCall())
			w.EndsUpOn("1")
		}},
		{Name: "races a breaker with the same threshold", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Given: simtest.AWSRollsBack, Then: func(w *simtest.World) {
			e := w.Deploy("2-crash").RevertedTo("1")
			w.Expect(len(e.CallsTo("UpdateService")) == 1, "a second rollback was started")
			w.EndsUpOn("1")
		}},
		{Name: "is ours where the breaker only fails", On: simtest.On(simtest.Rolling), Given: func(w *simtest.World) { w.Spec.Breaker = sim.FailOnly }, Then: func(w *simtest.World) {
			w.Deploy("2-pull-denied", "--max-failed-tasks 0").RevertedTo("1")
			w.EndsUpOn("1")
		}},
		{Name: "by someone who stops the deployment is followed", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Must(w.Web.Stop(true))
			job.Wait().RevertedTo("1").WritesOnly(simtest.Register, w.StartCall())
		}},
		{Name: "goes to what served, not to N-1", Then: func(w *simtest.World) {
			w.Register("never-served")
			w.Deploy("3-crash").RevertedTo("1").From("web:1")
		}},
		{Name: "goes to a placeholder of another family", Given: onPlaceholder, Then: func(w *simtest.World) {
			w.Deploy("2-crash").RevertedTo("placeholder").From("placeholder:1")
			w.Deploy("2").Released("2").From("placeholder:1")
			w.Settle()
			w.Run("rollback").Released("placeholder").OnRevision("placeholder:1")
		}},
		{Name: "goes to an INACTIVE revision, or a copy", Then: func(w *simtest.World) {
			w.Cloud.Deregister("web:1")
			w.Settle()
			w.Deploy("2-crash").RevertedTo("1").From("web:1")
			w.EndsUpOn("1")
		}},
		{Name: "copies a revision that is deregistered meanwhile", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			job := w.StartDeploy("2-crash-late", "--watch 20m --max-failed-tasks 25")
			w.Await(simtest.Launching)
			w.Cloud.Deregister("web:1")
			job.Wait().RevertedTo("1").From("web:1").Says("copy")
			w.EndsUpOn("1")
		}},
		{Name: "that is denied needs attention, and the advice works", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-crash")
			w.Await(simtest.Launching)
			w.Cloud.Deny(w.StartCall(), w.StopCall())
			e := job.Wait().NeedsAttention().Because("exited with code 1", "denied")
			w.Cloud.Deny()
			e.FollowAdvice().Released("1")
			w.EndsUpOn("1")
		}},
		{Name: "to a revision that no longer starts needs attention", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("1"), sim.Crash)
			w.Deploy("2-crash-late", "--watch 5m").NeedsAttention().Because("revert")
			w.Expect(w.Web.Truth().Target == w.Cloud.ARN("web:1"), "the service was left heading for %s", w.Web.Truth().Target)
		}},
		{Name: "is not begun with --no-rollback", Then: func(w *simtest.World) {
			e := w.Deploy("2-crash", "--no-rollback").NeedsAttention().Because("exited with code 1").WritesOnly(simtest.Register, w.StartCall(), "TagResource")
			w.Expect(e.Deployment().State == sim.InProgress, "the deployment is %s", e.Deployment().State)
			e.FollowAdvice().Released("1")
		}},
		{Name: "by AWS exits 3 even with --no-rollback", Given: simtest.Alarmed, Then: func(w *simtest.World) {
			job := w.StartDeploy("2", "--no-rollback")
			w.Await(simtest.Launching)
			w.Cloud.SetAlarm("errors", true)
			job.Wait().RevertedTo("1").WritesOnly(simtest.Register, w.StartCall())
		}},
		{Name: "never comes of a long drain", On: simtest.On(simtest.Rolling), Timings: sim.Timings{Drain: time.Hour}, Then: func(w *simtest.World) {
			w.Deploy("2", "--timeout 5m").Released("2").WarnsOnce("old")
		}},
		{Name: "never comes of a protected worker", On: simtest.On(simtest.Rolling), Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Web.Protect(time.Hour)
			e := w.Deploy("2", "--timeout 5m").Outcome(0, "released").WarnsOnce("old").WritesOnly(simtest.Register, "UpdateService", "TagResource")
			w.Expect(e.Truth.Revision(w.Cloud.ARN("web:2")).Healthy == 2, "the service has %+v", e.Truth.Revisions)
			w.EndsUpOn("2")
		}},
	})
}

func TestMovedTag(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "is reverted to the image that ran", Then: func(w *simtest.World) {
			ran := w.Cloud.Digest(w.Image("1"))
			w.Cloud.PushImage(w.Image("1"), sim.Crash)
			w.Deploy("1").Outcome(3, "reverted").RunsDigest(ran)
			w.EndsUpOn("1")
		}},
		{Name: "is reverted by digest once the old tasks are gone", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			ran := w.Cloud.Digest(w.Image("1"))
			w.Cloud.PushImage(w.Image("1"), sim.CrashLate)
			w.Deploy("1", "--watch 10m --max-failed-tasks 6").Outcome(3, "reverted").RunsDigest(ran)
		}},
		{Name: "is rolled back by digest", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Given: simtest.InECR, Then: func(w *simtest.World) {
			ran := w.Cloud.Digest(w.Image("1"))
			w.Cloud.PushImage(w.Image("1"), sim.Healthy)
			w.Release("1")
			w.Run("rollback").Outcome(0, "released").RunsDigest(ran)
		}},
		{Name: "with no digest on record is owned up to", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.Release("2")
			w.Run("rollback").Released("1").Says("digest")
		}},
	})
}
