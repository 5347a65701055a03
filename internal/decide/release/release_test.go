package release

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// parse reads services such as "*api 0 1 -2; web 0 1". A star names the service. Release N was made on day N,
// and lists every service unless it is release 0, which is another tool's, or has a mark:
//
//	-N undone   ~N rolling out   <N a return   ?N only registered   =N passed, and changed nothing
//	Ns released alone   Nf another tool's   N! with no time on record
func parse(text string) (all Services) {
	var names []string
	for field := range strings.SplitSeq(text, ";") {
		names = append(names, strings.TrimPrefix(strings.Fields(field)[0], "*"))
	}
	for i, field := range strings.Split(text, ";") {
		words := strings.Fields(field)
		s := ServiceHistory{Name: names[i], Named: words[0][0] == '*', HasPast: len(words) > 2}
		for _, word := range words[1:] {
			part := partOf(s.Name, strings.Trim(word, "-~<?=!"), names)
			if strings.HasSuffix(word, "!") {
				part.Time = time.Time{}
			}
			switch mark := word[0]; mark {
			case '?':
				s.Pending = part
			case '=':
				s.Passed = part
			case '-', '~', '<':
				s.Parts, s.Undone, s.RollingOut, s.Returned = append(s.Parts, part), mark != '~', mark == '~', mark == '<'
			default:
				s.Parts, s.Serving, s.Passed, s.Undone = append(s.Parts, part), part, part, false
			}
		}
		all = append(all, s)
	}
	return all
}

func partOf(service, word string, names []string) Part {
	n, _ := strconv.Atoi(strings.TrimRight(word, "sf"))
	day := time.Date(2026, 3, 1+n, 0, 0, 0, 0, time.UTC)
	part := Part{Revision: fmt.Sprint(service, ":", n), Time: day, Registered: day, Foreign: n == 0 || strings.HasSuffix(word, "f")}
	if !part.Foreign {
		part.ID = word
	}
	if part.ID == strconv.Itoa(n) {
		part.Lists = names
	}
	return part
}

func TestRollback(t *testing.T) {
	for _, c := range []struct {
		services string
		again    bool
		release  string
		steps    []Step
	}{
		{"*api 0 1; *web 0 1", false, "1", []Step{Undo, Undo}},
		{"*api 0 1; *web 0 1 2", false, "2", []Step{Leave, Undo}},
		{"*api 0 1; web 0 1 2", false, "2", []Step{Leave, Undo}},
		{"*api 0; web 0 ~1", false, "1", []Step{Leave, Undo}},
		{"*api 0 1; web 0 1 -2", false, "2", []Step{Leave, Undo}},
		{"*api 0 1; web 0 1 -2", true, "1", []Step{UndoAgain, UndoAgain}},
		{"*api 0 1 -2; web 0 1 2", true, "2", []Step{Undo, UndoAgain}},
		{"*api 0 1; web 0 1 2s", false, "1", []Step{Undo, Leave}},
		{"*api 0 1; *web 0 1 2s", false, "2s", []Step{Leave, Undo}},
		{"*api 0 1; web 0 1 2 3s", false, "2", []Step{Leave, Leave}},
		{"*api 0 1; web 0 1 -2s", false, "1", []Step{Undo, UndoAgain}},
		{"*api 0 1; web 0 1 ~2s", false, "1", []Step{Undo, Blocked}},
		{"*api 0 1 2; *web 0 1 <2", false, "2", []Step{Undo, UndoReturn}},
		{"*api 0 1; *web 0 1 <2", false, "2", []Step{Leave, Undo}},
		{"*api 0 1f; *web 0 2f", false, "", []Step{Unplaced, Undo}},
		{"*api 0 1 -2!", false, "2", []Step{Undo}},
		{"*api 0 1; *web 0 1 -2!", false, "2", []Step{Unplaced, Undo}},
		{"*api 0 1 2f; web 0 1", false, "", []Step{Undo, Leave}},
	} {
		if got := parse(c.services).Rollback(c.again); got.Release.ID != c.release || !slices.Equal(got.Steps, c.steps) {
			t.Errorf("%s, again %t: got release %q and %v, want %q and %v", c.services, c.again, got.Release.ID, got.Steps, c.release, c.steps)
		}
	}
}

func TestWith(t *testing.T) {
	now, both := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), []string{"api", "web"}
	for name, c := range map[string]struct {
		a, b Part
		want bool
	}{
		"one ID, a slow stage":       {Part{ID: "x", Revision: "a", Lists: both, Time: now}, Part{ID: "x", Revision: "b", Lists: both, Time: now.AddDate(0, 0, 1)}, true},
		"one revision, together":     {Part{Revision: "a", Time: now}, Part{Revision: "a", Time: now.Add(time.Minute)}, true},
		"one revision, a day apart":  {Part{Revision: "a", Time: now}, Part{Revision: "a", Time: now.AddDate(0, 0, 1)}, false},
		"another service's revision": {Part{ID: "x", Revision: "a", Lists: both, Time: now}, Part{ID: "x", Revision: "a", Time: now}, false},
		"no IDs":                     {Part{Revision: "a", Time: now}, Part{Revision: "b", Time: now}, false},
	} {
		if c.a.With(c.b) != c.want || c.b.With(c.a) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestSpreadOfRelease2(t *testing.T) {
	for _, c := range []struct {
		services string
		apart    bool
		way      Way
	}{
		{services: "api 1 2; web 1 2"},
		{services: "api 1; web 1 2"},
		{services: "api 1; web 1 -2"},
		{services: "api 1 -2; web 1 -2"},
		{services: "api 1 -2 3s; web 1 2"},
		{services: "api 1 ?2; web 1 ~2"},
		{services: "api 1 ?2; web 1 2; db 1 3"},
		{services: "api 1 -2; web 1 2", apart: true, way: Way{WholeRelease: true}},
		{services: "api 1 ?2; web 1 2", apart: true, way: Way{Service: 1, WholeRelease: true}},
		{services: "api 1 -2; web 1 2 -3", apart: true, way: Way{Again: true, WholeRelease: true}},
	} {
		all := parse(c.services)
		release := partOf("web", "2", []string{"api", "web"})
		way, _ := all.WayBack(release)
		if spread := all.Spread(release); spread.Apart() != c.apart || (c.apart && way != c.way) {
			t.Errorf("%s: got %+v and %+v", c.services, spread, way)
		}
	}
}

func TestOutlived(t *testing.T) {
	for services, want := range map[string]bool{
		"api 1 -2; web 1 -2":    false,
		"api 1 -2; web 1 2":     false,
		"api 1 -2; web 1 3s":    false,
		"api 1 -2; web 1 ~3":    false,
		"api 1 -2; web 1 3":     true,
		"api 1 -2 =3s; web 1 2": true,
	} {
		if got := parse(services).Outlived("api"); got != want {
			t.Errorf("%s: got %t", services, got)
		}
	}
}

func TestAServiceWhoseHistoryGaveNoAnswerMayHaveAPast(t *testing.T) {
	for _, unavailable := range []bool{false, true} {
		if got := Of(history.History{Unavailable: unavailable}, nil).HasPast; got != unavailable {
			t.Errorf("unavailable %t: got %t", unavailable, got)
		}
	}
}
