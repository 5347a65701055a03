package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const checked = `
family: web
networkMode: awsvpc
cpu: 256
memory: 512
executionRoleArn: arn:aws:iam::123456789012:role/web-execution
containerDefinitions:
  - name: app
    image: ` + ecrHost + `/shop/web:${TAG:-2}
    memory: 512
    portMappings: [{containerPort: "${PORT:-8080}"}]
    secrets: {PASSWORD: /shop/web/password}
    logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/web, awslogs-region: us-east-1, awslogs-stream-prefix: ecs}}
`

func toCheck(w *simtest.World, spec sim.ServiceSpec) *sim.Service {
	w.File("web.yaml", checked)
	w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\ntemplate: web.yaml\n")
	w.Cloud.PutSecret("/shop/web/password", "hunter22")
	return w.Cloud.AddService(spec)
}

func TestCheckPassesAReleaseThatThenWorks(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		toCheck(w, spec)
		w.Holds(squeezed(w.Run("check").Exits(0).OnlyReads().Stdout), "shop/web: 0 failed, 0 unknown",
			"ok image", "ok secret /shop/web/password", "ok log group /ecs/web", "ok load balancer", "ok deployments")
		w.Run("check --output json").Exits(0).OnlyReads().
			Has("passed", true).Has("services.0.findings.0.status", "ok")
		w.Run("deploy").Exits(0)
	})
}

func TestCheckReportsEveryFailureAtOnce(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toCheck(w, sim.ServiceSpec{Name: "web", CodeDeploy: &sim.GroupSpec{Absent: true}})
		w.Cloud.DeleteParameter("/shop/web/password")
		w.Cloud.DeleteLogGroup("/ecs/web")
		w.File("ecsdeploy.yaml", "account: '999999999999'\ncluster: shop\nservice: web\ntemplate: web.yaml\n")
		w.Holds(squeezed(w.Run("check --var TAG=missing --var PORT=80").Exits(1).OnlyReads().Stdout), "6 failed",
			"failed service web is in account 123456789012", "failed load balancer targets container app, port 8080, but that container maps only 80",
			"failed CodeDeploy group", "failed image", "failed secret /shop/web/password", "failed log group /ecs/web")
		w.Run("check --output json").Exits(1).OnlyReads().Has("passed", false)
	})
}

func TestCheckCallsWhatItMayNotReadUnknown(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toCheck(w, sim.ServiceSpec{Name: "web", CodeDeploy: &sim.GroupSpec{}})
		w.Cloud.Deny("ecr:*", "ssm:*", "logs:*")
		out := squeezed(w.Run("check --var TAG=missing").Exits(0).OnlyReads().Stdout)
		w.Holds(out, "0 failed, 3 unknown", "ecr:DescribeImages", "ssm:GetParameters", "logs:DescribeLogGroups")

		w.Cloud.Deny("codedeploy:*") // which no deploy gets past
		w.Holds(squeezed(w.Run("check").Exits(1).OnlyReads().Stdout), "1 failed, 3 unknown", "failed CodeDeploy group", "ok load balancer")
		w.Run("deploy").Exits(1).WritesNothing()

		w.Cloud.Deny("ecs:*", "iam:*")
		w.Lacks(squeezed(w.Run("check").Exits(1).OnlyReads().Stdout), "\nok ")
	})
}

func TestCheckSaysWhatADeployWouldDoAboutOneInFlight(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		rival(w, toCheck(w, spec), "shop/web:slow")
		time.Sleep(time.Minute)
		next := "replace it"
		if spec.CodeDeploy != nil {
			next = "wait for it"
		}
		w.Holds(squeezed(w.Run("check").Exits(0).OnlyReads().Stdout), "unknown deployment ", "of web:2 is in flight; a deploy would "+next)
	})
}

func TestCheckFailsWhatDeployWouldRefuse(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toCheck(w, sim.ServiceSpec{Name: "web", CodeDeploy: &sim.GroupSpec{Config: "ECSCanary10Percent15Minutes"}})
		w.Cloud.AddService(sim.ServiceSpec{Name: "mesh", External: true})
		w.Holds(w.Run("check --service mesh").Exits(1).OnlyReads().Stdout, "EXTERNAL")
		w.Holds(w.Run("check --deployment-config nonesuch").Exits(1).OnlyReads().Stdout, "deployment config")
		w.Holds(w.Run("check --timeout 5m").Exits(1).OnlyReads().Stdout, "timeout")
		w.Cloud.Deregister(w.Cloud.Register(sim.Definition{Family: "web"}))
		w.Holds(w.Run("check --revision web:2").Exits(1).OnlyReads().Stdout, "INACTIVE")
	})
}

