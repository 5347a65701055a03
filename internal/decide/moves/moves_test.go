package moves

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTiming(t *testing.T) {
	now := time.Date(2030, 3, 10, 12, 0, 0, 0, time.UTC)
	at := func(hours float64) time.Time { return now.Add(time.Duration(hours * float64(time.Hour))) }
	const cron = "cron(0 3 * * ? *)"
	for name, c := range map[string]struct {
		Timing
		start         time.Time
		ended, drifts bool
	}{
		"cron with no dates":            {Timing: Timing{Expression: cron}},
		"cron drops a past start":       {Timing: Timing{Expression: cron, Start: at(-100)}},
		"a future start stays":          {Timing: Timing{Expression: "rate(1 hour)", Start: at(5.5)}, start: at(5.5)},
		"rate keeps its phase":          {Timing: Timing{Expression: "rate(6 hours)", Start: at(-25)}, start: at(5)},
		"rate in days":                  {Timing: Timing{Expression: "rate(1 day)", Start: at(-49)}, start: at(23)},
		"rate in minutes":               {Timing: Timing{Expression: "rate(45 minutes)", Start: at(-1)}, start: at(0.5)},
		"rate does not repeat this run": {Timing: Timing{Expression: "rate(2 hours)", Start: at(-4)}, start: at(2)},
		"rate with no start":            {Timing: Timing{Expression: "rate(2 hours)"}, drifts: true},
		"a past end":                    {Timing: Timing{Expression: cron, Start: at(-9), End: at(-1)}, ended: true},
		"a future end":                  {Timing: Timing{Expression: cron, Start: at(-9), End: at(1)}},
		"an end before the next run":    {Timing: Timing{Expression: "rate(1 day)", Start: at(-1), End: at(2)}, start: at(23), ended: true},
		"a past at":                     {Timing: Timing{Expression: "at(2030-03-10T11:00:00)"}, ended: true},
		"at is in its own zone":         {Timing: Timing{Expression: "at(2030-03-10T11:00:00)", Zone: time.FixedZone("", -5*3600)}},
	} {
		if c.Zone == nil {
			c.Zone = time.UTC
		}
		if start := c.StartDate(now); !start.Equal(c.start) || c.Ended(now) != c.ended || c.Drifts() != c.drifts {
			t.Errorf("%s: start %v, ended %t, drifts %t", name, start, c.Ended(now), c.Drifts())
		}
	}
}

