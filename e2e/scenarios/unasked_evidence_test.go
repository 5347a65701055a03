package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestWhoseErrorsTheyAre(t *testing.T) {
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "resets during a long drain are the release's", Timings: sim.Timings{Drain: 300 * time.Second}, Then: func(w *simtest.World) {
			w.Deploy("2-resets").RevertedTo("1").Because("no answer")
		}},
		{Name: "those of old tasks that stop are not", Given: tenTasksInWaves, Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, CutAtStop: 1000})
			w.Deploy("2").Released("2").WarnsOfNothing().Says("passed")
		}},
		{Name: "nor are errors that leave with the old tasks", Given: tenTasksInWaves, Then: func(w *simtest.World) {
			w.Cloud.After(time.Minute, func() { w.Cloud.SetErrorRate(w.Image("1"), 0.5) })
			w.Deploy("2").Released("2")
		}},
		{Name: "a slower fix to a release that has just broken stays", On: simtest.On(simtest.Rolling, simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--watch 0").Released("2-errors")
			w.Deploy("3-laggy").Released("3-laggy").WarnsOnce("the old release was failing")
		}},
		{Name: "as does one to a release on which clients gave up", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, Impatient: true})
			w.History("1-hang")
			w.Settle()
			w.Deploy("2-laggy").Released("2-laggy").WarnsOnce("the old release was failing")
		}},
		{Name: "WebSockets beside a neighbour that has long hung are no fault, and hide none", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, Streams: 0.3})
			neighbour := w.Cloud.AddService(sim.ServiceSpec{Name: "other"})
			neighbour.SetLoad(sim.Busy)
			_, err := neighbour.Deploy(w.Register("hang"))
			w.Must(err)
			w.Settle()
			w.Run("status").Exits(0).Has("services.0.state", "stable")
			w.Deploy("2-errors").RevertedTo("1")
		}},
	})
}

func tenTasksInWaves(w *simtest.World) { w.Spec.Desired, w.Spec.MaximumPercent = 10, 120 }

func TestAWaitForUnaskedChecksThatIsDisturbed(t *testing.T) {
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "by throttling at the start still judges", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "GetMetricData", Kind: sim.Throttle, Until: 10 * time.Second})
			w.Deploy("2-errors").RevertedTo("1")
		}},
		{Name: "by an outage of ECS keeps the release", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "DescribeServices", Kind: sim.ServerError, From: 3 * time.Minute, Until: 9 * time.Minute})
			w.Deploy("2").Released("2").Warns("the release stays")
		}},
		{Name: "by the timeout goes on for requests that hang", Then: func(w *simtest.World) {
			w.Deploy("2-hang", "--timeout 4m").RevertedTo("1").Because("no answer")
		}},
		{Name: "by a signal goes by errors that have yet to settle", Then: func(w *simtest.World) {
			w.Cloud.SetErrorRate(w.Image("2"), 0.25)
			w.StartDeploy("2").After(3*time.Minute + 50*time.Second).Interrupt().Wait().RevertedTo("1")
		}},
		{Name: "by its own end warns of errors that still rise", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 1.4})
			w.Cloud.After(8*time.Minute+30*time.Second, func() { w.Cloud.SetErrorRate(w.Image("2"), 0.25) })
			w.Deploy("2").Released("2").Warns("still rising")
		}},
	})
}

func TestAReleaseWhoseUnaskedChecksNeverFinished(t *testing.T) {
	kill := func(w *simtest.World, job *simtest.Job) {
		w.Await(simtest.AllTraffic)
		job.After(75 * time.Second).Kill()
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "is no measure for its rerun", On: simtest.EveryController, Then: func(w *simtest.World) {
			kill(w, w.StartDeploy("2-errors"))
			time.Sleep(10 * time.Minute)
			w.Deploy("2-errors", "--skip-unchanged").RevertedTo("1").Because("old 0.2% of")
		}},
		{Name: "also if it was a registered revision, and a signal ended the wait", Then: func(w *simtest.World) {
			const line = "deploy --revision web:2"
			w.Deploy("2-laggy", "--watch 0").Released("2-laggy")
			w.Run("rollback").Released("1")
			w.Settle()
			w.Start(line).After(2 * time.Minute).Interrupt().Wait().Released("2-laggy")
			w.Run(line).RevertedTo("1").Because("too slow")
		}},
		{Name: "or had checks that were asked for too", Then: func(w *simtest.World) {
			w.StartDeploy("2-laggy", "--watch 10s").After(2 * time.Minute).Interrupt().Wait().Released("2-laggy")
			w.Deploy("2-laggy").RevertedTo("1").Because("too slow")
		}},
		{Name: "or is a worker", Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.StartDeploy("2-crash-late").After(95 * time.Second).Kill()
			w.Deploy("2-crash-late").RevertedTo("1")
		}},
		{Name: "is good for a rollback", Then: func(w *simtest.World) {
			kill(w, w.StartDeploy("2"))
			w.Deploy("3", "--watch 0").Released("3")
			w.Run("rollback").Released("2").WarnsOfNothing()
		}},
		{Name: "is confirmed by a rerun that passes", Then: func(w *simtest.World) {
			kill(w, w.StartDeploy("2"))
			w.Deploy("2", "--skip-unchanged").Released("2").Says("passed")
			w.Deploy("2", "--skip-unchanged").Unchanged("2")
		}},
		{Name: "costs a quiet service no call", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 1})
			w.Expect(len(w.Deploy("2").Released("2").CallsTo("TagResource")) == 0, "it tagged the revision")
		}},
	})
}
