// Package fleet decides, for the services of one release, which may start, and which are kept or go back.
package fleet

import (
	"slices"
	"time"
)

const (
	// A release stands once every member has been looked at lately: within freshLook, or within promptLook
	// after a round of looks. After mostLooks rounds it stands anyway.
	freshLook  = 500 * time.Millisecond
	promptLook = 5 * time.Second
	mostLooks  = 4
)

// Stage is how far a member has come.
type Stage int

const (
	Waiting Stage = iota
	Rolling
	// AwaitsVerify means that the member goes no further until the release's verify steps have passed.
	AwaitsVerify
	// RolledOut means that its rollout has passed, and only checks that nobody asked for remain.
	RolledOut
	// Passed means that it has passed its own checks, and stays watched. Looking means that it is being
	// read once more, before the release stands.
	Passed
	Looking
	// UnderWay means that it was started, and is not waited for.
	UnderWay
	// Untouched means that it was skipped, or that its start was refused.
	Untouched
	// Ending means that it has failed, or has been told how to end.
	Ending
	Ended
)

// Member is one service of the release.
type Member struct {
	// Needs holds the places of the members that are rolled out first.
	Needs []int
	Stage Stage
	// Resumes means that its deployment is already in flight, and Idle that it has nothing to release.
	Resumes, Idle bool
	// Stays means that it is never reverted, and Detaches that a signal does not revert it.
	Stays, Detaches bool
	// Failed means that the member has failed by its own fault, and Began that its rollout has begun.
	Failed, Began bool
	// SinceLook is the time since a member that has Passed was last seen to be good.
	SinceLook time.Duration
}

// Job is the state of something that is done once for the whole release.
type Job int

const (
	// JobPassed also stands for a job that the release does not have.
	JobPassed Job = iota
	JobDue
	JobRunning
	JobFailed
)

// State is all that is known of a release.
type State struct {
	Members []Member
	// KeepHealthy keeps the other members when one fails. Unordered means that no member waits for another.
	KeepHealthy, Unordered bool
	Interrupted            bool
	// Prepare registers the revisions and runs the before steps.
	Prepare, Verify, Schedules Job
	// Withdrawn means that the release does not stand. Looks counts the rounds of last looks.
	Withdrawn bool
	Looks     int
}

// Action is what an order asks for.
type Action int

const (
	Prepare Action = iota
	RunVerify
	MoveSchedules
	Withdraw
	// The rest are addressed to a member.
	Start
	Skip
	// Continue lets a member go on from AwaitsVerify.
	Continue
	Look
	Keep
	Revert
	// Leave ends a member that may not be reverted, and is not known to be good.
	Leave
)

// Order is an Action, and the place of the member that it is for.
type Order struct {
	Action Action
	Member int
}

// Next gives what is to be done now. The caller records each order, and asks again.
func Next(s State) []Order {
	switch {
	case !s.Withdrawn && s.mustWithdraw():
		return []Order{{Action: Withdraw}}
	case s.Prepare == JobDue:
		return []Order{{Action: Prepare}}
	}
	if orders := s.starts(); len(orders) > 0 {
		return orders
	}
	if s.Withdrawn {
		return s.goBack()
	}
	return s.goOn()
}

// Record notes that orders have been given.
func (s *State) Record(orders []Order) {
	stages := map[Action]Stage{Start: Rolling, Skip: Untouched, Continue: Rolling, Look: Looking, Keep: Ending, Revert: Ending, Leave: Ending}
	for _, order := range orders {
		switch order.Action {
		case Prepare:
			s.Prepare = JobRunning
		case RunVerify:
			s.Verify = JobRunning
		case MoveSchedules:
			s.Schedules = JobRunning
		case Withdraw:
			s.Withdrawn = true
		default:
			s.Members[order.Member].Stage = stages[order.Action]
		}
	}
	if len(orders) > 0 && orders[0].Action == Look {
		s.Looks++
	}
}

// Over reports whether nothing is left to wait for, once Next has no more to give.
func (s State) Over() bool { return s.all(Ended) && !s.busy() }

// Halted reports whether no further member may start.
func (s State) Halted() bool {
	return s.Interrupted || s.Withdrawn || s.Prepare == JobFailed || s.any(func(m Member) bool { return m.Failed })
}

func (s State) mustWithdraw() bool {
	switch {
	case s.Verify == JobFailed || s.Schedules == JobFailed:
		return true
	case s.Interrupted && s.Verify != JobPassed:
		return true // a member counts as healthy only once it is verified
	case s.KeepHealthy:
		return false
	case s.Prepare == JobFailed || s.any(func(m Member) bool { return m.Failed && !m.Stays }):
		return true
	}
	// A signal takes nothing back once every rollout has passed.
	return s.Interrupted && s.any(func(m Member) bool { return m.Failed || (!m.Idle && m.Stage < RolledOut) })
}

