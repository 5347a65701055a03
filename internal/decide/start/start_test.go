package start

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

// served gives the deployment of a revision such as "B3", whose content is B.
func served(revision string, tags ...history.Tags) history.Entry {
	e := history.Entry{
		Record:  history.Record{Revision: revision, Ending: history.Served},
		Content: history.Content{Original: revision, Fingerprint: revision[:1], Pinned: revision[:1]},
	}
	if len(tags) > 0 {
		e.Tags = tags[0]
	}
	return e
}

func ending(e history.Entry, as history.Ending) history.Entry {
	e.Ending = as
	return e
}

// atRest gives a service whose deployments are d0, d1, …, of which the first is A1.
func atRest(entries ...history.Entry) Situation {
	entries = append([]history.Entry{served("A1")}, entries...)
	for i := range entries {
		entries[i].ID = fmt.Sprint("d", i)
	}
	return Situation{History: history.History{Entries: entries}.Annotated(), Whole: true}
}

// flying has the last deployment in flight.
func flying(f rollout.InFlight, entries ...history.Entry) Situation {
	s := atRest(entries...)
	last := &s.Entries[len(s.Entries)-1]
	f.ID, f.Revision, f.From, s.InFlight = last.ID, last.Revision, "A1", &f
	if !f.Moved {
		last.Ending = history.InFlight
	}
	return s
}

func (s Situation) with(change func(*Situation)) Situation {
	change(&s)
	return s
}

func oneAtATime(s *Situation) { s.Limits.SingleDeployment = true }

var (
	b2      = served("B2")
	passed  = served("B2", history.Tags{Tracked: true, Commit: "abc"})
	rolling = rollout.InFlight{}
	baking  = rollout.InFlight{Moved: true}
)

func TestDecide(t *testing.T) {
	b, skip := Want{Fingerprint: "B"}, Want{Fingerprint: "B", SkipUnchanged: true, Checks: true}
	for _, c := range []struct {
		name    string
		want    Want
		service Situation
		kind    Kind
	}{
		{"new content", b, atRest(), Start},
		{"the same content", b, atRest(passed), Start},
		{"the same content is in flight", b, flying(rolling, passed), Resume},
		{"but its tag has moved", b, flying(rolling, passed).with(func(s *Situation) { s.TagMoved = true }), Start},
		{"but of another commit", Want{Fingerprint: "B", Commit: "def"}, flying(rolling, passed), Start},
		{"but this is a restart", Want{Fingerprint: "B", Restart: true}, flying(rolling, passed), Start},
		{"but it is being rolled back", b, flying(rollout.InFlight{Reverting: true}, passed), Start},
		{"but it only bakes", b, flying(baking, passed), Start},
		{"but it is a revert", Want{Fingerprint: "A"}, flying(rolling, b2, served("A1")), Start},
		{"but it is a first release with no task", b, flying(rolling, passed).with(func(s *Situation) { s.InFlight.From = "" }), Start},
		{"the named revision is in flight", Want{Revision: "B2"}, flying(rolling, b2), Resume},
		{"unchanged", skip, atRest(passed), Unchanged},
		{"unchanged, and baking", skip, flying(baking, passed), Unchanged},
		{"changed", skip, atRest(), Start},
		{"unchanged, with tasks missing", skip, atRest(passed).with(func(s *Situation) { s.Whole = false }), Start},
		{"unchanged, but it failed", skip, atRest(served("B2", history.Tags{Failed: "d1"})), Start},
		{"unchanged, but never judged", skip, atRest(served("B2", history.Tags{Unjudged: history.EveryDeployment})), Start},
		{"unchanged, with no word of its checks", skip, atRest(b2), Start},
		{"unchanged, with no checks to pass", Want{Fingerprint: "B", SkipUnchanged: true}, atRest(b2), Unchanged},
		{"unchanged, under another name", Want{Fingerprint: "B", Revision: "B3", SkipUnchanged: true}, atRest(passed), Start},
	} {
		if got := Decide(c.want, c.service).Kind; got != c.kind {
			t.Errorf("%s: got %d, want %d", c.name, got, c.kind)
		}
	}
}

func TestNeedsRecords(t *testing.T) {
	for want, needs := range map[Want]bool{
		{Fingerprint: "C", Checks: true}:                false,
		{Fingerprint: "B"}:                              false,
		{Fingerprint: "B", Checks: true, Restart: true}: false,
		{Fingerprint: "B", Checks: true}:                true,
		{Fingerprint: "B", SkipUnchanged: true}:         true,
		{Fingerprint: "B", Doubt: history.DoubtSet}:     true,
	} {
		if want.NeedsRecords(atRest(b2).History) != needs {
			t.Errorf("%+v: got %t", want, !needs)
		}
	}
}

