package inspect

import "github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"

// State sums up a service or its deployment in flight.
type State string

const (
	Stable State = "stable"
	// Idle means that no task is wanted.
	Idle State = "idle"
	// Short means that fewer tasks run than are wanted, with no failure in sight.
	Short State = "short of tasks"
	Sick  State = "sick"
	// Unknown means that the service's deployments could not be read.
	Unknown State = "unknown"

	Deploying   State = "deploying"
	Paused      State = "paused"
	RollingBack State = "rolling back"
	Failed      State = "failed"
	// Keeping means that all traffic has moved, and the old tasks still stand.
	Keeping State = "keeping old tasks"
)

func stateOfFlight(flight *rollout.InFlight) State {
	switch {
	case flight.Reverting:
		return RollingBack
	case flight.Failed:
		return Failed
	case flight.Paused:
		return Paused
	case flight.Moved:
		return Keeping
	}
	return Deploying
}
