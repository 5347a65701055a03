package sim

import (
	"cmp"
	"slices"
	"time"
)

// These words in an image's tag choose how its tasks answer. They pass their health checks all the same.
const (
	ErrorsTag = "errors" // half of the requests get a 500, and the log says why
	HangTag   = "hang"   // half get no answer, and a 504 from the load balancer a minute later
	ResetTag  = "resets" // half get their connection reset, and a 502 from the load balancer at once
	LaggyTag  = "laggy"  // answers take ten times as long
	NoisyTag  = "noisy"  // answers are as usual, and the log has errors
	WarmUpTag = "warmup" // answers take eight times as long at first, and the usual time after five minutes
)

const (
	usualLatency = 80 * time.Millisecond
	warmUpTime   = 5 * time.Minute
)

// Load is what a service's users send through its load balancer.
type Load struct {
	PerSecond float64
	// ErrorRate is the share that any release answers with 5xx, as when a dependency is down.
	ErrorRate float64
	// Streams is the share that never gets a counted answer, as with WebSockets.
	Streams float64
	// CutAtStop is how many requests each task resets as it stops, whatever its release.
	CutAtStop float64
	// Impatient clients give up before the load balancer does, so that a hang gets no 504.
	Impatient bool
	GRPC      bool
}

// defaultLoad is a trickle, as in staging.
var defaultLoad = Load{PerSecond: 1, ErrorRate: 0.002}

// Busy is the load of a service in production.
var Busy = Load{PerSecond: 200, ErrorRate: 0.002}

// flow is what a target group counts in a second. waited is the time that its answers take between them, and cold
// is the part of that which is spent by tasks that warm up.
type flow struct{ requests, answers, errors, timeouts, resets, waited, cold float64 }

func (f *flow) add(other flow, times float64) {
	f.requests += times * other.requests
	f.answers += times * other.answers
	f.errors += times * other.errors
	f.timeouts += times * other.timeouts
	f.resets += times * other.resets
	f.waited += times * other.waited
	f.cold += times * other.cold
}

// stretch is a time over which each of a service's target groups had a steady flow.
type stretch struct {
	from   time.Time
	groups [2]flow
	// coldSince is when the tasks that warm up got their first request.
	coldSince time.Time
}

// trafficMeter counts a service's requests over time, for its metrics and alarms.
type trafficMeter struct {
	service *Service
	load    Load
	flows   []stretch
	cuts    []cut
}

// cut is the requests to one target group that a task reset as it stopped.
type cut struct {
	at       time.Time
	group    int
	requests float64
}

// SetLoad changes what the service's users send. The default is one request a second, of which
// 0.2% fail. What is set before anything else has happened has always been so.
func (v *Service) SetLoad(load Load) {
	defer v.sim.enter()()
	v.meter.load = load
	v.meter.noteFlow()
}

// SetErrorRate has an image's tasks answer a share of the requests with 500, from now on.
func (s *Sim) SetErrorRate(ref string, rate float64) {
	defer s.enter()()
	s.ecr.find(ref).errorRate = rate
	for _, c := range s.ecs.clusters {
		for _, v := range c.services {
			v.meter.noteFlow()
		}
	}
}

// flowOf is what an image's tasks make of one request.
func (m *trafficMeter) flowOf(img *image) flow {
	has := func(word string) bool { return slices.Contains(m.service.sim.ecr.tagWords(img), word) }
	hung := choose(has(HangTag), 0.5, 0) * (1 - m.load.Streams)
	reset := choose(has(ResetTag), 0.5, 0) * (1 - m.load.Streams - hung)
	f := flow{requests: 1, answers: 1 - m.load.Streams - hung - reset, timeouts: choose(m.load.Impatient, 0, hung), resets: reset}
	f.errors = f.answers * choose(m.load.GRPC, 0, min(m.load.ErrorRate+img.errorRate, 1))
	f.waited = f.answers * usualLatency.Seconds() * choose(has(LaggyTag), 10.0, 1)
	f.cold = choose(has(WarmUpTag), f.waited, 0)
	return f
}

// noteFlow starts a new stretch if the flow has changed.
func (m *trafficMeter) noteFlow() {
	v := m.service
	next := stretch{from: v.sim.now}
	for _, set := range v.sets {
		// Where no task can answer, the load balancer does, and counts nothing for the group.
		if set.ready > 0 && set.images != nil {
			next.groups[m.groupOf(set)].add(m.flowOf(set.images[set.definition.app()]), m.load.PerSecond*v.share(set)/100)
		}
	}
	switch last := len(m.flows) - 1; {
	case last >= 0 && m.flows[last].groups == next.groups:
		return
	case last < 0 || !v.sim.live:
		next.from, m.flows = time.Time{}, nil
	case next.groups[0].cold+next.groups[1].cold > 0:
		next.coldSince = cmp.Or(m.flows[last].coldSince, next.from)
	}
	m.flows = append(m.flows, next)
	m.evaluateAlarms(next)
}

func (m *trafficMeter) groupOf(set *taskSet) int {
	return count(set.alternate && m.service.balancer.hasAlternate())
}

// noteStop counts the requests that a task had yet to answer when it stopped.
func (m *trafficMeter) noteStop(t *task) {
	if m.load.CutAtStop > 0 && t.balanced() && !t.startedAt.IsZero() {
		m.cuts = append(m.cuts, cut{t.stoppedAt, m.groupOf(t.set), m.load.CutAtStop})
	}
}

// counted is what the group served in the minute that begins at start.
func (g *targetGroup) counted(start time.Time) flow {
	return g.service.meter.counted(slices.Index(g.service.balancer.groups, g), start)
}

func (m *trafficMeter) counted(index int, start time.Time) (total flow) {
	end := start.Add(time.Minute)
	for _, c := range m.cuts {
		if c.group == index && !c.at.Before(start) && c.at.Before(end) {
			total.add(flow{requests: 1, resets: 1}, c.requests)
		}
	}
	for _, s := range slices.Backward(m.flows) {
		if from := latest(s.from, start); from.Before(end) {
			f, age := s.groups[index], from.Add(end.Sub(from)/2).Sub(s.coldSince)
			f.waited += 7 * f.cold * max(0, 1-age.Seconds()/warmUpTime.Seconds())
			total.add(f, end.Sub(from).Seconds())
			if end = from; end.Equal(start) {
				break
			}
		}
	}
	return total
}