func TestSlot(t *testing.T) {
	ready, reverting := Turn{Ready: true}, flying(rolling, b2, served("A1"))
	copied := served("A3")
	copied.Original = "A1"
	for _, c := range []struct {
		name    string
		want    Want
		service Situation
		turn    Turn
		kind    Kind
	}{
		{name: "at rest", service: atRest(), kind: Start},
		{name: "the last release's health is about to show", service: atRest(), turn: Turn{Checking: true}, kind: Wait},
		{name: "ECS replaces a deployment", service: flying(rolling, b2), kind: Start},
		{name: "but not a revert", service: reverting, kind: AwaitRevert},
		{name: "which is awaited once", service: reverting, turn: Turn{Awaited: "d2"}, kind: Start},
		{name: "CodeDeploy takes one at a time", service: flying(rolling, b2).with(oneAtATime), kind: Wait},
		{name: "until the timeout", service: flying(rolling, b2).with(oneAtATime), turn: Turn{TimedOut: true}, kind: Refuse},
		{name: "kept tasks stay through the before steps", service: flying(baking, b2).with(oneAtATime), kind: Start},
		{name: "and go just before the write", service: flying(baking, b2).with(oneAtATime), turn: ready, kind: EndWait},
		{name: "which takes a moment", service: flying(baking, b2).with(oneAtATime), turn: Turn{Ready: true, Ended: "d1"}, kind: Wait},
		{name: "the base still serves", want: Want{BasedOn: "A1"}, service: atRest(), kind: Start},
		{name: "a copy of the base serves", want: Want{BasedOn: "A1"}, service: atRest(b2, copied), kind: Start},
		{name: "the base has been replaced", want: Want{BasedOn: "Z0"}, service: atRest(b2), kind: Refuse},
		{name: "a restart would undo a release", want: Want{BasedOn: "A1", Restart: true}, service: flying(rolling, b2), kind: Refuse},
	} {
		if got := Slot(c.want, c.service, c.turn); got.Kind != c.kind {
			t.Errorf("%s: got %+v, want %d", c.name, got, c.kind)
		}
	}
}

func TestAttach(t *testing.T) {
	a1 := served("A1")
	for _, c := range []struct {
		name     string
		service  Situation
		id       string
		revision string
		finding  Finding
	}{
		{"no history", Situation{}, "", "", Served},
		{"the last release served", atRest(b2), "", "B2", Served},
		{"by its id", atRest(b2), "d1", "B2", Served},
		{"it is in flight", flying(rolling, b2), "", "B2", InFlight},
		{"AWS rolled it back", atRest(ending(b2, history.RolledBack)), "", "B2", Undone},
		{"it is being reverted", flying(rolling, b2, a1), "", "B2", BeingReverted},
		{"the revert, by its id", flying(rolling, b2, a1), "d2", "A1", InFlight},
		{"it was reverted", atRest(b2, a1), "d1", "B2", Undone},
		{"at the second try", atRest(b2, ending(a1, history.RolledBack), a1), "", "B2", Undone},
		{"another came after it", atRest(b2, served("C3")), "d1", "B2", Followed},
		{"no such deployment", atRest(b2), "d9", "", Missing},
	} {
		if got := Attach(c.service.History, c.id); got.Revision != c.revision || got.Finding != c.finding {
			t.Errorf("%s: got %s as %d, want %s as %d", c.name, got.Revision, got.Finding, c.revision, c.finding)
		}
	}
}

func TestOnlyALaterTryDoubtsWhatServes(t *testing.T) {
	h := atRest(served("B2")).History
	for firstTry, want := range map[bool]bool{false: true, true: false} {
		if got := (Want{Fingerprint: "B", Checks: true, FirstTry: firstTry}).EarlierTry(h) != nil; got != want {
			t.Errorf("first try %t: got %t", firstTry, got)
		}
	}
}

