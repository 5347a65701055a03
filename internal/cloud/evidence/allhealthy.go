package evidence

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// AllHealthy reports whether the tasks that serve are seen to be all there and healthy, whatever is in
// flight. def is the definition that serves, or nil.
func AllHealthy(ctx context.Context, clients *awsapi.Clients, state *controller.ServiceState, def *taskdef.Input) bool {
	service, snapshot := state.Service, controller.Snapshot{Tasks: state.Snapshot().Tasks}
	if snapshot.Required = int(service.DesiredCount); def == nil || snapshot.Tasks.Running != snapshot.Required {
		return false
	}
	managed, err := snapshot.Tasks.ManagedGroups(ctx, clients)
	if err != nil {
		return false
	}
	if len(snapshot.Tasks.TargetGroups)+len(managed) == 0 && !snapshot.Tasks.Lattice && !HasHealthCheck(def) {
		return true // nothing could call a running task unhealthy
	}
	health, _ := NewTasks(clients, service).Health(ctx, Probe{Snapshot: snapshot, Definition: def, Now: controller.AsOf(service)})
	return health.Status == verdict.Passing
}
