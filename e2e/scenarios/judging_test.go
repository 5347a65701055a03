package scenarios

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func hasFirstTraffic(truth sim.Truth) bool {
	return len(truth.Deployments) > 1 && !truth.Last().FirstTrafficAt.IsZero()
}

// enforcePrintedPolicy holds every later call to what iam-policy prints for these flags.
func enforcePrintedPolicy(w *simtest.World, flags string) {
	w.Must(w.Cloud.Enforce(w.Run("iam-policy --template web.json --essential " + flags).Exits(0).Stdout))
}

// playBusy gives each scenario's services the traffic of production.
func playBusy(t *testing.T, controllers []simtest.Controller, scenarios []simtest.Scenario) {
	for i, s := range scenarios {
		scenarios[i].Then = func(w *simtest.World) {
			if s.Fleet == nil {
				w.Web.SetLoad(sim.Busy)
			}
			for _, member := range s.Fleet {
				name, _, _ := strings.Cut(member, ",")
				w.Service(name).SetLoad(sim.Busy)
			}
			s.Then(w)
		}
	}
	simtest.Play(t, controllers, scenarios)
}

func TestJudgingThe5xxRate(t *testing.T) {
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "half of the requests failing is reverted within 6 minutes", On: simtest.EveryController, Then: func(w *simtest.World) {
			e := w.Deploy("2-errors", "--judge-5xx").RevertedTo("1").Because("5xx", "old 0.2% of")
			w.Within(6*time.Minute, "the revert", e.Deployment().FirstTrafficAt, e.Writes()[len(e.Writes())-1].At)
		}},
		{Name: "a canary is set beside the old release, and stopped", On: simtest.Canaries, Given: func(w *simtest.World) {
			if w.Spec.StepMinutes = 15; w.Spec.CodeDeploy != nil {
				w.Spec.CodeDeploy.Config = "ECSCanary10Percent15Minutes"
			}
		}, Then: func(w *simtest.World) {
			w.History("0", "1") // the target groups have swapped roles since
			w.Cloud.SetErrorRate(w.Image("2"), 0.198)
			summary := filepath.Join(w.Env.Dir, "summary.md")
			e := w.Run("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=" + summary + " " + w.DeployLine("2", "--judge-5xx"))
			w.Expect(e.RevertedTo("1").Deployment().ServingAt.IsZero(), "the canary got all the traffic")
			if !w.Unsure.MetricsSettleLate {
				e.Says("5xx            new 20% of 1,200, old 0.2% of 10,800")
				w.Holds(w.Read("summary.md"), "| `20% of 1,200` | `0.2% of 10,800` |")
			}
		}},
		{Name: "5% is caught, with only the printed policy", On: simtest.On(simtest.ECSBlueGreen), Then: func(w *simtest.World) {
			w.Cloud.SetErrorRate("shop/web:2", 0.05)
			enforcePrintedPolicy(w, "--judge-5xx")
			w.Deploy("2", "--judge-5xx").RevertedTo("1").Because("5xx", "old 0.2% of")
		}},
		{Name: "a rerun after a kill is not compared with its own first try", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.StartDeploy("2-errors", "--judge-5xx").After(150 * time.Second).Kill().Wait()
			time.Sleep(90 * time.Minute)
			w.Deploy("2-errors", "--judge-5xx").RevertedTo("1").Because("5xx", "old 0.2% of")
		}},
		{Name: "a release as bad as the old one passes, after 8 minutes of data", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{PerSecond: 10, ErrorRate: 0.4})
			e := w.Deploy("2", "--judge-5xx").Released("2").WarnsOfNothing().Says("8 settled minutes", "passed")
			e.EndsWithin(12*time.Minute, e.Deployment().FirstTrafficAt)
			w.Expect(strings.Count(e.Stderr, "in the hour before (minute ") >= 8, "the log lacks a line for each minute")
			expectOneBatchIn15s(w, e.CallsTo("GetMetricData")[1:])
		}},
		{Name: "no traffic is a warning after 12 minutes, whatever the timeout", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Load{})
			e := w.Deploy("2-errors", "--judge-5xx --timeout 5m").Released("2-errors").WarnsOnce("too little traffic").DidNotPass("errors")
			e.EndsWithin(13*time.Minute, e.Deployment().FirstTrafficAt)
		}},
		{Name: "a short watch cuts it short no more than a watch of 0", Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--judge-5xx --watch 10s").RevertedTo("1").Because("5xx")
			w.Deploy("3-errors", "--judge-5xx --watch 0").RevertedTo("1").Because("5xx")
		}},
		{Name: "minutes are settled by AWS's clock", Then: func(w *simtest.World) {
			w.Cloud.Skip(4 * time.Minute)
			w.Deploy("2-errors", "--judge-5xx").RevertedTo("1").Because("5xx")
		}},
		{Name: "however far ahead that is", Then: func(w *simtest.World) {
			w.Cloud.Skip(3 * time.Hour)
			w.Deploy("2-errors", "--judge-5xx").RevertedTo("1").Because("5xx")
		}},
		{Name: "metrics that stay unreadable fail the release", Then: func(w *simtest.World) {
			job := w.StartDeploy("2", "--judge-5xx")
			w.Await(hasFirstTraffic)
			w.Cloud.Inject(sim.Fault{Op: "GetMetricData", Kind: sim.ServerError})
			job.Wait().RevertedTo("1").Because("GetMetricData")
		}},
		{Name: "metrics that may not be read are refused", Then: func(w *simtest.World) {
			w.Cloud.Deny("cloudwatch:GetMetricData")
			w.Deploy("2", "--judge-5xx").NotStarted().WritesNothing().Because("cloudwatch:GetMetricData")
			w.Run("check --base current --judge-5xx").Exits(1).Prints("cloudwatch:GetMetricData")
		}},
		{Name: "so is a Network Load Balancer", Given: func(w *simtest.World) { w.Spec.NetworkLoadBalancer = true }, Then: func(w *simtest.World) {
			w.Deploy("2", "--judge-5xx").NotStarted().WritesNothing().Because("Application Load Balancer")
			w.Run("check --base current --judge-5xx").Exits(1).Prints("Application Load Balancer")
		}},
		{Name: "no-wait leaves it to wait, which leaves the service alone", On: simtest.On(simtest.Rolling, simtest.CodeDeployCanary), Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--judge-5xx --no-wait").Started().Warns("ecsdeploy wait")
			time.Sleep(6 * time.Minute)
			e := w.Run("wait --judge-5xx").NeedsAttention().Because("5xx")
			w.Expect(len(e.Writes()) == len(e.CallsTo(simtest.TagRevision)) && simtest.ServingTag(e.Truth) != "1", "wait changed the service")
			e.EndsWithin(time.Minute, e.Began)
		}},
		{Name: "promote judges from the traffic that it lets in", On: simtest.BlueGreen, Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Config("judge_5xx: true")
			w.Deploy("2-errors", "--pause").Started()
			w.Run("promote").RevertedTo("1").Because("5xx")
		}},
		{Name: "a fleet passes over a worker, and is reverted as one", Fleet: []string{"api"}, Then: func(w *simtest.World) {
			w.AddFleet(sim.ServiceSpec{NoLoadBalancer: true}, "worker")
			w.Config("judge_5xx: true")
			w.Run("check").Exits(0)
			w.Run("deploy --service worker").Exits(1).WritesNothing().Because("Application Load Balancer")
			w.Run("deploy --var api=errors").Exits(3).Outcomes("api=reverted worker=reverted").Serve("api=1 worker=1").Because("5xx")
		}},
	})
}

