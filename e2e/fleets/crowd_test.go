package fleets

import (
	"fmt"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// Beyond ten releases the stages of blue/green are read less often, which must change no verdict.
func TestLargeSets(t *testing.T) {
	const size = 14
	for name, spec := range map[string]sim.ServiceSpec{
		"CodeDeploy":     {CodeDeploy: &sim.GroupSpec{TestListener: true, TerminationWaitMinutes: sim.None}},
		"ECS blue-green": {Strategy: sim.BlueGreen},
	} {
		set := func(w *simtest.World) (names []string) {
			for i := range size {
				names = append(names, fmt.Sprintf("s%02d", i))
			}
			w.Add(spec, names...)
			config(w, "on_failure: revert-failed", simtest.Services(names...))
			return names
		}
		scene(t, name+" ends soon after AWS, on few calls", func(w *simtest.World) {
			names := set(w)
			w.Run("deploy").Exits(0)
			var last time.Time
			for _, name := range names {
				serve(w, name+"=2")
				if done := releaseOf(w, name).DoneAt; done.After(last) {
					last = done
				}
			}
			w.InOrder(time.Now(), last.Add(16*time.Second))
			if n := len(callsTo(w, "GetDeploymentTarget")) + len(callsTo(w, "DescribeServiceDeployments")); n > 10*size {
				w.Errorf("the stages were read %d times", n)
			}
		})
		scene(t, name+" still stops a crash within seconds", func(w *simtest.World) {
			set(w)
			end := w.Run("deploy --var s03=crash --max-failed-tasks 1").Exits(3)
			w.Holds(end.Result().Reason, "s03 failed: ", "exited with code 1")
			serve(w, "s03=1 s04=2")
			w.InOrder(undoneAt(w, "s03"), releaseOf(w, "s03").CreatedAt.Add(40*time.Second))
		})
		for timeout := 48 * time.Second; timeout < 72*time.Second; timeout += 4 * time.Second {
			scene(t, fmt.Sprint(name, " does not time out on an old look after ", timeout), func(w *simtest.World) {
				names := set(w)
				w.Run("deploy --timeout " + timeout.String())
				for _, name := range names {
					if release := releaseOf(w, name); !release.DoneAt.IsZero() && release.DoneAt.Sub(release.CreatedAt) < timeout-time.Second {
						serve(w, name+"=2")
					}
				}
			})
		}
	}
}
