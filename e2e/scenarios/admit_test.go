package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAFleetWaitsForEverySlotBeforeItsFirstStep(t *testing.T) {
	fleet := []string{"api", "worker, needs: [api]"}
	occupyWorker := func(w *simtest.World) {
		w.Config("before: [{shell: migrate}]")
		_, err := w.Service("worker").Deploy(w.Cloud.Register(sim.Definition{Family: "worker", Image: "shop/worker:rival"}))
		w.Must(err)
	}
	simtest.Play(t, simtest.On(simtest.CodeDeploy), []simtest.Scenario{
		{Name: "a group that stays busy stops the migration", Fleet: fleet, Given: simtest.Pausing, Then: func(w *simtest.World) {
			occupyWorker(w)
			e := w.Run("deploy --timeout 5m")
			w.Ran()
			e.NotStarted()
			w.Untouched("api")
		}},
		{Name: "a group that comes free only delays it", Fleet: fleet, Then: func(w *simtest.World) {
			occupyWorker(w)
			w.Run("deploy").Exits(0).Serve("api=2 worker=2")
			w.Ran("migrate")
			w.InOrder(w.Service("worker").Truth().Deployments[1].ServingAt.Add(-2*time.Second), w.Steps()[0].Began)
		}},
	})
}

// A release with little room may drop some of our tags or be refused. It must know which before the migration.
func TestRoomForTagsIsCountedBeforeTheFirstStep(t *testing.T) {
	var scenarios []simtest.Scenario
	for _, count := range []int{20, 43, 45, 47, 50} {
		scenarios = append(scenarios, simtest.Scenario{Name: fmt.Sprint(count, " tags"), Then: func(w *simtest.World) {
			var tags []string
			for i := range count {
				tags = append(tags, fmt.Sprintf(`{"key": "team%d", "value": "shop"}`, i))
			}
			w.Edit(`"family": "web",`, `"family": "web", "tags": [`+strings.Join(tags, ",")+`],`)
			rule := w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Config("before: [{shell: migrate}]", "verify: [{shell: smoke}]", "schedules: [{rule: nightly}]")
			const build = "GIT_COMMIT=c0ffee2 BUILD_URL=https://ci.example/2 "
			checked := w.Run(build + "check --template web.json --image shop/web:2")
			e := w.Run(build + w.DeployLine("2"))
			w.Expect((checked.Code == 0) == (e.Code == 0), "check exits %d, and deploy %d", checked.Code, e.Code)
			if e.Code != 0 && count > 20 {
				w.Ran()
				e.WritesNothing()
				return
			}
			e.Released("2")
			w.Expect(rule.Truth().Runs == e.Truth.Serving, "the rule runs %s", rule.Truth().Runs)
		}})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}

func TestAHoldOnAnUnchangedMember(t *testing.T) {
	fleet := []string{"api", "worker"}
	holdAPI := func(w *simtest.World) {
		w.Config("skip_unchanged: true")
		w.Run("deploy").Exits(0)
		w.Run("hold --service api --reason INC-7").Exits(0)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "stops the other members", Fleet: fleet, Then: func(w *simtest.World) {
			holdAPI(w)
			w.Run("deploy --var worker=3").Exits(1).WritesNothing().Because("INC-7").Serve("api=2 worker=2")
			w.Run("deploy --var worker=3 --override-hold").Exits(0).Serve("api=2 worker=3")
		}},
		{Name: "stops its schedule", Fleet: fleet, Then: func(w *simtest.World) {
			holdAPI(w)
			rule := w.Cloud.AddRule(sim.ScheduledSpec{Name: "report", TaskDefinition: "api:1"})
			w.Config("skip_unchanged: true", "schedules: [{rule: report, service: api}]")
			for _, line := range []string{"deploy", "deploy --var worker=3"} {
				w.Run(line).Exits(1).WritesNothing().Because("INC-7")
			}
			w.Expect(rule.Truth().Updates == 0, "the rule moved to %s", rule.Truth().Runs)
		}},
		{Name: "stops no run that changes nothing, or that leaves the member out", Fleet: fleet, Then: func(w *simtest.World) {
			holdAPI(w)
			w.Run("deploy").Outcome(0, "unchanged").OnlyReads()
			w.Run("deploy --service worker --var worker=3").Exits(0).Serve("api=2 worker=3")
		}},
	})
}

func TestPromoteWithNothingInFlightAnswersAlikeForOneServiceAndTwo(t *testing.T) {
	var scenarios []simtest.Scenario
	for name, lines := range map[string][]string{
		"after a release":  {"deploy"},
		"under a hold":     {"deploy", "hold --reason INC-7"},
		"after a rollback": {"deploy", "rollback --hold"},
	} {
		scenarios = append(scenarios, simtest.Scenario{Name: name, Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			for _, line := range lines {
				w.Run(line).Exits(0)
			}
			w.Settle()
			one := w.Run("promote --service api").WritesNothing()
			w.Run("promote").Outcome(one.Code, one.Result().Outcome).WritesNothing()
		}})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}

func TestARollbacksHoldStopsAMemberThatHasNotStarted(t *testing.T) {
	fleet := []string{"api", "worker, needs: [api]"}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "in the middle of its release", Fleet: fleet, Then: func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			job := w.Start("deploy --var api=3-slow --var worker=3")
			w.AwaitService("api", simtest.Launching)
			w.Run("rollback --service worker --to worker:1 --hold --reason INC-7").Exits(0)
			e := job.Wait().Serve("api=2 worker=1").Exits(3).Because("INC-7")
			w.Expect(e.Of("worker").Service().Outcome == "not-started", "worker is %s", e.Of("worker").Service().Outcome)
		}},
		{Name: "but not the fix that overrides it", Fleet: fleet, Then: func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			w.Run("rollback --hold").Exits(0)
			w.Run("deploy --var api=3 --var worker=3 --override-hold").Exits(0).Serve("api=3 worker=3")
		}},
	})
}

