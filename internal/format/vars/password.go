package vars

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// passwordForm is one way in which a password stands in a text.
type passwordForm struct {
	// clue is in any text that pattern matches. The pattern's first group is the password.
	clue    string
	pattern *regexp.Regexp
	// innocent, if set, matches the start of what only looks like a password.
	innocent *regexp.Regexp
}

// passwordForms also mask logs, so each needs more than the word "password" to match.
var passwordForms = sync.OnceValue(func() []passwordForm {
	re := regexp.MustCompile
	const value = `=('[^']+'|"[^\s",}][^"]*"|[^\s&;"]+)`
	standIn := re(`^(\?|\$\d|\$\{\w+\}|\$[A-Z_]+|<\w+>|\[\w+\]|\*+|%[sv]|(?i:true|false|yes|no|on|off|null|nil|none))[,.)]?([\s&;"]|$)`)
	return []passwordForm{
		{"://", re(`://[^\s:/@"]*:([^\s/"]+|\d*[^\s\d/?#@,"][^\s@"]*)@`), nil}, // a port and a path are none
		// A token may be a URL's user. A name has only words, and Sentry's key is meant to be public.
		{"://", re(`https?://([\w-]{20,})(?::|:x-oauth-basic)?@`), re(`^(([a-z_-]|[A-Z][a-z]{2})+[:@]|[0-9a-f]{32}@\S+/\d+\b)`)},
		{"@", re(`\w:([^\s"/][^\s"]*)@(?:tcp[46]?|unix)\(`), nil}, // the DSN of Go's MySQL driver
		// A connection string has another setting before or after the password.
		{"=", re(`(?i)(?:[?&;]\s*(?:password|pwd)|=\S*[ \t]+password)` + value), standIn},
		{"=", re(`(?i)(?:^|[\s"'=])password` + value + `(?:;[\w ]+|[ \t]+\w+)=`), standIn},
		{"=", re(`(?i)(?:^|[\s"'=])pwd=([^\s&;"/][^\s&;"]*);[\w ]+=`), standIn},
		{"hooks.slack.com", re(`hooks\.slack\.com/\w+/([\w/]+)`), nil},
	}
})

// Passwords gives the start and the end of each password in text, by their start. They may overlap.
func Passwords(text string) (spans [][2]int) {
	for _, form := range passwordForms() {
		if !strings.Contains(text, form.clue) {
			continue
		}
		for _, match := range form.pattern.FindAllStringSubmatchIndex(text, -1) {
			if form.innocent == nil || !form.innocent.MatchString(text[match[2]:]) {
				spans = append(spans, [2]int(match[2:]))
			}
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	return slices.Compact(spans)
}
