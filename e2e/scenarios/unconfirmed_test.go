package scenarios

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAnUnfinishedVerdictConcernsOnlyItsService(t *testing.T) {
	const onStaging = "deploy --cluster shop --service staging --revision web:2"
	// staged has a quiet service "staging" pass web:2, which ecsdeploy registers.
	staged := func(w *simtest.World, tag string) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "staging"})
		w.Deploy(tag, "--service staging").Exits(0)
		w.Settle()
	}
	withTags := func(w *simtest.World, count int) {
		var tags []string
		for i := range count {
			tags = append(tags, fmt.Sprintf(`{"key": "team%d", "value": "shop"}`, i))
		}
		w.Edit(`"family": "web",`, `"family": "web", "tags": [`+strings.Join(tags, ",")+`],`)
	}
	const build = "GIT_COMMIT=c0ffee2 BUILD_URL=https://ci.example/2 "
	scenarios := []simtest.Scenario{
		{Name: "staging's rerun does not confirm prod", Then: func(w *simtest.World) {
			staged(w, "2-errors")
			w.Start("deploy --revision web:2").After(150 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Run(onStaging).Exits(0)
			w.Run("deploy --revision web:2").RevertedTo("1")
		}},
		{Name: "a failure elsewhere leaves a passed release skipped", Then: func(w *simtest.World) {
			w.Cloud.AddService(sim.ServiceSpec{Name: "other"}).SetLoad(sim.Busy)
			w.Release("2")
			w.Run("deploy --cluster shop --service other --revision web:2 --timeout 20s").Exits(3)
			w.Deploy("2", "--skip-unchanged").Unchanged("2")
		}},
		{Name: "a failure elsewhere does not move a revert", Then: func(w *simtest.World) {
			w.Cloud.AddService(sim.ServiceSpec{Name: "other"}).SetLoad(sim.Busy)
			w.Release("2")
			w.Run("deploy --cluster shop --service other --revision web:2 --timeout 20s").Exits(3)
			time.Sleep(10 * time.Hour)
			w.Config("verify: [{shell: fail}]")
			w.Deploy("2").RevertedTo("2")
		}},
		{Name: "passed fleet, killed repeat, failed repeat", Fleet: []string{"api", "web"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Run("deploy").Exits(0)
			time.Sleep(5 * time.Hour)
			w.Start("deploy").After(150 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Config("verify: [{shell: fail}]")
			w.Run("deploy").Exits(3).Serve("api=2 web=2")
		}},
		{Name: "fleet killed twice", Fleet: []string{"api", "web, needs: [api]"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Start("deploy --var web=2-errors").After(240 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Start("deploy --var web=2-errors").After(20 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Run("deploy --var web=2-errors").Exits(3).Serve("api=1 web=1")
		}},
		{Name: "fleet killed, rollback from an empty folder", Fleet: []string{"api", "web"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.Start("deploy --var web=2-errors").After(150 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			for _, name := range []string{"ecsdeploy.yaml", "api.json", "web.json"} {
				w.Must(os.Remove(w.File(name, "")))
			}
			w.Run("rollback --cluster shop --service api --service web").Exits(0).Serve("api=1 web=1")
		}},
		{Name: "killed as the deployment starts", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.KilledIn(simtest.InFlight, "2-errors")
			time.Sleep(30 * time.Minute)
			w.Deploy("2-errors").RevertedTo("1")
		}},
		{Name: "an interrupted repeat of a revision, then a failed one", Then: func(w *simtest.World) {
			w.Release("2")
			time.Sleep(5 * time.Hour)
			w.Run("deploy --revision web:2 --timeout 20s")
			w.Settle()
			w.Config("verify: [{shell: fail}]")
			w.Run("deploy --revision web:2").RevertedTo("2")
		}},
		{Name: "a shared revision and a signal", Fleet: []string{"api", "web"}, Then: func(w *simtest.World) {
			w.Service("api").SetLoad(sim.Load{PerSecond: 1})
			w.File("api.json", simtest.MemberTemplate("web"))
			w.Start("deploy --var web=2-laggy").After(130 * time.Second).Interrupt().Wait().Exits(0)
			time.Sleep(10 * time.Minute)
			w.Run("deploy --var web=2-laggy").Exits(3).Serve("api=1 web=1")
		}},
	}
	for _, count := range []int{44, 45} {
		scenarios = append(scenarios, simtest.Scenario{Name: fmt.Sprint(count, " tags and a verify step"), Then: func(w *simtest.World) {
			withTags(w, count)
			w.Config("verify: [{shell: smoke}]")
			w.Run(build + w.DeployLine("2")).Released("2").NeverSays("TagResource")
		}})
	}
	for _, count := range []int{45, 46} {
		scenarios = append(scenarios, simtest.Scenario{Name: fmt.Sprint(count, " tags, a failure, a fix and a rollback"), Then: func(w *simtest.World) {
			withTags(w, count)
			w.Deploy("2-errors", "--no-rollback").Exits(4)
			w.Settle()
			w.Release("3")
			w.Run("rollback").Released("1")
		}})
	}
	playBusy(t, simtest.On(simtest.Rolling), scenarios)
}

func TestTheTagOfAnUnfinishedVerdictDoesNoHarm(t *testing.T) {
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprint("s", i))
	}
	playBusy(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "killed, interrupted, rerun", Then: func(w *simtest.World) {
			w.Cloud.AddService(sim.ServiceSpec{Name: "staging"})
			w.Deploy("2-errors", "--service staging").Exits(0)
			w.Settle()
			w.Start("deploy --revision web:2").After(150 * time.Second).Kill()
			time.Sleep(10 * time.Minute)
			w.Start("deploy --revision web:2").After(10 * time.Second).Interrupt().Wait().Exits(3)
			time.Sleep(10 * time.Minute)
			w.Run("deploy --revision web:2").RevertedTo("1")
		}},
		{Name: "idle, scaled up, another tool, scaled down", On: simtest.On(simtest.Rolling, simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.Web.Scale(0)
			w.Settle()
			w.Run("deploy --template web.json --image shop/web@" + w.Cloud.PushImage("shop/web:2", sim.Healthy)).Exits(0)
			w.Web.Scale(2)
			w.Settle()
			w.Rival("3")
			w.Settle()
			w.Web.Scale(0)
			w.Settle()
			w.Run("rollback").Exits(0).NeverSays("never ran").OnRevision("web:2")
		}},
		{Name: "twenty share a revision", Fleet: many, Then: func(w *simtest.World) {
			for _, name := range many {
				w.File(name+".json", simtest.MemberTemplate("s0"))
			}
			w.Run("GIT_COMMIT=c0ffee2 BUILD_URL=https://ci.example/2 deploy").Exits(0).NeverSays("no room")
		}},
		{Name: "twenty share a bad revision", Fleet: many, Then: func(w *simtest.World) {
			for _, name := range many {
				w.File(name+".json", simtest.MemberTemplate("s0"))
			}
			w.Run("deploy --var s0=2-errors --no-rollback").Exits(4).NeverSays("TagResource")
		}},
	})
}
