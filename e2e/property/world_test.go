package property

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const (
	secret  = "s3cret-that-must-not-show"
	latency = 40 * time.Millisecond
	// lateCrash is how long a task runs before a late crash.
	lateCrash = time.Minute
)

// world is one scenario's AWS, and what has happened to it.
type world struct {
	scenario
	account *simtest.World
	cloud   *sim.Sim
	// members begins with web.
	members []*member
	web     *member
	flags   []string
	endings []*simtest.Ending
	excused []excuse

	mu         sync.Mutex
	troubledAt time.Time
}

// member is a service, with what it ran at the start and what it is asked to run.
type member struct {
	*world
	name      string
	service   *sim.Service
	behaviour sim.Behaviour
	start     sim.Truth

	previous, previousImage, previousDigest string
	image, digest                           string
}

// run is what one command did to one service.
type run struct {
	*member
	command string
	end     *simtest.Ending
	truth   sim.Truth
	result  simtest.ServiceResult
}

func (s scenario) options() sim.Options {
	timings := sim.DefaultTimings().Scaled(s.Pace)
	// Clients may rely on these two: ECS's documented 40 seconds, and a minute's length.
	timings.Unchecked, timings.LateCrash, timings.Minute = 40*time.Second, lateCrash, time.Minute
	return sim.Options{Seed: s.Seed, Unsure: s.Unsure, Timings: timings, Latency: latency, RateLimits: true}
}

func newWorld(s scenario, account *simtest.World) *world {
	w := &world{scenario: s, account: account, cloud: account.Cloud}
	account.Defaults = []string{"--output", "json"}
	w.cloud.PutParameter("/shop/web/LOG_LEVEL", "info")
	w.cloud.PutSecret("/shop/web/DB_PASSWORD", secret)
	w.cloud.AddLogGroup("/ecs/web")
	w.addMembers()
	if s.InFlight != "" {
		_, err := w.web.service.Deploy(w.cloud.Register(sim.Definition{Family: "web", Image: "shop/web:earlier-" + string(s.InFlight)}))
		account.Must(err)
		time.Sleep(staleLag + time.Second)
	}
	for _, m := range w.members {
		m.start = m.service.Truth()
		m.build()
	}
	w.writeConfig()
	for _, e := range s.Extras {
		if w.flags = append(w.flags, e.Flags...); e.SetUp != nil {
			e.SetUp(w)
		}
	}
	w.cloud.Deny(s.Denied...)
	w.cloud.Inject(s.Faults...)
	return w
}

// addMembers gives each service two releases by another tool. The second is the previous one.
func (w *world) addMembers() {
	first := map[string]string{}
	for _, p := range append([]peer{{Name: "web", Behaviour: w.Behaviour}}, w.Peers...) {
		m := &member{world: w, name: p.Name, behaviour: p.Behaviour}
		if first[m.family()] == "" {
			first[m.family()] = w.cloud.Register(sim.Definition{Family: m.previousFamily(), Image: "shop/" + m.family() + ":0"})
		}
		spec := w.Service
		if spec.TaskDefinition = first[m.family()]; spec.CodeDeploy != nil && spec.CodeDeploy.Group != "" {
			spec.CodeDeploy = new(*spec.CodeDeploy)
			spec.CodeDeploy.Group = m.name
		}
		w.account.Add(spec, m.name)
		m.service, w.members = w.account.Service(m.name), append(w.members, m)
	}
	w.web = w.members[0]
	time.Sleep(time.Hour)
	for _, m := range w.members {
		m.previousImage = "shop/" + m.family() + ":1"
		if m.previous, m.previousDigest = w.web.previous, w.web.previousDigest; m.family() == m.name {
			m.previousDigest = w.cloud.PushImage(m.previousImage, sim.Healthy)
			m.previous = w.cloud.Register(sim.Definition{Family: m.previousFamily(), Image: m.previousImage, HealthCheck: w.HealthCheck})
		}
		m.service.Release(m.previous)
	}
	w.cloud.Register(sim.Definition{Family: "web", Image: "shop/web:never-served"}) // so that the previous is not N-1
	time.Sleep(2 * time.Hour)
	if w.PreviousInactive {
		w.cloud.Deregister(w.web.previous)
	}
}

func (m *member) family() string {
	if m.SharedRevision {
		return "web"
	}
	return m.name
}

func (m *member) previousFamily() string {
	if m.PreviousOfOtherFamily {
		return "placeholder"
	}
	return m.family()
}

// build pushes the new image, and writes the template.
func (m *member) build() {
	if m.family() != m.name {
		m.image, m.digest = m.web.image, m.web.digest
		return
	}
	if m.image = "shop/" + m.name + ":2"; m == m.web && m.Answers != "" {
		m.image += "-" + m.Answers
	}
	switch {
	case m.behaviour == sim.Unpullable:
		m.image += "-missing"
	case m.SameTag:
		m.image = m.previousImage
		fallthrough
	default:
		m.digest = m.cloud.PushImage(m.image, m.behaviour)
	}
	var check string
	if m.HealthCheck {
		check = `"healthCheck": {"command": ["CMD", "true"]},`
	}
	m.account.File(m.name+".json", fmt.Sprintf(`{"family": %q, "cpu": "256", "memory": "512", "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"],
		"executionRoleArn": "arn:aws:iam::123456789012:role/ecsTaskExecutionRole",
		"containerDefinitions": [{"name": "app", "image": %q, "portMappings": [{"containerPort": 8080}], %s
		"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "/ecs/web", "awslogs-region": "us-east-1", "awslogs-stream-prefix": "ecs"}}}]}`,
		m.name, m.image, check))
}

