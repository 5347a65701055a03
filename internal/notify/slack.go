package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

const (
	// slackLimit keeps a message under the 4,000 characters at which Slack splits one.
	slackLimit      = 3900
	slackValueLimit = 300
)

// Slack posts to an incoming webhook.
func Slack(url string) Destination {
	return Destination{Name: "Slack", url: url, refusal: slackRefusal, body: func(m Announcement) any {
		return map[string]any{"text": m.slackText(), "unfurl_links": false}
	}}
}

// slackRefusal lets only Slack's own codes through, such as channel_not_found.
func slackRefusal(reply []byte) string {
	return string(regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`).Find(reply))
}

func (m Message) slackText() string {
	facts := [][2]string{{"Image", strings.Join(m.Images, ", ")}, {"Commit", m.Commit}}
	return m.slackLayout(fmt.Sprintf("%s *%s*", slackIcon(m), m.headline()), m.serviceNames(), facts, serviceLines(m), m.cause(), warningLines(m.Warnings))
}

// slackLayout gives a headline, a line for each fact that is known, and blocks that share the room which is left.
func (o Origin) slackLayout(headline, services string, facts [][2]string, blocks ...string) string {
	if headline += ": " + slackCode(services); o.Environment != "" {
		headline += " in " + slackCode(o.Environment)
	}
	lines := []string{headline}
	for _, fact := range append(facts, [2]string{"By", o.who()}, [2]string{"Reason", o.Note}) {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+slackCode(fact[1]))
		}
	}
	if regexp.MustCompile(`^https?://[^\s|]+$`).MatchString(o.BuildURL) {
		lines = append(lines, "Build: <"+slackEscape(o.BuildURL, slackValueLimit)+">")
	}
	text := strings.Join(lines, "\n")
	blocks = slices.DeleteFunc(blocks, isEmpty)
	for i, block := range blocks {
		share := (slackLimit - utf8.RuneCountInString(text)) / (len(blocks) - i)
		text += "\n```\n" + slackEscape(block, share) + "\n```"
	}
	return text
}

func warningLines(warnings []string) string {
	if len(warnings) == 0 {
		return ""
	}
	return "warning: " + strings.Join(warnings, "\nwarning: ")
}

func slackIcon(m Message) string {
	switch {
	case m.Outcome == deploy.NeedsAttention:
		return ":rotating_light:"
	case !m.Outcome.OK():
		return ":x:"
	case m.Outcome == deploy.Started:
		return ":hourglass:"
	case m.Verb.GoesBack():
		return ":rewind:"
	case len(m.Warnings) > 0:
		return ":warning:"
	}
	return ":white_check_mark:"
}

// serviceLines puts first the services that a person must see to, since a long list is cut.
func serviceLines(m Message) string {
	var urgent, rest []string
	for _, command := range m.Unhold {
		urgent = append(urgent, "held; to unhold: "+command)
	}
	for _, s := range m.Services {
		line := fmt.Sprintf("%s/%s: %s", s.Cluster, s.Service, cmp.Or(s.Summary, string(s.Outcome)))
		if s.Summary == "" && s.Serving != "" {
			line += ", " + taskdef.Name(s.Serving) + " serves"
		}
		if checked := report.Checked(s); checked != "" {
			line += "\n  checked: " + checked
		}
		if s.Command != "" {
			urgent = append(urgent, line, "next: "+s.Command)
		} else {
			rest = append(rest, line)
		}
	}
	return strings.Join(append(urgent, rest...), "\n")
}

func slackCode(text string) string {
	return "`" + slackEscape(strings.Join(strings.Fields(text), " "), slackValueLimit) + "`"
}

// slackEscape makes text fit to stand in code, which it then cannot close. A mention needs a <, and
// what only looks like one means nothing in code. The limit is on the escaped text.
func slackEscape(text string, limit int) string {
	return cut(strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(text), limit)
}
