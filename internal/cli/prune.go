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
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/prune"
)

var (
	keepFlag = &flag{name: "keep", value: "N", usage: "how many of the newest revisions stay, besides those that are needed"}
	yesFlag  = &flag{name: "yes", typedOnly: true, usage: "deregister without asking"}

	ignoreSchedulesFlag = &flag{name: "ignore-schedules", typedOnly: true, usage: "go on although rules and schedules cannot be read"}
)

func pruneCommand() *command {
	return &command{
		name:    "prune",
		summary: "deregister old revisions that ecsdeploy registered",
		details: "It takes only revisions that ecsdeploy registered for this service, and never one that a service or\n" +
			"task in the cluster uses, that a rule or schedule names, or that rollback would return to. It cannot\n" +
			"see the services of other clusters. It needs --yes, or a person's confirmation at a terminal.",
		examples: []string{"ecsdeploy prune --cluster shop --service web --keep 10 --dry-run", "ecsdeploy prune --cluster shop --service web --keep 10 --yes"},
		flags:    slices.Concat(targetFlags, []*flag{keepFlag, yesFlag, ignoreSchedulesFlag, dryRunFlag}, groupFlags, commonFlags),
		run:      runPrune,
	}
}

// pruner shows what prune will do, and what it has done.
type pruner struct {
	in    *invocation
	plans []*prune.Plan
}

func runPrune(ctx context.Context, in *invocation) error {
	services, err := in.servicesOrNone()
	if err != nil {
		return err
	}
	if in.config.Keep == nil {
		return invalid.Errorf("say how many revisions stay with --keep N, or with keep: in %s", in.configName())
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return err
	}
	targets := make([]deploy.Target, len(services))
	for i, s := range services {
		targets[i] = in.target(s)
	}
	plans, err := prune.Choose(ctx, inspector, targets, scheduleEntries(in, true), prune.Options{Keep: *in.config.Keep, IgnoreSchedules: in.on(ignoreSchedulesFlag)})
	if err != nil {
		return err
	}
	p, doomed := &pruner{in: in, plans: plans}, prune.Agree(plans)
	if err := p.list(); err != nil {
		return err
	}

	gone := []string{}
	switch {
	case doomed == 0 || in.config.DryRun:
	case in.on(yesFlag) || in.confirm(ctx, "Deregister "+counted(doomed, "revision")+"? It cannot be undone."):
		err = prune.Apply(ctx, plans, func(arn string) {
			gone = append(gone, arn)
			in.log.Line("deregistered", taskdef.Name(arn))
		})
	case in.env.Terminal.Stdin:
		err = errors.New("not confirmed, so nothing was deregistered")
	default:
		err = invalid.Errorf("nothing was deregistered: pass --yes, since there is no terminal to confirm at")
	}
	return cmp.Or(err, p.print(gone, err))
}

// list shows the plans before anything is asked or done. Beside JSON, that is progress.
func (p *pruner) list() error {
	_ = logAnswers(p.in, p.plans) // a plan has only warnings
	p.in.log.KeepNames(p.plans)
	var out strings.Builder
	for _, plan := range p.plans {
		fmt.Fprintf(&out, "%s: %d of %s to deregister; %d in the same families that ecsdeploy did not register for it are left alone\n",
			plan.Name(), plan.Doomed(), counted(len(plan.Revisions), "revision"), plan.Others)
		var rows table
		for _, r := range plan.Revisions {
			fate := "deregister"
			if r.Kept != "" {
				fate = "keep: " + r.Kept
			}
			rows.row("", taskdef.Name(r.ARN), timestamp(r.Registered), r.AppImage, fate)
		}
		rows.writeTo(&out)
	}
	defer p.in.log.Note("Step Functions and the services of other clusters cannot be seen, and one that names a deregistered revision can no longer start it")
	if p.in.wantsJSON() {
		p.in.log.Plain(out.String())
		return nil
	}
	return p.in.write(p.in.env.style().Fit(p.in.log.Clean(out.String())))
}

func (p *pruner) print(gone []string, failure error) error {
	in := p.in
	result := struct {
		Deregistered []string      `json:"deregistered"`
		DryRun       bool          `json:"dryRun"`
		Error        string        `json:"error,omitempty"`
		Services     []*prune.Plan `json:"services"`
	}{Deregistered: gone, DryRun: in.config.DryRun, Services: p.plans}
	if failure != nil {
		result.Error = awsapi.Explain(failure)
	}
	return in.print(result, func(w io.Writer) {
		if len(gone) > 0 {
			fmt.Fprintf(w, "Deregistered %s.\n", counted(len(gone), "revision"))
		}
	})
}
