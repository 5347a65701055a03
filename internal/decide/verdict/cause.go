package verdict

import "time"

// Cause is why a release failed. Code branches on Kind, and Text is for people.
type Cause struct {
	Kind CauseKind
	Text string
	// Permanent means that no retry can cure a failed task, and Lived is how long that task ran.
	Permanent bool
	Lived     time.Duration
}

// CauseKind sorts causes by what has to be done about them.
type CauseKind int

const (
	// TaskFailure is a task that stopped through the release's own fault. ImagePull is one such.
	TaskFailure CauseKind = iota + 1
	ImagePull
	// Unhealthy means that tasks with production traffic fail the load balancer's checks, and still run.
	Unhealthy
	// Unplaced means that the old tasks are gone, and that no new task can be placed.
	Unplaced
	// Controller is AWS's own verdict, as of a circuit breaker or a hook. Alarm is one such.
	Controller
	Alarm
	Timeout
	// Check is a verify step, or a source of evidence beyond the tasks.
	Check
	// Unreadable means that the release could not be followed.
	Unreadable
	Signal
	// Withdrawn means that the caller took the release back, as when another service failed.
	Withdrawn
	Rival
)

// ByTasks reports whether the cause is a failed task's.
func (c Cause) ByTasks() bool { return c.Kind == TaskFailure || c.Kind == ImagePull }

// ShowsInTasks reports whether the deployment's tasks and events may tell more of the cause.
func (c Cause) ShowsInTasks() bool { return c.Kind >= TaskFailure && c.Kind <= Timeout }

// BlamesRelease reports whether the release itself was found to be bad.
func (c Cause) BlamesRelease() bool { return c.Kind >= TaskFailure && c.Kind <= Check }
