package vars

import (
	"strings"
	"testing"
)

func TestDotenvAsAShellOrComposeHasIt(t *testing.T) {
	set, problems := Parse("f", []byte(`URL=postgres://${HOST}/shop
HOST=db
BARE="$HOST:5432"
OUTSIDE=${ELSEWHERE:-x}
MEANT='${HOST}'
ESCAPED="\${HOST}"
PASSWORD=pa$WORD
export A=1 B="two words" C= D=a=b # remark
export GREETING=hello there
export DSN=host=db port=5432
OPTIONS=a b=2
export TITLE=two words PORT=1
DOUBLED=$${HOST}
QUOTED="a$${HOST}"
KEPT='$${HOST}'
DOLLARS=pa$$word
`))
	for name, want := range map[string][2]string{
		"URL": {"postgres://${HOST}/shop", "refers to HOST at f:1"}, "BARE": {"$HOST:5432", "refers to HOST at f:3"},
		"OUTSIDE": {"${ELSEWHERE:-x}", "refers to another variable"}, "MEANT": {"${HOST}"}, "ESCAPED": {"${HOST}"}, "PASSWORD": {"pa$WORD"},
		"DOUBLED": {"${HOST}"}, "QUOTED": {"a${HOST}"}, "KEPT": {"$${HOST}"}, "DOLLARS": {"pa$$word"},
		"A": {"1"}, "B": {"two words"}, "C": {""}, "D": {"a=b"}, "GREETING": {"hello there"},
		"DSN": {"host=db port=5432", "the whole rest of the line at f:10"}, "OPTIONS": {"a b=2"},
		"TITLE": {"two words PORT=1", "the whole rest of the line at f:12"},
	} {
		got, found := set[name]
		if !found || got.Text != want[0] || !strings.Contains(got.Broken+got.Warning, want[1]) || want[1] == "" && got.Broken+got.Warning != "" {
			t.Errorf("%s is %+v, want %q; %v", name, got, want, problems)
		}
	}
}