func TestDoubts(t *testing.T) {
	entry := func(revision string, second int64, tags history.Tags) *history.Entry {
		e := served(revision, tags)
		e.Registered = time.Unix(second, 0)
		return &e
	}
	none, ofRun := history.Tags{}, history.Tags{Set: "set", Release: "run"}
	released, untagged := Member{Serving: entry("B2", 100, ofRun), Repeats: true}, Member{Serving: entry("B2", 100, none), Repeats: true}
	had := func(judgement history.Judgement) Member {
		part := entry("W2", 100, ofRun)
		part.Judgement = judgement
		return Member{Serving: entry("W1", 0, none), Earlier: []history.Entry{*part}}
	}
	for _, c := range []struct {
		name       string
		api, other Member
		want       history.Doubt
	}{
		{"both serve it", released, released, history.DoubtUntagged},
		{"the other never began", released, Member{Serving: entry("W1", 0, none)}, history.DoubtSet},
		{"the other had passed, and was rolled back", released, had(history.Passed), history.DoubtTagged},
		{"the other failed, and was reverted", released, had(history.Failed), history.DoubtSet},
		{"the other has been released since", released, Member{Serving: entry("W1", 200, none)}, history.DoubtTagged},
		{"only the other changes this time", untagged, Member{Serving: entry("W1", 0, none)}, history.DoubtTagged},
		{"the other is to get the same named revision", untagged, Member{Revision: "B2"}, history.DoubtSet},
		{"the other is in flight on the same revision", untagged, Member{Resumed: untagged.Serving}, history.DoubtSet},
		{"the other is in flight from the same run", released, Member{Resumed: entry("X2", 900, ofRun)}, history.DoubtSet},
		{"the other is in flight from another run", released, Member{Resumed: entry("X2", 101, history.Tags{Release: "later"})}, history.DoubtTagged},
		{"with no tags, registered together", untagged, Member{Resumed: entry("X2", 129, none)}, history.DoubtSet},
		{"with no tags, registered apart", untagged, Member{Resumed: entry("X2", 130, none)}, history.DoubtTagged},
	} {
		if got := Doubts("set", []Member{c.api, c.other})[0]; got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestOptions(t *testing.T) {
	minute, canary := time.Minute, rollout.Limits{BlueGreen: true, Shift: 5 * time.Minute, Keep: time.Hour}
	for _, c := range []struct {
		options          Options
		refusal, warning string
		judgesBeyondAWS  bool
	}{
		{},
		{options: Options{Pause: true}, refusal: "never pause", warning: "pauses only after"},
		{options: Options{Limits: canary, Timeout: 5 * minute}, refusal: "planned waits take 5m"},
		{options: Options{Limits: canary, Timeout: 6 * minute}},
		{options: Options{Limits: canary, Timeout: 6 * minute, UntilFinished: true}, refusal: "take 1h5m"},
		{options: Options{Limits: canary, Timeout: minute, NoWait: true}},
		{options: Options{Limits: canary, Hotswap: true}, refusal: "for rolling services", warning: "expect downtime"},
		{options: Options{Unchecked: true}, warning: "nothing checks"},
		{options: Options{Unchecked: true, Watch: &minute}, judgesBeyondAWS: true},
		{options: Options{Watch: &minute, NoWait: true}, warning: "--watch has no effect"},
		{options: Options{Verify: true, NoWait: true}, warning: "does not run"},
		{options: Options{Verify: true, Limits: canary}, warning: "after traffic has moved", judgesBeyondAWS: true},
		{options: Options{Verify: true, Limits: rollout.Limits{BlueGreen: true, PausesBeforeTraffic: true}}},
		{options: Options{Provisional: true}, judgesBeyondAWS: true},
		{options: Options{Overrides: []string{"hooks"}}, warning: "no effect: hooks"},
	} {
		for got, want := range map[*string]string{new(c.options.Refusal()): c.refusal, new(strings.Join(c.options.Warnings("A1"), "\n")): c.warning} {
			if !strings.Contains(*got, want) || (want == "") != (*got == "") {
				t.Errorf("%+v: got %q, want %q", c.options, *got, want)
			}
		}
		if c.options.JudgesBeyondAWS() != c.judgesBeyondAWS {
			t.Errorf("%+v: judges beyond AWS is %t", c.options, !c.judgesBeyondAWS)
		}
	}
}

func TestDeploymentInFlightIsExplained(t *testing.T) {
	for _, c := range []struct {
		inFlight        rollout.InFlight
		single, resumes bool
		action, outlook string
	}{
		{rolling, false, true, "follow deployment d1, which is this same release", "replace it, unless it is this same release"},
		{rolling, false, false, "replace deployment d1", "replace it, unless it is this same release"},
		{rollout.InFlight{Failed: true}, false, false, "replace deployment d1", "try to replace it"},
		{rolling, true, false, "wait for deployment d1", "wait for it within the timeout, unless it is this same release"},
		{baking, true, false, "end the wait in which deployment d1 keeps its old tasks", "end that wait"},
		{rollout.InFlight{Reverting: true}, true, false, "wait for the rollback of deployment d1", "wait for that to end"},
	} {
		c.inFlight.ID = "d1"
		options := Options{Limits: rollout.Limits{SingleDeployment: c.single}}
		actions := options.Actions(Outline{InFlight: &c.inFlight, Resumes: c.resumes, Previous: "A1", Timeout: time.Minute})
		if actions[0] != c.action || !slices.Equal(actions[len(actions)-2:], []string{"wait up to 1m", "on failure, go back to A1"}) {
			t.Errorf("%+v: got %q", c, actions)
		}
		if outlook, _ := Outlook(&c.inFlight, options.Limits); outlook != c.outlook {
			t.Errorf("%+v: got %q", c, outlook)
		}
	}
}

func TestEarlierTry(t *testing.T) {
	unjudged := served("B2", history.Tags{Tracked: true, Unjudged: history.EveryDeployment})
	for _, c := range []struct {
		name    string
		want    Want
		service Situation
		isTry   bool
	}{
		{"never judged", Want{Fingerprint: "B"}, atRest(unjudged), true},
		{"other content", Want{Fingerprint: "C"}, atRest(unjudged), false},
		{"it passed", Want{Fingerprint: "B", Checks: true}, atRest(passed), false},
		{"no tags say that its checks passed", Want{Fingerprint: "B", Checks: true}, atRest(b2), true},
		{"it had no checks to pass", Want{Fingerprint: "B"}, atRest(b2), false},
	} {
		if got := c.want.EarlierTry(c.service.History); (got != nil) != c.isTry {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
