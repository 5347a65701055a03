package cli_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/golden"
	"github.com/ecsdeploy/ecsdeploy/internal/iampolicy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const guarded = `
family: web
networkMode: awsvpc
requiresCompatibilities: [FARGATE]
cpu: 256
memory: 512
executionRoleArn: ${ssm:/infra/web/execution-role}
taskRoleArn: web-task
containerDefinitions:
  - name: app
    image: ` + ecrHost + `/shop/web:${TAG}
    portMappings: [{containerPort: 8080}]
    secrets: {LICENCE: /shared/licence}
    logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/shop, awslogs-region: us-east-1, awslogs-stream-prefix: ecs}}
`

// toGuard makes web serve an INACTIVE placeholder of another family, with roles of its own.
func toGuard(w *simtest.World, spec sim.ServiceSpec, moreConfig string) *sim.Service {
	spec.TaskDefinition = w.Cloud.RegisterJSON(`{"family": "placeholder", "networkMode": "awsvpc", "cpu": "256", "memory": "512",
		"executionRoleArn": "arn:aws:iam::123456789012:role/cdk/placeholder",
		"containerDefinitions": [{"name": "app", "image": "` + ecrHost + `/placeholder:1", "portMappings": [{"containerPort": 8080}]}]}`)
	web := w.Cloud.AddService(spec)
	w.Cloud.Deregister(spec.TaskDefinition)
	w.Cloud.AddLogGroup("/ecs/shop")
	w.Cloud.PutParameter("/infra/web/execution-role", "arn:aws:iam::123456789012:role/web-execution")
	w.Cloud.PutParameter("/shop/web/host", "db")
	w.Cloud.PutSecret("/shop/web/db/password", "hunter22")
	w.Cloud.PutSecret("/shared/licence", "hunter23")
	w.File("web.yaml", guarded)
	w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\ntemplate: web.yaml\nssm: {paths: [/shop/web/]}\n"+moreConfig)
	return web
}

func enforce(w *simtest.World, line string) string {
	w.Helper()
	policy := w.Run(line).Exits(0).OnlyReads().Stdout
	if err := w.Cloud.Enforce(policy); err != nil {
		w.Fatal(err)
	}
	return policy
}

// releaseAndGoBack reverts to the placeholder, releases twice, and rolls back to it again.
func releaseAndGoBack(w *simtest.World, web *sim.Service) {
	w.Helper()
	for _, step := range []struct {
		code          int
		line, serving string
	}{
		{3, "deploy --var TAG=crash", "placeholder:1"},
		{0, "deploy --var TAG=2", "shop/web:2"},
		{3, "deploy --var TAG=3-unhealthy", "shop/web:2"},
		{0, "restart", "shop/web:2"},
		{0, "deploy --var TAG=4 --until serving", "shop/web:4"},
		{0, "rollback", "shop/web:2"},
		{0, "rollback --again", "placeholder:1"},
	} {
		w.Run(step.line).Exits(step.code)
		time.Sleep(10 * time.Minute)
		if truth := web.Truth(); !strings.HasSuffix(truth.Revision(truth.Serving).Image, step.serving) {
			w.Fatalf("after %s, %s serves", step.line, truth.Serving)
		}
	}
}

func noCallWasDenied(w *simtest.World) {
	w.Helper()
	for _, call := range w.Cloud.Calls() {
		if strings.HasPrefix(call.Error, "AccessDenied") {
			w.Fatalf("denied: %s %s", call.Action(), call.Input)
		}
	}
}

func TestThePolicyAllowsEveryCallOfADeployARevertAndARollback(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		web := toGuard(w, spec, "before: [{task: {command: [echo, migrated]}}]\n")
		enforce(w, "iam-policy --var TAG=1")
		releaseAndGoBack(w, web)
		for _, line := range []string{"status", "history", "diff --var TAG=5", "check --var TAG=5"} {
			w.Run(line).Exits(0).OnlyReads()
		}
		w.Run("wait").Exits(3).OnlyReads() // the last release was undone
		w.Run("check --var TAG=missing").Exits(1).OnlyReads()
		noCallWasDenied(w)
	})
}

func TestThePolicyForReadingAllowsAWholeDryRun(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		toGuard(w, spec, "before: [{task: {command: [echo, migrated]}}]\nschedules: [{rule: nightly}]\n")
		w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "web"})})
		enforce(w, "iam-policy --var TAG=1 --role read-only")
		w.Lacks(w.Run("deploy --var TAG=2 --dry-run --output markdown").Exits(0).OnlyReads().Stdout, "denied")
		noCallWasDenied(w)
	})
}

func TestTheEssentialPolicyStillDeploysAndGoesBack(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		web := toGuard(w, spec, "timeout: 15m\n")
		w.Lacks(enforce(w, "iam-policy --essential"), "Optional", "logs:", "ecr:", "TagResource", "RunTask")
		w.Holds(w.Run("deploy --var TAG=crash").Exits(3).Stderr, "warning")
		w.Run("deploy --var TAG=2").Exits(0)
		w.Run("rollback --to placeholder:1").Exits(0)
		if truth := web.Truth(); !strings.HasSuffix(truth.Revision(truth.Serving).Image, "placeholder:1") {
			w.Errorf("%s serves", truth.Serving)
		}
	})
}

func TestThePolicyFitsAGroupWithItsOwnNamesAlarmsAndAPause(t *testing.T) {
	for name, moreConfig := range map[string]string{"named": "codedeploy_application: store\ncodedeploy_group: front\n", "searched": ""} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(w *simtest.World) {
				w.Cloud.AddApplications(3)
				web := toGuard(w, sim.ServiceSpec{Name: "web", CodeDeploy: &sim.GroupSpec{
					Application: "store", Group: "front", Alarms: []string{"errors"}, PauseMinutes: 30,
				}}, moreConfig+"deployment_config: CodeDeployDefault.ECSLinear10PercentEvery1Minutes\nverify: [{task: {command: [echo]}}]\n")
				if searches := strings.Contains(enforce(w, "iam-policy --var TAG=1"), "ListApplications"); searches != (moreConfig == "") {
					w.Errorf("the policy allows a search: %v", searches)
				}
				w.Run("deploy --var TAG=2 --until finished").Exits(0)
				w.Cloud.SetAlarm("errors", true)
				w.Run("rollback").Exits(0)
				if serving := web.Truth().Serving; !strings.Contains(serving, "placeholder") {
					w.Errorf("%s serves", serving)
				}
				noCallWasDenied(w)
			})
		})
	}
}

func TestOnePolicyServesServicesThatPauseOnEitherController(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", Strategy: sim.BlueGreen, Hooks: []sim.Hook{{Stages: []string{"POST_TEST_TRAFFIC_SHIFT"}}}})
		w.Cloud.AddService(sim.ServiceSpec{Name: "api", Cluster: "back", CodeDeploy: &sim.GroupSpec{PauseMinutes: 30}})
		w.Cloud.PutParameter("/hooks/smoke", "smoke-test")
		w.File("appspec.yaml", "version: 0.0\nResources: [{TargetService: {Properties: {TaskDefinition: <TASK_DEFINITION>}}}]\nHooks:\n- AfterInstall: ${ssm:/hooks/smoke}\n")
		w.File("ecsdeploy.yaml", "base: current\nservices: [{name: web, cluster: shop}, {name: api, cluster: back, appspec: appspec.yaml}]\n")
		enforce(w, "iam-policy")
		for _, line := range []string{
			"register --service web", "deploy --pause --set-env A=1", "abort", "deploy --pause --set-env A=2", "status", "promote", "history", "rollback",
		} {
			w.Run(line).Exits(0)
		}
		noCallWasDenied(w)
	})
}

func TestThePolicyAllowsNothingElse(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toGuard(w, sim.ServiceSpec{Name: "web"}, "vars: {TAG: '2'}\n")
		w.Cloud.AddService(sim.ServiceSpec{Name: "api"})
		w.Cloud.PutParameter("/shop/api/host", "db")
		w.File("admin.yaml", strings.Replace(guarded, "web-task", "admin", 1))
		w.File("family.yaml", strings.Replace(guarded, "family: web", "family: api", 1))
		w.Cloud.Register(sim.Definition{Family: "web"})
		wider := w.Run("iam-policy --allow run --allow prune --base latest").Exits(0).OnlyReads().Stdout
		enforce(w, "iam-policy")
		for line, action := range map[string]string{
			"deploy --service api": "ecs:DescribeServices", "deploy --template admin.yaml": "iam:PassRole",
			"deploy --template family.yaml": "ecs:RegisterTaskDefinition", "deploy --ssm-path /shop/api": "ssm:GetParametersByPath",
			"prune --keep 1 --yes": "ecs:ListTaskDefinitions", "status --all": "ecs:ListServices",
		} {
			w.Holds(w.Run(line).Exits(1).Stderr, action)
		}
		w.Holds(w.Run("run -- echo").Exits(125).Stderr, "ecs:RunTask")

		if err := w.Cloud.Enforce(wider); err != nil {
			w.Fatal(err)
		}
		for _, line := range []string{"deploy", "deploy --var TAG=3", "deploy --var TAG=4", "run -- echo", "status --all", "diff --base latest"} {
			w.Run(line).Exits(0)
		}
		w.Holds(w.Run("prune --keep 1 --yes").Exits(0).Stdout, "Deregistered")
	})
}

func TestARoleThatMayReadNothingStillGetsAPolicy(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.Deny("ecs:ListServiceDeployments")
		w.Holds(w.Run("iam-policy"+onWeb).Exits(0).OnlyReads().Stderr, "may lack the roles")
		w.Cloud.Deny("*")
		out := w.Run("iam-policy --template web.json --ssm-path /shop/web --region cn-north-1" + onWeb).Exits(0).OnlyReads()
		w.Holds(out.Stdout, "arn:aws-cn:ecs:cn-north-1:*:service/shop/web", "parameter/shop/web/*", "task-definition/web:*")
		w.Holds(out.Stderr, "may not allow web to be released or reverted")
		w.Run("iam-policy --allow everything" + onWeb).Exits(2).OnlyReads()
	})
}

func TestTheManualExplainsEveryActionOfThePolicy(t *testing.T) {
	everything := iampolicy.Needs{
		SearchesGroup: true, PassesAlarms: true, LoadBalanced: true, ListsRevisions: true, RunsTasks: true, SSMPaths: []string{"/a"}, Lookups: iampolicy.Lookups{Parameters: []string{"/b"}},
	}
	definition := `{"family": "web", "taskRoleArn": "r", "containerDefinitions": [{"image": "` + ecrHost + `/web",
		"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "g"}}}]}`
	if err := json.Unmarshal([]byte("["+definition+"]"), &everything.Definitions); err != nil {
		t.Fatal(err)
	}
	services := slices.Repeat([]iampolicy.Needs{everything}, 3)
	services[1].Controller, services[2].Controller = iampolicy.Native, iampolicy.CodeDeploy
	manual := golden.Read(t, "../../docs/iam.md")
	for _, statement := range iampolicy.For(services, iampolicy.Options{Prune: true}).Statement {
		for _, action := range statement.Action {
			if _, name, _ := strings.Cut(action, ":"); !strings.Contains(manual, name+"`") {
				t.Errorf("docs/iam.md does not explain %s", action)
			}
		}
	}
}

func TestThePolicysARNsStayWhole(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.File("outputs.json", `{"account": {"sensitive": true, "type": "string", "value": "123456789012"}}`)
		out := w.Run("iam-policy --var-file outputs.json" + onWeb).Exits(0).OnlyReads()
		w.Lacks(out.Stdout+out.Stderr, "***")
	})
}

