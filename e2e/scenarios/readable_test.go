package scenarios

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// withSidecars puts two essential containers in front of the app, of which one is no well-known sidecar.
func withSidecars(w *simtest.World) {
	w.Edit(`"containerDefinitions": [`, `"containerDefinitions": [
		{"name": "agent", "image": "public.ecr.aws/datadog/agent:7"}, {"name": "auth", "image": "shop/auth-proxy:3"},`)
	w.Config("container: app\n")
}

// withSidecarsLast leaves the app where the simulator's truth looks for it.
func withSidecarsLast(w *simtest.World) {
	w.Edit("}]\n}", `}, {"name": "agent", "image": "public.ecr.aws/datadog/agent:7"}, {"name": "auth", "image": "shop/auth-proxy:3"}]}`)
	w.Config("container: app\n")
}

// onTerminal runs a line whose standard output is a terminal, and checks that it fits.
func onTerminal(w *simtest.World, width int, line string) *simtest.Ending {
	w.Helper()
	e := w.Run("NO_COLOR=1 "+line+" --output text", func(env *cli.Env) { env.Terminal = cli.Terminal{Stdout: true, Width: width} }).Exits(0)
	for line := range strings.SplitSeq(e.Stdout, "\n") {
		w.Expect(utf8.RuneCountInString(line) <= width, "this is over %d columns: %s", width, line)
	}
	return e
}

func TestTablesShowTheAppAndFitTheTerminal(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.CodeDeploy), []simtest.Scenario{
		{Name: "long names", Then: func(w *simtest.World) {
			withSidecars(w)
			w.File("web.json", strings.Replace(w.Read("web.json"), `"web"`, `"production-eu-west-1-storefront-web-application"`, 1))
			const commit = "0123456789abcdef0123456789abcdef01234567"
			image := "123456789012.dkr.ecr.us-east-1.amazonaws.com/platform/storefront/web-application:"
			w.Run("deploy --template web.json --commit " + commit + " --image " + image + commit).Exits(0)
			w.Run("deploy --template web.json --image " + image + "crash").Exits(3)
			for _, line := range []string{"history", "status --all"} {
				const revision = "production-eu-west-1-storefront-web-application:1"
				w.Run(line+" --output text").Exits(0).Prints("platform/storefront/web-application:0123456789ab", revision).NeverSays("datadog", "auth-proxy", "dkr.ecr")
				onTerminal(w, 80, line).Prints(revision).NeverSays("IMAGE")
				onTerminal(w, 160, line).Prints(revision, "IMAGE")
			}
			onTerminal(w, 100, "history").Prints("TIME", "reverted", "exited with code 1")
			w.Run("status").Has("services.0.appImage", image+commit).Has("services.0.image", "public.ecr.aws/datadog/agent:7, shop/auth-proxy:3, "+image+commit)
		}},
	})
}

func TestLookingWithTheWrongAccountsCredentialsWarns(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "once for a fleet", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.Config("account: '999999999999'\n")
			for _, line := range []string{"status", "status --all", "history", "diff"} {
				said := w.Run(line).Exits(0).Stderr
				w.Expect(strings.Count(said, "the config names account 999999999999") == 1, "%s said: %s", line, said)
			}
		}},
	})
}

func TestRunServingNeedsNoneOfTheTemplatesVariables(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "unset TAG", Then: func(w *simtest.World) {
			w.Config("cluster: shop\nservice: web\ntemplate: web.json\nimage: shop/web:${TAG}\nvar_file: missing.env\n")
			w.Run("run -- echo").Exits(125)
			w.Run("run --output json --serving -- echo").Exits(0).Has("revision", w.Cloud.ARN("web:1"))
			w.Run("run --serving --image shop/web:2 -- echo").Exits(125).Says("takes no flag")
		}},
	})
}

