package sim

import (
	"cmp"
	"container/heap"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"
)

// Sim is one account in one Region. It is safe for concurrent use.
type Sim struct {
	account, region string
	seed            uint64
	timings         Timings
	unsure          Unsure
	latency         time.Duration
	unscoped        bool // Options.UnscopedCodeDeploy

	mu sync.Mutex
	// scripted is true while a function given to After runs; requests wait on idle for its end.
	scripted bool
	idle     *sync.Cond
	now      time.Time
	skipped  time.Duration
	events   eventQueue
	sequence int
	// lastStamp starts in the past, and stays there while only set-up has happened.
	lastStamp time.Time
	live      bool
	random    dice

	families     map[string][]*taskDefinition
	clusters     map[string]*cluster
	tasks        map[string]*task
	releases     map[string]*serviceDeployment
	revisions    map[string]*taskSet
	jobs         []*task
	jobTokens    map[string]jobRequest
	alarms       map[string]*alarm
	parameters   map[string]*parameter
	secrets      map[string]*managedSecret
	stacks       map[string]Stack
	objects      map[string]*objectBucket
	registry     registry
	imageWords   map[*image][]string
	logGroups    map[string]*logGroup
	codeDeploy   codeDeploy
	scheduling   scheduling
	targetGroups map[string]*targetGroup // by name and by ARN

	faults           []*armedFault
	calls            []*Call
	caller           caller
	beforeCall       func(Call)
	afterCall        func(Call)
	disconnected     map[Actor]bool
	expiredKeys      map[string]bool
	sessions         map[string]session
	remembersReplies bool
	replies          map[string][]sighting
	buckets          map[string]*bucket
	denied           []string
	policy           *policy
	roles            map[string]*role // by ARN
}

// New returns an account that holds only the empty cluster [DefaultCluster].
func New(opts Options) *Sim {
	s := &Sim{
		account: cmp.Or(opts.Account, DefaultAccount), region: cmp.Or(opts.Region, DefaultRegion),
		seed: opts.Seed, timings: opts.Timings.Scaled(1), unsure: opts.Unsure, latency: opts.Latency, unscoped: opts.UnscopedCodeDeploy,
		now:      time.Now(),
		families: map[string][]*taskDefinition{}, clusters: map[string]*cluster{}, tasks: map[string]*task{},
		releases: map[string]*serviceDeployment{}, revisions: map[string]*taskSet{}, jobTokens: map[string]jobRequest{},
		alarms: map[string]*alarm{}, parameters: map[string]*parameter{}, logGroups: map[string]*logGroup{},
		registry: newRegistry(), codeDeploy: newCodeDeploy(), targetGroups: map[string]*targetGroup{},
		disconnected: map[Actor]bool{}, expiredKeys: map[string]bool{}, sessions: map[string]session{},
		replies: map[string][]sighting{}, secrets: map[string]*managedSecret{},
		stacks: map[string]Stack{}, objects: map[string]*objectBucket{}, imageWords: map[*image][]string{},
	}
	s.idle = sync.NewCond(&s.mu)
	s.lastStamp = s.now.Add(-72 * time.Hour)
	s.random = s.diceFor("account")
	if opts.RateLimits {
		s.buckets = map[string]*bucket{}
	}
	s.addCluster(DefaultCluster)
	return s
}

// After runs f once d has passed on the simulator's clock. That happens inside the first use of
// the simulator after that moment, so f may set the scene but must neither sleep nor call the API.
func (s *Sim) After(d time.Duration, f func()) {
	defer s.enter()()
	s.after(d, func() {
		s.live, s.scripted = true, true
		s.mu.Unlock()
		f()
		s.mu.Lock()
		s.scripted = false
		s.idle.Broadcast()
	})
}

// Skip puts AWS's clock ahead of its callers' by d, and plays what happens in that time.
func (s *Sim) Skip(d time.Duration) {
	defer s.enter()()
	s.skipped += d
}

// enter locks the simulator and brings it up to date. It returns the unlock.
func (s *Sim) enter() (leave func()) {
	s.mu.Lock()
	if !s.scripted {
		s.advance()
	}
	return s.mu.Unlock
}

// enterAsRequest is enter for a caller that cannot be a function given to After.
func (s *Sim) enterAsRequest() (leave func()) {
	s.mu.Lock()
	for s.scripted {
		s.idle.Wait()
	}
	s.advance()
	return s.mu.Unlock
}

func (s *Sim) advance() {
	until := time.Now().Add(s.skipped)
	for len(s.events) > 0 && !s.events[0].at.After(until) {
		next := heap.Pop(&s.events).(event)
		s.now = next.at
		next.run()
	}
	s.now = until
}

func (s *Sim) after(d time.Duration, run func()) {
	s.sequence++
	heap.Push(&s.events, event{at: s.now.Add(max(d, 0)), sequence: s.sequence, run: run})
}

// stamp returns a creation time later than any before it. What is set up before anything else
// has happened is dated to the past days, as an account's history would be.
func (s *Sim) stamp() time.Time {
	if past := s.lastStamp.Add(time.Minute); !s.live && past.Before(s.now.Add(-time.Hour)) {
		s.lastStamp = past
	} else {
		s.lastStamp = latest(s.now, s.lastStamp.Add(time.Millisecond))
	}
	return s.lastStamp
}

func (s *Sim) minutes(n int) time.Duration { return time.Duration(n) * s.timings.Minute }

func (s *Sim) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + s.region + ":" + s.account + ":" + resource
}

func (s *Sim) roleARN(name string) string { return "arn:aws:iam::" + s.account + ":role/" + name }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// must is for set-up calls, where a refusal is a mistake in the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic("sim: " + err.Error())
	}
	return value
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

// dice is a seeded source of ids and delays. Each service has its own, so that what it does
// depends neither on other services nor on how often it is read.
type dice struct {
	*rand.Rand
	jitter float64
}

func (s *Sim) diceFor(name string) dice {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return dice{rand.New(rand.NewPCG(s.seed, hash.Sum64())), max(s.timings.Jitter, 0)}
}

func (d dice) about(mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * (1 + d.jitter*(2*d.Float64()-1)))
}

func (d dice) digits() string { return fmt.Sprintf("%019d", d.Int64()) }
func (d dice) hex() string    { return fmt.Sprintf("%016x%016x", d.Uint64(), d.Uint64()) }

func (d dice) uuid() string {
	h := d.hex()
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func (d dice) letters(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	id := make([]byte, n)
	for i := range id {
		id[i] = alphabet[d.IntN(len(alphabet))]
	}
	return string(id)
}
