package errorrate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func at(minutes float64) time.Time { return noon.Add(time.Duration(minutes * float64(time.Minute))) }

// of gives minutes with so many requests each, and these errors.
func of(requests int, errors ...int) (counts []Count) {
	for _, e := range errors {
		counts = append(counts, Count{requests, e})
	}
	return counts
}

func steady(minutes, requests, errors int) []Count {
	return slices.Repeat(of(requests, errors), minutes)
}

func (c Count) load() traffic.Load {
	return traffic.Load{Requests: c.Requests, Answers: c.Requests, Errors: c.Errors}
}

// release begins at noon, and is read when all of it has settled.
func release(before, fresh, beside []Count) traffic.Timeline {
	r := traffic.Timeline{Began: noon, Full: noon, Now: at(float64(len(fresh))).Add(traffic.Settling)}
	for i, old := range before {
		r.Minutes = append(r.Minutes, traffic.Minute{Start: at(float64(i - len(before))), Old: old.load()})
	}
	for i, count := range fresh {
		m := traffic.Minute{Start: at(float64(i)), New: count.load()}
		if i < len(beside) {
			m.Old = beside[i].load()
		}
		r.Minutes = append(r.Minutes, m)
	}
	return r
}

func fails(r traffic.Timeline) bool { return Judge(r, false).Outcome == traffic.Failed }

func TestWhichReleasesFail(t *testing.T) {
	calm := steady(60, 1000, 2)
	for _, c := range []struct {
		name                  string
		before, fresh, beside []Count
		failsAt, over         int // the minute that fails it, and how many the reason covers
	}{
		{name: "as good as before", before: calm, fresh: steady(8, 1000, 2)},
		{name: "a rise to 0.5% is allowed", before: steady(60, 1000, 0), fresh: steady(30, 1000, 5)},
		{name: "5% fails in four minutes", before: calm, fresh: steady(8, 1000, 50), failsAt: 4, over: 4},
		{name: "also when it starts late", before: calm, fresh: of(1000, 2, 2, 50, 50, 50, 50, 50), failsAt: 6, over: 4},
		{name: "half fails in two", before: calm, fresh: steady(8, 1000, 500), failsAt: 2, over: 2},
		{name: "half of a trickle too", before: calm, fresh: steady(8, 6, 3), failsAt: 2, over: 2},
		{name: "but not two lone requests", before: calm, fresh: of(1, 1, 1, 0, 0)},
		{name: "one minute of outage", before: calm, fresh: of(1000, 2, 1000, 2, 2)},
		{name: "a burst that touches three minutes", before: calm, fresh: of(1000, 200, 500, 200, 2, 2)},
		{name: "two bursts apart", before: calm, fresh: of(1000, 100, 100, 100, 2, 100, 100, 100)},
		{name: "as bad as the old one", before: steady(60, 1000, 500), fresh: steady(8, 1000, 500)},
		{name: "as bad as the old one has just become", before: append(steady(57, 1000, 2), steady(3, 1000, 500)...), fresh: steady(8, 1000, 500)},
		{name: "an outage that hits both sides of a canary", before: calm, fresh: steady(8, 100, 50), beside: steady(8, 900, 450)},
		{name: "a canary that fails alone", before: calm, fresh: steady(8, 100, 50), beside: steady(8, 900, 2), failsAt: 2, over: 2},
		{name: "an earlier burst excuses nothing", before: append(steady(3, 1000, 900), steady(57, 1000, 2)...), fresh: steady(8, 1000, 50), failsAt: 4, over: 4},
		{name: "nor does a release that was reverted", before: slices.Concat(steady(40, 1000, 2), steady(8, 1000, 500), steady(12, 1000, 2)), fresh: steady(8, 1000, 50), failsAt: 4, over: 4},
		{name: "a short baseline counts whole", before: of(1000, 0, 100), fresh: steady(8, 1000, 50)},
		{name: "a first release is held to no errors", fresh: steady(8, 1000, 50), failsAt: 4, over: 4},
		{name: "errors with no requests are not yet a minute", before: calm, fresh: steady(8, 0, 50)},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := Judge(release(c.before, c.fresh, c.beside), false)
			failed := got.Outcome == traffic.Failed
			if failed != (c.over > 0) || failed && (len(got.Judged) != c.failsAt || !strings.Contains(got.Text, fmt.Sprintf("for %d minutes", c.over))) {
				t.Errorf("after %d minutes it says %q, want %d to fail it after %d", len(got.Judged), got.Text, c.over, c.failsAt)
			}
		})
	}
}

