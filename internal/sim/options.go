package sim

import (
	"reflect"
	"strings"
	"time"
)

// The account, Region and cluster that apply where none is given.
const (
	DefaultAccount = "123456789012"
	DefaultRegion  = "us-east-1"
	DefaultCluster = "shop"
)

// Options configures a simulator. The zero value is ready to use.
type Options struct {
	Seed    uint64
	Account string
	Region  string
	Timings Timings
	Unsure  Unsure
	// Latency is a call's round trip. The call takes effect halfway through.
	Latency time.Duration
	// RateLimits turns on AWS's token buckets.
	RateLimits bool
	// UnscopedCodeDeploy has IAM match GetDeploymentTarget, StopDeployment and ContinueDeployment
	// against "*" alone, as the Service Authorization Reference says and CodeDeploy's guide does not.
	UnscopedCodeDeploy bool
}

// Timings says how long AWS takes. A zero field has the value of [DefaultTimings].
type Timings struct {
	Schedule  time.Duration // from a change to the scheduler acting on it
	Start     time.Duration // from launch to RUNNING, or to the failure to start
	Healthy   time.Duration // from RUNNING to passing the health checks
	Unchecked time.Duration // from RUNNING to counting as healthy, where nothing checks
	Unhealthy time.Duration // from RUNNING to being stopped for failed health checks
	Replace   time.Duration // how long before that stop its replacement is launched
	Crash     time.Duration // from RUNNING to the exit of a crashing container
	LateCrash time.Duration // the same, for CrashLate; under CodeDeploy, from the end of Install
	Slow      time.Duration // what Slow adds to Start; SlowBoot and Scarce take a third of it, and Unreachable a third more
	Drain     time.Duration // the load balancer's deregistration delay
	Stop      time.Duration // from the end of draining, or from a crash, to STOPPED
	Relaunch  time.Duration // the pause after a failure to start; it doubles each round
	Complete  time.Duration // from a steady state to ECS saying so
	Steady    time.Duration // how long a task set must be whole before CodeDeploy goes on
	AlarmBake time.Duration // how long a rolling deployment watches its alarms at the end
	React     time.Duration // from a request to stop to AWS acting on it
	Stage     time.Duration // a lifecycle stage with nothing to do
	Hook      time.Duration // a Lambda hook
	Shift     time.Duration // one move of traffic
	Job       time.Duration // a one-off task's command
	Minute    time.Duration // one minute of any configured wait: canary, bake, pause, time-out
	// Jitter spreads Start, Healthy, Unhealthy, Crash and Stop by this fraction either way.
	// A negative value means none.
	Jitter float64
}

// DefaultTimings are those of a small Fargate service.
func DefaultTimings() Timings {
	const s = time.Second
	return Timings{
		Schedule: 2 * s, Start: 20 * s, Healthy: 15 * s, Unchecked: 40 * s, Unhealthy: 150 * s, Replace: 47 * s,
		Crash: 5 * s, LateCrash: 80 * s, Slow: 180 * s, Drain: 30 * s, Stop: 10 * s, Relaunch: 5 * s,
		Complete: 5 * s, Steady: 82 * s, AlarmBake: 120 * s, React: 2 * s, Stage: s, Hook: 5 * s,
		Shift: 4 * s, Job: 10 * s, Minute: time.Minute, Jitter: 0.2,
	}
}

// Scaled returns the timings, defaults filled in, with every duration multiplied by factor.
func (t Timings) Scaled(factor float64) Timings {
	fields, defaults := reflect.ValueOf(&t).Elem(), reflect.ValueOf(DefaultTimings())
	for i := range fields.NumField() {
		field := fields.Field(i)
		if field.IsZero() {
			field.Set(defaults.Field(i))
		}
		if field.CanInt() {
			field.SetInt(int64(float64(field.Int()) * factor))
		}
	}
	return t
}

