package errorrate

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

func TestAnswersThatServiceConnectLacks(t *testing.T) {
	for name, c := range map[string]struct {
		before, since int // requests received in a minute
		answers       []Count
		want          traffic.Outcome
	}{
		"half hang":              {1000, 1000, steady(4, 500, 0), traffic.Doubtful},
		"a tenth fewer":          {1000, 1000, steady(4, 900, 0), traffic.Passed},
		"fewer requests":         {1000, 500, steady(4, 500, 0), traffic.Passed},
		"other callers":          {4000, 4000, steady(4, 1000, 0), traffic.Passed},
		"half hang beside those": {4000, 4000, steady(4, 500, 0), traffic.Doubtful},
		"answers that come late": {1000, 1000, append(of(1000, 0), steady(3, 500, 0)...), traffic.Passed},
		"behind a load balancer": {0, 0, steady(4, 500, 0), traffic.Passed},
	} {
		r := release(steady(60, 1000, 0), c.answers, nil)
		for i := range r.Minutes {
			if m := &r.Minutes[i]; m.Start.Before(noon) {
				m.Old.Received = c.before
			} else {
				m.New.Received = c.since
			}
		}
		if got := Judge(r, false).Finding; got.Outcome != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
