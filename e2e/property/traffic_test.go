package property

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// drawTraffic gives web healthy tasks that may fail requests, hang or be slow, with no check asked for.
func drawTraffic(d dice, s *scenario) {
	hasRequests := !s.Service.NoLoadBalancer && !s.Service.ClassicLoadBalancer && s.Service.Desired != sim.None && s.Trouble != scaleToZero
	if !d.percent(25) || !hasRequests || !s.Behaviour.Sound() || s.SameTag || s.Pause || s.Judged || s.InFlight != "" {
		return
	}
	s.Answers = oneOf(d, "", "", sim.WarmUpTag, sim.ErrorsTag, sim.HangTag, sim.LaggyTag)
	busy, bad := d.percent(80), s.Answers != "" && s.Answers != sim.WarmUpTag
	traffic := extra{Name: choose(busy, "a busy service", "a quiet service"), MayFail: busy && bad}
	if s.Watch == 0 && d.percent(15) {
		traffic.Flags = []string{"--watch", "0"}
	}
	if busy {
		traffic.SetUp = func(w *world) {
			w.web.service.SetLoad(sim.Busy)
			time.Sleep(time.Hour)
		}
	}
	if hurried := traffic.Flags != nil || s.Until == "serving" || s.Hotswap; busy && !hurried {
		traffic.Takes, traffic.Check = 5*time.Minute, checkKept
		if bad {
			traffic.Check = checkCaught
		}
		if d.percent(35) { // in the wait for the checks
			s.Trouble, s.AtTime = oneOf(d, signal, signal, kill), time.Minute+time.Duration(d.IntN(300_000))*time.Millisecond
			s.AtCall, s.InVerify, s.FromSecondWrite, s.Stall = 0, false, false, simtest.Stall{}
		}
	}
	s.Extras = append(s.Extras, traffic)
}

// checkCaught is for a release that fails its users, and that the checks have the traffic and the time to judge.
func checkCaught(r *run) (f faults) {
	if r.name != "web" || r.end.Code != 0 || r.result.Outcome == "started" {
		return nil
	}
	status := r.statusOf(choose(r.Answers == sim.LaggyTag, "latency", "errors"))
	f.addIf(status == "passed", "the check passed a release that fails its users")
	unreadable := r.lacks("elasticloadbalancing:DescribeTargetGroups") || len(r.Faults) > 0 || r.struck(serverErrors, outage) || r.Stall.For > 0
	cutShort := r.struck(signal, twoSignals, twoSignalsCutOff) || (r.Timeout > 0 && r.end.Took() >= r.Timeout)
	excused := r.excusedBy(trafficCutShort, cutShort) || r.excusedBy(metricsUnread, unreadable && status == "not-judged") || r.lostItsPast()
	f.addIf(!excused, "exit 0 for a release that fails its users")
	return f
}

// checkKept wants a healthy release to outlast a signal that comes when only the unasked checks remain.
func checkKept(r *run) (f faults) {
	asked := r.Verify != nil || r.Watch > 0 || r.Until != "" || r.pauses()
	if !r.struck(signal) || !r.sound() || asked || r.lacksStages() || r.lacksTasks() {
		return nil
	}
	rolledOut := !slices.ContainsFunc(r.members, func(m *member) bool {
		ours := m.runOf(r.end).started()
		return len(ours) == 0 || ours[0].DoneAt.IsZero() || r.troubledAt.Sub(ours[0].DoneAt) < r.noticeTime()
	})
	f.addIf(rolledOut && r.end.Code != 0, "a signal in the wait for unasked checks ended a healthy release with exit %d", r.end.Code)
	return f
}

// statusOf gives what the result says of one of the service's checks, or "".
func (r *run) statusOf(check string) string {
	var result struct {
		Services []struct {
			Service string
			Checks  []struct{ Name, Status string }
		}
	}
	r.account.Must(json.Unmarshal([]byte(r.end.Stdout), &result))
	for _, s := range result.Services {
		for _, c := range s.Checks {
			if s.Service == r.name && c.Name == check {
				return c.Status
			}
		}
	}
	return ""
}
