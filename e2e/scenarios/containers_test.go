package scenarios

import (
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// withHelper adds the container helper, which is not essential. The app waits for it, if a condition is given.
func withHelper(w *simtest.World, tag, condition string) {
	containers := `[{"name": "helper", "image": "shop/helper:` + tag + `", "essential": false, "logConfiguration": {"logDriver": "awslogs",
		"options": {"awslogs-group": "/ecs/web", "awslogs-region": "us-east-1", "awslogs-stream-prefix": "ecs"}}}, {`
	if condition != "" {
		containers += `"dependsOn": [{"containerName": "helper", "condition": "` + condition + `"}],`
	}
	w.Edit(`"containerDefinitions": [{`, `"containerDefinitions": `+containers)
}

func TestContainersBesideTheApp(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a dead one is named, and fails nothing", On: simtest.EveryController, Then: func(w *simtest.World) {
			withHelper(w, "crash", "")
			w.Deploy("2").Released("2").WarnsOnce("container helper exited with code 1 in 2 of 2 tasks of web:2")
		}},
		{Name: "one that runs is not", Then: func(w *simtest.World) {
			withHelper(w, "1", "")
			w.Deploy("2").Released("2").WarnsOfNothing()
		}},
		{Name: "nor is an init container that has done its job", Then: func(w *simtest.World) {
			withHelper(w, "1", "SUCCESS")
			w.Deploy("2").Released("2").WarnsOfNothing()
		}},
		{Name: "a failed init container is the cause, with its log", On: simtest.EveryController, Then: func(w *simtest.World) {
			withHelper(w, "crash", "SUCCESS")
			w.Deploy("2").RevertedTo("1").Because("init container helper exited with code 1", "log of helper: starting helper").GetsNoTraffic()
		}},
		{Name: "also for its memory", Then: func(w *simtest.World) {
			withHelper(w, "oom", "SUCCESS")
			w.Deploy("2").RevertedTo("1").Because("container helper ran out of memory")
		}},
		{Name: "one that need only complete is named", Then: func(w *simtest.World) {
			withHelper(w, "crash", "COMPLETE")
			w.Deploy("2").Released("2").Warns("container helper exited with code 1")
		}},
		{Name: "and is not blamed for the app's crash", Then: func(w *simtest.World) {
			withHelper(w, "crash", "COMPLETE")
			w.Deploy("2-crash").RevertedTo("1").Because("container app exited with code 1")
		}},
	})
}

func TestWhatARevertSays(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "not our own stop, and a diff that works", Then: func(w *simtest.World) {
			e := w.Deploy("2-crash").RevertedTo("1").NeverSays("by user")
			_, command, _ := strings.Cut(e.Result().Reason, "to see what changed: ecsdeploy ")
			w.Defaults = nil
			w.Run(command).Exits(0).Prints("from web:1 to web:2", "shop/web:2-crash")
		}},
		{Name: "someone else's stop", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			job := w.StartDeploy("2-slow")
			w.Await(simtest.Launching)
			w.Must(w.Web.Stop(true))
			if e := job.Wait().RevertedTo("1"); w.Unsure == (sim.Unsure{}) { // under the contrary reading ECS has no such event
				e.Says("deployment failed: stopped by user")
			}
		}},
	})
}
