package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAStepsOwnDefinitionIsCheckedBeforeAnyStep(t *testing.T) {
	const config, fits = "verify: [{name: smoke, task: {template: smoke.yaml}}]", "family: smoke\nnetworkMode: awsvpc\ncpu: 256\nmemory: 512\nexecutionRoleArn: execution\n"
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a missing secret", Then: func(w *simtest.World) {
			w.File("smoke.yaml", fits+"containerDefinitions: [{name: app, command: [echo], secrets: {A: /smoke/a}}]")
			refusedBeforeAnyStep(w, 1, `step "smoke": `, config)
			w.Run("check --template web.json --image " + w.Image("2")).Exits(1).Prints("/smoke/a")
			w.Cloud.PutParameter("/smoke/a", "1")
			w.Deploy("2").Released("2")
		}},
		{Name: "an after step's missing secret", Then: func(w *simtest.World) {
			w.File("page.yaml", fits+"containerDefinitions: [{name: app, command: [echo], secrets: {A: /page/a}}]")
			w.Config("after: [{when: failure, task: {template: page.yaml}}]")
			w.Deploy("2").Released("2")
		}},
		{Name: "a definition that Fargate cannot start", Then: func(w *simtest.World) {
			w.File("smoke.yaml", "family: smoke\nnetworkMode: awsvpc\ncontainerDefinitions: [{name: app, image: shop/smoke:1, memory: 512}]")
			refusedBeforeAnyStep(w, 2, `step "smoke": the task runs on Fargate`, config)
			w.Run("check --template web.json --image " + w.Image("2")).Exits(1)
		}},
	})
}

func TestARoleRefusesOnlyTheMoveOfAScheduleThatWorks(t *testing.T) {
	mayRunFirst := func(w *simtest.World) {
		w.Cloud.PutRole(sim.RoleSpec{Name: "shop-schedules", Policy: `{"Statement": {"Effect": "Allow", "Action": ["ecs:RunTask", "iam:PassRole"],
			"Resource": ["arn:aws:ecs:us-east-1:123456789012:task-definition/web:1", "arn:aws:iam::123456789012:role/execution"]}}`})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a disabled schedule", Then: func(w *simtest.World) {
			mayRunFirst(w)
			w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "enabled", TaskDefinition: "web:1"})
			refusedBeforeAnyStep(w, 1, "would stop running", "schedules: [{schedule: enabled}]")
			w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1", Disabled: true})
			w.Config("schedules: [{schedule: nightly}]")
			w.Deploy("2").Released("2").Says("since it is disabled")
		}},
		{Name: "a disabled rule, under the printed policy", Then: func(w *simtest.World) {
			mayRunFirst(w)
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1", Disabled: true})
			w.Config("schedules: [{rule: nightly}]")
			w.Must(w.Cloud.Enforce(w.Run("iam-policy --template web.json --image shop/web:2 --output text").Exits(0).Stdout))
			w.Deploy("2").Released("2").Says("since it is disabled")
		}},
		{Name: "a rule that is denied already", Then: func(w *simtest.World) {
			w.Release("2")
			mayRunFirst(w)
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:2"})
			w.Config("schedules: [{rule: nightly}]")
			w.Deploy("3").Released("3").Says("cannot run web:2 either")
		}},
		{Name: "a new rule on a revision of ours has a first move", Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:2"})
			w.Cloud.Deny("iam:SimulatePrincipalPolicy")
			w.Config("schedules: [{rule: nightly}]")
			w.Deploy("3").Released("3").Says("iam:SimulatePrincipalPolicy")
			w.Deploy("4").Released("4").NeverSays("iam:SimulatePrincipalPolicy")
		}},
	})
}

func TestAServiceWithNoRoom(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "warns a rollback, which goes on", Given: withNoRoom, Then: func(w *simtest.World) {
			w.Deploy("2", "--hotswap").Released("2")
			w.Settle()
			w.Run("rollback --no-wait").Exits(0).Says("the rollback cannot move", "raise maximumPercent to 200").Sends("UpdateService")
		}},
		{Name: "but one with room does not", Then: func(w *simtest.World) {
			w.Release("2")
			w.Run("rollback").Exits(0).NeverSays("cannot move")
		}},
		{Name: "is refused behind a rollout that is stuck", Given: withNoRoom, Then: func(w *simtest.World) {
			w.Rival("9")
			time.Sleep(time.Hour)
			refusedBeforeAnyStep(w, 1, "can neither stop an old task")
		}},
		{Name: "passes check with the flag that deploy would have", Given: withNoRoom, Then: func(w *simtest.World) {
			check := "check --template web.json --image " + w.Image("2")
			w.Run(check).Exits(1)
			w.Run(check + " --hotswap --skip-unchanged").Exits(0)
		}},
	})
}

