package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const twoSchedules = "schedules: [{rule: nightly}, {schedule: jobs/cleanup, template: cleanup.json}]"

// scheduled is a rule that runs web's revision, and a schedule with a family of its own.
type scheduled struct {
	w                *simtest.World
	nightly, cleanup *sim.ScheduledTask
}

func withSchedules(w *simtest.World, nightly string, config ...string) scheduled {
	own := strings.Replace(simtest.Template, `"family": "web"`, `"family": "cleanup"`, 1)
	w.File("cleanup.json", own)
	first := w.Cloud.RegisterJSON(strings.Replace(own, "IMAGE", w.Image("1"), 1))
	w.Config(append(config, twoSchedules)...)
	return scheduled{
		w:       w,
		nightly: w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: nightly, Container: "app"}),
		cleanup: w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "jobs/cleanup", TaskDefinition: first, Disabled: true, StartDate: time.Now().Add(-48 * time.Hour)}),
	}
}

func (s scheduled) run(want string) {
	s.w.Helper()
	got := taskdef.Name(s.nightly.Truth().Runs) + " " + taskdef.Name(s.cleanup.Truth().Runs)
	s.w.Expect(got == want, "the scheduled tasks run %s, want %s", got, want)
}

func TestSchedulesMoveWithTheService(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "once it has passed, and back with no config", On: simtest.EveryController, Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1", "verify: [{shell: smoke}]")
			before := s.nightly.Truth().Settings + s.cleanup.Truth().Settings
			w.DuringSteps(func(string) { s.run("web:1 cleanup:1") })
			w.Must(w.Cloud.Enforce(w.Run("iam-policy --template web.json").Exits(0).Stdout))
			w.Deploy("2", "--dry-run").Exits(0).OnlyReads().Prints("move rule nightly from web:1", "a new revision of cleanup")
			w.Deploy("2").Released("2").Has("schedules.0.name", "nightly").Has("schedules.0.previous", w.Cloud.ARN("web:1")).
				Has("schedules.1.serving", w.Cloud.ARN("cleanup:2")).Says("cleanup:2 for schedule jobs/cleanup, image shop/web:2")
			s.run("web:2 cleanup:2")
			w.Expect(before == s.nightly.Truth().Settings+s.cleanup.Truth().Settings, "their settings have changed")

			w.Config()
			w.Run("rollback --dry-run").Exits(0).OnlyReads().Prints("move rule nightly from web:2 to web:1")
			w.Run("rollback").Released("1")
			s.run("web:1 cleanup:1")
			w.Run("rollback").Unchanged("1")
		}},
		{Name: "never to a release that fails, though they name no revision", Then: func(w *simtest.World) {
			s := withSchedules(w, "web")
			job := w.StartDeploy("2-crash").After(5 * time.Second)
			s.run("web:1 cleanup:1")
			job.Wait().RevertedTo("1").Says("pinned to web:1")
			s.run("web:1 cleanup:1")
		}},
		{Name: "nor to what register or run registers", Then: func(w *simtest.World) {
			s := withSchedules(w, "web")
			w.Run("register --template web.json --image shop/web:2").Exits(0)
			s.run("web:1 cleanup:1")
		}},
		{Name: "one that is missing or denied stops the release", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Deploy("2", "--no-wait").Invalid().Because("--no-wait")
			s.cleanup.Delete()
			w.Deploy("2").NotStarted().WritesNothing().Because("schedule jobs/cleanup does not exist")
			w.Run("check --template web.json --image shop/web:2").Exits(1).Prints("does not exist")
			w.Cloud.Deny("events:*")
			w.Deploy("2").NotStarted().WritesNothing().Because("events:ListTargetsByRule")
		}},
		{Name: "one that cannot move takes the others and the service back", On: simtest.EveryController, Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Cloud.Deny("scheduler:UpdateSchedule")
			w.Deploy("2").RevertedTo("1").Because("jobs/cleanup could not be moved")
			s.run("web:1 cleanup:1")
		}},
		{Name: "a rerun finishes the moves", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.StartDeploy("2").AwaitCall("PutTargets").Kill().Wait()
			s.run("web:2 cleanup:1")
			e := w.Deploy("2", "--skip-unchanged").Exits(0).Serves("2")
			s.run(taskdef.Name(e.Truth.Serving) + " cleanup:2")
			w.Deploy("2", "--skip-unchanged").Unchanged("2")
			w.Run("rollback").Released("1")
			s.run("web:1 cleanup:1")
		}},
		{Name: "a rerun that fails takes back what the killed job moved", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.StartDeploy("2").AwaitCall("PutTargets").Kill().Wait()
			w.Config(twoSchedules, "verify: [{shell: fail}]")
			w.Deploy("2").RevertedTo("1")
			s.run("web:1 cleanup:1")
		}},
		{Name: "an unchanged service still takes a new entry along", Then: func(w *simtest.World) {
			w.Release("2")
			s := withSchedules(w, "web:1")
			w.Deploy("2", "--skip-unchanged").Exits(0).Has("outcome", "released")
			s.run("web:2 cleanup:2")
		}},
		{Name: "promote moves them, and abort moves them back", On: simtest.BlueGreen, Given: simtest.Pausing, Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Deploy("2", "--pause").Started()
			s.run("web:1 cleanup:1")
			w.Config()
			promoted := w.Run("promote").Released("2")
			s.run("web:2 cleanup:2")
			w.Run("abort --deployment " + promoted.Service().DeploymentID).Released("1")
			s.run("web:1 cleanup:1")
		}},
		{Name: "a rollback that cannot move one needs attention", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Release("2")
			w.Cloud.Inject(sim.Fault{Op: "PutTargets", Kind: sim.ServerError})
			stranded := w.Run("rollback").NeedsAttention().Because("rule nightly could not be moved")
			w.Cloud.ClearFaults()
			s.run("web:2 cleanup:1")
			stranded.FollowAdvice().Exits(0)
			s.run("web:1 cleanup:1")
		}},
		{Name: "status, diff and check show them", Then: func(w *simtest.World) {
			withSchedules(w, "web")
			const next = " --template web.json --image shop/web:2 --output text"
			w.Run("status --output text").Exits(0).Prints("rule nightly: runs web:1", "whatever is registered last", "schedule jobs/cleanup: runs cleanup:1")
			w.Run("diff"+next).Exits(0).Prints("rule nightly: 1 change from web:1", "schedule jobs/cleanup: 1 change from cleanup:1")
			w.Run("check"+next).Exits(0).Prints("schedules: 0 failed", "pin rule nightly").NeverSays("add `- rule")
		}},
		{Name: "in a fleet they wait for every service", Fleet: []string{"api", "worker, needs: [api]"}, Then: func(w *simtest.World) {
			report := w.Cloud.AddRule(sim.ScheduledSpec{Name: "report", TaskDefinition: "api:1"})
			runs := func(want string) {
				w.Helper()
				w.Expect(report.Truth().Runs == w.Cloud.ARN(want), "the rule runs %s, want %s", report.Truth().Runs, want)
			}
			w.Config("schedules: [{rule: report}]")
			w.Run("deploy").Exits(2).Says("needs a template, or the key service")
			w.Config("schedules: [{rule: report, service: api}]")
			w.Run("deploy --var worker=crash").Exits(3)
			w.Expect(report.Truth().Updates == 0, "it moved to a release that failed")
			w.Run("deploy --service worker --var worker=0").Exits(0).Says("left as it is")
			w.Run("deploy").Exits(0)
			runs("api:3")
			w.Cloud.Inject(sim.Fault{Op: "PutTargets", Kind: sim.ServerError, Count: 4})
			w.Run("deploy --var api=3 --var worker=3").Exits(3).Serve("api=2 worker=2").Because("could not be moved")
			runs("api:3")
		}},
	})
}

