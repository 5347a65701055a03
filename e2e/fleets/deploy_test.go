package fleets

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// chain sets up db, api which needs it, web which needs api, and side, which needs nothing.
func chain(w *simtest.World, more ...string) {
	w.Add(rolling, "db", "web", "side")
	w.Add(codeDeploy, "api")
	config(w, append(more, simtest.Services("db", "api, needs: [db]", "web, needs: [api]", "side"))...)
}

// undoneAt is when a service was first told to go back.
func undoneAt(w *simtest.World, name string) time.Time {
	if release := releaseOf(w, name); strings.HasPrefix(string(release.StoppedBy), "job") {
		return release.StoppedAt
	}
	return truth(w, name).Last().CreatedAt
}

func TestRepeatedServiceSharesOneRevision(t *testing.T) {
	scene(t, "mixed controllers", func(w *simtest.World) {
		w.Add(rolling, "web")
		w.Add(sim.ServiceSpec{TaskDefinition: "web:1", CodeDeploy: &sim.GroupSpec{}}, "internal")
		config(w, "template: web.json", "after: [{shell: tell}]")
		w.Run("deploy --service web --service internal").Exits(0).Outcomes("web=released internal=released")
		equal(w, len(callsTo(w, "RegisterTaskDefinition")), 1)
		equal(w, truth(w, "internal").Serving, w.Cloud.ARN("web:2"))
		equal(w, w.Steps()[0].Fact("REQUESTED")+w.Steps()[0].Fact("SERVICE"), w.Cloud.ARN("web:2"))
		w.Run("rollback --service web --service internal").Exits(0)
		serve(w, "web=1 internal=1")
	})
}

func TestNeedsGiveTheOrder(t *testing.T) {
	scene(t, "whole", func(w *simtest.World) {
		chain(w)
		w.Run("deploy").Exits(0).Outcomes("db=released api=released web=released side=released")
		serve(w, "db=2 api=2 web=2 side=2")
		w.InOrder(releaseOf(w, "side").CreatedAt, releaseOf(w, "db").DoneAt, releaseOf(w, "api").CreatedAt, releaseOf(w, "api").DoneAt, releaseOf(w, "web").CreatedAt)
	})
	scene(t, "through a service that is not selected", func(w *simtest.World) {
		chain(w, "before: [{task: {command: [migrate], service: api}}]")
		w.Holds(w.Run("deploy --service web --service db").Exits(0).Stderr, `step "task migrate" is left out`)
		w.InOrder(releaseOf(w, "db").DoneAt, releaseOf(w, "web").CreatedAt)
		w.Untouched("api", "side")
		equal(w, len(w.Cloud.Jobs()), 0)
	})
	scene(t, "without waiting", func(w *simtest.World) {
		chain(w, "verify: [{shell: never}]")
		w.Run("deploy --no-wait").Exits(0).Outcomes("db=released api=released web=started side=started")
		w.Ran()
		w.Run("wait").Exits(0)
		serve(w, "web=2 side=2")
	})
}

func TestNothingChangesUntilAllIsChecked(t *testing.T) {
	for _, c := range []struct {
		config, flags, reason string
		code                  int
	}{
		{simtest.Services("api, needs: [web]", "web, needs: [api]"), "", "api", 2},
		{simtest.Services("api", "web, needs: [appi]"), "", "appi", 2},
		{simtest.Services("api", "web") + "\nbefore: [{task: {command: [migrate]}}]", "", "service", 2},
		{simtest.Services("api", "web, needs: [api]"), "--pause", "--pause cannot keep the order", 2},
		{simtest.Services("api", "broken, needs: [api]"), "", "broken.json", 2},
		{simtest.Services("api", "absent, needs: [api]"), "", "no service absent", 1},
	} {
		scene(t, c.reason, func(w *simtest.World) {
			w.Add(pausedGroup, "api", "web", "broken")
			w.File("broken.json", "{")
			w.File("absent.json", simtest.MemberTemplate("absent"))
			config(w, c.config)
			w.Holds(w.Run("deploy "+c.flags).Exits(c.code).Result().Reason, c.reason)
			equal(w, slices.ContainsFunc(w.Cloud.Calls(), func(call sim.Call) bool { return call.Write }), false)
		})
	}
}

