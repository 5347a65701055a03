package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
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
		flags: slices.Concat(targetFlags, renderFlags, []*flag{revisionFlag, diffFromFlag, diffToFlag, showValuesFlag, exitCodeFlag}, groupFlags, commonFlags),
		run:   runDiff,
	}
}

func runDiff(ctx context.Context, in *invocation) error {
	if in.comparesReleases() {
		diffs, err := in.diffReleases(ctx)
		if err != nil {
			return err
		}
		return in.printDiffs(diffs, []inspect.Scheduled{}, nil)
	}
	candidates, inspector, err := in.candidates(ctx)
	if err != nil {
		return err
	}
	diffs := inspect.Each(candidates, func(c candidate) inspect.Diff { return inspector.Diff(ctx, in.target(c.Service), c.definition) })
	scheduled, unread := in.askOfSchedules(func(entry schedule.Entry) []inspect.Scheduled {
		return inspector.ScheduleDiff(ctx, entry, holderOf(entry, candidates))
	})
	return in.printDiffs(diffs, scheduled, unread)
}

func (in *invocation) printDiffs(diffs []inspect.Diff, scheduled []inspect.Scheduled, failure error) (err error) {
	hide, encode := in.log.HideChanges, in.log.JSON
	if in.on(showValuesFlag) {
		hide, encode = func(changes []taskdef.Change) []taskdef.Change { return append([]taskdef.Change{}, changes...) }, report.JSON
	}
	in.log.KeepNames([]any{diffs, scheduled})
	earlier := inspect.Each(diffs, func(diff inspect.Diff) []string { return loggedWarnings(in, diff.Service) })
	failure = cmp.Or(logAnswers(in, diffs), failure)
	var differs bool
	for i := range diffs {
		diffs[i].Changes, diffs[i].Warnings = hide(diffs[i].Changes), distinct(append(earlier[i], diffs[i].Warnings...))
		differs = differs || len(diffs[i].Changes) > 0
	}
	for i := range scheduled {
		scheduled[i].Changes = hide(scheduled[i].Changes)
		differs = differs || len(scheduled[i].Changes) > 0
	}
	if in.wantsJSON() {
		data, unfit := encode(map[string]any{"changed": differs, "services": diffs, "schedules": scheduled})
		err = cmp.Or(unfit, in.write(string(data)))
	} else {
		err = in.write(in.diffText(diffs, scheduled))
	}
	if err = cmp.Or(err, failure); err == nil && differs && in.on(exitCodeFlag) {
		return exitCode(exitDiffers)
	}
	return err
}

// comparesReleases reports whether diff has two releases to compare, and so renders nothing.
func (in *invocation) comparesReleases() bool {
	return slices.Contains(in.command.flags, diffFromFlag) && in.text(diffFromFlag)+in.text(diffToFlag) != ""
}

func (in *invocation) diffReleases(ctx context.Context) ([]inspect.Diff, error) {
	for _, f := range append([]*flag{revisionFlag}, renderFlags...) {
		if g := in.given[f.name]; len(g.values) > 0 && g.source != f.variable() {
			return nil, invalid.Errorf("--from and --to compare registered revisions, so they exclude %s", g.source)
		}
	}
	services, err := in.services()
	if err != nil {
		return nil, err
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return nil, err
	}
	return inspect.Each(services, func(s config.Service) inspect.Diff {
		return inspector.Between(ctx, in.target(s), in.text(diffFromFlag), in.text(diffToFlag))
	}), nil
}

func (in *invocation) diffText(diffs []inspect.Diff, scheduled []inspect.Scheduled) string {
	var out strings.Builder
	write := func(name, against string, changes []taskdef.Change) {
		count := counted(len(changes), "change")
		if len(changes) == 0 {
			count = "no change"
		}
		out.WriteString(in.log.Clean(fmt.Sprintf("%s: %s from %s\n", name, count, against)))
		out.WriteString(report.Diff(changes, in.env.coloured(in.env.Terminal.Stdout)))
	}
	for _, diff := range diffs {
		switch {
		case diff.Error != "":
		case diff.To != "":
			write(diff.Name(), taskdef.Name(diff.Against)+" to "+taskdef.Name(diff.To), diff.Changes)
		default:
			write(diff.Name(), whichServes(diff.Against, diff.Serving != ""), diff.Changes)
		}
		if len(diff.ChangedSecrets) > 0 {
			out.WriteString(in.env.style().Fit(in.log.Clean(preflight.DescribeChanged(diff.ChangedSecrets, diff.Serving) + "\n")))
		}
	}
	for _, one := range scheduled {
		if one.Error == "" {
			write(one.String(), taskdef.Name(one.Serving)+", which it runs", one.Changes)
		}
	}
	return out.String()
}

func whichServes(revision string, serves bool) string {
	if serves {
		return taskdef.Name(revision) + ", which serves"
	}
	return taskdef.Name(revision) + ", which has not served yet"
}
