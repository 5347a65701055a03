package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// namesWidth is the most that a row's services take of a terminal.
const namesWidth = 24

// writeTimeline stops where the history of a single service does, since older rows would have gaps.
func (v *viewer) writeTimeline(w io.Writer, timeline []inspect.JointRelease) {
	rows := pageTable{style: v.env.style(), optional: []string{"TIME", "COMMIT", "BY", "IMAGE", "BUILD"}, beforeNote: ": "}
	rows.row("", "TIME", "SERVICES", "IMAGE", "COMMIT", "BUILD", "BY", "ENDING")
	for _, joint := range timeline[:min(len(timeline), records.All)] {
		image := agreed(joint, func(p inspect.Part) string { return shortImage(p.AppImage) })
		commit := agreed(joint, func(p inspect.Part) string { return shortCommit(p.Commit) })
		v.log.Keep(image, commit)
		ending, note := jointEnding(joint)
		rows.row(note, timestamp(joint.Time), v.namesIn(joint), image, commit,
			agreed(joint, func(p inspect.Part) string { return buildNumber(p.Build) }),
			agreed(joint, func(p inspect.Part) string { return whoCell(rows.style, p.By, p.Person) }), ending)
	}
	rows.writeTo(w)
}

func valuesOf(joint inspect.JointRelease, value func(inspect.Part) string) (values []string) {
	for _, part := range joint.Parts {
		values = append(values, value(part))
	}
	return distinct(values)
}

// agreed gives the value that a release's services have in common.
func agreed(joint inspect.JointRelease, value func(inspect.Part) string) string {
	values := valuesOf(joint, value)
	if len(values) > 1 {
		return "several"
	}
	return cmp.Or(append(values, "-")...)
}

func (v *viewer) namesIn(joint inspect.JointRelease) string {
	names := valuesOf(joint, func(p inspect.Part) string { return p.Service })
	if all := strings.Join(names, ", "); v.env.style().Width == 0 || len(all) <= namesWidth || len(names) == 1 {
		return all
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}

// jointEnding notes which service ended how, if they differ, and then why.
func jointEnding(joint inspect.JointRelease) (ending, note string) {
	ended := func(p inspect.Part) string { return endingOf(p.HistoryRow) }
	endings, notes := valuesOf(joint, ended), valuesOf(joint, func(p inspect.Part) string { return p.Reason })
	if len(endings) == 1 {
		return endings[0], strings.Join(notes, "; ")
	}
	for i, ending := range endings {
		alike := inspect.JointRelease{Parts: slices.DeleteFunc(slices.Clone(joint.Parts), func(p inspect.Part) bool { return ended(p) != ending })}
		endings[i] = strings.Join(valuesOf(alike, func(p inspect.Part) string { return p.Service }), ", ") + " " + ending
	}
	return "mixed", strings.Join(append(endings, notes...), "; ")
}
