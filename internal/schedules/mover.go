package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// mover makes the writes of one command. Each can be repeated, so a rerun finishes what a killed
// run began.
type mover struct {
	Clients *awsapi.Clients
	// Say tells of each write.
	Say func(message string)

	// until is how long a move that meets errors is tried again.
	until time.Time
}

// backAllowance is that of a service's revert.
const backAllowance = 15 * time.Minute

// Persistent gives a mover for a way back, which only a refusal or a second signal ends early.
func (w mover) Persistent() mover {
	w.until = time.Now().Add(backAllowance)
	return w
}

// Pin gives each task that names a bare family the revision that it runs now. Otherwise
// registering would already release it.
func (w mover) Pin(ctx context.Context, all []*move) error {
	for _, m := range all {
		if !m.needsPin() {
			continue
		}
		if _, err := schedule.Point(ctx, w.Clients, m.Task, m.Running.ARN); err != nil {
			return fmt.Errorf("pinning %s to %s: %w", m.Ref, taskdef.Name(m.Running.ARN), err)
		}
		m.Revision = m.Running.ARN
		w.Say(fmt.Sprintf("%s named no revision, and is now pinned to %s", m.Ref, taskdef.Name(m.Revision)))
	}
	return nil
}

// PinEntry is Pin for a command that registers revisions of these families, and does not move the entry.
func (w mover) PinEntry(ctx context.Context, entry schedule.Entry, families []string) error {
	tasks, err := schedule.Read(ctx, w.Clients, entry.Ref)
	if err != nil {
		return err
	}
	tasks = slices.DeleteFunc(tasks, func(t schedule.Task) bool {
		return t.Pinned() || !slices.Contains(families, taskdef.Family(t.Revision))
	})
	unpinned, err := all(tasks, func(task schedule.Task) (*move, error) { return begin(ctx, w.Clients, task, "") })
	if err != nil {
		return err
	}
	return w.Pin(ctx, unpinned)
}

// Register gives each task that has its own definition a revision, with these tags if it is new.
func (w mover) Register(ctx context.Context, all []*move, stamps ...types.Tag) error {
	made := map[string]string{}
	for _, m := range all {
		if m.Follows || m.Requested != "" {
			continue
		}
		content := taskdef.Fingerprint(m.Definition)
		if made[content] == "" {
			arn, err := w.register(ctx, m, stamps)
			if err != nil {
				return fmt.Errorf("registering the revision for %s: %w", m.Ref, err)
			}
			made[content] = arn
		}
		m.Requested = made[content]
	}
	return nil
}

func (w mover) register(ctx context.Context, m *move, stamps []types.Tag) (string, error) {
	newest, err := revision.Describe(ctx, w.Clients, aws.ToString(m.Definition.Family))
	if err == nil && isSame(newest, m.Definition) && tags.Has(newest.Definition, tags.Scheduled) {
		return newest.ARN, nil // an earlier run's
	}
	def := taskdef.Clone(m.Definition)
	tags.Stamp(def, append([]types.Tag{tags.New(tags.Scheduled, taskdef.Name(m.Running.ARN))}, stamps...)...)
	registered, err := revision.Register(ctx, w.Clients, def, func(error) {}) // Record warns if the tags matter
	if err != nil {
		return "", err
	}
	w.Say(fmt.Sprintf("registered %s for %s, image %s", taskdef.Name(registered.ARN), m.Ref, revision.AppImage(def)))
	return registered.ARN, nil
}

// Refresh reads the tasks again, since a rollout takes minutes.
func (w mover) Refresh(ctx context.Context, moving []*move) error {
	_, err := all(moving, func(m *move) (struct{}, error) {
		now, err := schedule.Lookup(ctx, w.Clients, m.Key())
		if err == nil && !m.touched && now.Pinned() && taskdef.Name(now.Revision) != taskdef.Name(m.Running.ARN) && m.Requested != m.Running.ARN {
			m.Running, m.Serving = revision.Revision{ARN: now.Revision}, now.Revision
		}
		if m.Ended = m.Ended || now.Ended; m.Ended {
			m.stay()
		}
		return struct{}{}, err
	})
	return err
}

// Forward moves the tasks in order, and stops at the first that fails.
func (w mover) Forward(ctx context.Context, all []*move) error {
	for _, m := range all {
		if taskdef.Name(m.Requested) == taskdef.Name(m.Serving) {
			continue
		}
		if err := w.move(ctx, m, m.Requested); err != nil {
			return fmt.Errorf("%s could not be moved to %s: %w", m.Ref, taskdef.Name(m.Requested), err)
		}
	}
	return nil
}

// Back takes back what Forward may have moved. One that fails does not keep the others from it.
func (w mover) Back(ctx context.Context, all []*move) error {
	var errs []error
	for _, m := range slices.Backward(all) {
		if !m.touched {
			continue
		}
		if err := w.move(ctx, m, m.Running.ARN); err != nil {
			errs = append(errs, fmt.Errorf("%s could not be moved back to %s: %w", m.Ref, taskdef.Name(m.Running.ARN), err))
		} else {
			m.touched = false
		}
	}
	return errors.Join(errs...)
}

func (w mover) move(ctx context.Context, m *move, to string) error {
	for {
		err := w.tryMove(ctx, m, to)
		passing := schedule.MayPass(err)
		if err == nil || !passing || time.Now().After(w.until) || awsapi.Abandoned(ctx) || awsapi.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

func (w mover) tryMove(ctx context.Context, m *move, to string) error {
	arn, err := w.runnable(ctx, to)
	if err != nil {
		return err
	}
	touched, err := schedule.Point(ctx, w.Clients, m.Task, arn)
	m.touched, m.written = m.touched || touched, m.written || touched
	switch {
	case err == nil:
		w.Say(fmt.Sprintf("%s runs %s, in place of %s", m.Ref, taskdef.Name(arn), cmp.Or(taskdef.Name(m.Serving), taskdef.Name(m.Requested))))
		m.Serving = arn
	case touched:
		m.Serving = ""
	}
	return err
}

// runnable gives the ARN of a revision, or of a copy if it has been deregistered: both APIs would
// take an INACTIVE one, and then fail at each run.
func (w mover) runnable(ctx context.Context, name string) (string, error) {
	found, err := describeNew(ctx, w.Clients, name)
	if err != nil {
		return "", err
	}
	if found.Active {
		return found.ARN, nil
	}
	def := found.Copy(nil)
	newest, err := revision.Describe(ctx, w.Clients, aws.ToString(def.Family))
	if err == nil && isSame(newest, def) && newest.Original() == found.Original() {
		return newest.ARN, nil
	}
	copied, err := revision.Register(ctx, w.Clients, def, func(error) {})
	if err != nil {
		return "", err
	}
	w.Say(fmt.Sprintf("%s is deregistered, so %s is a copy of it", taskdef.Name(name), taskdef.Name(copied.ARN)))
	return copied.ARN, nil
}