func TestExtend(t *testing.T) {
	for name, c := range map[string]struct{ trail, at, to, want string }{
		"a first run":                 {"", "a", "b", "a b"},
		"nothing to move":             {"", "b", "b", "b"},
		"a rerun before the move":     {"a b", "a", "b", "a b"},
		"a rerun after the move":      {"a b", "b", "b", "a b"},
		"a further move":              {"a b", "b", "c", "a b c"},
		"a trail stays short":         {"a b c", "c", "d", "a c d"},
		"someone else has changed it": {"a b", "x", "b", "a x b"},
	} {
		if got := strings.Join(Extend(strings.Fields(c.trail), c.at, c.to), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFamily(t *testing.T) {
	for families, want := range map[string]string{"web": "web", "backup web": "web", "old": "old", "old old": "old", "old backup": "", "": ""} {
		if got := Family(strings.Fields(families), "web"); got != want {
			t.Errorf("%q: got %q, want %q", families, got, want)
		}
	}
}

func TestSettle(t *testing.T) {
	release := func(revision, trail string) RecordedRelease {
		return RecordedRelease{Revision: revision, Record: map[string][]string{"task": strings.Fields(trail)}}
	}
	undone := func(r RecordedRelease) RecordedRelease { r.Undone = true; return r }
	left := func(r RecordedRelease) RecordedRelease { r.Undone, r.Left = true, true; return r }
	on := func(serving RecordedRelease, others ...RecordedRelease) ServiceReleases {
		return ServiceReleases{Serving: serving, Others: others}
	}
	named := func(s ServiceReleases) ServiceReleases { s.Named = true; return s }
	doubted := func(s ServiceReleases) ServiceReleases { s.Doubted = true; return s }
	w1, w2, w3 := release("w:1", ""), release("w:2", "w:1 w:2"), release("w:3", "w:2 w:3")
	own2, own3, own4 := release("w:2", "c:1 c:2"), release("w:3", "c:2 c:3"), release("w:4", "c:3 c:4")

	for name, c := range map[string]struct {
		ServiceReleases
		at, want       string
		listing        Listing
		unfit, strayed bool
	}{
		"one release":                         {ServiceReleases: on(w2, left(w3)), at: "w:3", want: "w:2"},
		"repeated":                            {ServiceReleases: on(w2, undone(w3)), at: "w:2", want: "w:2"},
		"two releases":                        {ServiceReleases: on(w1, left(w3), undone(w2)), at: "w:3", want: "w:1"},
		"it came from an undone release":      {ServiceReleases: on(w1, left(w3), undone(w2)), at: "w:2", want: "w:1"},
		"it lagged behind the service":        {ServiceReleases: on(w2, left(release("w:3", "w:0 w:3"))), at: "w:3", want: "w:2"},
		"a person undid the release":          {ServiceReleases: on(w1, undone(w2)), at: "w:2", want: "w:1"},
		"a person approved the release":       {ServiceReleases: on(w2, w1), at: "w:1", want: "w:2"},
		"not forward to an unjudged release":  {ServiceReleases: doubted(on(w2, w1)), at: "w:1", want: "w:1"},
		"but back to one":                     {ServiceReleases: doubted(on(w2, undone(w3))), at: "w:3", want: "w:2"},
		"it runs a revision never released":   {ServiceReleases: on(w2, left(w3)), at: "w:9", want: "w:2", strayed: true},
		"someone gave it another family":      {ServiceReleases: on(w2, left(w3)), at: "x:9", want: "x:9", strayed: true},
		"a later config has dropped it":       {ServiceReleases: on(release("w:3", ""), left(release("w:4", "")), w2), at: "w:2", want: "w:2"},
		"a later release did not name it":     {ServiceReleases: on(w1, left(release("w:3", "")), undone(w2)), at: "w:2", want: "w:1"},
		"listed, with no record":              {ServiceReleases: on(w1, left(release("w:2", ""))), listing: Follows, at: "w:2", want: "w:1"},
		"unlisted, with no record":            {ServiceReleases: on(w1, left(release("w:2", ""))), at: "w:2", want: "w:2"},
		"listed, and never in the family":     {ServiceReleases: on(w1, left(release("w:2", "x:1 w:2"))), listing: Follows, at: "x:1", want: "x:1"},
		"what serves lacks its container":     {ServiceReleases: on(w1, left(release("w:2", "x:1 w:2"))), unfit: true, at: "w:2", want: "x:1"},
		"the service returned to a copy":      {ServiceReleases: on(release("w:4", "w:1 w:4"), left(w3), w2), at: "w:3", want: "w:4"},
		"--to a later release":                {ServiceReleases: named(on(w3, left(w2))), at: "w:2", want: "w:3"},
		"own":                                 {ServiceReleases: on(own2, left(own3)), at: "c:3", want: "c:2"},
		"own, in the service's family":        {ServiceReleases: on(w1, left(release("w:3", "w:7 w:8"))), listing: Own, at: "w:8", want: "w:7"},
		"own, past a release undone earlier":  {ServiceReleases: on(w1, left(own3), undone(own2)), at: "c:3", want: "c:1"},
		"own, killed before a further move":   {ServiceReleases: on(w1, left(release("w:3", "c:1 c:2 c:3"))), at: "c:2", want: "c:1"},
		"own, put back by Terraform":          {ServiceReleases: on(own3, left(release("w:4", "c:1 c:4")), own2), at: "c:4", want: "c:3"},
		"own, last moved by another service":  {ServiceReleases: on(own2, left(own4)), at: "c:4", want: "c:3"},
		"own, undone once and released again": {ServiceReleases: on(release("w:4", ""), left(release("w:5", "c:2 c:5")), release("w:3", "c:1 c:2"), undone(own2)), at: "c:5", want: "c:2"},
		"own, released twice":                 {ServiceReleases: on(release("w:3", "c:1 c:3"), left(release("w:2", "c:1 c:3 c:2"))), at: "c:2", want: "c:3"},
		"own, --to a later release":           {ServiceReleases: named(on(own4, left(own2), undone(own3))), at: "c:2", want: "c:4"},
		"own, --to leaves a person's change":  {ServiceReleases: named(on(own3, left(own2))), at: "c:9", want: "c:9", strayed: true},
	} {
		task := Task{Key: "task", At: c.at, Listing: c.listing, Unfit: c.unfit}
		if got := c.Settle(task); got != c.want || c.Strayed(task) != c.strayed {
			t.Errorf("%s: got %s, want %s; strayed: %t", name, got, c.want, c.Strayed(task))
		}
	}
}

func TestUndo(t *testing.T) {
	part := func(day int, trail string) Part {
		return Part{ReleaseID: string(rune('0' + day)), Time: time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC), Trail: strings.Fields(trail)}
	}
	a2, a3, b2, b3 := part(1, "a1 a2"), part(2, "a2 a3"), part(1, "b1 b2"), part(2, "b2 b3")
	for name, c := range map[string]struct {
		tasks         []Standalone
		again, undone bool
		want          []string
	}{
		"both moved":               {tasks: []Standalone{{"a3", a3, a3}, {"b3", b3, b3}}, want: []string{"a2", "b2"}},
		"only one was changed":     {tasks: []Standalone{{"a3", a3, a3}, {"b2", b2, b2}}, want: []string{"a2", ""}},
		"half undone":              {tasks: []Standalone{{"a2", a3, a2}, {"b3", b3, b3}}, again: true, want: []string{"", "b2"}},
		"undone":                   {tasks: []Standalone{{"a2", a3, a2}, {"b2", b2, b2}}, undone: true, want: []string{"", ""}},
		"again":                    {tasks: []Standalone{{"a2", a3, a2}, {"b2", b2, b2}}, again: true, undone: true, want: []string{"a1", "b1"}},
		"again, with none on file": {tasks: []Standalone{{At: "a1", Last: a2}}, again: true, undone: true, want: []string{""}},
	} {
		if got, undone := Undo(c.tasks, c.again); !slices.Equal(got, c.want) || undone != c.undone {
			t.Errorf("%s: got %q, undone %t", name, got, undone)
		}
	}
}
