package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// This file has the two sources that every rollout is judged by, and the read of its containers.

// LossOfStoppedTasks is what a run loses if it cannot read them.
const LossOfStoppedTasks = "failed tasks show only in the counts, so a bad release may take longer to fail and gives no cause"

// losses says what a verdict loses with each source that it can do without.
var losses = map[string]string{
	verdict.Tasks:  LossOfStoppedTasks,
	verdict.Health: "the new tasks' health cannot be read, so the verdict waits for AWS or for a watch",
}

// stoppedTasks finds the deployment's tasks that have failed.
type stoppedTasks struct {
	watcher *Watcher
	tasks   *evidence.Tasks
}

func (*stoppedTasks) Name() string { return verdict.Tasks }

func (s *stoppedTasks) Due(look evidence.Look) bool {
	w := s.watcher
	wantsTime := w.evidence.WantsTime(w.Goal, time.Now()) && w.evidence.Readings.Status(verdict.Tasks) != verdict.Unavailable
	return look.Tasks.ID != "" && !w.evidence.Readings.Refused(verdict.Tasks) && (wantsTime || w.pace.sweepIsDue(look, w.evidence))
}

func (s *stoppedTasks) Read(ctx context.Context, look evidence.Look) (verdict.Reading, error) {
	w := s.watcher
	defer w.pace.swept()
	_, _ = w.service.Revisions.Get(ctx, look.Tasks.Revision) // without it, a sidecar may be blamed for a failure
	def := w.service.Revisions.Definition(look.Tasks.Revision)
	failed, unexplained, err := s.tasks.Sweep(ctx, look.Tasks, def)
	if err == nil {
		failed = append(failed, s.tasks.Unlaunched(look.Service, look.Tasks, def)...)
	}
	reading := verdict.Reading{Status: verdict.Passing, Unexplained: unexplained, At: s.tasks.Now()}
	for _, task := range failed {
		reading.Status, reading.Causes = verdict.Failing, append(reading.Causes, task.Cause)
		w.view.FailedTasks++
		w.view.noteFailing(look.Tasks.Revision)
		switch n, threshold := w.view.FailedTasks, w.evidence.Threshold(w.Goal); {
		case threshold == 0 || (task.Permanent && n == 1):
			w.service.Log.TaskFailed(task.Text)
		case n <= threshold:
			w.service.Log.TaskFailed(fmt.Sprintf("%d of %d: %s", n, threshold, task.Text))
		}
	}
	return reading, err
}

// taskHealth asks the health checks, whenever their answer could change the verdict.
type taskHealth struct {
	watcher *Watcher
	tasks   *evidence.Tasks
	// awsAhead is a lower bound on how far AWS's clock is ahead of ours.
	awsAhead *time.Duration
}

func (*taskHealth) Name() string { return verdict.Health }

func (h *taskHealth) Due(look evidence.Look) bool {
	if ahead := time.Until(controller.AsOf(look.Service)); h.awsAhead == nil || ahead > *h.awsAhead {
		h.awsAhead = &ahead
	}
	w := h.watcher
	if look.Last {
		return w.pace.probeIsDue()
	}
	return w.evidence.ReadsTargets() && !w.evidence.Readings.Refused(verdict.Health) && w.pace.targetsAreDue()
}

func (h *taskHealth) Read(ctx context.Context, look evidence.Look) (verdict.Reading, error) {
	w := h.watcher
	w.pace.lastTargets = time.Now()
	if _, err := w.service.Revisions.Get(ctx, look.Tasks.Revision); err != nil && !look.NeedsTargets() && !revision.IsUnknown(err) {
		return verdict.Reading{}, err
	}
	probe := evidence.Probe{
		Snapshot: look.Snapshot, Definition: w.service.Revisions.Definition(look.Tasks.Revision), Now: time.Now().Add(*h.awsAhead),
		OnlyIfDrained: w.evidence.NeedsDrain(w.Goal, time.Now()),
	}
	if look.Phase.HasAllTraffic() {
		probe.Snapshot.Required = min(look.Required, max(look.Running, 1)) // a scale-out may have found no room
	}
	health, err := h.tasks.Health(ctx, probe)
	if health.Failing != "" {
		w.view.noteFailing(look.Tasks.Revision)
		return verdict.Reading{Status: verdict.Failing, Causes: []verdict.Cause{{Kind: verdict.Unhealthy, Text: health.Failing}}}, nil
	}
	return verdict.Reading{Status: health.Status, OldServing: health.OldServing, Refused: health.Status == verdict.Unavailable}, err
}

// nameDeadContainers warns once, when a release is done, of the containers that its tasks run without.
func (w *Watcher) nameDeadContainers(ctx context.Context, v verdict.Verdict) {
	if v.Kind != verdict.Done || w.Goal.Preliminary || w.Goal.Persistent || w.view.Blind || w.containersRead {
		return
	}
	w.containersRead = true
	tasks := w.view.Snapshot.Tasks
	dead, err := evidence.DeadContainers(awsapi.Optional(ctx), w.service.Clients, w.view.Service, tasks, w.service.Revisions.Definition(tasks.Revision))
	if ctx.Err() == nil {
		w.service.Log.Unavailable(err, "a container that is not essential may have died unnoticed")
	}
	for _, sentence := range dead {
		w.service.Log.Warn(sentence)
	}
}
