package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func released(t sim.Truth) bool { return len(t.Deployments) > 1 && !t.Last().DoneAt.IsZero() }

// revertingAnew gives a job whose verify failed late, and which is deploying the previous revision.
func revertingAnew(w *simtest.World) *simtest.Job {
	w.WithSteps("verify: [{shell: fail}]", func(string) { time.Sleep(3 * time.Minute) })
	job := w.StartDeploy("2")
	w.Await(func(t sim.Truth) bool { return len(t.Deployments) == 3 && simtest.Launching(t) })
	return job
}

// stopInTheWait leaves both task sets standing, and the traffic on image 2.
func stopInTheWait(w *simtest.World) {
	w.Deploy("2").Released("2")
	w.Must(w.Web.Stop(false))
	w.Settle()
}

// These start from what an earlier release, or someone else, has left behind.
func TestAftermath(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "restart does not undo a release in flight", Then: func(w *simtest.World) {
			w.Rival("2")
			w.Await(simtest.Launching)
			w.Run("restart").NotStarted()
			w.EndsUpOn("2")
		}},
		{Name: "--base current does not undo the release that it waited for", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.Rival("2")
			w.Await(simtest.Launching)
			w.Run("deploy --base current --set-env A=b").NotStarted()
			w.EndsUpOn("2")
		}},
		{Name: "after a plain stop in the wait, the new tasks are the previous ones", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			stopInTheWait(w)
			w.Run("restart --dry-run").Exits(0).Prints("web:2")
			w.Deploy("3-crash").RevertedTo("2").From("web:2")
		}},
		{Name: "abort follows a revert", Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			revertingAnew(w).Kill()
			w.Run("abort").Exits(0).Serves("1").WritesNothing()
			w.EndsUpOn("1")
		}},
		{Name: "wait on a revert is no success", Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			revertingAnew(w).Kill()
			w.Run("wait").RevertedTo("1").WritesNothing()
			w.Settle()
			w.Run("wait").RevertedTo("1").WritesNothing()
			w.Run("promote").RevertedTo("1").WritesNothing()
			w.Run("wait --deployment " + w.Web.Truth().Last().ID).Exits(0).Serves("1")
		}},
		{Name: "wait sees AWS's rollback without the history", On: simtest.On(simtest.Rolling), Given: simtest.AWSRollsBack, Then: func(w *simtest.World) {
			denyHistory(w)
			w.Deploy("2-missing", "--no-wait").Started()
			w.Settle()
			w.Run("wait").RevertedTo("1")
		}},
		{Name: "a finished release with no healthy target does not pass", On: simtest.On(simtest.CodeDeploy), Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			w.Deploy("2-unhealthy", "--no-wait").Started()
			w.Await(simtest.AtRest)
			w.Run("wait").NeedsAttention().WritesOnly("TagResource")
			w.Deploy("2-unhealthy", "--skip-unchanged").RevertedTo("1")
		}},
		{Name: "wait --watch judges a finished release", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.Web.CrashTasks(1)
			w.Run("wait --watch 2m").NeedsAttention().WritesNothing()
		}},
		{Name: "a read that is denied midway still sends the revert", On: simtest.BlueGreen, Then: func(w *simtest.World) {
			job := w.StartDeploy("2-unhealthy")
			w.Await(simtest.Launching)
			w.Cloud.Deny("codedeploy:GetDeploymentTarget", "ecs:DescribeServiceDeployments")
			job.Wait().Because("denied").WritesOnly(simtest.Register, w.StartCall(), w.StopCall())
			w.EndsUpOn("1")
		}},
		{Name: "a re-run after the cause is cured is released", Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.Deploy("2", "--no-rollback").NeedsAttention()
			w.Cloud.SetBehaviour(w.Image("2"), sim.Healthy)
			w.Await(func(t sim.Truth) bool { return t.Revision(w.Cloud.ARN("web:2")).Healthy >= 2 })
			w.Deploy("2").Released("2")
		}},
		{Name: "a failed restart does not block rollback", Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.Expect(w.Run("restart").Code != 0, "the restart exits 0")
			w.Settle()
			if w.Web.Truth().InFlight { // its revert needed new tasks too, and a plain rollback only retries that
				rollsBackTo(w, "1", "--again")
			} else {
				rollsBackTo(w, "1")
			}
		}},
		{Name: "a pause after the traffic has moved says what serves", On: simtest.On(simtest.ECSBlueGreen),
			Given: func(w *simtest.World) { w.Spec.Hooks = []sim.Hook{{Stages: []string{"POST_PRODUCTION_TRAFFIC_SHIFT"}}} }, Then: func(w *simtest.World) {
				w.Deploy("2", "--pause").Started().Serves("2").WarnsOnce("pauses only after")
			}},
		{Name: "a revert through the traffic steps says that it is slow", On: simtest.On(simtest.ECSLinear), Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			w.WithSteps("verify: [{shell: fail}]", func(string) { time.Sleep(3 * time.Minute) })
			w.Deploy("2").RevertedTo("1").WarnsOnce("no override")
		}},
		{Name: "rollback --no-wait is not left at a pause", On: simtest.BlueGreen, Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.History("2")
			w.Run("rollback --no-wait").Exits(0)
			w.EndsUpOn("1")
		}},
		{Name: "rollback finds a container that has since been renamed", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			w.Release("2")
			w.Edit(`"app"`, `"server"`)
			w.File("appspec.yaml", strings.Replace(appSpec, "app,", "server,", 1))
			w.Deploy("3", "--appspec appspec.yaml --var HOOK=check").Released("3")
			w.Settle()
			rollsBackTo(w, "2")
		}},
		{Name: "rollback of a moved tag goes to the old tasks that still stand", On: simtest.BlueGreen, Then: func(w *simtest.World) {
			ran := w.Cloud.Digest(w.Image("1"))
			w.Cloud.PushImage(w.Image("1"), sim.Healthy)
			before := w.Deploy("1").Released("1").Truth
			w.Run("rollback").Outcome(0, "released").RunsDigest(ran).StartsNoTask(before)
		}},
		{Name: "--skip-unchanged rolls out a tag that has moved in ECR", On: simtest.On(simtest.Rolling), Given: simtest.InECR, Then: func(w *simtest.World) {
			pushed := w.Cloud.PushImage(w.Image("1"), sim.Healthy)
			w.Deploy("1", "--skip-unchanged").Outcome(0, "released").RunsDigest(pushed)
		}},
		{Name: "with no rolloutState a revert leaves a stable service", On: simtest.On(simtest.Rolling), Given: func(w *simtest.World) { w.Spec.ClassicLoadBalancer = true }, Then: func(w *simtest.World) {
			w.Release("2", "3-crash")
			w.Deploy("2", "--skip-unchanged").Unchanged("2")
			w.Run("rollback").Unchanged("2")
		}},
		{Name: "a killed hotswap is repaired by a rollback with nothing to do", On: simtest.On(simtest.Rolling), Given: simtest.AWSRollsBack, Then: keepsItsConfiguration(func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2-missing", "--hotswap")
			w.Settle()
			w.Run("rollback").Outcome(0, "unchanged").Serves("1")
		})},
		{Name: "a killed hotswap is repaired behind newer revisions", On: simtest.On(simtest.Rolling), Given: simtest.AWSRollsBack, Then: keepsItsConfiguration(func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2-missing", "--hotswap")
			w.Settle()
			w.Register("unused")
			w.Deploy("3").Released("3")
		})},
	})
}

