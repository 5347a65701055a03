package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/replay"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// Trials says how the checks did on releases that were only pretended, at times when nothing was released.
type Trials struct {
	// Judged counts those that had enough traffic.
	Judged int           `json:"judged"`
	Failed []FailedTrial `json:"failed"`
	// Reason says why none could be judged.
	Reason string `json:"reason,omitempty"`
}

// FailedTrial is a time at which even an unchanged release would have been reverted.
type FailedTrial struct {
	Time time.Time `json:"time"`
	deploy.Check
}

// Replay is History, with what the checks on errors and latency would have said of each release.
func (in *Inspector) Replay(ctx context.Context, target deploy.Target) History {
	h := in.History(ctx, target)
	if h.Error != "" {
		return h
	}
	series, groups, err := in.readSeries(ctx, h.past.Controller, h.past.State.Service, replay.Reach+traffic.Baseline)
	if err != nil {
		h.Error = "the metrics cannot be read, so nothing can be replayed: " + whyUnread(err)
		return h
	}
	r := replayer{past: h.past, series: series, groups: groups}
	for i, release := range h.Releases {
		for _, check := range r.judge(release) {
			h.Releases[i].Checks = append(h.Releases[i].Checks, plainCheck(check))
		}
	}
	h.Trials = r.trials()
	return h
}

func plainCheck(check verdict.CheckResult) deploy.Check {
	return deploy.Check{Name: string(check.Name), Status: string(check.Status), Detail: check.Detail}
}

const uncounted = "nothing counts this service's HTTP requests"

// replayer has no series if the service's requests are uncounted.
type replayer struct {
	past   *Past
	series *metrics.Series
	groups metrics.Groups
}

func (r replayer) judge(row HistoryRow) []verdict.CheckResult {
	switch {
	case r.series == nil:
		return replay.NotJudged(uncounted)
	case row.Ending == notStarted:
		return replay.NotJudged("it had no traffic")
	case row.Kind == kindRevert || deploy.Verb(row.Kind).GoesBack():
		return replay.NotJudged("a way back is not checked")
	case row.Time.IsZero() || r.past.Entries[row.entry].FromTag:
		return replay.NotJudged("AWS has no record of its deployment")
	case row.Time.Before(r.series.Now.Add(-replay.Reach)):
		return replay.NotJudged("it is more than two weeks old")
	}
	release, hadTraffic := r.release(row.entry)
	if !hadTraffic {
		return replay.NotJudged("it had no traffic")
	}
	checks := replay.Judge(release)
	for i, check := range checks {
		if row.Kind == string(plain.VerbRestart) && check.Status == verdict.CheckFailed {
			checks[i].Status = verdict.CheckWarned
		}
	}
	return checks
}

// release gives the traffic of one of the history's entries, until the next deployment or its own rollback.
func (r replayer) release(i int) (_ traffic.Timeline, hadTraffic bool) {
	entry, left := r.past.Entries[i], r.series.Now
	release := traffic.Timeline{Began: entry.Time, Rolling: true, Others: r.undoneBefore(entry.Time)}
	if i+1 < len(r.past.Entries) {
		left = cmp.Or(r.past.Entries[i+1].Time, left)
	}
	switch entry.Ending {
	case history.Served:
		release.Full = cmp.Or(entry.Ended, entry.Time)
	case history.RolledBack:
		left = cmp.Or(entry.Ended, left)
	}
	release.Stops = []rollout.Period{{From: entry.Time, To: release.Full}} // AWS keeps no record of when each task stopped
	if idle := r.idleAt(entry.Time); !r.past.Controller.Drains() && len(idle) > 0 && len(idle) < len(r.groups) {
		return replay.Shifted(r.fill(release, left, idle))
	}
	return r.fill(release, left, nil), true
}

func (r replayer) fill(release traffic.Timeline, until time.Time, own []string) traffic.Timeline {
	release.Now = until
	release = r.series.Fill(release, metrics.Sides{Groups: r.groups, New: own})
	release.Now = r.series.Now
	return release
}

// idleAt gives the target groups that had no request as a deployment began. A blue/green release goes into those.
func (r replayer) idleAt(began time.Time) (idle []string) {
	for arn, group := range r.groups {
		minutes := r.series.Fill(traffic.Timeline{Began: began, Now: began}, metrics.Sides{Groups: metrics.Groups{arn: group}}).Minutes
		if slices.ContainsFunc(traffic.Last(minutes, 2), func(m traffic.Minute) bool { return m.Old.Requests == 0 }) {
			idle = append(idle, arn)
		}
	}
	return idle
}

// undoneBefore gives the times of the releases that had been undone by then, which a deploy would have left out.
func (r replayer) undoneBefore(then time.Time) []rollout.Period {
	earlier := history.History{Now: then, Entries: r.past.Entries}
	if later := slices.IndexFunc(earlier.Entries, func(e history.Entry) bool { return !e.Time.Before(then) }); later >= 0 {
		earlier.Entries = earlier.Entries[:later]
	}
	periods := earlier.UndonePeriods()
	for i := range periods {
		periods[i].To = cmp.Or(periods[i].To, then)
	}
	return periods
}

func (r replayer) trials() *Trials {
	trials := &Trials{Failed: []FailedTrial{}}
	switch {
	case r.series == nil:
		trials.Reason = uncounted
		return trials
	case r.past.Incomplete != nil:
		trials.Reason = "without AWS's history, the times with no release are unknown"
		return trials
	}
	for _, start := range replay.Trials(r.deployments()) {
		pretended := traffic.Timeline{Began: start, Full: start, Others: r.undoneBefore(start)}
		worst := replay.Worst(replay.Judge(r.fill(pretended, start.Add(replay.TrialLength), nil)))
		if worst.Status != verdict.CheckNotJudged {
			trials.Judged++
		}
		if worst.Status == verdict.CheckFailed {
			trials.Failed = append(trials.Failed, FailedTrial{start.UTC(), plainCheck(worst)})
		}
	}
	if trials.Judged == 0 {
		trials.Reason = "there was too little traffic between the releases"
	}
	return trials
}

// deployments gives the span in which all deployments are known, and their times.
func (r replayer) deployments() (span rollout.Period, periods []rollout.Period) {
	span = rollout.Period{From: r.series.Now.Add(-replay.Reach), To: r.series.Now}
	for _, entry := range r.past.Entries {
		period := rollout.Period{From: entry.Time, To: entry.Ended}
		if entry.Ending != history.InFlight {
			period.To = cmp.Or(entry.Ended, entry.Time)
		}
		if !entry.Time.IsZero() {
			periods = append(periods, period)
		}
	}
	if len(periods) >= records.All && periods[0].From.After(span.From) {
		span.From = periods[0].From
	}
	return span, periods
}
