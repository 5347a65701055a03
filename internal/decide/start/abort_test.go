package start

import (
	"fmt"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

func TestAbortDecides(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
	with := func(f *rollout.InFlight, judgement history.Judgement, age time.Duration) history.History {
		last := history.Entry{Record: history.Record{ID: "d-2", Revision: "web:2", Ending: history.Served, Time: now.Add(-age)}, Judgement: judgement}
		if f != nil {
			if f.ID = "d-2"; !f.Moved {
				last.Ending = history.InFlight
			}
		}
		return history.History{Now: now, InFlight: f, Entries: []history.Entry{{Record: history.Record{Revision: "web:1", Ending: history.Served}}, last}}
	}
	rolling, draining := with(&rollout.InFlight{}, history.Passed, 0), with(&rollout.InFlight{Drained: true}, history.Passed, 0)
	baking, finished := with(&rollout.InFlight{Moved: true}, history.Passed, 0), with(nil, history.Passed, 0)
	ours := Abort{ThisBuild: true, Starter: ThisBuild}
	for name, c := range map[string]struct {
		Abort
		Finding
		history.History
		checking bool
		want     Undoing
	}{
		"a rollout":                      {Abort{}, InFlight, rolling, false, UndoInFlight},
		"a bake after the verdict":       {Abort{}, InFlight, baking, false, LeavePassed},
		"unless it is named":             {Abort{Named: true}, InFlight, baking, false, UndoInFlight},
		"or its health is not known":     {Abort{}, InFlight, baking, true, UndoInFlight},
		"or its checks have not ended":   {Abort{}, InFlight, with(&rollout.InFlight{Moved: true}, history.Unjudged, 0), false, UndoInFlight},
		"or it is paused":                {Abort{}, InFlight, with(&rollout.InFlight{Moved: true, Paused: true}, history.Passed, 0), false, UndoInFlight},
		"or a sibling is in flight":      {Abort{Unfinished: true}, Served, finished, false, UndoFinished},
		"a drain may have passed":        {Abort{}, InFlight, draining, false, LeavePassed},
		"but this build waits for it":    {ours, InFlight, draining, false, UndoInFlight},
		"unless it does not":             {Abort{ThisBuild: true, Starter: ThisBuild, Until: "serving"}, InFlight, draining, false, LeavePassed},
		"a finished release":             {Abort{}, Served, finished, false, LeavePassed},
		"that was never judged":          {Abort{}, Served, with(nil, history.Unjudged, time.Minute), false, UndoFinished},
		"hours ago":                      {Abort{}, Served, with(nil, history.Unjudged, 2*time.Hour), false, LeavePassed},
		"another build's rollout":        {Abort{ThisBuild: true, Starter: OtherBuild}, InFlight, rolling, false, NotOfThisBuild},
		"a rollout that names no build":  {Abort{ThisBuild: true}, InFlight, rolling, false, StarterUnknown},
		"this build's, being reverted":   {ours, BeingReverted, rolling, false, FollowRevert},
		"this build's, already reverted": {ours, Undone, finished, false, AlreadyUndone},
	} {
		if got := c.Decide(c.Finding, c.History, c.checking); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestBystanders(t *testing.T) {
	at := func(finding Finding, release string, began, ended int64) Attached {
		return Attached{finding, release, time.Unix(began, 0), time.Unix(ended, 0)}
	}
	for name, c := range map[string]struct {
		all  []Attached
		want string
	}{
		"alone":                       {[]Attached{at(Undone, "a", 1, 2)}, "[false]"},
		"beside a release in flight":  {[]Attached{at(Undone, "a", 1, 2), at(InFlight, "b", 3, 0)}, "[true false]"},
		"of which it is a part":       {[]Attached{at(Undone, "a", 1, 2), at(InFlight, "a", 3, 0)}, "[false false]"},
		"beside a later release":      {[]Attached{at(Undone, "", 1, 2), at(Served, "", 3, 4)}, "[true false]"},
		"that was rolled out with it": {[]Attached{at(Undone, "", 1, 5), at(Served, "", 3, 4)}, "[false false]"},
		"untagged, and failed early":  {[]Attached{at(Undone, "", 1, 2), at(InFlight, "", 1, 0)}, "[false false]"},
		"untagged, and undone before": {[]Attached{at(Undone, "", 1, 2), at(InFlight, "", 3, 0)}, "[true false]"},
		"still going back":            {[]Attached{at(BeingReverted, "a", 1, 2), at(InFlight, "b", 3, 0)}, "[true false]"},
	} {
		if got := fmt.Sprint(Bystanders(c.all)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