func TestRefusedDefinitionChangesNoService(t *testing.T) {
	scene(t, "of a dependant", func(w *simtest.World) {
		chain(w)
		w.File("web.json", strings.Replace(simtest.MemberTemplate("web"), `"cpu": "256"`, `"cpu": "16384"`, 1))
		w.Holds(w.Run("deploy").Exits(1).Result().Reason, "web failed: registering web")
		w.Untouched("db", "api", "web", "side")
	})
}

func TestFailureStopsALargeSetRegistering(t *testing.T) {
	scene(t, "an image is missing", func(w *simtest.World) {
		var names []string
		for i := range 80 {
			names = append(names, fmt.Sprint("s", i))
		}
		w.Add(rolling, names...)
		config(w, simtest.Services(names...))
		w.Cloud.BeforeCall(func(call sim.Call) {
			if call.Op == "UpdateService" && len(callsTo(w, call.Op)) <= 1 {
				for _, name := range names {
					w.Cloud.DeleteImage("shop/" + name + ":2")
				}
			}
		})
		end := w.Run("deploy").Exits(3)
		unstarted := slices.DeleteFunc(end.Result().Services, func(r simtest.ServiceResult) bool { return r.Outcome != "not-started" })
		if len(unstarted) == 0 || len(callsTo(w, "RegisterTaskDefinition")) == len(names) {
			w.Error("every service was started")
		}
		for _, result := range unstarted {
			w.Untouched(result.Service)
		}
		serve(w, strings.Join(names, "=1 ")+"=1")
	})
}

func TestOneFails(t *testing.T) {
	for _, c := range []struct {
		flags, outcomes, serving, reason string
		code                             int
	}{
		{"--var web=crash", "db=reverted api=reverted web=reverted side=reverted", "db=1 api=1 web=1 side=1", "web failed: ", 3},
		{"--var db=crash --var side=slow", "db=reverted api=not-started web=not-started side=reverted", "db=1 api=1 web=1 side=1", "db failed: ", 3},
		{"--var db=crash --var side=slow --on-interrupt detach", "db=reverted api=not-started web=not-started side=reverted", "db=1 side=1", "db failed: ", 3},
		{"--var api=crash --var side=slow --on-failure revert-failed", "db=released api=reverted web=not-started side=released", "db=2 api=1 web=1 side=slow", "still released: db, side", 3},
		{"--var web=crash --no-rollback", "db=released api=released web=needs-attention side=released", "db=2 api=2 side=2", "needs attention: web", 4},
	} {
		scene(t, c.flags, func(w *simtest.World) {
			chain(w, allAfters)
			end := w.Run("deploy " + c.flags).Exits(c.code)
			end.Outcomes(c.outcomes)
			serve(w, c.serving)
			w.Holds(end.Result().Reason, c.reason, "exited with code 1")
			w.Ran("failure", "always")
			for _, service := range end.Result().Services {
				if service.Outcome == "not-started" {
					w.Untouched(service.Service)
				}
			}
		})
	}
	scene(t, "dependants go back first", func(w *simtest.World) {
		chain(w)
		w.Run("deploy --var web=crash").Exits(3)
		w.InOrder(undoneAt(w, "web"), releaseOf(w, "web").RestoredAt, undoneAt(w, "api"), releaseOf(w, "api").RestoredAt, undoneAt(w, "db"))
	})
	scene(t, "nothing starts while the failed one is going back", func(w *simtest.World) {
		w.Add(rolling, "db", "web", "side")
		config(w, "on_failure: revert-failed", simtest.Services("db, watch: 30s", "web, needs: [db]", "side, verify: [{shell: fail}]"))
		w.Run("deploy").Exits(3).Outcomes("db=released web=not-started side=reverted")
		w.InOrder(undoneAt(w, "side"), releaseOf(w, "db").DoneAt.Add(30*time.Second), truth(w, "side").Last().DoneAt)
	})
	scene(t, "a rival is left alone", func(w *simtest.World) {
		chain(w)
		theirs := w.Cloud.Register(sim.Definition{Family: "side", Image: "shop/side:rival"})
		w.Cloud.After(20*time.Second, func() { _, _ = w.Service("side").Deploy(theirs) })
		w.Run("deploy").Exits(5).Outcomes("db=reverted api=not-started web=not-started side=superseded")
		equal(w, truth(w, "side").Target, theirs)
	})
	scene(t, "a revert fails", func(w *simtest.World) {
		chain(w)
		w.Cloud.After(3*time.Minute, func() { w.Cloud.DeleteImage("shop/db:1") })
		end := w.Run("deploy --var web=crash").Exits(4)
		end.Outcomes("db=needs-attention api=reverted web=reverted side=reverted")
		w.Holds(end.Result().Reason, "web failed: ", "needs attention: db")
	})
}

