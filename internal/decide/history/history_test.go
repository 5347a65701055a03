package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

// parse reads a history of deployments d0, d1, …, ten minutes apart. "B3" is revision 3, whose content
// is B. It has served and has no tags, unless words after commas say otherwise.
func parse(text string) History {
	h := History{Now: minute(600)}
	registered := map[string]time.Time{}
	for i, field := range strings.Fields(text) {
		words := strings.Split(field, ",")
		name := words[0]
		if registered[name].IsZero() {
			registered[name] = minute(10*i - 1)
		}
		h.Entries = append(h.Entries, Entry{
			Record:  Record{ID: fmt.Sprint("d", i), Revision: name, Time: minute(10 * i), Ending: Served},
			Content: Content{Original: name, Fingerprint: name[:1], Pinned: name[:1], Registered: registered[name]},
		})
		for _, word := range words[1:] {
			h.apply(word)
		}
	}
	return h.Annotated()
}

func (h *History) apply(word string) {
	e := &h.Entries[len(h.Entries)-1]
	fly := func(ending Ending) *rollout.InFlight {
		e.Ending, h.InFlight = ending, &rollout.InFlight{ID: e.ID, Revision: e.Revision, Running: 1}
		for _, earlier := range h.Entries[:len(h.Entries)-1] {
			if earlier.Ending == Served {
				h.InFlight.From = earlier.Revision
			}
		}
		return h.InFlight
	}
	key, value, _ := strings.Cut(word, "=")
	map[string]func(){
		"rolling":   func() { fly(InFlight) },
		"drained":   func() { fly(InFlight).Drained = true },
		"baking":    func() { fly(Served).Moved = true },
		"reverting": func() { fly(RolledBack).Reverting = true },
		"stuck":     func() { fly(GaveUp).Failed = true },
		"aborted":   func() { f := fly(GaveUp); f.Failed, f.Aborted = true, true },
		"undone":    func() { e.Ending = RolledBack },
		"overtaken": func() { e.Ending = Overtaken },
		"down":      func() { e.Down = true },
		"forward":   func() { e.Forward = true },
		"restores":  func() { e.Restores = e.Revision },
		"unproven":  func() { e.Unproven = value },
		"digest":    func() { e.Digests = map[string]string{"app": value} },
		"idle":      func() { e.Unresolved, e.Resolves = true, true },
		"resolved":  func() { e.Digests, e.Resolves = map[string]string{"app": "x"}, true },
		"unpinned":  func() { e.Unresolved = true },
		"zero":      func() { h.ScaledToZero = true },
		"atzero":    func() { e.Tags.Sealed, e.Tags.Idle = true, true },
		"starting":  func() { e.Tags.Successor = After(e.Time.Add(-time.Minute)) },
		"traffic":   func() { e.Ending, e.HadTraffic = Overtaken, true },
		"expired":   func() { h.Unrecorded = true },
		"deleted":   func() { e.Content = Content{} },
		"unread":    func() { e.Revision, e.Content = "", Content{} },
		"inactive":  func() { e.Inactive = true },
		"newest":    func() { e.Registered = h.Now },
		"old":       func() { h.Now = h.Now.Add(provenAfter) },
		"denied":    func() { h.Denied = true },
		"outage":    func() { h.Unavailable = true },
		"fromtag":   func() { e.FromTag = true },
		"after":     func() { e.Tags.Sealed, e.Tags.Tracked, e.Tags.Previous = true, true, value },
		"copy":      func() { e.Tags.Sealed, e.Tags.Copy, e.Original = true, true, value },
		"failed":    func() { e.Tags.Failed = e.ID },
		"unjudged":  func() { e.Tags.Unjudged = value },
		"unasked":   func() { e.Tags.Unconfirmed = true },
		"successor": func() { e.Tags.Successor = value },
		"commit":    func() { e.Tags.Commit = value },
		"set":       func() { e.Tags.Set = value },
	}[key]()
}

func revisionOf(e *Entry) string {
	if e == nil {
		return ""
	}
	return e.Revision
}

