package scenarios

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestWhatWaitSawIsRemembered(t *testing.T) {
	// Each of these has wait judge image 2, which AWS then goes on to complete.
	type verdict struct {
		name   string
		on     []simtest.Controller
		failed bool
		wait   func(*simtest.World) *simtest.Ending
	}
	verdicts := []verdict{
		{"an alarm in mid-canary", simtest.Canaries, true, func(w *simtest.World) *simtest.Ending {
			w.Cloud.AddAlarm(sim.AlarmSpec{Name: "slow"})
			job := w.Start("wait --alarm slow")
			w.Await(simtest.SomeTraffic)
			time.Sleep(time.Minute)
			w.Cloud.SetAlarm("slow", true)
			defer w.Cloud.SetAlarm("slow", false)
			return job.Wait()
		}},
		{"a crash loop", nil, true, func(w *simtest.World) *simtest.Ending {
			job := w.Start("wait")
			for job.After(time.Second).Running() {
				if w.Web.Truth().Revision(w.Cloud.ARN("web:2")).Running > 0 {
					w.Web.CrashTasks(1)
				}
			}
			return job.Wait()
		}},
		{"a pass", nil, false, func(w *simtest.World) *simtest.Ending { return w.Run("wait") }},
	}
	var scenarios []simtest.Scenario
	for _, v := range verdicts {
		judge := func(w *simtest.World) {
			w.History()
			w.Deploy("2", "--no-wait").Started()
			if e := v.wait(w); v.failed {
				w.Expect(len(e.NeedsAttention().CallsTo(w.StopCall())) == 0, "wait stopped the deployment")
			} else {
				e.Released("2")
			}
			w.EndsUpOn("2")
		}
		scenarios = append(scenarios, []simtest.Scenario{
			{Name: "by a later rollback: " + v.name, On: v.on, Then: func(w *simtest.World) {
				judge(w)
				w.Release("3")
				w.Run("rollback").Released(map[bool]string{true: "1", false: "2"}[v.failed])
			}},
			{Name: "by image-from: " + v.name, On: v.on, Then: func(w *simtest.World) {
				judge(w)
				withStaging(w)
				if e := w.Run(promotion); v.failed {
					e.Exits(1).WritesNothing()
				} else {
					e.Exits(0).Sends(simtest.Register, "shop/web:2")
				}
			}},
		}...)
	}
	simtest.Play(t, simtest.On(simtest.Rolling), scenarios)
}

func TestAKillJustAfterARegisteredRevisionStarts(t *testing.T) {
	killAndRerun := func(w *simtest.World, verify string) *simtest.Ending {
		w.History()
		w.Run("register --template web.json --image shop/web:2").Exits(0)
		w.Config("verify: [{shell: " + verify + "}]")
		w.Start("deploy --revision web:2").AwaitCall(w.StartCall()).Kill().Wait()
		time.Sleep(10 * time.Minute)
		return w.Run("deploy --revision web:2")
	}
	simtest.Play(t, simtest.On(simtest.Rolling, simtest.CodeDeploy), []simtest.Scenario{
		{Name: "leaves it unjudged, so a rerun that fails goes back past it", Then: func(w *simtest.World) {
			killAndRerun(w, "fail").RevertedTo("1")
		}},
		{Name: "and a rerun that passes makes it good", Then: func(w *simtest.World) {
			killAndRerun(w, "smoke").Released("2")
			w.Release("3")
			w.Run("rollback").Released("2")
		}},
	})
}