func TestSignal(t *testing.T) {
	scene(t, "reverts all at once", func(w *simtest.World) {
		chain(w)
		signal := time.Now().Add(4 * time.Minute)
		w.Start("deploy --var web=slow").After(time.Until(signal)).Interrupt().Wait().Exits(3).Outcomes("db=reverted api=reverted web=reverted side=reverted")
		serve(w, "db=1 api=1 web=1 side=1")
		for _, name := range []string{"db", "api", "web", "side"} {
			w.InOrder(signal, undoneAt(w, name), signal.Add(2*time.Second))
		}
	})
	scene(t, "hurries an orderly revert", func(w *simtest.World) {
		w.Add(rolling, "db", "web")
		config(w, simtest.Services("db", "web, needs: [db], verify: [{shell: fail}]"))
		signal := time.Now().Add(200 * time.Second)
		w.Start("deploy").After(time.Until(signal)).Interrupt().Wait().Exits(3)
		w.InOrder(undoneAt(w, "web"), signal, undoneAt(w, "db"), signal.Add(2*time.Second))
	})
	scene(t, "detaches", func(w *simtest.World) {
		chain(w)
		w.Start("deploy --var web=slow --on-interrupt detach").After(4 * time.Minute).Interrupt().Wait().Exits(4).Outcomes("db=released api=released web=needs-attention side=released")
	})
	scene(t, "keeps the healthy", func(w *simtest.World) {
		chain(w, "on_failure: revert-failed")
		w.Start("deploy --var web=slow").After(4 * time.Minute).Interrupt().Wait().Exits(3).Outcomes("db=released api=released web=reverted side=released")
	})
	scene(t, "keeps none that is unverified", func(w *simtest.World) {
		chain(w, "on_failure: revert-failed", "verify: [{shell: check}]")
		w.Start("deploy --var web=slow").After(4 * time.Minute).Interrupt().Wait().Exits(3)
		serve(w, "db=1 api=1 web=1 side=1")
	})
}

func TestStepsOfASet(t *testing.T) {
	scene(t, "the top ones run once", func(w *simtest.World) {
		w.Add(rolling, "api", "web")
		config(w, "before: [{task: {command: [migrate], service: web}}, {shell: top before}]", "verify: [{shell: top verify, service: api}]", "after: [{shell: top after}]",
			simtest.Services("api, verify: [{shell: api verify}], after: [{shell: api after}]", "web, needs: [api], before: [{shell: web before}]"))
		end := w.Run("deploy").Exits(0)
		w.Ran("top before", "api verify", "web before", "top verify", "api after", "top after")
		equal(w, len(end.Result().Steps), 7)
		equal(w, w.Cloud.Jobs()[0].TaskDefinition, w.Cloud.ARN("web:2"))
		w.InOrder(w.Steps()[0].Began, releaseOf(w, "api").CreatedAt, releaseOf(w, "web").DoneAt, w.Steps()[3].Began)
		equal(w, w.Steps()[0].Fact("SERVICES")+"|"+w.Steps()[0].Fact("REQUESTED"), "api web|")
		equal(w, w.Steps()[3].Fact("DEPLOYMENT_ID"), end.Result().Services[0].DeploymentID)
	})
	scene(t, "before fails", func(w *simtest.World) {
		chain(w, "before: [{shell: fail}]")
		w.Holds(w.Run("deploy").Exits(1).Result().Reason, `before step "fail"`)
		w.Untouched("db", "api", "web", "side")
	})
	for _, c := range []struct {
		script, flags, serving string
		code                   int
	}{
		{"check", "", "db=2 api=2 web=2 side=2", 0},
		{"fail", "", "db=1 api=1 web=1 side=1", 3},
		{"fail", "--on-failure revert-failed", "db=1 api=1 web=1 side=1", 3},
		{"fail", "--no-rollback", "db=2 api=1 web=1 side=2", 4},
	} {
		scene(t, "verify holds those that pause: "+c.script+c.flags, func(w *simtest.World) {
			w.Add(pausedGroup, "db", "api")
			w.Add(pausedNative, "web")
			w.Add(rolling, "side")
			config(w, "verify: [{shell: "+c.script+"}]", simtest.Services("db", "api, needs: [db]", "web", "side"))
			w.Holds(w.Run("deploy "+c.flags).Exits(c.code).Stderr, "after this service's traffic has moved, since api needs it")
			w.Ran(c.script)
			serve(w, c.serving)
			for _, name := range []string{"api", "web"} {
				release := releaseOf(w, name)
				w.InOrder(release.PausedAt, w.Steps()[0].Began)
				equal(w, release.FirstTrafficAt.After(w.Steps()[0].Began), c.code == 0)
				equal(w, release.FirstTrafficAt.IsZero(), c.code != 0)
			}
		})
	}
}

