package fleets

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/google/go-cmp/cmp"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func task(phase, command, more string) string {
	return fmt.Sprintf("%s: [{task: {command: [sh, -c, %q]}, %s}]", phase, command, more)
}

// logged finds the lines, with their times, that show this line of a container's log.
func logged(end *simtest.Ending, line string) []string {
	return regexp.MustCompile(`(?m)^\S+ log[ |]+`+line+`$`).FindAllString(end.Stderr, -1)
}

func TestTaskRunsAsTheServiceDoes(t *testing.T) {
	for name, spec := range map[string]sim.ServiceSpec{"launch type": rolling, "task set": codeDeploy, "capacity provider": {CapacityProvider: "FARGATE_SPOT"}} {
		scene(t, name, func(w *simtest.World) {
			w.Add(spec, "web")
			config(w, web, "before: [{task: {command: [bin/migrate], env: {LOUD: 'yes'}}}]")
			end := w.Run("deploy").Exits(0)

			job := w.Cloud.Jobs()[0]
			equal(w, job.TaskDefinition, w.Cloud.ARN("web:2"))
			equal(w, end.Result().Steps[0].Task, job.Task)
			w.InOrder(job.StoppedAt, releaseOf(w, "web").CreatedAt)
			input := callsTo(w, "RunTask")[0].Input
			w.Holds(input, `"LOUD"`, `"bin/migrate"`)
			var sent ecs.RunTaskInput
			if err := json.Unmarshal([]byte(input), &sent); err != nil {
				w.Fatal(err)
			}
			out, err := ecs.NewFromConfig(w.Cloud.Config()).DescribeServices(w.Context(), &ecs.DescribeServicesInput{Cluster: new("shop"), Services: []string{"web"}})
			if err != nil {
				w.Fatal(err)
			}
			service := out.Services[0]
			want, _ := json.Marshal([]any{service.NetworkConfiguration, service.LaunchType, service.CapacityProviderStrategy})
			got, _ := json.Marshal([]any{sent.NetworkConfiguration, sent.LaunchType, sent.CapacityProviderStrategy})
			equal(w, cmp.Diff(string(want), string(got)), "")
		})
	}
}

func TestTaskLogShowsEachLineOnce(t *testing.T) {
	for _, unsure := range []sim.Unsure{{}, {ShortPages: true, LateLogLines: true, LateStopDetails: true}} {
		simtest.Run(t, sim.Options{Unsure: unsure}, func(w *simtest.World) {
			setUp(w)
			w.Add(rolling, "web")
			config(w, web, task("before", "echo first; sleep 300; echo second; exit 4", ""))
			end := w.Run("deploy").Exits(1)
			for _, line := range []string{"first", "second", "error: the command failed"} {
				equal(w, len(logged(end, line)), 1)
			}
			// The first line is shown while the task still sleeps.
			w.Holds(strings.Join(logged(end, "first"), ""), "00:00:")
			equal(w, *end.Result().Steps[0].ExitCode, 4)
		})
	}
}

func TestFailedTaskLeavesTheServiceUntouched(t *testing.T) {
	for _, c := range []struct{ command, flags, reason string }{
		{"exit 3", "", "container app exited with code 3"},
		{"oom", "", "OutOfMemoryError"},
		{"true", "--var web=unplaceable", "could not place the task: RESOURCE:MEMORY"},
		{"true", "--var web=missing", "no exit code for container app: CannotPullContainerError"},
		{"sleep 900", "", "timed out after 5m0s"},
	} {
		scene(t, c.reason, func(w *simtest.World) {
			w.Add(rolling, "web")
			config(w, web, task("before", c.command, "timeout: 5m"))
			w.Holds(w.Run("deploy "+c.flags).Exits(1).Result().Reason, c.reason)
			w.Untouched("web")
			for _, job := range w.Cloud.Jobs() {
				w.InOrder(job.StoppedAt, time.Now())
			}
		})
	}
	scene(t, "stopped from outside", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("before", "sleep 900", ""))
		time.AfterFunc(time.Minute, func() {
			stop := &ecs.StopTaskInput{Cluster: new("shop"), Task: &w.Cloud.Jobs()[0].Task, Reason: new("by a person")}
			if _, err := ecs.NewFromConfig(w.Cloud.ConfigFor(sim.Rival)).StopTask(w.Context(), stop); err != nil {
				w.Error(err)
			}
		})
		w.Holds(w.Run("deploy").Exits(1).Result().Reason, "by a person")
		w.Untouched("web")
	})
	scene(t, "unknown container", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, "after: [{task: {command: [x], container: db}}]")
		w.Holds(w.Run("deploy").Exits(2).Result().Reason, `no container "db", only app`)
		equal(w, len(callsTo(w, "RegisterTaskDefinition")), 0)
	})
}

