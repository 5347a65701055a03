package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

// previewOutputFlag is the --output of diff, check and deploy.
var previewOutputFlag = &flag{name: outputFlag.name, value: "text|json|markdown", usage: "the form of the result; markdown suits a pull request, and deploy needs --dry-run for it (default: text)"}

// previewFlags are the commonFlags of diff, check and deploy.
var previewFlags = append(slices.DeleteFunc(slices.Clone(commonFlags), func(f *flag) bool { return f == outputFlag }), previewOutputFlag)

// takeMarkdown keeps a typed --output markdown from the config, which knows only the forms that every command has.
func takeMarkdown(in *invocation) error {
	g := in.given[outputFlag.name]
	switch {
	case g == nil || !slices.Equal(g.values, []string{"markdown"}):
		return nil
	case g.flag != previewOutputFlag || g.source == outputFlag.variable():
		return invalid.Errorf("%s wants one of text, json; markdown is for diff, check and deploy --dry-run, and only as a flag", g.source)
	case in.on(showValuesFlag):
		return invalid.Errorf("--output markdown shows no variable's value, so it excludes --show-values")
	}
	g.values = []string{"text"}
	return nil
}

func wantsMarkdown(in *invocation) bool { return typed(in, outputFlag) == "markdown" }

// preview is a plan that is only shown. --dry-run shows all of it, diff its changes, and check its findings.
type preview struct {
	in        *invocation
	plan      *deploy.SetPlan
	scheduled []inspect.Scheduled
	// badStep says why a task step could not run.
	badStep error
}

func newPreview(in *invocation, plan *deploy.SetPlan) *preview {
	p := &preview{in: in, plan: plan, scheduled: []inspect.Scheduled{}}
	for _, task := range plan.Scheduled {
		p.scheduled = append(p.scheduled, inspect.ScheduledOf(task))
	}
	return p
}

// review plans the release as a deploy would, and goes on past any refusal. held is the status of a
// hold's finding, which must agree with the command's exit code.
func review(ctx context.Context, r *releaser, held plain.Status) *preview {
	plan := r.deployer.PlanFor(ctx, deploy.ForReview, r.set)
	p := newPreview(r.invocation, plan)
	if !slices.ContainsFunc(plan.Services, func(one *deploy.Plan) bool { return one.Definition == nil }) {
		p.badStep = r.steps.CheckTasks(ctx, plan)
	}
	for _, one := range plan.Services {
		if one.Held != "" {
			one.Findings = append(one.Findings, deploy.Finding{Subject: "service " + one.Service, Status: held, Detail: strings.TrimPrefix(one.Held, one.Cluster+"/"+one.Service+" ")})
		}
	}
	p.warnOfUnnamed(ctx, r.set)
	return p
}

// warnOfUnnamed warns of the scheduled tasks that the release would leave behind.
func (p *preview) warnOfUnnamed(ctx context.Context, set deploy.Set) {
	var targets []deploy.Target
	var families, named []string
	for i, plan := range p.plan.Services {
		if plan.Definition != nil {
			targets, families = append(targets, set.Services[i].Target), append(families, *plan.Definition.Family)
		}
	}
	for _, one := range p.scheduled {
		families = append(families, taskdef.Family(one.Serving))
	}
	for _, s := range p.in.config.Schedules {
		named = append(named, entryOf(p.in, s).String())
	}
	if inspector, err := p.in.inspector(ctx); err == nil && len(families) > 0 {
		mentionUnnamed(ctx, p.in, inspector, targets, families, named)
	}
}

// unrendered gives the errors of the services' and the steps' definitions that are unusable, each with its file and line.
func (p *preview) unrendered() error {
	var errs []error
	for _, plan := range p.plan.Services {
		if plan.Definition == nil {
			errs = append(errs, plan.Refusal)
		}
	}
	return errors.Join(append(errs, p.badStep)...)
}

// entries gives the scheduled tasks with a rule's targets as one, since those share their definition.
func (p *preview) entries() []inspect.Scheduled {
	entries, places := []inspect.Scheduled{}, map[schedule.Ref]int{}
	for _, one := range p.scheduled {
		i, seen := places[one.Ref]
		if !seen {
			places[one.Ref], one.Changes, one.Findings = len(entries), nil, slices.Clone(one.Findings)
			entries = append(entries, one)
			continue
		}
		entries[i].Warnings = slices.Concat(entries[i].Warnings, one.Warnings)
		for _, finding := range one.Findings {
			if !slices.Contains(entries[i].Findings, finding) {
				entries[i].Findings = append(entries[i].Findings, finding)
			}
		}
	}
	return entries
}

