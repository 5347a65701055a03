package evidence

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// mostSampled bounds the tasks that one sample describes, of each status.
const mostSampled = 3 * tasksPerCall

// Sample gives some of the service's tasks that have started and are wanted. It turns to the stopped ones
// only if none of them runs.
func (r *Tasks) Sample(ctx context.Context, wanted func(types.Task) bool) ([]types.Task, error) {
	for _, status := range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		arns, err := r.list(ctx, status)
		if err != nil {
			return nil, err
		}
		for batch := range slices.Chunk(arns[:min(len(arns), mostSampled)], tasksPerCall) {
			tasks, err := r.describe(ctx, batch)
			tasks = slices.DeleteFunc(tasks, func(task types.Task) bool { return task.StartedAt == nil || !wanted(task) })
			if err != nil || len(tasks) > 0 {
				return tasks, err
			}
		}
	}
	return nil, nil
}
