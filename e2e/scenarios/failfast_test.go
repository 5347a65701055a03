package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const healthCheck = `"healthCheck": {"command": ["CMD", "/bin/health"]}`

func failsFast(tag string, failures int, reason ...string) func(*simtest.World) {
	return func(w *simtest.World) {
		w.Deploy(tag).RevertedTo("1").RevertsAtFailure(failures).Because(reason...).Because("likely fix").Says(reason[0], "likely fix")
		w.EndsUpOn("1")
	}
}

func TestFailFast(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "on a crash", Then: failsFast("2-crash", 3, "container app exited with code 1", "EssentialContainerExited", "panic: cannot open the database")},
		{Name: "on a clean exit", Then: failsFast("2-exit-zero", 3, "exited with code 0")},
		{Name: "out of memory", Then: failsFast("2-oom", 3, "out of memory", "loading the catalogue")},
		{Name: "on a registry's refusal", Then: failsFast("2-pull-denied", 3, "403 Forbidden")},
		{Name: "at once on a missing image", Then: failsFast("2-missing", 1, "not found", "shop/web:2-missing")},
		{Name: "at once on another processor's image", Then: failsFast("2-wrong-platform", 1, "platform")},
		{Name: "at once on a missing secret", Then: func(w *simtest.World) {
			w.Cloud.Deny("ssm:*")
			w.AddToApp(`"secrets": [{"name": "KEY", "valueFrom": "/shop/key"}]`)
			failsFast("2", 1, "/shop/key")(w)
		}},
		{Name: "on the load balancer's health checks", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Then: failsFast("2-unhealthy", 3, "health check", "GET /health 500")},
		{Name: "on those before ECS stops a task, where they have traffic", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			e := w.Deploy("2-unhealthy").RevertedTo("1").Because("health check", "GET /health 500", "likely fix")
			w.Within(75*time.Second, "the revert", e.Deployment().FirstTrafficAt, e.Deployment().StoppedAt)
		}},
		{Name: "on the container's health check", Then: func(w *simtest.World) {
			w.AddToApp(healthCheck)
			failsFast("2-unhealthy", 3, "health check", "app")(w)
		}},
		{Name: "on a deleted log group", Then: func(w *simtest.World) {
			w.Edit("/ecs/web", "/ecs/gone")
			w.Cloud.DeleteLogGroup("/ecs/gone")
			w.Cloud.Deny("logs:DescribeLogGroups") // or the release would be refused at once
			w.Deploy("2").RevertedTo("1").Because("log group")
		}},
		{Name: "in a service of one task", Given: simtest.Desired(1), Then: failsFast("2-crash", 3, "exited with code 1")},
		{Name: "in a service of 200", Given: simtest.Desired(200), Then: func(w *simtest.World) {
			e := w.Deploy("2-crash").RevertedTo("1")
			w.Within(time.Minute, "the revert", e.Deployment().CreatedAt, e.Deployment().StoppedAt)
		}},
		{Name: "at --max-failed-tasks", Then: func(w *simtest.World) {
			w.Deploy("2-crash", "--max-failed-tasks 1").RevertedTo("1").RevertsAtFailure(1)
			w.Deploy("3-crash", "--max-failed-tasks 7").RevertedTo("1").RevertsAtFailure(7)
		}},
		{Name: "not with --max-failed-tasks 0", Then: func(w *simtest.World) {
			e := w.Deploy("2-missing", "--max-failed-tasks 0 --timeout 4m").RevertedTo("1").Because("timed out", "not found")
			w.Within(5*time.Second, "the revert", e.Deployment().CreatedAt.Add(4*time.Minute), e.Deployment().StoppedAt)
		}},
		{Name: "says that tasks cannot be placed", Then: func(w *simtest.World) {
			w.Deploy("2-unplaceable", "--timeout 3m").RevertedTo("1").Because("timed out", "unable to place")
		}},
		{Name: "names a variable that went missing", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Deploy("2", "--set-env DATABASE_URL=postgres://db").Released("2")
			w.Deploy("3-crash").RevertedTo("2").Because("DATABASE_URL")
		}},
		{Name: "though the log never answers", Then: func(w *simtest.World) {
			w.Cloud.Inject(sim.Fault{Kind: sim.Hang, Op: "logs:*"})
			w.Deploy("2-crash").RevertedTo("1").RevertsAtFailure(3).Because("exited with code 1")
		}},
		{Name: "on a late crash, with --watch", Then: func(w *simtest.World) {
			w.Deploy("2-crash-late", "--watch 2m").RevertedTo("1").Because("exited with code 1")
			w.EndsUpOn("1")
		}},
		{Name: "on a late crash of unchecked tasks, with --watch", On: simtest.On(simtest.Rolling), Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Deploy("2-crash-late", "--watch 60s").RevertedTo("1").WarnsOfNothing()
		}},
		{Name: "and status says the same of someone else's release", Then: func(w *simtest.World) {
			w.Rival("2-crash")
			time.Sleep(3 * time.Minute)
			w.Run("status").Prints("container app exited with code 1", "panic: cannot open the database").WritesNothing()
		}},
	})
}

func survives(tag string) func(*simtest.World) {
	return func(w *simtest.World) {
		w.Deploy(tag).Released(tag).WritesOnly(simtest.Register, w.StartCall())
		w.EndsUpOn(tag)
	}
}

