package plain

import "github.com/aws/aws-sdk-go-v2/service/ecs"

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
	// Undone is the one of Warnings which says that this same content was reverted or rolled back before.
	Undone string
}
