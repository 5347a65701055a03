package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestABlueGreenReleaseIsJudgedWithoutItsServiceRevision(t *testing.T) {
	playBusy(t, simtest.On(simtest.ECSBlueGreen), []simtest.Scenario{
		{Name: "by the group that holds its tasks", Then: func(w *simtest.World) {
			w.Cloud.Deny("ecs:DescribeServiceRevisions")
			w.Deploy("2-laggy").RevertedTo("1").Because("too slow")
			w.Settle()
			w.Deploy("3").Released("3").Says("errors 0.2% (was 0.2%)")
		}},
	})
}

func TestTheReleaseAfterOneWhoseChecksNeverFinished(t *testing.T) {
	kill := func(w *simtest.World, tag string) {
		job := w.StartDeploy(tag)
		w.Await(simtest.AllTraffic)
		job.After(75 * time.Second).Kill()
		time.Sleep(70 * time.Minute)
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "does not pass by being as slow", On: simtest.EveryController, Then: func(w *simtest.World) {
			kill(w, "2-laggy")
			w.Deploy("3-laggy").Released("3-laggy").DidNotPass("latency").Warns("never finished")
		}},
		{Name: "nor by failing as often, even after two", Then: func(w *simtest.World) {
			for _, tag := range []string{"2", "3", "4"} {
				w.Cloud.SetErrorRate(w.Image(tag), 0.05)
			}
			kill(w, "2")
			kill(w, "3")
			w.Deploy("4").Released("4").DidNotPass("errors").Warns("never finished").NeverSays("passed:")
		}},
		{Name: "is reverted if it is worse", Then: func(w *simtest.World) {
			kill(w, "2")
			w.Deploy("3-laggy").RevertedTo("2")
		}},
		{Name: "passes if it is the fix", On: simtest.EveryController, Then: func(w *simtest.World) {
			kill(w, "2-laggy")
			e := w.Deploy("3").Released("3").WarnsOfNothing()
			w.Expect(e.Check("errors") == "passed" && e.Check("latency") == "passed", "the checks are %+v", e.Service().Checks)
		}},
		{Name: "is compared with that one alone once it has served for a day", Then: func(w *simtest.World) {
			kill(w, "2-laggy")
			time.Sleep(23 * time.Hour)
			w.Deploy("3-laggy").Released("3-laggy").WarnsOfNothing()
		}},
	})
}

func TestAHangBehindServiceConnect(t *testing.T) {
	connect := func(w *simtest.World) {
		w.Spec.NoLoadBalancer, w.Spec.ServiceConnectPort = true, "http"
		namePort(w, `"appProtocol": "http", `)
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "warns, and does not pass", Given: connect, Then: func(w *simtest.World) {
			w.Deploy("2-hang").Released("2-hang").DidNotPass("errors").Warns("fewer answers")
		}},
		{Name: "is not seen in a gap that the old release had too", Given: connect, Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, Streams: 0.5})
			w.Settle()
			w.Deploy("2").Released("2").NeverSays("fewer answers").Says("passed:")
		}},
	})
}
