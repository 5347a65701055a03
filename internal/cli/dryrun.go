package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// outcomeDryRun stands where a release has its outcome, none of which would be true.
const outcomeDryRun deploy.Outcome = "dry-run"

// dryRun is the result of --dry-run.
type dryRun struct {
	Outcome  deploy.Outcome   `json:"outcome"`
	Services []plannedService `json:"services"`
	// Actions tells of the steps, and of the order of the services.
	Actions   []string            `json:"actions"`
	Schedules []inspect.Scheduled `json:"schedules,omitempty"`
	// Warnings holds all of the run's.
	Warnings []string `json:"warnings,omitempty"`
}

type plannedService struct {
	Cluster  string `json:"cluster"`
	Service  string `json:"service"`
	Strategy string `json:"strategy,omitempty"`
	Serving  string `json:"serving"`
	// Requested is empty if it has yet to be registered.
	Requested string           `json:"requested"`
	Changes   []taskdef.Change `json:"changes,omitzero"`
	Actions   []string         `json:"actions"`
	Warnings  []string         `json:"warnings,omitempty"`
	// Held says who holds the service, when and why, if that would stop the release.
	Held           string                    `json:"held,omitempty"`
	ChangedSecrets []preflight.ChangedSecret `json:"changedSecrets,omitempty"`
	Findings       []deploy.Finding          `json:"findings,omitempty"`
	Protections    []deploy.Protection       `json:"protections,omitempty"`
}

// dryRunDeploy shows the whole preview. If the release would be refused, it then ends as that release would.
func dryRunDeploy(ctx context.Context, r *releaser) error {
	in, p := r.invocation, review(ctx, r, plain.StatusWarning)
	result := dryRun{Outcome: outcomeDryRun, Actions: slices.Concat(stepsAndOrder(r), p.plan.Schedules), Schedules: p.scheduled}
	for _, plan := range p.plan.Services {
		diff := inspect.DiffOf(plan)
		service := plannedService{
			Cluster: plan.Cluster, Service: plan.Service, Strategy: plan.Strategy, Serving: plan.Previous, Requested: plan.Requested,
			Actions: plan.Actions, Warnings: plan.Warnings, Held: plan.Held,
			ChangedSecrets: diff.ChangedSecrets, Findings: plan.Findings, Protections: plan.Protections,
		}
		if plan.Held != "" {
			service.Warnings = append(service.Warnings, "this would be refused: "+strings.TrimSuffix(plan.Held, ".")+". --override-hold releases in spite of that")
		}
		if diff.Changes != nil {
			service.Changes = in.log.HideChanges(diff.Changes)
		}
		result.Services = append(result.Services, service)
	}
	for i, one := range result.Schedules {
		result.Schedules[i].Changes = in.log.HideChanges(one.Changes)
	}
	if p.plan.Refusal == nil {
		return result.print(p)
	}
	refusal := step.Result{SetResult: *p.plan.Refusal, Steps: []step.Record{}}
	if in.log.KeepNames(result); wantsMarkdown(in) { // which is all that standard output may hold
		in.tellGitHub(withWarnings(in, refusal))
		logRefusal(in.log, refusal)
		in.log.Close()
		return cmp.Or[error](result.printMarkdown(p), exitCodeOf(refusal.Outcome))
	}
	if !in.wantsJSON() {
		_ = in.write(result.text(p)) // the exit code is the refusal's
	}
	return finishAs(in, refusal, p.withFindings)
}

// refusedDryRun is the result of the release that would be refused, with all that was found.
type refusedDryRun struct {
	step.Result
	Services []refusedService `json:"services"`
	// Findings holds those of the scheduled tasks, and of the release as a whole.
	Findings []deploy.Finding `json:"findings,omitempty"`
}

type refusedService struct {
	deploy.Result
	Findings []deploy.Finding `json:"findings,omitempty"`
}

func (p *preview) withFindings(refusal step.Result) any {
	refused := refusedDryRun{Result: refusal, Services: []refusedService{}, Findings: append(p.scheduleFindings(), p.plan.Findings...)}
	for i, result := range refusal.Services {
		if refused.Services = append(refused.Services, refusedService{Result: result}); i < len(p.plan.Services) {
			refused.Services[i].Findings = p.plan.Services[i].Findings
		}
	}
	return refused
}

