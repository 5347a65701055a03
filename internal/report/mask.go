package report

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

const (
	masked = "***"
	// A shorter value is hidden where it is known to stand, as in a diff, but not in running text,
	// where it would strike out parts of words and numbers.
	shortestMasked = 4
)

var arnPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\barn:aws[a-z-]*:[\w:/.*-]+`) })

// Secrets is the one place that masks what a run prints, posts or stores. The zero value is ready,
// and safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values map[string]bool
	names  map[string]bool
}

// Add hides values from now on, and also each of their lines and their quoted forms.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if value == "" {
			continue
		}
		asJSON, _ := json.Marshal(value)
		asGo := strconv.Quote(value)
		include(&s.values, value, string(asJSON[1:len(asJSON)-1]), asGo[1:len(asGo)-1], url.QueryEscape(value))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestMasked {
				include(&s.values, line)
			}
		}
	}
}

// AddVariables hides the values of those variables that look like secrets.
func (s *Secrets) AddVariables(variables map[string]string) {
	for name, value := range variables {
		for _, secret := range vars.Suspects([]string{name + "=" + value}) {
			if secret != value || namesSecret(name, value) { // of any other URL, only the password is a secret
				s.Add(secret)
			}
		}
	}
}

// Keep has names, images and commands stay whole, as ARNs do. A variable such as PROJECT_KEY may hold
// a part of one, and a script or a person needs them as they are.
func (s *Secrets) Keep(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	include(&s.names, names...)
}

func include(set *map[string]bool, texts ...string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	for _, text := range texts {
		if text != "" {
			(*set)[text] = true
		}
	}
}

// Hide replaces each secret in text, and the password of any URL. Mask a text before you cut it.
func (s *Secrets) Hide(text string) string {
	var out strings.Builder
	done := 0
	for i, at := range s.find(text) {
		if i == 0 || at.start >= done {
			out.WriteString(text[done:at.start] + masked)
		}
		done = max(done, at.end)
	}
	return out.String() + text[done:]
}

// span is a part of a text.
type span struct{ start, end int }

// find gives the parts of text to hide, by their start. They may overlap.
func (s *Secrets) find(text string) []span {
	found := append(s.valuesIn(text, shortestMasked), passwordsIn(text)...)
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

// valuesIn finds the secrets of at least some length, except inside an ARN or a name that is kept.
func (s *Secrets) valuesIn(text string, shortest int) []span {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := occurrences(text, s.values, shortest)
	if len(found) == 0 {
		return nil
	}
	whole := occurrences(text, s.names, 1)
	for _, at := range arnPattern().FindAllStringIndex(text, -1) {
		whole = append(whole, span{at[0], at[1]})
	}
	return slices.DeleteFunc(found, func(secret span) bool {
		return slices.ContainsFunc(whole, func(name span) bool { return name.start <= secret.start && secret.end <= name.end })
	})
}

func occurrences(text string, parts map[string]bool, shortest int) (found []span) {
	for part := range parts {
		for from := 0; len(part) >= shortest; {
			i := strings.Index(text[from:], part)
			if i < 0 {
				break
			}
			from += i + len(part)
			found = append(found, span{from - len(part), from})
		}
	}
	return found
}

func passwordsIn(text string) (found []span) {
	for _, at := range vars.Passwords(text) {
		found = append(found, span{at[0], at[1]})
	}
	return found
}

// Clean hides the secrets in text, and escapes each of its lines.
func (s *Secrets) Clean(text string) string {
	lines := strings.Split(s.Hide(text), "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}
