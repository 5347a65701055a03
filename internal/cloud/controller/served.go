package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
)

// This file finds what served before an unfinished deployment.

// Shown gives what the service itself tells of its history.
func (s *ServiceState) Shown() history.Shown {
	serving := TasksOf(s.Service, s.ServingID)
	shown := history.Shown{
		Serving:  history.Record{ID: cmp.Or(serving.Deployment, s.ServingID), Revision: s.Serving, Time: serving.Created, Ending: history.Served},
		InFlight: s.InFlight, AsOf: AsOf(s.Service),
	}
	for _, id := range []string{s.ServingID, serving.Deployment} {
		if id != "" {
			shown.ServingIDs = append(shown.ServingIDs, id)
		}
	}
	for _, d := range olderDeployments(s.Service) {
		record := history.Record{ID: aws.ToString(d.Id), Revision: aws.ToString(d.TaskDefinition), Time: aws.ToTime(d.CreatedAt), Ending: history.Overtaken}
		if isCompleted(d) || shown.Shows(record.ID) {
			break
		}
		if d.RolloutState == types.DeploymentRolloutStateFailed {
			record.Ending = history.GaveUp
		}
		shown.Unfinished = slices.Insert(shown.Unfinished, 0, record)
	}
	return shown
}

// RolledBack gives the event that tells of ECS rolling back to the deployment that serves, or "".
func (s *ServiceState) RolledBack() string {
	if s.ServingID == "" {
		return ""
	}
	return EventSince(s.Service, TasksOf(s.Service, s.ServingID).Created, "rolling back")
}

// olderDeployments gives all but the PRIMARY one, newest first.
func olderDeployments(service *types.Service) []types.Deployment {
	others := slices.DeleteFunc(slices.Clone(service.Deployments), isPrimary)
	slices.SortFunc(others, func(a, b types.Deployment) int { return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt)) })
	return others
}

func isCompleted(d types.Deployment) bool {
	return d.RolloutState == types.DeploymentRolloutStateCompleted
}

// lastCompleted finds where ECS's own rollback would lead.
func (m *ecsController) lastCompleted(ctx context.Context, top *types.Deployment, newestFirst []types.Deployment) (arn, id string) {
	if last := find(newestFirst, isCompleted); last != nil {
		return aws.ToString(last.TaskDefinition), aws.ToString(last.Id)
	}
	if arn = m.lastSuccessful(ctx, aws.ToString(top.Id)); arn == "" {
		arn = m.previousByTag(ctx, aws.ToString(top.TaskDefinition))
	}
	for _, d := range slices.Backward(newestFirst) {
		runs := d.RunningCount > 0 && d.RolloutState != types.DeploymentRolloutStateFailed
		if aws.ToString(d.TaskDefinition) == arn || (arn == "" && runs) {
			return aws.ToString(d.TaskDefinition), aws.ToString(d.Id)
		}
	}
	return arn, ""
}

// previousByTag gives what had last served when a revision was registered, or "".
func (p place) previousByTag(ctx context.Context, arn string) string {
	found, err := revision.Describe(awsapi.Optional(ctx), p.clients, arn)
	if err != nil {
		return ""
	}
	return revision.ARN(arn, tags.Get(found.Definition, tags.Previous(p.serviceARN)))
}
