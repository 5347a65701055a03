package fleets

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestRollbackOfASet(t *testing.T) {
	scene(t, "dependants first, and only once", func(w *simtest.World) {
		chain(w)
		w.Run("deploy").Exits(0)
		w.Run("rollback --dry-run").Exits(0)
		serve(w, "db=2 api=2 web=2 side=2")
		w.Run("rollback").Exits(0).Outcomes("db=released api=released web=released side=released")
		serve(w, "db=1 api=1 web=1 side=1")
		w.InOrder(undoneAt(w, "web"), truth(w, "web").Last().ServingAt, undoneAt(w, "api"), releaseOf(w, "api").RestoredAt, undoneAt(w, "db"))
		w.Run("rollback").Exits(0).Outcomes("db=unchanged api=unchanged web=unchanged side=unchanged")
	})
	for name, flags := range map[string]string{"skipped": "--skip-unchanged", "not selected": "--service api --service web", "released as they were": ""} {
		scene(t, "leaves alone those "+name, func(w *simtest.World) {
			chain(w)
			w.Run("deploy").Exits(0)
			w.Run("deploy --var api=3 --var web=3 " + flags).Exits(0)
			w.Run("rollback").Exits(0).Outcomes("db=unchanged api=released web=released side=unchanged")
			serve(w, "db=2 api=2 web=2 side=2")
			w.Run("rollback").Exits(0).Outcomes("db=unchanged api=unchanged web=unchanged side=unchanged")
			w.Run("rollback --again").Exits(0)
			serve(w, "db=1 api=1 web=1 side=1")
		})
	}
	scene(t, "a member that was never released", func(w *simtest.World) {
		chain(w)
		w.Run("deploy --service web").Exits(0)
		w.Run("rollback").Exits(0).Outcomes("db=unchanged api=unchanged web=released side=unchanged")
	})
	scene(t, "a release that was reverted is already undone", func(w *simtest.World) {
		chain(w)
		w.Run("deploy").Exits(0)
		w.Run("deploy --var db=3 --var api=crash --var web=3 --var side=3").Exits(3)
		w.Run("rollback").Exits(0).Outcomes("db=unchanged api=unchanged web=unchanged side=unchanged")
		serve(w, "db=2 api=2 web=2 side=2")
	})
	for _, command := range []string{"rollback", "rollback --again"} {
		scene(t, command+" finishes a release that was reverted in part", func(w *simtest.World) {
			chain(w, "on_failure: revert-failed")
			w.Run("deploy").Exits(0)
			w.Run("deploy --var db=3 --var api=crash --var web=3 --var side=3").Exits(3)
			w.Run(command).Exits(0).Outcomes("db=released api=unchanged web=unchanged side=released")
			serve(w, "db=2 api=2 web=2 side=2")
		})
	}
	scene(t, "a release that took two runs is one", func(w *simtest.World) {
		chain(w, "before: [{shell: migrate}]")
		w.Start("deploy --on-interrupt detach").After(2 * time.Minute).Interrupt().Wait().Exits(4).Outcomes("db=released api=needs-attention web=not-started side=released")
		w.Run("deploy").Exits(0)
		equal(w, len(w.Cloud.Revisions("api")), 2)
		w.Run("rollback").Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
	})
	scene(t, "every target is checked first", func(w *simtest.World) {
		chain(w)
		w.Run("deploy").Exits(0)
		w.Service("db").ForgetHistory()
		w.Cloud.Deny("ecs:DescribeTaskDefinition")
		w.Run("rollback").Exits(1)
		serve(w, "db=2 api=2 web=2 side=2")
	})
	scene(t, "it does not guess at another tool's releases", func(w *simtest.World) {
		chain(w)
		for _, name := range []string{"db", "web"} {
			time.Sleep(time.Hour)
			w.Service(name).Release(w.Cloud.Register(sim.Definition{Family: name, Image: "shop/" + name + ":theirs"}))
		}
		w.Holds(w.Run("rollback").Exits(1).Result().Reason, "cannot tell whether the last release changed db", "--service")
		w.Run("rollback --service web").Exits(0)
		serve(w, "db=theirs web=1")
	})
	scene(t, "from the tags alone", func(w *simtest.World) {
		w.Add(rolling, "api", "web")
		config(w, simtest.Services("api", "web"))
		w.Cloud.Deny("ecs:ListServiceDeployments")
		w.Run("deploy").Exits(0)
		w.Run("rollback").Exits(0)
		serve(w, "api=1 web=1")
	})
}
