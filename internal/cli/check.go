package cli

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

func checkCommand() *command {
	return &command{
		name:    "check",
		summary: "look for all that would make a release fail",
		details: "It plans the release as deploy does, and shows all that it finds: images, secrets, log groups,\n" +
			"Fargate's rules, ports, room for the rollout, schedules' roles, the CodeDeploy group, holds, and\n" +
			"what will protect the release. A check that takes more than 3 seconds is unknown, never ok.\n" +
			"It only reads, and exits with 1 if deploy would refuse the release.",
		examples: []string{"ecsdeploy check --cluster shop --service web --template taskdef.json --image shop/web:42"},
		flags: slices.Concat(targetFlags, renderFlags, []*flag{
			revisionFlag, skipUnchangedFlag, timeoutFlag, untilFlag, noRollbackFlag, noWaitFlag, pauseFlag, hotswapFlag, overrideHoldFlag,
			deploymentConfigFlag, ignoreAlarmsFlag, appSpecFlag,
		}, judgingFlags, groupFlags, previewFlags),
		run: runCheck,
	}
}

// checkResult is the part of a preview that check shows.
type checkResult struct {
	Passed    bool                `json:"passed"`
	Services  []inspect.Check     `json:"services"`
	Schedules []inspect.Scheduled `json:"schedules"`
	// Findings holds those of the release as a whole, and Warnings all of the run's.
	Findings []deploy.Finding `json:"findings,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

func runCheck(ctx context.Context, in *invocation) error {
	r, err := newDeploy(ctx, in)
	if err != nil {
		return err
	}
	p := review(ctx, r, plain.StatusFailed)
	result := checkResult{Passed: p.passes(), Services: []inspect.Check{}, Schedules: p.entries(), Findings: p.plan.Findings}
	var answers []inspect.Answer
	for _, plan := range p.plan.Services {
		check := inspect.CheckOf(plan)
		answers = append(answers, inspect.Answer{Service: check.Service, Warnings: check.Warnings}) // a finding tells of any error
		check.Warnings = withLogged(in, check.Service, check.Warnings)
		result.Services = append(result.Services, check)
	}
	_ = logAnswers(in, answers)
	for _, entry := range result.Schedules {
		for _, warning := range entry.Warnings {
			in.warn(warning)
		}
	}
	result.Warnings = loggedWarnings(in, "")

	var failure error
	if !result.Passed {
		failure = exitCode(exitNotStarted)
	}
	if err := p.unrendered(); err != nil {
		failure = exitCode(in.exit(err))
	}
	in.log.Close()
	return cmp.Or(result.print(p), failure)
}

func (c checkResult) print(p *preview) error {
	in := p.in
	if !wantsMarkdown(in) {
		return in.print(c, func(w io.Writer) {
			for _, check := range c.Services {
				writeFindings(w, check.Name(), check.Findings)
				writeProtections(w, check.Protections)
			}
			writeFindings(w, "schedules", p.scheduleFindings())
			writeFindings(w, "release", c.Findings)
		})
	}
	in.log.KeepNames(c)
	var parts []report.Part
	for _, check := range c.Services {
		parts = append(parts, report.Part{Name: check.Name(), Findings: check.Findings, Protections: check.Protections, Warnings: check.Warnings})
	}
	for _, entry := range c.Schedules {
		parts = append(parts, report.Part{Name: entry.String(), Findings: entry.Findings, Warnings: entry.Warnings})
	}
	verdict := "passed"
	if !c.Passed {
		verdict = "failed"
	}
	return printMarkdown(p.in, verdict, report.Part{Findings: c.Findings}, parts)
}
