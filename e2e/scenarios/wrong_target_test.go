package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAPrintedCommandKeepsItsTarget(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/prod-deployer"
	// leaveFailed gives the command that is printed after a failure that was left in place.
	leaveFailed := func(w *simtest.World, flags string) string {
		w.Defaults = []string{"--output", "json"}
		return strings.TrimPrefix(w.Deploy("2-crash", "--no-rollback", flags).NeedsAttention().Service().Command, "ecsdeploy ")
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "its profile and role", Then: func(w *simtest.World) {
			printed := leaveFailed(w, "--cluster shop --service web --profile prod --assume-role "+role)
			w.Holds(printed, "--profile prod")
			w.Run(printed).Released("1").Sends("AssumeRole", "prod-deployer")
		}},
		{Name: "its config and environment", Then: func(w *simtest.World) {
			w.File("live.yaml", "service: web\nafter: [{shell: tell, when: always}]\n"+
				"environments: {staging: {cluster: other}, prod: {cluster: shop, assume_role: '"+role+"'}}")
			printed := leaveFailed(w, "--config live.yaml --env prod")
			w.ForgetSteps()
			w.Run(printed).Released("1").Sends("AssumeRole", "prod-deployer")
			w.Ran("tell")
		}},
		{Name: "its account", Then: func(w *simtest.World) {
			printed := leaveFailed(w, "--cluster shop --service web")
			other := sim.New(sim.Options{Account: "210987654321"})
			other.AddService(sim.ServiceSpec{Name: "web"}).Release(other.Register(sim.Definition{Family: "web", Image: "shop/web:good"}))
			for _, flags := range []string{"", " --hold"} {
				e := w.Run(printed+flags, func(env *cli.Env) { env.AWS = new(other.Config()) })
				w.Expect(e.Code == 1 || e.Code == 2, "exit %d in another account", e.Code)
			}
			for _, call := range other.Calls() {
				w.Expect(!call.Write, "%s was called in another account", call.Op)
			}
			w.Run(printed).Released("1")
		}},
	})
}

func TestABareAbort(t *testing.T) {
	simtest.Play(t, simtest.BlueGreen, []simtest.Scenario{
		{Name: "leaves a release that has passed, though its old tasks stand", Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			e := w.Run("abort").NotStarted().WritesNothing()
			w.Holds(e.Stderr, "ecsdeploy rollback")
			w.EndsUpOn("2")
		}},
		{Name: "undoes one in flight", Then: func(w *simtest.World) {
			w.KilledIn(simtest.Launching, "2")
			w.Run("abort").Released("1")
		}},
		{Name: "undoes one that has all the traffic and has yet to pass", Then: func(w *simtest.World) {
			w.Config("verify: [{shell: hang}]")
			w.StartDeploy("2").AwaitStep("hang").Kill().Wait()
			w.Run("abort").Released("1")
		}},
	})
}

func TestAbortOfThisBuild(t *testing.T) {
	const (
		github     = "GITHUB_REPOSITORY=example/shop "
		thisRun    = github + "GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=1 "
		rerun      = github + "GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=2 "
		nextRun    = github + "GITHUB_RUN_ID=8 GITHUB_RUN_ATTEMPT=1 "
		jenkins    = "BUILD_URL=https://ci.example/job/shop/7/ "
		nextBuild  = "BUILD_URL=https://ci.example/job/shop/8/ "
		abortBuild = "abort --this-build"
	)
	leavesAlone := func(w *simtest.World, builds ...string) {
		w.Helper()
		for _, build := range builds {
			w.Run(build+abortBuild).Outcome(0, "unchanged").WritesNothing()
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "leaves a release that has passed", On: simtest.BlueGreen, Then: func(w *simtest.World) {
			w.Run(thisRun + w.DeployLine("2")).Released("2")
			leavesAlone(w, thisRun, nextRun)
			w.EndsUpOn("2")
		}},
		{Name: "undoes only this run's rollout", On: simtest.EveryController, Then: func(w *simtest.World) {
			w.Run(thisRun + w.DeployLine("2-slow", "--no-wait")).Started()
			leavesAlone(w, rerun, nextRun, jenkins)
			w.Run(thisRun + abortBuild).Released("1")
			w.Settle()
			leavesAlone(w, thisRun)
		}},
		{Name: "undoes a Jenkins build's release that has yet to pass", Then: func(w *simtest.World) {
			w.Config("verify: [{shell: hang}]")
			w.Start(jenkins + w.DeployLine("2")).AwaitStep("hang").Kill().Wait()
			leavesAlone(w, nextBuild)
			w.Run(jenkins + abortBuild).Released("1")
		}},
		{Name: "goes by who started the rollout, and not who registered the revision", Then: func(w *simtest.World) {
			w.Run(thisRun + "register --template web.json --image shop/web:2-slow").Exits(0)
			w.Run(nextRun + "deploy --revision web:2 --no-wait").Started()
			leavesAlone(w, thisRun)
			w.Run(nextRun + abortBuild).Released("1")
		}},
		{Name: "leaves another tool's rollout", Then: func(w *simtest.World) {
			w.Rival("2")
			leavesAlone(w, thisRun)
			w.EndsUpOn("2")
		}},
		{Name: "needs a build", Then: func(w *simtest.World) {
			w.Run(thisRun + w.DeployLine("2-slow", "--no-wait")).Started()
			leavesAlone(w, nextRun)
			w.Run(abortBuild).Invalid()
		}},
	})
}

func TestSkipUnchangedNamesARotatedSecret(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "until the tasks have been restarted", Then: func(w *simtest.World) {
		key, rotate := withSecrets(w)
		w.Deploy("2", "--skip-unchanged").Unchanged("2").NeverSays("ecsdeploy restart", "/shop/db")
		rotate()
		for range 2 {
			w.Deploy("2", "--skip-unchanged").Unchanged("2").Warns("/shop/db").Warns(key).Says("ecsdeploy restart").NeverSays("/shop/same", "-value")
			time.Sleep(time.Hour)
		}
		w.Run("restart").Released("2")
		w.Deploy("2", "--skip-unchanged").Unchanged("2").NeverSays("ecsdeploy restart", "/shop/db")
	}}})
}
