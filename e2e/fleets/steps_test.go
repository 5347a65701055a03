package fleets

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const (
	web       = "service: web\ntemplate: web.json"
	allAfters = "after: [{shell: success}, {shell: failure, when: failure}, {shell: always, when: always}]"
)

var strategies = map[string]sim.ServiceSpec{"rolling": rolling, "CodeDeploy": codeDeploy, "paused CodeDeploy": pausedGroup, "paused ECS": pausedNative}

func TestStepsRunAroundARelease(t *testing.T) {
	for name, spec := range strategies {
		scene(t, name, func(w *simtest.World) {
			w.Add(spec, "web")
			config(w, web, `before: [{shell: "one ${TAG}"}, {shell: two, name: second}]`, "verify: [{shell: check}]", allAfters)
			w.Env.Environ = []string{"TAG=spliced", "GIT_COMMIT=abc", "ECSDEPLOY_RELEASE_OUTCOME=of another release"}
			end := w.Run("deploy").Exits(0)

			w.Ran("one ${TAG}", "two", "check", "success", "always")
			before, verify, after, release := w.Steps()[0], w.Steps()[2], w.Steps()[3], releaseOf(w, "web")
			w.InOrder(callsTo(w, "RegisterTaskDefinition")[0].At, before.Began, release.CreatedAt, verify.Began, after.Began)
			if strings.HasPrefix(name, "paused") {
				w.InOrder(release.PausedAt, verify.Began, release.FirstTrafficAt)
			} else {
				w.InOrder(release.ServingAt, verify.Began)
			}
			for fact, want := range map[string]string{
				"COMMAND": "deploy", "PHASE": "before", "ACCOUNT": sim.DefaultAccount, "REGION": sim.DefaultRegion, "CLUSTER": "shop",
				"SERVICE": "web", "PREVIOUS": w.Cloud.ARN("web:1"), "REQUESTED": w.Cloud.ARN("web:2"), "IMAGE": "shop/web:2", "COMMIT": "abc", "OUTCOME": "",
			} {
				equal(w, fact+"="+before.Fact(fact), fact+"="+want)
			}
			equal(w, slices.Contains(before.Env, "TAG=spliced"), true)
			equal(w, verify.Fact("DEPLOYMENT_ID"), end.Result().Services[0].DeploymentID)
			equal(w, after.Fact("OUTCOME")+" "+after.Fact("SERVING"), "released "+w.Cloud.ARN("web:2"))
			equal(w, len(end.Result().Steps), 5)
			equal(w, end.Result().Steps[1].Name+" "+end.Result().Steps[1].Status, "second passed")
			w.Holds(end.Stderr, "output of check")
		})
	}
}

func TestFailedSteps(t *testing.T) {
	for name, spec := range strategies {
		scene(t, "before, "+name, func(w *simtest.World) {
			w.Add(spec, "web")
			config(w, web, "before: [{shell: fail}, {shell: never}]", "verify: [{shell: never}]", allAfters)
			end := w.Run("deploy").Exits(1)
			w.Untouched("web")
			w.Ran("fail", "failure", "always")
			w.Holds(end.Result().Reason, `before step "fail" failed: exited with code 1`)
			equal(w, *end.Result().Steps[0].ExitCode, 1)
		})
		scene(t, "verify, "+name, func(w *simtest.World) {
			w.Add(spec, "web")
			config(w, web, "verify: [{shell: hang, timeout: 30s}]", allAfters)
			end := w.Run("deploy").Exits(3)
			serve(w, "web=1")
			w.Ran("hang", "failure", "always")
			w.Holds(w.Steps()[1].Fact("REASON"), "timed out after 30s")
			equal(w, end.Result().Steps[0].Status, "failed")
			equal(w, releaseOf(w, "web").FirstTrafficAt.IsZero(), strings.HasPrefix(name, "paused"))
		})
	}
	scene(t, "after", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, "after: [{shell: fail}, {shell: next}]")
		w.Holds(w.Run("deploy").Exits(0).Stderr, `after step "fail" failed`)
		w.Ran("fail", "next")
		serve(w, "web=2")
	})
}

func TestWhichCommandsRunWhichSteps(t *testing.T) {
	type command struct {
		line, scripts string
		code          int
	}
	for name, commands := range map[string][]command{
		"rollback":  {{"deploy", "before verify success always", 0}, {"rollback", "success always", 0}, {"rollback", "", 0}},
		"unchanged": {{"deploy", "before verify success always", 0}, {"deploy --skip-unchanged", "success always", 0}},
		"promote":   {{"deploy --pause", "before verify", 0}, {"promote", "success always", 0}},
		"abort":     {{"deploy --pause", "before verify", 0}, {"abort", "failure always", 0}, {"abort", "", 0}, {"wait", "", 3}},
		"re-run":    {{"deploy --no-wait", "before always", 0}, {"deploy", "verify success always", 0}},
		"refused":   {{"deploy --dry-run", "", 0}, {"deploy --container db --image x:1", "", 2}, {"deploy --service absent", "failure always", 1}},
	} {
		scene(t, name, func(w *simtest.World) {
			w.Add(pausedGroup, "web")
			config(w, web, "before: [{shell: before}]", "verify: [{shell: verify}]", allAfters)
			for _, c := range commands {
				w.ForgetSteps()
				w.Run(c.line).Exits(c.code)
				w.Ran(strings.Fields(c.scripts)...)
			}
		})
	}
}

func TestSignalsAndSteps(t *testing.T) {
	scene(t, "a signal ends verify, reverts, and is reported", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, "verify: [{shell: hang}]", allAfters)
		signal := time.Now().Add(5 * time.Minute)
		w.Start("deploy").After(time.Until(signal)).Interrupt().Wait().Exits(3)
		w.InOrder(signal, truth(w, "web").Last().CreatedAt, signal.Add(2*time.Second))
		w.Ran("hang", "failure", "always")
	})
	scene(t, "a second signal ends the after steps", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, "before: [{shell: hang}]", "after: [{shell: hang on, when: always}, {shell: never, when: always}]")
		end := w.Start("deploy").After(time.Minute).Interrupt().After(time.Minute).Abandon().Wait().Exits(1)
		w.Ran("hang", "hang on")
		equal(w, end.At.Sub(end.Began), 2*time.Minute)
	})
}
