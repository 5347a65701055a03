package monitoring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

const (
	errorsName  = "errors"
	latencyName = "latency"
	// forecastReach covers the minutes by which a forecast goes.
	forecastReach = 15 * time.Minute
)

// ErrNoLoadBalancer means that nothing counts the service's 5xx answers.
var ErrNoLoadBalancer = errors.New("--judge-5xx reads the counts of an Application Load Balancer, and this service has none, nor Service Connect with HTTP; use --alarm or a monitor instead")

// Request says how a service's releases are to be judged.
type Request struct {
	Service *types.Service
	// TargetGroups names those of the service's CodeDeploy group.
	TargetGroups []string
	// Monitors has only their names.
	Alarms, Monitors []string
	// ErrorRate insists on the verdict on errors.
	ErrorRate bool
	// WarnOnly names the checks that never fail the release.
	WarnOnly []string
	// Fix means that the service may be broken already, so the checks that nobody asked for only warn.
	Fix bool
	// Hurried means that those checks add no time.
	Hurried bool
}

// Plan is a request whose evidence has been read once. The zero value judges nothing.
type Plan struct {
	// Warnings tells of the alarms that ring already, and of evidence that cannot be read.
	Warnings []string

	cloudWatch *CloudWatch
	request    Request
	clock      metrics.Clock

	// unread means that the survey failed in a way that may pass, so the checks repeat it.
	surveyed, unread bool
	groups           metrics.Groups
	// blind says why the traffic cannot be judged at all. takes is zero if there is too little of it.
	blind string
	takes time.Duration
}

// Plan reads the evidence that was asked for, so that a wrong name or a denial shows before anything changes.
func (c *CloudWatch) Plan(ctx context.Context, request Request) (plan Plan, err error) {
	optional := []verdict.CheckName{verdict.ErrorsCheck, verdict.LatencyCheck, verdict.AlarmsCheck, verdict.MonitorsCheck}
	for _, name := range request.WarnOnly {
		if !slices.Contains(optional, verdict.CheckName(name)) {
			return Plan{}, invalid.Errorf("--warn-only is errors, latency, alarms or monitors, not %q", name)
		}
	}
	request.Fix = request.Fix || (request.Service.RunningCount == 0 && request.Service.DesiredCount > 0)
	plan = Plan{cloudWatch: c, request: request}
	if len(request.Alarms) > 0 {
		states, clock, err := c.alarms.Read(ctx, request.Alarms, alarmInterval)
		if err != nil {
			return Plan{}, err
		}
		_, plan.Warnings = judgeAlarms(states, time.Time{}, nil)
		plan.clock = clock
	}
	if !request.ErrorRate {
		return plan, nil
	}
	if err := plan.survey(ctx); err != nil {
		return Plan{}, err
	}
	if len(plan.groups) == 0 {
		return Plan{}, ErrNoLoadBalancer
	}
	if plan.blind != "" {
		plan.Warnings = append(plan.Warnings, notJudged(errorsName, plan.blind))
	}
	return plan, nil
}

// WithUnasked adds the checks that nobody asked for, by reading the old release's traffic. A revert or rollback skips it.
func (p Plan) WithUnasked(ctx context.Context) Plan {
	if p.surveyed || p.cloudWatch == nil {
		return p
	}
	err := p.survey(awsapi.Optional(ctx))
	if p.unread = err != nil && !awsapi.IsRefusal(err); awsapi.IsRefusal(err) {
		p.blind = whyUnread(err)
		p.Warnings = append(slices.Clip(p.Warnings), notJudged("errors or latency", p.blind))
	}
	return p
}

func whyUnread(err error) string {
	if awsapi.IsDenied(err) {
		return awsapi.Action(err) + " is denied"
	}
	return awsapi.Explain(err)
}

// Balanced reports whether the service was found to be behind an Application Load Balancer, which checks its
// tasks' health even where the service does not list it.
func (p Plan) Balanced() bool { return p.groups.Balanced() }

// Hurried reports whether the checks that nobody asked for must add no time.
func (p Plan) Hurried() bool { return p.request.Hurried }

func (p *Plan) survey(ctx context.Context) (err error) {
	p.surveyed = true
	defer func() { p.unread = p.unread && err != nil }()
	if p.groups, err = metrics.FindGroups(ctx, p.cloudWatch.clients, p.request.Service, p.request.TargetGroups); err != nil {
		return err
	}
	switch http := p.groups.HTTP(); {
	case len(p.groups) == 0:
		p.blind = "the service has no Application Load Balancer, nor Service Connect with HTTP"
		return nil
	case len(http) == 0:
		p.blind = "gRPC's failures do not show in the counts of HTTP's statuses"
		return nil
	default:
		p.groups = http
	}
	batch := p.cloudWatch.traffic.Read(ctx, metrics.Question{Groups: p.groups, Reach: forecastReach})
	if batch.Err != nil {
		return batch.Err
	}
	if name := batch.SharedName(p.groups); name != "" {
		p.blind = "another service answers under the Service Connect name " + name + " too"
	}
	p.clock = batch.Clock
	p.takes = batch.Fill(traffic.Timeline{Began: batch.Now}, metrics.Sides{Groups: p.groups}).Forecast()
	return nil
}

