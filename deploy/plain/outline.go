package plain

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
)

// Purpose says what a plan is made for, and so what it reads and refuses.
type Purpose int

const (
	// ForRelease stops at the first refusal. No other plan can be applied.
	ForRelease Purpose = iota
	// ForReview refuses the same, but goes on to find all that it can. It adds advice, and all of ForDiff.
	ForReview
	// ForDiff finds what would change, and checks nothing.
	ForDiff
	// ForRegistration is ForTask for a revision that nothing runs yet, so a missing secret or log group only warns.
	ForRegistration
	// ForTask checks only what any task of the revision needs. Its plans can be registered.
	ForTask
)

// Outline is what planning has found out about one service's release.
type Outline struct {
	// Release has the Definition that will run, and its Requested revision once there is one. Its ReleaseID
	// is that of the release in flight if Attaches.
	Release
	// Strategy names how the service releases, such as "rolling".
	Strategy string
	// PreviousDefinition is nil if nothing has served.
	PreviousDefinition *ecs.RegisterTaskDefinitionInput
	// Unchanged means that SkipUnchanged applies.
	Unchanged bool
	// Attaches means that this same release is in flight, as after a retried job. Apply follows
	// it, registers nothing and skips Before.
	Attaches bool
	// PausesBeforeTraffic means that Verify will run before any production traffic moves.
	PausesBeforeTraffic bool
	// Actions says in words what Apply would do.
	Actions []string
	// Warnings says what this release cannot promise. Apply reports them.
	Warnings []string
	// Held says who holds the service, when and why, if that hold would make Apply refuse.
	Held string
	// Undone repeats the warning which says that this same content was reverted or rolled back before.
	Undone string

	// Refusal is the first reason for which the release would not start.
	Refusal error
	// Unread says why the service could not be read, if so.
	Unread error
	// Findings and Protections are complete in a plan ForReview.
	Findings    []Finding
	Protections []Protection
	// Baseline is the revision to compare with: Previous, or if nothing has served, the one that the service
	// names. It is set ForDiff and ForReview, as are the ChangedSecrets that both definitions use.
	Baseline           string
	BaselineDefinition *ecs.RegisterTaskDefinitionInput
	ChangedSecrets     []ChangedSecret
}

// Status is the answer of one check.
type Status string

const (
	// StatusOK means that the check found nothing wrong.
	StatusOK Status = "ok"
	// StatusFailed means that a deploy would be refused.
	StatusFailed Status = "failed"
	// StatusWarning is worth a person's look, and stops no release.
	StatusWarning Status = "warning"
	// StatusUnknown covers whatever could not be read, or might yet work.
	StatusUnknown Status = "unknown"
)

// Finding reads as a sentence: Subject, then Detail.
type Finding struct {
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
}

func (f Finding) String() string { return f.Subject + " " + f.Detail }

// Protection is what one check will do for a release.
type Protection struct {
	Check string `json:"check"`
	// Protects is false if a bad release would get past the check.
	Protects bool   `json:"protects"`
	Detail   string `json:"detail"`
}

func (p Protection) String() string { return p.Check + ": " + p.Detail }

// ChangedSecret is a parameter or secret that has changed since the tasks that serve were started.
type ChangedSecret struct {
	Name    string    `json:"name"`
	Changed time.Time `json:"changed"`
}

// ScheduleOutline is what planning has found out about one scheduled task.
type ScheduleOutline struct {
	// Kind is "rule" or "schedule". Target is the id of a rule's target.
	Kind, Name, Target string
	// Running is the revision that the task runs, and Registered its time. Without Pinned, the task
	// runs whatever its family registers last.
	Running    string
	Registered time.Time
	Pinned     bool
	// RunningDefinition and Definition, which the task would run, may be nil.
	RunningDefinition, Definition *ecs.RegisterTaskDefinitionInput
	Findings                      []Finding
	Warnings                      []string
	// Refusal says why the task could not be planned. Only Kind, Name and Findings are then set.
	Refusal error
}
