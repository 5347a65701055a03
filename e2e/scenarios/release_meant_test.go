package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const wholeOfAPI = "rollback --cluster shop --service api --whole-release"

// replaceConfig writes a config without the services of Scenario.Fleet.
func replaceConfig(w *simtest.World, lines ...string) {
	w.File("ecsdeploy.yaml", strings.Join(lines, "\n"))
}

// pairConfig lists api and worker, and returns what takes that config away again.
func pairConfig(w *simtest.World, worker string) (forget func()) {
	replaceConfig(w, "cluster: shop", simtest.Services("api", worker))
	return func() { replaceConfig(w, "region: us-east-1") }
}

func releases(w *simtest.World, flags ...string) {
	w.Helper()
	for _, one := range flags {
		w.Run("deploy " + one).Exits(0)
		w.Settle()
	}
}

func TestEveryCommandMeansOneRelease(t *testing.T) {
	pair := []string{"api", "worker"}
	var scenarios []simtest.Scenario
	for with, command := range map[string]string{"the config": "rollback", "no config": wholeOfAPI} {
		add := func(name, worker string, before func(*simtest.World), then func(*simtest.World, string)) {
			scenarios = append(scenarios, simtest.Scenario{Name: name + ", with " + with, Fleet: pair, Then: func(w *simtest.World) {
				forget := pairConfig(w, worker)
				if before(w); command == wholeOfAPI {
					forget()
				}
				then(w, command)
			}})
		}
		for how, flags := range map[string]string{"skipped": "--skip-unchanged", "released as it was": ""} {
			add("api was "+how, "worker", func(w *simtest.World) { releases(w, "", "--var worker=3 "+flags) }, func(w *simtest.World, rollback string) {
				status := func() { w.Run("status --cluster shop --output text").Exits(0).NeverSays("come apart") }
				status()
				w.Run(rollback).Exits(0).Serve("api=2 worker=2")
				status()
				w.Run(rollback).Exits(0).WritesNothing()
				w.Run(rollback + " --again").Exits(0).Serve("api=1 worker=1")
			})
		}
		add("no release has changed api", "worker", func(w *simtest.World) {
			releases(w, "--service api", "--var worker=3 --skip-unchanged")
		}, func(w *simtest.World, rollback string) {
			w.Run(rollback).Exits(0).Serve("api=2 worker=1")
			w.Run(rollback).Exits(0).WritesNothing()
		})
		add("api has not started", "worker", func(w *simtest.World) {
			replaceConfig(w, "cluster: shop", simtest.Services("api, needs: [worker]", "worker"))
			releases(w, "")
			job := w.Start("deploy --var api=3 --var worker=3")
			w.AwaitService("worker", simtest.Launching)
			job.Kill().Wait()
		}, func(w *simtest.World, rollback string) { w.Run(rollback).Exits(0).Serve("api=2 worker=2") })
		add("worker got an earlier image", "worker", func(w *simtest.World) {
			releases(w, "", "--var worker=3", "--var api=4")
		}, func(w *simtest.World, rollback string) {
			w.Run(rollback).Exits(0).Serve("api=2 worker=3")
			w.Run(rollback).Exits(0).WritesNothing()
		})
		add("one registered revision", "worker", func(w *simtest.World) {
			replaceConfig(w, "cluster: shop", "service: [api, worker]")
			w.Run("register --template api.json").Exits(0)
			releases(w, "--revision api:2")
		}, func(w *simtest.World, rollback string) { w.Run(rollback).Exits(0).Serve("api=1 worker=1") })
	}
	simtest.Play(t, simtest.On(simtest.Rolling), append(scenarios, simtest.Scenario{
		Name: "a job that was killed between two services has come apart", Fleet: pair, Then: func(w *simtest.World) {
			pairConfig(w, "worker, needs: [api]")
			job := w.Start("deploy")
			w.AwaitService("api", simtest.Launching)
			job.Kill().Wait()
			w.Settle()
			command := w.Run("status --service worker").Has("services.0.apart.behind", "[shop/worker]").Field("services.0.apart.command")
			w.Run(strings.TrimPrefix(command.(string), "ecsdeploy ")).Exits(0).Serve("api=1 worker=1")
		},
	}, simtest.Scenario{
		Name: "a refused rollback has held the whole release", Fleet: pair, Then: func(w *simtest.World) {
			forget := pairConfig(w, "worker")
			releases(w, "")
			w.Run("deploy --service worker --var worker=3 --no-wait").Exits(0)
			forget()
			w.Run(wholeOfAPI + " --hold").Exits(1)
			w.Run("restart --cluster shop --service api").Exits(1).Says("held")
		},
	}))
}

