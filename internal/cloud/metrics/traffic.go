package metrics

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

const (
	// batchInterval is how long one read serves every release of the process.
	batchInterval = 15 * time.Second
	// A group that nobody has asked about for wantedFor leaves the batch.
	wantedFor = time.Minute
	// greatestSkew is how far our clock may be behind before AWS refuses our signature.
	greatestSkew = 15 * time.Minute
)

// Traffic reads the latest minutes of all its callers' target groups in one batch. It is safe for concurrent use.
type Traffic struct {
	clients *awsapi.Clients
	flight  singleflight.Group

	mu     sync.Mutex
	wanted map[string]wantedGroup
	clock  Clock
	last   *Batch
}

type wantedGroup struct {
	Group
	reach time.Duration
	asked time.Time
}

// Question asks for the minutes of some groups, from Reach ago.
type Question struct {
	Groups Groups
	Reach  time.Duration
	// Now is AWS's time as far as the caller knows it, or zero.
	Now time.Time
}

// Batch is one read. It has a Series or an error.
type Batch struct {
	*Series
	Err error
	// Expires is our time of the next.
	Expires time.Time

	groups map[string]wantedGroup
	reach  time.Duration
}

func NewTraffic(clients *awsapi.Clients) *Traffic {
	return &Traffic{clients: clients, wanted: map[string]wantedGroup{}, last: &Batch{}}
}

// HasNews reports whether Read would give another batch than seen, with no call ahead of its time. If not, the
// next batch will answer the question.
func (t *Traffic) HasNews(q Question, seen *Batch) bool {
	last := t.want(q)
	return last.isStale(q) || (last != seen && last.covers(q))
}

// Read gives the latest batch, or makes one if that is stale or lacks the answer.
func (t *Traffic) Read(ctx context.Context, q Question) *Batch {
	if batch := t.want(q); !batch.isStale(q) && batch.covers(q) {
		return batch
	}
	for {
		select {
		case <-ctx.Done():
			return &Batch{Err: ctx.Err()}
		case done := <-t.flight.DoChan("", func() (any, error) { return t.refresh(context.WithoutCancel(ctx)), nil }):
			if batch := done.Val.(*Batch); batch.covers(q) {
				return batch
			}
			t.want(q)
		}
	}
}

// isStale goes by both clocks, since ours may have fallen behind.
func (b *Batch) isStale(q Question) bool {
	return !time.Now().Before(b.Expires) || (b.Err == nil && q.Now.Sub(b.Now) > batchInterval+5*time.Second)
}

func (b *Batch) covers(q Question) bool {
	for arn := range q.Groups {
		if _, asked := b.groups[arn]; !asked {
			return false
		}
	}
	return q.Reach <= b.reach
}

func (t *Traffic) want(q Question) *Batch {
	t.mu.Lock()
	defer t.mu.Unlock()
	for arn, group := range q.Groups {
		t.wanted[arn] = wantedGroup{group, max(q.Reach, t.wanted[arn].reach), time.Now()}
	}
	return t.last
}

func (t *Traffic) refresh(ctx context.Context) *Batch {
	t.mu.Lock()
	maps.DeleteFunc(t.wanted, func(_ string, group wantedGroup) bool { return time.Since(group.asked) > wantedFor })
	batch, clock := &Batch{Expires: time.Now().Add(batchInterval), groups: maps.Clone(t.wanted)}, t.clock
	t.mu.Unlock()

	groups := Groups{}
	// A release's Reach grows while the batch is in use.
	for arn, group := range batch.groups {
		groups[arn], batch.reach = group.Group, max(batch.reach, group.reach+time.Minute)
	}
	for range 2 { // the first reply may show that AWS's clock is far from where it was thought to be
		now := clock.At(time.Now())
		batch.Series, batch.Err = ReadSeries(ctx, t.clients, groups, now.Add(-batch.reach), now.Add(greatestSkew))
		if batch.Err != nil {
			break
		}
		if clock = batch.Clock; batch.Now.After(now.Add(-time.Minute)) && batch.Now.Before(now.Add(greatestSkew)) {
			break
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last, t.clock = batch, clock
	return batch
}
