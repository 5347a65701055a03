package verdict

import (
	"fmt"
	"strings"
)

// CheckName is how flags and the JSON spell a check.
type CheckName string

const (
	TasksCheck    CheckName = "tasks"
	ErrorsCheck   CheckName = "errors"
	LatencyCheck  CheckName = "latency"
	AlarmsCheck   CheckName = "alarms"
	MonitorsCheck CheckName = "monitors"
	LogsCheck     CheckName = "logs"
)

// CheckStatus is how a check stands. One that has no verdict yet is not judged.
type CheckStatus string

const (
	CheckPassed    CheckStatus = "passed"
	CheckFailed    CheckStatus = "failed"
	CheckWarned    CheckStatus = "warned"
	CheckNotJudged CheckStatus = "not-judged"
)

// CheckResult is what one check says of a release.
type CheckResult struct {
	Name   CheckName
	Status CheckStatus
	// Detail has the figures, as in "0.2% (was 0.2%)", or else the cause or why there is no verdict.
	Detail string
}

// Checked words the checks as in "tasks; errors 0.2% (was 0.2%); not judged: logs".
func Checked(checks []CheckResult) string {
	var parts []string
	named := map[CheckStatus][]string{}
	for _, check := range checks {
		if check.Status == CheckPassed {
			parts = append(parts, strings.TrimSpace(fmt.Sprint(check.Name, " ", check.Detail)))
		} else {
			named[check.Status] = append(named[check.Status], string(check.Name))
		}
	}
	for _, status := range []CheckStatus{CheckFailed, CheckWarned, CheckNotJudged} {
		if names := named[status]; len(names) > 0 {
			parts = append(parts, strings.ReplaceAll(string(status), "-", " ")+": "+strings.Join(names, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// Checks gives each check as it stands at this verdict, the tasks first.
func (e *Evidence) Checks(goal Goal, v Verdict) []CheckResult {
	checks := []CheckResult{e.tasksCheck(v)}
	for _, name := range goal.Sources {
		check := e.Readings[name].result(goal.Terms[name].Check)
		switch {
		case check.Name == "":
		case check.Name != TasksCheck:
			checks = append(checks, check)
		case checks[0].Status == CheckPassed:
			checks[0] = check
		}
	}
	return checks
}

func (e *Evidence) tasksCheck(v Verdict) CheckResult {
	switch {
	case v.Kind == Failed && (v.Cause.ByTasks() || v.Cause.Kind == Unhealthy || v.Cause.Kind == Unplaced):
		return CheckResult{TasksCheck, CheckFailed, v.Cause.Text}
	case !e.Arrived():
		return CheckResult{TasksCheck, CheckNotJudged, "the rollout has not finished"}
	case e.Latest.Required == 0:
		return CheckResult{TasksCheck, CheckNotJudged, "no task ran"}
	}
	return CheckResult{Name: TasksCheck, Status: CheckPassed}
}

func (s source) result(name CheckName) CheckResult {
	switch s.Status {
	case Failing:
		return CheckResult{name, CheckFailed, s.cause().Text}
	case Warning:
		return CheckResult{name, CheckWarned, s.cause().Text}
	case Unavailable:
		return CheckResult{name, CheckNotJudged, s.cause().Text}
	case Unread:
		return CheckResult{name, CheckNotJudged, "the new tasks have had no traffic"}
	case Pending, Abstaining:
		return CheckResult{name, CheckNotJudged, s.Detail}
	}
	return CheckResult{name, CheckPassed, s.Detail}
}
