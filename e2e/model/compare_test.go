package model

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

var (
	weeks     = flag.Int("weeks", 24, "how many weeks to play")
	firstSeed = flag.Uint64("first", 1, "the first one's seed")
	only      = flag.Uint64("only", 0, "play this seed alone, and print its commands' logs")
)

// fault is the first way in which a week went against the model. Faults of one kind have one cause, more or less.
type fault struct{ kind, text string }

// record is what came of playing a week.
type record struct {
	fault
	played      []event
	story, logs []string
	// endings has a line for each event, by which variants are compared.
	endings []string
}

func TestAWeekEndsAsAPersonExpects(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	first, count := when(*only == 0, *firstSeed, *only), when(*only == 0, *weeks, 1)
	var mu sync.Mutex
	played, failed := map[verb]int{}, map[string][]uint64{}
	t.Run("seed", func(t *testing.T) {
		for seed := first; seed < first+uint64(count); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				w := drawWeek(seed)
				r := playVariants(t, w)
				mu.Lock()
				for _, e := range r.played {
					played[e.verb]++
				}
				if r.kind != "" {
					failed[r.kind] = append(failed[r.kind], seed)
				}
				alike := len(failed[r.kind])
				mu.Unlock()
				report(t, w, r, alike)
			})
		}
	})
	t.Log("events:", played)
	for _, kind := range slices.Sorted(maps.Keys(failed)) {
		t.Logf("%d weeks: %s: %.70s", len(failed[kind]), kind, fmt.Sprint(failed[kind]))
	}
	// A model that passed over every event would prove nothing.
	for _, verb := range []verb{deploys, rollsBack, waits, undoesInConsole} {
		if count >= 24 && played[verb] == 0 {
			t.Errorf("no week had the event %q", verb)
		}
	}
}

// report tells the story of only the first weeks with each kind of fault, since shrinking takes time.
func report(t *testing.T, w week, r record, alike int) {
	if r.kind != "" && alike > 2 {
		t.Fatalf("-only=%d: %s", w.seed, r.text)
	}
	if r.kind != "" {
		r = shrink(t, w, r)
		t.Fail()
	}
	if r.kind != "" || *only != 0 {
		t.Logf("-only=%d: %s\n%s\n=> %s", w.seed, w.team, strings.Join(r.story, "\n"), when(r.kind == "", "as expected", r.text))
	}
	if *only != 0 {
		t.Log(strings.Join(r.logs, "\n"))
	}
}

// shrink drops each event, and each stall, without which the same kind of fault still shows.
func shrink(t *testing.T, w week, r record) record {
	try := func(events []event) {
		w.events = events
		if smaller := playVariants(t, w); smaller.kind == r.kind {
			r = smaller
		}
	}
	for i := len(r.played) - 2; i >= 0; i = min(i, len(r.played)-1) - 1 {
		try(slices.Delete(slices.Clone(r.played), i, i+1))
	}
	for i := range len(r.played) { // a try may shorten r.played
		if events := slices.Clone(r.played); i < len(events) && events[i].stall.For > 0 {
			events[i].stall = simtest.Stall{}
			try(events)
		}
	}
	return r
}

func playVariants(t *testing.T, w week) record {
	r := play(t, w, plain)
	if r.kind != "" || !w.idle && !w.library {
		return r
	}
	variant := when(w.idle, withIdle, withLibrary)
	other := play(t, w, variant)
	for i, ending := range other.endings {
		if ending != r.endings[i] && other.kind == "" {
			other.fault = fault{string(other.played[i].verb) + " ends otherwise", fmt.Sprintf("event %d gave %q in place of %q", i+1, ending, r.endings[i])}
		}
	}
	if other.kind == "" {
		return r
	}
	other.fault = fault{fmt.Sprintf("%s, %s", variant, other.kind), fmt.Sprintf("only %s: %s", variant, other.text)}
	return other
}

func play(t *testing.T, w week, v variant) (r record) {
	timings := sim.DefaultTimings().Scaled(0.4)
	timings.Minute = time.Minute
	simtest.Run(t, sim.Options{Seed: w.seed, Unsure: w.unsure, Timings: timings, Latency: 20 * time.Millisecond}, func(world *simtest.World) {
		m, p := newModel(w.team), newPlayer(world, w.team, v)
		for _, e := range w.events {
			images := m.images(e)
			exits := m.expect(e)
			if exits == nil {
				continue
			}
			end := p.play(e, m, images)
			time.Sleep(e.gap)
			p.tell("    %s later: %s", e.gap, p.state())
			r.played, r.endings = append(r.played, e), append(r.endings, p.summary(e, end))
			if r.fault = p.compare(m, e, end, exits); r.kind != "" || len(r.played) == w.length {
				break
			}
		}
		r.story, r.logs = p.story, p.logs
	})
	return r
}

