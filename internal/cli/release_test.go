package cli_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

const deployWeb = "deploy --cluster shop --service web --template web.json"

func TestEachOutcomeHasItsExitCodeAndOneObject(t *testing.T) {
	for _, c := range []struct {
		outcome deploy.Outcome
		code    int
		flags   string
	}{
		{deploy.Released, 0, ""},
		{deploy.Started, 0, "--no-wait"},
		{deploy.NotStarted, 1, "--service gone"},
		{deploy.Invalid, 2, "--no-such-flag"},
		{deploy.Invalid, 2, "--timeout soon"},
		{deploy.Invalid, 2, "--image shop/web:"},
		{deploy.Reverted, 3, "--var TAG=crash"},
		{deploy.NeedsAttention, 4, "--var TAG=crash --no-rollback"},
		{deploy.Superseded, 5, "--var TAG=slow"},
	} {
		t.Run(string(c.outcome)+c.flags, func(t *testing.T) {
			inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
				if c.outcome == deploy.Superseded {
					rival := w.Cloud.Register(sim.Definition{Family: "rival"})
					w.Cloud.After(time.Minute, func() { _, _ = w.Web.Deploy(rival) })
				}
				result := simtest.Decode[step.Result](w.Run(deployWeb + " " + c.flags + " --output json").Exits(c.code))
				if result.Outcome != c.outcome || (result.Reason == "") != (c.code == 0) || result.Services == nil || result.Steps == nil {
					w.Errorf("got %+v", result)
				}
			})
		})
	}
}

func TestABadTemplateExits2WithoutCredentialsOrRegion(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.File("web.json", "{\n\"famly\": \"web\"}")
		w.Env.AWS = new(w.Cloud.Config())
		w.Env.AWS.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{}, errors.New("none")
		})
		w.Holds(w.Run(deployWeb).Exits(2).Stderr, "web.json:2:1: ", `"family"`)
		w.Env.AWS.Region = ""
		w.Holds(w.Run(deployWeb).Exits(2).Stderr, "web.json:2:1: ", "no AWS region")
	})
}

func TestTheResultGoesToStandardOutputAndProgressToStandardError(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		out := w.Run(deployWeb + " --var TAG=crash").Exits(3)
		w.Holds(out.Stderr, " shop/web ", sim.DefaultAccount, " task failed ", " reverting ")
		w.Holds(out.Stdout, " reverted ", "web:1", "exited with code 1", "(exit 3)\n")
		if strings.Count(out.Stdout, "\n") != 1 {
			w.Errorf("standard output has more than the result:\n%s", out.Stdout)
		}
	})
}

func TestARefusalSaysWhyAndWhatToRunInstead(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:2"}))
		out := w.Run("abort --cluster shop --service web").Exits(1)
		w.Holds(out.Stderr, " error ")
		w.Holds(out.Stdout, " not-started ", "(exit 1)\n", " next           ecsdeploy rollback ")
	})
}

func TestDryRunsWriteNothing(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\ntemplate: web.json\nbefore: [{shell: ./migrate}]")
		w.File("tf.json", `{"token": {"sensitive": true, "type": "string", "value": "hunter2"}}`)
		w.File("web.json", strings.Replace(webTemplate, `"memory": 512`, `"memory": 512, "environment": {"TOKEN": "${sensitive:token}"}`, 1))
		out := w.Run("deploy --dry-run --var-file tf.json").Exits(0)
		w.Holds(out.Stdout, "- containerDefinitions[app].image: shop/web:1\n+ containerDefinitions[app].image: shop/web:2\n", "[TOKEN]: ***", "./migrate")
		out.NeverSays("hunter2")
		plan := w.Run("deploy --dry-run --var-file tf.json --output json").Exits(0).NeverSays("hunter2").Has("outcome", "dry-run")
		w.Expect(plan.Field("services.0.changes.0") != nil, "no change is in %s", plan.Stdout)

		w.Web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:2"}))
		w.Holds(w.Run("restart --dry-run").Exits(0).Stdout, "web:2")
		w.Holds(w.Run("rollback --dry-run").Exits(0).Stdout, "web:1")
		for _, command := range []string{"register", "promote", "abort"} {
			w.Holds(w.Run("ECSDEPLOY_DRY_RUN=true "+command).Exits(2).Stderr, "has no dry run")
		}
		wroteNothing(w)
	})
}

func TestSwitchesThatExistOnlyAsFlagsAreNotInherited(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:2"}))
		w.Web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:3"}))
		for range 2 {
			w.Run("ECSDEPLOY_AGAIN=true rollback --cluster shop --service web").Exits(0)
			serves(w, "web:2")
		}
		w.Run("rollback --cluster shop --service web --again").Exits(0)
		serves(w, "web:1")
	})
}

func TestRegisterLeavesTheServiceToALaterDeploy(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "worker"})
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: [web, worker]\ntemplate: web.json")
		arn := w.Run("register").Exits(0).Stdout
		if arn != w.Cloud.ARN("web:2")+"\n" || len(w.Cloud.Revisions("web")) != 2 || w.Web.Truth().InFlight {
			w.Errorf("got %q", arn)
		}
		w.Run("deploy --revision " + arn).Exits(0)
		serves(w, "web:2")
	})
}

