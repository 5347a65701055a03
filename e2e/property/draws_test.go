package property

import (
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// draws fill a scenario in, in this order. Each has dice of its own, so a new one leaves what the
// others draw for a seed as it was. One for a new feature goes last, and adds an [extra].
var draws = []struct {
	name string
	draw func(dice, *scenario)
}{
	{"service", drawService},
	{"fleet", drawFleet},
	{"past", drawPast},
	{"flags", drawFlags},
	{"registrar", drawRegistrar},
	{"steps", drawSteps},
	{"denials", drawDenials},
	{"faults", drawFaults},
	{"trouble", drawTrouble},
	{"whole release", drawWholeRelease},
	{"judging", drawJudging},
	{"schedules", drawSchedules},
	{"stall", drawStall},
	{"traffic", drawTraffic},
}

func drawService(d dice, s *scenario) {
	s.Service, s.Pace, s.HealthCheck = drawSpec(d), oneOf(d, 0.25, 0.25, 0.4, 0.7), d.percent(35)
	if d.percent(75) {
		s.Unsure = sim.UnsureFromBits(d.Uint64())
	}
	s.Behaviour = sim.Healthy
	if d.percent(60) {
		s.Behaviour = oneOf(d, append(sim.Behaviours(), sim.Crash, sim.Crash, sim.CrashLate, sim.CrashLate, sim.CrashLate)...)
	}
}

func drawSpec(d dice) sim.ServiceSpec {
	spec := sim.ServiceSpec{Name: "web", Desired: oneOf(d, 1, 2, 2, 3, 4, 8)}
	if d.percent(3) {
		spec.Desired = oneOf(d, sim.None, sim.None, 60)
	}
	alarms := sometimes(d, 25, []string{"errors"})
	switch kind := d.IntN(100); {
	case kind < 35:
		spec.CodeDeploy = &sim.GroupSpec{
			Config:       sometimes(d, 20, "ECSCanary10Percent5Minutes"),
			AutoRollback: d.percent(50), TestListener: d.percent(40), Queue: d.percent(15), Alarms: alarms,
			PauseMinutes: sometimes(d, 25, 120), TerminationWaitMinutes: oneOf(d, sim.None, 1, 1, 3),
		}
		if d.percent(20) {
			spec.CodeDeploy.Application, spec.CodeDeploy.Group = "shop", "web"
		}
		if spec.CodeDeploy.Config != "" {
			spec.CodeDeploy.TerminationWaitMinutes = 1
		}
		return spec
	case kind < 55:
		spec.Strategy = oneOf(d, sim.BlueGreen, sim.BlueGreen, sim.Canary, sim.Linear)
		spec.BakeMinutes, spec.StepPercent, spec.StepMinutes = d.IntN(3), 40, 1
		if stage := sometimes(d, 35, "POST_SCALE_UP", "POST_TEST_TRAFFIC_SHIFT", "PRE_PRODUCTION_TRAFFIC_SHIFT"); stage != "" {
			spec.Hooks = []sim.Hook{{Stages: []string{stage}}}
		}
	case kind < 59:
		spec.ClassicLoadBalancer = true
		return spec
	case kind < 63:
		spec.Daemon, spec.Desired, spec.NoLoadBalancer = true, 3, true
	default:
		spec.NoLoadBalancer = d.percent(30)
		spec.MinimumHealthyPercent = sometimes(d, 25, 50, sim.None)
		if spec.EarlySuccessPercent = sometimes(d, 10, 50, 100); spec.EarlySuccessPercent > 0 {
			spec.DeferCleanup = d.percent(50)
		}
	}
	spec.Breaker, spec.Alarms = oneOf(d, sim.Off, sim.FailOnly, sim.RollBack, sim.RollBack), alarms
	return spec
}

func drawFleet(d dice, s *scenario) {
	if s.Service.Desired > 8 || !d.percent(18) {
		return
	}
	if s.SharedRevision = d.percent(40); d.percent(50) {
		s.Behaviour = sim.Healthy
	}
	for _, name := range []string{"api", "worker"}[:oneOf(d, 1, 1, 2)] {
		p := peer{Name: name, Behaviour: s.Behaviour, NeedsWeb: d.percent(50)}
		if !s.SharedRevision {
			p.Behaviour = oneOf(d, sim.Healthy, sim.Healthy, sim.Slow, sim.Crash, sim.Crash, sim.CrashLate)
		}
		s.Peers = append(s.Peers, p)
	}
}

// drawPast draws what the release finds.
func drawPast(d dice, s *scenario) {
	s.PreviousInactive = d.percent(15)
	if !s.fleet() {
		s.PreviousOfOtherFamily, s.SameTag, s.InFlight = d.percent(15), d.percent(10), sometimes(d, 8, sim.Healthy, sim.Crash)
	}
}

func drawFlags(d dice, s *scenario) {
	s.Until = sometimes(d, 30, "serving", "serving", "finished")
	if s.Watch = sometimes(d, 12, 20*time.Second, 70*time.Second); s.crashesLate() && d.percent(40) {
		s.Watch = 4 * time.Minute
	}
	if s.MaxFailedTasks = sim.None; d.percent(8) {
		s.MaxFailedTasks = oneOf(d, 0, 2, 5)
	}
	// Short enough to keep a release that hangs cheap, and long enough for any that is sound.
	s.Timeout = 7 * time.Minute
	if s.Behaviour != sim.Unplaceable && s.MaxFailedTasks != 0 && d.percent(50) {
		s.Timeout = 0
	}
	s.NoRollback, s.Detach = d.percent(8), d.percent(10)
	s.Hotswap = !s.blueGreen() && !s.PreviousOfOtherFamily && !s.fleet() && d.percent(10)
	s.Pause = s.pauses() && !s.fleet() && d.percent(30)
	if !s.SameTag && d.percent(15) {
		s.Extras = append(s.Extras, extra{Name: "--skip-unchanged", Flags: []string{"--skip-unchanged"}})
	}
}

// drawRegistrar has the revision registered ahead of its release, by ecsdeploy or by another tool.
func drawRegistrar(d dice, s *scenario) {
	if s.Hotswap || !s.oneTemplate() || !d.percent(35) {
		return
	}
	s.RegisteredAhead, s.ForeignRevision = true, d.percent(70)
	s.Extras = append(s.Extras, extra{Name: "--revision", SetUp: func(w *world) {
		if w.ForeignRevision {
			w.flags = append(w.flags, "--revision", w.cloud.RegisterJSON(w.account.Read("web.json")))
		} else {
			w.flags = append(w.flags, "--revision", strings.TrimSpace(w.account.Run("register --service web --output text").Exits(0).Stdout))
		}
	}})
}

func drawSteps(d dice, s *scenario) {
	const short, long = 3 * time.Second, 150 * time.Second
	passes, fails, task, failingTask := &step{Takes: short}, &step{Takes: short, Fails: true}, &step{Task: true}, &step{Task: true, Fails: true}
	s.Before = sometimes(d, 15, passes, passes, task, task, fails, failingTask)
	s.Verify = sometimes(d, 40, passes, task, fails, fails, failingTask, &step{Takes: long}, &step{Takes: long, Fails: true})
	if s.crashesLate() && s.Watch == 0 && d.percent(50) {
		s.Verify = &step{Takes: 4 * time.Minute}
	} else if s.Behaviour.Sound() && d.percent(20) {
		s.Verify = fails
	}
	s.After = sometimes(d, 15, passes, fails)
	if s.pauses() && s.Verify == nil && !s.Pause && (s.fleet() || d.percent(90)) {
		s.Verify = passes
	}
}

// drawDenials takes away some permissions that the manual calls optional.
func drawDenials(d dice, s *scenario) {
	if !s.Hotswap && d.percent(8) {
		s.Denied = []string{"ecs:TagResource"}
		return
	}
	if !d.percent(18) {
		return
	}
	optional := []string{"ecs:ListTasks", "logs:*", "elasticloadbalancing:*", "ecr:*", "ssm:GetParameters", "ecs:DescribeServiceRevisions",
		"codedeploy:ListDeployments", "codedeploy:BatchGetDeployments"}
	if !s.Hotswap {
		optional = append(optional, "ecs:TagResource")
	}
	if s.Service.Strategy == "" {
		optional = append(optional, "ecs:*ServiceDeployments", "ecs:StopServiceDeployment")
	}
	all := d.percent(30)
	for _, action := range optional {
		if all || d.percent(25) {
			s.Denied = append(s.Denied, action)
		}
	}
}

func drawFaults(d dice, s *scenario) {
	switch kind := d.IntN(100); {
	case s.Watch > time.Minute && kind < 30:
		s.Broken = "ecs:ListTasks"
		s.Faults = append(s.Faults, sim.Fault{Kind: sim.ServerError, Op: s.Broken})
	case kind < 40:
		for range oneOf(d, 1, 1, 2, 3) {
			s.Faults = append(s.Faults, drawFault(d))
		}
	case kind < 52:
		fault := oneOf(d, sim.Fault{Kind: sim.Throttle}, sim.Fault{Kind: sim.Throttle}, sim.Fault{Kind: sim.ServerError, Op: "Describe*"})
		fault.Every, fault.Skip = oneOf(d, 2, 3, 5), d.IntN(5)
		s.Faults = append(s.Faults, fault)
	case kind < 66:
		s.Broken = drawBroken(d, s)
		s.Faults = append(s.Faults, sim.Fault{Kind: oneOf(d, sim.ServerError, sim.ServerError, sim.Reset, sim.Hang), Op: s.Broken, From: sometimes(d, 40, 5*time.Second)})
	}
}

// drawBroken draws an operation that fails for good.
func drawBroken(d dice, s *scenario) string {
	actions := []string{"ecs:ListTasks", "ecs:ListTasks", "ecs:DescribeTasks", "logs:GetLogEvents"}
	if !s.Hotswap {
		actions = append(actions, "ecs:TagResource")
	}
	if s.Service.CodeDeploy != nil {
		return oneOf(d, append(actions, "codedeploy:GetDeploymentTarget", "codedeploy:ListDeployments", "elasticloadbalancing:DescribeTargetHealth")...)
	}
	return oneOf(d, append(actions, "ecs:DescribeServiceDeployments", "ecs:ListServiceDeployments", "ecs:DescribeServiceRevisions")...)
}

// drawFault draws one that passes: a few calls, or a few seconds.
func drawFault(d dice) sim.Fault {
	fault := sim.Fault{Kind: oneOf(d, sim.Throttle, sim.ServerError, sim.ServerErrorAfterWrite, sim.Reset, sim.LostReply, sim.LostReply,
		sim.Hang, sim.HangAfterWrite, sim.Stale, sim.Stale, sim.ExpiredToken), Count: 1, Lag: staleLag}
	switch {
	case fault.Kind == sim.Stale:
		fault.Skip, fault.Count = d.IntN(30), oneOf(d, 3, 10, 200)
	case d.percent(50):
		fault.Op = oneOf(d, "RegisterTaskDefinition", "UpdateService", "CreateDeployment", "Stop*Deployment", "Continue*", "RunTask")
		fault.Skip = sometimes(d, 25, 1)
	case fault.Kind != sim.ExpiredToken && d.percent(30):
		fault.Count, fault.From = 0, time.Duration(d.IntN(60))*time.Second
		fault.Until = fault.From + time.Duration(1+d.IntN(12))*time.Second
	default:
		fault.Skip = d.IntN(oneOf(d, 10, 60))
	}
	return fault
}

func drawTrouble(d dice, s *scenario) {
	troubles := []trouble{rival, signal, twoSignals, twoSignalsCutOff, kill, kill, kill, kill, kill, kill, serverErrors, serverErrors}
	if !s.fleet() {
		troubles = append(troubles, rival, signal, rivalOfPrevious, rivalStop, outage, scale, scaleToZero, spot, alarm, deregister, protection, previousBreaks)
	}
	s.Trouble = sometimes(d, 65, troubles...)
	switch when := d.IntN(100); {
	case when < 35 && s.Verify != nil && !s.Verify.Task:
		s.InVerify, s.AtTime = true, oneOf(d, s.Verify.Takes/2, s.Verify.Takes-time.Millisecond)
	case when < 50 && (s.fleet() || !s.sound()):
		s.FromSecondWrite, s.AtCall = true, 1+d.IntN(oneOf(d, 3, 15))
	case d.percent(60):
		s.AtCall = 1 + d.IntN(oneOf(d, 12, 30, 70))
	default:
		s.AtTime = time.Duration(d.IntN(60_000)+1) * time.Millisecond
	}
	aim(d, s)
	s.AfterItsWork, s.ThenRollback = d.percent(50), d.percent(30)
	s.AfterKill, s.KilledFor = oneOf(d, "deploy", "deploy", "deploy", "wait", "abort", "rollback"), oneOf(d, 0, 0, 7*time.Second, 21*time.Second, 3*time.Minute)
}

// drawStall starves the job of the processor. A signal's deadlines are for a job that runs.
func drawStall(d dice, s *scenario) {
	if d.percent(15) && s.Trouble != signal && s.Trouble != twoSignals && s.Trouble != twoSignalsCutOff {
		s.Stall = simtest.Stall{
			After: time.Duration(d.IntN(oneOf(d, 1000, 30_000, 90_000))) * time.Millisecond,
			For:   oneOf(d, 3*time.Second, 12*time.Second, 20*time.Second, 45*time.Second),
		}
	}
}

// aim moves some troubles to the short stretches in which they do most harm, which chance seldom hits.
func aim(d dice, s *scenario) {
	at := func(t trouble, call int, after time.Duration) {
		s.Trouble, s.AtCall, s.AtTime, s.InVerify, s.FromSecondWrite = t, call, after, false, call > 0
	}
	switch shellVerify := s.Verify != nil && !s.Verify.Task; {
	case s.ordered() && s.Behaviour.Sound() && d.percent(50):
		at(kill, 2+d.IntN(8), 0)
	case !d.percent(50):
	case shellVerify && d.percent(55):
		at(oneOf(d, kill, kill, kill, rival, serverErrors), 0, s.Verify.Takes-time.Millisecond)
		s.InVerify = true
	case s.Verify.fails():
		at(kill, 2+d.IntN(8), 0)
	case s.Behaviour == sim.Crash && s.Service.Desired == 2 && !s.fleet():
		at(scaleToZero, 0, time.Duration(s.Pace*float64(38*time.Second)))
	}
}
