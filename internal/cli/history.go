package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

func historyCommand() *command {
	return &command{
		name:    "history",
		summary: "list the releases, and how each ended",
		details: "It lists the last 40 deployments, newest first and whichever tool made them: who released what, how\n" +
			"that ended, and why. It marks what serves, and where rollback would go. For several services, or a\n" +
			"cluster alone, a fleet's release is one row. It only reads.",
		examples: []string{"ecsdeploy history --cluster shop --service web", "ecsdeploy history --cluster shop --service web --replay", "ecsdeploy history --cluster shop"},
		flags:    slices.Concat(targetFlags, []*flag{allFlag, replayFlag}, groupFlags, commonFlags),
		run:      runHistory,
	}
}

func runHistory(ctx context.Context, in *invocation) error {
	if in.config.OnlySchedules() && !in.on(allFlag) {
		_, err := in.services()
		return err
	}
	v, err := newViewer(ctx, in)
	if err != nil {
		return err
	}
	read := v.inspector.History
	if in.on(replayFlag) {
		read = v.inspector.Replay
	}
	all := inspect.Each(v.targets, func(target deploy.Target) inspect.History { return read(ctx, target) })
	failure := logAnswers(in, all)
	for i := range all {
		v.addConfigWarnings(&all[i].Warnings)
	}
	result, timeline := map[string]any{"services": all}, inspect.Timeline(all)
	several := v.cluster != "" || len(all) > 1
	if several {
		result["releases"] = timeline
	}
	return cmp.Or(in.print(result, func(w io.Writer) {
		switch {
		case len(all) == 0:
			v.writeEmptyCluster(w)
		case in.on(replayFlag):
			writeEach(w, all, v.writeReplay)
		case !several:
			writeEach(w, all, v.writeHistory)
		default:
			for _, h := range all {
				if h.Error == "" && v.cluster == "" {
					writeWayBack(w, h)
				}
			}
			v.writeTimeline(w, timeline)
		}
	}), failure)
}

func writeWayBack(w io.Writer, h inspect.History) {
	way := "rollback would go to " + taskdef.Name(h.Rollback.To)
	if h.Rollback.Refused {
		way = "rollback would be refused: " + report.Escape(h.Rollback.Reason)
	} else if h.Rollback.To == "" {
		way = "rollback would change nothing: " + report.Escape(h.Rollback.Reason)
	}
	fmt.Fprintln(w, h.Name()+": "+way)
}

func (v *viewer) writeHistory(w io.Writer, h inspect.History) {
	writeWayBack(w, h)
	rows := pageTable{style: v.env.style(), optional: []string{"TIME", "IMAGE", "COMMIT", "BY", "BUILD"}, beforeNote: ": "}
	rows.row("", "", "TIME", "REVISION", "IMAGE", "COMMIT", "BUILD", "BY", "ENDING")
	for _, release := range h.Releases {
		image, commit := shortImage(release.AppImage), shortCommit(release.Commit)
		v.log.Keep(image, commit)
		rows.row(release.Reason, marksOf(release, h.Rollback), timestamp(release.Time), cmp.Or(taskdef.Name(release.Revision), "?"),
			cmp.Or(image, "?"), cmp.Or(commit, "-"),
			cmp.Or(buildNumber(release.Build), "-"), whoCell(rows.style, release.By, release.Person), endingOf(release))
	}
	rows.writeTo(w)
}

func marksOf(release inspect.HistoryRow, way inspect.WayBack) string {
	var marks []string
	if release.Serving {
		marks = append(marks, "serving")
	}
	if release.RollbackTarget && way.To != "" {
		marks = append(marks, "rollback")
	} else if release.RollbackTarget {
		marks = append(marks, "--again")
	}
	return strings.Join(marks, ", ")
}

// buildNumber gives the end of a link to a GitHub Actions run or a Jenkins build, and the attempt of a rerun.
func buildNumber(link string) string {
	if link == "" {
		return ""
	}
	if run, attempt, rerun := strings.Cut(link, "/attempts/"); rerun {
		return path.Base(run) + "/" + path.Base(attempt)
	}
	return path.Base(link)
}

func endingOf(release inspect.HistoryRow) string {
	text := string(release.Ending)
	switch {
	case release.Outcome == deploy.Reverted && release.Kind == inspect.KindRelease:
		text = "reverted"
	case release.Kind != inspect.KindRelease:
		text = release.Kind + ", " + text
	case release.Outcome == deploy.NeedsAttention && release.Ending == history.Served:
		text = "failed, and served"
	case release.Undone:
		text += ", then undone"
	}
	if release.CopyOf != "" {
		text += ", as a copy of " + release.CopyOf
	}
	return text
}
