package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// expectChecks compares all of a result's checks, as in "tasks=passed logs=warned".
func expectChecks(w *simtest.World, e *simtest.Ending, want string) *simtest.Ending {
	w.Helper()
	var got []string
	for _, check := range e.Service().Checks {
		got = append(got, check.Name+"="+check.Status)
	}
	w.Expect(strings.Join(got, " ") == want, "the checks are %+v, want %s", e.Service().Checks, want)
	return e
}

func TestTheCheckOnLogs(t *testing.T) {
	logs := func(w *simtest.World, e *simtest.Ending, want string) *simtest.Ending {
		w.Helper()
		w.Expect(e.Check("logs") == want, "the checks are %+v, want logs %s", e.Service().Checks, want)
		return e
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a new kind of error warns, once", On: simtest.EveryController, Then: func(w *simtest.World) {
			logs(w, w.Deploy("2-noisy").Released("2-noisy"), "warned").WarnsOnce("1 kind of error").Says("app | ERROR the cache refused", "warned: logs")
			w.Settle()
			logs(w, w.Deploy("3-noisy").Released("3-noisy"), "passed").WarnsOfNothing()
		}},
		{Name: "the new lines are the cause of a failure by traffic", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.History("1-noisy")
			w.Web.SetLoad(sim.Busy)
			w.Settle()
			for range 2 { // the first try's lines do not excuse the second's
				e := w.Deploy("2-noisy-errors").RevertedTo("1-noisy").Because("5xx", `new in the log of app | ERROR request`, `"discount" does not exist`)
				logs(w, e, "warned").NeverSays("the cache")
			}
		}},
		{Name: "a secret in them is masked", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Busy)
			w.AddToApp(`"environment": [{"name": "DB_PASSWORD", "value": "discount"}]`)
			w.Deploy("2-errors").RevertedTo("1").Because(`column "***"`).NeverSays("discount")
		}},
		{Name: "a clean log takes one search", Then: func(w *simtest.World) {
			calls := logs(w, w.Deploy("2").Released("2"), "passed").CallsTo("FilterLogEvents")
			w.Expect(len(calls) == 1 || len(calls) == 2, "%d calls, of which one may be for an empty page", len(calls))
		}},
		{Name: "a denial names the grant", Then: func(w *simtest.World) {
			w.Cloud.Deny("logs:FilterLogEvents")
			logs(w, w.Deploy("2-noisy").Released("2-noisy"), "not-judged").WarnsOnce("logs:FilterLogEvents is denied")
		}},
		{Name: "the policy that iam-policy prints has it", Then: func(w *simtest.World) {
			enforceOwnPolicy(w, "--base current")
			logs(w, w.Run("deploy --base current --image shop/web:2-noisy").Released("2-noisy"), "warned")
		}},
		{Name: "another driver is not judged", Then: func(w *simtest.World) {
			unlogged, _, found := strings.Cut(simtest.Template, `"logConfiguration"`)
			w.Expect(found, "the template has no logConfiguration")
			w.File("web.json", unlogged+`"cpu": 0}]}`)
			e := logs(w, w.Deploy("2-noisy").Released("2-noisy"), "not-judged").WarnsOfNothing()
			w.Expect(len(e.CallsTo("FilterLogEvents")) == 0, "it searched")
		}},
		{Name: "haste and a way back search nothing", Then: func(w *simtest.World) {
			for _, e := range []*simtest.Ending{w.Deploy("2-noisy", "--watch 0").Released("2-noisy"), w.Run("rollback").Released("1")} {
				w.Expect(len(e.DidNotPass("logs").CallsTo("FilterLogEvents")) == 0, "it searched")
			}
		}},
		{Name: "a search that hangs is given up", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "FilterLogEvents", Kind: sim.Hang})
			e := logs(w, w.Deploy("2-noisy").Released("2-noisy"), "not-judged")
			e.EndsWithin(6*time.Second, e.CallsTo("FilterLogEvents")[0].At)
		}},
		{Name: "a fleet's searches do not queue up", Fleet: strings.Fields("a b c d e f g h"), Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "FilterLogEvents", Kind: sim.Hang})
			e := w.Run("deploy").Exits(0)
			calls := e.CallsTo("FilterLogEvents")
			w.Expect(len(calls) == 8, "%d searches", len(calls))
			e.EndsWithin(30*time.Second, calls[0].At)
		}},
	})
}