// A service that is short of a task through no fault of the release must not be reverted.
func TestChurn(t *testing.T) {
	noRoomToGrow := func(w *simtest.World, job *simtest.Job, tag string, more ...string) {
		w.Cloud.SetBehaviour(w.Image(tag), sim.Unplaceable)
		w.Web.Scale(5)
		job.Wait().Outcome(0, "released").WritesOnly(append([]string{simtest.Register, w.StartCall()}, more...)...)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "one crash among 200, then Spot interruptions", Given: simtest.Desired(200), Then: func(w *simtest.World) {
			job := w.StartDeploy("2", "--watch 2m")
			w.Await(simtest.AllTraffic)
			time.Sleep(100 * time.Second)
			for w.Web.CrashTasks(1); job.Running(); time.Sleep(100 * time.Second) {
				w.Web.InterruptSpot(1)
			}
			job.Wait().Outcome(0, "released").WritesOnly(simtest.Register, "UpdateService", simtest.TagRevision)
		}},
		{Name: "one crash, then no room to scale out", Given: simtest.Desired(4), Then: func(w *simtest.World) {
			job := w.StartDeploy("2-crash-once", "--watch 2m")
			w.Await(released)
			noRoomToGrow(w, job, "2-crash-once", simtest.TagRevision)
		}},
		{Name: "no room to scale out once traffic has moved", On: simtest.On(simtest.CodeDeploy), Given: simtest.Desired(4), Then: func(w *simtest.World) {
			job := w.StartDeploy("2")
			w.Await(simtest.SomeTraffic)
			noRoomToGrow(w, job, "2")
		}},
		{Name: "a Spot interruption in a watch that cannot see stopped tasks", Given: simtest.Desired(4), Then: func(w *simtest.World) {
			w.Cloud.Deny("ecs:ListTasks")
			job := w.StartDeploy("2", "--watch 15m")
			time.Sleep(12 * time.Minute)
			w.Web.InterruptSpot(1)
			job.Wait().Released("2")
		}},
	})
}

func TestLibrary(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "refuses a definition with no family", Then: func(w *simtest.World) {
		target := deploy.Target{Cluster: "shop", Service: "web"}
		_, err := deploy.New(w.Cloud.Config(), deploy.Options{}).Plan(w.Context(), deploy.Request{
			Target: target,
			Definition: &ecs.RegisterTaskDefinitionInput{ContainerDefinitions: []types.ContainerDefinition{{
				Name: new("app"), Image: new("shop/web:2"), PortMappings: []types.PortMapping{{ContainerPort: new(int32(8080))}},
			}}},
		})
		w.Expect(err != nil && deploy.Refused(target, err).Outcome == deploy.Invalid, "the error is %v", err)
	}}})
}
