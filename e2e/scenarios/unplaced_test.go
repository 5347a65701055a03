package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestTasksThatCannotBePlaced(t *testing.T) {
	stopsFirst := func(w *simtest.World) {
		w.Spec.Desired, w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent = 1, sim.None, 100
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a singleton that is down goes back after two minutes", Given: stopsFirst, Then: func(w *simtest.World) {
			e := w.Deploy("2-unplaceable").RevertedTo("1").Because("the service is down", "insufficient memory", "add capacity")
			w.InOrder(e.Began.Add(2*time.Minute), e.CallsTo(w.StopCall())[0].At, e.Began.Add(3*time.Minute))
		}},
		{Name: "not if room is found in time", Given: stopsFirst, Then: func(w *simtest.World) {
			w.Deploy("2-scarce").Released("2-scarce").Says("unable to place")
		}},
		{Name: "nor while its task is pending", Given: stopsFirst, Timings: sim.Timings{Slow: 5 * time.Minute}, Then: func(w *simtest.World) {
			w.Deploy("2-slow").Released("2-slow")
		}},
		{Name: "while old tasks serve they have until the timeout, and the events are folded", Then: func(w *simtest.World) {
			e := w.Deploy("2-unplaceable").RevertedTo("1").Because("timed out after 15m").Says("10 times so far")
			lines := strings.Count(e.Stderr, "unable to place")
			w.Expect(lines <= 7, "the event was printed %d times", lines)
		}},
	})
}
