package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// refusedBeforeAnyStep holds a deploy with a migration, and its dry run, to the same refusal.
func refusedBeforeAnyStep(w *simtest.World, code int, says string, config ...string) {
	w.Helper()
	w.Config(append(config, "before: [{task: {command: [echo, migrate]}}]")...)
	w.Deploy("2", "--dry-run").Exits(code).Says(says)
	w.Deploy("2").Exits(code).WritesNothing().Says(says)
}

func dropFargateSettings(w *simtest.World) {
	w.Edit(`"requiresCompatibilities": ["FARGATE"], "cpu": "256",`, "")
}

func withNoRoom(w *simtest.World) { w.Spec.Desired, w.Spec.MaximumPercent = 1, 150 }

func TestWhatIsCertainIsRefusedBeforeAnyStep(t *testing.T) {
	connected := func(w *simtest.World) { w.Spec.ServiceConnectPort = "http" }
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a definition that Fargate cannot start", Then: func(w *simtest.World) {
			dropFargateSettings(w)
			refusedBeforeAnyStep(w, 2, "runs on Fargate")
		}},
		{Name: "but not one that only fails to say that it fits", Then: func(w *simtest.World) {
			w.Edit(`"requiresCompatibilities": ["FARGATE"],`, "")
			w.Deploy("2").Released("2").NeverSays("Fargate")
		}},
		{Name: "a port name that is dropped", Given: connected, Then: func(w *simtest.World) {
			refusedBeforeAnyStep(w, 2, "port named http")
			w.Config()
			w.Edit(`{"containerPort"`, `{"name": "http", "containerPort"`)
			w.Deploy("2").Released("2")
		}},
		{Name: "a secret's key without its colons", Then: func(w *simtest.World) {
			secret := w.Cloud.PutManagedSecret("db") + ":password"
			w.AddToApp(`"secrets": [{"name": "A", "valueFrom": "` + secret + `"}]`)
			refusedBeforeAnyStep(w, 2, ":password::")
			w.Config()
			w.AddToApp(`"secrets": [{"name": "A", "valueFrom": "` + secret + `::"}]`)
			w.Deploy("2").Released("2")
		}},
		{Name: "a log group that is gone", Then: func(w *simtest.World) {
			w.Cloud.DeleteLogGroup("/ecs/web")
			refusedBeforeAnyStep(w, 1, "log group /ecs/web does not exist")
		}},
		{Name: "a rollout that cannot move", Given: withNoRoom, Then: func(w *simtest.World) {
			refusedBeforeAnyStep(w, 1, "raise maximumPercent to 200")
			w.Config()
			w.Deploy("2", "--hotswap").Released("2")
		}},
		{Name: "but not the repair of a service that is down", Given: func(w *simtest.World) {
			withNoRoom(w)
			w.Spec.TaskDefinition = w.Register("1-crash")
		}, Then: func(w *simtest.World) {
			w.Web.CrashTasks(1)
			w.Deploy("2").Released("2").Says("only if ECS stops an unhealthy task")
		}},
		{Name: "downtime only warns", Given: func(w *simtest.World) {
			w.Spec.Desired, w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent = 1, sim.None, 100
		}, Then: func(w *simtest.World) {
			w.Deploy("2").Released("2").Says("so it is down").NeverSays("circuit breaker is off")
		}},
		{Name: "a check that hangs does not hold the release up", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Kind: sim.Hang, Op: "DescribeLogGroups"})
			ended := w.Deploy("2").Released("2")
			w.Within(4*time.Second, "the start", ended.Began, ended.Deployment().CreatedAt)
			w.Expect(len(ended.CallsTo("SimulatePrincipalPolicy")) == 0, "a deploy asked about the execution role")
		}},
	})
}

func TestAScheduleIsNotMovedToWhatItCannotRun(t *testing.T) {
	const config = "schedules: [{rule: nightly}]"
	mayRun := func(w *simtest.World, revision string) *sim.ScheduledTask {
		w.Cloud.PutRole(sim.RoleSpec{Name: "shop-schedules", Policy: `{"Statement": {"Effect": "Allow", "Action": ["ecs:RunTask", "iam:PassRole"],
			"Resource": ["arn:aws:ecs:us-east-1:123456789012:task-definition/` + revision + `", "arn:aws:iam::123456789012:role/execution"]}}`})
		return w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a role for one revision", Then: func(w *simtest.World) {
			nightly := mayRun(w, "web:1")
			refusedBeforeAnyStep(w, 1, "is denied ecs:RunTask", config)
			w.Holds(nightly.Truth().Runs, "web:1")
		}},
		{Name: "a role for the family", Then: func(w *simtest.World) {
			nightly := mayRun(w, "web:*")
			w.Config(config)
			w.Deploy("2").Released("2").NeverSays("stops running")
			w.Holds(nightly.Truth().Runs, "web:2")
		}},
		{Name: "a role that we may not ask about warns at the first move", Then: func(w *simtest.World) {
			mayRun(w, "web:*")
			w.Config(config)
			w.Cloud.Deny("iam:SimulatePrincipalPolicy")
			w.Deploy("2").Released("2").Says("iam:SimulatePrincipalPolicy")
			w.Deploy("3").Released("3").NeverSays("iam:SimulatePrincipalPolicy")
		}},
		{Name: "a definition of its own that Fargate cannot start", Then: func(w *simtest.World) {
			mayRun(w, "web:*")
			w.File("job.yaml", "family: web\ncontainerDefinitions: [{name: app, image: shop/job:1, memory: 512}]")
			refusedBeforeAnyStep(w, 2, "rule nightly runs on Fargate", "schedules: [{rule: nightly, template: job.yaml}]")
		}},
	})
}
