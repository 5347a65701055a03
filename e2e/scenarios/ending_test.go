package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/notify/notifytest"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/rollback"
)

func TestWaitPostsAFailureThatNoJobHasReported(t *testing.T) {
	for name, c := range map[string]struct {
		deploy string
		alarm  bool
		code   int
		heard  string
	}{
		"after no-wait":             {"2 --no-wait", true, 3, "started reverted"},
		"but not one that was told": {"2-crash", false, 3, "reverted"},
		"and no success":            {"2 --no-wait", false, 0, "started"},
	} {
		t.Run(name, func(t *testing.T) {
			withMessages(t, func(w *simtest.World, server *notifytest.Server) {
				w.AddWeb(sim.ServiceSpec{}, simtest.Alarmed)
				w.Config(`notify: [{webhook: "${env:HOOK}"}]`, "after: [{shell: page, when: always}]")
				w.Deploy(c.deploy)
				w.ForgetSteps()
				w.Cloud.After(30*time.Second, func() { w.Cloud.SetAlarm("errors", c.alarm) })
				for range 2 {
					w.Run("wait").Exits(c.code)
					var heard []string
					for _, message := range server.Webhook() {
						heard = append(heard, fmt.Sprint(message["outcome"]))
					}
					w.Expect(strings.Join(heard, " ") == c.heard, "the webhook heard %v, want %s", heard, c.heard)
				}
				w.Ran()
			})
		})
	}
}

func TestAlwaysStepsWhenTheConfigPauses(t *testing.T) {
	const config = "pause: true\nafter: [{shell: tidy, when: always}, {shell: cheer}]"
	simtest.Play(t, simtest.On(simtest.CodeDeploy), []simtest.Scenario{
		{Name: "run after a rollback that does not wait", Then: func(w *simtest.World) {
			w.History("2")
			w.Config(config)
			w.Run("rollback --no-wait").Started()
			w.Ran("tidy")
		}},
		{Name: "and not at the pause", Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Config(config)
			w.Deploy("2").Started()
			w.Ran()
		}},
	})
}

func TestEveryServiceOfALargeFleetKeepsTheRollbacksReason(t *testing.T) {
	t.Parallel()
	simtest.Run(t, sim.Options{Latency: 20 * time.Millisecond, RateLimits: true}, func(w *simtest.World) {
		var names []string
		for i := range 50 {
			names = append(names, fmt.Sprint("part", i))
		}
		w.AddFleet(sim.ServiceSpec{Desired: 1}, names...)
		w.Run("deploy").Exits(0)
		e := w.Run("rollback --reason INC-7").Exits(0)
		var lastLook time.Time
		for _, call := range e.Calls {
			if call.Op == "DescribeServices" {
				lastLook = call.At
			}
		}
		e.EndsWithin(11*time.Second, lastLook)

		withReason := func(e *simtest.Ending) (n int) {
			for _, service := range e.Field("services").([]any) {
				n += min(1, strings.Count(fmt.Sprint(service), "INC-7"))
			}
			return n
		}
		n := withReason(w.Run("history").Exits(0))
		w.Expect(n == len(names), "%d of %d services have the reason", n, len(names))
		w.File("ecsdeploy.yaml", "cluster: shop")
		for _, name := range []string{"part0", "part25", "part49"} {
			w.Expect(withReason(w.Run("history --service "+name).Exits(0)) == 1, "with no config, %s lacks the reason", name)
		}
	})
}

func TestHistoryListsAFailedMigration(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "which is no release to undo", Then: func(w *simtest.World) {
		w.Release("2")
		w.Config("before: [{name: migration-17, shell: fail}]")
		w.Deploy("3").NotStarted()
		w.Run("history").Exits(0).Prints("web:3", "migration-17").Has("services.0.rollback.to", w.Cloud.ARN("web:1"))
		w.Run("history --output text").Exits(0).Prints("web:3", "migration-17")
		w.Run("rollback").Released("1")
	}}})
}

func TestTheLibrarysRollbackMovesTheSchedules(t *testing.T) {
	goBack := func(w *simtest.World) deploy.Result {
		request := rollback.Request{Target: deploy.Target{Cluster: "shop", Service: "web"}}
		return rollback.Run(w.Context(), deploy.New(w.Cloud.Config(), deploy.Options{}), request)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "back with the service", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Release("2")
			result := goBack(w)
			w.Expect(result.Outcome == deploy.Released, "the result is %+v", result)
			s.run("web:1 cleanup:1")
			w.EndsUpOn("1")
		}},
		{Name: "or does not report success", Then: func(w *simtest.World) {
			withSchedules(w, "web:1")
			w.Release("2")
			w.Cloud.Deny("events:PutTargets")
			result := goBack(w)
			w.Expect(result.Outcome == deploy.NeedsAttention, "the result is %+v", result)
			w.EndsUpOn("1")
		}},
	})
}