func (p Plan) terms(check verdict.CheckName) verdict.Terms {
	r := p.request
	asked := check == verdict.AlarmsCheck || check == verdict.MonitorsCheck || (check == verdict.ErrorsCheck && r.ErrorRate)
	return verdict.Terms{
		Check: check, Unasked: !asked, Unawaited: !asked && r.Hurried,
		WarnOnly: slices.Contains(r.WarnOnly, string(check)) || (!asked && r.Fix),
	}
}

// obstacle says why a check on the traffic cannot judge, or gives "".
func (p Plan) obstacle(terms verdict.Terms) string {
	if p.blind == "" && terms.Unasked && p.takes == 0 && !p.unread {
		return fmt.Sprintf("too little traffic: a verdict takes %d requests a minute", traffic.EnoughRequests/traffic.WantedMinutes)
	}
	return p.blind
}

// Compares reports whether the release is judged by what went before, so that its sources need the service's history.
func (p Plan) Compares() bool {
	return len(p.request.Alarms) > 0 || (p.surveyed && p.obstacle(p.terms(verdict.ErrorsCheck)) == "")
}

// AwaitsUnasked reports whether a check that nobody asked for is waited for, and can fail the release. unchecked means
// that nothing checks its tasks' health.
func (p Plan) AwaitsUnasked(unchecked bool) bool {
	judges := func(check verdict.CheckName) bool {
		terms := p.terms(check)
		return p.surveyed && terms.Unasked && !terms.WarnOnly && p.obstacle(terms) == ""
	}
	return !p.request.Hurried && (unchecked || judges(verdict.ErrorsCheck) || judges(verdict.LatencyCheck))
}

// Protection is what one check will do for a release, in words.
type Protection struct {
	Check verdict.CheckName
	// Protects means that the check can fail the release, and is waited for.
	Protects bool
	Text     string
}

func (p Protection) String() string { return fmt.Sprintf("%s: %s", p.Check, p.Text) }

// Protections says beforehand what will protect the service, and what will not. unchecked means that nothing
// checks its tasks' health.
func (p Plan) Protections(unchecked bool) []Protection {
	tasks := Protection{verdict.TasksCheck, true, "they must start, and pass their health checks"}
	if unchecked && p.request.Hurried {
		tasks.Text = "they only have to start, since nothing checks their health"
	} else if unchecked {
		tasks.Text = "they must stay up for " + rollout.Duration(leastUptime) + ", since nothing checks their health"
	}
	list := []Protection{tasks}
	add := func(check verdict.CheckName, text string) {
		switch terms := p.terms(check); {
		case terms.WarnOnly:
			list = append(list, Protection{check, false, "only warns: " + text})
		case terms.Unawaited:
			list = append(list, Protection{check, false, "not waited for, so judged only while the rollout lasts"})
		default:
			list = append(list, Protection{check, true, text})
		}
	}
	for _, check := range []verdict.CheckName{verdict.ErrorsCheck, verdict.LatencyCheck} {
		switch why := p.obstacle(p.terms(check)); {
		case !p.surveyed:
		case why != "":
			list = append(list, Protection{check, false, "not judged: " + why})
		default:
			add(check, "compared with the old release; "+p.duration(check))
		}
	}
	if names := p.request.Alarms; len(names) > 0 {
		add(verdict.AlarmsCheck, strings.Join(names, ", "))
	}
	if names := p.request.Monitors; len(names) > 0 {
		add(verdict.MonitorsCheck, strings.Join(names, ", "))
	}
	return list
}

func (p Plan) duration(check verdict.CheckName) string {
	if !p.terms(check).Unasked {
		return fmt.Sprintf("%d settled minutes take up to %.0f minutes", traffic.WantedMinutes, traffic.LongestWait.Minutes())
	}
	if p.unread {
		return "its traffic cannot be read just now, so how long that takes is unknown"
	}
	return fmt.Sprintf("that takes about %.0f minutes from its full traffic", p.takes.Minutes())
}

// announce says at the start how long the checks will take, or that they will take no time.
func (p Plan) announce(log Log, unchecked bool) {
	switch terms := p.terms(verdict.ErrorsCheck); {
	case !p.surveyed || terms.Unawaited || p.blind != "":
	case !terms.Unasked:
		log.Note("errors are judged from the first traffic on; " + p.duration(verdict.ErrorsCheck))
	case p.obstacle(terms) != "":
		log.Note(notJudged("errors or latency", p.obstacle(terms)))
	default:
		log.Note("the new release's errors and latency are compared with the old one's; " + p.duration(verdict.ErrorsCheck))
	}
	if unchecked && !p.request.Hurried {
		log.Note("the new tasks must stay up for " + rollout.Duration(leastUptime))
	}
}

func notJudged(by, why string) string { return fmt.Sprintf("not judged by %s: %s", by, why) }
