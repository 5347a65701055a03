package scenarios

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/notify/notifytest"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// onGitHub has each job write a summary and outputs, and gives what they hold.
func onGitHub(w *simtest.World) func() string {
	w.Env.Environ = append(w.Env.Environ, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+w.File("summary", ""), "GITHUB_OUTPUT="+w.File("summary", ""))
	return func() string { return w.Read("summary") }
}

func TestASecretFromAnySourceReachesNoOutput(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		const inCrashLog = "connection refused"
		leak := "rejected " + server.SlackURL() + " " + notifytest.Key + " postgres://shop:planted-in-url@db"
		for _, source := range []string{"in-job", "by-env", "in-var", "in-vars", "in-set-env", "in-config", "in-output", "in-dotenv"} {
			leak += " planted-" + source
		}
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Env.Environ = append(w.Env.Environ, "UNUSED_TOKEN=planted-in-job", "API_TOKEN=planted-by-env", "DB_TOKEN="+inCrashLog, "REGION_TOKEN=us-east-1", "PROJECT_KEY=shop/web")
		w.Env.Shell = func(_ context.Context, command step.Command, output io.Writer) (int, error) {
			fmt.Fprintln(output, leak)
			return strings.Count(command.Script, "fail"), nil
		}
		w.File("outputs.json", `{"dsn": {"sensitive": true, "type": "string", "value": "planted-in-output"}}`)
		w.File("job.env", "SMTP_PASSWORD=planted-in-dotenv\n")
		w.AddToApp(`"environment": {"A": "${env:API_TOKEN}", "B": "${MY_SECRET}", "C": "${DB_PASSWORD}", "S": "${sensitive:dsn}", "D": "postgres://shop:planted-in-url@db"}`)
		w.Config(notifyAll, "var_file: [outputs.json, job.env]", "vars: {DB_PASSWORD: planted-in-vars}", "set_env: {SIGNING_KEY: planted-in-config}", "before: [{shell: prints}]")
		summary := onGitHub(w)

		var printed strings.Builder
		run := func(code int, line string) (stdout string) {
			for _, output := range []string{"text", "json"} {
				ended := w.Run(strings.Replace(line, " ", " --debug --output "+output+" ", 1)).Exits(code)
				stdout = ended.Stdout
				printed.WriteString(ended.Stdout + ended.Stderr)
				w.Settle()
			}
			return stdout
		}
		const values = " --template web.json --var MY_SECRET=planted-in-var --set-env PAYMENTS_KEY=planted-in-set-env --image shop/web:"
		w.Holds(run(0, "diff"+values+"2"), "PAYMENTS_KEY", "postgres://shop:***@db", "shop/web:2")
		run(0, "deploy --dry-run"+values+"2")
		run(0, "deploy"+values+"2")
		w.Holds(run(3, "deploy"+values+"3-crash"), "cannot open the database: ***", "arn:aws:ecs:us-east-1:", `"shop/web:2"`)
		w.Config(w.Read("ecsdeploy.yaml"), "watch: 2m", "monitor: [{shell: fail}]")
		w.Holds(run(3, "deploy"+values+"4"), "rejected ***")
		run(0, "rollback --to web:1 --hold --reason planted-in-job")
		run(0, "status ")
		run(0, "history ")

		var stored string
		for _, call := range w.Cloud.Calls() {
			if call.Op == "PutParameter" {
				stored += call.Input
			}
		}
		for place, text := range map[string]string{
			"the terminal": printed.String(), "the summary": summary(), "the journal": stored,
			"Slack": fmt.Sprint(server.Slack()), "the webhook": fmt.Sprint(server.Webhook()), "New Relic": fmt.Sprint(server.NewRelic()),
		} {
			w.Expect(strings.Contains(text, "***"), "nothing reached %s", place)
			for _, secret := range []string{"planted-", inCrashLog, server.SlackURL(), notifytest.Key} {
				before, after, found := strings.Cut(text, secret)
				w.Expect(!found, "%s got: %s%s%.40s", place, before[max(0, len(before)-200):], secret, after)
			}
		}
		w.Run("render"+values+"2").Exits(0).Prints("planted-by-env", "planted-in-url")
		w.Run("diff --show-values"+values+"2").Exits(0).Prints("planted-by-env", "planted-in-url", "planted-in-set-env")
	})
}

func TestTheSummaryNamesVariablesAndShowsNoValue(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		summary := onGitHub(w)
		w.Deploy("2", "--set-env GREETING=good-morning --dry-run").Exits(0).Prints("good-morning")
		w.Deploy("2", "--set-env GREETING=good-morning").Released("2")
		w.Holds(summary(), "+GREETING", "shop/web:1 -> shop/web:2")
		w.Lacks(summary(), "good-morning")
	})
}
