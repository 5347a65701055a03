package preflight

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// LogGroup is where the awslogs driver sends a container's output.
type LogGroup struct {
	Name, Region string
	// Create is true if the driver makes the group when it is missing.
	Create bool
}

// LogGroups lists those of a definition, once each. Region stands in where it names none.
func LogGroups(def *taskdef.Input, region string) []LogGroup {
	var groups []LogGroup
	for _, container := range def.ContainerDefinitions {
		group, logs := logGroupOf(container, region)
		if !logs {
			continue
		}
		if i := slices.IndexFunc(groups, func(g LogGroup) bool { return g.Name == group.Name && g.Region == group.Region }); i >= 0 {
			groups[i].Create = groups[i].Create || group.Create
		} else {
			groups = append(groups, group)
		}
	}
	return groups
}

func logGroupOf(container types.ContainerDefinition, region string) (group LogGroup, logs bool) {
	if logDriver(container) != types.LogDriverAwslogs {
		return group, false
	}
	options := container.LogConfiguration.Options
	group = LogGroup{Name: options["awslogs-group"], Region: cmp.Or(options["awslogs-region"], region)}
	group.Create, _ = strconv.ParseBool(options["awslogs-create-group"])
	return group, group.Name != ""
}

func (c *Checker) logProbes(def *taskdef.Input) []probe {
	var probes []probe
	for _, group := range LogGroups(def, c.clients.Region) {
		probes = append(probes, func(ctx context.Context) []Finding {
			finding := once(c, func() Finding { return checkLogGroup(ctx, c.clients, group) }, "log group", group)
			return []Finding{unlessSpare(finding, def, func(user types.ContainerDefinition) bool {
				used, _ := logGroupOf(user, c.clients.Region)
				return used.Name == group.Name
			})}
		})
	}
	return probes
}

func checkLogGroup(ctx context.Context, clients *awsapi.Clients, group LogGroup) Finding {
	subject := "log group " + group.Name
	pages := cloudwatchlogs.NewDescribeLogGroupsPaginator(clients.Logs(), &cloudwatchlogs.DescribeLogGroupsInput{LogGroupNamePrefix: &group.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, func(o *cloudwatchlogs.Options) { o.Region = group.Region })
		if err != nil {
			return Unreadable(subject, err)
		}
		for _, found := range page.LogGroups {
			if aws.ToString(found.LogGroupName) == group.Name {
				return Finding{Subject: subject, Status: OK, Detail: "exists"}
			}
		}
	}
	if group.Create {
		return Finding{Subject: subject, Status: Unknown, Detail: "will be created by the first task, if its execution role has logs:CreateLogGroup"}
	}
	return Finding{Subject: subject, Status: Failed, Detail: "does not exist in " + group.Region + ": create it, or set awslogs-create-group"}
}
