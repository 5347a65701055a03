package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
)

// Check is all that could be learnt about whether a release would work.
type Check struct {
	Answer
	Findings []preflight.Finding `json:"findings"`
}

// Count gives the number of findings with a status.
func (c *Check) Count(status preflight.Status) (n int) {
	for _, finding := range c.Findings {
		if finding.Status == status {
			n++
		}
	}
	return n
}

// Check looks at a request, whose definition is def. One failure hides no other.
func (in *Inspector) Check(ctx context.Context, checker *preflight.Checker, request deploy.Request, def *taskdef.Input) Check {
	hold := in.readHold(ctx, request.Target)
	check, readable, subject := Check{Answer: about(request.Target)}, false, preflight.Subject{Definition: def, Advise: true}
	service, err := in.Service(ctx, request.Target)
	if err != nil {
		if check.addError("service "+check.Service, err); !isCertain(err) {
			check.fail(err) // no deploy gets past this either
		}
	} else {
		check.account(service, request.Account)
		subject.Service = &preflight.Service{
			Service: service, AppSpec: request.AppSpec, Hotswap: request.Hotswap,
			AllHealthy: func(ctx context.Context) bool { return in.allHealthy(ctx, request.Target) },
		}
	}
	findings := make(chan []preflight.Finding, 1)
	go func() { findings <- checker.Run(ctx, subject) }()
	if err == nil {
		readable = in.checkController(ctx, &check, request, service)
	}
	check.Findings = slices.Concat(check.Findings, <-findings)

	// A plan stops at its first objection, so it adds something only when nothing else has failed.
	if readable && check.Count(preflight.Failed) == 0 {
		if request.Render = nil; request.Revision == "" {
			request.Definition = def
		}
		if plan, err := deploy.New(in.config, deploy.Options{}).Plan(ctx, request); err != nil {
			check.addPlanError(err)
		} else {
			check.addPlan(plan, request)
		}
	}
	if held := hold(&check.Answer); held != nil {
		check.add(preflight.Failed, "service "+check.Service, "is held %s", held)
	}
	return check
}

// CheckEntry looks for what would keep the release of holder from moving an entry, or its tasks from running.
func (in *Inspector) CheckEntry(ctx context.Context, checker *preflight.Checker, entry schedule.Entry, holder schedule.Holder) Scheduled {
	var check Check
	moves, err := schedules.Preview(ctx, in.Clients, entry, holder)
	if err != nil {
		check.add(preflight.Failed, entry.String(), "would be refused: %s", awsapi.Explain(err))
		return Scheduled{Ref: entry.Ref, Findings: check.Findings}
	}
	one := scheduledOf(moves[0].Task, &moves[0].Running)
	for _, m := range moves {
		check.add(preflight.OK, entry.String(), "can be read; a deploy would %s", m.Action)
		if one.Warnings = append(one.Warnings, m.Warnings...); m.Definition == nil || m.Ended {
			continue
		}
		subject := m.Subject(m.Running, requestedBy(entry, holder, m), m.Definition, !entry.Own)
		subject.Advise = true
		for _, finding := range checker.Run(ctx, subject) {
			if !slices.Contains(check.Findings, finding) { // a rule's targets share their definition
				check.Findings = append(check.Findings, finding)
			}
		}
	}
	one.Findings = check.Findings
	return one
}

// requestedBy gives the revision that a task would run, or "" for one that has yet to be registered.
func requestedBy(entry schedule.Entry, holder schedule.Holder, m schedules.Prospect) string {
	switch {
	case !entry.Own:
		return holder.Revision
	case m.Running.Active && taskdef.Fingerprint(m.Running.Definition) == taskdef.Fingerprint(m.Definition):
		return m.Running.ARN
	}
	return entry.Revision
}

// addPlanError counts a denial of the evidence that was asked for as certain, since a deploy refuses it.
func (c *Check) addPlanError(err error) {
	action := awsapi.Action(err)
	if awsapi.IsDenied(err) && (strings.HasPrefix(action, "cloudwatch:") || action == "elasticloadbalancing:DescribeTargetGroups") {
		c.add(preflight.Failed, "release", "would be refused: %s", awsapi.Explain(err))
		return
	}
	c.addError("release", err)
}

func (c *Check) addPlan(plan *deploy.Plan, request deploy.Request) {
	if plan.Undone != "" {
		c.warnf("%s", plan.Undone)
	}
	if request.NoWait {
		return
	}
	for _, alarm := range request.Alarms {
		c.add(preflight.OK, "alarm "+alarm, "exists, and can be read")
	}
	if request.Judge5xx {
		c.add(preflight.OK, "5xx rate", "can be read from the load balancer")
	}
}

func (c *Check) add(status preflight.Status, subject, format string, args ...any) {
	c.Findings = append(c.Findings, preflight.Finding{Subject: subject, Status: status, Detail: fmt.Sprintf(format, args...)})
}

func (c *Check) addError(subject string, err error) {
	if isCertain(err) {
		c.add(preflight.Failed, subject, "would be refused: %s", awsapi.Explain(err))
	} else {
		c.Findings = append(c.Findings, preflight.Unreadable(subject, err))
	}
}

// isCertain tells an answer, of AWS's or of our own reasoning, from the lack of one.
func isCertain(err error) bool {
	if _, fromAWS := errors.AsType[*smithy.OperationError](err); !fromAWS {
		return !errors.Is(err, context.Canceled)
	}
	code := awsapi.Code(err)
	return strings.HasSuffix(code, "NotFoundException") || strings.HasSuffix(code, "DoesNotExistException")
}

func (c *Check) account(service *types.Service, wanted string) {
	at, _ := arn.Parse(aws.ToString(service.ServiceArn))
	if wanted != "" && wanted != at.AccountID {
		c.add(preflight.Failed, "service "+c.Service, "is in account %s, but the config allows only %s", at.AccountID, wanted)
		return
	}
	c.add(preflight.OK, "service "+c.Service, "is active in account %s, %s", at.AccountID, at.Region)
}

func (in *Inspector) allHealthy(ctx context.Context, target deploy.Target) bool {
	_, state, err := in.Open(ctx, target)
	if err != nil {
		return false
	}
	serving, err := in.Revision(ctx, state.Serving)
	return err == nil && evidence.AllHealthy(ctx, in.Clients, state, serving.Definition)
}

func (in *Inspector) checkController(ctx context.Context, c *Check, request deploy.Request, service *types.Service) (readable bool) {
	ctl, state, err := in.Open(ctx, request.Target)
	if err != nil {
		subject := "service " + c.Service
		if controller.TypeOf(service) == types.DeploymentControllerTypeCodeDeploy {
			subject = "CodeDeploy group"
		}
		c.addError(subject, err)
		return false
	}
	if application, group := ctl.Group(); group != "" {
		c.add(preflight.OK, "CodeDeploy group "+application+"/"+group, "deploys this service")
	}
	limits, err := ctl.Limits(ctx, request.DeploymentConfig)
	if err != nil {
		c.addError("deployment config", err)
	}
	c.flight(state.InFlight, limits)
	return err == nil
}

func (c *Check) flight(flight *rollout.InFlight, limits rollout.Limits) {
	if flight == nil {
		c.add(preflight.OK, "deployments", "have all ended")
		return
	}
	status := preflight.Unknown
	next, routine := start.Outlook(flight, limits)
	if routine {
		status = preflight.OK
	}
	c.add(status, flight.String(), "%s; a deploy would %s", flightVerbs[stateOfFlight(flight)], next)
}
