// Package monitoring judges a release by what its users feel. Its errors, its latency and its tasks' uptime are
// checked unasked. CloudWatch alarms and monitors are the user's own.
package monitoring

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

const (
	// LookBack is how far back a release is judged that had traffic before we looked.
	LookBack = time.Hour
	// provenAfter is the age from which a release is no longer held against the time before it.
	provenAfter = 24 * time.Hour
)

// Log hears of what the sources find.
type Log interface {
	Note(text string)
	Warn(text string)
	// Minute tells of each minute once, when it has settled, and ErrorRate of the comparison as a whole.
	Minute(start time.Time, comparison errorrate.Comparison)
	ErrorRate(text string)
}

// CloudWatch is what the releases of one process share. It is safe for concurrent use.
type CloudWatch struct {
	clients *awsapi.Clients
	alarms  *metrics.Alarms
	traffic *metrics.Traffic
}

func NewCloudWatch(clients *awsapi.Clients) *CloudWatch {
	return &CloudWatch{clients: clients, alarms: metrics.NewAlarms(clients), traffic: metrics.NewTraffic(clients)}
}

// Deployment is what the sources must know of the deployment to judge.
type Deployment struct {
	BlueGreen bool
	// Unchecked means that nothing checks its tasks' health.
	Unchecked bool
	// Tried is when an earlier try of the same release began, if that still serves and never passed.
	// What has gone wrong since counts against this try.
	Tried time.Time
	// Unconfirmed is since when the releases before it have served without a verdict on their traffic, or zero.
	Unconfirmed time.Time
	// Undone holds the times in which releases served that no longer stand, and UndoneTries those of this same content.
	Undone, UndoneTries []rollout.Period
}

// others gives the times that say nothing of the old release. This one had its first traffic at first, when any
// undone release had gone, and is judged from began.
func (d Deployment) others(first, began time.Time) []rollout.Period {
	periods := slices.Clone(d.Undone)
	for i := range periods {
		periods[i].To = cmp.Or(periods[i].To, first)
	}
	if first.Before(began) {
		periods = append(periods, rollout.Period{From: first, To: began})
	}
	if !d.Tried.IsZero() {
		periods = append(periods, rollout.Period{From: d.Tried})
	}
	return periods
}

// Sources gives those for one deployment but the monitors, and tells the log what to expect of them.
func (p Plan) Sources(log Log, d Deployment) (sources []watch.Source) {
	p.announce(log, d.Unchecked)
	if d.Unchecked {
		sources = append(sources, uptime{p.terms(verdict.TasksCheck)})
	}
	if p.surveyed {
		sources = append(sources, p.trafficChecks(log, d)...)
	}
	if len(p.request.Alarms) > 0 {
		source := &alarms{
			reader: p.cloudWatch.alarms, names: p.request.Alarms, terms: p.terms(verdict.AlarmsCheck), log: log,
			first: firstTraffic{clock: p.clock}, undoneTries: d.UndoneTries,
		}
		if sources = append(sources, source); time.Since(d.Tried) < provenAfter {
			source.tried = d.Tried
		}
	}
	return sources
}

// firstTraffic dates a release's first traffic by AWS's clock. It errs on the early side, since what goes wrong
// before that moment is not held against the release.
type firstTraffic struct {
	// clock serves while the looks do not tell AWS's time.
	clock metrics.Clock
	// without is the last look that showed none, and seen the first that showed some.
	without, seen time.Time
	at            time.Time
}

func (f *firstTraffic) now(look evidence.Look) time.Time {
	return cmp.Or(look.Now, f.clock.At(time.Now()))
}

// note reports whether the traffic has begun.
func (f *firstTraffic) note(look evidence.Look) bool {
	switch created := look.Tasks.Created; {
	case !f.seen.IsZero():
	case hasTraffic(look):
		if f.seen, f.at = f.now(look), latest(f.without, created); f.without.IsZero() && f.seen.Sub(created) >= provenAfter {
			f.at = f.seen.Add(-LookBack)
		}
	case !look.Partial:
		f.without = f.now(look)
	}
	return !f.seen.IsZero()
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func hasTraffic(look evidence.Look) bool { return look.Arrived || !look.FirstTraffic.IsZero() }

func failing(text string) verdict.Reading {
	return verdict.Reading{Status: verdict.Failing, Causes: []verdict.Cause{{Kind: verdict.Check, Text: text}}}
}