func (p *player) serves(name string) string { return p.tagOf(p.world.Service(name).Truth().Serving) }

func (p *player) state() string {
	var parts []string
	for _, name := range p.names {
		parts = append(parts, name+"="+p.serves(name))
	}
	if p.hasRule {
		parts = append(parts, "rule="+p.tagOf(p.rule.Truth().Runs))
	}
	if p.hasUnlistedRule {
		parts = append(parts, "unlisted="+p.tagOf(p.unlistedRule.Truth().Runs))
	}
	return strings.Join(parts, " ")
}

// summary leaves out the ending of a crowd, in which chance picks the job that reverts.
func (p *player) summary(e event, end ending) string {
	if e.manner == crowded {
		return p.serves("api")
	}
	i := slices.IndexFunc(end.result.Services, func(s simtest.ServiceResult) bool { return s.Service == "api" })
	if i < 0 {
		return fmt.Sprintf("exit %d, %s", end.code, p.state())
	}
	return fmt.Sprintf("exit %d %s, %s", end.code, end.result.Services[i].Outcome, p.state())
}

func (p *player) compare(m *model, e event, end ending, exits []int) fault {
	found := func(what, format string, args ...any) fault {
		return fault{string(e.verb) + when(e.wholeRelease, " --whole-release", "") + " " + what, fmt.Sprintf(format, args...)}
	}
	if !slices.Contains(exits, end.code) {
		return found(fmt.Sprint("exits ", end.code), "exit %d, and a person expects %v", end.code, exits)
	}
	for _, name := range p.names {
		want := m.services[name].top().image
		if got := p.serves(name); got != want {
			return found("ends on the wrong release", "%s serves image %s, and a person expects %s", name, got, want)
		}
		if e.verb == takesImages && end.code == 0 && !strings.Contains(end.stdout, "shop/"+name+":"+want+"@") {
			return found("takes the wrong image", "it did not take image %s of %s", want, name)
		}
	}
	for _, s := range end.result.Services {
		if known := m.services[s.Service]; known != nil && s.Serving != "" && (end.code == 0 || end.code == 3) && s.Outcome != "" && p.tagOf(s.Serving) != known.top().image {
			return found("names the wrong release", "the result says that %s serves image %s", s.Service, p.tagOf(s.Serving))
		}
	}
	if p.hasRule && m.rule != "" && p.tagOf(p.rule.Truth().Runs) != m.rule {
		return found("strands the rule", "the rule runs image %s, and a person expects %s", p.tagOf(p.rule.Truth().Runs), m.rule)
	}
	if p.hasUnlistedRule && m.unlistedRule != "" && p.tagOf(p.unlistedRule.Truth().Runs) != m.unlistedRule {
		return found("strands the unlisted rule", "the unlisted rule runs image %s, and a person expects %s", p.tagOf(p.unlistedRule.Truth().Runs), m.unlistedRule)
	}
	if e.verb == looks {
		return compareStatus(m, end)
	}
	return fault{}
}

func compareStatus(m *model, end ending) fault {
	var status struct {
		Services []struct {
			Service     string
			Hold, Apart any
		}
	}
	if err := json.Unmarshal([]byte(end.stdout), &status); err != nil {
		return fault{"status prints no JSON", err.Error()}
	}
	for _, s := range status.Services {
		if s.Apart != nil && !m.mayBeApart {
			return fault{"status sees a release apart", fmt.Sprintf("no service went back alone, and status says of %s: %v", s.Service, s.Apart)}
		}
		if known := m.services[s.Service]; known != nil && known.held == when(s.Hold == nil, yes, no) {
			return fault{"status has the wrong hold", fmt.Sprintf("the hold of %s is %v", s.Service, s.Hold)}
		}
	}
	return fault{}
}

func (t team) String() string {
	return t.controller.Name + when(t.pauses, " with a pause", "") + ": " + strings.Join(t.names, " and ") + when(t.needs, ", which needs api", "") +
		when(t.busy, ", busy", "") + ", on image 1 after a placeholder" + when(t.hasRule, "; a rule follows api", "") + when(t.hasUnlistedRule, "; an unlisted rule names the family api", "")
}