func (d dryRun) print(p *preview) error {
	in, summary := p.in, step.Result{SetResult: deploy.SetResult{Outcome: outcomeDryRun, Plans: p.plan.Services}}
	in.log.KeepNames(d)
	complete := d // the text leaves out the warnings that the log has just shown
	complete.Services, complete.Actions, complete.Warnings = append([]plannedService{}, d.Services...), append([]string{}, d.Actions...), loggedWarnings(in, "")
	for i, s := range d.Services {
		complete.Services[i].Warnings = withLogged(in, s.Service, s.Warnings)
		summary.Services = append(summary.Services, deploy.Result{
			Cluster: s.Cluster, Service: s.Service, Outcome: outcomeDryRun, Serving: s.Serving, Requested: s.Requested, Warnings: complete.Services[i].Warnings,
		})
	}
	in.tellGitHub(summary)
	in.log.Close()
	switch {
	case in.wantsJSON():
		return in.printJSON(complete)
	case wantsMarkdown(in):
		return d.printMarkdown(p)
	}
	return in.write(d.text(p) + "This was a dry run: nothing was changed.\n")
}

// otherWarnings leaves out those that the findings show.
func (s plannedService) otherWarnings() []string {
	return slices.DeleteFunc(slices.Clone(s.Warnings), func(warning string) bool {
		return slices.ContainsFunc(s.Findings, func(f deploy.Finding) bool { return f.String() == warning })
	})
}

func (d dryRun) text(p *preview) string {
	var out strings.Builder
	in := p.in
	prose := func(write func(io.Writer)) {
		var text strings.Builder
		write(&text)
		out.WriteString(in.env.style().Fit(in.log.Clean(text.String())))
	}
	for i, s := range d.Services {
		prose(func(w io.Writer) {
			if p.plan.Refusal != nil && p.plan.Services[i].Baseline == "" {
				fmt.Fprintf(w, "%s/%s could not be planned\n", s.Cluster, s.Service)
			} else {
				fmt.Fprintf(w, "%s/%s serves %s\n", s.Cluster, s.Service, cmp.Or(taskdef.Name(s.Serving), "nothing yet"))
			}
			if s.Changes != nil && len(s.Changes) == 0 {
				fmt.Fprintln(w, "The task definition would not change.")
			}
		})
		out.WriteString(report.Diff(s.Changes, in.env.coloured(in.env.Terminal.Stdout)))
		prose(func(w io.Writer) {
			if len(s.ChangedSecrets) > 0 {
				fmt.Fprintln(w, preflight.DescribeChanged(s.ChangedSecrets, p.plan.Services[i].Baseline))
			}
			writeFindings(w, "Checks", s.Findings)
			if p.plan.Refusal == nil {
				writeList(w, "Plan:", s.Actions)
				writeProtections(w, s.Protections)
			}
			writeList(w, "Warnings:", s.otherWarnings())
			fmt.Fprintln(w)
		})
	}
	for _, one := range d.Schedules {
		out.WriteString(changesText(in, schedulePart(one)))
	}
	prose(func(w io.Writer) {
		writeFindings(w, "Checks of the schedules", p.scheduleFindings())
		if writeFindings(w, "Checks of the release", p.plan.Findings); p.plan.Refusal == nil {
			writeList(w, "Steps and order:", d.Actions)
		}
	})
	return out.String()
}

func (d dryRun) printMarkdown(p *preview) error {
	whole, verdict := report.Part{Findings: p.plan.Findings}, "dry run, and this release would be refused"
	if p.passes() {
		whole.Actions, verdict = d.Actions, "dry run, and nothing stands in the way"
	}
	var parts []report.Part
	for _, plan := range p.plan.Services {
		part := diffPart(inspect.DiffOf(plan))
		if part.Findings = plan.Findings; p.passes() {
			part.Actions, part.Protections = plan.Actions, plan.Protections
		}
		parts = append(parts, part)
	}
	for _, one := range d.Schedules {
		part := schedulePart(one)
		part.Findings = one.Findings
		parts = append(parts, part)
	}
	return printMarkdown(p.in, verdict, whole, parts)
}
