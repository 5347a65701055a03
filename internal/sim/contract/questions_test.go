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

func oneGrant(action, resource string) string {
	return fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": %q, "Resource": %q}]}`, action, resource)
}

// withOnly gives credentials that have one grant.
func (a *account) withOnly(action, resource string) aws.Config {
	config := a.config.Copy()
	config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(a.config), a.arn("iam", "role/"+stackName+"-reader"),
		func(o *stscreds.AssumeRoleOptions) {
			o.Policy = new(oneGrant(action, resource))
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

// The simulator and ecsdeploy take a run to need ecs:TagResource only if its target has tags, or propagates them.
func TestWhetherAScheduledTaskNeedsTagResource(t *testing.T) {
	against(t, func(a *account) {
		input := a.definition(image)
		input.ContainerDefinitions[0].Command = []string{"true"}
		bare, err := a.tryRegister(input)
		a.must(err)
		input.Tags = []types.Tag{{Key: new("team"), Value: new("shop")}}
		tagged, err := a.tryRegister(input)
		a.must(err)

		runs := []scheduledRun{
			{group: "no-tags", revision: tagged.TaskDefinitionArn},
			{group: "managed-tags", revision: tagged.TaskDefinitionArn, managedTags: true},
			{group: "nothing-to-propagate", revision: bare.TaskDefinitionArn, propagate: "TASK_DEFINITION"},
			{group: "propagated-tags", revision: tagged.TaskDefinitionArn, propagate: "TASK_DEFINITION"},
		}
		at := time.Now().UTC().Add(3 * time.Minute)
		for _, run := range runs {
			a.runOnce(run, at)
		}
		a.sleep(time.Until(at) + 5*time.Minute)

		started := map[string]bool{}
		for _, status := range []types.DesiredStatus{"RUNNING", "STOPPED"} {
			listed, err := a.ecs.ListTasks(a.ctx, &ecs.ListTasksInput{Cluster: a.cluster, Family: a.name, DesiredStatus: status})
			a.must(err)
			for _, arn := range listed.TaskArns {
				started[aws.ToString(a.awaitStopped(arn).Group)] = true
			}
		}
		for _, run := range runs {
			a.findings.answer("a task starts without ecs:TagResource: "+run.group,
				fmt.Sprintf("%v from a rule, %v from a schedule", started["rule-"+run.group], started["schedule-"+run.group]))
		}
	})
}

type scheduledRun struct {
	group       string
	revision    *string
	managedTags bool
	propagate   string
}

// runOnce has a rule and a schedule each start a task, in the groups rule-GROUP and schedule-GROUP.
func (a *account) runOnce(run scheduledRun, at time.Time) {
	name, once := new(*a.name+"-"+run.group), new(fmt.Sprintf("cron(%d %d %d %d ? %d)", at.Minute(), at.Hour(), at.Day(), at.Month(), at.Year()))
	cluster, role, subnets := a.arn("ecs", "cluster/"+stackName), a.arn("iam", "role/"+stackName+"-runner"), []string{a.subnet}

	rules := eventbridge.NewFromConfig(a.config)
	a.must(errOf(rules.PutRule(a.ctx, &eventbridge.PutRuleInput{Name: name, ScheduleExpression: once, State: "ENABLED"})))
	a.Cleanup(func() {
		a.removed(rules.RemoveTargets(a.ctx, &eventbridge.RemoveTargetsInput{Rule: name, Ids: []string{"task"}}))
		a.removed(rules.DeleteRule(a.ctx, &eventbridge.DeleteRuleInput{Name: name}))
	})
	out, err := rules.PutTargets(a.ctx, &eventbridge.PutTargetsInput{Rule: name, Targets: []events.Target{{
		Id: new("task"), Arn: &cluster, RoleArn: &role, EcsParameters: &events.EcsParameters{
			TaskDefinitionArn: run.revision, Group: new("rule-" + run.group), LaunchType: "FARGATE",
			EnableECSManagedTags: run.managedTags, PropagateTags: events.PropagateTags(run.propagate),
			NetworkConfiguration: &events.NetworkConfiguration{AwsvpcConfiguration: &events.AwsVpcConfiguration{Subnets: subnets, AssignPublicIp: "ENABLED"}},
		},
	}}})
	if a.must(err); len(out.FailedEntries) > 0 {
		a.Fatalf("a failed entry: %s", aws.ToString(out.FailedEntries[0].ErrorMessage))
	}

	client := scheduler.NewFromConfig(a.config)
	a.must(errOf(client.CreateSchedule(a.ctx, &scheduler.CreateScheduleInput{
		Name: name, ScheduleExpression: once, FlexibleTimeWindow: &schedules.FlexibleTimeWindow{Mode: "OFF"},
		Target: &schedules.Target{Arn: &cluster, RoleArn: &role, EcsParameters: &schedules.EcsParameters{
			TaskDefinitionArn: run.revision, Group: new("schedule-" + run.group), LaunchType: "FARGATE",
			EnableECSManagedTags: &run.managedTags, PropagateTags: schedules.PropagateTags(run.propagate),
			NetworkConfiguration: &schedules.NetworkConfiguration{AwsvpcConfiguration: &schedules.AwsVpcConfiguration{Subnets: subnets, AssignPublicIp: "ENABLED"}},
		}},
	})))
	a.Cleanup(func() { a.removed(client.DeleteSchedule(a.ctx, &scheduler.DeleteScheduleInput{Name: name})) })
}

// The simulator limits none of these reads. ecsdeploy retries one that is throttled.
func TestHowFastReadsMayCome(t *testing.T) {
	against(t, func(a *account) {
		config := a.config.Copy()
		config.RetryMaxAttempts = 1
		role, cluster := a.arn("iam", "role/"+jobRole), a.arn("ecs", "cluster/"+stackName)
		logGroups, roles, rules := logs.NewFromConfig(config), iam.NewFromConfig(config), eventbridge.NewFromConfig(config)
		a.burst("FilterLogEvents", func() error {
			return errOf(logGroups.FilterLogEvents(a.ctx, &logs.FilterLogEventsInput{LogGroupName: new("/ecs/" + stackName + "-web"), Limit: aws.Int32(1)}))
		})
		a.burst("SimulatePrincipalPolicy", func() error {
			return errOf(roles.SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &role, ActionNames: []string{"ecs:RunTask"}}))
		})
		a.burst("ListRuleNamesByTarget", func() error {
			return errOf(rules.ListRuleNamesByTarget(a.ctx, &eventbridge.ListRuleNamesByTargetInput{TargetArn: &cluster}))
		})
	})
}

// burst makes up to 200 calls, ten at a time, and stops at the first refusal, since the whole account shares the rate.
func (a *account) burst(operation string, call func() error) {
	began, accepted := time.Now(), 0
	var refusal error
	for accepted < 200 && refusal == nil {
		replies := make(chan error)
		for range 10 {
			go func() { replies <- call() }()
		}
		for range 10 {
			if err := <-replies; err != nil {
				refusal = err
			} else {
				accepted++
			}
		}
	}
	a.findings.answer("the rate of "+operation, fmt.Sprintf("%d accepted in %s, with the refusal %v", accepted, time.Since(began).Round(time.Millisecond), refusal))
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
