package report

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// leastRoom is the narrowest that a column of text is made.
const leastRoom = 24

// Style is what a stream can show. The zero value suits a pipe.
type Style struct {
	Colour bool
	// Width is the terminal's columns. With 0, nothing is wrapped or left out.
	Width int
}

// wordPattern finds a word with the spaces before it. A command, or code in backticks, counts as one
// word, so that it can be pasted.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` *(?:\S*\b(?:ecsdeploy|aws [a-z0-9-]+) [a-z-]+ --.*?(?:[,;.\x60](?: |$)|$)|\S*\x60[^\x60]*\x60\S*|[^ ]+)`)
})

// Wrap breaks one line between words, for a column that begins indent from the left. A word that is
// too long stays whole.
func (s Style) Wrap(line string, indent int) []string {
	room := max(s.Width-indent, leastRoom)
	if s.Width == 0 || utf8.RuneCountInString(line) <= room {
		return []string{line}
	}
	lines := []string{""}
	for _, word := range wordPattern().FindAllString(line, -1) {
		last := &lines[len(lines)-1]
		if *last == "" || utf8.RuneCountInString(*last+word) <= room {
			*last += word
		} else {
			*last = strings.TrimRight(*last, " ")
			lines = append(lines, strings.TrimLeft(word, " "))
		}
	}
	return lines
}

// Fit wraps each line of text that is too long. What is left of a line stands under its last column,
// which is what follows a gap of two spaces.
func (s Style) Fit(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		runes := []rune(line)
		if s.Width == 0 || len(runes) <= s.Width {
			continue
		}
		indent := 0
		for at := 2; at <= s.Width-leastRoom; at++ {
			if runes[at-2] == ' ' && runes[at-1] == ' ' && runes[at] != ' ' {
				indent = at
			}
		}
		lines[i] = string(runes[:indent]) + strings.Join(s.Wrap(string(runes[indent:]), indent), "\n"+strings.Repeat(" ", indent))
	}
	return strings.Join(lines, "\n")
}
