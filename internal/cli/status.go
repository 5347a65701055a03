package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

const unreadNote = "cannot be read"

func statusCommand() *command {
	return &command{
		name:    "status",
		summary: "show what serves and what is in flight",
		details: "It charts the last hour's errors and latency. For a service that is sick, whoever deployed it, it\n" +
			"gives the cause, the container's log and the likely fix. With a cluster alone it lists that\n" +
			"cluster's services. It only reads, and exits with 0 whatever state it finds.",
		examples: []string{"ecsdeploy status --cluster shop --service web", "ecsdeploy status --cluster shop", "ecsdeploy status --all-envs"},
		flags:    slices.Concat(targetFlags, []*flag{allFlag, allEnvsFlag}, groupFlags, commonFlags),
		run:      runStatus,
	}
}

func runStatus(ctx context.Context, in *invocation) error {
	if in.on(allEnvsFlag) {
		return compareEnvironments(ctx, in)
	}
	v, err := newViewer(ctx, in)
	if err != nil {
		return err
	}
	all := inspect.Each(v.targets, func(target deploy.Target) inspect.Status { return v.inspector.Status(ctx, target) })
	failure := logAnswers(in, all)
	for i := range all {
		v.addConfigWarnings(&all[i].Warnings)
	}
	if v.cluster != "" {
		return cmp.Or(in.print(map[string]any{"services": all}, func(w io.Writer) { v.writeCluster(w, all) }), failure)
	}
	scheduled, unread := in.askOfSchedules(func(entry schedule.Entry) []inspect.Scheduled { return v.inspector.ScheduleStatus(ctx, entry) })
	for i := range scheduled {
		if len(all) == 0 {
			v.addConfigWarnings(&scheduled[i].Warnings)
		}
	}
	return cmp.Or(in.print(map[string]any{"services": all, "schedules": scheduled}, func(w io.Writer) {
		writeEach(w, all, writeStatus)
		writeSchedules(w, scheduled)
	}), failure, unread)
}

func writeStatus(w io.Writer, s inspect.Status) {
	fmt.Fprintf(w, "%s: %s, %s\n", s.Name(), s.State, s.Strategy)
	var lines table
	if s.Hold != nil {
		lines.row("", "held", s.Hold.String())
	}
	switch {
	case s.Serving != "" && !slices.ContainsFunc(s.Shares, func(share inspect.Share) bool { return share.Revision == s.Serving && share.Running > 0 }):
		lines.row("", "last served", describeRevision(s.Serving, s.Content)+"; none of its tasks runs")
	case s.Serving != "":
		lines.row("", "serving", describeRevision(s.Serving, s.Content))
	case s.State != inspect.Unknown:
		lines.row("", "serving", "nothing: no revision has served yet")
	}
	if s.By != "" || s.Person != "" {
		lines.row("", "by", store.Who(s.By, s.Person))
	}
	if s.Build != "" {
		lines.row("", "build", s.Build)
	}
	if s.Foreign {
		lines.row("", "not ours", taskdef.Name(s.Serving)+" lacks ecsdeploy's tags: Terraform, CDK or another tool put it there, unless tags are denied")
	}
	if flight := s.InFlight; flight != nil {
		lines.row("", "in flight", fmt.Sprintf("%s, %s: %s", flight.ID, flight.State, describeRevision(flight.Revision, flight.Content)))
	}
	lines.row("", "tasks", fmt.Sprintf("%d desired, %s", s.Desired, describeCounts(s.Running, s.Pending)))
	for _, share := range s.Shares {
		text := taskdef.Name(share.Revision) + ": " + describeCounts(share.Running, share.Pending)
		if share.Traffic != nil {
			text += fmt.Sprintf(", %.4g%% of traffic", *share.Traffic)
		}
		if len(s.Shares) > 1 || s.Serving != share.Revision {
			lines.row("", "", text)
		}
	}
	for _, dead := range s.DeadContainers {
		lines.row("", "dead", dead)
	}
	if s.Apart != nil {
		lines.row("", "come apart", describeApart(s.Apart))
		lines.row("", "", "to take the rest back: "+s.Apart.Command)
	}
	addCharts(&lines, s.Traffic)
	addDiagnosis(&lines, s.Diagnosis)
	if s.InFlight != nil && s.InFlight.Command != "" {
		lines.row("", "next", s.InFlight.Command)
	}
	lines.writeTo(w)
}