func TestARollbackThatRefusesStillHolds(t *testing.T) {
	staysHeld := func(flags string, given func(*simtest.World)) func(*simtest.World) {
		return func(w *simtest.World) {
			given(w)
			w.Run("rollback " + flags).Exits(1).WritesNothing()
			w.Run("rollback --hold --dry-run " + flags).OnlyReads()
			w.Run("rollback --hold --reason INC-7 " + flags).Exits(1)
			w.Deploy("9").NotStarted().Because("INC-7")
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "with no earlier release", Then: staysHeld("", func(*simtest.World) {})},
		{Name: "nor any whole one", Then: staysHeld("--whole-release", func(*simtest.World) {})},
		{Name: "with a member in the middle of a later release", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			w.Run("deploy --service worker --var worker=3-slow --no-wait").Exits(0)
			w.File("ecsdeploy.yaml", "cluster: shop")
			w.Run("rollback --service api --whole-release --hold --reason INC-7").Exits(1).Serve("api=2")
			w.Run("restart --service api").NotStarted().Because("INC-7")
		}},
	})
}

func TestAHoldIsNeverShortened(t *testing.T) {
	afterTwoHours := func(first, second string, code int) func(*simtest.World) {
		return func(w *simtest.World) {
			w.Run("hold --reason first " + first).Exits(0)
			w.Run("hold --reason second " + second).Exits(0)
			w.Settle()
			w.Deploy("2").Exits(code)
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "if it has no end", Then: afterTwoHours("", "--for 10m", 1)},
		{Name: "if it ends later", Then: afterTwoHours("--for 8h", "--for 10m", 1)},
		{Name: "but it is lengthened", Then: afterTwoHours("--for 10m", "--for 8h", 1)},
		{Name: "and ends with the longer one", Then: afterTwoHours("--for 1h", "--for 10m", 0)},
	})
}

func TestUnholdNamesTheSiblingsThatStayHeld(t *testing.T) {
	unholdsAPI := func(config string) func(*simtest.World) {
		return func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			if config != "" {
				w.File("ecsdeploy.yaml", config)
			}
			w.Run("rollback --service api --whole-release --hold").Exits(0)
			e := w.Run("unhold --service api --output text").Exits(0).WritesOnly("PutParameter")
			w.Holds(e.Stdout+e.Stderr, "worker")
			w.Run("restart --service worker").NotStarted()
			w.Run("unhold --service worker --output text").Exits(0).NeverSays("api")
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "with the config", Fleet: []string{"api", "worker"}, Then: unholdsAPI("")},
		{Name: "without it", Fleet: []string{"api", "worker"}, Then: unholdsAPI("cluster: shop")},
	})
}

func TestAHoldThatCannotBeRead(t *testing.T) {
	var scenarios []simtest.Scenario
	for _, kind := range []sim.FaultKind{sim.Throttle, sim.ServerError} {
		scenarios = append(scenarios, []simtest.Scenario{
			{Name: "is found after some seconds of " + string(kind), Then: func(w *simtest.World) {
				w.Run("hold --reason INC-7").Exits(0)
				w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: kind, Until: 20 * time.Second})
				w.Deploy("2").NotStarted().WritesNothing().Because("INC-7")
			}},
			{Name: "stops a release after half a minute of " + string(kind), Then: func(w *simtest.World) {
				w.Config("before: [{shell: migrate}]")
				w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: kind})
				e := w.Deploy("2").NotStarted().WritesNothing().Because("--override-hold")
				w.Expect(e.Took() >= 25*time.Second && e.Took() <= 45*time.Second, "it gave up after %s", e.Took())
				w.Ran()
			}},
			{Name: "only delays a release that is not held, after " + string(kind), Then: func(w *simtest.World) {
				w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: kind, Until: 20 * time.Second})
				w.Deploy("2").Released("2")
			}},
			{Name: "does not delay an override or a rollback, in " + string(kind), Then: func(w *simtest.World) {
				w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: kind})
				e := w.Deploy("2", "--override-hold").Released("2")
				e.WritesWithin(7*time.Second, e.Began)
				e = w.Run("rollback").Released("1")
				e.WritesWithin(5*time.Second, e.Began)
			}},
		}...)
	}
	for _, kind := range []sim.FaultKind{sim.Denied, sim.Hang} {
		scenarios = append(scenarios, simtest.Scenario{Name: "is a warning for a pipeline without holds: " + string(kind), Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: kind})
			e := w.Deploy("2").Released("2").Warns("hold")
			e.WritesWithin(7*time.Second, e.Began)
		}})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}

func TestARollbackSaysInItsResultThatItCouldNotHold(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "when the write is denied", Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.Deny("ssm:PutParameter")
			warnings := strings.ToLower(strings.Join(w.Run("rollback --hold").Released("1").Service().Warnings, "\n"))
			w.Expect(strings.Contains(warnings, "held") || strings.Contains(warnings, "hold"), "the warnings are %q", warnings)
		}},
		{Name: "and not when the hold is placed", Then: func(w *simtest.World) {
			w.Release("2")
			w.Run("rollback --hold").Released("1").WarnsOfNothing()
		}},
	})
}
