package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

var (
	toFlag           = &flag{name: "to", value: "FAMILY:N|COMMIT", usage: "the release to go to (default: the last one that really served)"}
	wholeReleaseFlag = &flag{name: "whole-release", usage: "also roll back the services that were released with this one"}
	foreignFlag      = &flag{name: "yes", typedOnly: true, usage: "go to a family that never served this service, or to another cluster's revision"}
	againFlag        = &flag{name: "again", typedOnly: true, usage: "go further back, though the last release is already undone"}
)

func rollbackCommand() *command {
	return &command{
		name: "rollback", releases: true,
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
	opts, err := in.rollbackOptions(ctx)
	if err != nil {
		return err
	}
	set, err := in.withSchedules(nil)
	if err != nil {
		return err
	}
	f, err := in.fleet(ctx)
	if err != nil {
		return err
	}
	if in.on(wholeReleaseFlag) {
		ctx, set = f.WholeRelease(ctx, set, &opts)
		in.log.Follow(set.Names()...)
	}
	if in.config.DryRun {
		return in.printRollback(ctx, f, set, opts)
	}
	return in.finish(in.holdingFirst(ctx, set, func() fleet.Result { return f.Rollback(ctx, set, opts) }))
}

func (in *invocation) rollbackOptions(ctx context.Context) (fleet.RollbackOptions, error) {
	opts := fleet.RollbackOptions{To: in.text(toFlag), Again: in.on(againFlag), Yes: in.on(foreignFlag)}
	if !opts.Yes && in.env.Terminal.Stdin && in.env.Terminal.Stderr && in.env.Getenv("CI") == "" && in.env.Getenv("JENKINS_URL") == "" {
		opts.Yes = true // the question takes the place of the refusal
		opts.Confirm = func(doubt string) bool { return in.confirm(ctx, doubt+". Go there all the same?") }
	}
	namesRevision := taskdef.Revision(opts.To) != 0
	switch {
	case opts.To != "" && opts.Again:
		return opts, invalid.Errorf("--to names the target, so it excludes --again")
	case opts.To != "" && in.on(wholeReleaseFlag):
		return opts, invalid.Errorf("--whole-release takes each service to its own previous release, so it excludes --to")
	case in.config.OnlySchedules() && (in.on(wholeReleaseFlag) || in.on(holdFlag)):
		return opts, invalid.Errorf("--whole-release and --hold act on services, and %s has only schedules", in.configName())
	case namesRevision && !in.config.Shared() && len(in.config.Selected) > 1:
		return opts, invalid.Errorf("--to names one service's revision; choose that service with --service: %s", strings.Join(in.serviceNames(), ", "))
	}
	return opts, nil
}

func (in *invocation) printRollback(ctx context.Context, f *fleet.Fleet, set fleet.Set, opts fleet.RollbackOptions) error {
	choices, moves, refusal := f.Choose(ctx, set, opts)
	if refusal != nil {
		return in.finish(*refusal)
	}
	services := make([]plannedService, len(choices))
	for i, choice := range choices {
		target := set.Members[i].Request.Target
		services[i] = plannedService{
			Cluster: awsapi.ShortName(target.Cluster), Service: awsapi.ShortName(target.Service),
			Serving: choice.Serving, Requested: choice.Revision, Actions: choice.Why, Warnings: choice.Warnings,
		}
		if choice.LeftAlone != "" {
			services[i].Requested, services[i].Actions, services[i].Warnings = "", []string{choice.LeftAlone}, nil
		}
	}
	var first []string
	if in.on(holdFlag) {
		first = []string{"first, hold releases of " + strings.Join(set.Names(), ", ")}
	}
	return in.printDryRun(services, append(first, moves...), nil)
}
