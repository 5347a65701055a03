package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestARevisionDeployedAgainIsARelease(t *testing.T) {
	killedAtItsStart := func(w *simtest.World, line string) {
		w.Start(line).AwaitCall(w.StartCall()).Kill().Wait()
		w.Settle()
	}
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "though its job is killed", Then: func(w *simtest.World) {
			w.Release("2", "3")
			killedAtItsStart(w, "deploy --revision web:2")
			w.Run("wait").Unchanged("2")
		}},
		{Name: "and is unjudged if that job had checks", Then: func(w *simtest.World) {
			w.Release("2", "3")
			w.Config("verify: [{shell: fail}]")
			killedAtItsStart(w, "deploy --revision web:2")
			w.Run("deploy --revision web:2 --skip-unchanged").RevertedTo("3")
		}},
		{Name: "over another tool's revision", Then: func(w *simtest.World) {
			w.Release("2", "3")
			rollsBackTo(w, "1", "--to web:1")
			w.Run("deploy --revision web:3").Released("3")
			w.Settle()
			rollsBackTo(w, "1")
		}},
		{Name: "over another tool's revision, though its job is killed", Then: func(w *simtest.World) {
			w.Release("2")
			w.Rival("3")
			w.Settle()
			killedAtItsStart(w, "deploy --revision web:2")
			w.Run("wait").Unchanged("2").NeverSays("undoes")
		}},
		{Name: "but not if it never started", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Release("2", "3")
			w.Config("verify: [{shell: fail}]")
			w.Cloud.Inject(sim.Fault{Kind: sim.ExpiredToken, Op: w.StartCall(), Until: time.Hour})
			w.Run("deploy --revision web:2").Outcome(1, "not-started")
			w.Settle()
			rollsBackTo(w, "2")
			w.Run("wait").RevertedTo("2")
			w.Run("rollback").Unchanged("2")
		}},
	})
}

func TestAReleaseAtZeroSaysSo(t *testing.T) {
	releaseAtZero := func(w *simtest.World, tag string) {
		w.Web.Scale(0)
		w.Settle()
		w.Run("deploy --template web.json --image shop/web@" + w.Cloud.PushImage("shop/web:"+tag, sim.Healthy)).Exits(0)
		w.Settle()
	}
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "so that rollback passes over it", Then: func(w *simtest.World) {
			w.Release("2")
			releaseAtZero(w, "3")
			releaseAtZero(w, "4")
			w.Web.Scale(2)
			w.Settle()
			w.Run("rollback").Released("2").Says("web:3 never ran a task")
		}},
		{Name: "unless it has been scaled up", Then: func(w *simtest.World) {
			releaseAtZero(w, "2")
			w.Web.Scale(2)
			w.Settle()
			w.Release("3")
			w.Run("rollback").Exits(0).OnRevision("web:2")
		}},
	})
}

func TestAbortOfABuildThatWasKilledInAFleet(t *testing.T) {
	const thisBuild, nextBuild = "BUILD_URL=https://ci.example/7/ ", "BUILD_URL=https://ci.example/8/ "
	const deploy = "deploy --var api=2 --var worker=2"
	given := func(w *simtest.World) {
		spec := w.Spec
		spec.TaskDefinition = ""
		w.AddFleet(spec, "api", "worker, needs: [api]")
	}
	// killAtWorker has api pass, and kills the job just before or after it starts worker.
	killAtWorker := func(w *simtest.World, hook func(func(sim.Call))) {
		job := w.Start(thisBuild + deploy)
		hook(func(c sim.Call) {
			if c.Actor == job.Actor && c.Op == w.StartCall() && strings.Contains(c.Input, "worker") {
				job.Kill()
			}
		})
		job.Wait()
		time.Sleep(10 * time.Second)
	}
	abortsAll := func(w *simtest.World) {
		w.Run(nextBuild + "abort --this-build").Exits(0).WritesNothing()
		w.Run(thisBuild + "abort --this-build").Exits(0).Serve("api=1 worker=1")
	}
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "with a member in flight", Then: func(w *simtest.World) {
			given(w)
			killAtWorker(w, w.Cloud.AfterCall)
			abortsAll(w)
		}},
		{Name: "with a member that has not started", Then: func(w *simtest.World) {
			given(w)
			killAtWorker(w, w.Cloud.BeforeCall)
			abortsAll(w)
		}},
		{Name: "with no tags, and no build to go by", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			given(w)
			w.Cloud.Deny("ecs:TagResource")
			killAtWorker(w, w.Cloud.AfterCall)
			w.Run("abort").Exits(0).Serve("api=1 worker=1")
		}},
		{Name: "takes no sibling back with a restart", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			given(w)
			w.Run(deploy).Exits(0)
			w.Settle()
			w.Run("restart --service worker --no-wait").Exits(0)
			w.Run("abort").Exits(0).Serve("api=2")
		}},
		{Name: "leaves a release that has passed, and skipped a member", Then: func(w *simtest.World) {
			given(w)
			w.Run(deploy).Exits(0)
			w.Settle()
			w.Run(thisBuild + "deploy --var api=3 --var worker=2 --skip-unchanged").Exits(0)
			w.Run(thisBuild + "abort --this-build").Exits(0).WritesNothing()
		}},
	})
}

func TestAnEarlierWayBackIsNoPartOfTheNextRelease(t *testing.T) {
	undoWorker := func(w *simtest.World) {
		spec := w.Spec
		spec.TaskDefinition = ""
		w.AddFleet(spec, "api", "worker")
		w.Run("deploy --var api=2 --var worker=2").Exits(0)
		w.Settle()
		w.Run("rollback --service worker").Exits(0)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "that brings the same content back", Then: func(w *simtest.World) {
			undoWorker(w)
			w.Settle()
			w.Run("deploy --var api=2 --var worker=2 --skip-unchanged").Outcomes("api=unchanged worker=released")
			w.Run("rollback").Exits(0).Serve("api=2 worker=1")
		}},
		{Name: "though it is still in flight", On: simtest.On(simtest.CodeDeploy), Then: func(w *simtest.World) {
			undoWorker(w)
			w.Run("deploy --var api=3 --var worker=2 --service api --no-wait").Exits(0)
			w.Run("promote").Exits(0).Serve("api=3 worker=1")
		}},
	})
}

func TestWaitKnowsAWayBackToAReleaseOfLongAgo(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "beyond the recent records", Then: func(w *simtest.World) {
		for _, tag := range strings.Fields("2 3 4 5 6 7 8 9 10 11 12") {
			w.Web.Release(w.Register(tag))
		}
		rollsBackTo(w, "1", "--to web:1")
		w.Run("wait").RevertedTo("1")
	}}})
}
