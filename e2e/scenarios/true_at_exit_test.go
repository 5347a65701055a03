package scenarios

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// The verdict is true at the exit, of every service: the watcher never stops looking.

const longVerify = "sleep 9m"

func stepWasCut(w *simtest.World) {
	w.Helper()
	w.Ran(longVerify)
	w.Expect(w.Steps()[0].Cut, "the step ran to its end")
}

func TestTrueAtExitOfAFleet(t *testing.T) {
	pair := []string{"api", "worker"}
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "whose member crash-loops during the top verify", Fleet: pair, Then: func(w *simtest.World) {
			w.Config("verify: [{shell: " + longVerify + "}]")
			w.Run("deploy --var api=crash-late").Outcome(3, "reverted").Serve("api=1 worker=1").Because("api")
			stepWasCut(w)
			w.EndsUpOn("1")
		}},
		{Name: "whose member crash-loops at its pause", On: simtest.BlueGreen, Fleet: pair, Given: simtest.Pausing, Then: func(w *simtest.World) {
			w.Config("verify: [{shell: " + longVerify + "}]")
			e := w.Run("deploy --var api=crash-late").Outcome(3, "reverted").Serve("api=1 worker=1")
			e.Of("api").GetsNoTraffic().Of("worker").GetsNoTraffic()
			stepWasCut(w)
		}},
		{Name: "whose member a rival replaces during the top verify", Fleet: pair, Given: simtest.KeepsOldTasksFor(0), Then: func(w *simtest.World) {
			w.Config("verify: [{shell: " + longVerify + "}]")
			job := w.Start("deploy").AwaitStep(longVerify).After(2 * time.Minute)
			theirs := w.Cloud.Register(sim.Definition{Family: "api", Image: "shop/api:rival"})
			_, err := w.Service("api").Deploy(theirs)
			w.Must(err)
			job.Wait().Exits(5).Outcomes("api=superseded worker=reverted").Serve("worker=1")
			w.Settle()
			w.Expect(w.Service("api").Truth().Serving == theirs, "the rival was not left alone")
		}},
		{Name: "whose reverted member a rival replaces while another goes back", On: simtest.On(simtest.Rolling), Fleet: []string{"api", "worker, needs: [api]"},
			Then: func(w *simtest.World) {
				job := w.Start("deploy --var worker=crash")
				w.AwaitService("api", func(t sim.Truth) bool { return t.InFlight && len(t.Deployments) == 3 })
				_, err := w.Service("worker").Deploy(w.Cloud.Register(sim.Definition{Family: "worker", Image: "shop/worker:rival"}))
				w.Must(err)
				job.Wait().Exits(5).Outcomes("api=reverted worker=superseded")
			}},
		{Name: "whose member crash-loops while another rolls out", Fleet: []string{"api", "worker, needs: [api]"}, Timings: sim.Timings{Slow: 8 * time.Minute},
			Then: func(w *simtest.World) {
				w.Run("deploy --var api=crash-late --var worker=slow").Outcome(3, "reverted").Serve("api=1 worker=1").Because("api")
				w.EndsUpOn("1")
			}},
	})
}

func TestTrueAtExitDuringALongVerify(t *testing.T) {
	crashLoop := func(w *simtest.World) {
		w.Config("verify: [{shell: " + longVerify + "}]")
		revertsSoonAfterThirdFailure(w, w.Deploy("2-crash-late").RevertedTo("1").Because("exited with code 1"), 15*time.Second)
		stepWasCut(w)
	}
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "a crash loop ends the step, and is reverted at once", Then: crashLoop},
		{Name: "also at a pause", On: simtest.BlueGreen, Given: simtest.Pausing, Then: crashLoop},
		{Name: "also a task step", Then: func(w *simtest.World) {
			w.Config("verify: [{task: {command: [sleep, '1200']}}]")
			job := w.StartDeploy("2").AwaitCall("RunTask").After(time.Minute)
			w.Cloud.SetBehaviour(w.Image("2"), sim.Crash)
			w.Web.CrashTasks(2)
			e := job.Wait().RevertedTo("1")
			revertsSoonAfterThirdFailure(w, e, 15*time.Second)
			w.Expect(w.Cloud.Jobs()[0].StoppedBy == e.Actor, "the step's task was not stopped")
		}},
	})
}

// stallsInDiagnosis holds a job up for ten minutes, as it reads the failed container's log during its revert.
type stallsInDiagnosis struct {
	aws.HTTPClient
	w       *simtest.World
	stalled chan struct{}
	once    *atomic.Bool
}

func (s stallsInDiagnosis) Do(request *http.Request) (*http.Response, error) {
	response, err := s.HTTPClient.Do(request)
	if strings.HasSuffix(request.Header.Get("X-Amz-Target"), "GetLogEvents") && simtest.RollingBack(s.w.Web.Truth()) && s.once.CompareAndSwap(false, true) {
		close(s.stalled)
		time.Sleep(10 * time.Minute)
	}
	return response, err
}

func TestTrueAtExitAfterAStall(t *testing.T) {
	stalled := func(w *simtest.World) *simtest.Job {
		client := stallsInDiagnosis{w: w, stalled: make(chan struct{}), once: new(atomic.Bool)}
		job := w.Start(w.DeployLine("2-crash"), func(env *cli.Env) {
			client.HTTPClient = env.AWS.HTTPClient
			env.AWS.HTTPClient = client
		})
		select {
		case <-client.stalled:
		case <-time.After(time.Hour):
			w.Fatal("the job never stalled")
		}
		return job.After(5 * time.Minute)
	}
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "in which a rival takes over", Then: func(w *simtest.World) {
			job := stalled(w)
			w.Rival("3")
			job.Wait().Superseded().Because("exited with code 1", "of web:3 took over")
		}},
		{Name: "in which the previous release goes down", Then: func(w *simtest.World) {
			job := stalled(w)
			w.Cloud.SetBehaviour(w.Image("1"), sim.Unplaceable)
			w.Web.CrashTasks(2)
			job.Wait().NeedsAttention().Because("exited with code 1", "every task of web:1 stopped")
		}},
		{Name: "in which nothing happens", Then: func(w *simtest.World) { stalled(w).Wait().RevertedTo("1") }},
	})
}

func TestTrueAtExitBetweenTwoCrashes(t *testing.T) {
	waitsAfter := func(d time.Duration) func(*simtest.World) {
		return func(w *simtest.World) {
			w.Deploy("2-crash-late", "--no-wait").Started()
			time.Sleep(d)
			w.Await(func(t sim.Truth) bool { return w.Runs(t, "2-crash-late") && len(t.Last().Failures) > 0 })
			w.Run("wait").NeedsAttention().Because("exited with code 1")
		}
	}
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "wait, after the first crashes", Given: simtest.KeepsOldTasksFor(0), Then: waitsAfter(time.Minute)},
		{Name: "wait, hours later", Then: waitsAfter(3 * time.Hour)},
		{Name: "a revert to a release that crash-loops too", Given: simtest.Desired(3), Then: func(w *simtest.World) {
			w.Cloud.SetBehaviour(w.Image("1"), sim.CrashLate)
			w.Web.CrashTasks(3)
			time.Sleep(time.Minute)
			w.Deploy("2-unpullable").NeedsAttention().Because("the revert failed too", "exited with code 1")
		}},
		{Name: "a revert to a release that has recovered", Given: simtest.Desired(3), Then: func(w *simtest.World) {
			w.Web.CrashTasks(3)
			time.Sleep(time.Minute)
			w.Deploy("2-unpullable").RevertedTo("1")
		}},
	})
}
