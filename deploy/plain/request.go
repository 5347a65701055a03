// Package plain holds the plain values that describe a release and its end. Package deploy gives each
// under the same name, so a program has no need to import this one.
package plain

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
)

// Target names a service.
type Target struct {
	// Cluster and Service are names or ARNs. A plan with no Service can only be registered.
	Cluster, Service string
	// Account, if set, is the only account in which anything is written.
	Account string
	// CodeDeployApplication and CodeDeployGroup spare the search for the service's group.
	CodeDeployApplication, CodeDeployGroup string
}

// Until says when a release counts as done.
type Until string

// The values of Until. The zero value means UntilStable.
const (
	// UntilServing returns once the new tasks are all healthy and the old ones only drain.
	UntilServing Until = "serving"
	// UntilStable waits for ECS to complete a rolling deployment, or for all production
	// traffic to move in a blue/green one.
	UntilStable Until = "stable"
	// UntilFinished also waits out the time for which blue/green keeps the old tasks.
	UntilFinished Until = "finished"
)

// Policy says when a rollout is done and when it has failed. The zero value is the default.
type Policy struct {
	// Timeout bounds the rollout. Zero means 15 minutes on top of any planned canary or bake.
	Timeout time.Duration
	Until   Until
	// Watch keeps judging for this long after the rollout. Nil means none, or 30 seconds where
	// traffic has moved to tasks whose health cannot be read.
	Watch *time.Duration
	// MaxFailedTasks is the number of failed tasks that fails the release. Nil means 3, or a
	// tenth of the tasks if that is more. Zero leaves the verdict to AWS and the timeout.
	MaxFailedTasks *int
}

// Request asks for one release of one service. Exactly one of Definition, Render, Revision and
// Restart says what to release.
type Request struct {
	Target
	Policy
	Judging

	// Definition is registered as a new revision.
	Definition *ecs.RegisterTaskDefinitionInput
	// Render makes that definition while the service is being read. Its serving argument gives
	// the ARN of the revision that serves. Plan returns Render's error as it is.
	Render func(ctx context.Context, serving func(context.Context) (string, error)) (*ecs.RegisterTaskDefinitionInput, error)
	// Revision is a registered revision: an ARN, family:N, or a family for its newest.
	Revision string
	// Restart replaces the tasks with new ones of the revision that serves.
	Restart bool

	// NoRollback leaves a failed rollout in place.
	NoRollback bool
	// NoWait returns Started as soon as the rollout is under way.
	NoWait bool
	// Pause returns Started when the deployment pauses with its new tasks running.
	Pause bool
	// SkipUnchanged returns Unchanged if the same definition stably serves.
	SkipUnchanged bool
	// Hotswap stops the old tasks at once, with downtime.
	Hotswap bool
	// Detach leaves the rollout running when the context ends, instead of reverting it.
	Detach bool
	// OverrideHold releases in spite of a hold on the service, which stays.
	OverrideHold bool
	// Needs names the services of the same Set that are rolled out first.
	Needs []string

	// AppSpec, as JSON, is used in place of the one built from the service.
	AppSpec string
	// Hooks maps CodeDeploy's lifecycle events to Lambda functions.
	Hooks map[string]string
	// DeploymentConfig overrides the CodeDeploy group's.
	DeploymentConfig string
	// IgnoreAlarms turns the CodeDeploy group's alarms off for this deployment.
	IgnoreAlarms bool

	// Commit and BuildURL go into the revision's tags and CodeDeploy's description.
	Commit, BuildURL string

	// Before runs once the revision is registered. An error leaves the service untouched.
	Before func(context.Context, Release) error
	// Verify runs once the new revision runs, and before production traffic where the deployment
	// pauses for it. An error reverts the release. Its context ends if the release fails meanwhile.
	Verify func(context.Context, Release) error
}

// Release holds the facts that a step may need. Revisions are ARNs.
type Release struct {
	Account, Region, Cluster, Service string
	Previous, Requested               string
	// DeploymentID is empty until the rollout has started.
	DeploymentID string
	// ReleaseID is shared by the services that one deploy releases.
	ReleaseID string
	// Definition is Requested's, if that is at hand. It must not be changed.
	Definition *ecs.RegisterTaskDefinitionInput
}
