package awsapi

import (
	"context"
	"slices"
	"sync"
	"time"
)

// gathering lets callers that arrive together share a call.
const gathering = time.Millisecond

// batcher merges many callers' reads into few calls. It is safe for concurrent use, and runs nothing
// while nobody waits. Each caller gets the whole reply, which is shared and must not be changed.
type batcher[Reply any] struct {
	// room is how many keys one call takes.
	room int
	call func(ctx context.Context, scope string, keys []string) (Reply, error)

	mu      sync.Mutex
	waiting map[queue][]*reader[Reply]
}

// queue holds the readers that may share a call: AWS takes their keys together, and they retry and give up alike.
type queue struct {
	scope    string
	attempts int
	cutoff   *cutoff
}

type reader[Reply any] struct {
	keys    []string
	due     time.Time
	answers chan answer[Reply]
	// leave is set once a call has taken the reader.
	leave func()
}

type answer[Reply any] struct {
	reply Reply
	err   error
	// mixed means that the call had other keys than the reader's.
	mixed bool
}

func newBatcher[Reply any](room int, call func(context.Context, string, []string) (Reply, error)) *batcher[Reply] {
	return &batcher[Reply]{room: room, call: call, waiting: map[queue][]*reader[Reply]{}}
}

// read gives the reply to a call that has these keys, and begins within the given time: sooner, if another
// caller's read has room for them. The keys must be distinct, and fit one call.
func (b *batcher[Reply]) read(ctx context.Context, scope string, keys []string, within time.Duration) (Reply, error) {
	within = max(within, gathering)
	q := queue{scope: scope, attempts: attemptsAllowed(ctx)}
	q.cutoff, _ = ctx.Value(cutoffKey{}).(*cutoff)
	me := &reader[Reply]{keys: keys, due: time.Now().Add(within), answers: make(chan answer[Reply], 1)}
	b.mu.Lock()
	b.waiting[q] = append(b.waiting[q], me)
	b.mu.Unlock()

	timer := time.NewTimer(within)
	defer timer.Stop()
	for {
		select {
		case got := <-me.answers:
			if got.mixed && IsRefusal(got.err) { // AWS refuses a whole call for one key, which may be another caller's
				return b.call(ctx, scope, keys)
			}
			return got.reply, got.err
		case <-timer.C:
			b.send(ctx, q, me)
		case <-ctx.Done():
			b.withdraw(q, me)
			var none Reply
			return none, ctx.Err()
		}
	}
}

// send starts a call for first and the most urgent others, unless another's call has taken it.
// The call lasts for as long as any of them waits for it.
func (b *batcher[Reply]) send(ctx context.Context, q queue, first *reader[Reply]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.dequeue(q, first) {
		return
	}
	batch, keys := []*reader[Reply]{first}, slices.Clone(first.keys)
	for _, r := range slices.SortedStableFunc(slices.Values(b.waiting[q]), func(a, b *reader[Reply]) int { return a.due.Compare(b.due) }) {
		more := slices.DeleteFunc(slices.Clone(r.keys), func(key string) bool { return slices.Contains(keys, key) })
		if len(keys)+len(more) > b.room {
			break
		}
		b.dequeue(q, r)
		batch, keys = append(batch, r), append(keys, more...)
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	waiting := len(batch)
	for _, r := range batch {
		r.leave = func() {
			if waiting--; waiting == 0 {
				cancel()
			}
		}
	}
	go func() {
		defer cancel()
		reply, err := b.call(ctx, q.scope, keys)
		for _, r := range batch {
			r.answers <- answer[Reply]{reply, err, len(keys) > len(r.keys)}
		}
	}()
}

func (b *batcher[Reply]) withdraw(q queue, r *reader[Reply]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.dequeue(q, r) {
		r.leave()
	}
}

func (b *batcher[Reply]) dequeue(q queue, r *reader[Reply]) bool {
	i := slices.Index(b.waiting[q], r)
	if i < 0 {
		return false
	}
	if b.waiting[q] = slices.Delete(b.waiting[q], i, i+1); len(b.waiting[q]) == 0 {
		delete(b.waiting, q)
	}
	return true
}
