package evidence

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file reads what a service's counts may hide.

// AnyLaunched reports whether the service is seen to have a task that is meant to run. The counts may leave out a
// task that is PROVISIONING, as while a capacity provider adds an instance.
func (r *Tasks) AnyLaunched(ctx context.Context) bool {
	arns, _ := r.list(ctx, types.DesiredStatusRunning) // without the list, the counts decide
	return len(arns) > 0
}

// EarlierCrashLoop tells of a crash loop that may have begun before AWS rolled back to these tasks, or gives "".
func (r *Tasks) EarlierCrashLoop(ctx context.Context, tasks controller.Tasks, def *taskdef.Input) string {
	tasks.Since = time.Time{}
	return r.crashLoop(ctx, tasks, def)
}