func TestThePolicyAllowsASchedulesOwnKey(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toGuard(w, sim.ServiceSpec{Name: "web"}, "vars: {TAG: '2'}\nschedules: [{schedule: nightly}]\n")
		nightly := w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "web"}), KMSKey: "1234abcd"})
		policy := enforce(w, "iam-policy --essential")
		w.Run("deploy").Exits(0)
		w.Holds(nightly.Truth().Runs, "web:2")
		w.Must(w.Cloud.Enforce(strings.ReplaceAll(policy, "1234abcd", "another")))
		w.Holds(w.Run("deploy --var TAG=3").Stderr, "kms:")
	})
}

// toGuardMany gives each service two roles, a repository, a log group and an SSM path.
func toGuardMany(w *simtest.World, count int) {
	config := "cluster: shop\nservices:\n"
	for n := range count {
		name := fmt.Sprintf("service-%02d", n)
		definition := strings.NewReplacer(`"web"`, `"shop-`+name+`", "taskRoleArn": "shop-`+name+`"`, "/web", "/"+name, "role/execution", "role/"+name+"-execution",
			"IMAGE", ecrHost+"/shop/"+name+":TAG").Replace(simtest.Template)
		w.Cloud.AddService(sim.ServiceSpec{Name: name, TaskDefinition: w.Cloud.RegisterJSON(strings.Replace(definition, "TAG", "1", 1))})
		w.Cloud.PutSecret("/shop/prod/"+name+"/password", "hunter22")
		w.File(name+".json", strings.Replace(definition, "TAG", "${TAG:-2}", 1))
		config += fmt.Sprintf("- {name: %s, template: %[1]s.json, ssm: {paths: [/shop/prod/%[1]s]}}\n", name)
	}
	w.File("ecsdeploy.yaml", config)
}

