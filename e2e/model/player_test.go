package model

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// variant is one way to play a week. All must end alike.
type variant string

const (
	plain       variant = "on the command line"
	withIdle    variant = "with an idle second service"
	withLibrary variant = "through the Go API"
)

// player does to the simulator what an event says.
type player struct {
	team
	variant            variant
	world              *simtest.World
	rule, unlistedRule *sim.ScheduledTask
	// noCheckout is a directory with the templates and no config.
	noCheckout string
	// story has a line for each thing that was done, and logs has what the commands said.
	story, logs []string
}

// ending is how an event's command ended.
type ending struct {
	code   int
	stdout string
	result simtest.Result
}

func newPlayer(w *simtest.World, t team, v variant) *player {
	p := &player{team: t, variant: v, world: w}
	w.Defaults, w.Spec = []string{"--output", "json"}, t.controller.Spec
	if w.Spec.CodeDeploy != nil {
		w.Spec.CodeDeploy = new(*w.Spec.CodeDeploy)
	}
	if t.pauses {
		simtest.Pausing(w)
	}
	w.Cloud.AddAlarm(sim.AlarmSpec{Name: "slow"})
	w.Cloud.AddCluster("live")
	for _, name := range p.configured() {
		spec := w.Spec
		spec.TaskDefinition = p.register(name, placeholder)
		if w.Add(spec, name); t.busy {
			w.Service(name).SetLoad(sim.Busy)
		}
		if spec.CodeDeploy != nil {
			w.Service(name).Release(spec.TaskDefinition) // CodeDeploy has no record of a service's first task set
		}
		time.Sleep(time.Hour)
		w.Service(name).Release(p.register(name, "1"))
		w.Cloud.AddService(sim.ServiceSpec{Cluster: "live", Name: "live-" + name})
		p.noCheckout = path.Dir(w.File("laptop/"+name+".json", simtest.MemberTemplate(name)))
	}
	if t.hasRule {
		p.rule = w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "api:2"})
	}
	if t.hasUnlistedRule {
		p.unlistedRule = w.Cloud.AddRule(sim.ScheduledSpec{Name: "unlisted", TaskDefinition: "api"})
	}
	names := strings.Join(t.names, ", ")
	w.File("promotion.yaml", fmt.Sprintf("base: current\nenvironments:\n  staging: {cluster: shop, service: [%s]}\n  prod: {cluster: live, service: [live-%s]}",
		names, strings.ReplaceAll(names, " ", " live-")))
	time.Sleep(48 * time.Hour)
	return p
}

func (p *player) configured() []string {
	return when(p.variant == withIdle, []string{"idle", "api"}, p.names)
}

func (p *player) writeConfig(more string) {
	entries := slices.Clone(p.configured())
	if p.needs {
		entries[1] += ", needs: [api]"
	} else if p.variant == withIdle {
		entries[0] += ", skip_unchanged: true"
	}
	p.world.Config("cluster: shop", "vars: {idle: '1'}", simtest.Services(entries...), when(p.hasRule, "schedules: [{rule: nightly, service: api}]", ""), more)
}

// register adds a revision as another tool would.
func (p *player) register(name, tag string) string {
	return p.world.Cloud.RegisterJSON(strings.Replace(simtest.MemberTemplate(name), "${"+name+":-2}", tag, 1))
}

func (p *player) tagOf(revision string) string {
	family, _, _ := strings.Cut(path.Base(revision), ":")
	for _, r := range p.world.Cloud.Revisions(family) {
		if r.ARN == revision {
			image, _, _ := strings.Cut(r.Image, "@")
			return image[strings.Index(image, ":")+1:]
		}
	}
	return "nothing"
}

// lastRevision is the one with which the service last deployed a tag.
func (p *player) lastRevision(name, tag string) string {
	for _, d := range slices.Backward(p.world.Service(name).Truth().Deployments) {
		if p.tagOf(d.TaskDefinition) == tag {
			return path.Base(d.TaskDefinition)
		}
	}
	panic(name + " never deployed " + tag)
}

func (p *player) tell(format string, args ...any) {
	p.story = append(p.story, fmt.Sprintf(format, args...))
}

// play is given the model as it is after the event, and the tags that a deploy asks for.
func (p *player) play(e event, m *model, images map[string]string) ending {
	p.writeConfig("")
	name := m.selected(e)[0]
	serves := m.services[name].top().image
	switch e.verb {
	case deploys:
		return p.deploy(e, images)
	case rollsBack:
		c := command{event: e}
		if e.to {
			c.revision = p.lastRevision(name, serves)
		}
		return p.run(c)
	case restarts:
		return p.promoteIfPaused(e, p.run(command{event: e, pause: p.pauses}))
	case takesImages:
		const line = "diff --config promotion.yaml --env prod --image-from staging"
		return p.end(line, p.world.Run(line))
	case releasesInConsole:
		p.tell("a person releases %s:%s in the console", name, e.tag)
		p.deployByHand(name, p.register(name, e.tag))
	case undoesInConsole:
		p.tell("a person takes %s back to image %s in the console", name, serves)
		p.deployByHand(name, p.lastRevision(name, serves))
	case resetsPlaceholder:
		p.tell("Terraform puts the placeholder back")
		p.deployByHand(name, name+":1")
		e.verb = rollsBack
		return p.run(command{event: e, revision: p.lastRevision(name, serves)})
	case unpinsRule:
		p.tell("Terraform unpins the rule")
		p.rule.Point("api")
	case scales:
		p.tell("the services are scaled to %d", when(m.scaledToZero, 0, 2))
		for _, name := range p.names {
			p.world.Service(name).Scale(when(m.scaledToZero, 0, 2))
		}
	default:
		return p.run(command{event: e})
	}
	return ending{}
}

