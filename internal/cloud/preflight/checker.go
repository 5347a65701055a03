package preflight

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Subject is a definition, and the service or scheduled task that is to run it. With neither, only
// what the definition refers to is checked.
type Subject struct {
	Definition *taskdef.Input
	Service    *ServiceSubject
	Task       *ScheduledTask
	// Step, if set, names the step that runs the definition as a task of Service.
	Step string
	// Idle means that the definition is only registered, so its secrets and log groups may yet be created.
	Idle bool
	// Advise adds the checks that can only warn of how things are set up. A release makes none of them.
	Advise bool
}

// ServiceSubject is a service as ECS describes it, and how it is to be released.
type ServiceSubject struct {
	*types.Service
	// AppSpec is the user's, as JSON.
	AppSpec string
	Hotswap bool
	// NoRollout means that the definition is only registered or run, so ports and percentages do not matter.
	NoRollout bool
	// AllHealthy reports whether all the old tasks are seen to be healthy. It is asked only where that
	// matters, and may be nil.
	AllHealthy func(context.Context) bool
}

// ScheduledTask is a rule's target or a schedule that is to move.
type ScheduledTask struct {
	// Name is for people, such as "rule nightly".
	Name, Role, Cluster string
	Launch
	// Running and Requested are revisions. Requested is empty until Definition is registered.
	Running, Requested string
	// RunningDefinition is nil if that revision no longer exists. Unpinned means that the task names only its family.
	RunningDefinition *taskdef.Input
	Unpinned          bool
	// Disabled reports whether the task is known to be switched off. It is asked only where that matters, and may be nil.
	Disabled func(context.Context) bool
	// Follows means that the definition is a service's, whose checks cover what it refers to.
	Follows bool
	// FirstMove means that no earlier release has shown that the role may run this family's new revisions.
	FirstMove bool
}

// Launch is what a scheduled task asks of RunTask.
type Launch struct {
	Fargate, TagsTasks bool
	// TaskRole and ExecutionRole override the definition's.
	TaskRole, ExecutionRole string
}

// Checker asks AWS each question once, however many subjects raise it, so it must not outlive a
// command. It is safe for concurrent use.
type Checker struct {
	clients  *awsapi.Clients
	patience patience
	mu       sync.Mutex
	answers  map[string]*answer
}

type answer struct {
	ready chan struct{}
	value any
}

func NewChecker(clients *awsapi.Clients) *Checker {
	return &Checker{clients: clients, answers: map[string]*answer{}}
}

// Run is the one list of checks that come before a release.
func (c *Checker) Run(ctx context.Context, subject Subject) []Finding {
	_ = c.clients.SignIn(ctx) // a person may be typing a code, and each read reports a failure itself
	ctx, cancel := c.patience.bound(ctx)
	defer cancel()
	def := subject.Definition
	var probes []probe
	var fargate bool
	var sibling string // an ARN in the account of the definition's roles
	if service := subject.Service; service != nil {
		fargate, sibling = service.onFargate(), aws.ToString(service.ServiceArn)
		probes = c.serviceProbes(service, def, subject.Advise)
	}
	if task := subject.Task; task != nil {
		fargate, sibling = task.Fargate, task.Role
		probes = c.taskProbes(task, def)
	}
	if fargate {
		probes = append(probes, known(fargateFit(subject.name(), def)...))
	}
	if subject.Task == nil || !subject.Task.Follows {
		infrastructure := slices.Concat(c.secretProbes(def), c.managedProbes(def), c.logProbes(def))
		if subject.Idle {
			infrastructure = []probe{yetToCome(infrastructure)}
		}
		probes = slices.Concat(probes, c.imageProbes(def), infrastructure)
		if subject.Advise {
			probes = append(probes, advice(c.executionRoleProbe(def, sibling, fargate)))
		}
	}
	findings := run(ctx, probes)
	for i := 0; subject.Step != "" && i < len(findings); i++ {
		findings[i].Subject, findings[i].alone = subject.Step+": "+findings[i].Subject, ""
	}
	return findings
}

func (s Subject) name() string {
	if s.Task != nil {
		return s.Task.Name
	}
	if s.Step != "" {
		return "the task"
	}
	return s.Service.name()
}

// once gives the first answer to a question, which the parts name. Every read has a deadline, so the
// wait for another subject's read ends too.
func once[T any](c *Checker, ask func() T, parts ...any) T {
	key := fmt.Sprintf("%#v", parts)
	c.mu.Lock()
	a, asked := c.answers[key]
	if !asked {
		a = &answer{ready: make(chan struct{})}
		c.answers[key] = a
	}
	c.mu.Unlock()
	if !asked {
		a.value = ask()
		close(a.ready)
	}
	<-a.ready
	return a.value.(T)
}
