package verdict

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

func TestTheSayOfASource(t *testing.T) {
	const name = "errors"
	unasked := Terms{Check: ErrorsCheck, Unasked: true}
	rising := Reading{Source: name, Status: Pending, Suspects: true}
	for _, c := range []struct {
		name    string
		terms   Terms
		second  int
		reading Reading
		want    Kind
		keeps   bool
		checked string
	}{
		{"one that was asked for holds all back", Terms{Check: ErrorsCheck}, 60, says(name, Pending), Wait, false, "tasks; not judged: errors"},
		{"an unasked one is waited for", unasked, 60, says(name, Pending), Wait, true, "tasks; not judged: errors"},
		{"until the timeout", unasked, 900, says(name, Pending), Done, true, "tasks; not judged: errors"},
		{"and beyond, if it sees signs of failure", unasked, 900, rising, Wait, false, "tasks; not judged: errors"},
		{"or not at all", Terms{Check: ErrorsCheck, Unasked: true, Unawaited: true}, 60, rising, Done, true, "tasks; not judged: errors"},
		{"it passes", unasked, 60, Reading{Source: name, Status: Passing, Detail: "0% (was 0%)"}, Done, true, "tasks; errors 0% (was 0%)"},
		{"it fails", unasked, 60, says(name, Failing), Failed, false, "tasks; failed: errors"},
		{"it only warns", Terms{Check: ErrorsCheck, WarnOnly: true}, 60, says(name, Failing), Done, true, "tasks; warned: errors"},
		{"it is denied", unasked, 60, denied(name), Done, true, "tasks; not judged: errors"},
	} {
		goal := Goal{Sources: []string{name}, Terms: map[string]Terms{name: c.terms}}.For(rollout.Limits{})
		e, v := play(goal, false, []look{at(0, rolling(0)), at(c.second, complete(2), swept, c.reading)})
		if keeps, checked := e.OnlyUnaskedRemain(goal, v), Checked(e.Checks(goal, v)); v.Kind != c.want || keeps != c.keeps || checked != c.checked {
			t.Errorf("%s: got %+v, %t and %q", c.name, v, keeps, checked)
		}
	}
}

func TestAnOutageWhileOnlyUnaskedChecksRemain(t *testing.T) {
	const name, lost = "errors", "cannot be followed"
	unasked := Goal{Sources: []string{name}, Terms: map[string]Terms{name: {Unasked: true}}}
	waiting, asked := unasked, Goal{Sources: []string{name}}
	waiting.Open = true
	pending, rising := says(name, Pending), Reading{Source: name, Status: Pending, Suspects: true}
	gone := outage(400, true)
	gone.readings[0].Gone = true
	after := func(last look, readings ...Reading) []look {
		return []look{at(0, rolling(0)), at(60, complete(2), append([]Reading{swept}, readings...)...), outage(70, false), last}
	}
	judgeAll(t, []judgeCase{
		{name: "is sat out at first", goal: unasked, looks: after(outage(300, false), pending), want: Wait},
		{name: "and then keeps the release", goal: unasked, looks: after(outage(400, false), pending), want: Done, says: "the release stays"},
		{name: "also one that waits for others", goal: waiting, looks: after(outage(400, false), pending), want: Wait},
		{name: "not one that is suspect", goal: unasked, looks: after(outage(400, false), rising), want: Failed, says: lost},
		{name: "or was when it could last be read", goal: unasked, looks: after(outage(400, false), rising, says(name, Unavailable)), want: Failed, says: lost},
		{name: "nor one whose check was asked for", goal: asked, looks: after(outage(400, false), pending), want: Failed, says: lost},
		{name: "nor a service that is gone", goal: unasked, looks: after(gone, pending), want: Failed, says: lost},
	})
}

func TestAWatchGoesByAWSsClock(t *testing.T) {
	dated := func(second int) Reading {
		return Reading{Source: Tasks, Status: Passing, At: epoch.Add(time.Duration(second) * time.Second)}
	}
	goal := Goal{Watch: new(time.Minute)}
	judgeAll(t, []judgeCase{
		{name: "that gains on ours", goal: goal, want: Done, looks: []look{at(0, rolling(0)), at(10, complete(2), dated(10)), at(13, complete(2), dated(70), healthy)}},
		{name: "not one that is only ahead", goal: goal, looks: []look{at(0, rolling(0)), at(10, complete(2), dated(610)), at(13, complete(2), dated(613), healthy)}},
		{name: "nor what it gained before", goal: goal, looks: []look{at(0, rolling(0), dated(0)), at(10, complete(2), dated(610)), at(13, complete(2), dated(613), healthy)}},
	})
}

func TestIsCrashLoop(t *testing.T) {
	failed := func(minutesAgo ...int) (failures []Failure) {
		for _, ago := range minutesAgo {
			failures = append(failures, Failure{Lived: 80 * time.Second, Ago: time.Duration(ago) * time.Minute})
		}
		return failures
	}
	for name, c := range map[string]struct {
		failures []Failure
		running  int
		want     bool
	}{
		"between two crashes":        {failed(3, 3, 1, 1), 2, true},
		"two failures":               {failed(1, 1), 2, false},
		"outlived since":             {failed(5, 5, 3, 3), 2, false},
		"far apart":                  {failed(50, 30, 1), 2, false},
		"a few of a large service's": {failed(3, 3, 1, 1), 100, false},
	} {
		if IsCrashLoop(c.failures, c.running) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
