package deploy

import "github.com/ecsdeploy/ecsdeploy/deploy/plain"

// The values that describe a release and its end. Package plain documents each.
//
//nolint:revive // each is documented where it is declared
type (
	Target         = plain.Target
	Until          = plain.Until
	Policy         = plain.Policy
	Judging        = plain.Judging
	Monitor        = plain.Monitor
	Request        = plain.Request
	Schedule       = plain.Schedule
	Release        = plain.Release
	Outline        = plain.Outline
	Outcome        = plain.Outcome
	Result         = plain.Result
	Check          = plain.Check
	Image          = plain.Image
	ScheduleResult = plain.ScheduleResult
	Verb           = plain.Verb
	News           = plain.News
	Event          = plain.Event
	EventKind      = plain.EventKind
	Progress       = plain.Progress
	Answers        = plain.Answers
)

// The values of Until.
const (
	UntilServing  = plain.UntilServing
	UntilStable   = plain.UntilStable
	UntilFinished = plain.UntilFinished
)

// The outcomes.
const (
	Released       = plain.Released
	Unchanged      = plain.Unchanged
	Started        = plain.Started
	NotStarted     = plain.NotStarted
	Invalid        = plain.Invalid
	Reverted       = plain.Reverted
	NeedsAttention = plain.NeedsAttention
	Superseded     = plain.Superseded
)

// The kinds of event.
const (
	EventTarget     = plain.EventTarget
	EventChanges    = plain.EventChanges
	EventRegistered = plain.EventRegistered
	EventStarted    = plain.EventStarted
	EventAttached   = plain.EventAttached
	EventTasks      = plain.EventTasks
	EventTraffic    = plain.EventTraffic
	Event5xx        = plain.Event5xx
	EventStage      = plain.EventStage
	EventService    = plain.EventService
	EventPaused     = plain.EventPaused
	EventTaskFailed = plain.EventTaskFailed
	EventFailed     = plain.EventFailed
	EventReverting  = plain.EventReverting
	EventLog        = plain.EventLog
	EventFix        = plain.EventFix
	EventSchedule   = plain.EventSchedule
	EventHeld       = plain.EventHeld
	EventChecked    = plain.EventChecked
	EventNote       = plain.EventNote
	EventWarning    = plain.EventWarning
)

// ErrInvalid matches, by errors.Is, the errors that a bad request causes.
var ErrInvalid = plain.ErrInvalid

// Refused gives the result of a release that err kept from starting.
func Refused(target Target, err error) Result { return plain.Refused(target, err) }
