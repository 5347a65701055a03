package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

var (
	toFlag           = &flag{name: "to", value: "FAMILY:N|COMMIT", usage: "the release to go to (default: the last one that really served)"}
	wholeReleaseFlag = &flag{name: "whole-release", usage: "also roll back the services that were released with this one"}
	foreignFlag      = &flag{name: "yes", typedOnly: true, usage: "go to a family that never served this service, or to another cluster's revision"}
	againFlag        = &flag{name: "again", typedOnly: true, usage: "go further back, though the last release is already undone"}
)

func rollbackCommand() *command {
	return &command{
		name: "rollback", verb: plain.VerbRollback,
		summary: "undo the last release",
		details: "It needs no template, and exits with 0 when its target serves. It is safe to repeat: once the last\n" +
			"release is undone it changes nothing, unless --again is given.",
		examples: []string{
			"ecsdeploy rollback --cluster shop --service web",
			`ecsdeploy rollback --cluster shop --service web --whole-release --hold --reason "checkout is failing"`,
			"ecsdeploy rollback --env prod --to shop-web:7",
		},
		flags: slices.Concat(targetFlags, []*flag{toFlag, foreignFlag, againFlag, wholeReleaseFlag, holdFlag, reasonFlag, dryRunFlag, noWaitFlag}, policyFlags, groupFlags, commonFlags),
		run:   runRollback,
	}
}

func runRollback(ctx context.Context, in *invocation) error {
	options, err := rollbackOptions(ctx, in)
	if err != nil {
		return err
	}
	r, err := newReleaser(ctx, in, true, nil)
	if err != nil {
		return err
	}
	if in.config.DryRun {
		return r.printRollback(r.deployer.PlanRollback(ctx, r.set, options))
	}
	return r.end(ctx, r.deployer.RollBack(ctx, r.set, options))
}

func rollbackOptions(ctx context.Context, in *invocation) (deploy.RollbackOptions, error) {
	// Where a person can be asked, the question takes the place of the refusal.
	asks := !in.on(foreignFlag) && in.env.Terminal.Stdin && in.env.Terminal.Stderr && in.env.Getenv("CI") == "" && in.env.Getenv("JENKINS_URL") == ""
	options := deploy.RollbackOptions{
		To: in.text(toFlag), Again: in.on(againFlag), WholeRelease: in.on(wholeReleaseFlag), Yes: asks || in.on(foreignFlag), Hold: in.on(holdFlag),
	}
	options.Confirm = func(plan *deploy.RollbackPlan) error {
		in.log.Follow(namesOf(plan)...)
		for _, way := range plan.Services {
			if doubt := way.Doubt; asks && doubt != "" && !in.confirm(ctx, way.Service+": "+doubt+". Go there all the same?") {
				return errors.New("not confirmed, so nothing was changed: " + doubt)
			}
		}
		return nil
	}
	switch {
	case options.To != "" && options.Again:
		return options, invalid.Errorf("--to names the target, so it excludes --again")
	case options.To != "" && options.WholeRelease:
		return options, invalid.Errorf("--whole-release takes each service to its own previous release, so it excludes --to")
	case in.config.OnlySchedules() && (options.WholeRelease || options.Hold):
		return options, invalid.Errorf("--whole-release and --hold act on services, and %s has only schedules", in.configName())
	case taskdef.Revision(options.To) != 0 && !in.config.Shared() && len(in.config.Selected) > 1:
		return options, invalid.Errorf("--to names one service's revision; choose that service with --service: %s", strings.Join(in.serviceNames(), ", "))
	}
	return options, nil
}

func namesOf(plan *deploy.RollbackPlan) (names []string) {
	for _, way := range plan.Services {
		names = append(names, way.Service)
	}
	return names
}

func (r *releaser) printRollback(plan *deploy.RollbackPlan) error {
	if r.log.Follow(namesOf(plan)...); plan.Refusal != nil {
		return r.finish(step.Result{SetResult: *plan.Refusal, Steps: []step.Record{}})
	}
	for _, warning := range plan.Warnings {
		r.warn(warning)
	}
	services := []plannedService{}
	for _, way := range plan.Services {
		services = append(services, plannedService{
			Cluster: way.Cluster, Service: way.Service, Serving: way.Serving, Requested: way.Revision, Actions: way.Why, Warnings: way.Warnings,
		})
	}
	var first []string
	if r.on(holdFlag) {
		first = []string{"first, hold releases of " + strings.Join(namesOf(plan), ", ")}
	}
	result := dryRun{Outcome: outcomeDryRun, Services: services, Actions: append(first, plan.Schedules...)}
	return result.print(newPreview(r.invocation, &deploy.SetPlan{}))
}
