// Package errorlog finds the kinds of error line that a release's tasks write and the old ones did not.
package errorlog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// kindWords is how many of a line's words tell its kind. The rest tends to be the request's own data.
	kindWords = 16
	// longestLine is the most bytes of a line that is shown.
	longestLine = 16 << 10
)

// Words has a word of every error line, for a search that cannot ignore case.
var Words = []string{"ERROR", "Error", "error", "FATAL", "Fatal", "fatal", "CRITICAL", "Critical", "critical", "Exception", "panic:", "Traceback"}

var (
	// level is where a line says how grave it is. Only the first counts, since a line of INFO may quote an error.
	level = regexp.MustCompile(`\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b|(?i:(?:level|severity)"?\s*[=:]\s*"?([a-z]+)|\[(debug|info|notice|warn|error|fatal)\])`)
	crash = regexp.MustCompile(`^(panic:|Traceback |(?i:error|fatal)\b)|\w(Exception|Error)(:|$)`)
	// data is what differs between two lines of one kind: anything with a digit, a path, or an address.
	data = regexp.MustCompile(`[\w.:+-]*\d[\w.:+-]*|/[^\s"']*|[\w.+-]+@[\w.-]+|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b`)
	word = regexp.MustCompile(`\pL+`)
)

// Line is one line of a container's log.
type Line struct{ Container, Text string }

// Kind is the error lines that differ only in their data. Its Line is the first of them as it was written, so
// that a secret in it can still be masked.
type Kind struct {
	Line
	Count int
}

func (k Kind) String() string {
	text := Shown(k.Text)
	if k.Count > 1 {
		text += fmt.Sprintf(" (%d like it)", k.Count)
	}
	return k.Container + " | " + text
}

// Shown gives a line of a log whole, or only its size. It never cuts one, since a part of a secret would not be masked.
func Shown(line string) string {
	if len(line) > longestLine {
		return fmt.Sprintf("(a line of %d bytes is left out)", len(line))
	}
	return line
}

// IsError reports whether a line tells of an error.
func IsError(text string) bool {
	if found := level.FindStringSubmatch(text); found != nil {
		return slices.Contains([]string{"error", "fatal", "critical"}, strings.ToLower(cmp.Or(found[1:]...)))
	}
	return crash.MatchString(text)
}

// NewKinds gives the kinds of error among lines that old lacks, the most frequent first.
func NewKinds(old, lines []Line) []Kind {
	known, counted := map[string]bool{}, map[string]int{}
	for _, line := range old {
		known[kindOf(line)] = true
	}
	var kinds []Kind
	for _, line := range lines {
		key := kindOf(line)
		if known[key] || !IsError(line.Text) {
			continue
		}
		if _, seen := counted[key]; !seen {
			counted[key], kinds = len(kinds), append(kinds, Kind{Line: line})
		}
		kinds[counted[key]].Count++
	}
	slices.SortStableFunc(kinds, func(a, b Kind) int { return b.Count - a.Count })
	return kinds
}

func kindOf(line Line) string {
	return strings.Join(word.FindAllString(data.ReplaceAllString(line.Text, " "), kindWords), " ")
}
