package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestRollbackAfterReturns(t *testing.T) {
	var scenarios []simtest.Scenario
	for pace, pause := range map[string]time.Duration{"at once": 0, "hours apart": 3 * time.Hour} {
		for how, again := range map[string]func(*simtest.World) *simtest.Ending{
			"rendered":   func(w *simtest.World) *simtest.Ending { return w.Deploy("3") },
			"registered": func(w *simtest.World) *simtest.Ending { return w.Run("deploy --revision web:3") },
		} {
			scenarios = append(scenarios, simtest.Scenario{Name: "undone content is a new release, " + how + ", " + pace, Then: func(w *simtest.World) {
				then := func(e *simtest.Ending, tag string) {
					w.Helper()
					e.Released(tag)
					time.Sleep(pause)
				}
				then(w.Deploy("2"), "2")
				then(w.Deploy("3"), "3")
				then(w.Run("rollback"), "2")
				then(w.Run("rollback --again"), "1")
				then(again(w), "3")
				rollsBackTo(w, "1")
			}})
		}
	}
	simtest.Play(t, simtest.EveryController, append(scenarios, []simtest.Scenario{
		{Name: "a placeholder that was put back and left again is no target", Then: func(w *simtest.World) {
			w.Release("2", "3")
			w.Web.Release("web:1")
			w.Settle()
			rollsBackTo(w, "3", "--to web:3")
			rollsBackTo(w, "2")
		}},
		{Name: "a release that never ran is passed over", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Release("2")
			w.Web.Scale(0)
			w.Deploy("3-crash").Exits(0)
			w.Settle()
			w.Deploy("4-crash").Exits(0)
			w.Settle()
			w.Web.Scale(2)
			rollsBackTo(w, "2").Says("web:3 never ran a task")
		}},
		{Name: "with none that ran, it warns", On: simtest.On(simtest.Rolling), Given: simtest.Desired(sim.None), Then: func(w *simtest.World) {
			w.Release("2", "3")
			w.Run("rollback").Exits(0).OnRevision("web:2").Warns("never ran a task")
		}},
		{Name: "wait follows a restart in a revert's bake", Then: func(w *simtest.World) {
			w.Release("2", "3")
			w.Run("rollback").Released("2")
			w.Run("restart --no-wait").Started()
			w.Run("wait").Released("2")
		}},
		{Name: "wait follows a restart in a failed release's revert's bake", Then: func(w *simtest.World) {
			w.Release("2")
			w.Deploy("3-crash").RevertedTo("2")
			w.Run("restart --no-wait").Started()
			w.Run("wait").Released("2")
		}},
	}...))
}