func TestFaultsStartOneTask(t *testing.T) {
	for _, op := range []string{"RunTask", "ListTasks", "DescribeTasks", "GetLogEvents"} {
		for _, kind := range []sim.FaultKind{sim.LostReply, sim.ServerErrorAfterWrite, sim.HangAfterWrite, sim.Reset, sim.Throttle, sim.Stale} {
			scene(t, op+" "+string(kind), func(w *simtest.World) {
				w.Add(rolling, "web")
				config(w, web, task("before", "echo migrated", ""))
				w.Cloud.Inject(sim.Fault{Op: op, Kind: kind, Count: 4})
				equal(w, len(logged(w.Run("deploy --no-wait").Exits(0), "migrated")), 1)
				equal(w, len(w.Cloud.Jobs()), 1)
			})
		}
	}
	scene(t, "optional calls are denied", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("before", "sleep 60", ""))
		w.Cloud.Deny("ecs:ListTasks", "logs:GetLogEvents")
		log := w.Run("deploy --no-wait").Exits(0).Stderr
		equal(w, strings.Count(log, "Allow logs:GetLogEvents"), 1)
		equal(w, strings.Count(log, "without ecs:ListTasks"), 1)
	})
	scene(t, "every reply is lost", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("before", "sleep 60", ""))
		w.Cloud.Inject(sim.Fault{Op: "RunTask", Kind: sim.LostReply})
		w.Holds(w.Run("deploy").Exits(1).Result().Reason, "a task may have started", w.Cloud.Jobs()[0].StartedBy)
		equal(w, len(w.Cloud.Jobs()), 1)
	})
}

func TestInterruptedMigrationIsAwaited(t *testing.T) {
	for name, rerun := range map[string]string{"same commit": "deploy", "next commit": "deploy --var web=3"} {
		scene(t, name, func(w *simtest.World) {
			w.Add(rolling, "web")
			config(w, web, task("before", "sleep 600", ""))
			w.Holds(w.Start("deploy").After(time.Minute).Interrupt().Wait().Exits(1).Stderr, "is left to finish")
			w.Holds(w.Run(rerun).Exits(0).Stderr, "waiting for task")
			jobs := w.Cloud.Jobs()
			equal(w, jobs[0].ExitCode, 0)
			w.InOrder(jobs[0].StoppedAt, jobs[1].CreatedAt, jobs[1].StoppedAt, releaseOf(w, "web").CreatedAt)
		})
	}
	scene(t, "it outlasts the re-run's timeout", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("before", "sleep 6000", "timeout: 5m"))
		w.Start("deploy").After(time.Minute).Interrupt().Wait().Exits(1)
		w.Holds(w.Run("deploy").Exits(1).Result().Reason, "no second one was started")
		equal(w, len(w.Cloud.Jobs()), 1)
		equal(w, w.Cloud.Jobs()[0].StoppedBy, "")
	})
}

func TestVerifyAndAfterTasks(t *testing.T) {
	scene(t, "an after task runs what serves", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("verify", "exit 1", ""), task("after", "true", "when: always"))
		w.Run("deploy").Exits(3)
		equal(w, w.Cloud.Jobs()[0].TaskDefinition, w.Cloud.ARN("web:2"))
		equal(w, w.Cloud.Jobs()[1].TaskDefinition, w.Cloud.ARN("web:1"))
	})
	scene(t, "an interrupted verify task is stopped", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, task("verify", "sleep 900", ""))
		end := w.Start("deploy").After(5 * time.Minute).Interrupt().Wait().Exits(3)
		equal(w, w.Cloud.Jobs()[0].StoppedBy, end.Actor)
	})
	scene(t, "none runs in the wrong account", func(w *simtest.World) {
		w.Add(rolling, "web")
		config(w, web, "account: '999999999999'", task("after", "true", "when: always"))
		w.Run("deploy").Exits(1)
		w.Run("rollback").Exits(1)
		w.Run("promote").Exits(1)
		equal(w, len(w.Cloud.Jobs()), 0)
	})
}