// namePort gives the service and its template a port named http, with these further fields.
func namePort(w *simtest.World, fields string) {
	w.Edit(`{"containerPort": 8080}`, `{"name": "http", `+fields+`"containerPort": 8080}`)
	if w.Spec.Express {
		w.File("web.json", strings.Replace(w.Read("web.json"), `"name": "app"`, `"name": "Main"`, 1))
	}
	w.Spec.TaskDefinition = w.Cloud.RegisterJSON(strings.Replace(w.Read("web.json"), "IMAGE", w.Image("1"), 1))
}

func TestJudgingServiceConnect(t *testing.T) {
	speaking := func(protocol string) func(*simtest.World) {
		return func(w *simtest.World) {
			w.Spec.NoLoadBalancer, w.Spec.ServiceConnectPort = true, "http"
			namePort(w, protocol)
		}
	}
	const http, unjudged = `"appProtocol": "http", `, "tasks=passed errors=not-judged latency=not-judged logs=warned"
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "errors and latency are judged", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Given: speaking(http), Then: func(w *simtest.World) {
			w.Deploy("2-errors").RevertedTo("1").Because("5xx")
			w.Settle()
			w.Deploy("3-laggy").RevertedTo("1").Because("800 ms (was 80)")
			w.Settle()
			w.Deploy("4", "--judge-5xx").Released("4").Says("errors 0.2% (was 0.2%); latency 80 ms (was 80)")
		}},
		{Name: "not with TCP", Given: speaking(""), Then: func(w *simtest.World) {
			expectChecks(w, w.Deploy("2-errors").Released("2-errors"), unjudged)
		}},
		{Name: "nor with gRPC", Given: speaking(`"appProtocol": "grpc", `), Then: func(w *simtest.World) {
			expectChecks(w, w.Deploy("2-errors").Released("2-errors"), unjudged).Prints("gRPC")
		}},
		{Name: "nor under a name that another cluster uses", Given: speaking(http), Then: func(w *simtest.World) {
			staging := w.Spec
			staging.Cluster = "staging"
			w.Cloud.AddService(staging).SetLoad(sim.Busy)
			w.Settle()
			expectChecks(w, w.Deploy("2-errors").Released("2-errors"), unjudged).Prints("another service answers")
		}},
	})
}

func TestTargetGroupsThatECSManages(t *testing.T) {
	canary := sim.ServiceSpec{Express: true, Strategy: sim.Canary, StepPercent: 5, StepMinutes: 3, BakeMinutes: 3, UnlistedGroups: true}
	unresolved := canary
	unresolved.UnresolvedGroups = true
	gateway := simtest.Controller{Name: "gateway", Spec: sim.ServiceSpec{GatewayPort: "http", UnlistedGroups: true}}
	named := func(w *simtest.World) { namePort(w, "") }
	playBusy(t, simtest.On(
		gateway,
		simtest.Controller{Name: "listed gateway", Spec: sim.ServiceSpec{GatewayPort: "http"}},
		simtest.Controller{Name: "blue-green gateway", Spec: sim.ServiceSpec{GatewayPort: "http", Strategy: sim.BlueGreen, UnlistedGroups: true, UnresolvedGroups: true}},
		simtest.Controller{Name: "Express", Spec: canary},
		simtest.Controller{Name: "unresolved Express", Spec: unresolved},
	), []simtest.Scenario{
		{Name: "their traffic is judged", Given: named, Then: func(w *simtest.World) {
			w.Deploy("2-errors").RevertedTo("1").Because("5xx")
			w.Settle()
			expectChecks(w, w.Deploy("3").Released("3"), "tasks=passed errors=passed latency=passed logs=passed").NeverSays("stay up for")
		}},
		{Name: "tasks that fail their checks do not serve", On: simtest.On(gateway), Given: func(w *simtest.World) {
			w.Spec.GracePeriodSeconds, w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent = 300, sim.None, 100
			named(w)
		}, Then: func(w *simtest.World) {
			w.Deploy("2-unhealthy", "--until serving").RevertedTo("1")
		}},
		{Name: "a worker does without the grant", On: simtest.On(simtest.Rolling), Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Cloud.Deny("ecs:DescribeServiceRevisions")
			w.Deploy("2").Released("2").Says("stay up for").NeverSays("not judged by")
		}},
	})
}
