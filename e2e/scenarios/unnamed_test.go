package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestScheduledTasksThatNoConfigNames(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "prune spares their revisions", Then: func(w *simtest.World) {
			w.Release("2", "3", "4", "5", "6", "7", "8")
			w.Cloud.AddCluster("batch")
			tasks := []*sim.ScheduledTask{
				w.Cloud.AddRule(sim.ScheduledSpec{Name: "jobs/import", TaskDefinition: "web:2", Cluster: "batch"}),
				w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "jobs/cleanup", TaskDefinition: "web:3", Disabled: true}),
				w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "report", TaskDefinition: "web:4", Universal: true}),
			}
			w.Run("prune --keep 0 --yes").Exits(0).Has("deregistered", []string{w.Cloud.ARN("web:5"), w.Cloud.ARN("web:6")}).
				Prints("used by rule jobs/import", "used by schedule jobs/cleanup")
			for _, task := range tasks {
				w.Expect(task.Truth().Runs != "", "a scheduled task can no longer start")
			}
		}},
		{Name: "prune stops if it cannot look, and when told to go on spares what it saw", Then: func(w *simtest.World) {
			w.Release("2", "3", "4", "5")
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:2"})
			w.Cloud.Inject(sim.Fault{Op: "ListSchedules", Kind: sim.ServerError})
			w.Run("prune --keep 0 --yes").Exits(1).Says("--ignore-schedules").WritesNothing()

			w.Cloud.ClearFaults()
			w.Cloud.Deny("scheduler:*", "ecs:ListClusters", "events:ListEventBuses")
			w.Run("prune --keep 0 --yes --ignore-schedules").Exits(0).Warns("Allow scheduler:ListSchedules").Has("deregistered", []string{w.Cloud.ARN("web:3")})
		}},
		{Name: "check and init mention those of the family", Then: func(w *simtest.World) {
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "jobs/cleanup", TaskDefinition: "web"})
			w.Cloud.AddSchedule(sim.ScheduledSpec{Name: "backup", TaskDefinition: "backup:1"})
			for _, line := range []string{"check --base current", "init"} {
				w.Run(line).Exits(0).Says("`- rule: nightly`", "runs web:1", "`- schedule: jobs/cleanup`", "newest revision").NeverSays("backup")
			}
			w.Cloud.Deny("events:*")
			w.Run("check").Exits(0).Says("jobs/cleanup", "there may be scheduled tasks")
		}},
	})
}
