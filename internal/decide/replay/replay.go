// Package replay decides what the checks on errors and latency would have said of a release that is long past, and
// how often they would have failed one when nothing was released.
package replay

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/latency"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

const (
	// Reach is how far back releases are replayed. CloudWatch keeps minutes for a day longer.
	Reach = 14 * 24 * time.Hour
	// A trial begins every TrialInterval, and TrialLength outlasts any verdict.
	TrialInterval = 5 * time.Minute
	TrialLength   = 15 * time.Minute
	// firstPass is the soonest that a release can pass. A failure before then still shows then.
	firstPass = traffic.EarlyMinutes*time.Minute + traffic.Settling
)

// NotJudged gives both checks one reason for having no verdict.
func NotJudged(why string) []verdict.CheckResult {
	finding := traffic.Finding{Outcome: traffic.NotJudged, Text: why}
	return results(finding, finding, false)
}

// Judge goes through a release a minute at a time, as a deploy would have, and stops at the first verdict. The
// release's minutes end where it was replaced, and its Now is when they were read.
func Judge(release traffic.Timeline) []verdict.CheckResult {
	if at(release, release.Began).Forecast() == 0 {
		return NotJudged("too little traffic")
	}
	last := earliest(release.Now, release.Minutes[len(release.Minutes)-1].End().Add(traffic.Settling))
	var errors errorrate.Result
	var answers traffic.Finding
	for now := release.Began.Truncate(time.Minute).Add(firstPass); ; now = now.Add(time.Minute) {
		then := at(release, earliest(now, last))
		errors, answers = errorrate.Judge(then, false), latency.Judge(then)
		outcomes := []traffic.Outcome{errors.Outcome, answers.Outcome}
		if slices.Contains(outcomes, traffic.Failed) || !slices.Contains(outcomes, traffic.Undecided) || !now.Before(last) {
			break
		}
	}
	return results(errors.Finding, answers, errors.OldFailing)
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// at gives what had happened by some time.
func at(release traffic.Timeline, now time.Time) traffic.Timeline {
	over, _ := slices.BinarySearchFunc(release.Minutes, now, func(m traffic.Minute, now time.Time) int { return m.Start.Compare(now) })
	release.Now, release.Minutes = now, release.Minutes[:over]
	if release.Full.After(now) {
		release.Full = time.Time{}
	}
	return release
}

func results(errors, answers traffic.Finding, oldFailing bool) []verdict.CheckResult {
	checks := []verdict.CheckResult{{Name: verdict.ErrorsCheck}, {Name: verdict.LatencyCheck}}
	for i, finding := range []traffic.Finding{errors, answers} {
		check := &checks[i]
		switch check.Detail = finding.Text; {
		case finding.Outcome == traffic.Passed:
			check.Status = verdict.CheckPassed
		case finding.Outcome == traffic.Failed && oldFailing:
			check.Status, check.Detail = verdict.CheckWarned, finding.Text+"; the old release was failing"
		case finding.Outcome == traffic.Failed:
			check.Status = verdict.CheckFailed
		case finding.Outcome == traffic.Doubtful:
			check.Status = verdict.CheckWarned
		case finding.Outcome == traffic.Undecided:
			check.Status, check.Detail = verdict.CheckNotJudged, "it has not had the traffic for long enough"
		default:
			check.Status = verdict.CheckNotJudged
		}
	}
	return checks
}

// Shifted dates a blue/green release by its own target groups' counts, since AWS records only when its deployment
// began and ended. It gives false if those groups had no request.
func Shifted(release traffic.Timeline) (traffic.Timeline, bool) {
	first := slices.IndexFunc(release.Minutes, func(m traffic.Minute) bool { return m.New.Requests > 0 })
	if first < 0 {
		return release, false
	}
	release.Began, release.Full, release.Rolling = release.Minutes[first].Start, time.Time{}, false
	if full := slices.IndexFunc(release.Minutes, func(m traffic.Minute) bool { return m.New.Requests > 0 && m.Old.Requests == 0 }); full >= 0 {
		release.Full = release.Minutes[full].Start
	}
	return release, true
}

// Trials gives the times within a span at which to pretend that a release began. None comes near a deployment.
func Trials(span rollout.Period, deployments []rollout.Period) (times []time.Time) {
	for start := span.From.Truncate(TrialInterval).Add(TrialInterval); !start.Add(TrialLength).After(span.To); start = start.Add(TrialInterval) {
		if !slices.ContainsFunc(deployments, func(p rollout.Period) bool { return p.Overlaps(start.Add(-TrialLength), start.Add(TrialLength)) }) {
			times = append(times, start)
		}
	}
	return times
}

// Worst sums a release's checks up. A release passes if some check passed, and none found anything wrong.
func Worst(checks []verdict.CheckResult) verdict.CheckResult {
	order := []verdict.CheckStatus{verdict.CheckFailed, verdict.CheckWarned, verdict.CheckPassed, verdict.CheckNotJudged}
	return slices.MinFunc(checks, func(a, b verdict.CheckResult) int {
		return slices.Index(order, a.Status) - slices.Index(order, b.Status)
	})
}