// Unsure has a switch for each point on which AWS's behaviour is not established. False is the
// likelier reading. A client has to be right under every combination.
type Unsure struct {
	// Task definitions.
	EchoesDefaults             bool // versionConsistency, enableFaultInjection and a volume's host come back filled in
	InactiveUsableAtFirst      bool // a revision still works for ten minutes after it is deregistered
	InactiveIsInvalidParameter bool // UpdateService refuses one with InvalidParameterException, not ClientException
	InactiveHasNoTags          bool // its tags can be neither read nor written
	RollbackRefusesInactive    bool // ECS's own rollback to one fails
	CodeDeployRunsInactive     bool // CodeDeploy deploys one, rather than fail in Install

	// Rolling deployments.
	OldShowsDraining        bool // an old deployment whose tasks all drain is DRAINING, not ACTIVE
	DrainingCountsAsRunning bool // runningCount includes tasks that drain
	ZeroCompletesLate       bool // with a desired count of 0, COMPLETED takes half an hour
	ConfigChangeHitsRollout bool // a new deploymentConfiguration applies to the deployment in flight
	BreakerIgnoresExits     bool // failedTasks leaves out containers that exit after RUNNING
	TerseRollbackReason     bool // only the circuit breaker's rollback says so in rolloutStateReason
	StoppedStaysInProgress  bool // a deployment that a user stopped never turns FAILED
	RedeployKeepsDigests    bool // going back to a task definition reuses the digests it had
	StartedByStandsAlone    bool // ListTasks refuses desiredStatus beside startedBy
	LateStopDetails         bool // stop code, reason and exit code show only once STOPPED

	// Service deployments.
	ServiceDeploymentAppearsLate bool // it cannot be found in its first seconds
	StopFinishedIsClientError    bool // stopping a finished one is ClientException, not ConflictException
	CompletedDuringBake          bool // rolloutState is COMPLETED while the bake time still runs
	PreShiftStageUnnamed         bool // a pause at PRE_PRODUCTION_TRAFFIC_SHIFT shows the stage that follows it
	RollingRunsHooks             bool // a rolling service runs its PRE_SCALE_UP hooks

	// CodeDeploy.
	TasksStartedByDeployment bool // a task's startedBy is the d- id, not the task set's
	ListsOldestFirst         bool // the order of ListDeployments
	ReportsTerminationWait   bool // instanceTerminationWaitTimeStarted turns true
	TargetAppearsLate        bool // the deployment has no target until Install
	PrimaryAtFirstTraffic    bool // the green set turns PRIMARY with its first traffic, not at the termination wait
	SlowToFreeGroup          bool // the deployment ends only once the old tasks have stopped
	RollbackBeforeInstall    bool // a stop makes a rollback deployment even with no green set
	StopFlagNeedsConfig      bool // autoRollbackEnabled works only with DEPLOYMENT_STOP_ON_REQUEST configured
	LingeringSetBlocks       bool // a green set left by a plain stop fails the next deployment
	RollbackSwapsLabels      bool // a rollback deployment calls the set it restores Green

	// SSM and CloudWatch Logs.
	ShortPages   bool // pages come short or empty, with a token
	LateLogLines bool // a container's last lines arrive after STOPPED

	// CloudWatch.
	MetricsSettleLate bool // a minute's counts may still grow three minutes after its end
}

// UnsureFromBits sets the n-th switch from the n-th bit, for property tests.
func UnsureFromBits(bits uint64) Unsure {
	var u Unsure
	fields := reflect.ValueOf(&u).Elem()
	for i := range fields.NumField() {
		fields.Field(i).SetBool(bits>>i&1 == 1)
	}
	return u
}

// String names the switches that are on.
func (u Unsure) String() string {
	var on []string
	for field, value := range reflect.ValueOf(u).Fields() {
		if value.Bool() {
			on = append(on, field.Name)
		}
	}
	return "[" + strings.Join(on, " ") + "]"
}

func (t Timings) minutes(n int) time.Duration { return time.Duration(n) * t.Minute }