func TestInitWritesAFleetsConfig(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", CodeDeploy: &sim.GroupSpec{}})
		worker := w.Cloud.AddService(sim.ServiceSpec{Name: "worker"})
		const both = "init --cluster shop --service web --service worker"
		w.Run(both + " --template one.json").Exits(2).Says("fits only one service")
		w.Run(both + " --service gone").Exits(1)
		w.Run(both).Exits(0).Prints("taskdef-web.json", "taskdef-worker.json")
		w.Run("diff --exit-code").Exits(0).Prints("shop/web: no change", "shop/worker: no change")

		suggestions := regexp.MustCompile(`(?m)^( *)# ([a-z_]+:|  - )`)
		w.File("ecsdeploy.yaml", suggestions.ReplaceAllString(w.Read("ecsdeploy.yaml"), "$1$2"))
		w.Run("deploy --var TAG=2").Exits(0)
		w.Expect(simtest.ServingTag(worker.Truth()) == "2", "the worker has %s", simtest.TasksOf(worker.Truth()))
	})
}

func TestTheLogLeavesOutWhatIsRoutine(t *testing.T) {
	routine := []string{"has started", "has stopped", "registered 1 targets", "draining connections"}
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "events and sidecars", Then: func(w *simtest.World) {
			withSidecarsLast(w)
			w.Deploy("2", "--until finished").Released("2").Says("image shop/web:2\n").NeverSays(routine...).NeverSays("steady state", "STEADY_STATE")
			log := w.Deploy("3", "--until finished --debug").Released("3").Says(routine...).Stderr
			w.Expect(!strings.Contains(log, "datadog"), "the log names a sidecar's image")
			w.Run("rollback").Released("2").Says("image shop/web:2,")
		}},
		{Name: "but not what tells of trouble", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Deploy("2-unhealthy").RevertedTo("1").Says("is unhealthy in")
		}},
	})
}

func TestImagesWithNoDigestShareOneWarning(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "two sidecars", Then: func(w *simtest.World) {
			withSidecarsLast(w)
			w.Release("2", "3")
			w.Cloud.Deny("ecs:DescribeServiceRevisions", "ecs:DescribeTasks")
			w.Run("rollback --to web:2").Released("2").WarnsOnce("no digest is on record").Warns("datadog/agent:7, shop/auth-proxy:3")
		}},
	})
}

// withFireLens sends the app's log through a router, to the output with these options.
func withFireLens(w *simtest.World, options string) {
	app, _, _ := strings.Cut(simtest.Template, `"logConfiguration"`)
	w.File("web.json", app+`"logConfiguration": {"logDriver": "awsfirelens", "options": {`+options+`}}},
		{"name": "router", "image": "aws-for-fluent-bit:2", "firelensConfiguration": {"type": "fluentbit"}}]}`)
	w.Config("container: app\n")
}

func TestALogThatGoesThroughFireLens(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "is read in CloudWatch, under the printed policy", Then: func(w *simtest.World) {
			withFireLens(w, `"Name": "cloudwatch_logs", "region": "us-east-1", "log_group_name": "/routed", "log_stream_prefix": "web-"`)
			w.Must(w.Cloud.Enforce(w.Run("iam-policy --template web.json").Exits(0).Stdout))
			w.Deploy("2-crash").RevertedTo("1").Because("log of app: panic").NeverSays("container_id", "goes to")
		}},
		{Name: "is said to be elsewhere", Then: func(w *simtest.World) {
			const elsewhere = "the log of app goes to FireLens's datadog output, host logs.example"
			withFireLens(w, `"Name": "datadog", "Host": "logs.example", "apikey": "hunter2"`)
			w.Deploy("2-crash").RevertedTo("1").Because(elsewhere).NeverSays("hunter2")
			w.Run("run --cluster shop --service web --output text --template web.json --image shop/web:2 -- echo").Exits(0).Says(elsewhere)
			w.Deploy("3-crash", "--no-rollback").NeedsAttention()
			w.Run("status --output text").Prints(elsewhere)
		}},
	})
}

func TestAFleetsSmokeTestDoesNotVouchForAWorker(t *testing.T) {
	const unchecked = "nothing checks these tasks' health"
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddFleet(sim.ServiceSpec{}, "api")
		w.AddFleet(sim.ServiceSpec{NoLoadBalancer: true}, "worker", "mailer, verify: [{shell: own}]", "indexer")
		w.Config("verify: [{shell: smoke}, {shell: named, service: indexer}]\n")
		ended := w.Run("deploy").Exits(0)
		ended.Of("worker").Warns(unchecked)
		for _, checked := range []string{"api", "mailer", "indexer"} {
			ended.Of(checked).WarnsOfNothing()
		}
		w.Run("deploy --service worker").Exits(0).Warns(unchecked)
	})
}
