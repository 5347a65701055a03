package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/notify/notifytest"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const notifyAll = `notify:
  - slack: ${env:SLACK}
  - {webhook: "${env:HOOK}", when: failure}
  - newrelic: {entity: ` + notifytest.Entity + `, key: "${env:KEY}", url: "${env:NERDGRAPH}"}
`

// withMessages gives a test web on web:1, and a server that stands in for all three destinations.
func withMessages(t *testing.T, test func(*simtest.World, *notifytest.Server)) {
	t.Parallel()
	server := notifytest.New(t)
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.Env.Environ = append(w.Env.Environ,
			"SLACK="+server.SlackURL()+"\n", "HOOK="+server.WebhookURL(), "KEY="+notifytest.Key, "NERDGRAPH="+server.NewRelicURL())
		test(w, server)
	})
}

func messageHolds(w *simtest.World, message any, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if text := fmt.Sprintf("%+v", message); !strings.Contains(text, part) {
			w.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func messageCounts(w *simtest.World, server *notifytest.Server, want string) {
	w.Helper()
	if got := fmt.Sprint(len(server.Slack()), len(server.Webhook()), len(server.NewRelic())); got != want {
		w.Fatalf("Slack, the webhook and New Relic got %s messages, want %s", got, want)
	}
}

func TestAMessageTellsOfAReleaseAFailureAndARollback(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config(notifyAll + "environments: {prod: {}}\n")
		w.Deploy("2", "--env prod --commit c0ffee2 --build-url https://ci.example/2 --debug").Released("2").NeverSays(server.URL, notifytest.Key)
		messageCounts(w, server, "1 0 1")
		messageHolds(w, server.Slack()[0], "released", "`web` in `prod`", "shop/web:2", "c0ffee2", "<https://ci.example/2>", "deployer/pipeline")
		messageHolds(w, server.NewRelic()[0], "Version:shop/web:2", "Commit:c0ffee2", "DeepLink:https://ci.example/2", "User:deployer/pipeline")

		w.Deploy("3", "--env prod").Released("3")
		w.Run("GIT_COMMIT=other rollback --env prod").Released("2")
		messageHolds(w, server.Slack()[2], "rolled back", "shop/web:2", "c0ffee2")

		w.Deploy("4-crash", "--env prod").RevertedTo("2")
		messageCounts(w, server, "4 1 4")
		messageHolds(w, server.Slack()[3], "reverted", "exited with code 1", "panic")
		messageHolds(w, server.Webhook()[0], "outcome:reverted", "exitCode:3", "environment:prod", "images:[shop/web:4-crash]", "account:123456789012", "service:web")

		w.Settle()
		w.Run("rollback --env prod").Unchanged("2")
		w.Deploy("5", "--env prod --dry-run").Exits(0)
		messageCounts(w, server, "4 1 4")
	})
}

func TestAFleetSendsOneMessageAndMarksNothingThatDidNotChange(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddFleet(sim.ServiceSpec{}, "api", "worker")
		w.Config(notifyAll + "before: [{shell: fail}]\n")
		w.Run("deploy").Exits(1)
		messageCounts(w, server, "1 1 0")
		messageHolds(w, server.Slack()[0], "not started", "`api, worker`", "shop/api:2, shop/worker:2")
	})
}

func TestAFailedPostOnlyWarnsAndASecondSignalStillSends(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config(notifyAll + "  - slack: " + server.SlackURL() + "hunter2\n")
		w.Deploy("2").Released("2").Says("the message to Slack failed: HTTP 404: channel_not_found").NeverSays("hunter2")

		w.Cloud.Inject(sim.Fault{Op: "GetCallerIdentity", Kind: sim.Hang})
		job := w.StartDeploy("3").After(20 * time.Second).Interrupt().After(time.Second)
		abandoned := time.Now()
		job.Abandon().Wait().Exits(4).EndsWithin(2*time.Second, abandoned)
		messageHolds(w, server.Slack()[1], "needs attention", "next: ecsdeploy")
	})
}

func TestAnUnsetURLStopsOnlyARelease(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Release("2")
		w.Config(notifyAll + "  - webhook: ${env:OTHER}\n")
		w.Deploy("3").Invalid().Says("ecsdeploy.yaml:5", "OTHER").WritesNothing()
		w.Run("OTHER= restart").Invalid().Says("OTHER")
		w.Run("OTHER=hooks.example/hunter2 restart").Invalid().Says("wants a URL").NeverSays("hunter2")
		for _, line := range []string{"status", "history", "wait", "diff --revision web:1", "restart --dry-run"} {
			w.Run(line).Exits(0).NeverSays("OTHER")
		}
		w.Run("rollback").Released("1").Says("this message will not be sent", "OTHER")
		messageCounts(w, server, "1 0 1")
	})
}

func TestAnAbortIsToldAsAFailureAndAPauseIsNotTold(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{CodeDeploy: &sim.GroupSpec{}}, simtest.Pausing)
		w.Config(notifyAll)
		w.Deploy("2", "--pause --commit c0ffee2").Started()
		messageCounts(w, server, "0 0 0")
		w.Run("abort").Released("1")
		messageCounts(w, server, "1 1 1")
		messageHolds(w, server.Slack()[0], "aborted", "shop/web:1")

		w.Settle()
		w.Deploy("3", "--pause --commit c0ffee3").Started()
		w.Run("promote").Released("3")
		messageCounts(w, server, "2 1 2")
		messageHolds(w, server.Slack()[1], "released", "shop/web:3", "c0ffee3")
	})
}

func TestShellStepsAreToldTheImageAndTheEnvironment(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddFleet(sim.ServiceSpec{}, "api", "worker, after: [{shell: own}]")
		w.Config("after: [{shell: shared}]\nenvironments: {prod: {}}\n")
		told := func(line, want string) {
			w.Helper()
			w.ForgetSteps()
			w.Run(line + " --env prod").Exits(0)
			var got []string
			for _, step := range w.Steps() {
				got = append(got, fmt.Sprintf("%s=%s,%s,%s", step.Script, step.Fact("ENVIRONMENT"), step.Fact("IMAGE"), taskdef.Name(step.Fact("REQUESTED"))))
			}
			w.Expect(strings.Join(got, " ") == want, "%s: the steps were told %s, want %s", line, got, want)
		}
		told("deploy --image shop/all:2", "own=prod,shop/all:2,worker:2 shared=prod,shop/all:2,")
		told("deploy", "own=prod,shop/worker:2,worker:3 shared=prod,,")
		told("rollback", "own=prod,shop/all:2,worker:2 shared=prod,shop/all:2,")
	})
}

func TestEveryWarningReachesTheResultTheSummaryAndTheMessage(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config("notify: [{slack: '${env:SLACK}'}, {webhook: '${env:HOOK}'}]")
		summary := onGitHub(w)
		w.Deploy("2").Released("2").WarnsOfNothing()
		messageHolds(w, server.Slack()[0], ":white_check_mark: *deploy released*")

		w.Run("hold --reason stocktaking").Exits(0)
		w.Config("notify: [{slack: '${env:SLACK}'}, {webhook: '${env:HOOK}'}, {webhook: "+server.URL+"/gone}]", "required_version: '>=0.1'")
		w.AddToApp(`"environment": {"A": "{{ .B }}"}`)
		w.Deploy("3", "--dry-run").Exits(0).Warns("required_version")
		w.File("summary", "")
		ended := w.Deploy("3", "--override-hold").Released("3").WarnsOnce("the message to the webhook failed")
		for _, warning := range []string{"stocktaking", "required_version", "as typed"} {
			ended.WarnsOnce(warning)
			w.Holds(summary(), warning, "the message to the webhook failed")
			messageHolds(w, server.Slack()[len(server.Slack())-1], ":warning: *deploy released, with 3 warnings*", warning)
			messageHolds(w, server.Webhook()[len(server.Webhook())-1]["warnings"], warning)
		}
	})
}

func TestNewRelicMarksWhatServesFromWhenItBeganTo(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config(notifyAll)
		released := w.Deploy("2", "--commit c0ffee2 --watch 5m").Released("2")
		w.Within(10*time.Second, "the marker", released.Began, time.UnixMilli(server.NewRelic()[0].Timestamp))

		w.Deploy("3-crash", "--commit c0ffee3").RevertedTo("2")
		marker := server.NewRelic()[1]
		messageHolds(w, marker, "Version:shop/web:2 ", "Commit:c0ffee2", "shop/web:3-crash failed")
		w.Within(5*time.Second, "the revert", time.UnixMilli(marker.Timestamp), w.Web.Truth().Last().StoppedAt)
	})
}

func TestATemplatesWarningConcernsOnlyItsServices(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.AddService(sim.ServiceSpec{Name: "api"})
		w.AddToApp(`"environment": {"A": "{{ .B }}"}`)
		w.Config("cluster: shop", "services: [{name: web, template: web.json}, {name: api, base: current}]")
		ended := w.Run("deploy --image shop/web:2 --output json").Exits(0)
		messageHolds(w, ended.Field("services.0.warnings"), "as typed")
		ended.Has("services.1.service", "api").Has("services.1.warnings", nil)
	})
}

func TestHoldsAreAnnouncedWithNoConfig(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Release("2")
		w.Env.Environ = append(w.Env.Environ, "ECSDEPLOY_SLACK_URL="+server.SlackURL(), "GITHUB_ACTOR=oncall")
		w.Run(`hold --reason <!channel>sale --debug`).Exits(0).NeverSays(server.URL)
		messageHolds(w, server.Slack()[0], "*held*: `web`", "oncall (deployer/pipeline)", "sale", "to unhold: ecsdeploy unhold")
		w.Expect(!notifytest.Pings(server.Slack()[0]), "the reason pings")
		w.Run("hold --reason shorter --for 1h").Exits(0)
		w.Run("unhold").Exits(0)
		w.Run("unhold").Exits(0)
		messageCounts(w, server, "2 0 0")
		messageHolds(w, server.Slack()[1], "*no longer held*", "was held by oncall")

		w.Run("rollback --hold").Released("1")
		messageHolds(w, server.Slack()[2], "rolled back", "to unhold: ecsdeploy unhold")
		w.Settle()
		w.Run("rollback --hold").Exits(0).Has("outcome", "unchanged")
		messageHolds(w, server.Slack()[3], "held, with nothing to undo", "to unhold: ecsdeploy unhold")

		w.Config(notifyAll + "  - webhook: ${env:HOOK}\n  - slack: ${env:UNSET}\n")
		w.Run("unhold").Exits(0).Says("this message will not be sent")
		messageCounts(w, server, "5 1 0")
		messageHolds(w, server.Webhook()[0], "command:unhold", "person:oncall", "service:web", "account:123456789012")
	})
}

func TestABadSlackURLStopsOnlyARelease(t *testing.T) {
	withMessages(t, func(w *simtest.World, _ *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Run("ECSDEPLOY_SLACK_URL= " + w.DeployLine("2")).Released("2").WarnsOfNothing()
		w.Env.Environ = append(w.Env.Environ, "ECSDEPLOY_SLACK_URL=hooks.example/hunter2")
		w.Deploy("3").Invalid().Says("ECSDEPLOY_SLACK_URL wants a URL").NeverSays("hunter2").WritesNothing()
		for _, line := range []string{"hold --reason hooks.example/hunter2", "unhold", "rollback --hold"} {
			w.Run(line).Exits(0).Says("this message will not be sent").NeverSays("hunter2")
		}
	})
}

func TestTheLogTheSummaryAndSlackTellTheSame(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddFleet(sim.ServiceSpec{}, "api", "worker")
		w.Service("api").SetLoad(sim.Busy)
		w.Env.Environ = append(w.Env.Environ, "ECSDEPLOY_SLACK_URL="+server.SlackURL(), "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+w.File("summary.md", ""))
		log := w.Run("deploy").Exits(0).Stderr
		for _, text := range []string{log, w.Read("summary.md"), server.Slack()[0]} {
			w.Holds(text, "tasks; errors 0.2% (was 0.2%); latency 80 ms (was 80)", "not judged: errors, latency")
		}
		w.Settle()
		w.File("summary.md", "")
		log = w.Run("rollback --service api --hold").Exits(0).Stderr
		for _, text := range []string{log, w.Read("summary.md"), server.Slack()[1]} {
			w.Holds(text, "rolled back", "worker", "--whole-release", "ecsdeploy unhold")
		}
		w.Lacks(w.Read("summary.md"), "`released`", ": released")
		before, _, started := strings.Cut(log, "started")
		w.Expect(started && strings.Contains(before, "worker"), "the sibling is not named before the start:\n%s", log)
	})
}
