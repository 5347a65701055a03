package monitoring

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/latency"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// feed dates a release's stages by AWS's clock, and gives the checks on its traffic their minutes.
type feed struct {
	plan       Plan
	deployment Deployment
	// ownGroups holds a blue/green release's target groups, once they are known.
	ownGroups []string
	first     firstTraffic
	full      stage
	stops     stops
}

// stops dates the stops of old tasks. ECS may count a task as running until it stops, or only until it drains. In that
// case only the last stop shows, as the end of the deployment.
type stops struct {
	periods []rollout.Period
	// last is the time of the look before, and old its count of old tasks.
	last time.Time
	old  int
	over bool
}

func (s *stops) note(look evidence.Look, now time.Time) {
	if s.over {
		return
	}
	switch s.over = look.Phase.HasAllTraffic(); {
	case s.over && s.last.IsZero():
		s.periods = append(s.periods, rollout.Period{To: cmp.Or(look.AsOf, now)})
	case s.over || s.last.IsZero() || look.Old < s.old: // any may have stopped before the first look
		s.periods = append(s.periods, rollout.Period{From: s.last, To: now})
	}
	s.last, s.old = now, look.Old
}

// stage dates something that the looks show to have happened.
type stage struct{ notYet, at time.Time }

// note dates the stage: after the last look that did not show it, and at the last change that AWS has dated.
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
	f.stops.note(look, now)
	return began
}

func hasAllTraffic(look evidence.Look) bool {
	if look.Traffic != nil {
		return look.Arrived || *look.Traffic == 100
	}
	return look.Arrived || (look.Old == 0 && look.Running >= look.Required)
}

func (f *feed) began() time.Time { return latest(f.first.at, f.first.seen.Add(-LookBack)) }

// isSplit reports whether the two releases are counted apart. Service Connect counts them as one.
func (f *feed) isSplit() bool { return f.deployment.BlueGreen && f.plan.Balanced() }

func (f *feed) release(look evidence.Look) traffic.Timeline {
	return traffic.Timeline{
		Began: f.began(), Full: f.full.at, Share: shareOf(look) / 100, Rolling: !f.isSplit(), Stops: f.stops.periods,
		Others: f.deployment.others(f.first.at, f.began()), Unconfirmed: f.deployment.Unconfirmed,
	}
}

func (f *feed) question(look evidence.Look) metrics.Question {
	now := f.first.now(look)
	return metrics.Question{Groups: f.plan.groups, Reach: now.Sub(f.release(look).Since()), Now: now}
}

// newGroups finds a blue/green release's target groups, by its tasks' addresses if ECS does not or may not name them.
func (f *feed) newGroups(ctx context.Context, look evidence.Look) ([]string, error) {
	clients := f.plan.cloudWatch.clients
	groups, err := metrics.GroupsOf(ctx, clients, look.Service, look.Tasks.ID)
	if !errors.Is(err, metrics.ErrUnresolved) && !awsapi.IsRefusal(err) {
		return groups, err
	}
	groups, readErr := evidence.NewTasks(clients, look.Service).GroupsHolding(ctx, look.Tasks, slices.Sorted(maps.Keys(f.plan.groups)))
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
	return c.plan.obstacle(c.terms) != "" || (c.note(look) && c.plan.cloudWatch.traffic.HasNews(c.question(look), c.seen))
}

func (c *trafficCheck) Read(ctx context.Context, look evidence.Look) (_ verdict.Reading, err error) {
	if c.plan.unread {
		if err := c.plan.survey(ctx); err != nil {
			return verdict.Reading{}, err
		}
	}
	if why := c.plan.obstacle(c.terms); why != "" {
		return verdict.Reading{Status: verdict.Abstaining, Detail: why, Final: true}, nil
	}
	if look.Required == 0 {
		return verdict.Reading{Status: verdict.Abstaining, Detail: "no task ran"}, nil
	}
	if c.isSplit() && len(c.ownGroups) == 0 {
		if c.ownGroups, err = c.newGroups(ctx, look); err != nil {
			return verdict.Reading{}, err
		}
	}
	if c.seen = c.plan.cloudWatch.traffic.Read(ctx, c.question(look)); c.seen.Err != nil {
		return verdict.Reading{}, c.seen.Err
	}
	release := c.seen.Fill(c.release(look), metrics.Sides{Groups: c.plan.groups, New: c.ownGroups})
	reading := c.reading(c.rule(release))
	// If the old release was failing, the new one may be its fix, so the check only warns.
	if failed := reading.Status == verdict.Failing; (failed || reading.Suspects) && c.terms.Unasked && errorrate.Judge(release, false).OldFailing {
		if reading.Suspects = false; failed {
			reading.Status, reading.Final = verdict.Warning, true
			reading.Causes[0].Text += "; the old release was failing"
		}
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
		result.Finding = release.Confirm(result.Finding, func(r traffic.Timeline) traffic.Finding { return errorrate.Judge(r, insists).Finding })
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

func latencyRule(release traffic.Timeline) traffic.Finding {
	return release.Confirm(latency.Judge(release), latency.Judge)
}

// trafficChecks gives the checks on errors and latency. One that cannot judge only says why.
func (p Plan) trafficChecks(log Log, d Deployment) []watch.Source {
	feed := &feed{plan: p, deployment: d, first: firstTraffic{clock: p.clock}}
	return []watch.Source{
		&trafficCheck{feed: feed, name: errorsName, terms: p.terms(verdict.ErrorsCheck), rule: errorsRule(log, p.request.ErrorRate)},
		&trafficCheck{feed: feed, name: latencyName, terms: p.terms(verdict.LatencyCheck), rule: latencyRule},
	}
}
