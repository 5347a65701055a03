package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const heldByUs = "is held by deployer/pipeline since 20"

func TestAHoldStopsReleases(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "until unhold, and says who, when and why", Then: func(w *simtest.World) {
			w.Config("before: [{shell: migrate}]")
			w.Run("hold --reason INC-7").Exits(0).WritesOnly("PutParameter").Says("will not see a hold").Has("services.0.hold.reason", "INC-7")
			w.Deploy("2").NotStarted().WritesNothing().Because(heldByUs, "INC-7", "--override-hold").NeverSays("migrate")
			w.Run("restart").NotStarted().Because("INC-7")
			w.Run("ECSDEPLOY_OVERRIDE_HOLD=true restart").NotStarted()
			w.Run("status --output text").Exits(0).Prints("held", "INC-7")
			w.Run("check --revision web:1 --output text").Exits(1).Prints(heldByUs)
			w.Deploy("2", "--dry-run --output text").Exits(0).OnlyReads().Prints("would be refused", "INC-7")
			w.Deploy("1", "--skip-unchanged").Unchanged("1")

			w.Deploy("2", "--override-hold").Released("2").WarnsOnce("the hold stays")
			w.Deploy("3-crash", "--override-hold").RevertedTo("2")
			w.Run("rollback --again").Released("1")
			w.Deploy("4").NotStarted()
			w.Run("unhold").Exits(0).Has("services.0.ended.reason", "INC-7")
			w.Deploy("4").Released("4").WarnsOfNothing()
		}},
		{Name: "until its time is up", Then: func(w *simtest.World) {
			w.Run("hold --reason lunch --for 1h").Exits(0)
			w.Deploy("2").NotStarted().Because("until 20")
			w.Settle()
			w.Deploy("2").Released("2")
		}},
		{Name: "but is not placed by mistake", Then: func(w *simtest.World) {
			w.Run("hold").Exits(2).Says("--reason").OnlyReads()
			w.Run("hold --reason x --for soon").Exits(2).Says("--for").OnlyReads()
			w.Run("ECSDEPLOY_DRY_RUN=true hold --reason x").Exits(2).OnlyReads()
			w.Run("hold --reason x --service wbe").Exits(1).Says("wbe").OnlyReads()
			w.Config("account: '999999999999'")
			w.Run("hold --reason x").Exits(1).Says("999999999999").OnlyReads()
		}},
		{Name: "that were migrating during a rollback", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.History("2")
			w.Config("before: [{shell: sleep 20s}]")
			next := w.StartDeploy("3").AwaitStep("sleep 20s")
			w.Run("rollback --hold --reason INC-7").Released("1")
			next.Wait().NotStarted().Because("INC-7")
			w.EndsUpOn("1")
		}},
		{Name: "that were already waiting for a rollback", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.History("2")
			w.Run("rollback --no-wait").Started()
			next := w.StartDeploy("3").After(5 * time.Second)
			w.Run("hold --reason INC-7").Exits(0)
			next.Wait().NotStarted().Because("INC-7")
		}},
		{Name: "and promote, but not abort", On: simtest.BlueGreen, Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Deploy("2", "--pause").Started()
			w.Run("hold --reason INC-7").Exits(0)
			w.Run("promote").NotStarted().Because("INC-7")
			w.Run("abort --hold --reason INC-8").Released("1")
			w.Settle()
			w.Deploy("3").NotStarted().Because("INC-8")
			w.Deploy("3", "--pause --override-hold").Started()
			w.Run("promote --override-hold").Released("3")
		}},
		{Name: "but not a rerun that attaches", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2")
			w.Run("hold --reason INC-7").Exits(0)
			w.Deploy("2").Released("2").Says("attached")
		}},
	})
}

