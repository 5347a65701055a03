package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func applyWith(w *simtest.World, tag string, judging deploy.Judging) deploy.Result {
	deployer := deploy.New(w.Cloud.Config(), deploy.Options{})
	plan, err := deployer.Plan(w.Context(), deploy.Request{Target: deploy.Target{Cluster: "shop", Service: "web"}, Revision: w.Register(tag), Judging: judging})
	w.Must(err)
	return deployer.Apply(w.Context(), plan)
}

func expectOneBatchIn15s(w *simtest.World, calls []sim.Call) {
	w.Helper()
	for i := 1; i < len(calls); i++ {
		w.Expect(calls[i].At.Sub(calls[i-1].At) > 14*time.Second, "reads of metrics at %s and %s", calls[i-1].At, calls[i].At)
	}
	w.Expect(len(calls) > 10, "only %d reads of metrics", len(calls))
}

func TestAPlainDeployJudgesTraffic(t *testing.T) {
	playBusy(t, simtest.EveryController, []simtest.Scenario{
		{Name: "half of the requests get a 500", Then: func(w *simtest.World) {
			w.Deploy("2-errors").RevertedTo("1").Because("5xx", "old 0.2% of")
		}},
		{Name: "half get no answer", Then: func(w *simtest.World) {
			w.Deploy("2-hang").RevertedTo("1").Because("no answer")
		}},
		{Name: "answers take ten times as long", Then: func(w *simtest.World) {
			w.Deploy("2-laggy").RevertedTo("1").Because("too slow", "800 ms (was 80)")
		}},
		{Name: "a healthy release passes early, and says how long that takes", Then: func(w *simtest.World) {
			e := w.Deploy("2").Released("2").WarnsOfNothing().Says("about 6 minutes", "passed: 0.2% (was 0.2%)")
			e.EndsWithin(6*time.Minute+30*time.Second, e.Deployment().ServingAt)
			expectOneBatchIn15s(w, e.CallsTo("GetMetricData")[1:])
		}},
		{Name: "so does one that warms up", On: simtest.On(simtest.ECSBlueGreen), Then: func(w *simtest.World) {
			w.Deploy("2-warmup").Released("2-warmup").WarnsOfNothing()
		}},
		{Name: "a watch of 60s cuts nothing short, and a longer one goes on judging", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--watch 60s").RevertedTo("1")
			w.Cloud.After(10*time.Minute, func() { w.Cloud.SetErrorRate(w.Image("3"), 0.5) })
			w.Deploy("3", "--watch 15m").RevertedTo("1").Because("5xx")
		}},
		{Name: "a retry is not excused by the errors of its own first try", Then: func(w *simtest.World) {
			w.Deploy("2-errors").RevertedTo("1")
			w.Deploy("2-errors").RevertedTo("1").Because("old 0.2% of")
		}},
		{Name: "a long canary is judged as it goes, and adds no wait", On: simtest.On(simtest.ECSCanary), Given: func(w *simtest.World) { w.Spec.StepMinutes = 15 },
			Then: func(w *simtest.World) {
				w.Expect(w.Deploy("2-hang", "--watch 0").RevertedTo("1").Deployment().ServingAt.IsZero(), "the canary got all the traffic")
				w.Settle()
				e := w.Deploy("3").Released("3").Says("passed")
				e.EndsWithin(30*time.Second, e.Deployment().ServingAt)
			}},
		{Name: "a worker that dies after 80s", On: simtest.On(simtest.Rolling), Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Deploy("2-crash-late").RevertedTo("1").Because("exited")
			e := w.Deploy("3").Released("3").Says("stay up for 2m")
			e.EndsWithin(3*time.Minute, e.Began)
			w.Expect(time.Since(e.Began) > 2*time.Minute, "it did not wait")
		}},
		{Name: "wait sees a crash loop between two crashes", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Deploy("2-crash-late", "--no-wait").Started()
			time.Sleep(5 * time.Minute)
			w.Await(func(t sim.Truth) bool { return t.Whole && !t.InFlight })
			w.Run("wait").NeedsAttention().Because("exited")
		}},
	})
}

