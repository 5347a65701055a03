package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// placeholder is the image with which Terraform made each service.
const placeholder = "placeholder"

// team is what stays the same all week.
type team struct {
	controller simtest.Controller
	// names is api, and perhaps worker, which may need api.
	names         []string
	needs, pauses bool
	// hasRule is a rule in the config. hasUnlistedRule is one outside it, which names api's bare family.
	hasRule, hasUnlistedRule bool
	// busy services have enough requests to be judged by them.
	busy bool
	// idle and library ask for the week to be played again: with an idle second service, or through the Go API.
	idle, library bool
	unsure        sim.Unsure
}

type verb string

const (
	deploys           verb = "deploy"
	rollsBack         verb = "rollback"
	restarts          verb = "restart"
	waits             verb = "wait"
	promotes          verb = "promote"
	aborts            verb = "abort"
	holds             verb = "hold"
	unholds           verb = "unhold"
	looks             verb = "status"
	takesImages       verb = "image-from"
	releasesInConsole verb = "release in the console"
	undoesInConsole   verb = "undo in the console"
	resetsPlaceholder verb = "Terraform's placeholder"
	unpinsRule        verb = "Terraform's rule"
	scales            verb = "scale"
)

// manner is how a deploy is seen to its end.
type manner int

const (
	awaited manner = iota
	// These three follow --no-wait, or --pause where deployments pause.
	thenWait
	thenAbort
	thenRollback
	killedAndRerun
	leftInPlace
	// interrupted gets a signal once only the checks on traffic remain.
	interrupted
	// crowded is five jobs, a second apart.
	crowded
)

// flaw is a way for a release to be bad. A new kind needs only a row in flaws.
type flaw struct {
	// suffix goes on the image's tag, from which the simulator takes its behaviour.
	suffix string
	// flags go to the command that judges, and config into ecsdeploy.yaml.
	flags, config string
	// staysUp means that the tasks are healthy, so AWS completes the rollout if it is left alone.
	staysUp bool
	// felt means that only the requests show it, so that the unasked checks on a busy service have to find it.
	felt bool
	// during runs beside the event, until done is closed.
	during func(w *simtest.World, service, image string, done <-chan struct{})
}

var flaws = []*flaw{
	{suffix: "-crash"},
	{suffix: "-crash"},
	{suffix: "-unverified", config: "verify: [{shell: fail}]", staysUp: true},
	{suffix: "-alarming", flags: "--alarm slow --watch 2m", staysUp: true, during: ringAtFirstTraffic},
	{suffix: "-" + sim.ErrorsTag, staysUp: true, felt: true},
	{suffix: "-" + sim.HangTag, staysUp: true, felt: true},
	{suffix: "-" + sim.LaggyTag, staysUp: true, felt: true},
}

func isFelt(image string) bool {
	return slices.ContainsFunc(flaws, func(f *flaw) bool { return f.felt && strings.HasSuffix(image, f.suffix) })
}

func ringAtFirstTraffic(w *simtest.World, service, image string, done <-chan struct{}) {
	defer w.Cloud.SetAlarm("slow", false)
	for {
		select {
		case <-done:
			return
		case <-time.After(2 * time.Second):
		}
		if slices.ContainsFunc(w.Service(service).Truth().Revisions, func(r sim.RevisionTruth) bool { return r.Image == image && r.Traffic > 0 }) {
			w.Cloud.SetAlarm("slow", true)
		}
	}
}

type event struct {
	verb verb
	// config is false for a command from a machine with no checkout. service is "" for all of the config's.
	config  bool
	service string
	// gap passes after the event.
	gap   time.Duration
	stall simtest.Stall

	// A deploy gives the services in changes the new tag, or with redo the image that was last rolled back.
	// The first of them has the flaw.
	changes                                     []string
	tag                                         string
	flaw                                        *flaw
	manner                                      manner
	killAfter                                   time.Duration
	redo, register, skipUnchanged, overrideHold bool
	// hurried is --watch 0.
	hurried bool

	wholeRelease, again, to, hold bool
	// briefly is a hold that ends before the next event.
	briefly bool
}

// week has more events than are played, since the model passes over those that it cannot judge.
type week struct {
	team
	seed   uint64
	events []event
	length int
}