func TestLastGood(t *testing.T) {
	repeat, checked, inSet := Question{Repeats: true}, Question{Repeats: true, Doubt: DoubtUntagged}, Question{Repeats: true, Doubt: DoubtSet}
	blamed := Question{Repeats: true, Blamed: true}
	for _, c := range []struct {
		history  string
		question Question
		want     string
		// says is part of why the serving release was passed over, or of the warning about the answer.
		says string
	}{
		{history: "", want: ""},
		{history: "A1,rolling", want: "A1"},
		{history: "A1 B2", want: "B2"},
		{history: "A1 B2,undone", want: "A1"},
		{history: "A1 B2,rolling", want: "A1"},
		{history: "A1 B2,drained", want: "B2"},
		{history: "A1 B2,baking", want: "B2"},
		{history: "A1 B2,down", want: "A1", says: "no healthy task"},
		{history: "A1,deleted B2,down", want: "B2", says: "was left serving"},
		{history: "A1 B2 A1,rolling", want: "A1"},
		{history: "A1,inactive B2 A3,rolling", want: "A1"},
		{history: "A1 B2 A3,rolling", want: "B2"},
		{history: "A1 B2,successor=d2 A1,rolling", want: "B2"},
		{history: "A1 B2 A1,overtaken C3,rolling", want: "A1", says: "being rolled back"},
		{history: "A1 B2,overtaken C3,after=B2,rolling", want: "B2"},
		{history: "A1 B2,overtaken C3,after=B2,undone", want: "A1"},
		{history: "A1 B2,failed", want: "B2", says: "was left serving"},
		{history: "A1 B2,unjudged=yes", want: "B2", says: "never judged"},
		{history: "A1 B2,failed", question: repeat, want: "A1", says: "had failed before"},
		{history: "A1 B2,unjudged=yes", question: repeat, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,unjudged=yes,old", question: repeat, want: "B2"},
		{history: "A1 B2,after=A1,unasked", question: blamed, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,after=A1,unasked", question: checked, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,after=A1,unasked", question: repeat, want: "B2"},
		{history: "A1 B2,after=A1,unasked", question: Question{Blamed: true}, want: "B2"},
		{history: "A1 B2,after=A1,unasked,old", question: blamed, want: "B2"},
		{history: "A1 B2,after=A1,unasked B3,after=B2,unasked", question: blamed, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,after=A1,unasked B3,after=B2", question: blamed, want: "B3"},
		{history: "A1 B2,after=A1 B3,after=B2,unasked", question: blamed, want: "B3"},
		{history: "A1 B2,failed B3,after=B2", question: repeat, want: "B3"},
		{history: "A1 B2,after=A1 B3,after=B2,unjudged=yes", question: repeat, want: "B3"},
		{history: "A1 B2 B3,after=B2", question: checked, want: "B3"},
		{history: "A1 B2", question: repeat, want: "B2"},
		{history: "A1 B2", question: checked, want: "A1", says: "no tags to say that it ever passed"},
		{history: "A1 B2,old", question: checked, want: "B2"},
		{history: "A1 B2,after=A1", question: checked, want: "B2"},
		{history: "A1 B2 A1", question: checked, want: "A1"},
		{history: "A1 B2,after=A1", question: inSet, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,after=A1,set=x B3,after=B2,set=x", question: inSet, want: "A1", says: "never reached its verdict"},
		{history: "A1 B2,after=A1,set=x B3,after=B2,set=y", question: inSet, want: "B3"},
		{history: "A1 B2 A3,after=B2,unjudged=yes", question: repeat, want: "B2", says: "never reached its verdict"},
		{history: "A1 B2 A3,after=B2,set=x A4,after=A3,set=x", question: inSet, want: "B2", says: "never reached its verdict"},
	} {
		answer := parse(c.history).LastGood(c.question)
		says := answer.Warning()
		if answer.Skipped != nil {
			says = answer.Skipped.WhySkipped() + answer.Skipped.Guess()
		}
		if answer.Revision() != c.want || !strings.Contains(says, c.says) || (c.says == "") != (says == "") {
			t.Errorf("%s, asked %+v: got %q with %q, want %q with %q", c.history, c.question, answer.Revision(), says, c.want, c.says)
		}
	}
}

func TestRollback(t *testing.T) {
	for _, c := range []struct {
		history string
		// want and again are the targets without and with --again. says is part of the evidence or the doubt.
		want, again, says string
		undone            bool
	}{
		{history: "", says: "no release of this service"},
		{history: "A1", says: "no release before A1"},
		{history: "A1 B2", want: "A1", again: "A1", says: "history shows"},
		{history: "A1,fromtag B2", want: "A1", again: "A1", says: "a tag on B2"},
		{history: "A1 B2 B3", want: "A1", again: "A1"},
		{history: "A1 B2 B3,overtaken B3", want: "A1", again: "A1"},
		{history: "A1 B2 B3 B4,rolling,restores", want: "B4", again: "A1"},
		{history: "A1 B2 B2,undone", want: "A1", again: "A1"},
		{history: "A1,digest=x A2,digest=y", want: "A1", again: "A1"},
		{history: "A1 B2 C3,undone", again: "A1", undone: true},
		{history: "A1 B2 C3 B2", again: "A1", undone: true},
		{history: "A1 B2 C3 B4,copy=B2", again: "A1", undone: true},
		{history: "A1 B2 C3 B2 D4", want: "B2", again: "B2"},
		{history: "A1 B2 A3,after=B2 B2", again: "A1", undone: true},
		{history: "A1 B2,failed C3", want: "A1", again: "A1", says: "B2 had failed"},
		{history: "A1 B2,unjudged=yes C3", want: "A1", again: "A1", says: "B2 was never judged"},
		{history: "A1 B2 C3,unproven=d1", want: "A1", again: "A1"},
		{history: "A1 B2,overtaken C3,after=B2,undone B2", again: "A1", undone: true},
		{history: "A1 B2,overtaken C3,after=B2,undone B2,undone", undone: true},
		{history: "A1 B2,overtaken C3,after=B2,undone B2,undone C3", want: "A1", again: "A1"},
		{history: "A1 B2,overtaken C3,after=B2,undone B2,overtaken D4,after=B2,undone C3", want: "A1", again: "A1"},
		{history: "A1 B2,overtaken C3,after=B2,overtaken B2,undone C3", want: "A1", again: "A1"},
		{history: "A1 B2 C3 B2 A1 C3", want: "A1", again: "A1"},
		{history: "A1 B2 C3 B2,overtaken A1 C3", want: "A1", again: "A1"},
		{history: "A1 B2 C3 A1 C3", want: "B2", again: "B2"},
		{history: "A1 B2 C3 A1 C4,after=A1", want: "A1", again: "A1"},
		{history: "A1 B2 C3 A1,restores C3", want: "A1", again: "A1"},
		{history: "A1 B2 C3 A1 C3,successor=d4", want: "A1", again: "A1"},
		{history: "A1 B2 C3 A1 C3,starting", want: "A1", again: "A1"},
		{history: "A1 B2 C3 A1 C3,successor=d9", want: "B2", again: "B2"},
		{history: "A1 B2,atzero C3,atzero", want: "A1", again: "A1", says: "B2 never ran a task"},
		{history: "A1 B2,atzero C3", want: "B2", again: "B2"},
		{history: "A1 B2,atzero,resolved C3,atzero", want: "B2", again: "B2"},
		{history: "A1,digest=x B2,idle C3,rolling", want: "A1", again: "A1"},
		{history: "A1,idle B2,idle C3,rolling,zero", want: "B2", again: "B2"},
		{history: "A1,digest=x B2,idle C3", want: "A1", again: "A1", says: "B2 never ran a task"},
		{history: "A1 B2,atzero C3,zero", want: "B2", again: "B2"},
		{history: "A1,digest=x B2,idle B2,digest=y C3", want: "B2", again: "B2"},
		{history: "A1,digest=x B2,unpinned C3", want: "B2", again: "B2"},
		{history: "A1,idle B2,idle C3,idle", want: "B2", again: "B2"},
		{history: "A1,idle B2,idle C3,idle,zero", want: "B2", again: "B2", says: "no earlier release that did"},
		{history: "A1,deleted B2,idle C3,digest=x", want: "B2", again: "B2", says: "no earlier release that did"},
		{history: "A1,failed B2", says: "failed, or was never judged"},
		{history: "A1,deleted B2", says: "has been deleted"},
		{history: "A1,unread B2", says: "deployment d0, which served before, cannot be read"},
		{history: "B2,newest A1", says: "someone went back from"},
		{history: "A1 B2,outage", says: "may be undone already"},
		{history: "A1 B2,baking,denied", says: "may itself be a way back"},
		{history: "A1 B2 B3,baking", want: "B2", again: "B2", says: "still stand"},
		{history: "A1 B2,digest=x B3,baking", want: "A1", again: "A1"},
		{history: "A1 B2 C3,rolling", want: "B2", again: "B2", says: "d2 has not succeeded"},
		{history: "A1 B2,failed C3,rolling", want: "A1", again: "A1"},
		{history: "A1 B2 B2,drained", want: "A1", again: "A1"},
		{history: "A1 B2 C3 B2,rolling", want: "B2", again: "A1", says: "already going back"},
		{history: "A1 B2 C3 B2,stuck", want: "B2", again: "A1", says: "did not finish"},
		{history: "A1 B2 C3 A1,aborted", want: "C3", again: "B2"},
		{history: "A1 B2 A1,forward,rolling", want: "B2", again: "B2"},
		{history: "A1 B2 C3,reverting", want: "B2", again: "A1", says: "AWS is already rolling back", undone: true},
		{history: "A1 B2 A1,reverting", want: "A1", again: "A1"},
		{history: "A1 B2,overtaken C3,after=B2,reverting", want: "B2", again: "A1", says: "leads past it"},
	} {
		h := parse(c.history)
		pick, again := h.Rollback(false, false), h.Rollback(true, false)
		if revisionOf(pick.Target) != c.want || revisionOf(again.Target) != c.again || pick.Undone != c.undone {
			t.Errorf("%s: got %q, again %q, undone %t; want %+v", c.history, revisionOf(pick.Target), revisionOf(again.Target), pick.Undone, c)
		}
		if says := pick.Evidence + pick.Doubt + pick.Warning; !strings.Contains(says, c.says) {
			t.Errorf("%s: %q does not say %q", c.history, says, c.says)
		}
	}
}

func TestReverting(t *testing.T) {
	for history, want := range map[string]bool{
		"A1 B2 A1":                      false,
		"A1 B2,rolling":                 false,
		"A1 A1,rolling":                 false,
		"A1 B2 A3,after=B2,rolling":     false,
		"A1 B2 A1,traffic A1,rolling":   false,
		"A1 B2 A1,overtaken A1,rolling": true,
		"A1 B2,reverting":               true,
		"A1 B2 A1,rolling":              true,
		"A1 B2 A1,restores,baking":      true,
		"A1 B2,overtaken A1,rolling":    true,
	} {
		if got := parse(history).Reverting(); got != want {
			t.Errorf("%s: got %t", history, got)
		}
	}
}

func TestAReleaseThatStoodForADayMayHaveRun(t *testing.T) {
	h := parse("A1 B2,atzero C3,atzero")
	h.Entries[2].Time = h.Entries[1].Time.Add(provenAfter)
	if got := revisionOf(h.Annotated().Rollback(false, false).Target); got != "B2" {
		t.Errorf("got %s", got)
	}
}

// These values stand on users' revisions, so every later version must read them.
func TestTheStoredValuesOfTags(t *testing.T) {
	const before, since = "after 2026-03-01T12:19:30.5Z", "after 2026-03-01T12:21:00Z"
	for _, c := range []struct {
		// own and replaced are the tags of A1, deployed again at 12:20 as d2, and of B2.
		own, replaced     Tags
		unjudged, forward bool
	}{
		{},
		{own: Tags{Unjudged: "yes"}, unjudged: true},
		{own: Tags{Unjudged: "promote"}, unjudged: true},
		{own: Tags{Unjudged: "d2"}, unjudged: true},
		{own: Tags{Unjudged: before}, unjudged: true},
		{own: Tags{Unjudged: since}},
		{replaced: Tags{Successor: "d2"}, forward: true},
		{replaced: Tags{Successor: "to A1"}, forward: true},
		{replaced: Tags{Successor: "to C3"}},
		{own: Tags{Successor: "d2"}, forward: true},
		{own: Tags{Successor: before}, forward: true},
		{own: Tags{Successor: since}},
	} {
		h := parse("A1 B2 A1")
		h.Entries[1].Tags, h.Entries[2].Tags = c.replaced, c.own
		if got := h.Annotated().Entries[2]; (got.Judgement == Unjudged) != c.unjudged || got.Forward != c.forward {
			t.Errorf("%+v: judgement %d, forward %t", c, got.Judgement, got.Forward)
		}
	}
}

func TestMayReturn(t *testing.T) {
	for history, want := range map[string]bool{
		"":                     false,
		"A1 B2":                false,
		"A1 B2 A1":             false,
		"B2,newest A1":         true,
		"B2,newest A1,forward": false,
		"B2 A3,copy=A1":        true,
	} {
		if got := parse(history).MayReturn(); got != want {
			t.Errorf("%s: got %t", history, got)
		}
	}
}

func TestBeforeADeployment(t *testing.T) {
	h := parse("A1 B2 C3,baking")
	if now, then := h.Serving().Latest.Revision, h.Before().Serving().Latest.Revision; now != "C3" || then != "B2" {
		t.Errorf("serving: got %s, and before it %s", now, then)
	}
}

func TestWaysBack(t *testing.T) {
	for history, want := range map[string]string{
		"A1 B2 C3":            "B2 C3 ",
		"A1 B2,failed C3":     "A1 B2 C3 ",
		"A1 B2,deleted C3":    "C3 ",
		"A1 B2 C3 B2,rolling": "B2 C3 A1 B2 ",
	} {
		var got strings.Builder
		for _, entry := range parse(history).WaysBack() {
			got.WriteString(entry.Revision + " ")
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", history, got.String(), want)
		}
	}
}

func TestEarlier(t *testing.T) {
	for _, c := range []struct {
		history    string
		unrecorded bool
		want       string
	}{
		{"", true, ""},
		{"B2,after=A1", false, "A1"},
		{"B2,after=A1 C3", false, ""},
		{"B2,after=A1,failed C3", false, "A1"},
		{"C3 B4,copy=B2", true, "B2"},
	} {
		if got := parse(c.history).Earlier(c.unrecorded); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
