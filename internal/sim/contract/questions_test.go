//go:build aws

package contract

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	schedules "github.com/aws/aws-sdk-go-v2/service/scheduler/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// This file asks what the simulator does not model. The answers go into the closing table, and fail nothing.

func (a *account) answered(question string, err error) {
	answer := "accepted"
	if err != nil {
		answer = err.Error()
	}
	a.findings.answer(question, answer)
}

// withOnly gives credentials that have one grant.
func (a *account) withOnly(action, resource string) aws.Config {
	config := a.config.Copy()
	config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(a.config), a.arn("iam", "role/"+stackName+"-reader"),
		func(o *stscreds.AssumeRoleOptions) {
			o.Policy = new(fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": %q, "Resource": %q}]}`, action, resource))
		}))
	return config
}

func TestWhetherOneGrantIsEnough(t *testing.T) {
	against(t, func(a *account) {
		input := a.definition(image)
		input.Tags = []types.Tag{{Key: new("team"), Value: new("shop")}}
		a.must(errOf(a.tryRegister(input)))
		out, err := ecs.NewFromConfig(a.withOnly("ecs:DescribeTaskDefinition", "*")).DescribeTaskDefinition(a.ctx, &ecs.DescribeTaskDefinitionInput{
			TaskDefinition: a.name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags},
		})
		if err == nil && len(out.Tags) == 0 {
			err = fmt.Errorf("%s is shown without its tags", *a.name)
		}
		a.answered("a revision's tags without ListTagsForResource", err)

		a.answered("ListApplications on application:*", errOf(
			codedeploy.NewFromConfig(a.withOnly("codedeploy:ListApplications", a.arn("codedeploy", "application:*"))).ListApplications(a.ctx, nil)))

		role, group := a.arn("iam", "role/"+jobRole), "/ecs/"+stackName+"-web"
		a.answered("SimulatePrincipalPolicy on the role alone", errOf(iam.NewFromConfig(a.withOnly("iam:SimulatePrincipalPolicy", role)).
			SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &role, ActionNames: []string{"ecs:RunTask"}})))
		a.answered("FilterLogEvents on log-group:NAME:*", errOf(logs.NewFromConfig(a.withOnly("logs:FilterLogEvents", a.arn("logs", "log-group:"+group+":*"))).
			FilterLogEvents(a.ctx, &logs.FilterLogEventsInput{LogGroupName: &group})))
	})
}

func TestWhatFilterLogEventsTakes(t *testing.T) {
	against(t, func(a *account) {
		client := logs.NewFromConfig(a.config)
		var streams []string
		for i := range 101 {
			streams = append(streams, fmt.Sprint("absent-", i))
		}
		filter := func(group string, streams ...string) error {
			return errOf(client.FilterLogEvents(a.ctx, &logs.FilterLogEventsInput{LogGroupName: &group, LogStreamNames: streams}))
		}
		a.answered("FilterLogEvents of a stream that does not exist", filter("/ecs/"+stackName+"-web", streams[0]))
		a.answered("FilterLogEvents of 101 streams", filter("/ecs/"+stackName+"-web", streams...))

		a.must(errOf(client.CreateLogGroup(a.ctx, &logs.CreateLogGroupInput{LogGroupName: a.name, LogGroupClass: "INFREQUENT_ACCESS"})))
		a.Cleanup(func() { a.removed(client.DeleteLogGroup(a.ctx, &logs.DeleteLogGroupInput{LogGroupName: a.name})) })
		a.answered("FilterLogEvents in the Infrequent Access class", filter(*a.name))
	})
}

