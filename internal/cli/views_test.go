package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestReplayJudgesAnotherToolsReleases(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		web := w.Cloud.AddService(spec)
		web.SetLoad(sim.Busy)
		time.Sleep(2 * time.Hour)
		for _, tag := range []string{"2", "3-errors", "4", "5-laggy", "6", "7-hang", "8"} {
			rival(w, web, "shop/web:"+tag)
			time.Sleep(2 * time.Hour)
		}
		e := w.Run("history --replay --output json" + onWeb).Exits(0).OnlyReads()
		for i, want := range []string{"passed", "failed", "passed", "", "passed", "failed", "passed"} {
			if want != "" {
				e.Has(fmt.Sprintf("services.0.releases.%d.checks.0.status", i), want)
			}
		}
		e.Has("services.0.releases.3.checks.1.name", "latency").Has("services.0.releases.3.checks.1.status", "failed").Has("services.0.trials.failed", "[]")
	})
}

func TestReplayCountsAnOutageWithNoRelease(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		web := w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		web.SetLoad(sim.Busy)
		rival(w, web, "shop/web:2")
		time.Sleep(3 * time.Hour)
		web.SetLoad(sim.Load{PerSecond: 200, ErrorRate: 0.5})
		time.Sleep(5 * time.Minute)
		web.SetLoad(sim.Busy)
		time.Sleep(time.Hour)
		w.Holds(w.Run("history --replay"+onWeb).Exits(0).Stdout, "served  pass: errors 0.2% (was 0.2%); latency 80 ms (was 80)", "would have fired in 1 of", "too many requests got a 5xx")

		w.Cloud.Deny("cloudwatch:GetMetricData")
		w.Run("history --replay" + onWeb).Exits(1).Says("cloudwatch:GetMetricData is denied")
		w.Run("history" + onWeb).Exits(0).NeverSays("denied")
		w.Run("status" + onWeb).Exits(0).Says("cloudwatch:GetMetricData is denied")
	})
}

func TestReplayPassesNothingThatItCannotJudge(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		rival(w, w.Cloud.AddService(sim.ServiceSpec{Name: "web"}), "shop/web:2-errors")
		time.Sleep(time.Hour)
		w.Cloud.AddService(sim.ServiceSpec{Name: "worker", NoLoadBalancer: true})
		w.Holds(w.Run("history --replay --cluster shop").Exits(0).NeverSays("pass").Stdout, "not judged: too little traffic", "nothing counts", "could not be tried")
	})
}

func TestStatusCallsAServiceSickWhoseRequestsFail(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		web := w.Cloud.AddService(spec)
		web.SetLoad(sim.Busy)
		rival(w, web, "shop/web:2")
		time.Sleep(3 * time.Hour)
		w.Holds(w.Run("status"+onWeb).Exits(0).Stdout, "shop/web: stable", strings.Repeat("▁", 29), "last 80 ms, peak 80 ms")
		for _, tag := range []string{"3-errors", "4-hang"} {
			rival(w, web, "shop/web:"+tag)
			time.Sleep(25 * time.Minute)
			w.Holds(w.Run("status"+onWeb).Exits(0).OnlyReads().Stdout, "shop/web: sick", "█", "▲", "web:"+tag[:1]+" at ", "requests get a 5xx or no answer")
			w.Run("status --cluster shop --output json").Exits(0).Has("services.0.state", "sick").Has("services.0.traffic.minutes.0.requests", 12000)
			w.Run("rollback" + onWeb).Exits(0)
			time.Sleep(3 * time.Minute)
			w.Run("status" + onWeb).Exits(0).NeverSays("sick")
			time.Sleep(2 * time.Hour)
		}
	})
}

func TestHistoryShowsAFleetsReleaseAsOneRow(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddFleet(sim.ServiceSpec{}, "api", "worker")
		w.Add(sim.ServiceSpec{}, "admin")
		w.Run("GITHUB_ACTOR=author GITHUB_REPOSITORY=shop/shop GITHUB_RUN_ID=77 GITHUB_RUN_ATTEMPT=2 deploy --commit c0ffee2").Exits(0)
		w.Settle()
		w.Run("rollback --reason slow").Exits(0)
		w.Settle()
		w.Config("before: [{shell: fail}]")
		w.Run("BUILD_USER_ID=tester deploy --commit c0ffee3 --var api=3 --var worker=3").Exits(1)
		w.Defaults = nil
		out := squeezed(w.Run("history --all").Exits(0).OnlyReads().Stdout)
		w.Holds(out, "api, worker several c0ffee2 77/2 author (deployer/pipeline) served, then undone\n",
			"api, worker several - - deployer/pipeline rollback, served: slow\n", "tester (deployer/pipeline) not started", " admin shop/admin:1 ")
		w.Expect(strings.Count(out, "api, worker") == 3, "want three joint rows in\n%s", out)
		w.Run("history --output json").Exits(0).Has("releases.2.services.1.service", "worker").Has("services.0.releases.2.person", "author")
		w.Holds(w.Run("history").Exits(0).Stdout, "shop/api: rollback would", "shop/worker: rollback would")
	})
}

