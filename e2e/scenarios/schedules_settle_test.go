package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// undoInConsole has a person put web back on its first revision.
func undoInConsole(w *simtest.World) {
	_, err := w.Web.Deploy(w.Cloud.ARN("web:1"))
	w.Must(err)
	w.Settle()
}

func expectRuns(w *simtest.World, want string, tasks ...*sim.ScheduledTask) {
	w.Helper()
	var got []string
	for _, task := range tasks {
		got = append(got, taskdef.Name(task.Truth().Runs))
	}
	w.Expect(strings.Join(got, " ") == want, "the scheduled tasks run %s, want %s", got, want)
}

func TestSchedulesEndOnWhatServes(t *testing.T) {
	var scenarios []simtest.Scenario
	for name, astray := range map[string]func(*simtest.World, scheduled){
		"a person undid a release": func(w *simtest.World, _ scheduled) { w.Release("2"); undoInConsole(w) },
		"Terraform unpinned them": func(w *simtest.World, s scheduled) {
			w.Release("2")
			w.Run("rollback").Released("1")
			s.nightly.Point("web")
			s.cleanup.Point("cleanup")
		},
		"a rollback was killed between two moves": func(w *simtest.World, _ scheduled) {
			w.Release("2")
			w.Start("rollback").AwaitCall("PutTargets").Kill().Wait()
		},
	} {
		for then, end := range map[string]func(*simtest.World){
			"the next is rolled back with no config": func(w *simtest.World) { w.Release("3"); w.Config(); w.Run("rollback").Released("1") },
			"the next crashes":                       func(w *simtest.World) { w.Deploy("3-crash").RevertedTo("1") },
			"rollback has nothing to undo":           func(w *simtest.World) { w.Config(); w.Run("rollback").Exits(0).Serves("1") },
			"wait is asked": func(w *simtest.World) {
				w.Config()
				w.Run("wait").Exits(3).WritesNothing().Warns("schedule jobs/cleanup still runs cleanup:2, not cleanup:1").FollowAdvice().Exits(0).Serves("1")
			},
		} {
			scenarios = append(scenarios, simtest.Scenario{Name: name + ", and " + then, Then: func(w *simtest.World) {
				s := withSchedules(w, "web:1")
				astray(w, s)
				end(w)
				s.run("web:1 cleanup:1")
				w.Run("wait").Exits(3).NeverSays("still runs")
			}})
		}
	}
	simtest.Play(t, simtest.On(simtest.Rolling), append(scenarios, []simtest.Scenario{
		{Name: "the record cannot be written", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Cloud.Inject(sim.Fault{Kind: sim.ServerError, Op: "TagResource"})
			w.Deploy("2").Released("2").Says("cannot hold ecsdeploy's tags")
			s.run("web:2 cleanup:2")
		}},
		{Name: "Terraform unpins one during a release that fails", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1", "verify: [{shell: fail}]")
			w.DuringSteps(func(string) { s.nightly.Point("web") })
			w.Deploy("2").RevertedTo("1")
			s.run("web:1 cleanup:1")
		}},
		{Name: "a rollback that does not wait", On: simtest.EveryController, Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Release("2", "3")
			w.Run("rollback --no-wait --to web:1").Started()
			s.run("web:1 cleanup:1")
		}},
		{Name: "a changed template that could not move stays out of the record", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Release("2")
			w.File("cleanup.json", strings.Replace(w.Read("cleanup.json"), `"512"`, `"1024"`, 1))
			w.Cloud.Inject(sim.Fault{Op: "UpdateSchedule", Kind: sim.ServerError, Count: 4})
			w.Deploy("2", "--skip-unchanged").Exits(3)
			w.Run("wait").Exits(0).NeverSays("still runs")
			w.Release("3")
			w.Run("rollback").Released("2")
			s.run("web:2 cleanup:2")
		}},
		{Name: "one that only lags and cannot move leaves a revert a revert", Then: func(w *simtest.World) {
			w.Release("2")
			s := withSchedules(w, "web:1")
			w.Cloud.Deny("events:PutTargets")
			w.Deploy("3-crash").RevertedTo("2").Says("rule nightly could not be moved to web:2")
			s.run("web:1 cleanup:1")
		}},
		{Name: "one on an undone release that cannot move needs attention", Then: func(w *simtest.World) {
			withSchedules(w, "web:1")
			w.Release("2")
			undoInConsole(w)
			w.Cloud.Deny("events:PutTargets")
			w.Deploy("3-crash").NeedsAttention().Because("rule nightly could not be moved to web:1")
		}},
		{Name: "wait names what an approval in the console left", On: simtest.BlueGreen, Given: simtest.Pausing, Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1")
			w.Deploy("2", "--pause").Started()
			w.Must(w.Web.Continue())
			w.Config()
			w.Run("wait").Exits(0).OnlyReads().Warns("rule nightly still runs web:1, not web:2").FollowAdvice().Exits(0)
			s.run("web:2 cleanup:2")
		}},
		{Name: "no command moves them to a release that was never judged", Then: func(w *simtest.World) {
			s := withSchedules(w, "web:1", "verify: [{shell: 'sleep 1m'}]")
			w.StartDeploy("2").AwaitStep("sleep 1m").Kill().Wait()
			w.Settle()
			w.Run("wait").Warns("run again, and passes")
			w.Run("abort")
			s.run("web:1 cleanup:1")
		}},
		{Name: "in a fleet, an entry of no one service goes back by one release", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.File("report.json", simtest.MemberTemplate("report"))
			report := w.Cloud.AddRule(sim.ScheduledSpec{Name: "report", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "report"})})
			mail := w.Cloud.AddRule(sim.ScheduledSpec{Name: "mail", TaskDefinition: "worker:1"})
			w.Config("skip_unchanged: true", "schedules: [{rule: report, template: report.json}, {rule: mail, service: worker}]")
			for _, vars := range []string{"", " --var worker=3 --var report=3", " --var api=4 --var worker=3 --var report=4"} {
				w.Run("deploy" + vars).Exits(0)
				w.Settle()
			}
			mail.Point("worker:1")
			w.Run("rollback").Exits(0).Serve("api=2 worker=3")
			expectRuns(w, "report:3 worker:3", report, mail)
			w.Run("wait").Exits(3).NeverSays("still runs")
		}},
	}...))
}

