package start

import (
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// startAllowance is the least time that a timeout must leave for starting the tasks.
const startAllowance = time.Minute

// Options is how a release was asked to go, on a service with these limits.
type Options struct {
	Limits rollout.Limits
	// Strategy names how the service releases, such as "rolling".
	Strategy string
	// Timeout is zero for the default.
	Timeout time.Duration
	// Watch is nil if none was asked for.
	Watch                              *time.Duration
	NoWait, NoRollback, Pause, Hotswap bool
	UntilFinished, Verify              bool
	// Provisional means that the caller judges the release further.
	Provisional bool
	Judging     Judging
	// Overrides names the options that were given for this one deployment, such as its hooks.
	Overrides []string
	// Unchecked means that the service has tasks, and no health check, load balancer or step that checks them.
	Unchecked bool
}

// Refusal says why this service cannot meet the options, or gives "".
func (o Options) Refusal() string {
	planned := o.Limits.Planned(o.UntilFinished)
	tooShort := o.Timeout > 0 && planned > 0 && o.Timeout < planned+startAllowance
	switch {
	case o.Pause && !o.Limits.Pauses:
		return "--pause: this service's deployments never pause; that takes a CodeDeploy group that waits before rerouting, or an ECS pause hook"
	case tooShort && o.waits():
		return fmt.Sprintf("--timeout %s is too short: the deployment's planned waits take %s, and its tasks must start first",
			rollout.Duration(o.Timeout), rollout.Duration(planned))
	case o.Hotswap && o.Limits.Express:
		return "--hotswap changes the service's deployment configuration, which ECS manages for an Express Mode service"
	case o.Hotswap && o.Limits.BlueGreen:
		return "--hotswap is for rolling services, and this one uses " + o.Strategy
	}
	return ""
}

func (o Options) waits() bool { return !o.NoWait && !o.Pause }

// VerifiesBeforeTraffic reports whether the deployment has a pause for verify steps to run in.
func (o Options) VerifiesBeforeTraffic() bool { return o.Limits.PausesBeforeTraffic }

// JudgesBeyondAWS reports whether the run may still fail the release once AWS has called it a success, by a check
// that was asked for. A release is good without the others.
func (o Options) JudgesBeyondAWS() bool {
	watches := o.Watch != nil && *o.Watch > 0
	verifiesLate := o.Verify && !o.VerifiesBeforeTraffic()
	return o.waits() && (watches || verifiesLate || o.Provisional || o.Judging.CanFail())
}

// NeedsSuccessorTag reports whether AWS records a release of an older revision just as it does a rollback.
func (o Options) NeedsSuccessorTag() bool { return !o.Limits.RecordsRollbacks }

// NothingChecksHealth reports whether not even ECS has a check of its own on the tasks.
func (o Options) NothingChecksHealth() bool {
	return o.Unchecked && !o.Limits.Lattice && !o.Limits.Express
}

// Warnings says up front what the release cannot promise. previous is the revision to go back to.
func (o Options) Warnings(previous string) []string {
	var warnings lines
	warnings.addIf(o.Limits.Lattice, "VPC Lattice's health checks are not read, so the verdict on the tasks' health is ECS's alone")
	warnings.addIf(o.NothingChecksHealth() && o.Watch == nil, "nothing checks these tasks' health, so a task that runs counts as healthy; add a healthCheck")
	warnings.addIf(previous == "", "no earlier release of this service is known to have served, so a failure cannot be reverted")
	warnings.addIf(o.Hotswap, "--hotswap stops the old tasks before the new ones are healthy: expect downtime")
	warnings.addIf(o.Verify && o.NoWait, "--no-wait returns before verify could run, so it does not run")
	warnings.addIf(o.Judging.Any() && o.NoWait, "--no-wait returns at once, so it skips "+o.Judging.names()+"; `ecsdeploy wait` and `promote` can judge by them")
	warnings.addIf(o.Watch != nil && o.NoWait, "--no-wait returns at once, so --watch has no effect")
	warnings.addIf(o.Verify && !o.NoWait && o.Limits.BlueGreen && !o.VerifiesBeforeTraffic(),
		"this deployment does not pause before production traffic, so verify will run after traffic has moved")
	warnings.addIf(o.Pause && !o.VerifiesBeforeTraffic(), "this deployment pauses only after production traffic has begun to move")
	warnings.addIf(len(o.Overrides) > 0 && !o.Limits.Overrides,
		"CodeDeploy does not deploy this service, so these have no effect: "+strings.Join(o.Overrides, ", "))
	return warnings
}

// Outline is what a release has found out before it begins.
type Outline struct {
	InFlight *rollout.InFlight
	Resumes  bool
	// Family is that of the revision to register, if one is needed.
	Family   string
	Previous string
	Timeout  time.Duration
}

// Actions says in words what the release would do.
func (o Options) Actions(outline Outline) []string {
	var actions lines
	if f := outline.InFlight; outline.Resumes {
		actions = lines{fmt.Sprintf("follow %s, which is this same release", f)}
	} else if f != nil {
		single := o.Limits.SingleDeployment
		actions.addIf(f.Reverting, "wait for the rollback of "+f.String())
		actions.addIf(single && f.Moved, fmt.Sprintf("end the wait in which %s keeps its old tasks", f))
		actions.addIf(single && f.Advancing(), "wait for "+f.String())
		actions.addIf(!single && !f.Reverting, "replace "+f.String())
	}
	actions.addIf(outline.Family != "", "register a revision of "+outline.Family)
	actions.addIf(o.Hotswap, "set the minimum healthy percent to 0, and put it back afterwards")
	actions.addIf(!outline.Resumes, "start a deployment: "+o.Strategy)
	actions.addIf(o.Pause, "return when it pauses")
	actions.addIf(o.waits(), "wait up to "+rollout.Duration(outline.Timeout))
	actions.addIf(o.waits() && o.Judging.Any(), "from the first traffic on, judge by "+o.Judging.names())
	actions.addIf(!o.NoWait && !o.NoRollback && outline.Previous != "", "on failure, go back to "+rollout.Name(outline.Previous))
	return actions
}

// Outlook says what a deploy would do about a deployment in flight, and whether that is routine.
func Outlook(f *rollout.InFlight, limits rollout.Limits) (next string, routine bool) {
	switch {
	case f.Reverting:
		return "wait for that to end", false
	case f.Failed:
		return "try to replace it", false
	case f.Moved && !f.Paused:
		return "end that wait", true
	case limits.SingleDeployment:
		return "wait for it within the timeout, unless it is this same release", false
	}
	return "replace it, unless it is this same release", false
}

type lines []string

func (l *lines) addIf(holds bool, line string) {
	if holds {
		*l = append(*l, line)
	}
}