func TestStatusOfAllEnvironments(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Add(sim.ServiceSpec{}, "web", "web-staging")
		w.File("ecsdeploy.yaml", "cluster: shop\nbase: current\nenvironments:\n  staging: {service: web-staging}\n  prod: {service: web}\n")
		deploy := func(env, tag string) {
			w.Run(fmt.Sprintf("GITHUB_ACTOR=author deploy --env %s --image shop/web:%s --commit c0ffee%[2]s", env, tag)).Exits(0)
			w.Settle()
		}
		deploy("staging", "2")
		deploy("staging", "3")
		deploy("prod", "2") // later than staging's, and behind it all the same
		w.Run("GITHUB_ACTOR=oncall hold --env prod --reason sale").Exits(0)
		w.Holds(squeezed(w.Run("ECSDEPLOY_ENV=prod status --all-envs").Exits(0).OnlyReads().Stdout), "web-staging staging stable shop/web:3 c0ffee3 4h author (deployer/pipeline)\n",
			"web prod stable shop/web:2 c0ffee2 2h author (deployer/pipeline) behind staging; held by oncall (deployer/pipeline)")
		w.Run("unhold --env prod").Exits(0)
		deploy("prod", "3")
		w.Run("status --all-envs").Exits(0).NeverSays("behind")

		w.File("ecsdeploy.yaml", w.Read("ecsdeploy.yaml")+"  eu: {service: web, assume_role: nonsense}\n  dev: {service: gone}\n")
		w.Run("status --all-envs --output json").Exits(1).Says("eu: ", "gone in dev: ").
			Has("environments.1.services.0.commit", "c0ffee3").Has("environments.2.services", "[]")
		w.Run("status --all-envs --env prod").Exits(2).Says("excludes --env")
		w.File("ecsdeploy.yaml", "cluster: shop\n")
		w.Run("status --all-envs").Exits(2).Says("needs environments:")
	})
}

func TestAConfigsWarningsReachTheJSONOfStatusAndHistory(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Add(sim.ServiceSpec{}, "web")
		w.Env.Version = "1.0.0"
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\nrequired_version: '>= 9'\n")
		for _, command := range []string{"status", "history"} {
			w.Holds(fmt.Sprint(w.Run(command+" --output json").Exits(0).Field("services.0.warnings")), "ecsdeploy.yaml:3")
		}
	})
}

func TestStatusNamesADeadContainer(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		_, err := w.Cloud.AddService(sim.ServiceSpec{Name: "web"}).Deploy(w.Cloud.RegisterJSON(`{"family": "web", "networkMode": "awsvpc",
			"requiresCompatibilities": ["FARGATE"], "cpu": "256", "memory": "512", "containerDefinitions": [
			{"name": "app", "image": "shop/web:2", "portMappings": [{"containerPort": 8080}]},
			{"name": "mailer", "image": "shop/mailer:2-crash", "essential": false}]}`))
		w.Must(err)
		time.Sleep(5 * time.Minute)
		w.Holds(squeezed(w.Run("status"+onWeb).Exits(0).OnlyReads().Stdout), "dead container mailer exited with code 1 in 2 of 2 tasks")
	})
}

func TestReplayAgreesWithWhatDeployDid(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		w.AddWeb(spec, nil)
		w.Web.SetLoad(sim.Busy)
		w.Release("2")
		w.Deploy("3-errors").RevertedTo("2")
		w.Deploy("4").Released("4")
		w.Run("rollback").Released("2")
		var got []string
		for _, release := range simtest.Decode[struct {
			Services []struct {
				Releases []struct {
					Kind, AppImage string
					Checks         []struct{ Status string }
				}
			}
		}](w.Run("history --replay").Exits(0)).Services[0].Releases {
			got = append(got, release.Kind+" "+release.AppImage+" "+release.Checks[0].Status)
		}
		w.Holds(strings.Join(got, "\n"), "rollback shop/web:2 not-judged", "release shop/web:4 passed", "release shop/web:3-errors failed", "release shop/web:2 passed")
	})
}