func TestSchedulesWithNoServiceReturnToWhatPassed(t *testing.T) {
	const config = "template: report.json\nschedules: [{rule: a}, {rule: b}]"
	for name, astray := range map[string]func(*simtest.World, *sim.ScheduledTask){
		"a kill between two moves": func(w *simtest.World, _ *sim.ScheduledTask) { w.Start("deploy").AwaitCall("PutTargets").Kill().Wait() },
		"Terraform unpinned one": func(w *simtest.World, a *sim.ScheduledTask) {
			w.Run("deploy").Exits(0)
			w.Run("rollback").Exits(0)
			a.Point("report")
		},
	} {
		for _, verify := range []string{"smoke", "fail"} {
			t.Run(name+", "+verify, func(t *testing.T) {
				simtest.Run(t, sim.Options{Latency: 20 * time.Millisecond}, func(w *simtest.World) {
					w.File("report.json", simtest.MemberTemplate("report"))
					first := w.Cloud.Register(sim.Definition{Family: "report"})
					a, b := w.Cloud.AddRule(sim.ScheduledSpec{Name: "a", TaskDefinition: first}), w.Cloud.AddRule(sim.ScheduledSpec{Name: "b", TaskDefinition: first})
					w.Config(config)
					astray(w, a)
					time.Sleep(time.Minute)
					w.Config(config, "verify: [{shell: "+verify+"}]")
					if next := w.Run("deploy --var report=3"); verify == "fail" {
						next.Exits(3)
					} else {
						expectRuns(w, "report:3 report:3", a, b)
						w.Run("rollback").Exits(0)
					}
					expectRuns(w, "report:1 report:1", a, b)

					w.Run("rollback --to report:3").Exits(0)
					w.Config(config, "verify: [{shell: fail}]")
					w.Run("deploy --var report=4").Exits(3)
					expectRuns(w, "report:3 report:3", a, b)
				})
			})
		}
	}
}

func TestUnlistedSchedulesThatNameTheBareFamily(t *testing.T) {
	bare := func(w *simtest.World) *sim.ScheduledTask {
		return w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web"})
	}
	runsCopy := func(w *simtest.World, rule *sim.ScheduledTask) {
		w.Helper()
		expectRuns(w, "web:3", rule)
		w.Expect(rule.Truth().Updates == 0, "a rule that no config lists was changed")
		w.Run("diff --revision web --exit-code").Exits(0)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "are named first, and a revert renews the family", On: simtest.EveryController, Then: func(w *simtest.World) {
			rule := bare(w)
			w.Deploy("2-crash", "--dry-run").Exits(0).OnlyReads().Prints("rule nightly names the family web")
			e := w.Deploy("2-crash").RevertedTo("1").Says("registered web:3 as a copy of web:1")
			named := strings.Index(e.Stderr, "`- rule: nightly`")
			w.Expect(named >= 0 && named < strings.Index(e.Stderr, "web:2, image"), "the rule was not named before the revision was registered")
			runsCopy(w, rule)
			w.Run("rollback").Unchanged("1").WritesNothing()
			w.Release("4")
			w.Run("rollback").Released("1")
		}},
		{Name: "so does a rollback, also after a kill", Then: func(w *simtest.World) {
			rule := bare(w)
			w.Release("2")
			w.Start("rollback").AwaitCall("ListSchedules").Kill().Wait()
			expectRuns(w, "web:2", rule)
			w.Run("rollback").Exits(0)
			runsCopy(w, rule)
		}},
		{Name: "and a release whose migration fails", Then: func(w *simtest.World) {
			rule := bare(w)
			w.Config("before: [{shell: fail}]")
			w.Deploy("2").NotStarted()
			runsCopy(w, rule)
		}},
		{Name: "register names them", Then: func(w *simtest.World) {
			bare(w)
			w.Run("register --template web.json --image shop/web:2").Exits(0).Says("rule nightly names the family web")
		}},
		{Name: "a copy that is refused needs attention", Then: func(w *simtest.World) {
			bare(w)
			w.Release("2")
			w.Cloud.Deny("ecs:RegisterTaskDefinition")
			w.Run("rollback").NeedsAttention().Because("rule nightly runs the newest revision of web")
		}},
		{Name: "a pinned rule, or another family's, costs no copy", Then: func(w *simtest.World) {
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "backup", TaskDefinition: "backup"})
			w.Deploy("2-crash").RevertedTo("1").NeverSays("nightly", "backup", "as a copy")
		}},
		{Name: "a search that is denied costs nothing", Then: func(w *simtest.World) {
			bare(w)
			w.Cloud.Deny("events:*", "scheduler:*")
			w.Deploy("2-crash").RevertedTo("1").NeverSays("events:", "as a copy")
		}},
		{Name: "too many to read count as found", Then: func(w *simtest.World) {
			for i := range 100 {
				w.Cloud.AddSchedule(sim.ScheduledSpec{Name: fmt.Sprint("job", i), TaskDefinition: "backup:1"})
			}
			reads := len(w.Deploy("2-crash").RevertedTo("1").Says("as a copy of web:1").CallsTo("GetSchedule"))
			w.Expect(reads < 80, "the search read %d schedules", reads)
		}},
	})
}
