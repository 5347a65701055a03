package report

import (
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	values "github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const (
	// GitHub refuses a comment of more than 65,536 characters. The rest is room for a workflow's own lines.
	maxComment = 60_000
	// maxPart keeps one block from crowding out the others.
	maxPart = 8_000
)

// Part is what a preview shows of one service, one scheduled task, or the release as a whole. Any field may be empty.
type Part struct {
	Name string
	// Compared says what Changes compares, and is empty if nothing was.
	Compared    string
	Changes     []taskdef.Change
	Findings    []deploy.Finding
	Actions     []string
	Protections []deploy.Protection
	Warnings    []string
}

// Statuses lists those of findings, the worst first.
var Statuses = []values.Status{values.StatusFailed, values.StatusWarning, values.StatusUnknown, values.StatusOK}

// WithStatus keeps the findings of one status.
func WithStatus(findings []deploy.Finding, status values.Status) (kept []deploy.Finding) {
	for _, finding := range findings {
		if finding.Status == status {
			kept = append(kept, finding)
		}
	}
	return kept
}

// Markdown gives a preview as a pull request's comment. That has more readers than a task definition, so it
// names the variables that change and shows no value. The title is our own text.
func (s *Secrets) Markdown(title string, parts []Part) string {
	out, left := "### "+title+"\n\n", 0
	for _, part := range parts {
		page := &markdown{Secrets: s}
		if page.part(part); len(out)+page.text.Len() > maxComment {
			left++
		} else {
			out += page.text.String()
		}
	}
	if left > 0 {
		out += fmt.Sprintf("%d more do not fit here.\n", left)
	}
	return out
}

func (m *markdown) part(part Part) {
	if part.Compared == "" && len(part.Findings)+len(part.Actions)+len(part.Warnings) == 0 {
		return
	}
	m.add("#### " + m.code(part.Name) + "\n\n")
	if part.Compared != "" {
		m.lines("Changes", append([]string{part.Compared}, taskdef.Summarize(part.Changes)...))
	}
	var findings []string
	for _, status := range Statuses {
		for _, finding := range WithStatus(part.Findings, status) {
			findings = append(findings, fmt.Sprintf("%-7s  %s", status, finding))
		}
	}
	m.lines("Checks", findings)
	m.lines("Warnings", part.Warnings)
	m.lines("Plan", part.Actions)
	protecting, lacking := Protections(part.Protections)
	m.lines("Protected by", protecting)
	m.lines("Not protected by", lacking)
}

func (m *markdown) lines(title string, lines []string) {
	text := m.Clean(strings.Join(lines, "\n")) // masked before it is cut
	if len(text) > maxPart {
		text = strings.ToValidUTF8(text[:maxPart], "") + "\n..."
	}
	if text != "" {
		m.add(fmt.Sprintf("**%s**\n\n%stext\n%s\n%[2]s\n\n", title, fence(text, 3), text))
	}
}

// Protections sorts them into those that will protect a release, and those that will not.
func Protections(all []deploy.Protection) (protecting, lacking []string) {
	for _, one := range all {
		if one.Protects {
			protecting = append(protecting, one.String())
		} else {
			lacking = append(lacking, one.String())
		}
	}
	return protecting, lacking
}
