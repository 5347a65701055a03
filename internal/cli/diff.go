package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

var (
	exitCodeFlag   = &flag{name: "exit-code", usage: "exit with 6 if anything would change"}
	showValuesFlag = &flag{name: "show-values", typedOnly: true, usage: "do not mask the values that look like secrets"}
	diffFromFlag   = &flag{name: "from", value: toFlag.value, typedOnly: true, usage: "compare two releases: the older, by default the one that serves"}
	diffToFlag     = &flag{name: "to", value: toFlag.value, typedOnly: true, usage: "compare two releases: the newer, by default the one that serves"}
)

func diffCommand() *command {
	return &command{
		name:    "diff",
		summary: "show what a deploy would change",
		details: "It compares the rendered task definition with the one that serves, field by field. AWS's defaults,\n" +
			"the order of lists and the tags make no difference. It also names the secrets that have changed\n" +
			"since that revision was released. It only reads.",
		examples: []string{
			"ecsdeploy diff --cluster shop --service web --template taskdef.json --image shop/web:42",
			"ecsdeploy diff --cluster shop --service web --from shop-web:1",
		},
		flags: slices.Concat(targetFlags, renderFlags, []*flag{revisionFlag, diffFromFlag, diffToFlag, showValuesFlag, exitCodeFlag}, groupFlags, previewFlags),
		run:   runDiff,
	}
}

// diffResult is the part of a preview that diff shows.
type diffResult struct {
	Changed   bool                `json:"changed"`
	Services  []inspect.Diff      `json:"services"`
	Schedules []inspect.Scheduled `json:"schedules"`
	// Warnings holds all of the run's.
	Warnings []string `json:"warnings,omitempty"`
}

func runDiff(ctx context.Context, in *invocation) error {
	result := &diffResult{Services: []inspect.Diff{}, Schedules: []inspect.Scheduled{}}
	compare := result.comparePlan
	if in.comparesReleases() {
		compare = result.compareReleases
	}
	if err := compare(ctx, in); err != nil {
		return err
	}
	failure := result.complete(in)
	err := cmp.Or(result.print(in, failure != nil), failure)
	if err == nil && result.Changed && in.on(exitCodeFlag) {
		return exitCode(exitDiffers)
	}
	return err
}

func (d *diffResult) comparePlan(ctx context.Context, in *invocation) error {
	services, err := in.servicesOrNone()
	if err != nil {
		return err
	}
	set := deploy.Set{Schedules: in.schedules()}
	for _, s := range services {
		request := deploy.Request{Target: in.target(s), Revision: s.Revision}
		if s.Revision == "" {
			if err := checkSource(in, s); err != nil {
				return err
			}
			request.Render = renderer{in: in, service: s}.render
		}
		set.Services = append(set.Services, request)
	}
	deployer, err := in.deployer(ctx)
	if err != nil {
		return withTemplateErrors(ctx, in, err)
	}
	p := newPreview(in, deployer.PlanFor(ctx, deploy.ForDiff, set))
	if len(p.plan.Findings) > 0 { // the set itself is unusable
		return errors.Join(p.plan.Refusal.Errors...)
	}
	for _, plan := range p.plan.Services {
		d.Services = append(d.Services, inspect.DiffOf(plan))
	}
	d.Schedules = p.scheduled
	return p.unrendered()
}

// complete masks the changes, and logs the warnings and errors. It gives an exit code if there is an error.
func (d *diffResult) complete(in *invocation) error {
	hide := in.log.HideChanges
	if in.on(showValuesFlag) {
		hide = func(changes []taskdef.Change) []taskdef.Change { return append([]taskdef.Change{}, changes...) }
	}
	in.log.KeepNames(d)
	own := slices.Clone(d.Services)
	for i, diff := range own {
		d.Services[i].Changes, d.Services[i].Warnings = hide(diff.Changes), withLogged(in, diff.Service, diff.Warnings)
		d.Changed = d.Changed || len(diff.Changes) > 0
	}
	for i, one := range d.Schedules {
		d.Schedules[i].Changes, d.Schedules[i].Findings = hide(one.Changes), nil
		d.Changed = d.Changed || len(one.Changes) > 0
	}
	failure := cmp.Or(logAnswers(in, own), logScheduled(in, d.Schedules))
	d.Warnings = loggedWarnings(in, "")
	return failure
}

func (d *diffResult) print(in *invocation, failed bool) error {
	switch {
	case wantsMarkdown(in):
		return d.printMarkdown(in, failed)
	case in.wantsJSON() && in.on(showValuesFlag):
		data, err := report.JSON(d)
		return cmp.Or(err, in.write(string(data)))
	case in.wantsJSON():
		return in.printJSON(d)
	}
	var out strings.Builder
	for _, diff := range d.Services {
		out.WriteString(changesText(in, diffPart(diff)))
		if len(diff.ChangedSecrets) > 0 {
			out.WriteString(in.env.style().Fit(in.log.Clean(preflight.DescribeChanged(diff.ChangedSecrets, diff.Against) + "\n")))
		}
	}
	for _, one := range d.Schedules {
		out.WriteString(changesText(in, schedulePart(one)))
	}
	return in.write(out.String())
}

func (d *diffResult) printMarkdown(in *invocation, failed bool) error {
	var parts []report.Part
	add := func(part report.Part, failure string) {
		part.Warnings = distinct(append([]string{failure}, part.Warnings...))
		parts = append(parts, part)
	}
	for _, diff := range d.Services {
		add(diffPart(diff), diff.Error)
	}
	for _, one := range d.Schedules {
		add(schedulePart(one), one.Error)
	}
	verdict := "no change"
	if failed {
		verdict = "not all could be compared"
	} else if d.Changed {
		verdict = "there are changes"
	}
	return printMarkdown(in, verdict, report.Part{}, parts)
}

// comparesReleases reports whether diff has two releases to compare, and so renders nothing.
func (in *invocation) comparesReleases() bool {
	return slices.Contains(in.command.flags, diffFromFlag) && in.text(diffFromFlag)+in.text(diffToFlag) != ""
}

func (d *diffResult) compareReleases(ctx context.Context, in *invocation) error {
	for _, f := range append([]*flag{revisionFlag}, renderFlags...) {
		if g := in.given[f.name]; len(g.values) > 0 && g.source != f.variable() {
			return invalid.Errorf("--from and --to compare registered revisions, so they exclude %s", g.source)
		}
	}
	services, err := in.services()
	if err != nil {
		return err
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return err
	}
	d.Services = inspect.Each(services, func(s config.ServiceSettings) inspect.Diff {
		return inspector.Between(ctx, in.target(s), in.text(diffFromFlag), in.text(diffToFlag))
	})
	return nil
}
