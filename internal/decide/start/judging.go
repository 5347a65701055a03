package start

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// Judging is the evidence that was asked for, beyond the tasks' health.
type Judging struct {
	Alarms, Monitors []string
	ErrorRate        bool
	// WarnOnly names the checks that never fail the release.
	WarnOnly []string
}

// Any reports whether any was asked for.
func (j Judging) Any() bool { return j.ErrorRate || len(j.Alarms)+len(j.Monitors) > 0 }

// CanFail reports whether any that was asked for does more than warn.
func (j Judging) CanFail() bool {
	binds := func(check verdict.CheckName) bool { return !slices.Contains(j.WarnOnly, string(check)) }
	return (j.ErrorRate && binds(verdict.ErrorsCheck)) || (len(j.Alarms) > 0 && binds(verdict.AlarmsCheck)) ||
		(len(j.Monitors) > 0 && binds(verdict.MonitorsCheck))
}

// names words what was asked for, as a list.
func (j Judging) names() string {
	var names lines
	for _, alarm := range j.Alarms {
		names = append(names, "the alarm "+alarm)
	}
	names.addIf(j.ErrorRate, "the 5xx rate")
	for _, monitor := range j.Monitors {
		names = append(names, fmt.Sprintf("the monitor %q", monitor))
	}
	return strings.Join(names, ", ")
}

// UndoneTries gives the times in which this same release served before, and was undone.
func (w Want) UndoneTries(h history.History) []rollout.Period {
	return slices.DeleteFunc(h.UndonePeriods(), func(p rollout.Period) bool {
		return !slices.ContainsFunc(h.Entries, func(e history.Entry) bool { return e.Time.Equal(p.From) && w.Matches(&e) })
	})
}