// survivesThis disturbs the service once the new tasks run.
func survivesThis(disturb func(*sim.Service)) func(*simtest.World) {
	return func(w *simtest.World) {
		job := w.StartDeploy("2")
		w.Await(func(t sim.Truth) bool { return t.Revision(w.Cloud.ARN("web:2")).Running >= t.Desired })
		disturb(w.Web)
		job.Wait().Released("2").WritesOnly(simtest.Register, w.StartCall())
		w.EndsUpOn("2")
	}
}

func TestNoFalseAlarm(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "on a slow start", Then: survives("2-slow")},
		{Name: "on a slow boot", Then: survives("2-slow-boot")},
		{Name: "on a passing lack of capacity", Then: survives("2-scarce")},
		{Name: "on one crash", Then: survives("2-crash-once")},
		{Name: "on one failed pull", Then: survives("2-pull-flaky")},
		{Name: "on strays among 200 tasks", Given: simtest.Desired(200), Then: survives("2-stray")},
		{Name: "on Spot interruptions", Given: simtest.Desired(6), Then: survivesThis(func(s *sim.Service) { s.InterruptSpot(5) })},
		{Name: "on scale-in", Given: simtest.Desired(8), Then: survivesThis(func(s *sim.Service) { s.Scale(2) })},
		{Name: "on scale-out", Then: survivesThis(func(s *sim.Service) { s.Scale(8) })},
		{Name: "on a sidecar that exits", Given: simtest.Desired(4), Then: func(w *simtest.World) {
			w.Edit(`"containerDefinitions": [`, `"containerDefinitions": [{"name": "agent", "image": "shop/agent:crash", "essential": false}, `)
			survives("2")(w)
		}},
		{Name: "on old tasks that crash", Given: simtest.Desired(4), Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("1"), sim.Crash)
			w.Web.CrashTasks(4)
			survives("2-slow")(w)
		}},
		{Name: "on tasks of an earlier attempt", Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.Deploy("2").RevertedTo("1")
			w.Cloud.SetBehaviour(w.Image("2"), sim.Healthy)
			w.Run("deploy --revision web:2").Released("2")
		}},
	})
}

func TestWhenItCountsAsDone(t *testing.T) {
	longDrain := sim.Timings{Drain: 5 * time.Minute}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "stable waits for the drain", Timings: longDrain, Then: func(w *simtest.World) {
			e := w.Deploy("2").Released("2")
			e.EndsWithin(2*time.Second, e.Deployment().DoneAt)
		}},
		{Name: "serving does not", Timings: longDrain, Then: func(w *simtest.World) {
			e := w.Deploy("2", "--until serving").Released("2")
			e.EndsWithin(10*time.Second, e.Deployment().ServingAt)
		}},
		{Name: "serving wants health", Then: func(w *simtest.World) {
			w.Deploy("2-unhealthy", "--until serving").RevertedTo("1")
		}},
		{Name: "what only drains is the next release's previous", Timings: longDrain, Then: func(w *simtest.World) {
			w.Deploy("2", "--until serving").Released("2")
			w.Deploy("3-crash").RevertedTo("2").From("web:2")
			w.EndsUpOn("2")
		}},
		{Name: "stable honours early success criteria", Timings: longDrain,
			Given: func(w *simtest.World) { w.Spec.Desired, w.Spec.EarlySuccessPercent, w.Spec.DeferCleanup = 10, 50, true },
			Then: func(w *simtest.World) {
				e := w.Deploy("2").Outcome(0, "released")
				e.EndsWithin(time.Minute, e.Deployment().DoneAt)
				w.EndsUpOn("2")
			},
		},
		{Name: "--watch goes on judging", On: simtest.On(simtest.Rolling, simtest.CodeDeployTested, simtest.ECSBlueGreen), Then: func(w *simtest.World) {
			e := w.Deploy("2", "--watch 90s").Released("2")
			e.EndsWithin(5*time.Second, e.Deployment().DoneAt.Add(90*time.Second))
		}},
		{Name: "with no health check there is a warning", Given: simtest.NoLoadBalancer, Then: func(w *simtest.World) {
			w.Deploy("2").Released("2").WarnsOnce("health")
			w.AddToApp(healthCheck)
			w.Deploy("3").Released("3").WarnsOfNothing()
		}},
		{Name: "with no tasks there is a warning", On: simtest.EveryController, Given: simtest.Desired(sim.None), Then: func(w *simtest.World) {
			e := w.Deploy("2").Released("2").WarnsOnce("no task ran")
			e.EndsWithin(3*time.Minute, e.Began)
		}},
		{Name: "for a daemon", Given: func(w *simtest.World) { w.Spec.Daemon, w.Spec.NoLoadBalancer, w.Spec.Desired = true, true, 3 }, Then: goodThenBad},
		{Name: "with no rolloutState", Given: func(w *simtest.World) { w.Spec.ClassicLoadBalancer = true }, Then: goodThenBad},
		{Name: "with no room for extra tasks", Then: goodThenBad,
			Given: func(w *simtest.World) {
				w.Spec.Desired, w.Spec.MinimumHealthyPercent, w.Spec.MaximumPercent = 4, 50, 100
			}},
	})
}

func goodThenBad(w *simtest.World) {
	w.Deploy("2").Released("2")
	w.Deploy("3-crash").RevertedTo("2")
	w.EndsUpOn("2")
}
