package property

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// scenario is drawn whole from its seed, before anything runs. It is about the service web.
type scenario struct {
	Seed      uint64
	Service   sim.ServiceSpec
	Unsure    sim.Unsure
	Pace      float64
	Behaviour sim.Behaviour
	// Answers is a word for the new image's tag, which says how its healthy tasks answer requests.
	Answers string
	// Peers are released with web, and have its spec.
	Peers []peer

	HealthCheck, PreviousInactive, PreviousOfOtherFamily, SameTag bool
	SharedRevision, RegisteredAhead, ForeignRevision              bool
	// InFlight is what another tool's deployment does, if one is under way at the start.
	InFlight sim.Behaviour

	Until                       string
	Watch, Timeout              time.Duration
	MaxFailedTasks              int // or sim.None
	NoRollback, Detach, Hotswap bool
	Pause                       bool
	Before, Verify, After       *step
	Extras                      []extra
	// Judged means that an extra may fail the release after AWS has called it a success.
	Judged bool

	Denied []string
	Faults []sim.Fault
	// Broken is the action that one of Faults spoils for good.
	Broken string
	// Stall holds up the first deploy.
	Stall simtest.Stall

	Trouble trouble
	// The trouble comes with this call, or else after this time.
	AtCall int
	AtTime time.Duration
	// They count from the start, unless one of these is set. The second write to a service begins a
	// revert, or a fleet's next rollout.
	InVerify, FromSecondWrite bool
	AfterItsWork              bool

	// AfterKill is the command that follows a kill, once KilledFor has passed.
	AfterKill    string
	KilledFor    time.Duration
	ThenRollback bool
	// WholeRelease has a fleet's rollback name web alone, with no config. Apart first rolls back only web.
	WholeRelease, Apart bool
}

type peer struct {
	Name      string
	Behaviour sim.Behaviour
	NeedsWeb  bool
}

// extra is a part of a scenario that needs no field of its own. All but Name may be left out.
type extra struct {
	Name string
	// Flags go to deploy, and Config is lines of ecsdeploy.yaml.
	Flags  []string
	Config string
	// SetUp runs once the services and files stand, before any denial or fault.
	SetUp func(*world)
	// Fails means that the release is bad: it must not exit 0.
	Fails bool
	// MayFail means that it is bad, and that only checks which give way can tell.
	MayFail bool
	// Takes is what it adds to the time of a healthy release.
	Takes time.Duration
	// Check judges the last deploy, for each of its services.
	Check func(*run) faults
}

func (e extra) String() string { return e.Name }

type step struct {
	Task, Fails bool
	Takes       time.Duration // of a shell step
}

func (s *step) fails() bool { return s != nil && s.Fails }

func (s *step) String() string {
	switch {
	case s == nil:
		return "none"
	case s.Task && s.Fails:
		return "task: {command: [exit, '3'], service: web}"
	case s.Task:
		return "task: {command: [echo, done], service: web}"
	case s.Fails:
		return fmt.Sprintf("shell: 'sleep %s; fail'", s.Takes)
	default:
		return fmt.Sprintf("shell: 'sleep %s'", s.Takes)
	}
}

type trouble string

const (
	calm             trouble = ""
	rival            trouble = "rival"
	rivalOfPrevious  trouble = "rival on the previous revision"
	rivalStop        trouble = "someone stops it"
	signal           trouble = "signal"
	twoSignals       trouble = "two signals"
	twoSignalsCutOff trouble = "two signals, with AWS out of reach"
	serverErrors     trouble = "a run of server errors"
	scaleToZero      trouble = "scale to zero"
	kill             trouble = "kill"
	outage           trouble = "outage"
	scale            trouble = "scale"
	spot             trouble = "spot"
	alarm            trouble = "alarm"
	deregister       trouble = "previous deregistered"
	protection       trouble = "old tasks protected"
	previousBreaks   trouble = "previous cannot start"
)