// scheduleFindings gives the findings of all the scheduled tasks.
func (p *preview) scheduleFindings() (findings []deploy.Finding) {
	for _, entry := range p.entries() {
		findings = append(findings, entry.Findings...)
	}
	return findings
}

// passes reports whether a deploy would begin.
func (p *preview) passes() bool {
	return p.plan.Refusal == nil && !slices.ContainsFunc(p.plan.Services, func(plan *deploy.Plan) bool { return plan.Held != "" })
}

// withLogged adds to a service's warnings those of the config and the templates.
func withLogged(in *invocation, service string, own []string) []string {
	return distinct(slices.Concat(own, loggedWarnings(in, service)))
}

// unclaimed gives the warnings so far that none of the parts shows.
func unclaimed(in *invocation, parts []report.Part) []string {
	return slices.DeleteFunc(loggedWarnings(in, ""), func(warning string) bool {
		return slices.ContainsFunc(parts, func(part report.Part) bool { return slices.Contains(part.Warnings, warning) })
	})
}

// printMarkdown shows the parts, after the one that is about the whole release.
func printMarkdown(in *invocation, verdict string, whole report.Part, parts []report.Part) error {
	whole.Name, whole.Warnings = cmp.Or(in.config.Environment, "release"), unclaimed(in, parts)
	title := "ecsdeploy " + in.command.name + ": " + verdict
	return in.write(in.log.Markdown(title, append([]report.Part{whole}, parts...)))
}

// diffPart gives a diff, for text and Markdown alike.
func diffPart(diff inspect.Diff) report.Part {
	part := report.Part{Name: diff.Name(), Changes: diff.Changes, Warnings: diff.Warnings}
	switch {
	case diff.Against == "" || diff.Error != "":
	case diff.To != "":
		part.Compared = changesFrom(diff.Changes, taskdef.Name(diff.Against)+" to "+taskdef.Name(diff.To))
	default:
		part.Compared = changesFrom(diff.Changes, whichServes(diff.Against, diff.Serving != ""))
	}
	if len(diff.ChangedSecrets) > 0 {
		part.Warnings = append(slices.Clone(part.Warnings), preflight.DescribeChanged(diff.ChangedSecrets, diff.Against))
	}
	return part
}

// schedulePart gives a scheduled task's changes.
func schedulePart(one inspect.Scheduled) report.Part {
	part := report.Part{Name: one.String(), Changes: one.Changes, Warnings: one.Warnings}
	if one.Error == "" {
		part.Compared = changesFrom(one.Changes, taskdef.Name(one.Serving)+", which it runs")
	}
	return part
}

func changesFrom(changes []taskdef.Change, against string) string {
	if len(changes) == 0 {
		return "no change from " + against
	}
	return counted(len(changes), "change") + " from " + against
}

func whichServes(revision string, serves bool) string {
	if serves {
		return taskdef.Name(revision) + ", which serves"
	}
	return taskdef.Name(revision) + ", which has not served yet"
}

// changesText gives a part's changes, whose values are already masked, as text that is safe to write.
func changesText(in *invocation, part report.Part) string {
	if part.Compared == "" {
		return ""
	}
	return in.log.Clean(part.Name+": "+part.Compared+"\n") + report.Diff(part.Changes, in.env.coloured(in.env.Terminal.Stdout))
}

// writeFindings writes nothing if there are none.
func writeFindings(w io.Writer, name string, findings []deploy.Finding) {
	if len(findings) == 0 {
		return
	}
	count := func(status plain.Status) int { return len(report.WithStatus(findings, status)) }
	fmt.Fprintf(w, "%s: %d failed, %d unknown, %d ok, %s\n",
		name, count(plain.StatusFailed), count(plain.StatusUnknown), count(plain.StatusOK), counted(count(plain.StatusWarning), "warning"))
	var rows table
	for _, status := range report.Statuses {
		for _, finding := range report.WithStatus(findings, status) {
			rows.row("", string(status), finding.String())
		}
	}
	rows.writeTo(w)
}

func writeProtections(w io.Writer, all []deploy.Protection) {
	protecting, lacking := report.Protections(all)
	writeList(w, "Protected by:", protecting)
	writeList(w, "Not protected by:", lacking)
}

func writeList(w io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintln(w, title)
	}
	for _, line := range lines {
		fmt.Fprintln(w, "  "+line)
	}
}