func TestJudgingAlarms(t *testing.T) {
	alarmed := func(w *simtest.World) {
		w.Cloud.AddAlarm(sim.AlarmSpec{Name: "slow"})
		w.Cloud.AddAlarm(sim.AlarmSpec{Name: "any", AnyOf: []string{"slow"}})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "one that begins to ring reverts at once", On: append(simtest.On(simtest.Rolling), simtest.Canaries...), Given: alarmed, Then: func(w *simtest.World) {
			enforcePrintedPolicy(w, "--alarm any")
			job := w.StartDeploy("2", "--alarm any --watch 1m")
			w.Await(hasFirstTraffic)
			rang := time.Now()
			w.Cloud.SetAlarm("slow", true)
			job.Wait().RevertedTo("1").Because("alarm any", "slow transitioned to ALARM").WritesWithin(15*time.Second, rang)
		}},
		{Name: "also in the last second", On: simtest.EveryController, Given: alarmed, Then: func(w *simtest.World) {
			w.WithSteps("alarm: slow\nverify: [{shell: smoke}]", func(string) { w.Cloud.SetAlarm("slow", true) })
			w.Deploy("2").RevertedTo("1").Because("alarm slow", "Threshold Crossed")
		}},
		{Name: "one that rang already does not block the fix", On: simtest.EveryController, Given: alarmed, Then: func(w *simtest.World) {
			w.Cloud.SetAlarm("slow", true)
			w.Deploy("2", "--alarm slow").Released("2").WarnsOnce("slow")
		}},
		{Name: "but one that a killed try of the same release set off still counts", Given: alarmed, Then: func(w *simtest.World) {
			w.StartDeploy("2", "--alarm slow --watch 10m").After(5 * time.Minute).Kill().Wait()
			w.Cloud.SetAlarm("slow", true)
			time.Sleep(time.Minute)
			w.Deploy("2", "--alarm slow").RevertedTo("1").Because("alarm slow")
		}},
		{Name: "as does one that a reverted try set off", On: simtest.EveryController, Given: alarmed, Then: func(w *simtest.World) {
			w.Cloud.After(3*time.Minute, func() { w.Cloud.SetAlarm("slow", true) })
			w.Deploy("2", "--alarm slow --watch 10m").RevertedTo("1")
			w.Deploy("2", "--alarm slow").NotStarted().Because("alarm slow", "has not cleared")
			w.Deploy("3", "--alarm slow").Released("3").WarnsOnce("slow")
		}},
		{Name: "one that only warns is reported, and is then over", Given: alarmed, Then: func(w *simtest.World) {
			w.Cloud.After(time.Minute, func() { w.Cloud.SetAlarm("slow", true) })
			result := applyWith(w, "2", deploy.Judging{Alarms: []string{"slow"}, WarnOnly: []string{"alarms"}})
			w.Expect(result.Outcome == deploy.Released, "the result is %+v", result)
			w.Holds(strings.Join(result.Warnings, "\n"), "alarm slow began to ring", "only warns")
		}},
		{Name: "nor one that begins before the first traffic", On: simtest.On(simtest.CodeDeployTested), Given: alarmed, Then: func(w *simtest.World) {
			job := w.StartDeploy("2", "--alarm slow").After(10 * time.Second)
			w.Cloud.SetAlarm("slow", true)
			job.Wait().Released("2").WarnsOnce("slow")
		}},
		{Name: "one that is unknown or denied is refused", Given: alarmed, Then: func(w *simtest.World) {
			w.Deploy("2", "--alarm slow --alarm slwo").NotStarted().WritesNothing().Because(`no alarm named "slwo"`)
			w.Run("check --base current --alarm slwo").Exits(1).Prints("slwo")
			w.Deploy("2", "--alarm slow --dry-run").Exits(0).Prints("alarm slow").WritesNothing()
			w.Cloud.Deny("cloudwatch:*")
			w.Deploy("2", "--alarm slow").NotStarted().WritesNothing().Because("cloudwatch:DescribeAlarms")
		}},
		{Name: "a minute of throttling is sat out, and a deleted alarm is not", Given: alarmed, Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "DescribeAlarms", Kind: sim.Throttle, From: 45 * time.Second, Until: 105 * time.Second})
			w.Deploy("2", "--alarm slow").Released("2")
			job := w.StartDeploy("3", "--alarm slow").After(10 * time.Second)
			w.Cloud.DeleteAlarm("slow")
			job.Wait().RevertedTo("2").Because(`no alarm named "slow"`)
		}},
		{Name: "none blocks a rollback", Given: alarmed, Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			w.Config("alarm: [slow, unknown]", "judge_5xx: true", "monitor: [{shell: fail}]")
			w.Cloud.SetAlarm("slow", true)
			for _, call := range w.Run("rollback").Released("1").Calls {
				w.Expect(call.Service != "cloudwatch" && call.Op != "DescribeTargetGroups", "it called %s", call.Action())
			}
			w.Ran()
		}},
		{Name: "a fleet shares one call, and a member that waits is still judged", Given: alarmed,
			Fleet: []string{"api, alarm: slow", "cart, alarm: any", "worker, alarm: [], needs: [api, cart]"}, Then: func(w *simtest.World) {
				job := w.Start("deploy --var worker=slow").After(3 * time.Minute)
				w.Cloud.SetAlarm("slow", true)
				e := job.Wait().Exits(3).Serve("api=1 cart=1 worker=1").Because("alarm").Sends("DescribeAlarms", "slow", "any")
				w.Expect(len(e.CallsTo("DescribeAlarms")) <= 40, "%d reads of alarms in 3 minutes", len(e.CallsTo("DescribeAlarms")))
			}},
	})
}