func (w *world) writeConfig() {
	lines := []string{"cluster: shop", "template: web.json", "ssm: {paths: [/shop/web]}"}
	if w.Before != nil {
		lines = append(lines, fmt.Sprintf("before: [{%s}]", w.Before))
	}
	if w.Verify != nil {
		lines = append(lines, fmt.Sprintf("verify: [{%s}]", w.Verify))
	}
	if w.After != nil {
		lines = append(lines, fmt.Sprintf("after: [{%s, when: always}]", w.After))
	}
	for _, e := range w.Extras {
		lines = append(lines, e.Config)
	}
	if w.oneTemplate() {
		lines = append(lines, "service:")
		for _, m := range w.members {
			lines = append(lines, "- "+m.name)
		}
		w.account.Config(lines...)
		return
	}
	lines = append(lines, "services:", "- {name: web}")
	for i, p := range w.Peers {
		entry := fmt.Sprintf("name: %s, template: %s.json", p.Name, w.members[i+1].family())
		if p.NeedsWeb {
			entry += ", needs: [web]"
		}
		lines = append(lines, "- {"+entry+"}")
	}
	w.account.Config(lines...)
}

func (w *world) deployLine() string {
	args := append([]string{"deploy"}, w.flags...)
	add := func(when bool, flag ...string) {
		if when {
			args = append(args, flag...)
		}
	}
	add(w.Until != "", "--until", w.Until)
	add(w.Watch > 0, "--watch", w.Watch.String())
	add(w.Timeout > 0, "--timeout", (w.Timeout + w.plannedWaits()).String())
	add(w.MaxFailedTasks != sim.None, "--max-failed-tasks", fmt.Sprint(w.MaxFailedTasks))
	add(w.NoRollback, "--no-rollback")
	add(w.Detach, "--on-interrupt", "detach")
	add(w.Hotswap, "--hotswap")
	add(w.Pause, "--pause")
	return strings.Join(args, " ")
}

func (w *world) plannedWaits() time.Duration {
	if w.Service.CodeDeploy != nil && w.Service.CodeDeploy.Config != "" {
		return 6 * time.Minute
	}
	if w.blueGreen() {
		return 4 * time.Minute
	}
	return 0
}

// invoke runs a command that no trouble strikes.
func (w *world) invoke(line string) []*run { return w.ended(w.account.Run(line)) }

// ended gives a run for each member.
func (w *world) ended(end *simtest.Ending) (runs []*run) {
	w.endings = append(w.endings, end)
	for _, m := range w.members {
		runs = append(runs, m.runOf(end))
	}
	return runs
}

// runOf gives a member that the result leaves out the outcome of the whole.
func (m *member) runOf(end *simtest.Ending) *run {
	whole := end.Result()
	r := &run{member: m, command: strings.Fields(end.Line)[0], end: end, truth: end.Of(m.name).Truth}
	r.result.Outcome = whole.Outcome
	if i := slices.IndexFunc(whole.Services, func(s simtest.ServiceResult) bool { return s.Service == m.name }); i >= 0 {
		r.result = whole.Services[i]
	}
	return r
}

func (w *world) transcript() string {
	const clock = time.TimeOnly + ".000"
	var text strings.Builder
	fmt.Fprintln(&text, brief(w.scenario))
	fmt.Fprintf(&text, "trouble at %s\n", w.troubledAt.Format(clock))
	for _, e := range w.endings {
		fmt.Fprintf(&text, "$ ecsdeploy %s\n%s", e.Line, e.Stderr)
		for _, s := range e.Result().Services {
			fmt.Fprintf(&text, "%s: %s, from %s to %s, serving %s; truly %s\n", s.Service, s.Outcome, path.Base(s.Previous), path.Base(s.Requested), path.Base(s.Serving), simtest.TasksOf(e.Of(s.Service).Truth))
		}
		fmt.Fprintf(&text, "exit %d at %s: %s\n", e.Code, e.At.Format(clock), e.Result().Reason)
	}
	for _, call := range w.cloud.Calls() {
		if call.Write || *allCalls {
			fmt.Fprintf(&text, "%s call %d %s %s %s\n", call.At.Format(clock), call.N, call.Op, call.Fault, call.Error)
		}
	}
	for _, m := range w.members {
		for _, d := range m.service.Truth().Deployments[2:] {
			fmt.Fprintf(&text, "%s %s %s %s %s by %s, done at %s, stopped by %q, %d failed tasks\n",
				d.CreatedAt.Format(clock), m.name, d.ID, path.Base(d.TaskDefinition), d.State, d.StartedBy, d.DoneAt.Format(clock), d.StoppedBy, len(d.Failures))
		}
	}
	return text.String()
}
