package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/aws/aws-sdk-go-v2/service/scheduler/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
)

// isRunTask reports whether a target is the universal one, which holds RunTask's input as JSON.
func isRunTask(targetARN string) bool { return strings.HasSuffix(targetARN, ":aws-sdk:ecs:runTask") }

func readSchedule(ctx context.Context, clients *awsapi.Clients, ref Ref) ([]Task, error) {
	group, name := ref.Split()
	out, err := clients.Scheduler().GetSchedule(ctx, &scheduler.GetScheduleInput{GroupName: &group, Name: &name})
	if err != nil || out.Target == nil {
		return nil, err
	}
	target, timing, in := out.Target, timingOf(out), parseInput(out.Target.Input)
	task := Task{
		Ref: ref, Role: aws.ToString(target.RoleArn), Containers: in.containers(), Ended: timing.Ended(time.Now()), Drifts: timing.Drifts(),
		Launch: launchOf(target.EcsParameters, target.Input), KMSKey: aws.ToString(out.KmsKeyArn),
		disabled: func(context.Context) bool { return out.State == types.ScheduleStateDisabled },
		send:     func(ctx context.Context, revision string) error { return updateSchedule(ctx, clients, out, revision) },
	}
	switch {
	case target.EcsParameters != nil:
		task.Cluster, task.Revision = awsapi.ShortName(aws.ToString(target.Arn)), aws.ToString(target.EcsParameters.TaskDefinitionArn)
	case isRunTask(aws.ToString(target.Arn)) && in.TaskDefinition != "":
		task.Cluster, task.Revision = awsapi.ShortName(cmp.Or(in.Cluster, "default")), in.TaskDefinition
	default:
		return nil, nil
	}
	return []Task{task}, nil
}

func timingOf(schedule *scheduler.GetScheduleOutput) moves.Timing {
	zone, err := time.LoadLocation(aws.ToString(schedule.ScheduleExpressionTimezone))
	if err != nil { // so that an at() never counts as past too early
		zone = time.FixedZone("the last on earth", -12*60*60)
	}
	return moves.Timing{
		Expression: aws.ToString(schedule.ScheduleExpression), Zone: zone,
		Start: aws.ToTime(schedule.StartDate), End: aws.ToTime(schedule.EndDate),
	}
}

// updateSchedule sends every field, since Scheduler resets those that are left out.
func updateSchedule(ctx context.Context, clients *awsapi.Clients, read *scheduler.GetScheduleOutput, revision string) (err error) {
	in := &scheduler.UpdateScheduleInput{
		Name: read.Name, GroupName: read.GroupName, Description: read.Description, State: read.State, KmsKeyArn: read.KmsKeyArn,
		ScheduleExpression: read.ScheduleExpression, ScheduleExpressionTimezone: read.ScheduleExpressionTimezone, EndDate: read.EndDate,
		FlexibleTimeWindow: read.FlexibleTimeWindow, ActionAfterCompletion: read.ActionAfterCompletion, Target: read.Target,
	}
	if start := timingOf(read).StartDate(time.Now()); !start.IsZero() {
		in.StartDate = &start
	}
	if in.Target.EcsParameters != nil {
		in.Target.EcsParameters.TaskDefinitionArn = &revision
	} else if in.Target.Input, err = withRevision(*in.Target.Input, revision); err != nil {
		return err
	}
	_, err = clients.Scheduler().UpdateSchedule(ctx, in)
	return err
}

func withRevision(runTaskInput, revision string) (*string, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(runTaskInput), &members); err != nil {
		return nil, err
	}
	for key := range members {
		if strings.EqualFold(key, "TaskDefinition") {
			members[key] = json.RawMessage(`"` + revision + `"`)
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // Scheduler fills in <aws.scheduler.execution-id> and its like
	err := encoder.Encode(members)
	return aws.String(strings.TrimSpace(text.String())), err
}

// listSchedules gives those that run a task in any cluster.
func listSchedules(ctx context.Context, clients *awsapi.Clients) (refs []Ref, err error) {
	pages := scheduler.NewListSchedulesPaginator(clients.Scheduler(), &scheduler.ListSchedulesInput{MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return refs, err
		}
		for _, schedule := range page.Schedules {
			if schedule.Target != nil && strings.Contains(aws.ToString(schedule.Target.Arn), ":ecs:") {
				refs = append(refs, NewRef(Schedule, aws.ToString(schedule.GroupName)+"/"+aws.ToString(schedule.Name)))
			}
		}
	}
	return refs, nil
}
