package monitoring

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// lastRunsHold is how long the monitors' last runs stand, while the other sources take their last look.
const lastRunsHold = 30 * time.Second

// Monitor is a check that is repeated.
type Monitor struct {
	Name     string
	Every    time.Duration
	Failures int
	// Run is given the new release's revision, and its share of the traffic in percent.
	Run func(ctx context.Context, revision string, share float64) error
}

// Monitors gives the source that runs them, each in a goroutine of running, until ctx ends. So a
// monitor that hangs holds up no look at the deployment.
func (p Plan) Monitors(ctx context.Context, running *sync.WaitGroup, list []Monitor) watch.Source {
	ctx, stop := context.WithCancel(ctx)
	m := &monitors{terms: p.terms(verdict.MonitorsCheck), stop: stop}
	for _, monitor := range list {
		m.all = append(m.all, &repeated{Monitor: monitor, wake: make(chan struct{}, 1)})
	}
	m.start = sync.OnceFunc(func() {
		for _, r := range m.all {
			running.Go(func() { m.repeat(ctx, r) })
		}
	})
	return m
}

type monitors struct {
	all   []*repeated
	terms verdict.Terms
	// The first failure stops them all, since it ends the check even where it only warns.
	start, stop func()

	mu       sync.Mutex // guards what follows, and each monitor's passed
	revision string
	share    float64
	// round counts the last looks. Each needs a passing run of every monitor that began after it did.
	round       int
	roundPassed time.Time
	failure     string
}

type repeated struct {
	Monitor
	wake chan struct{}
	// passed is the round in which its latest passing run began.
	passed int
}

func (*monitors) Name() string { return "the monitors" }

func (m *monitors) Terms() verdict.Terms { return m.terms }

func (*monitors) Due(look evidence.Look) bool { return hasTraffic(look) }

func (m *monitors) Read(_ context.Context, look evidence.Look) (verdict.Reading, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.revision, m.share = look.Tasks.Revision, shareOf(look)
	if look.Last && time.Since(m.roundPassed) > lastRunsHold && !m.awaitsRun() {
		m.beginRound()
	}
	m.start()
	switch {
	case m.failure != "":
		return failing(m.failure), nil
	case m.awaitsRun():
		return verdict.Reading{Status: verdict.Pending}, nil
	}
	return verdict.Reading{Status: verdict.Passing}, nil
}

func (m *monitors) beginRound() {
	m.round++
	for _, r := range m.all {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

func (m *monitors) awaitsRun() bool {
	for _, r := range m.all {
		if r.passed < m.round {
			return true
		}
	}
	return false
}

func (m *monitors) repeat(ctx context.Context, r *repeated) {
	for failures := 0; ; {
		next, wake := time.After(r.Every), r.wake
		err := m.runOnce(ctx, r)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			failures = 0
		default:
			failures, wake = failures+1, nil // a passing fault gets its full time to pass
		}
		if failures >= r.Failures {
			m.fail(r, err)
			m.stop()
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-next:
		case <-wake:
		}
	}
}

func (m *monitors) runOnce(ctx context.Context, r *repeated) error {
	m.mu.Lock()
	round, revision, share := m.round, m.revision, m.share
	select {
	case <-r.wake:
	default:
	}
	m.mu.Unlock()

	if err := r.Run(ctx, revision, share); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.passed < round {
		r.passed, m.roundPassed = round, time.Now()
	}
	return nil
}

func (m *monitors) fail(r *repeated, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = fmt.Sprintf("monitor %q failed: %v", r.Name, err)
	if r.Failures > 1 {
		m.failure = fmt.Sprintf("monitor %q failed %d times in a row: %v", r.Name, r.Failures, err)
	}
}

// shareOf goes by the counts of tasks where the load balancer has no weights.
func shareOf(look evidence.Look) float64 {
	switch {
	case look.Traffic != nil:
		return *look.Traffic
	case look.Arrived || look.Old == 0:
		return 100
	}
	return math.Round(100 * float64(look.Running) / float64(look.Running+look.Old))
}
