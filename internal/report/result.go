package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// Ending words how a release ended, in the layout of the log: a line for each service, and the
// command to run next if there is one.
func (l *Log) Ending(result step.Result, exitCode int, style Style) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var suffix string
	if exitCode != 0 {
		suffix = fmt.Sprintf(" (exit %d)", exitCode)
	}
	var out strings.Builder
	line := func(service string, outcome deploy.Outcome, text string) {
		out.WriteString(l.formatFor(style, service, label(result, outcome), colourOfOutcome(outcome), text))
	}
	services := slices.Clone(result.Services)
	// Advice is the last thing to read, where nothing has changed.
	slices.SortStableFunc(services, func(a, b deploy.Result) int { return cmp.Compare(len(advice(result, a)), len(advice(result, b))) })
	for _, service := range services {
		if Untouched(service.Outcome) && (len(services) == 1 || service.Reason == result.Reason) {
			service.Reason = "" // it has just been logged as an error
		}
		if len(services) > 1 {
			line(service.Service, service.Outcome, describe(service))
		} else {
			line(service.Service, service.Outcome, describe(service)+suffix)
		}
		if service.Command != "" {
			out.WriteString(l.formatFor(Style{Colour: style.Colour}, service.Service, "next", bold, service.Command))
		}
	}
	switch {
	case len(services) > 1 && advice(result, services[len(services)-1]) == "":
		line("", result.Outcome, cmp.Or(firstLine(result.Reason), count(result))+suffix)
	case len(result.Services) == 0 && len(result.Schedules) > 0:
		line("", result.Outcome, describe(deploy.Result{Outcome: result.Outcome, Reason: result.Reason, Summary: describeSchedules(result)})+suffix)
	}
	for _, command := range result.Unhold {
		out.WriteString(l.formatFor(Style{Colour: style.Colour}, "", "to unhold", bold, command))
	}
	return out.String()
}

func advice(result step.Result, service deploy.Result) string {
	if result.Outcome != deploy.Unchanged {
		return ""
	}
	return service.Command
}

// count says how many of the services ended as the whole release did.
func count(result step.Result) string {
	others := slices.DeleteFunc(slices.Clone(result.Services), func(s deploy.Result) bool { return s.Outcome == result.Outcome })
	if all := len(result.Services); len(others) > 0 {
		return fmt.Sprintf("%d of %d services", all-len(others), all)
	}
	return fmt.Sprintf("%d services", len(result.Services))
}

func describeSchedules(result step.Result) string {
	var parts []string
	for _, s := range result.Schedules {
		parts = append(parts, s.String()+" runs "+cmp.Or(taskdef.Name(s.Serving), "an unknown revision"))
	}
	return strings.Join(parts, ", ")
}

func describe(result deploy.Result) string {
	summary, reason := result.Summary, firstLine(result.Reason)
	if summary == "" && Untouched(result.Outcome) {
		summary = result.Service + " is untouched"
	}
	switch {
	case reason == "" || strings.Contains(summary, reason):
		return summary
	case summary == "":
		return reason
	case result.Outcome.OK():
		return strings.TrimSuffix(summary, ".") + "; " + reason
	}
	return strings.TrimSuffix(summary, ".") + ". Cause: " + reason
}

// Untouched reports whether a release was refused before it changed anything.
func Untouched(outcome deploy.Outcome) bool {
	return outcome == deploy.NotStarted || outcome == deploy.Invalid
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

func colourOfOutcome(outcome deploy.Outcome) colour {
	switch {
	case outcome.OK():
		return green
	case outcome == deploy.Superseded:
		return yellow
	}
	return red
}

// Annotate puts a failed release's cause on the page of a GitHub Actions run.
func (l *Log) Annotate(result step.Result) {
	if l.opts.GitHub == nil {
		return
	}
	for _, service := range result.Services {
		if service.Outcome.OK() || Untouched(service.Outcome) {
			continue
		}
		text := fmt.Sprintf("%s: %s: %s\n%s", service.Service, service.Outcome, service.Reason, service.Summary)
		if service.Command != "" {
			text += "\nNext: " + service.Command
		}
		l.Error(document.Problem{Message: strings.TrimSpace(text)})
	}
}

// AllWarnings lists a result's warnings. Each is given once, with its services in front unless those are all.
func AllWarnings(result step.Result) (lines []string) {
	var warnings []string
	whose := map[string][]string{}
	for _, s := range result.Services {
		for _, warning := range s.Warnings {
			warnings, whose[warning] = append(warnings, warning), append(whose[warning], s.Service)
		}
	}
	for _, s := range result.Schedules {
		warnings = append(warnings, s.Warnings...)
	}
	for _, warning := range warnings {
		if names := whose[warning]; len(names) > 0 && len(names) < len(result.Services) {
			warning = strings.Join(names, ", ") + ": " + warning
		}
		if !slices.Contains(lines, warning) {
			lines = append(lines, warning)
		}
	}
	return lines
}

// label words an outcome as true of the verb: a way back that is "released" has rolled back.
func label(result step.Result, outcome deploy.Outcome) string {
	if outcome == deploy.Released && result.Verb.GoesBack() {
		return "rolled back"
	}
	return string(outcome)
}

// CheckResults gives a result's checks in the form that verdict.Checked words.
func CheckResults(checks []deploy.Check) (results []verdict.CheckResult) {
	for _, check := range checks {
		results = append(results, verdict.CheckResult{Name: verdict.CheckName(check.Name), Status: verdict.CheckStatus(check.Status), Detail: check.Detail})
	}
	return results
}

// Checked is the log's line of that name, or "" if nothing was checked.
func Checked(service deploy.Result) string { return verdict.Checked(CheckResults(service.Checks)) }
