package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestChecksThatAreCutShortOrRepeated(t *testing.T) {
	kill := func(w *simtest.World, job *simtest.Job) {
		w.Await(simtest.AllTraffic)
		job.After(75 * time.Second).Kill()
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a failed repeat leaves its content good for a rollback", Then: func(w *simtest.World) {
			w.Release("2")
			time.Sleep(48 * time.Hour)
			w.Cloud.After(time.Minute, func() { w.Cloud.SetErrorRate(w.Image("2"), 0.5) })
			w.Deploy("2").Exits(3)
			w.Cloud.SetErrorRate(w.Image("2"), 0.002)
			w.Settle()
			time.Sleep(time.Hour)
			w.Release("3")
			w.Run("rollback").Released("2")
		}},
		{Name: "a killed fleet's quiet member goes back too", Fleet: []string{"api", "web"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Start("deploy --var web=2-errors").After(150 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Run("deploy --var web=2-errors").Exits(3).Serve("api=1 web=1")
		}},
		{Name: "so it does with --skip-unchanged", Fleet: []string{"api", "web, needs: [api]"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Start("deploy --var web=2-errors").After(240 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Run("deploy --var web=2-errors --skip-unchanged").Exits(3).Serve("api=1 web=1")
		}},
		{Name: "and after a signal", Fleet: []string{"api", "web"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Start("deploy --var web=2-laggy").After(130 * time.Second).Interrupt().Wait().Exits(0)
			time.Sleep(10 * time.Minute)
			w.Run("deploy --var web=2-laggy").Exits(3).Serve("api=1 web=1")
		}},
		{Name: "a promote is killed", On: simtest.On(simtest.ECSBlueGreen, simtest.CodeDeployTested), Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--pause").Exits(0)
			kill(w, w.Start("promote"))
			time.Sleep(20 * time.Minute)
			w.Deploy("2-errors", "--skip-unchanged --pause").Started()
			w.Run("promote").RevertedTo("1")
		}},
		{Name: "a release that its timeout cut short is skipped", Then: func(w *simtest.World) {
			w.Deploy("2", "--timeout 5m --skip-unchanged --commit aaaaaaa").Released("2")
			time.Sleep(3 * time.Hour)
			w.Deploy("2", "--timeout 5m --skip-unchanged --commit bbbbbbb").Unchanged("2")
		}},
		{Name: "and a revert returns to it", Then: func(w *simtest.World) {
			w.Deploy("2", "--timeout 5m").Released("2")
			time.Sleep(20 * time.Hour)
			w.Config("verify: [{shell: fail}]")
			w.Deploy("2", "--timeout 5m").RevertedTo("2")
		}},
		{Name: "errors show while ECS cannot be read", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "DescribeServices", Kind: sim.ServerError, From: 2 * time.Minute, Until: 9 * time.Minute})
			w.Deploy("2-errors").RevertedTo("1")
		}},
		{Name: "a worker crashes while ECS cannot be read", Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "DescribeServices", Kind: sim.ServerError, From: 90 * time.Second, Until: 9 * time.Minute})
			w.Deploy("2-crash-late").RevertedTo("1")
		}},
		{Name: "a failed repeat leaves its content good for a promotion", Then: func(w *simtest.World) {
			withStaging(w)
			w.Run("TAG=2 deploy --env staging").Exits(0)
			time.Sleep(48 * time.Hour)
			w.Cloud.After(time.Minute, func() { w.Cloud.SetErrorRate(w.Image("2"), 0.5) })
			w.Run("TAG=2 deploy --env staging").Exits(3)
			w.Cloud.SetErrorRate(w.Image("2"), 0.002)
			time.Sleep(48 * time.Hour)
			w.Run(promotion).Exits(0)
		}},
		{Name: "a deploy that resumed a --no-wait is killed", Then: func(w *simtest.World) {
			w.Deploy("2-errors", "--no-wait").Started()
			kill(w, w.StartDeploy("2-errors"))
			time.Sleep(10 * time.Minute)
			w.Deploy("2-errors").RevertedTo("1")
		}},
	})
}
