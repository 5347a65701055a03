package history

import (
	"strings"
	"testing"
)

func TestOfCommit(t *testing.T) {
	for _, c := range []struct{ history, prefix, want, doubt string }{
		{history: "A1,commit=abcdef B2,commit=123456", prefix: "abcd", want: "A1"},
		{history: "A1,commit=abcdef B2,commit=abcdef", prefix: "abcdef", want: "B2"},
		{history: "A1,commit=abcdef B2,commit=abcdef,undone", prefix: "abcd", want: "A1"},
		{history: "A1,commit=abcdef B2,commit=abcdef A1", prefix: "abcd", want: "A1"},
		{history: "A1 B2,commit=abcdef,undone", prefix: "abcd", want: "B2"},
		{history: "A1,commit=abcdef B2,commit=abcd99", prefix: "abcd", doubt: "give more of the commit"},
		{history: "A1,commit=abcdef", prefix: "abc", doubt: "names no revision"},
		{history: "A1,commit=abcdef", prefix: "9999", doubt: "names no revision"},
	} {
		pick := parse(c.history).OfCommit(c.prefix)
		if revisionOf(pick.Target) != c.want || !strings.Contains(pick.Doubt, c.doubt) {
			t.Errorf("%s in %q: got %q and %q, want %q and %q", c.prefix, c.history, revisionOf(pick.Target), pick.Doubt, c.want, c.doubt)
		}
	}
}

func TestAgainst(t *testing.T) {
	for history, want := range map[string]string{
		"A1 B2 C3":              "",
		"A1 B2,rolling":         "",
		"A1 B2,failed C3":       "failed in this service",
		"A1 B2,unjudged=yes C3": "never passed",
		"A1 B2,undone C3":       `ended as "rolled back"`,
	} {
		h := parse(history)
		if got := h.Against(&h.Entries[1]); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%q: got %q, want %q", history, got, want)
		}
	}
	other := parse("X9").Entries[0]
	if got := parse("A1 B2").Against(&other); !strings.Contains(got, "not known to have served") {
		t.Errorf("another service's revision: got %q", got)
	}
}

func TestNeverServed(t *testing.T) {
	for history, want := range map[string]bool{
		"web:1 web:2":         true,
		"web:1 www-staging:1": true,
		"web:1 www:1,undone":  true,
		"www:1 Web:1":         false,
		"web:1,expired":       false,
		"web:1,unread Web:2":  false,
	} {
		if got := parse(history).NeverServed("www"); got != want {
			t.Errorf("%s: got %t", history, got)
		}
	}
}
