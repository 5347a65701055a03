package traffic

import (
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// Confirm holds a pass against the last release that had a verdict too, since an old release with none may be just as
// bad. That comparison never fails the new release, which may be a fix.
func (r Timeline) Confirm(found Finding, rule func(Timeline) Finding) Finding {
	if found.Outcome != Passed || r.Unconfirmed.IsZero() {
		return found
	}
	switch strict := rule(r.withoutUnconfirmed()); strict.Outcome {
	case Undecided:
		return Finding{Text: strict.Text}
	case Failed, Doubtful:
		return Finding{Outcome: Doubtful, Text: "the old release's checks never finished, and compared with the release before it, " + strict.Text}
	}
	return found
}

// withoutUnconfirmed makes the last release that had a verdict the old one.
func (r Timeline) withoutUnconfirmed() Timeline {
	if !r.Unconfirmed.IsZero() {
		r.Others = append(slices.Clone(r.Others), rollout.Period{From: r.Unconfirmed})
		slices.SortStableFunc(r.Others, func(a, b rollout.Period) int { return a.From.Compare(b.From) })
	}
	return r
}
