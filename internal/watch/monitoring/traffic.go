package monitoring

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/latency"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// feed dates a release's stages by AWS's clock, and gives the checks on its traffic their minutes.
type feed struct {
	cloudWatch *CloudWatch
	sides      metrics.Sides
	deployment Deployment
	first      firstTraffic

	full, drained stage
}

// stage dates something that the looks show to have happened.
type stage struct{ notYet, at time.Time }

// note places it after the last look that did not show it, and at the last change that AWS has dated.
func (s *stage) note(reached bool, now, changed time.Time) {
	switch {
	case !s.at.IsZero():
	case reached:
		s.at = latest(s.notYet, changed)
	default:
		s.notYet = now
	}
}

// note reports whether the traffic has begun.
func (f *feed) note(look evidence.Look) bool {
	began, now := f.first.note(look), f.first.now(look)
	f.full.note(began && hasAllTraffic(look), now, latest(look.AsOf, f.began()))
	f.drained.note(look.Phase.HasAllTraffic(), now, look.AsOf)
	return began
}

func hasAllTraffic(look evidence.Look) bool {
	if look.Traffic != nil {
		return look.Arrived || *look.Traffic == 100
	}
	return look.Arrived || (look.Old == 0 && look.Running >= look.Required)
}

func (f *feed) began() time.Time { return latest(f.first.at, f.first.seen.Add(-LookBack)) }

func (f *feed) release(look evidence.Look) traffic.Timeline {
	return traffic.Timeline{
		Began: f.began(), Full: f.full.at, Share: shareOf(look) / 100, Rolling: !f.deployment.BlueGreen, Drained: f.drained.at,
		Others: f.deployment.others(f.first.at, f.began()),
	}
}

func (f *feed) question(look evidence.Look) metrics.Question {
	now := f.first.now(look)
	return metrics.Question{Groups: f.sides.Groups, Reach: now.Sub(f.release(look).Since()), Now: now}
}

// newGroups finds a blue/green release's target groups, by its tasks' addresses if ECS does not name them.
func (f *feed) newGroups(ctx context.Context, look evidence.Look) ([]string, error) {
	clients := f.cloudWatch.clients
	groups, err := metrics.GroupsOf(ctx, clients, look.Service, look.Tasks.ID)
	if !errors.Is(err, metrics.ErrUnresolved) {
		return groups, err
	}
	groups, readErr := evidence.NewTasks(clients, look.Service).GroupsHolding(ctx, look.Tasks, slices.Sorted(maps.Keys(f.sides.Groups)))
	if len(groups) == 0 {
		return nil, cmp.Or(readErr, err)
	}
	return groups, nil
}

// trafficCheck is the source of one rule on a release's traffic.
type trafficCheck struct {
	*feed
	name  string
	terms verdict.Terms
	rule  func(traffic.Timeline) traffic.Finding
	seen  *metrics.Batch
}

func (c *trafficCheck) Name() string         { return c.name }
func (c *trafficCheck) Terms() verdict.Terms { return c.terms }

func (c *trafficCheck) Due(look evidence.Look) bool {
	return c.note(look) && c.cloudWatch.traffic.HasNews(c.question(look), c.seen)
}

func (c *trafficCheck) Read(ctx context.Context, look evidence.Look) (_ verdict.Reading, err error) {
	if look.Required == 0 {
		return verdict.Reading{Status: verdict.Abstaining, Detail: "no task ran"}, nil
	}
	if c.deployment.BlueGreen && len(c.sides.New) == 0 {
		if c.sides.New, err = c.newGroups(ctx, look); err != nil {
			return verdict.Reading{}, err
		}
	}
	if c.seen = c.cloudWatch.traffic.Read(ctx, c.question(look)); c.seen.Err != nil {
		return verdict.Reading{}, c.seen.Err
	}
	release := c.seen.Fill(c.release(look), c.sides)
	reading := c.reading(c.rule(release))
	if reading.Status == verdict.Failing && c.terms.Unasked && errorrate.Judge(release, false).OldFailing {
		reading.Status, reading.Final = verdict.Warning, true // no fix is reverted to a broken release
		reading.Causes[0].Text += "; the old release was failing"
	}
	reading.Next = c.seen.Expires
	return reading, nil
}

func (c *trafficCheck) reading(finding traffic.Finding) verdict.Reading {
	switch finding.Outcome {
	case traffic.Passed:
		return verdict.Reading{Status: verdict.Passing, Detail: finding.Text}
	case traffic.Failed:
		return failing(finding.Text)
	case traffic.Doubtful:
		return verdict.Reading{Status: verdict.Warning, Causes: failing(finding.Text).Causes}
	case traffic.NotJudged:
		return verdict.Reading{Status: verdict.Abstaining, Detail: finding.Text, Warnings: []string{notJudged(c.name, finding.Text)}}
	}
	return verdict.Reading{Status: verdict.Pending, Detail: finding.Text, Suspects: finding.Rising}
}

// errorsRule tells the log of each minute once, when it has settled.
func errorsRule(log Log, insists bool) func(traffic.Timeline) traffic.Finding {
	var logged time.Time
	var said bool
	return func(release traffic.Timeline) traffic.Finding {
		result := errorrate.Judge(release, insists)
		for _, minute := range result.Judged {
			if minute.Start.After(logged) {
				logged = minute.Start
				log.Minute(minute.Start, result.Compare(minute))
			}
		}
		if result.Outcome == traffic.Passed && !said {
			said = true
			log.ErrorRate("passed: " + result.Text)
		}
		return result.Finding
	}
}

// trafficChecks gives the checks on errors and latency. One that cannot judge only says why.
func (p Plan) trafficChecks(log Log, d Deployment) []watch.Source {
	d.BlueGreen = d.BlueGreen && p.groups.Balanced() // Service Connect counts both releases as one
	feed := &feed{cloudWatch: p.cloudWatch, sides: metrics.Sides{Groups: p.groups}, deployment: d, first: firstTraffic{clock: p.clock}}
	var checks []watch.Source
	for _, c := range []*trafficCheck{
		{feed: feed, name: errorsName, terms: p.terms(verdict.ErrorsCheck), rule: errorsRule(log, p.request.ErrorRate)},
		{feed: feed, name: latencyName, terms: p.terms(verdict.LatencyCheck), rule: latency.Judge},
	} {
		if why := p.obstacle(c.terms); why != "" {
			checks = append(checks, abstention{c.name, c.terms, why})
		} else {
			checks = append(checks, c)
		}
	}
	return checks
}

// abstention stands for a check that cannot judge this service.
type abstention struct {
	name  string
	terms verdict.Terms
	why   string
}

func (a abstention) Name() string         { return a.name }
func (a abstention) Terms() verdict.Terms { return a.terms }
func (abstention) Due(evidence.Look) bool { return true }

func (a abstention) Read(context.Context, evidence.Look) (verdict.Reading, error) {
	return verdict.Reading{Status: verdict.Abstaining, Detail: a.why, Final: true}, nil
}
