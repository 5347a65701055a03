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
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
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
			"that ended, and why. It marks what serves, and where rollback would go. It only reads.",
		examples: []string{"ecsdeploy history --cluster shop --service web"},
		flags:    slices.Concat(targetFlags, groupFlags, commonFlags),
		run:      runHistory,
	}
}

func runHistory(ctx context.Context, in *invocation) error {
	services, err := in.services()
	if err != nil {
		return err
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return err
	}
	all := inspect.Each(services, func(s config.Service) inspect.History { return inspector.History(ctx, in.target(s)) })
	failure := logAnswers(in, all)
	return cmp.Or(in.print(map[string]any{"services": all}, func(w io.Writer) { writeEach(w, all, in.writeHistory) }), failure)
}

func (in *invocation) writeHistory(w io.Writer, h inspect.History) {
	way := "rollback would go to " + taskdef.Name(h.Rollback.To)
	if h.Rollback.Refused {
		way = "rollback would be refused: " + report.Escape(h.Rollback.Reason)
	} else if h.Rollback.To == "" {
		way = "rollback would change nothing: " + report.Escape(h.Rollback.Reason)
	}
	fmt.Fprintln(w, h.Name()+": "+way)
	rows := pageTable{style: in.env.style(), optional: []string{"TIME", "IMAGE", "COMMIT", "BY", "BUILD"}, beforeNote: ": "}
	rows.row("", "", "TIME", "REVISION", "IMAGE", "COMMIT", "BUILD", "BY", "ENDING")
	for _, release := range h.Releases {
		image, commit := shortImage(release.AppImage), shortCommit(release.Commit)
		in.log.Keep(image, commit)
		rows.row(release.Reason, marksOf(release, h.Rollback), timestamp(release.Time), cmp.Or(taskdef.Name(release.Revision), "?"),
			cmp.Or(image, "?"), cmp.Or(commit, "-"),
			cmp.Or(buildNumber(release.Build), "-"), cmp.Or(awsapi.CallerName(release.By), "-"), endingOf(release))
	}
	rows.writeTo(w)
}

func marksOf(release inspect.Release, way inspect.WayBack) string {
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

// buildNumber gives the end of a link to a GitHub Actions run or a Jenkins build.
func buildNumber(link string) string {
	if link == "" {
		return ""
	}
	return path.Base(link)
}

func endingOf(release inspect.Release) string {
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
