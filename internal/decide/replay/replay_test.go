package replay

import (
	"fmt"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

var began = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return began.Add(time.Duration(n) * time.Minute) }

func TestJudge(t *testing.T) {
	well := traffic.Load{Requests: 1000, Answers: 1000, Errors: 2, Latency: 80 * time.Millisecond}
	failing, slow, quiet := well, well, traffic.Load{Requests: 10, Answers: 10}
	failing.Errors, slow.Latency = 500, time.Second
	for name, c := range map[string]struct {
		old, first, later traffic.Load
		minutes           int
		want              string
	}{
		"healthy":                       {well, well, well, 60, "passed passed"},
		"failing":                       {well, failing, failing, 60, "failed passed"},
		"failing, and soon replaced":    {well, failing, failing, 2, "failed not-judged"},
		"slow":                          {well, slow, slow, 60, "passed failed"},
		"a fault after the pass":        {well, well, failing, 60, "passed passed"},
		"replaced before a verdict":     {well, well, well, 2, "not-judged not-judged"},
		"a slow fix to a failing one":   {failing, slow, slow, 60, "passed warned"},
		"too little traffic beforehand": {quiet, failing, failing, 60, "not-judged not-judged"},
	} {
		release := traffic.Timeline{Began: began, Full: began, Now: minute(600)}
		for i := -60; i < c.minutes; i++ {
			m := traffic.Minute{Start: minute(i), New: c.later}
			if i < 0 {
				m.New, m.Old = traffic.Load{}, c.old
			} else if i < 10 {
				m.New = c.first
			}
			release.Minutes = append(release.Minutes, m)
		}
		if checks := Judge(release); fmt.Sprint(checks[0].Status, " ", checks[1].Status) != c.want {
			t.Errorf("%s: got %v, want %s", name, checks, c.want)
		}
	}
}

func TestTrialsKeepClearOfDeployments(t *testing.T) {
	var got []int
	for _, start := range Trials(rollout.Period{From: began, To: minute(120)}, []rollout.Period{{From: minute(30), To: minute(50)}, {From: minute(90)}}) {
		got = append(got, int(start.Sub(began).Minutes()))
	}
	if want := "[5 10 15 65 70 75]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
