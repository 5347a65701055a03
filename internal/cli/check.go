package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

func checkCommand() *command {
	return &command{
		name:    "check",
		summary: "look for all that would make a release fail",
		details: "It runs the checks that come before a deploy: images, secrets, log groups, Fargate's rules, ports,\n" +
			"room for the rollout, schedules' roles, the CodeDeploy group, and any deployment in flight. It also\n" +
			"warns of the execution role and the circuit breaker. What it cannot read in 3 seconds is unknown,\n" +
			"never ok. It only reads, and exits with 1 on a certain failure.",
		examples: []string{"ecsdeploy check --cluster shop --service web --template taskdef.json --image shop/web:42"},
		flags: slices.Concat(targetFlags, renderFlags, []*flag{revisionFlag, timeoutFlag, untilFlag, pauseFlag, deploymentConfigFlag, appSpecFlag},
			judgingFlags, groupFlags, commonFlags),
		run: runCheck,
	}
}

func runCheck(ctx context.Context, in *invocation) error {
	candidates, inspector, err := in.candidates(ctx)
	if err != nil {
		return err
	}
	requests := map[string]*deploy.Request{}
	for _, c := range candidates {
		requests[c.Name] = new(requestOf(in, c.Service))
	}
	if err := service.PassOver(ctx, inspector.Session, slices.Collect(maps.Values(requests))); err != nil {
		return err
	}
	checker := preflight.NewChecker(inspector.Clients)
	checks, err := inspect.All(candidates, func(c candidate) (inspect.Check, error) {
		request := *requests[c.Name]
		request.Revision = c.Revision
		if err := in.addAppSpec(ctx, c.Service, &request); err != nil {
			return inspect.Check{}, err
		}
		return inspector.Check(ctx, checker, request, c.definition), in.checkTaskTemplates(ctx, c)
	})
	if err != nil {
		return err
	}
	scheduled, _ := in.askOfSchedules(func(entry schedule.Entry) []inspect.Scheduled { // a finding tells of any error
		return []inspect.Scheduled{inspector.CheckEntry(ctx, checker, entry, holderOf(entry, candidates))}
	})
	in.checkUnnamed(ctx, inspector, candidates, scheduled)
	failure := logAnswers(in, checks)
	var ofSchedules inspect.Check
	for _, one := range scheduled {
		ofSchedules.Findings = append(ofSchedules.Findings, one.Findings...)
	}
	if slices.ContainsFunc(append([]inspect.Check{ofSchedules}, checks...), func(check inspect.Check) bool { return check.Count(preflight.Failed) > 0 }) {
		failure = exitCode(exitNotStarted)
	}
	return cmp.Or(in.print(map[string]any{"passed": failure == nil, "services": checks, "schedules": scheduled}, func(w io.Writer) {
		for _, check := range checks {
			writeCheck(w, check.Name(), check)
		}
		if len(scheduled) > 0 {
			writeCheck(w, "schedules", ofSchedules)
		}
	}), failure)
}

func writeCheck(w io.Writer, name string, check inspect.Check) {
	fmt.Fprintf(w, "%s: %d failed, %d unknown, %d ok, %s\n",
		name, check.Count(preflight.Failed), check.Count(preflight.Unknown), check.Count(preflight.OK), counted(check.Count(preflight.Warning), "warning"))
	var findings table
	for _, status := range []preflight.Status{preflight.Failed, preflight.Warning, preflight.Unknown, preflight.OK} {
		for _, finding := range check.Findings {
			if finding.Status == status {
				findings.row("", string(status), finding.String())
			}
		}
	}
	findings.writeTo(w)
}
