// Package schedule finds, reads and moves scheduled tasks: the targets of EventBridge rules, and
// the schedules of EventBridge Scheduler.
package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Kind is the config's key for a Ref.
type Kind string

const (
	Rule     Kind = "rule"
	Schedule Kind = "schedule"

	defaultScope = "default"
	// attempts bounds the tries at one write. The pauses between them add up to six seconds.
	attempts = 4
)

// Ref names a rule or a schedule.
type Ref struct {
	Kind Kind `json:"kind"`
	// Name is BUS/NAME or GROUP/NAME, or NAME for the default one.
	Name string `json:"name"`
}

// NewRef gives equal Refs for NAME and default/NAME.
func NewRef(kind Kind, name string) Ref {
	return Ref{kind, strings.TrimPrefix(name, defaultScope+"/")}
}

func (r Ref) String() string { return string(r.Kind) + " " + r.Name }

// Split gives the bus or group, and the name within it. A partner's bus has slashes of its own.
func (r Ref) Split() (scope, name string) {
	slash := strings.LastIndexByte(r.Name, '/')
	return cmp.Or(r.Name[:max(slash, 0)], defaultScope), r.Name[slash+1:]
}

// Task is a schedule that runs an ECS task, or one such target of a rule.
type Task struct {
	Ref
	// Target is the id of a rule's target.
	Target  string
	Cluster string
	// Revision is as AWS has it: an ARN or a name, with or without a number.
	Revision string
	Role     string
	// Containers are those that its input overrides.
	Containers []string
	// Ended and Drifts are as in moves.Timing.
	Ended, Drifts bool
	// Launch is how it calls RunTask.
	Launch preflight.Launch
	// KMSKey is the ARN of a customer's key that encrypts a schedule.
	KMSKey string

	// disabled is false if that cannot be read.
	disabled func(context.Context) bool
	// send writes back all that was read, but for the revision.
	send func(ctx context.Context, revision string) error
}

// Key names the task in a record.
func (t Task) Key() string { return strings.TrimSuffix(string(t.Kind)+":"+t.Name+"@"+t.Target, "@") }

func parseKey(key string) Task {
	kind, rest, _ := strings.Cut(key, ":")
	name, target, _ := strings.Cut(rest, "@")
	return Task{Ref: Ref{Kind(kind), name}, Target: target}
}

// Pinned is false for a task that runs whatever its family registers last.
func (t Task) Pinned() bool { return taskdef.Revision(t.Revision) > 0 }

// ErrMissing matches the error for a rule, target or schedule that does not exist.
var ErrMissing = errors.New("does not exist in this account and region")

// Read gives the ECS tasks that a rule or schedule runs.
func Read(ctx context.Context, clients *awsapi.Clients, ref Ref) ([]Task, error) {
	read := readRule
	if ref.Kind == Schedule {
		read = readSchedule
	}
	tasks, err := read(ctx, clients, ref)
	switch {
	case awsapi.Code(err) == "ResourceNotFoundException":
		return nil, fmt.Errorf("%s %w", ref, ErrMissing)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return tasks, nil
}

// reread gives the task as it is now.
func (t Task) reread(ctx context.Context, clients *awsapi.Clients) (Task, error) {
	tasks, err := Read(ctx, clients, t.Ref)
	for _, task := range tasks {
		if task.Target == t.Target {
			return task, nil
		}
	}
	return t, cmp.Or(err, fmt.Errorf("the ECS target of %s %w", t.Ref, ErrMissing))
}

// point makes the task run a revision. Both APIs replace all or nothing, with no compare-and-swap,
// so each attempt reads afresh. touched means that a write may have taken effect, whatever err is.
func (t Task) point(ctx context.Context, clients *awsapi.Clients, revision string) (touched bool, err error) {
	for attempt := 1; ; attempt++ {
		now, readErr := t.reread(ctx, clients)
		if readErr != nil {
			return touched, readErr
		}
		// A read soon after a write may be stale, so only the last one counts as proof.
		if attempt > attempts {
			if taskdef.Name(now.Revision) == taskdef.Name(revision) {
				return touched, nil
			}
			return touched, err
		}
		err = now.send(ctx, revision)
		touched = touched || err == nil || (!errors.Is(err, errConflict) && awsapi.MayHaveApplied(err))
		if err == nil || !worthRepeating(err) || awsapi.Sleep(ctx, time.Duration(attempt)*600*time.Millisecond) != nil {
			return touched, err
		}
	}
}

var errConflict = errors.New("something else is changing it")

func worthRepeating(err error) bool {
	code := awsapi.Code(err)
	return errors.Is(err, errConflict) || code == "ConflictException" || code == "ConcurrentModificationException" || awsapi.MayHaveApplied(err)
}

// input is what a target passes to ECS: its overrides, or for a universal target all of RunTask's input.
type input struct {
	Cluster, TaskDefinition string
	ContainerOverrides      []struct{ Name string }
	Overrides               *input
}

// parseInput gives nothing for an input that is a template and no JSON.
func parseInput(text *string) (in input) {
	if text != nil && json.Unmarshal([]byte(*text), &in) != nil {
		return input{}
	}
	return in
}

func (in input) containers() (names []string) {
	for _, override := range cmp.Or(in.Overrides, &in).ContainerOverrides {
		names = append(names, override.Name)
	}
	return names
}