func TestAnUnaskedCheckDoesNoHarm(t *testing.T) {
	quick := func(e *simtest.Ending) { e.EndsWithin(2*time.Minute, e.Began) }
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a quiet service waits for nothing", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 1})
			e := w.Deploy("2").Released("2").WarnsOfNothing().Says("too little traffic")
			w.Expect(len(e.CallsTo("GetMetricData")) == 1, "it went on reading metrics")
			quick(e)
		}},
		{Name: "nor does one that asks for speed, nor a way back", Then: func(w *simtest.World) {
			for i, flag := range []string{"--watch 0", "--until serving", "--hotswap"} {
				quick(w.Deploy(string(rune('2'+i)), flag).Exits(0).DidNotPass("errors"))
				w.Settle()
			}
			quick(w.Run("rollback").Released("3"))
		}},
		{Name: "gRPC is not judged", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, GRPC: true})
			quick(w.Deploy("2-errors").Released("2-errors").DidNotPass("errors"))
			quick(w.Deploy("3", "--judge-5xx").Released("3").WarnsOnce("gRPC"))
		}},
		{Name: "a denial is one line", Then: func(w *simtest.World) {
			w.Cloud.Deny("cloudwatch:GetMetricData")
			quick(w.Deploy("2").Released("2").WarnsOnce("cloudwatch:GetMetricData"))
		}},
		{Name: "metrics that become unreadable fail nothing", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "GetMetricData", Kind: sim.ServerError, From: time.Minute})
			w.Deploy("2").Released("2").Warns("not judged by errors")
		}},
		{Name: "the timeout keeps a release that shows no sign of failure", Then: func(w *simtest.World) {
			e := w.Deploy("2", "--timeout 3m").Released("2").WarnsOnce("the release stays")
			e.EndsWithin(3*time.Minute+10*time.Second, e.Began)
			w.Settle()
			w.Cloud.SetErrorRate(w.Image("3"), 0.05)
			w.Deploy("3", "--timeout 6m").RevertedTo("2").Because("5xx")
		}},
		{Name: "the wait for uptime puts off no timeout for ever", Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			e := w.Deploy("2-crash-late", "--max-failed-tasks 0 --timeout 5m")
			e.EndsWithin(15*time.Minute, e.Began)
		}},
		{Name: "a fix to a failing release is not reverted for being slower", Then: func(w *simtest.World) {
			w.History("1-errors")
			w.Deploy("2-laggy").Released("2-laggy").WarnsOnce("the old release was failing")
		}},
		{Name: "nor is one that overrides a hold", Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--override-hold").Released("2-errors").WarnsOnce("got a 5xx").Warns("only warns")
		}},
		{Name: "nor one whose check only warns", Then: func(w *simtest.World) {
			result := applyWith(w, "2-laggy", deploy.Judging{WarnOnly: []string{"latency"}})
			w.Expect(result.Outcome == deploy.Released && strings.Contains(strings.Join(result.Warnings, ""), "too slow"), "the result is %+v", result)
		}},
		{Name: "WebSockets beside a neighbour that hangs fail nothing", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, Streams: 0.3})
			neighbour := w.Cloud.AddService(sim.ServiceSpec{Name: "other"})
			neighbour.SetLoad(sim.Busy)
			_, err := neighbour.Deploy(w.Register("hang"))
			w.Must(err)
			w.Deploy("2").Released("2").WarnsOfNothing().Says("passed")
		}},
		{Name: "clients that give up first are a warning, and no pass", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 200, Impatient: true})
			w.Deploy("2-hang").Released("2-hang").WarnsOnce("no answer").DidNotPass("errors")
		}},
		{Name: "a fleet shares one batch", Fleet: []string{"api", "cart", "web"}, Then: func(w *simtest.World) {
			calls := w.Run("deploy").Exits(0).CallsTo("GetMetricData")
			for len(calls) > 1 && calls[1].At.Sub(calls[0].At) < time.Second {
				calls = calls[1:] // the plans' reads
			}
			expectOneBatchIn15s(w, calls)
		}},
	})
}