// deployByHand waits for its turn, and answers any pause.
func (p *player) deployByHand(name, revision string) {
	service := p.world.Service(name)
	p.world.Settle()
	_, err := service.Deploy(revision)
	p.world.Must(err)
	if time.Sleep(10 * time.Minute); p.pauses {
		p.world.Must(service.Continue())
	}
}

func (p *player) deploy(e event, images map[string]string) ending {
	c := command{event: e, images: images, pause: p.pauses, judging: when(e.hurried, "--watch 0", "")}
	if e.flaw != nil {
		p.writeConfig(e.flaw.config)
		c.judging = e.flaw.flags
		if name, done := e.changes[0], make(chan struct{}); e.flaw.during != nil {
			go e.flaw.during(p.world, name, "shop/"+name+":"+images[name], done)
			defer close(done)
		}
	}
	if e.register {
		registered := p.run(command{event: event{verb: "register", config: e.config, service: e.service}, images: images})
		var printed struct{ Revision string }
		if err := json.Unmarshal([]byte(registered.stdout), &printed); err != nil || registered.code != 0 {
			return registered
		}
		c.images, c.revision = nil, path.Base(printed.Revision)
	}
	switch e.manner {
	case thenWait, thenAbort, thenRollback:
		return p.deployInTwoCommands(c)
	case killedAndRerun:
		job := p.start(c).After(e.killAfter)
		if !job.Running() {
			return p.end(c.line(), job.Wait())
		}
		job.Kill().Wait()
		p.tell("%s: killed after %s", c.line(), e.killAfter)
		time.Sleep(10 * time.Second)
	case interrupted:
		job := p.start(c).After(4*time.Minute + c.stall.For)
		p.tell("(the next job gets a signal after 4 minutes)")
		return p.end(c.line(), job.Interrupt().Wait())
	case crowded:
		return p.crowd(c)
	}
	return p.promoteIfPaused(e, p.run(c))
}

func (p *player) deployInTwoCommands(c command) ending {
	next := command{event: event{verb: map[manner]verb{thenWait: waits, thenAbort: aborts, thenRollback: rollsBack}[c.manner], config: c.config, service: c.service}}
	if c.noWait = !c.pause; c.manner == thenWait {
		next.judging, next.stall = c.judging, c.stall
	}
	c.judging, c.stall = "", simtest.Stall{}
	if started := p.run(c); started.code != 0 {
		return started
	}
	time.Sleep(3 * time.Second)
	return p.run(next)
}

func (p *player) promoteIfPaused(e event, end ending) ending {
	if end.result.Outcome != "started" {
		return end
	}
	return p.run(command{event: event{verb: promotes, config: e.config, service: e.service, overrideHold: e.overrideHold}})
}

// crowd gives the ending of a job that claims a revert to one of the crashing images, or else the last job's.
func (p *player) crowd(c command) (end ending) {
	var jobs []*simtest.Job
	var lines []string
	for i, tag := 0, c.images["api"]; i < 5; i++ {
		c.images = map[string]string{"api": fmt.Sprint(tag, "-", i)}
		jobs, lines = append(jobs, p.start(c)), append(lines, c.line())
		c.stall.After /= 2
		time.Sleep(time.Second)
	}
	untrue := false
	for i, job := range jobs {
		if e := p.end(lines[i], job.Wait()); !untrue {
			end, untrue = e, e.code == 3 && strings.Contains(p.tagOf(e.result.Services[0].Serving), c.flaw.suffix)
		}
	}
	return end
}

func (p *player) run(c command) ending {
	if p.variant == withLibrary && c.inLibrary() {
		end := p.call(c)
		p.tell("Go API: %s: %s", c.line(), end.result.Outcome)
		return end
	}
	return p.end(c.line(), p.start(c).Wait())
}

func (p *player) start(c command) *simtest.Job {
	if c.stall.For > 0 {
		p.tell("(the next job stalls for %s, %s after its start)", c.stall.For, c.stall.After)
	}
	return p.world.Start(c.line(), c.stall.Apply, func(env *cli.Env) { env.Dir = when(c.config, env.Dir, p.noCheckout) })
}

func (p *player) end(line string, e *simtest.Ending) ending {
	end := ending{code: e.Code, stdout: e.Stdout}
	_ = json.Unmarshal([]byte(e.Stdout), &end.result) // only some commands print a result
	reason, _, _ := strings.Cut(end.result.Reason, "\n")
	p.tell("%s", strings.TrimSpace(fmt.Sprintf("%s: exit %d %s %.140s", line, e.Code, end.result.Outcome, when(reason == "", "", "- "+reason))))
	p.logs = append(p.logs, "$ ecsdeploy "+line+"\n"+e.Stderr)
	return end
}