func TestWhenAReleasePasses(t *testing.T) {
	calm := steady(60, 1000, 2)
	for _, c := range []struct {
		name    string
		fresh   []Count
		insists bool
		change  func(*traffic.Timeline)
		want    traffic.Outcome
	}{
		{name: "not in two minutes", fresh: steady(2, 1000, 2)},
		{name: "early, in three", fresh: steady(3, 1000, 2), want: traffic.Passed},
		{name: "which must be whole", fresh: steady(3, 1000, 2), change: func(r *traffic.Timeline) { r.Began = at(0.01) }},
		{name: "and settled", fresh: steady(3, 1000, 2), change: func(r *traffic.Timeline) { r.Now = at(4.99) }},
		{name: "and at full traffic", fresh: steady(7, 1000, 2), change: func(r *traffic.Timeline) { r.Full = at(5) }},
		{name: "and have 600 requests", fresh: steady(3, 199, 0)},
		{name: "a burst delays it", fresh: of(1000, 2, 100, 2, 2)},
		{name: "in eight for one who insists", fresh: steady(7, 1000, 2), insists: true},
		{name: "and no later", fresh: steady(8, 1000, 2), insists: true, want: traffic.Passed},
		{name: "a canary's minutes count towards those", fresh: steady(8, 100, 0), change: func(r *traffic.Timeline) { r.Full = at(8) }, want: traffic.Passed},
		{name: "a rolling release's mixed ones do not", fresh: steady(8, 100, 0), change: func(r *traffic.Timeline) { r.Full, r.Rolling = at(8), true }},
		{name: "not while errors rise", fresh: append(steady(7, 1000, 2), Count{1000, 50})},
		{name: "until the time is up", fresh: append(steady(9, 1000, 2), Count{1000, 10}), want: traffic.Passed},
		{name: "when a real rise is a warning", fresh: append(steady(9, 1000, 2), Count{1000, 50}), want: traffic.Doubtful},
		{name: "too few requests are no pass", fresh: steady(8, 74, 0), want: traffic.NotJudged},
		{name: "nor are none", fresh: steady(10, 0, 0), want: traffic.NotJudged},
	} {
		r := release(calm, c.fresh, nil)
		if c.change != nil {
			c.change(&r)
		}
		if got := Judge(r, c.insists); got.Outcome != c.want {
			t.Errorf("%s: got %+v", c.name, got.Finding)
		}
	}
}

func TestAnUnsettledMinuteFailsOnlyAGrossFault(t *testing.T) {
	for _, c := range []struct {
		name string
		seen traffic.Load
		want bool
	}{
		{"half fail", traffic.Load{Requests: 1000, Answers: 1000, Errors: 500}, true},
		{"half of those so far", traffic.Load{Requests: 400, Answers: 400, Errors: 200}, true},
		{"a tenth, published ahead of the rest", traffic.Load{Requests: 50, Answers: 120, Errors: 100}, false},
	} {
		r := release(steady(60, 1000, 2), nil, nil)
		r.Minutes = append(r.Minutes, traffic.Minute{Start: at(0), New: c.seen}, traffic.Minute{Start: at(1), New: c.seen})
		if r.Now = at(2.5); fails(r) != c.want {
			t.Errorf("%s: got %+v", c.name, Judge(r, false).Finding)
		}
	}
}

func TestAnUnansweredRequestNeedsTwoWitnesses(t *testing.T) {
	for _, c := range []struct {
		name                                         string
		oldGap, oldBalancer, gap, balancer, timeouts int
		stops                                        []rollout.Period
		now                                          float64
		want                                         traffic.Outcome
	}{
		{name: "it hangs", gap: 50, balancer: 50, timeouts: 50, want: traffic.Failed},
		{name: "it resets", gap: 50, balancer: 50, want: traffic.Failed},
		{name: "it hangs beside a neighbour that fails", gap: 50, balancer: 900, want: traffic.Failed},
		{name: "half hang, and have yet to settle", gap: 500, balancer: 500, now: 2, want: traffic.Failed},
		{name: "WebSockets", oldGap: 300, gap: 300, want: traffic.Passed},
		{name: "a neighbour fails", balancer: 900, want: traffic.Passed},
		{name: "both", oldGap: 300, gap: 320, balancer: 900, want: traffic.Passed},
		{name: "late answers beside that neighbour", gap: 500, balancer: 900, now: 4},
		{name: "both, for the last hour", oldGap: 300, oldBalancer: 900, gap: 320, balancer: 900, want: traffic.Passed},
		{name: "old tasks stop, which neither fails nor passes it", gap: 50, balancer: 50, stops: []rollout.Period{{To: at(6)}}},
		{name: "it hangs while they do", gap: 50, balancer: 50, timeouts: 50, stops: []rollout.Period{{To: at(6)}}, want: traffic.Failed},
		{name: "it resets while they only drain", gap: 50, balancer: 50, stops: []rollout.Period{{To: at(0.5)}, {From: at(2.2), To: at(2.3)}}, want: traffic.Failed},
		{name: "clients give up first", gap: 500, want: traffic.Doubtful},
	} {
		r := release(steady(60, 1000, 0), steady(6, 1000, 0), nil)
		for i := range r.Minutes {
			if m := &r.Minutes[i]; m.Start.Before(noon) {
				m.Old.Answers, m.BalancerErrors = m.Old.Answers-c.oldGap, c.oldBalancer
			} else {
				m.New.Answers, m.BalancerErrors, m.Timeouts = m.New.Answers-c.gap, c.balancer, c.timeouts
			}
		}
		if r.Rolling, r.Stops = c.stops != nil, c.stops; c.now > 0 {
			r.Now = at(c.now)
		}
		if got := Judge(r, false); got.Outcome != c.want {
			t.Errorf("%s: got %+v", c.name, got.Finding)
		}
	}
}

