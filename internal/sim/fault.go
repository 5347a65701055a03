package sim

import (
	"cmp"
	"strings"
	"time"
)

// FaultKind is a way for a call to go wrong.
type FaultKind string

const (
	Throttle              FaultKind = "throttle"
	ServerError           FaultKind = "server error"             // HTTP 500, with no effect
	ServerErrorAfterWrite FaultKind = "server error after write" // HTTP 500, though the call took effect
	Reset                 FaultKind = "reset"                    // the connection breaks before the call takes effect
	LostReply             FaultKind = "lost reply"               // or after
	Hang                  FaultKind = "hang"                     // no effect, and no answer until the caller gives up
	HangAfterWrite        FaultKind = "hang after write"
	Stale                 FaultKind = "stale"         // a read shows the past; writes never match
	ExpiredToken          FaultKind = "expired token" // the credentials expire, and stay so until they are fetched anew
	Denied                FaultKind = "denied"
	Contended             FaultKind = "contended" // RegisterTaskDefinition: too many concurrent attempts
	Conflict              FaultKind = "conflict"  // PutTargets, under HTTP 200, and UpdateSchedule: a concurrent change
)

// Fault makes matching calls go wrong. Where several match a call, the first injected wins.
type Fault struct {
	Kind FaultKind
	// Op is an operation or action, and may hold *: UpdateService, ecs:Describe*. Empty means all.
	Op    string
	Skip  int // matching calls to let through first
	Count int // how many to spoil; 0 means every one
	Every int // the period: 3 spoils the first call after Skip, and then every third
	// From and Until bound it in time, counted from Inject. A zero Until means for ever.
	From, Until time.Duration
	// Lag is how far back a Stale read may look. The default is 5 s.
	Lag time.Duration
}

// Call is an entry of the call log.
type Call struct {
	N       int // counted from 1
	At      time.Time
	Actor   Actor
	Service string // as IAM names it: ecs, codedeploy, ssm, ecr, logs, sts, elasticloadbalancing
	Op      string
	Region  string
	Input   string // the request's body
	Write   bool
	Fault   FaultKind
	Applied bool   // AWS carried it out, whether or not the reply arrived
	Error   string // the code that AWS answered with
}

// Action is the call's IAM action.
func (c Call) Action() string { return c.Service + ":" + c.Op }

type armedFault struct {
	Fault
	armed time.Time
	seen  int
}

// Inject adds faults.
func (s *Sim) Inject(faults ...Fault) {
	defer s.enter()()
	for _, f := range faults {
		if f.Kind == Stale {
			s.remembersReplies = true
			f.Lag = cmp.Or(f.Lag, 5*time.Second)
		}
		s.door.faults = append(s.door.faults, &armedFault{Fault: f, armed: s.now})
	}
}

// ClearFaults removes every fault.
func (s *Sim) ClearFaults() {
	defer s.enter()()
	s.door.faults = nil
}

// faultFor counts the call against every fault that it matches.
func (door *frontDoor) faultFor(c *Call) Fault {
	var hit Fault
	for _, f := range door.faults {
		if !f.matches(c) {
			continue
		}
		f.seen++
		if hit.Kind == "" && f.isDue() {
			hit = f.Fault
		}
	}
	return hit
}

func (f *armedFault) isDue() bool {
	n, period := f.seen-f.Skip-1, max(f.Every, 1)
	return n >= 0 && n%period == 0 && (f.Count == 0 || n/period < f.Count)
}

func (f *armedFault) matches(c *Call) bool {
	age := c.At.Sub(f.armed)
	switch {
	case age < f.From, f.Until > 0 && age >= f.Until:
		return false
	case f.Kind == Stale && c.Write, f.Kind == Contended && c.Op != "RegisterTaskDefinition":
		return false
	case f.Kind == Conflict && c.Op != "PutTargets" && c.Op != "UpdateSchedule":
		return false
	default:
		return f.Op == "" || namesAction(f.Op, c.Action())
	}
}

// namesAction matches an IAM action against a pattern, whose service prefix is optional.
func namesAction(pattern, action string) bool {
	if !strings.Contains(pattern, ":") {
		_, action, _ = strings.Cut(action, ":")
	}
	return wildcard(strings.ToLower(pattern), strings.ToLower(action))
}

// wildcard matches as IAM does: * is any text and ? any one character.
func wildcard(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			star, resume = p, t
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// BeforeCall sets a function that runs as each call arrives, before it has any effect. It runs
// on the caller's goroutine, and may use the simulator. If it cancels the caller's context or
// disconnects the caller, the call has no effect.
func (s *Sim) BeforeCall(hook func(Call)) {
	defer s.enter()()
	s.door.beforeCall = hook
}

// AfterCall is the same for the moment after the effect and before the reply.
func (s *Sim) AfterCall(hook func(Call)) {
	defer s.enter()()
	s.door.afterCall = hook
}

// Calls returns the log of every API call.
func (s *Sim) Calls() []Call {
	defer s.enter()()
	calls := make([]Call, len(s.door.calls))
	for i, c := range s.door.calls {
		calls[i] = *c
	}
	return calls
}