func TestSchedulesWithNoService(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.File("report.json", simtest.MemberTemplate("report"))
		report := w.Cloud.AddRule(sim.ScheduledSpec{Name: "report", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "report"})})
		runs := func(want string) {
			w.Helper()
			w.Expect(report.Truth().Runs == w.Cloud.ARN(want), "the rule runs %s, want %s", report.Truth().Runs, want)
		}
		const config = "template: report.json\nschedules: [{rule: report}]"
		w.Config(config)
		w.Must(w.Cloud.Enforce(w.Run("iam-policy --allow prune").Exits(0).Stdout))
		w.Run("check").Exits(0).Prints("schedules: 0 failed")
		w.Run("diff --exit-code").Exits(6).Prints("shop/report:2")
		w.Run("deploy --dry-run").Exits(0).OnlyReads().Prints("move rule report")
		w.Run("deploy").Exits(0).Prints("released", "rule report runs report:2")
		w.Run("deploy --output json").Exits(0).Has("outcome", "unchanged").WritesNothing()
		for _, tag := range []string{"3", "4", "5"} {
			time.Sleep(time.Minute)
			w.Run("deploy --var report=" + tag).Exits(0)
		}
		w.Run("rollback --dry-run").Exits(0).Prints("from report:5 to report:4")
		w.Run("rollback").Exits(0)
		w.Run("rollback").Exits(0).Prints("already undone").WritesNothing()
		runs("report:4")
		w.Run("prune --keep 1 --yes --output json").Exits(0).Has("deregistered", []string{w.Cloud.ARN("report:2")})
		w.Config(config, "verify: [{shell: fail}]")
		w.Run("deploy --var report=6").Exits(3).Prints("rule report runs report:4", "verify")
		runs("report:4")
		w.Run("wait").Exits(2)
	})
}
