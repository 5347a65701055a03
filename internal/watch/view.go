package watch

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	// At is our time of that look.
	At time.Time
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
	v.Snapshot, v.Service, v.At = snapshot, snapshot.Service, time.Now()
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

// Overturned says why a later read of the service no longer shows the revision of the last look serving.
func (v View) Overturned(later *types.Service) (verdict.Cause, bool) {
	if controller.AsOf(later).Before(controller.AsOf(v.Service)) {
		return verdict.Cause{}, false // a stale read shows the past
	}
	serving, running := v.Snapshot.Tasks.Revision, 0
	for _, group := range controller.TaskGroups(later) {
		before := controller.TasksOf(v.Service, group.ID)
		switch name := taskdef.Name(group.Revision); {
		case group.Revision == serving:
			running += group.Running
		case group.Running == 0:
		case before.ID == "":
			return verdict.Cause{Kind: verdict.Rival, Text: fmt.Sprintf("deployment %s of %s took over", group.ID, name)}, true
		case group.Primary && !before.Primary:
			return verdict.Cause{Kind: verdict.Controller, Text: "the service went back to " + name}, true
		}
	}
	if running == 0 && v.Snapshot.Running > 0 && later.DesiredCount > 0 {
		return verdict.Cause{Kind: verdict.TaskFailure, Text: "every task of " + taskdef.Name(serving) + " stopped"}, true
	}
	return verdict.Cause{}, false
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