func TestAPreviewAgreesWithItsExitCode(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a hold", Then: func(w *simtest.World) {
			w.Run("hold --reason x").Exits(0)
			check := "check --template web.json --image " + w.Image("2")
			w.Holds(w.Run(check).Exits(1).Stdout, `"status": "failed"`)
			w.Run(check + " --override-hold").Exits(0)
			w.Lacks(w.Deploy("2", "--dry-run").Exits(0).Stdout, `"status": "failed"`)
		}},
		{Name: "a refused dry run has all its findings in JSON", Then: func(w *simtest.World) {
			w.Cloud.DeleteLogGroup("/ecs/web")
			w.AddToApp(`"secrets": [{"name": "A", "valueFrom": "/nowhere"}]`)
			w.Holds(w.Deploy("2", "--dry-run").Exits(1).Has("services.0.outcome", "not-started").Stdout, `"findings"`, "log group /ecs/web", "/nowhere")
		}},
	})
}

func TestMarkdownShowsPlaceholdersAndNotTheirValues(t *testing.T) {
	const flags = "--dry-run --var DSN=hunter2222"
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "in a step", Then: func(w *simtest.World) {
			w.Config("before: [{task: {command: [migrate, '--dsn=${DSN}']}}, {name: 'ping ${DSN}', shell: 'true'}]")
			w.Deploy("2", flags, "--output markdown").Exits(0).Prints("--dsn=${DSN}").NeverSays("hunter2222")
			w.Deploy("2", flags).Exits(0).Prints("--dsn=hunter2222")
		}},
		{Name: "in a type error", Then: func(w *simtest.World) {
			w.AddToApp(`"stopTimeout": "${DSN}"`)
			w.Deploy("2", flags, "--output markdown").Exits(2).Prints("not the value of ${DSN}").NeverSays("hunter2222")
			w.Deploy("2", flags).Exits(2).Says(`not "hunter2222"`)
		}},
	})
}

func TestChecksAskNoMoreThanTheyNeed(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "the printed policy reads a replaced path", Then: func(w *simtest.World) {
			w.Cloud.PutParameter("/shop/shared/A", "1")
			w.Cloud.PutParameter("/shop/web/B", "1")
			w.Config("ssm: {paths: [/shop/shared]}", "services: [{name: web, ssm: {paths: [/shop/web]}, unset_env: [A]}]")
			const policy = "iam-policy --template web.json --image shop/web:2 --output text"
			w.Lacks(w.Run(policy+" --essential").Exits(0).Stdout, "/shop/shared")
			w.Must(w.Cloud.Enforce(w.Run(policy).Exits(0).Stdout))
			w.Deploy("2").Released("2").NeverSays("replaces the shared list")
		}},
		{Name: "register only warns of what may be created next", Given: simtest.InECR, Then: func(w *simtest.World) {
			w.Cloud.DeleteLogGroup("/ecs/web")
			w.Cloud.DeleteImage(w.Image("gone"))
			w.AddToApp(`"secrets": [{"name": "A", "valueFrom": "/nowhere"}]`)
			w.Run("register --template web.json --image "+w.Image("2")).Exits(0).Says("/ecs/web does not exist", "/nowhere")
			w.Run("register --template web.json --image " + w.Image("gone")).Exits(1)
			w.Run("run --cluster shop --service web --template web.json --image " + w.Image("2") + " -- echo").Exits(125).Says("is not in SSM").WritesNothing()
		}},
		{Name: "checks that hang share one deadline", Then: func(w *simtest.World) {
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Config("schedules: [{rule: nightly}]")
			w.Cloud.Inject(sim.Fault{Kind: sim.Hang, Op: "DescribeLogGroups"}, sim.Fault{Kind: sim.Hang, Op: "SimulatePrincipalPolicy"})
			ended := w.Deploy("2").Released("2")
			w.Within(4*time.Second, "the start", ended.Began, ended.Deployment().CreatedAt)
		}},
	})
}

func TestATemplatesImageAfterARevisionThatDoesNotTellOfItsOwn(t *testing.T) {
	const deploy = "deploy --template web.json --dry-run --var TAG="
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "may only go forward", Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			replay(w, "released")
			w.Edit("IMAGE", "shop/web:${TAG}")
			w.Run(deploy + "2").Exits(2).Says("back to shop/web:2 from shop/web:3")
			w.Run(deploy + "2 --image shop/web:2").Exits(0)
			w.Run(deploy + "4").Exits(0).NeverSays("--image")
			rollsBackTo(w, "2")
			w.Settle()
			w.Run(deploy + "3").Exits(0)
		}},
	})
}
