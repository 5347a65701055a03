package report

import (
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

const (
	// GitHub drops a step's whole summary if it is over 1 MiB.
	maxSummary = 900 << 10
	maxBlock   = 64 << 10
)

// Summarize adds a release to the summary of a GitHub Actions job, and does nothing elsewhere. A summary
// has more readers than a task definition, so it names the variables that change and shows no value.
func (l *Log) Summarize(command string, result step.Result) {
	if l.opts.GitHub == nil {
		return
	}
	page := &markdown{Secrets: l.Secrets}
	page.add(fmt.Sprintf("### ecsdeploy %s: %s\n\n", command, label(result, result.Outcome)))
	var rows [][]string
	for _, s := range result.Services {
		rows = append(rows, []string{s.Cluster + "/" + s.Service, label(result, s.Outcome), taskdef.Name(s.Previous), taskdef.Name(s.Requested), taskdef.Name(s.Serving), s.DeploymentID})
	}
	page.table(rows, "Service", "Outcome", "Previous", "Requested", "Serving", "Deployment")
	rows = nil
	for _, s := range result.Services {
		if checked := Checked(s); checked != "" {
			rows = append(rows, []string{s.Cluster + "/" + s.Service, checked})
		}
	}
	page.table(rows, "Service", "Checked")

	if len(result.Services) != 1 {
		page.block("Cause", "", "text", result.Reason)
	}
	for _, s := range result.Services {
		if s.Reason != result.Reason || len(result.Services) == 1 {
			page.block("Cause", s.Service, "text", s.Reason)
		}
		page.block("Next", s.Service, "sh", s.Command)
	}
	page.block("To unhold", "", "sh", strings.Join(result.Unhold, "\n"))
	page.block("Warnings", "", "text", strings.Join(AllWarnings(result), "\n"))

	rows = nil
	for _, s := range result.Schedules {
		rows = append(rows, []string{s.String(), taskdef.Name(s.Previous), taskdef.Name(s.Serving)})
	}
	page.table(rows, "Scheduled task", "Previous", "Serving")
	l.summarizeAnswers(page)
	rows = nil
	for _, s := range result.Steps {
		rows = append(rows, []string{string(s.Phase), s.Name, s.Service, string(s.Status), s.Reason})
	}
	page.table(rows, "Phase", "Step", "Service", "Status", "Reason")

	for _, plan := range result.Plans {
		if plan != nil {
			page.block("Changes", plan.Service, "text", strings.Join(taskdef.Summarize(Changes(plan)), "\n"))
		}
	}
	l.appendTo(l.opts.GitHub.SummaryFile, page.text.String())
}

// SummarizeWarnings adds to the summary the warnings that came after it was written.
func (l *Log) SummarizeWarnings(warnings []Warning) {
	if l.opts.GitHub == nil || len(warnings) == 0 {
		return
	}
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, warning.String())
	}
	page := &markdown{Secrets: l.Secrets}
	page.block("Later warnings", "", "text", strings.Join(lines, "\n"))
	l.appendTo(l.opts.GitHub.SummaryFile, page.text.String())
}

// Changes compares what a plan releases with what served before, where both are known.
func Changes(plan *deploy.Plan) []taskdef.Change {
	if plan.PreviousDefinition == nil || plan.Definition == nil {
		return nil
	}
	return taskdef.Diff(plan.PreviousDefinition, plan.Definition)
}

// markdown puts all foreign text in code, where nothing is a link, a tag or a mention.
type markdown struct {
	*Secrets
	text strings.Builder
	full bool
}

func (m *markdown) add(text string) {
	if !m.full && m.text.Len()+len(text) > maxSummary {
		m.full = true
		m.text.WriteString("\nThe rest does not fit here.\n")
	}
	if !m.full {
		m.text.WriteString(text)
	}
}

func (m *markdown) table(rows [][]string, headings ...string) {
	if len(rows) == 0 {
		return
	}
	m.add("| " + strings.Join(headings, " | ") + " |\n" + strings.Repeat("| --- ", len(headings)) + "|\n")
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(m.code(cell), "|", "¦") // a bar ends the cell even in code
		}
		m.add("| " + strings.Join(cells, " | ") + " |\n")
	}
	m.add("\n")
}

func (m *markdown) code(text string) string {
	if text = Escape(m.Hide(text)); text == "" {
		return ""
	}
	if ticks := fence(text, 1); len(ticks) > 1 {
		return ticks + " " + text + " " + ticks
	}
	return "`" + text + "`"
}

func (m *markdown) block(title, service, language, text string) {
	if text = m.Clean(strings.TrimRight(text, "\n")); text == "" {
		return
	}
	if len(text) > maxBlock {
		text = strings.ToValidUTF8(text[:maxBlock], "") + "\n..."
	}
	ticks := fence(text, 3)
	m.add(fmt.Sprintf("**%s** %s\n\n%s%s\n%s\n%[3]s\n\n", title, m.code(service), ticks, language, text))
}

// fence returns more backticks than text has in a row.
func fence(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