func describeApart(apart *inspect.Apart) string {
	return fmt.Sprintf("one release serves in %s, and no longer in %s", strings.Join(apart.Ahead, ", "), strings.Join(apart.Behind, ", "))
}

func addDiagnosis(lines *table, d *inspect.Diagnosis) {
	if d == nil {
		return
	}
	cause := taskdef.Name(d.Revision) + ": " + d.Cause
	if d.FailedTasks > 0 {
		cause += " (" + counted(d.FailedTasks, "failed task") + ")"
	}
	lines.row("", "cause", cause)
	for _, line := range d.Log {
		lines.row("", "log of "+d.Container, "| "+line)
	}
	if d.LogNote != "" {
		lines.row("", "log", d.LogNote)
	}
	if d.Fix != "" {
		lines.row("", "likely fix", d.Fix)
	}
}

func describeRevision(arn string, content inspect.Content) string {
	parts := []string{cmp.Or(taskdef.Name(arn), "a revision that cannot be read")}
	for _, fact := range [][2]string{{"a copy of", content.CopyOf}, {"image", content.AppImage}, {"commit", shortCommit(content.Commit)}} {
		if fact[1] != "" {
			parts = append(parts, fact[0]+" "+fact[1])
		}
	}
	if !content.Registered.IsZero() {
		parts = append(parts, "registered "+timestamp(content.Registered))
	}
	return strings.Join(parts, ", ")
}

func describeCounts(running, pending int) string {
	if pending == 0 {
		return fmt.Sprintf("%d running", running)
	}
	return fmt.Sprintf("%d running, %d pending", running, pending)
}

// shortCommit shortens only what can be nothing but a hash.
func shortCommit(commit string) string {
	if len(commit) >= 40 && strings.Trim(commit, "0123456789abcdef") == "" {
		return commit[:12]
	}
	return commit
}

func (v *viewer) writeCluster(w io.Writer, all []inspect.Status) {
	if len(all) == 0 {
		v.writeEmptyCluster(w)
		return
	}
	rows := pageTable{style: v.env.style(), optional: []string{"TASKS", "IMAGE", "STRATEGY"}}
	rows.row("NOTE", "SERVICE", "STATE", "TASKS", "SERVING", "IMAGE", "STRATEGY", "")
	for _, s := range all {
		image, notes := shortImage(s.AppImage), notesOn(s)
		if v.log.Keep(image); s.Foreign {
			notes = append(notes, "not registered by ecsdeploy")
		}
		rows.row(strings.Join(notes, "; "), s.Service, string(s.State), fmt.Sprintf("%d/%d", s.Running, s.Desired),
			cmp.Or(taskdef.Name(s.Serving), "-"), cmp.Or(image, "-"), cmp.Or(s.Strategy, "-"), "")
	}
	rows.writeTo(w)
}

func (v *viewer) writeEmptyCluster(w io.Writer) {
	fmt.Fprintf(w, "Cluster %s has no services.\n", awsapi.ShortName(v.cluster))
}

func notesOn(s inspect.Status) (notes []string) {
	if s.Error != "" {
		notes = append(notes, unreadNote)
	}
	if s.Hold != nil {
		notes = append(notes, "held "+s.Hold.String())
	}
	if s.InFlight != nil && s.InFlight.Revision != s.Serving && s.InFlight.Revision != "" {
		notes = append(notes, "in flight: "+taskdef.Name(s.InFlight.Revision))
	}
	if s.Diagnosis != nil {
		notes = append(notes, s.Diagnosis.Cause)
	}
	notes = append(notes, s.DeadContainers...)
	if s.Apart != nil {
		notes = append(notes, "its release has come apart")
	}
	return notes
}
