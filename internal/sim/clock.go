package sim

import (
	"cmp"
	"container/heap"
	"time"
)

// clock is AWS's time, and the events that are due to happen.
type clock struct {
	now      time.Time
	skipped  time.Duration
	events   eventQueue
	sequence int
	// lastStamp starts in the past, and stays there while only set-up has happened.
	lastStamp time.Time
	live      bool
}

func newClock() clock {
	now := time.Now()
	return clock{now: now, lastStamp: now.Add(-72 * time.Hour)}
}

func (c *clock) advance() {
	until := time.Now().Add(c.skipped)
	for len(c.events) > 0 && !c.events[0].at.After(until) {
		next := heap.Pop(&c.events).(event)
		c.now = next.at
		next.run()
	}
	c.now = until
}

func (c *clock) after(d time.Duration, run func()) {
	c.sequence++
	heap.Push(&c.events, event{at: c.now.Add(max(d, 0)), sequence: c.sequence, run: run})
}

// stamp returns a creation time later than any before it. What is set up before anything else
// has happened is dated to the past days, as an account's history would be.
func (c *clock) stamp() time.Time {
	if past := c.lastStamp.Add(time.Minute); !c.live && past.Before(c.now.Add(-time.Hour)) {
		c.lastStamp = past
	} else {
		c.lastStamp = latest(c.now, c.lastStamp.Add(time.Millisecond))
	}
	return c.lastStamp
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

type event struct {
	at       time.Time
	sequence int
	run      func()
}

type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(event)) }

func (q eventQueue) Less(i, j int) bool {
	return cmp.Or(q[i].at.Compare(q[j].at), q[i].sequence-q[j].sequence) < 0
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last] = event{}
	*q = (*q)[:last]
	return e
}
