package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func decode[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	value := new(T)
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), value); err != nil {
		t.Fatal(err)
	}
	return value
}

// wantFindings takes the status and a part of the text of each, as "failed: no room".
func wantFindings(t *testing.T, name string, got []Finding, want ...string) {
	t.Helper()
	matches := len(got) == len(want)
	for i := 0; matches && i < len(want); i++ {
		status, part, _ := strings.Cut(want[i], ": ")
		matches = got[i].Status == Status(status) && strings.Contains(got[i].String(), part)
	}
	if !matches {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestFargateFit(t *testing.T) {
	const sized = `"networkMode": "awsvpc", "cpu": "256", "memory": "512", `
	for members, want := range map[string]string{
		sized + `"family": "unsaid"`:                                                                  "ok",
		`"cpu": "256", "memory": "512"`:                                                               "failed: needs networkMode awsvpc",
		`"networkMode": "awsvpc", "cpu": "256"`:                                                       "failed: needs both cpu and memory",
		sized + `"containerDefinitions": [{"privileged": true}]`:                                      "failed: privileged",
		sized + `"volumes": [{"host": {"sourcePath": "/a"}}]`:                                         "failed: sourcePath",
		sized + `"volumes": [{"host": {}}]`:                                                           "ok",
		sized + `"containerDefinitions": [{"image": "` + registry + `web"}]`:                          "failed: executionRoleArn",
		sized + `"executionRoleArn": "r", "containerDefinitions": [{"image": "` + registry + `web"}]`: "ok",
		sized + `"ipcMode": "host"`:                                                                   "warning: may refuse ipcMode",
		sized + `"containerDefinitions": [{"resourceRequirements": [{"type": "GPU"}]}]`:               "warning: a GPU",
		`"networkMode": "awsvpc", "cpu": "256", "memory": "8192"`:                                     "warning: cpu 256 with memory 8192",
	} {
		findings := fargateFit("web", decode[taskdef.Input](t, "{%s}", members))
		wantFindings(t, members, findings, want)
		if errors.Is(FirstFailure(findings), invalid.Err) != strings.HasPrefix(want, "failed") {
			t.Errorf("%s gives %v", members, FirstFailure(findings))
		}
	}
}

func TestWhatRunsOnFargate(t *testing.T) {
	const toEC2 = `{"Resources": [{"TargetService": {"Properties": {"CapacityProviderStrategy": [{"CapacityProvider": "own", "Weight": 1}]}}}]}`
	for members, want := range map[string]bool{
		`"launchType": "FARGATE"`: true, `"launchType": "EC2"`: false, `"status": "neither"`: false,
		`"capacityProviderStrategy": [{"capacityProvider": "FARGATE_SPOT"}]`:       true,
		`"capacityProviderStrategy": [{"capacityProvider": "own"}]`:                false,
		`"launchType": "FARGATE", "deploymentController": {"type": "CODE_DEPLOY"}`: false,
	} {
		if got := (&ServiceSubject{Service: decode[types.Service](t, "{%s}", members), AppSpec: toEC2}).onFargate(); got != want {
			t.Errorf("%s: %v", members, got)
		}
	}
}

func TestPercentages(t *testing.T) {
	for _, c := range []struct {
		desired, minimum, maximum int
		members, config           string
		hotswap, sick             bool
		want                      []string
	}{
		{desired: 1, minimum: 100, maximum: 200},
		{desired: 1, minimum: 1, maximum: 199, want: []string{"failed: raise maximumPercent to 200, or lower minimumHealthyPercent to 0"}},
		{desired: 2, minimum: 100, maximum: 134, want: []string{"failed: raise maximumPercent to 150, or lower minimumHealthyPercent to 50"}},
		{desired: 2, minimum: 100, maximum: 150},
		{desired: 2, minimum: 50, maximum: 100},
		{desired: 3, minimum: 67, maximum: 133, want: []string{"failed: to 134, or lower minimumHealthyPercent to 66"}},
		{desired: 1, minimum: 100, maximum: 150, sick: true, want: []string{"warning: only if ECS stops an unhealthy task"}},
		{desired: 1, minimum: 100, maximum: 150, hotswap: true},
		{desired: 0, minimum: 100, maximum: 100},
		{desired: 1, minimum: 100, maximum: 150, members: `"deploymentController": {"type": "CODE_DEPLOY"},`},
		{desired: 1, minimum: 100, maximum: 100, members: `"schedulingStrategy": "DAEMON",`},
		{desired: 1, minimum: 100, maximum: 150, config: `"strategy": "BLUE_GREEN",`},
		{desired: 1, minimum: 0, maximum: 100, want: []string{"warning: it is down"}},
		{desired: 2, minimum: 0, maximum: 200, want: []string{"warning: may stop every old task"}},
	} {
		service := &ServiceSubject{Hotswap: c.hotswap, AllHealthy: func(context.Context) bool { return !c.sick }, Service: decode[types.Service](t,
			`{%s "desiredCount": %d, "deploymentConfiguration": {%s "minimumHealthyPercent": %d, "maximumPercent": %d}}`, c.members, c.desired, c.config, c.minimum, c.maximum)}
		findings := service.percentages(t.Context())
		wantFindings(t, fmt.Sprintf("%+v", c), findings, c.want...)
		if errors.Is(FirstFailure(findings), invalid.Err) {
			t.Errorf("%+v blames the definition", c)
		}
	}
}

func TestASecretsKey(t *testing.T) {
	cloud := sim.New(sim.Options{})
	secret := cloud.PutManagedSecret("db")
	for suffix, want := range map[string]string{
		"": "ok", ":::": "ok", "::AWSCURRENT:": "ok", ":password::": "unknown: whether it has the key password",
		":password": "failed: write " + secret + ":password::", ":password:": "failed: write " + secret + ":password::", ":password:::": "failed: too many",
	} {
		def := definition(t, `{"secrets": [{"valueFrom": %q}]}`, secret+suffix)
		wantFindings(t, suffix, NewChecker(awsapi.New(cloud.Config())).Run(t.Context(), Subject{Definition: def})[1:], want)
	}
}

const (
	inAccount = "arn:aws:ecs:us-east-1:123456789012:"
	passAny   = `{"Effect": "Allow", "Action": "iam:PassRole", "Resource": "*", "Condition": {"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}}}`
)

func allowRun(revision, conditions string) string {
	return `{"Effect": "Allow", "Action": "ecs:RunTask", "Resource": "` + inAccount + `task-definition/` + revision + `",
		"Condition": {"ArnEquals": {"ecs:cluster": "` + inAccount + `cluster/shop"}` + conditions + `}}`
}

func policyOf(statements ...string) string {
	return `{"Statement": [` + strings.Join(statements, ",") + `]}`
}

func scheduled(t *testing.T, task ScheduledTask) Subject {
	task.Name, task.Role, task.Cluster, task.Running, task.Follows = "rule nightly", "arn:aws:iam::123456789012:role/jobs", "shop", "web:1", true
	return Subject{Definition: decode[taskdef.Input](t, `{"family": "web", "executionRoleArn": "execution"}`), Task: &task}
}

func TestASchedulesRole(t *testing.T) {
	const (
		inRegion = `{"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {"StringEquals": {"aws:RequestedRegion": "us-east-1"}}}`
		tag      = `{"Effect": "Allow", "Action": "ecs:TagResource", "Resource": "` + inAccount + `task/shop/*", "Condition": {"StringEquals": {"ecs:CreateAction": "RunTask"}}}`
	)
	good, conditional := policyOf(allowRun("web:*", ""), passAny), policyOf(allowRun("web:*", `, "StringEquals": {"aws:ResourceTag/team": "shop"}`), passAny)
	for name, c := range map[string]struct {
		role      sim.RoleSpec
		task      ScheduledTask
		mayNotAsk bool
		want      string
	}{
		"the whole family":          {role: sim.RoleSpec{Policy: good}, want: "ok"},
		"one revision":              {role: sim.RoleSpec{Policy: policyOf(allowRun("web:1", ""), passAny)}, want: "failed: denied ecs:RunTask on " + inAccount + "task-definition/web:3"},
		"only the newest":           {role: sim.RoleSpec{Policy: policyOf(allowRun("web:2", ""), passAny)}, want: "failed: allow it on " + inAccount + "task-definition/web:*"},
		"the revision that's named": {role: sim.RoleSpec{Policy: policyOf(allowRun("web:2", ""), passAny)}, task: ScheduledTask{Requested: inAccount + "task-definition/web:2"}, want: "ok"},
		"no role to pass":           {role: sim.RoleSpec{Policy: policyOf(allowRun("web:*", ""))}, want: "failed: iam:PassRole on arn:aws:iam::123456789012:role/execution"},
		"a role that is overridden": {role: sim.RoleSpec{Policy: policyOf(allowRun("web:*", ""))}, task: ScheduledTask{Launch: Launch{ExecutionRole: "other"}}, want: "failed: role/other"},
		"tags, denied":              {role: sim.RoleSpec{Policy: good}, task: ScheduledTask{Launch: Launch{TagsTasks: true}}, want: "warning: ecs:TagResource"},
		"tags, allowed":             {role: sim.RoleSpec{Policy: policyOf(allowRun("web:*", ""), passAny, tag)}, task: ScheduledTask{Launch: Launch{TagsTasks: true}}, want: "ok"},
		"a key we lack, at first":   {role: sim.RoleSpec{Policy: conditional}, task: ScheduledTask{FirstMove: true}, want: "warning: depends on aws:ResourceTag/team"},
		"a key we lack, later":      {role: sim.RoleSpec{Policy: conditional}, want: "unknown: depends on"},
		"a boundary of a Region":    {role: sim.RoleSpec{Policy: good, Boundary: policyOf(inRegion)}, want: "ok"},
		"a boundary that denies":    {role: sim.RoleSpec{Policy: good, Boundary: policyOf(passAny)}, want: "warning: seems to be denied ecs:RunTask"},
		"we may not ask, at first":  {role: sim.RoleSpec{Policy: good}, task: ScheduledTask{FirstMove: true}, mayNotAsk: true, want: "warning: iam:SimulatePrincipalPolicy"},
		"we may not ask, later":     {role: sim.RoleSpec{Policy: good}, mayNotAsk: true, want: "unknown: could not be checked"},
		"an SCP":                    {role: sim.RoleSpec{Policy: good, SeemsDeniedByOrganization: true}, want: "warning: ecs:RunTask|warning: iam:PassRole"},
	} {
		cloud := sim.New(sim.Options{})
		cloud.Register(sim.Definition{Family: "web"})
		cloud.Register(sim.Definition{Family: "web"})
		c.role.Name = "jobs"
		if cloud.PutRole(c.role); c.mayNotAsk {
			cloud.Deny("iam:*")
		}
		findings := NewChecker(awsapi.New(cloud.Config())).Run(t.Context(), scheduled(t, c.task))
		wantFindings(t, name, findings, strings.Split(c.want, "|")...)
		if errors.Is(FirstFailure(findings), invalid.Err) {
			t.Errorf("%s blames the definition", name)
		}
	}
}

func TestAFleetAsksEachQuestionOnce(t *testing.T) {
	cloud := sim.New(sim.Options{})
	checker, subject := NewChecker(awsapi.New(cloud.Config())), scheduled(t, ScheduledTask{})
	subject.Task.Follows, subject.Definition.ContainerDefinitions = false, definition(t, `{"image": "%sweb:1",
		"secrets": [{"valueFrom": "/a"}, {"valueFrom": %q}], "logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "g"}}}`,
		registry, cloud.PutManagedSecret("db")).ContainerDefinitions
	var runs sync.WaitGroup
	for range 10 {
		runs.Go(func() { checker.Run(t.Context(), subject) })
	}
	runs.Wait()
	calls := map[string]int{}
	for _, call := range cloud.Calls() {
		calls[call.Op]++
	}
	const want = "map[DescribeImages:1 DescribeLogGroups:1 DescribeSecret:1 DescribeTaskDefinition:1 GetParameters:1 SimulatePrincipalPolicy:2]"
	if fmt.Sprint(calls) != want {
		t.Error(calls)
	}
}

func TestReadsThatHangAreUnknownAfterThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		cloud.Inject(sim.Fault{Kind: sim.Hang})
		subject, began := scheduled(t, ScheduledTask{}), time.Now()
		subject.Task.Follows, subject.Definition.ContainerDefinitions = false, definition(t, `{"image": "%sweb:missing"}`, registry).ContainerDefinitions
		wantFindings(t, "hung", NewChecker(awsapi.New(cloud.Config())).Run(t.Context(), subject), "unknown: no answer in time", "unknown: no answer in time")
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("it took %s of virtual time", took)
		}
	})
}

func TestASlowSignInDoesNotUseUpTheThreeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := sim.New(sim.Options{}).Config()
		config.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			time.Sleep(10 * time.Second)
			return aws.Credentials{AccessKeyID: "typed", SecretAccessKey: "typed"}, nil
		}))
		subject := Subject{Definition: definition(t, `{"image": "%sweb:missing"}`, registry)}
		wantFindings(t, "signed in", NewChecker(awsapi.New(config)).Run(t.Context(), subject), "failed: is not in ECR")
	})
}
