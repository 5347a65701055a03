package property

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// deployInTrouble runs the deploy that the scenario's trouble strikes.
func (w *world) deployInTrouble() []*run {
	job := w.account.Start(w.deployLine(), w.Stall.Apply)
	strike := sync.OnceFunc(func() {
		if job.Running() {
			w.strike(job)
		}
	})
	switch {
	case w.Trouble == calm:
	case w.InVerify:
		w.account.DuringSteps(func(string) {
			if steps := w.account.Steps(); steps[len(steps)-1].Fact("PHASE") == "verify" {
				time.AfterFunc(w.AtTime, strike)
			}
		})
	case w.AtCall == 0:
		time.AfterFunc(w.AtTime, strike)
	case w.AfterItsWork:
		w.cloud.AfterCall(w.countDown(strike))
	default:
		w.cloud.BeforeCall(w.countDown(strike))
	}
	return w.ended(job.Wait())
}

func (w *world) countDown(strike func()) func(sim.Call) {
	var writes, calls atomic.Int64
	return func(call sim.Call) {
		if changesService(call) {
			writes.Add(1)
		}
		if (!w.FromSecondWrite || writes.Load() >= 2) && calls.Add(1) == int64(w.AtCall) {
			strike()
		}
	}
}

// changesService is true of a call that starts or stops a deployment.
func changesService(call sim.Call) bool {
	if call.Op == "UpdateService" {
		return strings.Contains(call.Input, "taskDefinition")
	}
	return slices.Contains([]string{"StopDeployment", "StopServiceDeployment", "CreateDeployment"}, call.Op)
}

func (w *world) strike(job *simtest.Job) {
	w.mu.Lock()
	w.troubledAt = time.Now()
	w.mu.Unlock()
	web := w.web.service
	// AWS may refuse a rival, which then simply has not happened.
	switch w.Trouble {
	case rival:
		_, _ = web.Deploy(w.cloud.Register(sim.Definition{Family: "web", Image: "shop/web:rival"}))
	case rivalOfPrevious:
		_, _ = web.Deploy(w.web.previous)
	case rivalStop:
		_ = web.Stop(true)
	case signal:
		job.Interrupt()
	case twoSignals:
		job.Interrupt().Abandon()
	case twoSignalsCutOff, kill:
		job.Kill() // only the first has its exit code read
	case outage:
		w.cloud.Disconnect(job.Actor)
	case serverErrors:
		w.cloud.Inject([]sim.Fault{
			{Kind: sim.ServerError, Until: time.Minute},
			{Kind: sim.ServerError, Op: "DescribeServices", Count: 10},
			{Kind: sim.ServerError, Op: "UpdateService", Count: 4},
		}[w.Seed%3])
	case scale, scaleToZero:
		if !w.Service.Daemon {
			web.Scale(map[trouble]int{scale: 1 + int(w.Seed%6)}[w.Trouble])
		}
	case spot:
		web.InterruptSpot(3)
	case alarm:
		w.cloud.SetAlarm("errors", true)
	case deregister:
		w.cloud.Deregister(w.web.previous)
	case protection:
		web.Protect(9 * time.Minute)
	case previousBreaks:
		w.cloud.SetBehaviour(w.web.previousImage, sim.Crash)
	}
}

// struck reports whether the scenario has one of these troubles, and it has come.
func (w *world) struck(kinds ...trouble) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.troubledAt.IsZero() && slices.Contains(kinds, w.Trouble)
}
