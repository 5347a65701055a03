package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestTheRerunOfAFleetThatWasKilledHalfway(t *testing.T) {
	chain := []string{"api", "worker, needs: [api]"}
	killHalfway := func(w *simtest.World) {
		job := w.Start("deploy")
		w.AwaitService("worker", simtest.Launching)
		job.Kill().Wait()
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "takes all of it back if its migration fails", Fleet: chain, Then: func(w *simtest.World) {
			killHalfway(w)
			w.Config("before: [{shell: fail}]")
			w.Run("deploy").Exits(3).Serve("api=1 worker=1")
		}},
		{Name: "or is cancelled", Fleet: chain, Then: func(w *simtest.World) {
			killHalfway(w)
			w.Config("before: [{shell: hang}]")
			w.Start("deploy").AwaitStep("hang").Interrupt().Wait().Exits(3).Serve("api=1 worker=1")
		}},
		{Name: "goes on under a person's hold, and says so", Fleet: chain, Then: func(w *simtest.World) {
			killHalfway(w)
			w.Run("hold --reason INC-7").Exits(0)
			w.Run("deploy").Exits(0).Says("INC-7").Serve("api=2 worker=2")
		}},
	})
}

func TestARollbacksHoldStopsAMembersOwnMigration(t *testing.T) {
	fleet := []string{"api", "worker, needs: [api], before: [{shell: migrate}]"}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "and says how to end it", Fleet: fleet, Then: func(w *simtest.World) {
		w.Run("deploy").Exits(0)
		w.ForgetSteps()
		job := w.Start("deploy --var api=3-slow --var worker=3")
		w.AwaitService("api", simtest.Launching)
		w.Run("rollback --service worker --to worker:1 --hold").Exits(0)
		job.Wait().Exits(3).Because("`ecsdeploy unhold --service arn:aws:ecs:us-east-1:123456789012:service/shop/worker`")
		w.Ran()
	}}})
}
