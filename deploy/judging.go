package deploy

import (
	"cmp"
	"context"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

// Judging adds to the checks that every release gets, on its errors and its latency. What it asks for counts from
// the release's first traffic to its verdict, and fails the release if it stays unreadable for two minutes.
type Judging struct {
	// Alarms names CloudWatch alarms. One that begins to ring fails the release.
	Alarms []string
	// Judge5xx insists on the verdict on errors, and waits up to 12 minutes for the load balancer's counts.
	Judge5xx bool
	Monitors []Monitor
	// WarnOnly names checks that never fail the release: "errors", "latency", "alarms" or "monitors".
	WarnOnly []string
}

// Monitor is a check of the caller's that is repeated.
type Monitor struct {
	Name string
	// Every is the time between two runs. Zero means 30 seconds.
	Every time.Duration
	// Failures is how many errors in a row fail the release. Zero means 2.
	Failures int
	// Run gets the new release's share of the traffic, in percent. It must return when its context ends.
	Run func(ctx context.Context, release Release, traffic float64) error
}

const (
	defaultMonitorEvery    = 30 * time.Second
	defaultMonitorFailures = 2
)

// outline gives the request as plain values.
func (j Judging) outline() start.Judging {
	outline := start.Judging{Alarms: j.Alarms, ErrorRate: j.Judge5xx, WarnOnly: j.WarnOnly}
	for _, monitor := range j.Monitors {
		outline.Monitors = append(outline.Monitors, monitor.Name)
	}
	return outline
}

// openMonitoring refuses evidence that was asked for and cannot be read, before anything changes.
func (r *run) openMonitoring(ctx context.Context) (err error) {
	request := r.request
	r.monitoring, err = r.cloudWatch.Plan(ctx, monitoring.Request{
		Service: r.service, TargetGroups: r.controller.TargetGroups(),
		Alarms: request.Alarms, Monitors: request.outline().Monitors, ErrorRate: request.Judge5xx, WarnOnly: request.WarnOnly,
		Fix:     request.OverrideHold || request.Restart,
		Hurried: request.Hotswap || request.Until == UntilServing || (request.Watch != nil && *request.Watch == 0),
	})
	if releases := request.Definition != nil || request.Render != nil || request.Revision != "" || request.Restart; releases {
		r.monitoring = r.monitoring.WithUnasked(ctx)
	}
	return err
}

// sources gives the checks beyond the tasks' health. Its monitors run until ctx ends.
func (r *run) sources(ctx context.Context, d *deployment) []watch.Source {
	plan := r.monitoring
	if !d.established {
		plan = plan.WithUnasked(ctx) // wait and promote learn only now that there is a release to judge
	}
	r.log.warn(plan.Warnings[len(r.monitoring.Warnings):]...)
	past := d.past
	if plan.Compares() {
		past = r.withRecords(ctx, past)
	}
	def := r.revisions.Definition(d.Requested)
	judged := monitoring.Deployment{
		BlueGreen: !r.controller.Drains(), Unchecked: !d.established && r.startOptions(def).NothingChecksHealth(),
		Undone: past.UndonePeriods(), UndoneTries: d.want.UndoneTries(past.History),
	}
	if try := d.want.EarlierTry(d.past.History); try != nil {
		judged.Tried = cmp.Or(try.First.Time, try.First.Registered)
	}
	sources := plan.Sources(r.log, judged)
	if monitors := r.monitors(d.Release); len(monitors) > 0 {
		sources = append(sources, plan.Monitors(ctx, &r.steps, monitors))
	}
	return sources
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

func (r *run) monitors(facts Release) (monitors []monitoring.Monitor) {
	for _, m := range r.request.Monitors {
		monitors = append(monitors, monitoring.Monitor{
			Name: m.Name, Every: cmp.Or(m.Every, defaultMonitorEvery), Failures: cmp.Or(m.Failures, defaultMonitorFailures),
			Run: func(ctx context.Context, revision string, share float64) error {
				release := facts
				release.Requested = cmp.Or(release.Requested, revision)
				return m.Run(ctx, release, share)
			},
		})
	}
	return monitors
}