func TestWhetherATargetsRevisionIsChecked(t *testing.T) {
	against(t, func(a *account) {
		cluster, role, absent := a.arn("ecs", "cluster/"+stackName), a.arn("iam", "role/"+jobRole), a.arn("ecs", "task-definition/"+*a.name+":1")
		daily, rules := new("rate(1 day)"), eventbridge.NewFromConfig(a.config)
		a.must(errOf(rules.PutRule(a.ctx, &eventbridge.PutRuleInput{Name: a.name, ScheduleExpression: daily, State: "DISABLED"})))
		a.Cleanup(func() {
			a.removed(rules.RemoveTargets(a.ctx, &eventbridge.RemoveTargetsInput{Rule: a.name, Ids: []string{"task"}}))
			a.removed(rules.DeleteRule(a.ctx, &eventbridge.DeleteRuleInput{Name: a.name}))
		})
		out, err := rules.PutTargets(a.ctx, &eventbridge.PutTargetsInput{Rule: a.name, Targets: []events.Target{{
			Id: new("task"), Arn: &cluster, RoleArn: &role, EcsParameters: &events.EcsParameters{TaskDefinitionArn: &absent},
		}}})
		if err == nil && len(out.FailedEntries) > 0 {
			err = fmt.Errorf("a failed entry: %s", aws.ToString(out.FailedEntries[0].ErrorMessage))
		}
		a.answered("PutTargets with a revision that does not exist", err)

		client, window := scheduler.NewFromConfig(a.config), &schedules.FlexibleTimeWindow{Mode: "OFF"}
		target := &schedules.Target{Arn: &cluster, RoleArn: &role, EcsParameters: &schedules.EcsParameters{TaskDefinitionArn: new(a.register(image))}}
		a.must(errOf(client.CreateSchedule(a.ctx, &scheduler.CreateScheduleInput{Name: a.name, ScheduleExpression: daily, State: "DISABLED", FlexibleTimeWindow: window, Target: target})))
		a.Cleanup(func() { a.removed(client.DeleteSchedule(a.ctx, &scheduler.DeleteScheduleInput{Name: a.name})) })
		target.EcsParameters.TaskDefinitionArn = new(absent + "0")
		a.answered("UpdateSchedule with a revision that does not exist", errOf(client.UpdateSchedule(a.ctx, &scheduler.UpdateScheduleInput{
			Name: a.name, ScheduleExpression: daily, State: "DISABLED", FlexibleTimeWindow: window, Target: target,
		})))
	})
}

func TestWhatServiceConnectSaysOfAMissingPortName(t *testing.T) {
	against(t, func(a *account) {
		a.createService(nil)
		a.answered("UpdateService with a port name that is missing", errOf(a.ecs.UpdateService(a.ctx, &ecs.UpdateServiceInput{
			Cluster: a.cluster, Service: a.name, ServiceConnectConfiguration: &types.ServiceConnectConfiguration{
				Enabled: true, Namespace: new(stackName), Services: []types.ServiceConnectService{{PortName: new("http")}},
			},
		})))
	})
}

func TestWhatATaskShowsWhenAnAwaitedContainerFails(t *testing.T) {
	against(t, func(a *account) {
		input := a.definition(image)
		input.ContainerDefinitions[0].DependsOn = []types.ContainerDependency{{ContainerName: new("init"), Condition: types.ContainerConditionSuccess}}
		input.ContainerDefinitions = append(input.ContainerDefinitions, types.ContainerDefinition{
			Name: new("init"), Image: new(image), Essential: new(false), Command: []string{"sh", "-c", "exit 3"},
		})
		registered, err := a.tryRegister(input)
		a.must(err)
		out, err := a.ecs.RunTask(a.ctx, &ecs.RunTaskInput{
			Cluster: a.cluster, TaskDefinition: registered.TaskDefinitionArn, LaunchType: types.LaunchTypeFargate, NetworkConfiguration: a.network,
		})
		if a.must(err); len(out.Tasks) == 0 {
			a.Fatalf("no task was placed")
		}
		began, task := time.Now(), a.awaitStopped(*out.Tasks[0].TaskArn)
		shown := fmt.Sprintf("after %s, %s: %s", time.Since(began).Round(time.Second), task.StopCode, aws.ToString(task.StoppedReason))
		for _, container := range task.Containers {
			shown += fmt.Sprintf("; %s has the exit code %d and the reason %q", *container.Name, *cmp.Or(container.ExitCode, new(int32(-1))), aws.ToString(container.Reason))
		}
		a.findings.answer("a task whose awaited container fails", shown)
	})
}

func TestWhetherThisRegionKnowsLogAlarms(t *testing.T) {
	against(t, func(a *account) {
		a.answered("DescribeAlarms of the type LogAlarm", errOf(cloudwatch.NewFromConfig(a.config).DescribeAlarms(a.ctx, &cloudwatch.DescribeAlarmsInput{
			AlarmNames: []string{stackName}, AlarmTypes: []cwtypes.AlarmType{"LogAlarm"},
		})))
	})
}
