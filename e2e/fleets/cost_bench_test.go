//go:build bench

package fleets

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// sharing sets up services that share the family web, and have had these releases together.
func sharing(t *testing.T, size, releases int) *simtest.World {
	w := simtest.New(t, sim.Options{Seed: 1, Latency: 50 * time.Millisecond, RateLimits: true})
	w.Env.Stderr, w.Defaults = io.Discard, []string{"--output", "json"}
	w.File("web.json", simtest.MemberTemplate("web"))
	first := w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:1"})
	names := make([]string, size)
	for i := range names {
		names[i] = fmt.Sprintf("s%03d", i)
		w.Cloud.AddService(sim.ServiceSpec{Name: names[i], TaskDefinition: first, Desired: 1})
	}
	config(w, "template: web.json", "service: ["+strings.Join(names, ", ")+"]")
	for i := range releases {
		w.Run(fmt.Sprint("deploy --var web=", i+2)).Exits(0)
		time.Sleep(time.Hour)
	}
	return w
}

func costs(t *testing.T, w *simtest.World, line string, limit int) {
	time.Sleep(time.Minute) // so that the command before leaves AWS's rate limits full
	end := w.Run(line).Exits(0)
	t.Logf("%s: %d calls in %.1f s (%s)", line, len(end.Calls), end.At.Sub(end.Began).Seconds(), byOperation(end.Calls))
	if len(end.Calls) > limit {
		t.Errorf("the limit is %d calls", limit)
	}
}

func TestBenchCallsOfASharedFamily(t *testing.T) {
	for _, times := range []int{1, 10} {
		measure(t, fmt.Sprint(20*times, " services"), func(t *testing.T) {
			w := sharing(t, 20*times, 5)
			for range 100 {
				w.Run("register --service s000 --var web=unreleased").Exits(0)
			}
			costs(t, w, "prune --dry-run --keep 10", 200*times)
			costs(t, w, "rollback --dry-run", 160*times)
			costs(t, w, "rollback --no-wait", 160*times)
			time.Sleep(time.Hour)
			costs(t, w, "rollback --again", 180*times)
		})
	}
}

// SSM takes three writes a second, so neither the holds nor the journal may be written service by service in the way.
func TestBenchWritesOfALargeRollback(t *testing.T) {
	for _, size := range []int{50, 500} {
		measure(t, fmt.Sprint(size, " services"), func(t *testing.T) {
			w := sharing(t, size, 2)
			first := func(calls []sim.Call, op string) time.Time {
				return calls[slices.IndexFunc(calls, func(c sim.Call) bool { return c.Op == op })].At
			}
			plain := w.Run("rollback --no-wait --reason slow").Exits(0)
			var lastUpdate time.Time
			for _, call := range plain.Calls {
				if call.Op == "UpdateService" {
					lastUpdate = call.At
				}
			}
			if strings.Contains(plain.Stdout, "history will not say") {
				t.Error("the journal is incomplete")
			}
			time.Sleep(time.Hour)
			held := w.Run("rollback --again --no-wait --hold").Exits(0)

			journal := plain.At.Sub(first(plain.Calls, "PutParameter"))
			without, with := first(plain.Calls, "UpdateService").Sub(plain.Began), first(held.Calls, "UpdateService").Sub(held.Began)
			t.Logf("the first write after %.1f s, and with --hold after %.1f s; the journal takes %.1f s, and the exit comes %.1f s after the last service's write",
				without.Seconds(), with.Seconds(), journal.Seconds(), plain.At.Sub(lastUpdate).Seconds())
			if with-without > 3*time.Second || journal > 10*time.Second {
				t.Error("the limits are 3 s for the holds, and 10 s for the journal")
			}
		})
	}
}

func TestBenchCallsOfBaseLatest(t *testing.T) {
	for _, ours := range []int{500, 5000} {
		measure(t, fmt.Sprint(ours, " revisions"), func(t *testing.T) {
			w := sharing(t, 1, 0)
			for range ours {
				w.Run("register").Exits(0)
			}
			config(w, "service: s000", "base: latest", "image: shop/web:3")
			w.Run("register").Exits(0)
			costs(t, w, "register", 12) // four of them search for scheduled tasks that name the family
		})
	}
}