const staleLag = 5 * time.Second

type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func sometimes[T any](d dice, percent int, choices ...T) (chosen T) {
	if d.percent(percent) {
		return oneOf(d, choices...)
	}
	return chosen
}

func draw(seed uint64) scenario {
	s := scenario{Seed: seed}
	for _, part := range draws {
		stream := fnv.New64a()
		stream.Write([]byte(part.name))
		part.draw(dice{rand.New(rand.NewPCG(seed, stream.Sum64()))}, &s)
	}
	return s
}

func (s scenario) fleet() bool { return len(s.Peers) > 0 }

// oneTemplate is true where the services need no entries of their own in the config.
func (s scenario) oneTemplate() bool { return !s.fleet() || (s.SharedRevision && !s.ordered()) }

func (s scenario) ordered() bool {
	return slices.ContainsFunc(s.Peers, func(p peer) bool { return p.NeedsWeb })
}

// crashesLate is true if the tasks of some service turn healthy first.
func (s scenario) crashesLate() bool {
	return s.Behaviour == sim.CrashLate || slices.ContainsFunc(s.Peers, func(p peer) bool { return p.Behaviour == sim.CrashLate })
}

// sound is true if every image is healthy, and nothing else is set to fail the release.
func (s scenario) sound() bool {
	return s.Behaviour.Sound() && !s.Before.fails() && !s.failsItsChecks() && !slices.ContainsFunc(s.Extras, func(e extra) bool { return e.MayFail }) &&
		!slices.ContainsFunc(s.Peers, func(p peer) bool { return !p.Behaviour.Sound() })
}

// failsItsChecks is true of a release that is bad, whatever its tasks do.
func (s scenario) failsItsChecks() bool {
	return s.Verify.fails() || slices.ContainsFunc(s.Extras, func(e extra) bool { return e.Fails })
}

// lacks reports whether one of the actions is denied, or fails for good.
func (s scenario) lacks(actions ...string) bool {
	for _, pattern := range append(slices.Clip(s.Denied), s.Broken) {
		for _, action := range actions {
			if matches, _ := path.Match(pattern, action); matches {
				return true
			}
		}
	}
	return false
}

func (s scenario) lacksTasks() bool { return s.lacks("ecs:ListTasks", "ecs:DescribeTasks") }

func (s scenario) lacksHistory() bool {
	if s.Service.CodeDeploy != nil {
		return s.lacks("codedeploy:ListDeployments", "codedeploy:BatchGetDeployments")
	}
	return s.lacks("ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments", "ecs:DescribeServiceRevisions")
}

// lacksStages is true where a blue/green deployment cannot be followed.
func (s scenario) lacksStages() bool {
	return s.blueGreen() && s.lacks("codedeploy:GetDeploymentTarget", "ecs:DescribeServiceDeployments", "ecs:ListServiceDeployments") && (s.Service.CodeDeploy == nil || s.Broken == "codedeploy:GetDeploymentTarget")
}

// tagged is true where ecsdeploy can leave word on the new revision.
func (s scenario) tagged() bool { return !s.ForeignRevision && !s.lacks("ecs:TagResource") }

func (s scenario) blueGreen() bool { return s.Service.CodeDeploy != nil || s.Service.Strategy != "" }

func (s scenario) pauses() bool {
	return len(s.Service.Hooks) > 0 || (s.Service.CodeDeploy != nil && s.Service.CodeDeploy.PauseMinutes > 0)
}

// brief prints a struct without its zero fields.
func brief(value any) string {
	var parts []string
	for field, v := range reflect.Indirect(reflect.ValueOf(value)).Fields() {
		if v.IsZero() {
			continue
		}
		text := fmt.Sprintf("%+v", v)
		if field.Name == "Service" || field.Name == "CodeDeploy" {
			text = brief(v.Interface())
		}
		parts = append(parts, field.Name+":"+text)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
