//go:build bench

package fleets

import (
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// These are benchmarks, written as tests because virtual time needs a testing.T:
//
//	go test -tags bench -run TestBench -v ./e2e/fleets

const (
	seeds = 5
	// ECS registers 20 definitions at once, and then one a second.
	burst = 20
)

var mixes = []struct {
	name  string
	specs []sim.ServiceSpec
	// calls is the limit on the share of calls. CodeDeploy's is higher, since its writes and checks take one service at a time.
	calls float64
}{
	{"rolling", []sim.ServiceSpec{rolling}, 0.21},
	{"CodeDeploy", []sim.ServiceSpec{codeDeploy}, 0.31},
	{"mixed", []sim.ServiceSpec{rolling, rolling, rolling, codeDeploy, {Strategy: sim.BlueGreen, BakeMinutes: 5}}, 0.30},
}

func measure(t *testing.T, name string, benchmark func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, benchmark) })
}

// crowd sets up independent services, each with a definition of its own.
func crowd(t *testing.T, seed uint64, size int, specs []sim.ServiceSpec) (w *simtest.World, names []string) {
	w = setUp(simtest.New(t, sim.Options{Seed: seed, Latency: 50 * time.Millisecond, RateLimits: true}))
	w.Env.Stderr = io.Discard
	for i := range size {
		names = append(names, fmt.Sprintf("s%03d", i))
		w.Add(specs[i%len(specs)], names[i])
	}
	config(w, simtest.Services(names...))
	return w, names
}

// floors gives the time to register all and then make the slowest rollout, and the time of a
// client that knew each rollout's length and registered the slowest first.
func floors(w *simtest.World, names []string) (plain, knowing time.Duration) {
	var rollouts []time.Duration
	for _, name := range names {
		release := releaseOf(w, name)
		done := release.DoneAt
		if release.ARN != "" && !release.FirstTrafficAt.IsZero() && done.IsZero() { // ECS's blue/green, still baking
			done = release.ServingAt
		}
		rollouts = append(rollouts, done.Sub(release.CreatedAt))
	}
	slices.Sort(rollouts)
	slices.Reverse(rollouts)
	registered := func(n int) time.Duration { return time.Duration(max(0, n-burst)) * time.Second }
	for i, rollout := range rollouts {
		knowing = max(knowing, registered(i+1)+rollout)
	}
	return registered(len(names)) + rollouts[0], knowing
}

func byOperation(calls []sim.Call) string {
	counts := map[string]int{}
	for _, call := range calls {
		counts[call.Op]++
	}
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(op, " ", counts[op]))
	}
	return strings.Join(parts, ", ")
}

func TestBenchFiftyServices(t *testing.T) {
	for _, mix := range mixes {
		for seed := range uint64(seeds) {
			measure(t, fmt.Sprint(mix.name, "/", seed), func(t *testing.T) {
				w, names := crowd(t, seed, 50, mix.specs)
				began := time.Now()
				w.Run("deploy").Exits(0)
				took, together := time.Since(began), w.Cloud.Calls()
				floor, knowing := floors(w, names)

				// One after another, so that no run is throttled into more calls.
				separate, _ := crowd(t, seed, 50, mix.specs)
				for _, name := range names {
					separate.Run("deploy --service " + name).Exits(0)
				}
				apart := separate.Cloud.Calls()

				slowdown, share := took.Seconds()/floor.Seconds(), float64(len(together))/float64(len(apart))
				t.Logf("%.1f s, %.3f of the floor (%.3f of an all-knowing client); %d calls, %.3f of %d separate",
					took.Seconds(), slowdown, took.Seconds()/knowing.Seconds(), len(together), share, len(apart))
				if seed == 0 {
					t.Logf("together: %s\nseparate: %s", byOperation(together), byOperation(apart))
				}
				if slowdown > 1.1 || share > mix.calls {
					t.Errorf("the limits are 1.1 of the floor and %g of the calls", mix.calls)
				}
			})
		}
	}
}

func TestBenchFiveHundredServices(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = profileRate
	for _, mix := range mixes {
		measure(t, mix.name, func(t *testing.T) {
			w, names := crowd(t, 1, 500, mix.specs)
			began, ended, peak := time.Now(), make(chan struct{}), make(chan float64)
			go func() {
				most := 0.0
				for wait := 100 * time.Millisecond; ; wait = min(2*wait, 20*time.Second) {
					select {
					case <-time.After(wait):
						most = max(most, clientMegabytes())
					case <-ended:
						peak <- most
						return
					}
				}
			}()
			defer func() {
				close(ended)
				megabytes := <-peak
				if t.Logf("at most %.1f MB of live heap and stacks", megabytes); megabytes >= 80 {
					t.Error("the limit is 80 MB, which guards what is reached")
				}
			}()
			w.Run("deploy").Exits(0)
			took, calls := time.Since(began), w.Cloud.Calls()
			floor, _ := floors(w, names)
			throttled := slices.DeleteFunc(slices.Clone(calls), func(call sim.Call) bool { return call.Error != "ThrottlingException" })
			t.Logf("all released in %.0f s, %.3f of the floor; %d calls, of which %d were throttled and retried (%s)",
				took.Seconds(), took.Seconds()/floor.Seconds(), len(calls), len(throttled), byOperation(throttled))
		})
	}
}

const profileRate = 4096

// clientMegabytes adds up all stacks, and the live heap that the simulator did not allocate.
func clientMegabytes() float64 {
	runtime.GC()
	runtime.GC() // the profile lags a cycle behind
	n, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, n+1000)
	n, _ = runtime.MemProfile(records, false)
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	live := float64(stats.StackInuse)
	for _, record := range records[:n] {
		if record.InUseObjects() > 0 && !slices.ContainsFunc(record.Stack(), inSimulator) {
			// The profile holds an object with a chance that grows with its size.
			size := float64(record.InUseBytes()) / float64(record.InUseObjects())
			live += float64(record.InUseBytes()) / (1 - math.Exp(-size/profileRate))
		}
	}
	return live / 1e6
}

func inSimulator(pc uintptr) bool {
	return strings.Contains(runtime.FuncForPC(pc).Name(), "/internal/sim.")
}
