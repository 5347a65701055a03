package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const pipeline = "arn:aws:sts::123456789012:assumed-role/deployer/pipeline"

func TestHistoryExplains(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "a revert keeps its cause", Then: func(w *simtest.World) {
			w.Deploy("2-crash", "--commit c0ffee2 --build-url https://ci.example/job/shop/17/").Exits(3)
			w.Settle()
			w.Run("history --output text").Prints("c0ffee2", " 17 ", "deployer/pipeline", "reverted", "exited with code 1")
		}},
		{Name: "also after AWS called the release a success", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Config("verify: [{shell: fail}]")
			w.Deploy("2").RevertedTo("1")
			w.Run("history").Has("services.0.releases.0.kind", "revert").Has("services.0.releases.1.outcome", "reverted").
				Has("services.0.releases.1.reason", `verify step "fail" failed: exited with code 1`)
		}},
		{Name: "a rollback is a row of its own, however it went back", Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			time.Sleep(time.Minute)
			w.Run("rollback --reason checkout-fails").Released("1")
			e := w.Run("history").Has("services.0.releases.1.kind", "release").Has("services.0.releases.1.by", pipeline)
			for field, want := range map[string]any{"kind": "rollback", "reason": "checkout-fails", "by": pipeline, "revision": w.Cloud.ARN("web:1"), "serving": true} {
				e.Has("services.0.releases.0."+field, want)
			}
			onTerminal(w, 80, "history").Prints("rollback, served", "checkout-fails")
		}},
		{Name: "without the journal it says what it lacks", On: simtest.On(simtest.Rolling), Then: func(w *simtest.World) {
			w.Release("2")
			w.Cloud.Deny("ssm:*")
			w.Run("history").Exits(0).Says("the journal could not be read").Has("services.0.releases.0.by", pipeline)
		}},
		{Name: "the loser of a race names the rival", On: simtest.On(simtest.Rolling, simtest.ECSBlueGreen), Then: func(w *simtest.World) {
			loser := w.StartDeploy("2").After(10 * time.Second)
			w.Deploy("3", "--commit c0ffee3 --build-url https://ci.example/18").Released("3")
			loser.Wait().Superseded().Because("web:3 was registered by deployer/pipeline, from commit c0ffee3, in build https://ci.example/18")
		}},
	})
}

func TestWhatAReleaseChanges(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "deploy names the variables, and not their values", Then: func(w *simtest.World) {
			w.Cloud.PutParameter("/shop/DB_HOST", "wrong.example")
			w.Deploy("2", "--ssm-path /shop").Released("2").Says("changes", "image shop/web:1 -> shop/web:2", "+DB_HOST").NeverSays("wrong.example")
		}},
		{Name: "diff compares two releases, old to new, with no template", Then: func(w *simtest.World) {
			w.Deploy("2", "--commit abcd1234").Released("2")
			w.Release("3")
			w.Config("template: gone.json", "image: ${UNSET}")
			w.Run("diff --from web:1 --to abcd --output text").Exits(0).Prints("from web:1 to web:2", "- containerDefinitions[app].image: shop/web:1", "+ containerDefinitions[app].image: shop/web:2")
			w.Run("diff --from abcd").Has("services.0.to", w.Cloud.ARN("web:3"))
			w.Run("diff --from ffff").Exits(1).Says("no commit")
			w.Run("diff --from web:1 --image x").Exits(2)
		}},
	})
}

func TestRollbackToANamedTarget(t *testing.T) {
	atTerminal := func(answer string) func(*cli.Env) {
		return func(env *cli.Env) {
			env.Terminal.Stdin, env.Terminal.Stderr, env.Stdin = true, true, strings.NewReader(answer)
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "takes a commit", Then: func(w *simtest.World) {
			w.Deploy("2", "--commit abcd1234").Released("2")
			w.Release("3", "4")
			w.Run("rollback --to ffff").Invalid().Because("no commit")
			w.Run("rollback --to abcd12", atTerminal("")).Released("2").WarnsOfNothing()
		}},
		{Name: "warns of one that never served, and asks at a terminal", Then: func(w *simtest.World) {
			w.Register("theirs")
			w.Run("rollback --to web:2", atTerminal("n\n")).NotStarted().WritesNothing().Says("[y/N]")
			w.Run("rollback --to web:2 --dry-run").Exits(0).Prints("not known to have served")
			w.Run("rollback --to web:2").Released("theirs").WarnsOnce("not known to have served this service")
		}},
		{Name: "warns of one that failed", Then: func(w *simtest.World) {
			w.Release("2-crash")
			w.Run("rollback --to web:2", atTerminal("\n")).NotStarted().Because("never served", "rolled back")
		}},
		{Name: "with nothing to undo, gives the command that goes further", Then: func(w *simtest.World) {
			w.Release("2", "3-crash")
			w.Run("rollback --output text").Exits(0).Prints("web:2 serves", "web:3, is already undone", "reverted", "service/shop/web --again\n")
			w.Run("rollback").Unchanged("2").FollowAdvice().Released("1")
		}},
	})
}
