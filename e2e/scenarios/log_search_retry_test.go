package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestASearchOfTheLogIsRetried(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "at the last look, after a server error", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Op: "FilterLogEvents", Kind: sim.ServerError, Count: 1})
			e := w.Deploy("2-noisy").Released("2-noisy")
			w.Expect(e.Check("logs") == "warned", "the checks are %+v, want logs warned", e.Service().Checks)
		}},
		{Name: "beside a revert, after a server error", Then: func(w *simtest.World) {
			w.Web.SetLoad(sim.Busy)
			w.Cloud.Inject(sim.Fault{Op: "FilterLogEvents", Kind: sim.ServerError, Count: 1})
			e := w.Deploy("2-errors").RevertedTo("1")
			w.Expect(e.Check("logs") == "warned", "the checks are %+v, want logs warned", e.Service().Checks)
		}},
	})
}
