package sim

// None stands for zero in a field whose zero value means a default.
const None = -1

// Definition describes an ordinary Fargate task definition. [Sim.RegisterJSON] takes any other.
type Definition struct {
	Family      string
	Image       string // default shop/FAMILY:1
	Container   string // default app
	Port        int    // default 8080
	PortName    string
	Env         map[string]string
	Secrets     map[string]string // variable name to valueFrom
	Tags        map[string]string
	HealthCheck bool
	NoLogs      bool              // otherwise awslogs, to the group /ecs/FAMILY with the prefix ecs
	Role        string            // the task role's name
	Volume      string            // the name of a volume that is configuredAtLaunch
	Sidecars    map[string]string // name to image, of containers that are not essential
}

// Monitor is the setting of a circuit breaker or of deployment alarms.
type Monitor int

const (
	Off      Monitor = iota
	FailOnly         // fails the deployment and leaves it
	RollBack         // fails it and rolls back
)

// Strategy is how the ECS controller replaces tasks.
type Strategy string

const (
	Rolling   Strategy = "ROLLING"
	BlueGreen Strategy = "BLUE_GREEN"
	Linear    Strategy = "LINEAR"
	Canary    Strategy = "CANARY"
)

// ServiceSpec describes a service, which starts out stable. Only Name is required: the default
// is a rolling Fargate service of two tasks behind a load balancer, with no circuit breaker.
type ServiceSpec struct {
	Cluster string
	Name    string
	// TaskDefinition is the revision that serves. Without it, Definition{Family: Name} is registered.
	TaskDefinition string
	Desired        int // default 2, or None; for a daemon, the number of instances
	Tags           map[string]string

	NoLoadBalancer      bool
	ClassicLoadBalancer bool // such a service has no rolloutState
	NetworkLoadBalancer bool
	Container           string // the load balancer's target; default the first container with a port
	GracePeriodSeconds  int
	CapacityProvider    string // in place of the launch type, such as FARGATE_SPOT
	Daemon              bool
	External            bool   // the EXTERNAL controller
	Express             bool   // ECS Express Mode: the service names no task definition, and its configuration is fixed
	Lattice             bool   // its tasks are also registered with VPC Lattice
	PropagateTags       string // SERVICE or TASK_DEFINITION
	ServiceConnectPort  string // the name of the port that Service Connect publishes
	GatewayPort         string // the name of the port that a Service Gateway's connector routes to
	Architecture        string // what Express runs in place of the definition's, such as ARM64
	StaleReplies        bool   // UpdateService answers with the service as it was before

	// Behind a gateway and in Express Mode, it is not established where ECS names the target groups that it makes.
	UnlistedGroups   bool // only the revision's ecsManagedResources do, and loadBalancers is empty
	UnresolvedGroups bool // the revision has no resolvedConfiguration

	MinimumHealthyPercent int // default 100, or None
	MaximumPercent        int // default 200
	Breaker               Monitor
	BreakerThreshold      int      // a COUNT threshold, in place of half the desired count
	Alarms                []string // they roll back, unless AlarmsFailOnly
	AlarmsFailOnly        bool
	EarlySuccessPercent   int  // turns on earlySuccessCriteria
	DeferCleanup          bool // with it: success does not wait for the old tasks

	Strategy    Strategy
	BakeMinutes int     // both revisions run this long after the shift
	StepPercent float64 // of a canary (default 5) or of each linear step (default 10)
	StepMinutes int     // default 10 for a canary and 6 for a linear step, or None
	Hooks       []Hook

	// CodeDeploy gives the service the CODE_DEPLOY controller and a deployment group.
	CodeDeploy *GroupSpec
}

// Hook is a lifecycle hook of the ECS controller.
type Hook struct {
	Stages            []string // such as POST_TEST_TRAFFIC_SHIFT
	Lambda            string   // a function's name; empty for a pause
	TimeoutMinutes    int      // default a day
	ContinueOnTimeout bool
}

// GroupSpec describes a CodeDeploy deployment group.
type GroupSpec struct {
	Application            string // default AppECS-CLUSTER-SERVICE, as the console names it
	Group                  string // default DgpECS-CLUSTER-SERVICE
	Config                 string // default CodeDeployDefault.ECSAllAtOnce; the prefix is optional
	AutoRollback           bool   // on failure, alarm and request
	Alarms                 []string
	TestListener           bool
	PauseMinutes           int // above 0: wait this long in Ready for ContinueDeployment
	TerminationWaitMinutes int // default 60, or None
	Queue                  bool
	Absent                 bool // the service has the controller, but no group
}

// orDefault resolves a field whose zero value means fallback and in which None means zero.
func orDefault(value, fallback int) int {
	if value == 0 {
		return fallback
	}
	return max(value, 0)
}
