package watch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// View is what a run has seen of its service.
type View struct {
	// Service is the latest read of any kind, and Snapshot the latest look at the deployment.
	Service  *types.Service
	Snapshot controller.Snapshot
	// Arrived means that the deployment reached its goal, whatever became of it then.
	Arrived bool
	// FailedTasks counts those of the deployment whose cause is known. Blind means that none could be read.
	FailedTasks int
	Blind       bool
	// Checks has each check as it stands, the tasks first.
	Checks []verdict.CheckResult
	// OnlyUnaskedRemain means that the rollout has passed all that was asked for, and that no other check sees a
	// sign of failure. It stays true once those have passed too.
	OnlyUnaskedRemain bool

	// crashing holds the revisions whose tasks were seen to fail.
	crashing []string
	// traffic is the last known share of the task group trafficOf.
	traffic   float64
	trafficOf string
}

// With adds a look at the deployment.
func (v View) With(snapshot controller.Snapshot) View {
	v.Snapshot, v.Service = snapshot, snapshot.Service
	if snapshot.Traffic != nil && snapshot.Tasks.ID != "" {
		v.traffic, v.trafficOf = *snapshot.Traffic, snapshot.Tasks.ID
	}
	return v
}

func (v *View) noteFailing(revision string) {
	if !slices.Contains(v.crashing, revision) {
		v.crashing = append(v.crashing, revision)
	}
}

// restart keeps what still holds when another deployment is followed.
func (v View) restart() View {
	return View{Service: v.Service, crashing: slices.Clip(v.crashing), traffic: v.traffic, trafficOf: v.trafficOf}
}

// Runs describes the last read of the service. It names a revision as serving only if no other has a
// running task or traffic, and its own tasks were not seen to fail.
func (v View) Runs() (serving, summary string) {
	var parts []string
	revisions := map[string]bool{}
	for _, group := range controller.TaskGroups(v.Service) {
		if group.Running == 0 && !group.Primary {
			continue
		}
		part := fmt.Sprintf("%s with %d/%d tasks running", taskdef.Name(group.Revision), group.Running, v.Service.DesiredCount)
		if group.ID == v.trafficOf {
			part += fmt.Sprintf(" and %g%% of the traffic", v.traffic)
		}
		parts = append(parts, part)
		if group.Running > 0 {
			serving = group.Revision
		}
		if group.Running > 0 || (group.ID == v.trafficOf && v.traffic > 0) {
			revisions[group.Revision] = true
		}
	}
	if len(revisions) != 1 || slices.Contains(v.crashing, serving) {
		serving = ""
	}
	return serving, "last seen: " + strings.Join(parts, ", ")
}
