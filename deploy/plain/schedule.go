package plain

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
)

// Schedule is a scheduled task that moves with a release. Exactly one of Rule and Schedule names it.
type Schedule struct {
	// Rule is an EventBridge rule, as NAME or BUS/NAME. Schedule is one of Scheduler's, as NAME or GROUP/NAME.
	Rule, Schedule string
	// Cluster and Account, if set, are the only ones that its tasks may run in.
	Cluster, Account string
	// Service names the service that it moves with, if any.
	Service string
	// Own means that it does not run that service's revision. In a deploy, Render or Revision then says what
	// it is to run. Render gets the service's new definition, if there is one, and the revision that runs now.
	Own      bool
	Render   func(ctx context.Context, service *ecs.RegisterTaskDefinitionInput, running string) (*ecs.RegisterTaskDefinitionInput, error)
	Revision string
	// Unselected means that its service is left out of this release. It is then only kept off the new revisions.
	Unselected bool
}

// ScheduleResult is how one scheduled task ended. Revisions are ARNs.
type ScheduleResult struct {
	// Kind is rule or schedule.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Target is the id of a rule's target.
	Target   string `json:"target,omitempty"`
	Previous string `json:"previous"`
	// Serving is empty where that is unknown.
	Serving  string   `json:"serving"`
	Warnings []string `json:"warnings,omitempty"`
}

// String names the task, as in "rule nightly".
func (s ScheduleResult) String() string { return s.Kind + " " + s.Name }
