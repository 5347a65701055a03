package preflight

import (
	"context"
	"sync"
	"time"
)

const (
	// allChecks is how long a plan waits for its checks in all. What has not answered by then is Unknown.
	allChecks = 3 * time.Second
	// oneRead is what a later check still gets, so that a read which hangs does not hide those that would answer.
	oneRead = 600 * time.Millisecond
)

// patience is the one deadline of a plan's checks. Its clock runs only while some check does, since
// a slow render in between says nothing about them.
type patience struct {
	mu      sync.Mutex
	running int
	spent   time.Duration
	counted time.Time
}

// bound gives ctx the deadline. The function that it gives must be called once.
func (p *patience) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, max(allChecks-p.count(+1), oneRead))
	return ctx, func() {
		cancel()
		p.count(-1)
	}
}

// count notes a check that begins or ends, and gives the time spent so far.
func (p *patience) count(change int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running > 0 {
		p.spent += time.Since(p.counted)
	}
	p.running, p.counted = p.running+change, time.Now()
	return p.spent
}
