package demo

import (
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

const (
	// AWS's clock is moved on in slices of our time. A longer silence than longestGap counts as only that.
	slice      = 100 * time.Millisecond
	longestGap = 5 * time.Minute
	// A caller who has been silent for pollGap is taken not to be polling.
	pollGap = 5 * time.Second
	// afterglow is how long AWS stays at the lower speed once nothing moves, so that callers see each stage.
	afterglow = 40 * time.Second
)

// speeds is how many times faster than ours AWS's clock runs: while tasks start or stop, and during a wait.
type speeds struct{ moving, waiting int }

// fastClock runs the simulator's clock fast, with all its timings as AWS has them. So things happen in the same
// order as in real time, and CloudWatch still counts whole minutes. While nothing goes on, it keeps our time.
type fastClock struct {
	cloud *sim.Sim
	speeds

	mu       sync.Mutex
	lastCall time.Time
	// still is AWS's time since a task last moved.
	still time.Duration
}

func newFastAccount(s speeds) *sim.Sim {
	clock := &fastClock{cloud: NewAccount(sim.DefaultTimings()), speeds: s, lastCall: time.Now()}
	clock.cloud.BeforeCall(func(sim.Call) { clock.catchUp() })
	return clock.cloud
}

func (c *fastClock) catchUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap := min(time.Since(c.lastCall), longestGap)
	c.lastCall = time.Now()
	for left := gap; left > 0; left -= slice {
		moving, inFlight := c.activity()
		if moving {
			c.still = 0
		}
		speed := c.waiting
		switch {
		case c.still < afterglow:
			speed = c.moving
		case !inFlight && gap > pollGap:
			return
		}
		ours := min(left, slice)
		theirs := time.Duration(speed) * ours
		c.still += theirs
		c.cloud.Skip(theirs - ours)
	}
}

func (c *fastClock) activity() (moving, inFlight bool) {
	for cluster, names := range clusters {
		for _, name := range names {
			truth := c.cloud.Service(cluster, name).Truth()
			inFlight = inFlight || truth.InFlight
			moving = moving || (truth.InFlight && !truth.Paused && truth.Last().FirstTrafficAt.IsZero())
			for _, r := range truth.Revisions {
				moving = moving || r.Pending+r.Stopping > 0 || r.Healthy < r.Running
			}
		}
	}
	return moving, inFlight
}
