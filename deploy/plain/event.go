package plain

import "time"

// Event is one step of a release's progress. Its text may come from AWS or from a container, so
// whoever prints it must escape it.
type Event struct {
	Cluster, Service string
	Kind             EventKind
	// Message is one line.
	Message string
	// Progress is set on EventTasks and EventTraffic.
	Progress *Progress
	// Answers is set on each Event5xx that tells of one minute.
	Answers *Answers
	// Routine marks an EventService that tells no more than the counts of tasks do.
	Routine bool
}

// EventKind is a short label, fit to print before the message. Later versions add kinds.
type EventKind string

// The kinds of event.
const (
	// EventTarget gives account, region and what serves, before the first write.
	EventTarget EventKind = "target"
	// EventChanges sums up what the release changes. It names variables, and never their values.
	EventChanges    EventKind = "changes"
	EventRegistered EventKind = "registered"
	EventStarted    EventKind = "started"
	// EventAttached means that a deployment already in flight is followed.
	EventAttached EventKind = "attached"
	EventTasks    EventKind = "tasks"
	EventTraffic  EventKind = "traffic"
	// Event5xx compares the new release's 5xx answers with the old one's.
	Event5xx EventKind = "5xx"
	// EventStage names a blue/green lifecycle stage or event.
	EventStage EventKind = "stage"
	// EventService repeats one of the ECS service's own events.
	EventService    EventKind = "ecs"
	EventPaused     EventKind = "paused"
	EventTaskFailed EventKind = "task failed"
	// EventFailed gives the verdict on a failed release.
	EventFailed    EventKind = "failed"
	EventReverting EventKind = "reverting"
	// EventLog is a line of the failed container's log.
	EventLog EventKind = "log"
	EventFix EventKind = "likely fix"
	// EventSchedule tells of a change to a scheduled task, and EventHeld of a hold that was placed.
	EventSchedule EventKind = "schedule"
	EventHeld     EventKind = "held"
	// EventChecked sums up the checks of a release that has been judged.
	EventChecked EventKind = "checked"
	EventNote    EventKind = "note"
	EventWarning EventKind = "warning"
)

// Answers holds what the load balancer counted in one minute. Errors are answers with 5xx.
type Answers struct {
	Minute                 time.Time
	Requests, Errors       int
	OldRequests, OldErrors int
	// OldIsEarlier means that the old release's counts are those of the hour before the release.
	OldIsEarlier bool
}

// Progress counts a rollout's tasks and traffic. During a revert, "new" is the revision that is
// being restored.
type Progress struct {
	// Revision is family:N.
	Revision                       string
	Desired, Running, Pending, Old int
	// Traffic is the percentage of production traffic on the new tasks, or nil when rolling.
	Traffic *float64
}