func TestCheckHoldsTheDefinitionToTheServicesSettings(t *testing.T) {
	for name, c := range map[string]struct {
		spec        sim.ServiceSpec
		old, edited string
		code        int
		says        string
	}{
		"no task size":    {old: "cpu: 256\n", code: 1, says: "failed service web runs on Fargate, so its task definition needs both cpu and memory"},
		"on spot":         {spec: sim.ServiceSpec{CapacityProvider: "FARGATE_SPOT"}, old: "cpu: 256\n", code: 1, says: "runs on Fargate"},
		"on instances":    {spec: sim.ServiceSpec{CapacityProvider: "own"}, old: "cpu: 256\n"},
		"an unnamed port": {spec: sim.ServiceSpec{ServiceConnectPort: "http"}, code: 1, says: "failed Service Connect of web publishes the port named http"},
		"a named port":    {spec: sim.ServiceSpec{ServiceConnectPort: "http"}, old: "[{containerPort", edited: "[{name: http, containerPort", says: "ok Service Connect"},
		"a gateway":       {spec: sim.ServiceSpec{GatewayPort: "http"}, says: "warning Service Gateway routes to the port named http"},
		"no room":         {spec: sim.ServiceSpec{Desired: 1, MaximumPercent: 150}, code: 1, says: "neither stop an old task nor start a new one"},
		"no room, worker": {spec: sim.ServiceSpec{Desired: 1, MaximumPercent: 150, NoLoadBalancer: true}, code: 1, says: "neither stop"},
		"downtime":        {spec: sim.ServiceSpec{Desired: 1, MinimumHealthyPercent: sim.None, MaximumPercent: 100}, says: "so it is down"},
		"no breaker":      {says: "warning circuit breaker is off"},
		"a breaker":       {spec: sim.ServiceSpec{Breaker: sim.RollBack}, says: "0 warnings"},
		"an override":     {spec: sim.ServiceSpec{Express: true, Architecture: "ARM64"}, says: "runs on ARM64, by an override that task steps"},
		"no difference": {
			spec: sim.ServiceSpec{Express: true, Architecture: "ARM64", Breaker: sim.RollBack}, says: "0 warnings",
			old: "cpu:", edited: "runtimePlatform: {cpuArchitecture: ARM64}\ncpu:",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(w *simtest.World) {
				c.spec.Name = "web"
				toCheck(w, c.spec)
				w.File("web.yaml", strings.Replace(checked, c.old, c.edited, 1))
				w.Holds(squeezed(w.Run("check").Exits(c.code).OnlyReads().Stdout), c.says)
			})
		})
	}
}

func TestCheckDoesNotStandInTheWayOfARepair(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toCheck(w, sim.ServiceSpec{Name: "web", Desired: 1, MaximumPercent: 150}).CrashTasks(1)
		w.Holds(w.Run("check").Exits(0).Stdout, "moves only if ECS stops an unhealthy task")
	})
}

func TestCheckOnlyWarnsOfTheExecutionRole(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		toCheck(w, sim.ServiceSpec{Name: "web", Breaker: sim.RollBack})
		allow := func(secret string) {
			w.Cloud.PutRole(sim.RoleSpec{Name: "web-execution", Policy: `{"Statement": [
				{"Effect": "Allow", "Action": "ecr:GetAuthorizationToken", "Resource": "*"},
				{"Effect": "Allow", "Action": ["ecr:*", "logs:*", "ssm:GetParameters"], "Resource": ["arn:aws:ecr:us-east-1:123456789012:repository/shop/web",
					"arn:aws:logs:us-east-1:123456789012:log-group:/ecs/web:*", "arn:aws:ssm:us-east-1:123456789012:parameter` + secret + `"]}]}`})
		}
		allow("/shop/web/password")
		w.Holds(squeezed(w.Run("check").Exits(0).OnlyReads().Stdout), "0 warnings", "ok execution role web-execution")
		allow("/shop/api/*")
		w.Holds(squeezed(w.Run("check").Exits(0).Stdout), "1 warning\n", "warning execution role web-execution seems to lack ssm:GetParameters")
		w.Cloud.Deny("iam:Simulate*")
		w.Holds(w.Run("check").Exits(0).Stdout, "0 failed, 1 unknown", "iam:SimulatePrincipalPolicy")
	})
}

func TestCheckAsksWhetherAScheduledTaskWouldStillRun(t *testing.T) {
	for name, add := range map[string]func(*sim.Sim, sim.ScheduledSpec) *sim.ScheduledTask{
		"rule": (*sim.Sim).AddRule, "schedule": (*sim.Sim).AddSchedule,
		"schedule, universal": func(cloud *sim.Sim, spec sim.ScheduledSpec) *sim.ScheduledTask {
			spec.Universal = true
			return cloud.AddSchedule(spec)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(w *simtest.World) {
				toCheck(w, sim.ServiceSpec{Name: "web"})
				add(w.Cloud, sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1", PropagateTags: true})
				kind, _, _ := strings.Cut(name, ",")
				allow := func(revision string) {
					w.Cloud.PutRole(sim.RoleSpec{Name: "shop-schedules", Policy: `{"Statement": {"Effect": "Allow", "Action": ["ecs:RunTask", "iam:PassRole"],
						"Resource": ["arn:aws:ecs:us-east-1:123456789012:task-definition/` + revision + `", "arn:aws:iam::123456789012:role/*"]}}`})
				}
				w.Config("cluster: shop", "service: web", "template: web.yaml", "schedules: [{"+kind+": nightly}]")
				allow("web:1")
				w.Holds(w.Run("check").Exits(1).OnlyReads().Stdout, "is denied ecs:RunTask", "task-definition/web:*")
				w.Run("check --revision web:1").Exits(0)
				allow("web:*")
				w.Holds(w.Run("check").Exits(0).Stdout, "seems to be denied ecs:TagResource")

				w.File("job.yaml", "family: web\ncontainerDefinitions: [{name: app, image: shop/job:1, memory: 512}]")
				w.Config("cluster: shop", "schedules: [{"+kind+": nightly, template: job.yaml}]")
				w.Holds(w.Run("check").Exits(1).Stdout, "nightly runs on Fargate, so its task definition needs networkMode awsvpc")
			})
		})
	}
}