func (s State) starts() []Order {
	halted := s.Halted()
	return s.orders(func(m Member, _ int) (Action, bool) {
		switch {
		case m.Stage != Waiting:
			return 0, false
		case m.Resumes || s.Unordered: // a deployment in flight must not go unwatched
			return Start, true
		case s.Prepare == JobRunning:
			return 0, false
		case halted && !m.Idle:
			return Skip, true
		}
		return Start, halted || !slices.ContainsFunc(m.Needs, func(need int) bool { return s.Members[need].Stage < RolledOut })
	})
}

// goOn takes a release that stands through its verify steps, its schedules and a last look.
func (s State) goOn() []Order {
	if s.busy() || s.any(func(m Member) bool { return m.Stage < AwaitsVerify }) {
		return s.continued()
	}
	// With no service, there is nothing to verify until the scheduled tasks have moved.
	if s.Verify == JobDue && (len(s.Members) > 0 || s.Schedules == JobPassed) {
		return []Order{{Action: RunVerify}}
	}
	if s.any(func(m Member) bool { return m.Stage < Passed || m.Stage == Looking }) {
		return s.continued()
	}
	if cutOff := len(s.Members) == 0 && s.Interrupted; s.Schedules == JobDue && s.Prepare == JobPassed && !cutOff {
		return []Order{{Action: MoveSchedules}}
	}
	if looks := s.lastLooks(); len(looks) > 0 {
		return looks
	}
	return s.orders(func(m Member, _ int) (Action, bool) { return Keep, m.Stage < Ending })
}

func (s State) continued() []Order {
	return s.orders(func(m Member, _ int) (Action, bool) {
		return Continue, m.Stage == AwaitsVerify && s.Verify == JobPassed
	})
}

func (s State) lastLooks() []Order {
	limit := freshLook
	if s.Looks > 0 {
		limit = promptLook
	}
	stale := func(m Member) bool { return m.Stage == Passed && m.SinceLook > limit }
	if s.Interrupted || s.Looks == mostLooks {
		return nil
	}
	return s.orders(func(m Member, _ int) (Action, bool) { return Look, stale(m) })
}

// goBack ends the members of a release that does not stand. A rollout in flight goes back at once, and any
// other member after those that need it, unless a signal leaves no time for that.
func (s State) goBack() []Order {
	blocked := s.neededByUnended()
	// A run that was killed may have left an untouched member on the release that now goes back.
	began := s.any(func(m Member) bool { return m.Began || m.Resumes })
	return s.orders(func(m Member, i int) (Action, bool) {
		stays := m.Stays || (m.Detaches && s.Interrupted)
		switch {
		case m.Stage >= Ending || m.Stage == Waiting || (m.Idle && m.Stage == Rolling):
			return 0, false
		case m.Stage == Rolling && stays:
			return 0, false // it goes on to a verdict of its own
		case m.Stage <= AwaitsVerify && !stays:
			return Revert, true
		case blocked[i] && !s.Interrupted && m.Stage != AwaitsVerify:
			return 0, false
		case m.Stage == Untouched && (stays || !began):
			return Keep, true
		case !stays:
			return Revert, true
		case s.Verify != JobPassed:
			return Leave, true
		case m.Stage == AwaitsVerify:
			return Continue, true
		}
		return Keep, m.Stage != RolledOut && m.Stage != Looking
	})
}

// neededByUnended marks the members that another needs, directly or not, which has yet to end.
func (s State) neededByUnended() []bool {
	needed := make([]bool, len(s.Members))
	var mark func(Member)
	mark = func(m Member) {
		for _, need := range m.Needs {
			if !needed[need] {
				needed[need] = true
				mark(s.Members[need])
			}
		}
	}
	for _, m := range s.Members {
		if m.Stage != Ended {
			mark(m)
		}
	}
	return needed
}

func (s State) orders(of func(Member, int) (Action, bool)) (orders []Order) {
	for i, m := range s.Members {
		if action, due := of(m, i); due {
			orders = append(orders, Order{action, i})
		}
	}
	return orders
}

func (s State) busy() bool {
	return slices.Contains([]Job{s.Prepare, s.Verify, s.Schedules}, JobRunning)
}

func (s State) any(holds func(Member) bool) bool { return slices.ContainsFunc(s.Members, holds) }

func (s State) all(stage Stage) bool { return !s.any(func(m Member) bool { return m.Stage != stage }) }
