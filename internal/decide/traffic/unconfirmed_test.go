package traffic

import (
	"testing"
	"time"
)

func TestConfirmOnlyWithholdsAPass(t *testing.T) {
	began := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	r := Timeline{Began: began, Unconfirmed: began.Add(-3 * time.Hour)}
	if want := r.Unconfirmed.Add(-Baseline); !r.Since().Equal(want) {
		t.Errorf("the minutes reach back to %s, want %s", r.Since(), want)
	}
	for _, c := range []struct{ found, strict, want Outcome }{
		{Passed, Passed, Passed}, {Passed, NotJudged, Passed}, {Passed, Undecided, Undecided},
		{Passed, Failed, Doubtful}, {Passed, Doubtful, Doubtful}, {Failed, Passed, Failed}, {Undecided, Failed, Undecided},
	} {
		rule := func(Timeline) Finding { return Finding{Outcome: c.strict, Rising: true} }
		if got := r.Confirm(Finding{Outcome: c.found}, rule); got.Outcome != c.want || got.Rising {
			t.Errorf("%+v: got %+v", c, got)
		}
		if got := (Timeline{}).Confirm(Finding{Outcome: c.found}, rule); got.Outcome != c.found {
			t.Errorf("%+v, after a release with a verdict: got %+v", c, got)
		}
	}
}