func TestPromoteAndAbortASet(t *testing.T) {
	paused := func(w *simtest.World) {
		w.Add(pausedGroup, "api")
		w.Add(pausedNative, "web")
		config(w, allAfters, simtest.Services("api", "web"))
		w.Run("deploy --pause").Exits(0).Outcomes("api=started web=started")
		serve(w, "api=1 web=1")
	}
	scene(t, "promote", func(w *simtest.World) {
		paused(w)
		w.Holds(w.Run("promote --deployment d-1").Exits(2).Result().Reason, "--service")
		w.Run("promote").Exits(0)
		serve(w, "api=2 web=2")
		w.Ran("success", "always")
	})
	scene(t, "abort", func(w *simtest.World) {
		paused(w)
		w.Run("abort").Exits(0)
		serve(w, "api=1 web=1")
		equal(w, truth(w, "api").Paused || truth(w, "web").Paused, false)
		w.Ran("failure", "always")
	})
	scene(t, "one promotion fails", func(w *simtest.World) {
		paused(w)
		config(w, simtest.Services("api", "web, needs: [api]"))
		w.Cloud.AfterCall(func(call sim.Call) {
			if call.Op == "ContinueServiceDeployment" {
				_ = w.Service("web").Stop(true)
			}
		})
		w.Run("promote").Exits(3).Outcomes("api=reverted web=reverted")
		serve(w, "api=1 web=1")
	})
}

func TestOneServicePaysNothingForTheFleet(t *testing.T) {
	trace := func(release func(context.Context, *deploy.Deployer, deploy.Request) deploy.Outcome) (calls []string) {
		simtest.Run(t, sim.Options{Latency: 50 * time.Millisecond}, func(w *simtest.World) {
			w.Add(rolling, "web")
			request := deploy.Request{Target: deploy.Target{Cluster: "shop", Service: "web"}, Revision: w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:2"})}
			equal(w, release(w.Context(), deploy.New(w.Cloud.Config(), deploy.Options{}), request), deploy.Released)
			for _, call := range w.Cloud.Calls() {
				calls = append(calls, call.At.String()+call.Op)
			}
			calls = append(calls, time.Now().String())
		})
		slices.Sort(calls)
		return calls
	}
	direct := trace(func(ctx context.Context, d *deploy.Deployer, request deploy.Request) deploy.Outcome {
		plan, err := d.Plan(ctx, request)
		if err != nil {
			return deploy.NotStarted
		}
		return d.Apply(ctx, plan).Outcome
	})
	through := trace(func(ctx context.Context, d *deploy.Deployer, request deploy.Request) deploy.Outcome {
		return d.ApplySet(ctx, d.PlanSet(ctx, deploy.Set{Services: []deploy.Request{request}})).Outcome
	})
	if !slices.Equal(through, direct) {
		t.Errorf("through a fleet the calls are %q, and else %q", through, direct)
	}
}