func TestJudgingMonitors(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "two failures in a row revert, with the output", On: append(simtest.On(simtest.Rolling), simtest.Canaries...), Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: fail checkout}]")
			e := w.Deploy("2").RevertedTo("1").Because("monitor", "2 times in a row", "output of fail checkout")
			w.Ran("fail checkout", "fail checkout", "fail checkout") // the first is the trial
			first, second := w.Steps()[1], w.Steps()[2]
			w.Expect(first.Fact("PHASE") == "monitor" && first.Fact("DEPLOYMENT_ID") == e.Deployment().ID && first.Fact("IMAGE") == w.Image("2"), "its facts are %q", first.Env)
			w.Expect(w.Spec.Strategy == "" && w.Spec.CodeDeploy == nil || first.Fact("TRAFFIC") == "10", "its share is %q", first.Fact("TRAFFIC"))
			w.Within(33*time.Second, "the second run", first.Began, second.Began)
		}},
		{Name: "a pass starts the count again, and the last run follows the rollout", Then: func(w *simtest.World) {
			w.WithSteps("monitor: [{shell: probe, every: 10s, timeout: 1s}]", func(string) {
				if len(w.Steps())%2 == 1 {
					time.Sleep(2 * time.Second)
				}
			})
			e := w.Deploy("2").Released("2").Says("timed out")
			last := w.Steps()[len(w.Steps())-1]
			w.Expect(!last.Cut && !last.Began.Before(e.Deployment().DoneAt) && last.Fact("TRAFFIC") == "100", "the last run is %+v", last)
		}},
		{Name: "a release that is done at its first traffic is still judged", On: simtest.BlueGreen, Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: fail, every: 5s, failures: 3}]")
			w.Deploy("2").RevertedTo("1").Because("3 times in a row")
		}},
		{Name: "it runs beside verify, and ends it", Then: func(w *simtest.World) {
			w.Config("verify: [{shell: hang}]", "monitor: [{shell: 'sleep 70s; fail', timeout: 80s}]")
			e := w.Deploy("2").RevertedTo("1").Because("monitor")
			e.EndsWithin(6*time.Minute, e.Began)
		}},
		{Name: "one that hangs holds up neither a verdict nor a revert", Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: hang}]")
			w.Deploy("2").RevertedTo("1").Because("timed out after 1m")
			w.Config("monitor: [{shell: hang, timeout: 1h}]")
			w.Deploy("3-crash-late", "--watch 5m").RevertedTo("1").Because("exited")
			w.Expect(w.Steps()[len(w.Steps())-1].Cut, "the monitor was left running")
		}},
		{Name: "wait runs it, and no-wait does not", Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: fail, failures: 1}]")
			w.Deploy("2", "--dry-run").Exits(0).Prints("monitor")
			w.Deploy("2", "--no-wait").Started().Warns("ecsdeploy wait")
			w.Ran()
			w.Run("wait").NeedsAttention().Because("monitor")
		}},
		{Name: "each service of a fleet runs it", Fleet: []string{"api", "cart", "worker, monitor: []"}, Then: func(w *simtest.World) {
			w.Config("monitor: [{shell: probe}]")
			w.Run("deploy").Exits(0)
			ran := map[string]bool{}
			for _, step := range w.Steps() {
				ran[step.Fact("SERVICE")] = true
			}
			w.Expect(len(ran) == 2 && ran["api"] && ran["cart"], "it ran for %v", ran)
		}},
		{Name: "a count or interval of zero is refused", Then: func(w *simtest.World) {
			w.Config("monitor:", "  - {shell: probe, every: 0}", "  - {shell: probe, failures: 0}", "  - {every: 5s}")
			w.Deploy("2").Exits(2).WritesNothing().Says("yaml:2", "every must be", "yaml:3", "failures must be", "needs the key shell")
		}},
	})
}
