package property

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

var (
	scenarios = flag.Int("scenarios", 200, "how many scenarios to run")
	firstSeed = flag.Uint64("first", 1, "the first one's seed")
	only      = flag.Uint64("only", 0, "run this seed alone, and print its log")
	allCalls  = flag.Bool("calls", false, "have that log list the reads too")
)

func TestNeverLiesNeverStrands(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	first, count := *firstSeed, uint64(*scenarios)
	if *only != 0 {
		first, count = *only, 1
	}
	var next atomic.Uint64
	all := tally{outcomes: map[string]int{}, kinds: map[string]int{}, excused: map[excuse]int{}}

	t.Run("workers", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for n := next.Add(1); n <= count; n = next.Add(1) {
					all.add(try(t, first+n-1))
				}
			})
		}
	})
	t.Log(all.outcomes)
	for _, kind := range slices.Sorted(maps.Keys(all.kinds)) {
		t.Logf("%d seeds: %s", all.kinds[kind], kind)
	}
	for _, e := range excuses {
		t.Logf("excused in %5d of %d seeds: %s", all.excused[e], count, e)
	}
	// Scenarios that all ended alike would prove nothing.
	for _, outcome := range []string{"released", "not-started", "reverted", "needs-attention", "superseded"} {
		if count >= 200 && all.outcomes[outcome] == 0 {
			t.Errorf("no scenario ended %s", outcome)
		}
	}
}

func try(t *testing.T, seed uint64) (outcome string, found faults, excused []excuse) {
	s := draw(seed)
	simtest.Run(t, s.options(), func(account *simtest.World) {
		defer func() {
			if account.Failed() {
				account.Logf("-only=%d", seed)
			}
		}()
		w := newWorld(s, account)
		if outcome, found = w.play(); *only != 0 {
			account.Log(w.transcript())
		}
		excused = w.excused
	})
	for _, f := range found {
		t.Errorf("-only=%d: %s", seed, f.text)
	}
	return outcome, found, excused
}

// tally counts the seeds with each outcome, each kind of fault and each excuse.
type tally struct {
	mu              sync.Mutex
	outcomes, kinds map[string]int
	excused         map[excuse]int
}

func (t *tally) add(outcome string, found faults, excused []excuse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcomes[outcome]++
	for _, e := range excused {
		t.excused[e]++
	}
	for i, f := range found {
		if !slices.ContainsFunc(found[:i], func(earlier fault) bool { return earlier.kind == f.kind }) {
			t.kinds[f.kind]++
		}
	}
}
