package errorlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestIsError(t *testing.T) {
	for text, want := range map[string]bool{
		"2030-01-02 03:04:05 ERROR no such column":   true,
		`{"level":"error","msg":"no such column"}`:   true,
		`time=1 level=fatal msg=gone`:                true,
		"2030/01/02 [error] 7#7: upstream is down":   true,
		"java.lang.NullPointerException":             true,
		"TypeError: x is undefined":                  true,
		"panic: nil map":                             true,
		"Traceback (most recent call last):":         true,
		"INFO retried after ERROR 40001":             false,
		`{"level":"info","error":"TypeError: x"}`:    false,
		"done, errors=0":                             false,
		"GET /error.html 200":                        false,
		"    at com.shop.ErrorHandler.run(A.java:1)": false,
	} {
		if IsError(text) != want {
			t.Errorf("IsError(%q) is not %v", text, want)
		}
		if want && !slices.ContainsFunc(Words, func(word string) bool { return strings.Contains(text, word) }) {
			t.Errorf("a search would not find %q", text)
		}
	}
}

func TestNewKinds(t *testing.T) {
	lines := func(text string) (all []Line) {
		for line := range strings.SplitSeq(text, "\n") {
			all = append(all, Line{"app", line})
		}
		return all
	}
	for name, c := range map[string]struct{ old, fresh, want string }{
		"no errors":       {"", "listening", "[]"},
		"only data moved": {"Mon 03:04 ERROR order 7f3a of a@b.org at /cart/x failed", "Tue 09:10 ERROR order 99 of c@d.org at /pay failed", "[]"},
		"another message": {"ERROR order 1 failed", "ERROR order 2 failed\nERROR no such column", "[app | ERROR no such column]"},
		"commonest first": {"", "ERROR rare\nERROR job 1 died\nERROR job 2 died", "[app | ERROR job 1 died (2 like it) app | ERROR rare]"},
		"a long line":     {"", "ERROR" + strings.Repeat(" s", 600), "[app | ERROR" + strings.Repeat(" s", 600) + "]"},
		"a huge line":     {"", "ERROR" + strings.Repeat(" s", 10000), "[app | (a line of 20005 bytes is left out)]"},
	} {
		if got := fmt.Sprint(NewKinds(lines(c.old), lines(c.fresh))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