func TestAHangIsWitnessedByTheNextMinutesTimeouts(t *testing.T) {
	for _, c := range []struct {
		name           string
		gaps, timeouts [3]int
		want           bool
	}{
		{"half hang, and the last 504s are still coming", [3]int{500, 500, 0}, [3]int{0, 500, 340}, true},
		{"too few of them have come", [3]int{500, 500, 0}, [3]int{0, 500, 200}, false},
		{"one minute hangs, and the next one's answers are late", [3]int{500, 500, 0}, [3]int{0, 500, 0}, false},
		{"late answers beside a neighbour that hangs", [3]int{500, 500, 0}, [3]int{900, 900, 900}, false},
	} {
		r := release(steady(60, 1000, 0), steady(3, 1000, 0), nil)
		for i := range 3 {
			m := &r.Minutes[60+i]
			m.New.Answers, m.BalancerErrors, m.Timeouts = m.New.Answers-c.gaps[i], c.timeouts[i], c.timeouts[i]
		}
		if r.Now = at(3.7); fails(r) != c.want {
			t.Errorf("%s: got %+v", c.name, Judge(r, false).Finding)
		}
	}
}

func TestComparisonsInWords(t *testing.T) {
	result := Result{Before: Count{1_200_000, 12}}
	canary := Minute{New: Count{1204, 373}, Old: Count{10880, 22}}
	for want, got := range map[string]Comparison{
		"new 31% of 1,204, old 0.2% of 10,880":                            result.Compare(canary),
		"new 5% of 8,004, old under 0.1% of 1,200,000 in the hour before": result.Compare(canary, Minute{New: Count{6800, 27}}),
		"new 0% of 60, old no requests in the hour before":                Result{}.Compare(Minute{New: Count{60, 0}}),
		"new 100% of 10, old under 0.1% of 1,200,000 in the hour before":  result.Compare(Minute{New: Count{10, 14}}),
	} {
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARerunIsNotComparedWithItsFirstTry(t *testing.T) {
	rerun := release(append(steady(50, 1000, 2), steady(10, 1000, 500)...), steady(8, 1000, 500), nil)
	if fails(rerun) {
		t.Error("a release that is as bad as the old one fails")
	}
	if rerun.Others = []rollout.Period{{From: at(-10)}}; !fails(rerun) {
		t.Error("the first try's errors excuse the rerun")
	}
}

func TestTheBaselineIsOfTheOldReleaseAlone(t *testing.T) {
	for _, c := range []struct {
		name   string
		others []rollout.Period
		since  float64
	}{
		{"nothing was undone", nil, -60},
		{"long ago", []rollout.Period{{From: at(-200), To: at(-100)}}, -60},
		{"lately", []rollout.Period{{From: at(-40), To: at(-10)}}, -100},
		{"twice", []rollout.Period{{From: at(-150), To: at(-90)}, {From: at(-40), To: at(-10)}}, -210},
		{"after a week", []rollout.Period{{From: at(-10080), To: at(-10)}}, -1500},
	} {
		if got := (traffic.Timeline{Began: noon, Others: c.others}).Since(); !got.Equal(at(c.since)) {
			t.Errorf("%s: since %s, want %s", c.name, got, at(c.since))
		}
	}
	fix := release(slices.Concat(steady(70, 1000, 2), steady(30, 1000, 500), steady(10, 1000, 2)), steady(8, 1000, 50), nil)
	fix.Others = []rollout.Period{{From: at(-40), To: at(-10)}}
	if got := Judge(fix, false); got.Outcome != traffic.Failed || got.Before != (Count{60_000, 120}) {
		t.Errorf("it says %q, against %+v", got.Text, got.Before)
	}
}

func TestWithNoOldRateOnlyAGrossFailureShows(t *testing.T) {
	for errors, want := range map[int]traffic.Outcome{10: traffic.NotJudged, 150: traffic.NotJudged, 500: traffic.Failed} {
		fix := release(steady(60, 1000, 500), steady(8, 1000, errors), nil)
		fix.Others = []rollout.Period{{From: at(-5000), To: noon}}
		if got := Judge(fix, false); got.Outcome != want {
			t.Errorf("%d errors a minute: got %+v", errors, got.Finding)
		}
	}
}

func TestAReleaseThatFailsAsTheOldOneDidIsNoPass(t *testing.T) {
	same := release(steady(60, 1000, 500), steady(8, 1000, 500), nil)
	if got := Judge(same, false); got.Outcome != traffic.Doubtful || !got.OldFailing {
		t.Errorf("got %+v", got.Finding)
	}
}

func TestMixedMinutesFailNothingWhileTheirRateFalls(t *testing.T) {
	for _, c := range []struct {
		errors []int
		full   float64
		want   bool
	}{
		{[]int{500, 400, 300, 200, 100, 2}, 5, false},
		{[]int{2, 200, 400, 300, 200, 100}, 6, false},
		{[]int{100, 200, 300, 400}, 6, true},
		{[]int{400, 400}, 6, true},
		{[]int{500, 400}, 1, true},
	} {
		r := release(steady(60, 1000, 2), of(1000, c.errors...), nil)
		if r.Rolling, r.Full = true, at(c.full); fails(r) != c.want {
			t.Errorf("%v, mixed for %v minutes: got %+v", c.errors, c.full, Judge(r, false).Finding)
		}
	}
}

func TestWhenTheOldReleaseWasFailing(t *testing.T) {
	well, broken, gap := Count{1000, 2}.load(), Count{1000, 500}.load(), traffic.Load{Requests: 1000, Answers: 500}
	for name, c := range map[string]struct {
		usual, last, fresh traffic.Load
		want               bool
	}{
		"never":                              {well, well, broken, false},
		"in its last minute":                 {well, broken, well, true},
		"whose clients gave up":              {well, gap, well, true},
		"a handful of errors":                {well, Count{20, 4}.load(), well, false},
		"by a gap that this release closes":  {gap, gap, well, true},
		"not by one that stays":              {gap, gap, gap, false},
		"nor by one that it fills with 500s": {gap, gap, Count{1000, 1000}.load(), false},
	} {
		r := release(steady(60, 0, 0), steady(4, 0, 0), nil)
		for i := range 60 {
			r.Minutes[i].Old, r.Minutes[60+i%4].New = c.usual, c.fresh
		}
		if r.Minutes[59].Old = c.last; Judge(r, false).OldFailing != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestWhichRecentCountsPointToAFailure(t *testing.T) {
	gap := traffic.Load{Requests: 1000, Answers: 500}
	for name, c := range map[string]struct {
		seen              traffic.Load
		balancer, usually int
		now               float64
		want              bool
	}{
		"a quarter fail":                    {seen: Count{1000, 250}.load(), now: 2, want: true},
		"a few errors ahead of the rest":    {seen: traffic.Load{Answers: 9, Errors: 9}, now: 2},
		"answers that are yet to come":      {seen: gap, now: 2},
		"a gap, and the first 504s":         {seen: gap, balancer: 100, now: 2, want: true},
		"those that a neighbour always has": {seen: gap, balancer: 100, usually: 100, now: 2},
		"a gap that is final":               {seen: gap, now: 4, want: true},
	} {
		r := release(steady(60, 1000, 2), nil, nil)
		for i := range r.Minutes {
			r.Minutes[i].BalancerErrors = c.usually
		}
		r.Minutes = append(r.Minutes, traffic.Minute{Start: at(0), New: c.seen}, traffic.Minute{Start: at(1), BalancerErrors: c.balancer, Timeouts: c.balancer})
		if r.Now = at(c.now); Judge(r, false).Rising != c.want {
			t.Errorf("%s: got %+v", name, Judge(r, false).Finding)
		}
	}
}

func TestWhichMinutesPointToAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		errors []int
		want   bool
	}{
		"one just over its allowance": {[]int{2, 10}, false},
		"one far over it":             {[]int{2, 50}, true},
		"two over it":                 {[]int{12, 12}, true},
	} {
		got := Judge(release(steady(60, 1000, 2), of(1000, c.errors...), nil), false)
		if got.Rising != c.want || got.Outcome == traffic.Passed {
			t.Errorf("%s: got %+v", name, got.Finding)
		}
	}
}
