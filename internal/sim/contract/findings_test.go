package contract

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// findings is what a run has learnt of AWS.
type findings struct {
	mu          sync.Mutex
	differences map[string][]string // by check, and empty for one that agrees
	readings    map[string]bool     // by field of sim.Unsure
	answers     map[string]string   // by question, on what the simulator does not model
}

func (f *findings) ran(check string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.differences == nil {
		f.differences, f.readings, f.answers = map[string][]string{}, map[string]bool{}, map[string]string{}
	}
	f.differences[check] = nil
}

// skipped keeps a check that asked nothing from counting as one that agrees.
func (f *findings) skipped(check, why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.differences, check)
	f.answers[check] = "not asked: " + why
}

func (f *findings) differ(check, how string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.differences[check] = append(f.differences[check], how)
}

func (f *findings) observe(point string, reading bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readings[point] = reading
}

func (f *findings) answer(question, answer string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers[question] = answer
}

var accountID = regexp.MustCompile(`\b\d{12}\b`)

// table is Markdown for a public bug report, so it names no account.
func (f *findings) table(region string) string {
	var out strings.Builder
	row := func(what string, found ...string) {
		text := strings.NewReplacer("|", "/", "\n", " ").Replace(strings.Join(found, ", "))
		fmt.Fprintf(&out, "| %s | %s |\n", what, accountID.ReplaceAllString(text, "ACCOUNT"))
	}
	row("make test-aws", region, time.Now().Format(time.DateOnly))
	row("---", "---")
	differing := slices.DeleteFunc(slices.Sorted(maps.Keys(f.differences)), func(check string) bool { return len(f.differences[check]) == 0 })
	row("checks that agree with the simulator", fmt.Sprintf("%d of %d", len(f.differences)-len(differing), len(f.differences)))
	for _, check := range differing {
		row(check, f.differences[check]...)
	}
	var assumed, contrary, unchecked []string
	for field := range reflect.TypeFor[sim.Unsure]().Fields() {
		switch reading, observed := f.readings[field.Name]; {
		case !observed:
			unchecked = append(unchecked, field.Name)
		case reading:
			contrary = append(contrary, field.Name)
		default:
			assumed = append(assumed, field.Name)
		}
	}
	row("unsure, and as assumed", assumed...)
	row("unsure, and the other way", contrary...)
	row("unsure, and not checked", unchecked...)
	for _, question := range slices.Sorted(maps.Keys(f.answers)) {
		row(question, f.answers[question])
	}
	return out.String()
}
