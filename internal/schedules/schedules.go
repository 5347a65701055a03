// Package schedules keeps scheduled tasks on the release that their service is on. They move as the last
// act of a release that has passed, while it can still be reverted.
//
// Every command calls Plan first and Settle last. In between, a deploy calls Prepare, Record for each
// service, and Forward; a promote calls Forward. Revisions are ARNs.
package schedules

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Mode is what a command does to its services.
type Mode int

const (
	// Deploy is also a restart.
	Deploy Mode = iota
	Promote
	// GoBack is a rollback or an abort.
	GoBack
	// Wait moves nothing.
	Wait
)

// Request describes a command.
type Request struct {
	Mode    Mode
	Session session.Session
	// Services is empty for a release of scheduled tasks alone.
	Services []Owner
	// Entries move with the services. Unselected belong to services that the command leaves out. With no
	// config both are empty, and the records on the services' revisions say which tasks there are.
	Entries, Unselected []schedule.Entry

	// ReleaseID ties together the tasks of a deploy with no service.
	ReleaseID, Commit, BuildURL string
	NoWait                      bool
	// To and Again are a rollback's.
	To    string
	Again bool

	// Abandon is closed at the second signal. The first does not end any moves, since they take seconds,
	// and half of them is worse than all or none.
	Abandon <-chan struct{}
	// OnEvent may be nil. It is called from several goroutines.
	OnEvent func(plain.Event)
}

// Owner is one of a command's services, before it starts.
type Owner struct {
	// Name is what Entry.Service calls it.
	Name   string
	Target controller.Target
	// Revision is where a deploy or a rollback is to take it. For a deploy, it is empty until Definition
	// is registered.
	Revision string
	// Serving is what it runs now.
	Serving string

	// The rest is for a deploy.
	Definition *taskdef.Input
	Unchanged  bool
}

// State is what a command has done to a service.
type State int

const (
	// Unknown is for a service that needs attention, or that someone else has taken over.
	Unknown State = iota
	NotStarted
	UnderWay
	Unchanged
	// Passed is for a release that has passed its checks.
	Passed
	// WentBack is for a revert, and for a rollback or an abort that has arrived.
	WentBack
)

// Ending is how a service has ended, so far. A list of them is in the order of Request.Services.
type Ending struct {
	State              State
	Serving, Requested string
	// Left is the revision that it went back from, if any.
	Left string
}

// Set is a command's scheduled tasks. Record may be called for several services at once.
type Set struct {
	request Request
	mover   mover
	// busy is held while the tasks move.
	busy  chan struct{}
	moves []*move
	// tried means that their turn to move has come, and failure is why they did not.
	tried   bool
	failure error
	// undone means that a rollback with no service found the last release undone already.
	undone bool
	// found is the command's one search for unlisted tasks, and exposed warns of those that name a bare family.
	found   *search
	exposed []string
}

func newSet(request Request) *Set {
	if request.OnEvent == nil {
		request.OnEvent = func(plain.Event) {}
	}
	s := &Set{request: request, busy: make(chan struct{}, 1)}
	s.mover = mover{Clients: request.Session.Clients, Say: func(message string) { s.say(plain.EventSchedule, message) }}
	return s
}

func (s *Set) take() (release func()) {
	s.busy <- struct{}{}
	return func() { <-s.busy }
}

// lasting gives a context that only a second signal ends.
func (s *Set) lasting(ctx context.Context) context.Context {
	return context.WithoutCancel(awsapi.WithCutoff(ctx, s.request.Abandon))
}

func (s *Set) follower() follower { return follower{s.request} }

func (s *Set) standalone() bool { return len(s.request.Services) == 0 }

func (s *Set) add(owner int, awaitsAll bool, planned ...*move) {
	for _, m := range planned {
		m.owner, m.awaitsAll = owner, awaitsAll
	}
	s.moves = append(s.moves, planned...)
}

func (s *Set) where(include func(*move) bool) []*move {
	return slices.DeleteFunc(slices.Clone(s.moves), func(m *move) bool { return !include(m) })
}

func (s *Set) ownedBy(owner int) []*move {
	return s.where(func(m *move) bool { return m.owner == owner })
}

func (s Owner) holder(arn string, def *taskdef.Input) schedule.Holder {
	return schedule.Holder{Service: awsapi.ShortName(s.Target.Cluster) + "/" + awsapi.ShortName(s.Target.Service), Revision: arn, Definition: def}
}

func (s *Set) say(kind plain.EventKind, message string) {
	s.request.OnEvent(plain.Event{Kind: kind, Message: message})
}

func (s *Set) warnOf(m *move, warning string) {
	if !slices.Contains(m.Warnings, warning) {
		m.Warnings = append(m.Warnings, warning)
		s.say(plain.EventWarning, warning)
	}
}

func (s *Set) sayWarnings(planned []*move) {
	for _, m := range planned {
		for _, warning := range m.Warnings {
			s.say(plain.EventWarning, warning)
		}
	}
}
