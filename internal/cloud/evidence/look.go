package evidence

import (
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
)

// Look is what a source of evidence is told of the release.
type Look struct {
	controller.Snapshot
	// FirstTraffic is when, by our clock, the new tasks were first seen with production traffic. It is
	// zero until then.
	FirstTraffic time.Time
	// Arrived means that the rollout has reached its goal, and is at most being watched.
	Arrived bool
	// Now is AWS's time, or zero if no reply has told it.
	Now time.Time
	// Uptime is for how long all the required tasks have run since the last failure.
	Uptime time.Duration
	// Last means that the release is done if this reading passes.
	Last bool
}