func TestAHoldOnOneServiceStopsItsFleet(t *testing.T) {
	fleet := []string{"api", "worker, needs: [api]"}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "before its steps, and after them", Fleet: fleet, Then: func(w *simtest.World) {
			w.Config("before: [{shell: sleep 1m}]")
			job := w.Start("deploy").AwaitStep("sleep 1m")
			w.Run("hold --service worker --reason INC-7").Exits(0)
			job.Wait().NotStarted().Because("shop/worker is held")
			w.Run("deploy").NotStarted().WritesNothing().Because("INC-7").NeverSays("sleep")
			w.Run("deploy --service api").Exits(0).Serve("api=2 worker=1")
		}},
		{Name: "unless the first has changed, even in a rerun", Fleet: fleet, Then: func(w *simtest.World) {
			job := w.Start("deploy")
			w.AwaitService("api", simtest.Launching)
			w.Run("hold --reason INC-7").Exits(0).WritesOnly("PutParameter", "PutParameter")
			job.Wait().Exits(0).Serve("api=2 worker=2")

			job = w.Start("deploy --var api=3 --var worker=3 --override-hold")
			w.AwaitService("api", simtest.Launching)
			job.Kill()
			w.Run("deploy --var api=3 --var worker=3").Exits(0).Serve("api=3 worker=3")
		}},
		{Name: "and a restart in flight is no such change", Fleet: fleet, Then: func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			w.Run("restart --service worker --no-wait").Exits(0)
			w.Run("hold --reason INC-7").Exits(0)
			w.Run("deploy --var api=3").NotStarted().WritesNothing().Because("INC-7")
		}},
		{Name: "at its pause", On: simtest.On(simtest.CodeDeploy), Fleet: []string{"api", "worker"}, Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Run("deploy --pause").Exits(0)
			w.Run("hold --service worker --reason INC-7").Exits(0)
			w.Run("promote").NotStarted().WritesNothing().Because("INC-7")
			w.Run("unhold").Exits(0)
			w.Run("promote").Exits(0).Serve("api=2 worker=2")
		}},
	})
}

func TestTroubleWithHoldsStopsNothing(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a fleet that may not read them warns once", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.Run("hold --reason INC-7").Exits(0)
			w.Cloud.Deny("ssm:*")
			said := w.Run("deploy").Exits(0).Serve("api=2 worker=2").Stderr
			w.Expect(strings.Count(said, "ssm:") == 1, "want one word of SSM in:\n%s", said)
		}},
		{Name: "SSM that does not answer costs seconds", Then: func(w *simtest.World) {
			w.History("2")
			w.Cloud.Inject(sim.Fault{Op: "ssm:*", Kind: sim.Hang})
			e := w.Deploy("3").Released("3").WarnsOnce("holds cannot be read")
			e.WritesWithin(7*time.Second, e.Began)
			e = w.Run("rollback --hold").Released("2").Says("NOT held")
			e.WritesWithin(5*time.Second, e.Began)
		}},
		{Name: "a rollback that may not hold goes back", Then: func(w *simtest.World) {
			w.History("2")
			w.Cloud.Deny("ssm:PutParameter")
			w.Run("hold --reason x").Exits(1).Says("ssm:PutParameter")
			w.Run("rollback --hold --dry-run").Exits(0).OnlyReads().Prints("hold releases of web")
			w.Run("rollback --hold --reason x").Released("1").Says("NOT held", "history will not say")
		}},
	})
}

func TestReleasingWhatWasUndoneWarns(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "after a rollback", Then: func(w *simtest.World) {
			w.History()
			e := w.Deploy("2", "--commit c2").Released("2")
			w.Expect(!slices.ContainsFunc(e.Calls, simtest.IsJournalEntry), "a plain release wrote to the journal")
			w.Run("rollback --reason INC-7").Released("1")
			w.Settle()
			const warning = "same content as web:2, which was rolled back by deployer/pipeline"
			w.Deploy("2", "--dry-run").Exits(0).Prints(warning, "INC-7")
			w.Run("check --revision web:2").Exits(0).Says(warning)
			w.Deploy("2-rebuilt", "--commit c2 --dry-run").Prints("same commit as web:2")
			w.Deploy("3", "--commit c3 --dry-run").NeverSays("INC-7")
			w.Deploy("2").Released("2").WarnsOnce(warning)
			w.Deploy("2", "--dry-run").NeverSays("INC-7")
		}},
		{Name: "after a revert", Then: func(w *simtest.World) {
			w.Release("2-crash")
			w.Deploy("2-crash", "--dry-run").Prints("web:2, which reverted itself", "exited with code 1")
		}},
		{Name: "after a rollback in flight, which the job reports too", Then: func(w *simtest.World) {
			w.History()
			job := w.StartDeploy("2")
			w.Await(simtest.Launching)
			w.Run("rollback --reason INC-7").Released("1")
			job.Wait()
			w.Settle()
			w.Deploy("2", "--dry-run").Prints("web:2, which was rolled back", "INC-7")
		}},
	})
}
