package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestRival(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.ECSBlueGreen), []simtest.Scenario{
		{Name: "that replaces ours is left alone", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Rival("3")
			job.Wait().Superseded().Because("web:3").WritesOnly(simtest.Register, "UpdateService")
			w.EndsUpOn("3")
		}},
		{Name: "that deploys the previous revision is no rollback of AWS's", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			_, err := w.Web.Deploy("web:1")
			w.Must(err)
			job.Wait().Superseded().WritesOnly(simtest.Register, "UpdateService")
		}},
		{Name: "that lands just before the revert is left alone", Then: func(w *simtest.World) {
			landed := false
			w.Cloud.AfterCall(func(c sim.Call) {
				if !landed && c.Op == "DescribeTasks" && len(w.Web.Truth().Last().Failures) > 0 {
					landed = true
					w.Rival("3")
				}
			})
			e := w.Deploy("2-missing").Superseded()
			w.Expect(len(e.Writes()) == 2+len(e.CallsTo("TagResource")), "it wrote %v", e.Writes())
			w.EndsUpOn("3")
		}},
		{Name: "that lands while the revert is throttled is left alone", Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			w.WithSteps("verify: [{shell: fail}]", func(string) {
				time.Sleep(3 * time.Minute)
				w.Cloud.Inject(sim.Fault{Kind: sim.Throttle, Op: "UpdateService", Until: 20 * time.Second})
				w.Cloud.After(10*time.Second, func() { w.Rival("3") })
			})
			w.Deploy("2").Superseded().WritesOnly(simtest.Register, "UpdateService", simtest.TagRevision)
			w.EndsUpOn("3")
		}},
		{Name: "that lands just before a signal is left alone", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Rival("3")
			job.Interrupt()
			job.Wait().Superseded().WritesOnly(simtest.Register, "UpdateService")
			w.EndsUpOn("3")
		}},
		{Name: "that lands during the watch is left alone", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-crash-late", "--watch 30m --max-failed-tasks 20")
			w.Await(simtest.AllTraffic)
			time.Sleep(55 * time.Second)
			w.Rival("3")
			job.Wait().Superseded().WritesOnly(simtest.Register, "UpdateService")
			w.EndsUpOn("3")
		}},
		{Name: "that lands during our revert is left alone", On: simtest.On(simtest.Rolling), Given: func(w *simtest.World) { w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent = 50, 100 },
			Then: func(w *simtest.World) {
				job := w.StartDeploy("2-crash")
				w.Await(simtest.RollingBack)
				w.Rival("3")
				job.Wait().Superseded()
				w.EndsUpOn("3")
			},
		},
		{Name: "that stops ours and deploys between two looks is left alone", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Cloud.Inject(sim.Fault{Kind: sim.Throttle})
			w.Must(w.Web.Stop(true))
			w.Await(simtest.AtRest)
			w.Rival("3")
			w.Await(simtest.Launching)
			w.Cloud.ClearFaults()
			job.Wait().Superseded().WritesOnly(simtest.Register, "CreateDeployment")
			w.EndsUpOn("3")
		}},
		{Name: "in flight at the start is not the previous revision", Then: func(w *simtest.World) {
			w.Rival("2-slow")
			w.Await(simtest.Launching)
			w.Deploy("3-crash").RevertedTo("1").From("web:1")
			w.EndsUpOn("1")
		}},
		{Name: "in flight at the start is replaced", Then: func(w *simtest.World) {
			w.Rival("2-crash")
			w.Await(simtest.Launching)
			w.Deploy("3").Released("3").From("web:1")
			rollsBackTo(w, "1")
		}},
		{Name: "that is another job of ours gets its own answer", Then: func(w *simtest.World) {
			first := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Deploy("3").Released("3").From("web:1")
			first.Wait().Superseded()
		}},
		{Name: "that deletes the service ends the wait", On: simtest.EveryController, Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Web.Delete()
			deleted := time.Now()
			job.Wait().NeedsAttention().Because("deleted").EndsWithin(time.Minute, deleted)
		}},
	})
}

func TestRerun(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "attaches to its own release", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2")
			e := w.Deploy("2").Released("2").From("web:1").WritesNothing()
			w.Expect(e.Service().DeploymentID == e.Truth.Last().ID, "it followed %q", e.Service().DeploymentID)
		}},
		{Name: "attaches before any task is launched", Then: func(w *simtest.World) {
			w.KilledIn(simtest.InFlight, "2")
			w.Deploy("2").Released("2").From("web:1").WritesNothing()
		}},
		{Name: "attaches by ARN with --revision", Then: func(w *simtest.World) {
			w.Rival("2")
			w.Run("deploy --revision web:2").Released("2").WritesNothing()
		}},
		{Name: "attaches though tags are denied", Then: func(w *simtest.World) {
			w.Cloud.Deny("ecs:TagResource")
			w.KilledIn(simtest.Launching, "2")
			w.Deploy("2").Released("2").WritesNothing()
		}},
		{Name: "counts failures from the deployment's start", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2-crash")
			time.Sleep(5 * time.Minute)
			e := w.Deploy("2-crash").RevertedTo("1").From("web:1").WritesOnly(w.StopCall())
			e.WritesWithin(5*time.Second, e.Began)
		}},
		{Name: "skips before, and runs verify", Then: func(w *simtest.World) {
			w.WithSteps("before: [{shell: migrate}]\nverify: [{shell: smoke}]", nil)
			w.KilledIn(simtest.Launching, "2")
			w.Deploy("2").Released("2")
			w.Ran("migrate", "smoke")
		}},
		{Name: "of another commit is another release", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2", "--commit aaaaaaa")
			w.Deploy("2", "--commit bbbbbbb").Released("2").OnRevision("web:3")
		}},
		{Name: "of a tag that has moved is another release", Given: simtest.InECR, Then: func(w *simtest.World) {
			w.KilledIn(func(t sim.Truth) bool { return t.Revision(w.Cloud.ARN("web:2")).Running > 0 }, "2")
			pushed := w.Cloud.PushImage(w.Image("2"), sim.Healthy)
			w.Deploy("2").Outcome(0, "released").RunsDigest(pushed)
		}},
		{Name: "follows a revert to its end, then releases afresh", Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.KilledIn(simtest.RollingBack, "2")
			w.Cloud.SetBehaviour(w.Image("2"), sim.Healthy)
			w.Deploy("2").Released("2").From("web:1").WritesOnly(simtest.Register, w.StartCall())
		}},
		{Name: "of a finished release rolls out again", Then: func(w *simtest.World) {
			w.Release("2")
			w.Deploy("2").Released("2").OnRevision("web:3")
		}},
		{Name: "whose verify fails says that previous is the same content", Then: func(w *simtest.World) {
			w.Release("2")
			w.WithSteps("verify: [{shell: fail}]", nil)
			w.Deploy("2").RevertedTo("2").Says("same content", "ecsdeploy rollback").FollowAdvice().Released("1")
		}},
		{Name: "converges after a kill at any of the first calls", Then: func(w *simtest.World) {
			for n := 1; n <= 12; n++ {
				tag, calls := fmt.Sprint("killed-at-", n), len(w.Cloud.Calls())
				var job *simtest.Job
				started := make(chan struct{})
				w.Cloud.AfterCall(func(c sim.Call) {
					if <-started; c.N == calls+n {
						job.Kill()
					}
				})
				job = w.StartDeploy(tag)
				close(started)
				job.Wait()
				w.Deploy(tag).Released(tag)
				w.Settle()
			}
		}},
	})
}
