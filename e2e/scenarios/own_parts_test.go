package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAFailureOfAReleasesOwnPartsIsInItsExitCode(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a move that fails, where the service stays", Then: func(w *simtest.World) {
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Config("schedules: [{rule: nightly}]")
			w.Cloud.Deny("events:PutTargets")
			w.Deploy("2", "--no-rollback").Exits(4).Serves("2").Because("PutTargets")
		}},
		{Name: "a signal before any task has moved", Then: func(w *simtest.World) {
			rule := w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Defaults = []string{"--output", "json"}
			w.File("ecsdeploy.yaml", "cluster: shop\nimage: shop/web:2\nschedules: [{rule: nightly, template: web.json}]")
			w.Start("deploy").AwaitCall("RegisterTaskDefinition").Interrupt().Wait().Exits(1)
			w.Expect(rule.Truth().Updates == 0, "the rule moved to %s", rule.Truth().Runs)
		}},
	})
}
