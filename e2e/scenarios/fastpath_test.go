package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestSkipUnchanged(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "skips what another tool released", Then: func(w *simtest.World) {
			w.Deploy("1", "--skip-unchanged").Unchanged("1")
			w.Run("deploy --revision web:1 --skip-unchanged").Unchanged("1")
		}},
		{Name: "allows for defaults and order", Then: func(w *simtest.World) {
			w.AddToApp(`"environment": [{"name": "B", "value": "2"}, {"name": "A", "value": "1"}]`)
			w.Deploy("2", "--skip-unchanged").Released("2")
			w.AddToApp(`"environment": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}], "cpu": 0, "mountPoints": []`)
			w.Deploy("2", "--skip-unchanged").Unchanged("2")
		}},
		{Name: "sees a parameter change", Then: func(w *simtest.World) {
			const flags = "--skip-unchanged --ssm-path /shop/web"
			w.Cloud.PutParameter("/shop/web/level", "info")
			w.Deploy("1", flags).Released("1")
			w.Deploy("1", flags).Unchanged("1")
			w.Cloud.PutParameter("/shop/web/level", "debug")
			w.Deploy("1", flags).Released("1").OnRevision("web:3")
		}},
		{Name: "does not skip while something else is in flight", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Then: func(w *simtest.World) {
			w.Rival("2-slow")
			w.Await(simtest.Launching)
			w.Deploy("1", "--skip-unchanged").Released("1")
			w.EndsUpOn("1")
		}},
		{Name: "does not take a failing release for one that serves", Then: func(w *simtest.World) {
			w.Deploy("2-crash", "--no-wait").Started()
			w.Deploy("2-crash", "--skip-unchanged").RevertedTo("1")
		}},
		{Name: "does not skip when no task runs", Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("1"), sim.Crash)
			w.Web.CrashTasks(2)
			time.Sleep(15 * time.Second)
			w.Deploy("1", "--skip-unchanged").NeedsAttention()
		}},
	})
}

func TestDryRun(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "prints the diff and the plan, and does nothing", Then: func(w *simtest.World) {
			w.WithSteps("before: [{shell: migrate}]\nafter: [{shell: notify, when: always}]", nil)
			w.Deploy("2", "--dry-run --output text --set-env LEVEL=debug").Exits(0).WritesNothing().
				Prints("shop/web:1", "shop/web:2", "LEVEL", "register", "migrate", "web:1")
			w.Deploy("2", "--dry-run").Exits(0).WritesNothing().Prints("shop/web:2")
			w.Ran()
		}},
		{Name: "leaves what is in flight", Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			w.Deploy("3", "--dry-run").Exits(0).WritesNothing()
			w.Run("restart --dry-run").Exits(0).WritesNothing()
		}},
		{Name: "refuses what a deploy would", Given: simtest.InECR, Then: func(w *simtest.World) {
			w.Deploy("2-missing", "--dry-run").NotStarted().WritesNothing()
		}},
	})
}

// keepsItsConfiguration checks that Terraform would see no drift after a scenario.
func keepsItsConfiguration(then func(*simtest.World)) func(*simtest.World) {
	return func(w *simtest.World) {
		before := w.Web.Truth().Configuration
		then(w)
		after := w.Web.Truth().Configuration
		w.Expect(after == before, "the deployment configuration is\n%s\nand was\n%s", after, before)
	}
}

func TestHotswap(t *testing.T) {
	tuned := func(w *simtest.World) {
		w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent, w.Spec.Breaker, w.Spec.BreakerThreshold = 75, 150, sim.RollBack, 9
	}
	scenarios := []simtest.Scenario{
		{Name: "stops the old tasks at once, and warns", Then: func(w *simtest.World) {
			e := w.Deploy("2", "--hotswap").Released("2").WarnsOnce("downtime")
			down := slices.ContainsFunc(e.Truth.Timeline, func(m sim.Moment) bool { return m.Serving == "" })
			w.Expect(down, "the old tasks served until the new ones did")
		}},
		{Name: "reverts a crash", Then: func(w *simtest.World) {
			w.Deploy("2-crash", "--hotswap").RevertedTo("1").Because("exited with code 1")
			w.EndsUpOn("1")
		}},
		{Name: "reverts at the timeout", Then: func(w *simtest.World) { w.Deploy("2-slow", "--hotswap --timeout 1m").RevertedTo("1") }},
		{Name: "with --no-rollback", Then: func(w *simtest.World) { w.Deploy("2-crash", "--hotswap --no-rollback").NeedsAttention() }},
		{Name: "rolled back by AWS", Then: func(w *simtest.World) { w.Deploy("2-pull-denied", "--hotswap --max-failed-tasks 0").RevertedTo("1") }},
		{Name: "with a lost reply", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Kind: sim.LostReply, Op: "UpdateService", Count: 2})
			w.Deploy("2", "--hotswap").Released("2")
		}},
		{Name: "superseded", Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow", "--hotswap")
			w.Await(simtest.Launching)
			w.Rival("3")
			job.Wait().Superseded()
			w.EndsUpOn("3")
		}},
		{Name: "signalled and then killed", Then: killedSoonAfterASignal(simtest.Launching, "--hotswap")},
		{Name: "detached", Then: func(w *simtest.World) {
			job := w.StartDeploy("2", "--hotswap --on-interrupt detach")
			w.Await(simtest.Launching)
			job.Interrupt()
			job.Wait().NeedsAttention()
			w.EndsUpOn("2")
		}},
		{Name: "killed, and run again", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2", "--hotswap")
			w.Deploy("2", "--hotswap").Released("2")
		}},
		{Name: "killed, and followed by a plain deploy", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2", "--hotswap")
			w.Settle()
			w.Deploy("3").Released("3").WritesOnly(simtest.Register, "UpdateService", "TagResource", "UpdateService")
		}},
		{Name: "killed, and followed by a rollback", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2", "--hotswap")
			rollsBackTo(w, "1")
		}},
		{Name: "killed, and followed by --skip-unchanged", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2", "--hotswap")
			w.Settle()
			w.Deploy("2", "--skip-unchanged").Outcome(0, "unchanged")
		}},
		{Name: "refuses if it cannot record what to restore", Then: func(w *simtest.World) {
			w.Cloud.Deny("ecs:TagResource")
			w.Deploy("2", "--hotswap").NotStarted().Because("ecs:TagResource")
		}},
		{Name: "refuses a change outside the containers", Then: func(w *simtest.World) {
			w.Edit(`"memory": "512"`, `"memory": "1024"`)
			w.Deploy("2", "--hotswap").Invalid().Because("memory")
		}},
		{Name: "refuses blue-green", On: simtest.BlueGreen, Then: func(w *simtest.World) { w.Deploy("2", "--hotswap").Invalid().Because("--hotswap") }},
	}
	for i := range scenarios {
		scenarios[i].Given, scenarios[i].Then = tuned, keepsItsConfiguration(scenarios[i].Then)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}