func TestImageFromTakesOneRelease(t *testing.T) {
	pair := []string{"api", "worker"}
	const render = "render --env prod --image-from staging --service worker"
	stage := func(w *simtest.World) {
		w.Defaults = nil
		w.Cloud.AddCluster("live")
		for _, name := range pair {
			w.Cloud.AddService(sim.ServiceSpec{Cluster: "live", Name: name})
		}
		replaceConfig(w, simtest.Services("api", "worker, needs: [api]"), "environments: {staging: {cluster: shop}, prod: {cluster: live}}")
		releases(w, "--env staging")
	}
	scenarios := []simtest.Scenario{{Name: "not while another service has more of it", Fleet: pair, Then: func(w *simtest.World) {
		stage(w)
		job := w.Start("deploy --env staging --var api=3 --var worker=3")
		w.AwaitService("api", simtest.Launching)
		w.Run(render).Exits(1).Says("still in flight in shop/api")
		job.Kill().Wait()
		time.Sleep(time.Hour)
		w.Run("deploy --env prod --image-from staging").Exits(1).WritesNothing().Says("serves in shop/api, and not in shop/worker")
		releases(w, "--env staging --var api=3 --var worker=3")
		w.Run(render).Exits(0).Prints("shop/worker:3@sha256:")
	}}}
	for how, flags := range map[string]string{"skipped": "--skip-unchanged", "released as it was": ""} {
		scenarios = append(scenarios, simtest.Scenario{Name: "a failure ends with a release that passes, in which worker was " + how, Fleet: pair, Then: func(w *simtest.World) {
			stage(w)
			w.Run("deploy --env staging --var worker=crash " + flags).Exits(3)
			w.Settle()
			w.Run(render).Exits(1).Says("its last release failed")
			releases(w, "--env staging --var api=4 "+flags)
			w.Run(render).Exits(0).Prints("shop/worker:2@sha256:").NeverSays("warning")
		}})
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}

func TestRollbackToAnotherEnvironment(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a family that never served needs --yes", Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.Register(sim.Definition{Family: "staging", Image: w.Image("9")})
			w.Run("rollback --to staging:1").Invalid().WritesNothing().Because("--yes")
			rollsBackTo(w, "9", "--to staging:1 --yes")
			rollsBackTo(w, "2", "--to web:2")
			rollsBackTo(w, "9", "--to staging:1")
		}},
		{Name: "a history that cannot tell only warns", Then: func(w *simtest.World) {
			w.Cloud.Register(sim.Definition{Family: "staging", Image: w.Image("9")})
			denyHistory(w)
			rollsBackTo(w, "9", "--to staging:1").Warns("not known to have served")
		}},
		{Name: "another cluster's revision needs --yes, and a neighbour's does not", Then: func(w *simtest.World) {
			w.Cloud.AddCluster("staging")
			w.Cloud.AddService(sim.ServiceSpec{Cluster: "staging", Name: "www"})
			w.Cloud.AddService(sim.ServiceSpec{Name: "admin"})
			w.Defaults = []string{"--output", "json"}
			w.Deploy("2", "--cluster staging --service www").Exits(0)
			w.Deploy("3", "--cluster shop --service admin").Exits(0)
			const to = "rollback --cluster shop --service web --to "
			w.Run(to+"web:2").Exits(2).WritesNothing().Says("another cluster", "--yes")
			w.Run(to + "web:3").Exits(0).Serves("3")
		}},
		{Name: "a deploy of an older image is undone by the --to that is offered", Then: func(w *simtest.World) {
			w.Release("2", "3", "2")
			_, command, _ := strings.Cut(w.Run("rollback").Unchanged("2").Result().Reason, "run: ecsdeploy ")
			w.Run(command).Released("3")
			w.Run("rollback").Exits(0).WritesNothing().NeverSays("--to web:4")
		}},
	})
}
