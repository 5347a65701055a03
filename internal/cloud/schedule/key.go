package schedule

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// RefOf gives the rule or schedule that a Task.Key names.
func RefOf(key string) Ref { return parseKey(key).Ref }

// Lookup reads the task that a Task.Key names.
func Lookup(ctx context.Context, clients *awsapi.Clients, key string) (Task, error) {
	return parseKey(key).reread(ctx, clients)
}

// Point makes a task run a revision. touched means that a write may have taken effect, whatever err is.
func Point(ctx context.Context, clients *awsapi.Clients, task Task, revision string) (touched bool, err error) {
	return task.point(ctx, clients, revision)
}

// MayPass reports whether a later Point may succeed where one has failed with err.
func MayPass(err error) bool { return awsapi.IsTransient(err) || worthRepeating(err) }