func TestOneServicesRevisionIsNotTakenForAnothers(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "worker"})
		w.Web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:2"}))
		w.Holds(w.Run("render --cluster shop --service web --service worker --base current").Exits(2).Stderr, "--service: web, worker")

		w.File("ecsdeploy.yaml", "cluster: shop\nbase: current\nservices: [{name: web}, {name: worker}]")
		w.Holds(w.Run("rollback --to web:1").Exits(2).Stderr, "--service: web, worker")
		wroteNothing(w)
		w.Run("rollback --to web:1 --service web").Exits(0)
		serves(w, "web:1")
	})
}

func TestStepsRunInTheConfigsDirectoryOrWithTheAppContainer(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.File("ecsdeploy.yaml", "before: [{task: {command: [echo, migrated]}}]\nverify: [{shell: 'curl ${URL}'}]")
		w.Holds(w.Run("URL=here "+deployWeb).Exits(0).Stderr, "task echo migrated passed", "| output of curl ${URL}\n")
		ran := w.Steps()
		if len(ran) != 1 || ran[0].Script != "curl ${URL}" || ran[0].Dir != w.Env.Dir || !slices.Contains(ran[0].Env, "URL=here") {
			w.Errorf("ran %+v", ran)
		}
	})
}

func TestHooksAndBuildReachCodeDeploy(t *testing.T) {
	inShop(t, sim.ServiceSpec{CodeDeploy: &sim.GroupSpec{PauseMinutes: 60}}, func(w *simtest.World) {
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\ntemplate: web.json\nhooks: {before_allow_traffic: check-web}")
		w.Run("GIT_COMMIT=c0ffee1 BUILD_URL=https://ci.example.com/job/7/ deploy --pause --deployment-config CodeDeployDefault.ECSAllAtOnce").Exits(0)
		var sent string
		for _, call := range w.Cloud.Calls() {
			if call.Service == "codedeploy" && call.Write {
				sent += call.Input
			}
		}
		w.Holds(sent, "BeforeAllowTraffic", "check-web", "c0ffee1", "ci.example.com/job/7/", "ECSAllAtOnce")
		serves(w, "web:1")
		w.Run("promote --deployment " + w.Web.Truth().Last().ID).Exits(0)
		serves(w, "web:2")
	})
}

func TestGitHubGetsOutputsAnnotationsAndASummary(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		outputs, summary := w.File("outputs", ""), w.File("summary", "")
		w.Env.Environ = []string{
			"GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + outputs, "GITHUB_STEP_SUMMARY=" + summary, "GITHUB_WORKSPACE=" + w.Env.Dir,
			"GITHUB_SHA=c0ffee1", "GITHUB_SERVER_URL=https://git.example.com", "GITHUB_REPOSITORY=shop/web", "GITHUB_RUN_ID=7",
		}
		out := w.Run(deployWeb + " --var TAG=crash --set-env A=````<b>").Exits(3)
		w.Holds(out.Stderr, "\n::group::", "\n::endgroup::\n", "\n::error::web: reverted: ")
		w.Holds(w.Read("outputs"), "outcome=reverted\n", "revision="+w.Cloud.ARN("web:2")+"\n", "serving="+w.Cloud.ARN("web:1")+"\n", "deployment=ecs-svc/")
		w.Holds(w.Read("summary"), "### ecsdeploy deploy: reverted", "exited with code 1", "variables: +A\n", "-> shop/web:crash")
		i := slices.IndexFunc(w.Cloud.Calls(), func(call sim.Call) bool { return call.Op == "RegisterTaskDefinition" })
		w.Holds(w.Cloud.Calls()[i].Input, "c0ffee1", "https://git.example.com/shop/web/actions/runs/7")

		w.File("web.json", "{\n\"famly\": \"web\"}")
		w.Holds(w.Run(deployWeb).Exits(2).Stderr, "::error file=web.json,line=2,col=1::")
		w.Holds(w.Read("outputs"), "outcome=invalid\n")
	})
}

func TestAStuckLogDoesNotDelayARevert(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		reader, writer := io.Pipe()
		defer reader.Close()
		w.Env.Stderr = writer
		w.Holds(w.Run(deployWeb+" --var TAG=crash").Exits(3).Stdout, "reverted")
		serves(w, "web:1")
	})
}

func TestARefusalOfSomeServicesNamesThem(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "api", CodeDeploy: &sim.GroupSpec{}})
		w.File("ecsdeploy.yaml", "cluster: shop\nbase: current\nservices: [{name: web}, {name: api}]")
		w.Holds(w.Run("deploy --hotswap").Exits(2).Stderr, " api: --hotswap is for rolling services")
		w.Holds(w.Run("deploy --no-wait --pause").Exits(2).Stderr, "  --no-wait returns before")
	})
}
