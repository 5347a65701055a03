package fleets

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// The ways of releasing. The two that pause do so before production traffic.
var (
	rolling      = sim.ServiceSpec{}
	codeDeploy   = sim.ServiceSpec{CodeDeploy: &sim.GroupSpec{TestListener: true}}
	pausedGroup  = sim.ServiceSpec{CodeDeploy: &sim.GroupSpec{TestListener: true, PauseMinutes: 60}}
	pausedNative = sim.ServiceSpec{Strategy: sim.BlueGreen, Hooks: []sim.Hook{{Stages: []string{"POST_TEST_TRAFFIC_SHIFT"}}}}
)

func scene(t *testing.T, name string, test func(*simtest.World)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		simtest.Run(t, sim.Options{Latency: 50 * time.Millisecond}, func(w *simtest.World) { test(setUp(w)) })
	})
}

// setUp gives jobs a JSON result, and has each shell step take a second.
func setUp(w *simtest.World) *simtest.World {
	w.Defaults = []string{"--output", "json"}
	w.DuringSteps(func(string) { time.Sleep(time.Second) })
	return w
}

func config(w *simtest.World, lines ...string) { w.Config("cluster: shop", strings.Join(lines, "\n")) }

func truth(w *simtest.World, name string) sim.Truth { return w.Service(name).Truth() }

// releaseOf is the first deployment after the one that set the service up.
func releaseOf(w *simtest.World, name string) sim.Deployment { return truth(w, name).Deployments[1] }

// serve checks pairs such as "api=2" of service and image tag.
func serve(w *simtest.World, pairs string) {
	w.Helper()
	for pair := range strings.FieldsSeq(pairs) {
		name, _, _ := strings.Cut(pair, "=")
		equal(w, name+"="+simtest.ServingTag(truth(w, name)), pair)
	}
}

func callsTo(w *simtest.World, op string) []sim.Call {
	return slices.DeleteFunc(w.Cloud.Calls(), func(call sim.Call) bool { return call.Op != op })
}

func equal[T comparable](w *simtest.World, got, want T) {
	w.Helper()
	w.Expect(got == want, "got %v, want %v", got, want)
}
