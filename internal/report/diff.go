package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// HideChanges masks both sides of each change that holds a secret, since the other side is most
// likely its former value. Of any other URL it masks the password. It never returns nil.
func (s *Secrets) HideChanges(changes []taskdef.Change) []taskdef.Change {
	hidden := append([]taskdef.Change{}, changes...)
	for i, change := range hidden {
		if strings.HasSuffix(change.Path, "].image") {
			s.Keep(change.From, change.To)
			continue
		}
		from, to := s.Hide(change.From), s.Hide(change.To)
		if name := change.Setting(); s.isSecret(name, change.From) || s.isSecret(name, change.To) {
			from, to = masked, masked
		}
		if change.Kind != taskdef.Added {
			hidden[i].From = from
		}
		if change.Kind != taskdef.Removed {
			hidden[i].To = to
		}
	}
	return hidden
}

// isSecret judges one side of a change. name is that of a variable, an option or a label, if it is one.
func (s *Secrets) isSecret(name, value string) bool {
	if name == "" {
		return len(s.valuesIn(value, shortestMasked)) > 0
	}
	return len(s.valuesIn(value, 1)) > 0 || namesSecret(name, value)
}

// namesSecret leaves out a URL's password, which is masked alone.
func namesSecret(name, value string) bool {
	return vars.IsSecret(name, strings.ReplaceAll(value, "://", ""))
}

// Diff returns changes as escaped lines that begin with - and +. It masks nothing: HideChanges does.
func Diff(changes []taskdef.Change, coloured bool) string {
	var out strings.Builder
	line := func(tint colour, sign, path, value string) {
		if value == "" || value != strings.TrimSpace(value) || slices.ContainsFunc([]rune(value), isControl) {
			value = strconv.Quote(value)
		}
		out.WriteString(tint.paint(Escape(sign+" "+path+": "+value), coloured) + "\n")
	}
	for _, change := range changes {
		if change.Kind != taskdef.Added {
			line(red, "-", change.Path, change.From)
		}
		if change.Kind != taskdef.Removed {
			line(green, "+", change.Path, change.To)
		}
	}
	return out.String()
}
