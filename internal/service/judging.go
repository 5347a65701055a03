package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/diagnose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

const (
	defaultMonitorEvery    = 30 * time.Second
	defaultMonitorFailures = 2
)

// outline gives the request as plain values.
func outline(j plain.Judging) start.Judging {
	asked := start.Judging{Alarms: j.Alarms, ErrorRate: j.Judge5xx, WarnOnly: j.WarnOnly}
	for _, monitor := range j.Monitors {
		asked.Monitors = append(asked.Monitors, monitor.Name)
	}
	return asked
}

// openMonitoring refuses evidence that was asked for and cannot be read, before anything changes.
func (r *run) openMonitoring(ctx context.Context) (err error) {
	request := r.request
	r.monitoring, err = r.CloudWatch.Plan(ctx, monitoring.Request{
		Service: r.service, TargetGroups: r.controller.TargetGroups(),
		Alarms: request.Alarms, Monitors: outline(request.Judging).Monitors, ErrorRate: request.Judge5xx, WarnOnly: request.WarnOnly,
		Fix:     request.OverrideHold || request.Restart,
		Hurried: request.Hotswap || request.Until == plain.UntilServing || (request.Watch != nil && *request.Watch == 0),
	})
	if releases := request.Definition != nil || request.Render != nil || request.Revision != "" || request.Restart; releases {
		r.monitoring = r.monitoring.WithUnasked(ctx)
	}
	return err
}

// AwaitEvidence makes sure, before anything changes, that the alarms and the monitors can judge the release.
func (p *Plan) AwaitEvidence(ctx context.Context) error {
	if p.request.NoWait {
		return nil
	}
	if len(p.request.Alarms) > 0 {
		if err := p.monitoring.AwaitQuiet(ctx, p.log, p.want.UndoneTries(p.withRecords(ctx, p.past).History)); err != nil {
			return err
		}
	}
	return p.monitoring.Try(ctx, p.log, p.monitors(p.facts(p.Previous, "")), p.Previous)
}

// awaitsUnasked reports whether this job will wait for a check that nobody asked for, and that can fail the release.
func (p *Plan) awaitsUnasked() bool {
	if p.request.NoWait || p.request.Restart || p.service.DesiredCount == 0 {
		return false
	}
	return p.monitoring.AwaitsUnasked(p.startOptions(p.Definition).NothingChecksHealth())
}

// sources gives the checks beyond the tasks' health. Its monitors run until ctx ends. awaitsUnasked means that some
// which nobody asked for are waited for, and can fail the release.
func (r *run) sources(ctx context.Context, d *deployment) (sources []watch.Source, awaitsUnasked bool) {
	plan := r.monitoring
	if !d.established {
		plan = plan.WithUnasked(ctx) // wait and promote learn only now that there is a release to judge
	}
	r.log.warn(plan.Warnings[len(r.monitoring.Warnings):]...)
	past := d.past
	if plan.Compares() {
		past = r.withRecords(ctx, past)
	}
	def := r.Revisions.Definition(d.Requested)
	judged := monitoring.Deployment{
		BlueGreen: !r.controller.Drains(), Unchecked: !d.established && r.startOptions(def).NothingChecksHealth() && !plan.Balanced(),
		Undone: past.UndonePeriods(), UndoneTries: d.want.UndoneTries(past.History), Unconfirmed: past.Before().UnconfirmedSince(),
	}
	if try := d.want.EarlierTry(d.past.History); try != nil {
		judged.Tried = cmp.Or(try.First.Time, try.First.Registered)
	}
	sources = plan.Sources(r.log, judged)
	if monitors := r.monitors(d.Release); len(monitors) > 0 {
		sources = append(sources, plan.Monitors(ctx, &r.steps, monitors))
	}
	if !d.established {
		sources = append(sources, r.logs())
	}
	return sources, plan.AwaitsUnasked(judged.Unchecked)
}

func (r *run) logs() *monitoring.Logs {
	return &monitoring.Logs{
		ErrorLines: diagnose.ErrorLines{Clients: r.Clients, Revisions: r.Revisions}, Hurried: r.monitoring.Hurried(),
		Show: func(line string) { r.log.say(plain.EventLog, "%s", line) },
	}
}

// explainByLogs searches the logs beside the revert of a release whose traffic has failed it. The function that it
// gives waits for the search, and adds what it found to the result and the checks.
func (ro *Rollout) explainByLogs(ctx context.Context, checks []verdict.CheckResult) func(*plain.Result) {
	logs := slices.IndexFunc(checks, func(c verdict.CheckResult) bool { return c.Name == verdict.LogsCheck })
	if logs < 0 || !slices.ContainsFunc(checks, func(c verdict.CheckResult) bool {
		return c.Status == verdict.CheckFailed && (c.Name == verdict.ErrorsCheck || c.Name == verdict.LatencyCheck)
	}) {
		return func(*plain.Result) {}
	}
	snapshot, done := ro.seen().Snapshot, make(chan monitoring.LogFinding, 1)
	go func() {
		found := ro.logs().Search(context.WithoutCancel(ctx), snapshot)
		ro.log.warn(found.Warnings...)
		done <- found
	}()
	return func(result *plain.Result) {
		found := <-done
		checks[logs] = found.CheckResult
		for _, line := range found.Lines {
			result.Reason += "\nnew in the log of " + line
		}
	}
}

// withRecords adds the deployments that tell which minutes were another release's, if they can be read.
func (r *run) withRecords(ctx context.Context, past *records.Past) *records.Past {
	if past.Depth != records.None {
		return past
	}
	if fuller, _ := r.records().Read(awsapi.Optional(ctx), past.State, records.Recent, ""); fuller != nil {
		return fuller
	}
	return past
}

func (r *run) monitors(facts plain.Release) (monitors []monitoring.Monitor) {
	for _, m := range r.request.Monitors {
		monitors = append(monitors, monitoring.Monitor{
			Name: m.Name, Every: cmp.Or(m.Every, defaultMonitorEvery), Failures: cmp.Or(m.Failures, defaultMonitorFailures),
			Run: func(ctx context.Context, revision string, share float64) error {
				release := facts
				release.Requested = cmp.Or(release.Requested, revision)
				release.Definition = cmp.Or(r.Revisions.Definition(release.Requested), release.Definition)
				return m.Run(ctx, release, share)
			},
		})
	}
	return monitors
}