type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func (d dice) seconds(from, to int) time.Duration {
	return time.Duration(from*1000+d.IntN((to-from)*1000)) * time.Millisecond
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func drawWeek(seed uint64) week {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	w := week{team: drawTeam(d), seed: seed, length: 10 + d.IntN(11)}
	// Most weeks begin with releases, or their rollbacks would have little to undo.
	for i := range d.IntN(3) {
		w.events = append(w.events, event{verb: deploys, config: true, changes: w.names, tag: fmt.Sprint(i + 2), gap: 3 * time.Hour})
	}
	for i := range 4 * w.length {
		e := w.drawEvent(d, fmt.Sprint(i+4))
		if !w.canPlay(e) {
			continue
		}
		if w.events = append(w.events, e); e.verb == resetsPlaceholder {
			w.events = append(w.events, event{verb: rollsBack, service: e.service, again: true, gap: e.gap})
		}
	}
	return w
}

func drawTeam(d dice) team {
	t := team{names: []string{"api"}, hasRule: d.percent(50), hasUnlistedRule: d.percent(15), unsure: sim.UnsureFromBits(when(d.percent(50), d.Uint64(), 0))}
	t.unsure.LingeringSetBlocks = false // AWS would fail every later deployment, which the model does not know
	t.controller = oneOf(d, simtest.Rolling, simtest.Rolling, simtest.Rolling, simtest.CodeDeploy, simtest.ECSBlueGreen)
	t.pauses = t.controller.Name != simtest.Rolling.Name && d.percent(25)
	t.busy = d.percent(20)
	if d.percent(50) {
		t.names, t.needs = []string{"api", "worker"}, !t.pauses && d.percent(40)
	} else if !t.pauses {
		t.idle = d.percent(50)
		t.library = !t.idle
	}
	return t
}

func (t team) drawEvent(d dice, tag string) event {
	e := event{tag: tag, config: d.percent(60), gap: oneOf(d, 5*time.Minute, 3*time.Hour), overrideHold: d.percent(30)}
	switch n := d.IntN(100); {
	case n < 40:
		e.verb, e.config = deploys, d.percent(80)
	case n < 64:
		e.verb = rollsBack
	case n < 78:
		e.verb, e.config = oneOf(d, releasesInConsole, undoesInConsole, undoesInConsole, resetsPlaceholder, unpinsRule, scales), false
	default:
		e.verb = oneOf(d, restarts, waits, waits, promotes, aborts, holds, unholds, unholds, looks, looks, takesImages, takesImages, takesImages)
	}
	if !e.config || len(t.names) > 1 && d.percent(15) {
		e.service = oneOf(d, t.names...)
	}
	if d.percent(15) && (e.verb == deploys || e.verb == rollsBack) {
		e.stall = simtest.Stall{After: d.seconds(2, 30), For: d.seconds(2, 60)}
	}
	switch e.verb {
	case deploys:
		t.drawDeploy(d, &e)
	case rollsBack:
		e.to = (e.service != "" || len(t.names) == 1 && !t.idle) && d.percent(10)
		e.wholeRelease, e.again, e.hold = !e.to && e.service != "" && d.percent(60), !e.to && d.percent(40), d.percent(10)
	case holds:
		e.briefly = d.percent(50)
	case unholds:
		e.config, e.service = e.config || t.idle, when(t.idle, "", e.service)
	}
	return e
}

func (t team) drawDeploy(d dice, e *event) {
	e.changes = when(e.service == "", slices.Clone(t.names), []string{e.service})
	d.Shuffle(len(e.changes), func(i, j int) { e.changes[i], e.changes[j] = e.changes[j], e.changes[i] })
	if d.percent(when(len(e.changes) > 1, 45, 10)) {
		e.changes = e.changes[1:]
	}
	e.redo, e.skipUnchanged, e.killAfter = d.percent(60), d.percent(50), d.seconds(1, 40)
	e.register = len(e.changes) == 1 && (e.service != "" || len(t.names) == 1 && !t.idle) && d.percent(20)
	if d.percent(40) {
		e.flaw = oneOf(d, flaws...)
	}
	if d.percent(35) {
		e.manner = oneOf(d, thenWait, thenWait, thenAbort, thenRollback, killedAndRerun, leftInPlace, crowded)
	} else if t.busy && e.flaw == nil && d.percent(30) {
		e.manner = interrupted
	}
	e.hurried = e.manner == awaited && !t.pauses && (e.flaw == nil || e.flaw.felt) && d.percent(20)
	if e.flaw != nil && e.flaw.felt && !t.judgesTraffic(*e) {
		e.tag, e.flaw = e.tag+e.flaw.suffix, nil // it is released like any other
	}
}

// judgesTraffic reports whether the checks on errors and latency can fail a deploy.
func (t team) judgesTraffic(e event) bool {
	return t.busy && !e.hurried && (!e.overrideHold || e.manner == thenWait)
}

// canPlay leaves out what the team's set-up rules out.
func (t team) canPlay(e event) bool {
	rolling := t.controller.Name == simtest.Rolling.Name
	switch e.verb {
	case deploys:
		return t.canDeploy(e, rolling)
	case scales:
		return !t.busy
	case unpinsRule:
		return t.hasRule
	case resetsPlaceholder:
		return len(t.names) == 1
	}
	return true
}

func (t team) canDeploy(e event, rolling bool) bool {
	alone := len(t.names) == 1
	leavesOneOut := e.service == "" && len(e.changes) < len(t.names)
	switch {
	case len(e.changes) == 0:
		return e.flaw == nil && e.manner == awaited && (alone || e.skipUnchanged)
	case e.flaw != nil && (e.flaw.config != "" && !e.config || leavesOneOut && !e.skipUnchanged || t.pauses && e.flaw.flags != ""):
		return false
	case t.pauses:
		return e.manner == awaited || e.manner == thenAbort && e.flaw == nil && !leavesOneOut
	}
	mayNotWait := !t.hasRule || !e.config
	switch e.manner {
	case killedAndRerun:
		return e.flaw == nil || !e.flaw.felt // a kill in the wait for unasked checks leaves a release good
	case thenWait:
		return mayNotWait && (e.flaw == nil || alone && e.flaw.staysUp && e.flaw.config == "")
	case thenAbort, thenRollback:
		return mayNotWait && !t.needs && !leavesOneOut && (e.flaw == nil || !e.flaw.staysUp) && e.stall.For == 0
	case leftInPlace:
		return alone && e.flaw != nil && e.flaw.staysUp
	case crowded:
		return alone && rolling && e.flaw != nil && !e.flaw.staysUp && !e.register
	}
	return true
}

func when[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}