func TestSevenServicesFitAManagedPolicyWithExactWrites(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toGuardMany(w, 8)
		var seven string
		for n := range 7 {
			seven += fmt.Sprintf(" --service service-%02d", n)
		}
		size := len(strings.Join(strings.Fields(enforce(w, "iam-policy"+seven)), ""))
		w.Expect(size <= iampolicy.MaxManagedSize, "the policy has %d characters", size)
		w.Run("deploy" + seven).Exits(0)
		w.Run("deploy --var TAG=crash --service service-03").Exits(3)
		w.Run("check" + seven).Exits(0)
		noCallWasDenied(w)
		for line, action := range map[string]string{
			"restart --service service-07": "ecs:UpdateService", "deploy --service service-07": "ssm:GetParametersByPath", "hold --service service-00 --reason no": "ssm:PutParameter",
		} {
			w.Holds(w.Run(line).Exits(1).Stderr, action)
		}
	})
}

func TestAPolicyThatIsTooLargeComesWithTheCommandsThatSplitIt(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toGuardMany(w, 12)
		commands := regexp.MustCompile(`ecsdeploy (iam-policy --allow hold --service .*) > policy-\d.json`).FindAllStringSubmatch(w.Run("iam-policy --allow hold").Exits(0).Stderr, -1)
		w.Expect(len(commands) == 2, "the commands are %q", commands)
		var all iampolicy.Policy
		for _, command := range commands {
			part := simtest.Decode[iampolicy.Policy](w.Run(command[1]).Exits(0))
			w.Expect(part.Size() <= iampolicy.MaxManagedSize, "%s prints %d characters", command[1], part.Size())
			all.Statement = append(all.Statement, part.Statement...)
		}
		document, _ := json.Marshal(all)
		w.Must(w.Cloud.Enforce(string(document)))
		w.Run("deploy").Exits(0)
		noCallWasDenied(w)
	})
}
