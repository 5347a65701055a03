package source

import (
	"fmt"
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(*Standing)
		warning, refusal string
	}{
		"stable":            {change: func(*Standing) {}},
		"scaling out":       {change: func(s *Standing) { s.Desired = 9 }},
		"in flight":         {change: func(s *Standing) { s.InFlight = "d-1 is paused" }, refusal: "d-1 is paused"},
		"never served":      {change: func(s *Standing) { s.Serving = "" }, refusal: "no revision has served"},
		"left in place":     {change: func(s *Standing) { s.Failed, s.Unjudged = true, true }, refusal: "failed, and was left"},
		"still watched":     {change: func(s *Standing) { s.Unjudged = true }, refusal: "has yet to pass"},
		"sick":              {change: func(s *Standing) { s.Sick = "exit 1" }, refusal: "fail: exit 1"},
		"down":              {change: func(s *Standing) { s.Running = 0 }, refusal: "no task of web:2 runs"},
		"reverted":          {change: func(s *Standing) { s.Undone, s.UndoneFailed = "web:3", true }, refusal: "web:3 was reverted to web:2"},
		"rolled back":       {change: func(s *Standing) { s.Undone = "web:3" }, warning: "web:3 was rolled back"},
		"sibling in flight": {change: func(s *Standing) { s.Spread.RollingOut = []string{"api"} }, refusal: "still in flight in api"},
		"half released":     {change: func(s *Standing) { s.Spread.Ahead, s.Spread.Behind = []string{"api"}, []string{"web"} }, refusal: "serves in api, and not in web"},
		"wholly released":   {change: func(s *Standing) { s.Spread.Ahead = []string{"api", "web"} }},
		"asleep":            {change: func(s *Standing) { s.Desired, s.Running = 0, 0 }, warning: "scaled to zero"},
	} {
		service := Standing{Serving: "web:2", Desired: 2, Running: 2}
		c.change(&service)
		warning, refusal := Judge(service)
		if (warning == "") != (c.warning == "") || !strings.Contains(warning, c.warning) {
			t.Errorf("%s: warned %q, want %q", name, warning, c.warning)
		}
		if (refusal == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(refusal), c.refusal) {
			t.Errorf("%s: refused with %v, want %q", name, refusal, c.refusal)
		}
	}
}
