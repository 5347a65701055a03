package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Unnamed warns of each scheduled task that runs one of the families, and that the config does not
// name. named holds the config's entries, as schedule.Ref words them.
func (in *Inspector) Unnamed(ctx context.Context, targets []deploy.Target, families, named []string) (warnings []string) {
	ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), 15*time.Second)
	defer cancel()
	clusterARNs := Each(targets, func(target deploy.Target) string {
		if service, err := in.Service(ctx, target); err == nil {
			return aws.ToString(service.ClusterArn)
		}
		return ""
	})
	tasks, err := schedule.Find(ctx, in.Clients, slices.DeleteFunc(clusterARNs, func(arn string) bool { return arn == "" }), nil)
	for _, task := range tasks {
		if task.Ended || !slices.Contains(families, taskdef.Family(task.Revision)) || slices.Contains(named, task.String()) {
			continue
		}
		fate := "runs " + taskdef.Name(task.Revision) + ", and a release leaves it there"
		if !task.Pinned() {
			fate = "runs the newest revision of " + taskdef.Name(task.Revision) + ", even one whose release has failed"
		}
		warnings = append(warnings, fmt.Sprintf("%s in cluster %s %s; to move it with each release, add `- %s: %s` to the config's schedules",
			task.Ref, task.Cluster, fate, task.Kind, task.Name))
	}
	if err != nil {
		warnings = append(warnings, "there may be scheduled tasks that a release leaves behind: "+awsapi.Explain(err))
	}
	return slices.Compact(warnings)
}
