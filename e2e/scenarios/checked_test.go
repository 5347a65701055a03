package scenarios

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

const allPassed = "tasks=passed errors=passed latency=passed logs=passed"

func TestEveryEndingSaysWhatWasChecked(t *testing.T) {
	none := func(w *simtest.World, e *simtest.Ending) {
		w.Helper()
		expectChecks(w, e, "").NeverSays(" checked  ")
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "released", On: simtest.EveryController, Then: func(w *simtest.World) {
			expectChecks(w, w.Deploy("2").Released("2"), allPassed).Says(" checked  ", "tasks; errors 0.2% (was 0.2%); latency 80 ms (was 80); logs")
		}},
		{Name: "released, and quiet", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 1})
			w.Deploy("2").Released("2").Says("tasks; logs; not judged: errors, latency")
		}},
		{Name: "reverted", Then: func(w *simtest.World) {
			expectChecks(w, w.Deploy("2-crash").RevertedTo("1"), "tasks=failed errors=not-judged latency=not-judged logs=not-judged").Says("failed: tasks; not judged:")
			w.Settle()
			w.Deploy("3-errors").RevertedTo("1").Says("failed: errors; warned: logs")
		}},
		{Name: "left as it failed", Then: func(w *simtest.World) {
			w.Deploy("2-laggy", "--no-rollback").NeedsAttention().Says("failed: latency")
		}},
		{Name: "superseded", Then: func(w *simtest.World) {
			job := w.StartDeploy("2").After(2 * time.Minute)
			w.Rival("3")
			job.Wait().Superseded().Says(" checked  ").DidNotPass("errors")
		}},
		{Name: "nothing was released, or awaited", Then: func(w *simtest.World) {
			none(w, w.Deploy("2", "--no-wait").Started())
			w.Settle()
			none(w, w.Deploy("2", "--skip-unchanged").Unchanged("2"))
			time.Sleep(48 * time.Hour)
			none(w, w.Run("wait").Unchanged("2"))
		}},
		{Name: "paused, and then promoted", On: simtest.On(simtest.ECSBlueGreen), Given: simtest.Pausing, Then: func(w *simtest.World) {
			none(w, w.Deploy("2-errors", "--pause").Started())
			w.Run("promote").RevertedTo("1").Says("failed: errors")
			w.Settle()
			w.Deploy("3", "--pause").Started()
			expectChecks(w, w.Run("promote").Released("3"), allPassed)
		}},
		{Name: "started, and then awaited", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.Deploy("2", "--no-wait").Started()
			expectChecks(w, w.Run("wait").Exits(0), allPassed)
			w.Settle()
			w.Deploy("3-errors", "--no-wait").Started()
			w.Run("wait").NeedsAttention().Because("5xx").Says("failed: errors")
		}},
		{Name: "awaited once it has finished", Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--no-wait").Started()
			w.Await(simtest.AtRest)
			w.Run("wait").NeedsAttention().Because("5xx")
		}},
		{Name: "with --warn-only", Then: func(w *simtest.World) {
			w.Deploy("2", "--warn-only tasks").Invalid().Because("--warn-only")
			w.Deploy("2-errors", "--warn-only latency").RevertedTo("1")
			w.Settle()
			w.Deploy("2-errors", "--warn-only errors").Released("2-errors").Warns("5xx").Says("warned: errors")
		}},
	})
}

