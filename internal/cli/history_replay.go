package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/replay"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

var replayFlag = &flag{name: "replay", typedOnly: true, usage: "add what the checks on errors and latency would have said of each release"}

// shownTrials is how many of the latest failed trials the text names. The JSON has all.
const shownTrials = 5

func (v *viewer) writeReplay(w io.Writer, h inspect.History) {
	fmt.Fprintln(w, h.Name()+": what the checks on errors and latency would have done")
	rows := pageTable{style: v.env.style(), optional: []string{"TIME", "IMAGE"}, beforeNote: ": "}
	rows.row("", "TIME", "REVISION", "IMAGE", "ENDING", "REPLAY")
	labels := map[verdict.CheckStatus]string{
		verdict.CheckPassed: "pass", verdict.CheckFailed: "revert", verdict.CheckWarned: "warn", verdict.CheckNotJudged: "not judged",
	}
	for _, release := range h.Releases {
		checks, image := report.CheckResults(release.Checks), shortImage(release.AppImage)
		worst := replay.Worst(checks)
		if v.log.Keep(image); worst.Status == verdict.CheckPassed {
			worst.Detail = verdict.Checked(checks)
		}
		rows.row(worst.Detail, timestamp(release.Time), cmp.Or(taskdef.Name(release.Revision), "?"), cmp.Or(image, "?"), endingOf(release), labels[worst.Status])
	}
	rows.writeTo(w)

	if h.Trials.Judged == 0 {
		fmt.Fprintf(w, "\nThe checks could not be tried when nothing was released: %s.\n", h.Trials.Reason)
		return
	}
	fmt.Fprintf(w, "\nWhen nothing was released, the checks would have fired in %d of %s, one every %.0f minutes.\n",
		len(h.Trials.Failed), counted(h.Trials.Judged, "trial"), replay.TrialInterval.Minutes())
	var failed table
	for _, trial := range traffic.Last(h.Trials.Failed, shownTrials) {
		failed.row("", timestamp(trial.Time), trial.Detail)
	}
	failed.writeTo(w)
}