func TestOnlyUnaskedChecksRemain(t *testing.T) {
	kept := func(w *simtest.World, e *simtest.Ending) {
		w.Helper()
		w.Expect(strings.Contains(e.Service().Command, "ecsdeploy rollback"), "the command is %q", e.Service().Command)
		e.DidNotPass("errors").Says("ecsdeploy rollback")
	}
	chain := []string{"api", "web, needs: [api]"}
	began := func(w *simtest.World, name string) time.Time {
		return w.Service(name).Truth().Deployments[1].FirstTrafficAt
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a signal keeps the release", On: simtest.EveryController, Then: func(w *simtest.World) {
			job := w.StartDeploy("2")
			w.Await(simtest.AllTraffic)
			e := job.After(2 * time.Minute).Interrupt().Wait().Released("2")
			kept(w, e)
			w.Run(strings.TrimPrefix(e.Service().Command, "ecsdeploy ")).Exits(0).Serves("1")
		}},
		{Name: "so does the timeout", Then: func(w *simtest.World) {
			kept(w, w.Deploy("2", "--timeout 3m").Released("2"))
		}},
		{Name: "a signal reverts one that shows signs of failing", Then: func(w *simtest.World) {
			w.Cloud.SetErrorRate(w.Image("2"), 0.05)
			w.StartDeploy("2").After(5*time.Minute + 30*time.Second).Interrupt().Wait().RevertedTo("1").Because("interrupted")
		}},
		{Name: "or whose verdict was asked for", Then: func(w *simtest.World) {
			w.StartDeploy("2", "--judge-5xx").After(4 * time.Minute).Interrupt().Wait().RevertedTo("1")
		}},
		{Name: "a signal keeps a fleet", Fleet: chain, Then: func(w *simtest.World) {
			e := w.Start("deploy").After(4 * time.Minute).Interrupt().Wait().Exits(0).Outcomes("api=released web=released").Serve("api=2 web=2")
			kept(w, e.Of("web"))
		}},
		{Name: "so does the timeout, a fleet", Fleet: chain, Then: func(w *simtest.World) {
			kept(w, w.Run("deploy --timeout 3m").Exits(0).Serve("api=2 web=2").Of("web"))
		}},
		{Name: "a signal reverts a fleet of which one shows signs of failing", Fleet: chain, Then: func(w *simtest.World) {
			w.Cloud.SetErrorRate("shop/api:2", 0.05)
			w.Start("deploy").After(5*time.Minute + 30*time.Second).Interrupt().Wait().Exits(3).Serve("api=1 web=1")
		}},
		{Name: "a dependant starts once its need is rolled out", On: simtest.EveryController, Fleet: chain, Then: func(w *simtest.World) {
			e := w.Run("deploy").Exits(0)
			w.Within(3*time.Minute, "the dependant's traffic", w.Service("api").Truth().Last().ServingAt, began(w, "web"))
			expectChecks(w, e.Of("api"), allPassed)
			expectChecks(w, e.Of("web"), allPassed)
		}},
		{Name: "and shares its verdict", Fleet: chain, Then: func(w *simtest.World) {
			w.Run("deploy --var api=2-laggy").Exits(3).Outcomes("api=reverted web=reverted").Serve("api=1 web=1")
			w.Settle()
			w.Run("deploy --var web=2-laggy").Exits(3).Outcomes("api=reverted web=reverted").Serve("api=1 web=1")
		}},
		{Name: "with --judge-5xx it waits for the verdict", Fleet: chain, Then: func(w *simtest.World) {
			e := w.Run("deploy --judge-5xx").Exits(0)
			w.InOrder(began(w, "api").Add(10*time.Minute), began(w, "web"))
			w.InOrder(began(w, "web").Add(10*time.Minute), e.At)
			w.Run("deploy --judge-5xx --var api=3-errors --var web=3").Exits(3).Outcomes("api=reverted web=not-started")
		}},
		{Name: "a kill leaves the release good", On: simtest.EveryController, Then: func(w *simtest.World) {
			job := w.StartDeploy("2")
			w.Await(simtest.AllTraffic)
			job.After(2 * time.Minute).Kill()
			w.Settle()
			w.Cloud.AddService(sim.ServiceSpec{Cluster: "production", Name: "web", TaskDefinition: w.Register("1")})
			w.Defaults = []string{"--output", "json"}
			w.Config("service: web", "environments:", "  staging: {cluster: shop}", "  production: {cluster: production}")
			w.Run("deploy --env production --base current --image-from staging").Exits(0)
			w.Expect(strings.HasPrefix(simtest.ServingTag(w.Cloud.Service("production", "web").Truth()), "2"), "production did not get the image")
			w.Defaults = append(w.Defaults, "--env", "staging")
			w.Deploy("3", "--watch 0").Released("3")
			w.Run("rollback").Released("2")
		}},
		{Name: "and so it does in a fleet", Fleet: chain, Then: func(w *simtest.World) {
			w.Start("deploy").After(4 * time.Minute).Kill()
			w.Settle()
			w.Run("deploy --watch 0 --var api=3 --var web=3").Exits(0)
			w.Run("rollback").Exits(0).Serve("api=2 web=2")
		}},
	})
}

func TestAMonitorThatCannotRun(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "is refused before anything changes", Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: jq}]")
			notFound := func(env *cli.Env) {
				env.Shell = func(context.Context, step.Command, io.Writer) (int, error) { return 127, nil }
			}
			w.Run(w.DeployLine("2"), notFound).Invalid().Because("monitor", "cannot be run").WritesNothing()
		}},
		{Name: "one that only fails is no reason to refuse", Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: fail}]")
			w.Deploy("2", "--warn-only monitors").Released("2").Says("warned: monitors")
		}},
	})
}
