package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/hotswap"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// This file holds what a plan finds out before a release: what refuses it, what is in order, and what will protect it.

// Refused is the finding about something for which a deploy would be refused.
func Refused(subject string, err error) plain.Finding {
	return plain.Finding{Subject: subject, Status: plain.StatusFailed, Detail: "would be refused: " + awsapi.Explain(err)}
}

// Object refuses the plan, for a reason that stands whatever decide finds. A nil error does nothing.
func (p *Plan) Object(subject string, err error) {
	if err != nil {
		p.note(Refused(subject, err), err)
	}
}

// note adds a finding that stands whatever decide finds, with its refusal if it has one.
func (p *Plan) note(finding plain.Finding, refusal error) {
	p.standing, p.objection = append(p.standing, finding), cmp.Or(p.objection, refusal)
	p.Findings, p.Refusal = append(p.Findings, finding), cmp.Or(p.Refusal, refusal)
}

// examine sets the Findings and the Refusal anew, and gives the findings of the preflight checks.
func (p *Plan) examine(ctx context.Context, options start.Options) []preflight.Finding {
	p.Findings, p.Refusal = slices.Clone(p.standing), p.objection
	if p.Unchanged && p.purpose != plain.ForReview {
		return nil
	}
	for _, err := range p.impossible(options) {
		if err != nil {
			p.Findings, p.Refusal = append(p.Findings, Refused("release", err)), cmp.Or(p.Refusal, invalid.Mark(err))
		}
	}
	findings := p.check(ctx)
	if !p.Starts() && p.rollsOut() {
		findings = preflight.Excused(findings)
	}
	p.Findings, p.Refusal = append(p.Findings, Findings(findings)...), cmp.Or(p.Refusal, preflight.FirstFailure(findings))
	for _, finding := range findings {
		if p.Refusal == nil && p.purpose != plain.ForReview { // a review shows the finding itself
			p.log.warnDegraded(finding.Err, "a missing image, secret or log group shows only when a task starts")
		}
	}
	if p.Refusal == nil && !p.rollsOut() { // a rollout reports them as it begins
		p.log.warn(preflight.Warnings(findings)...)
	}
	return findings
}

// impossible gives what the service's controller cannot do of the request. Any of the errors may be nil.
func (p *Plan) impossible(options start.Options) (errs []error) {
	if p.Unchanged || !p.rollsOut() {
		return nil
	}
	if refusal := options.Refusal(); refusal != "" {
		errs = append(errs, errors.New(refusal))
	}
	if errs = append(errs, p.controller.Validate(p.service, p.launch(p.Requested))); p.request.Hotswap {
		errs = append(errs, hotswap.Check(p.PreviousDefinition, p.Definition))
	}
	return errs
}

// check runs the list of checks, with as much of the service as has been read.
func (p *Plan) check(ctx context.Context) []preflight.Finding {
	subject := preflight.Subject{Definition: p.Definition, Advise: p.purpose == plain.ForReview, Idle: p.purpose == plain.ForRegistration}
	if p.service != nil {
		subject.Service = &preflight.ServiceSubject{
			Service: p.service, AppSpec: p.request.AppSpec, Hotswap: p.request.Hotswap, NoRollout: !p.rollsOut(),
			AllHealthy: func(ctx context.Context) bool {
				return p.past != nil && evidence.AllHealthy(ctx, p.Clients, p.past.State, p.Revisions.Definition(p.past.State.Serving))
			},
		}
	}
	return p.Checker.Run(ctx, subject)
}

// CheckStep runs the list of checks on the definition of a step that starts a task as this service.
func (p *Plan) CheckStep(ctx context.Context, step string, def *taskdef.Input) []preflight.Finding {
	subject := preflight.Subject{Definition: def, Step: step, Advise: p.purpose == plain.ForReview}
	if p.service != nil {
		subject.Service = &preflight.ServiceSubject{Service: p.service, NoRollout: true}
	}
	return p.Checker.Run(ctx, subject)
}

// Findings gives preflight's findings as plain values.
func Findings(findings []preflight.Finding) (all []plain.Finding) {
	for _, f := range findings {
		all = append(all, plain.Finding{Subject: f.Subject, Status: plain.Status(f.Status), Detail: f.Detail})
	}
	return all
}

func (p *Plan) protections(options start.Options) (all []plain.Protection) {
	if p.request.NoWait {
		return []plain.Protection{{Check: "tasks", Detail: "not judged: --no-wait leaves the release to AWS's own checks"}}
	}
	if p.unjudgeable != nil {
		return nil
	}
	for _, one := range p.monitoring.Protections(options.NothingChecksHealth()) {
		all = append(all, plain.Protection{Check: string(one.Check), Protects: one.Protects, Detail: one.Text})
	}
	if options.VerifiesBeforeTraffic() {
		all = append(all, plain.Protection{Check: "verify", Protects: true, Detail: "the steps must pass before production traffic moves"})
	} else if options.Verify {
		all = append(all, plain.Protection{Check: "verify", Protects: true, Detail: "the steps must pass once the new tasks serve"})
	}
	switch {
	case options.NoRollback:
		all = append(all, plain.Protection{Check: "revert", Detail: "--no-rollback leaves a failed rollout in place"})
	case p.Previous == "":
		all = append(all, plain.Protection{Check: "revert", Detail: "nothing has served, so there is nothing to go back to"})
	}
	return all
}

// readBaseline reads the revision to compare with, and the secrets that have changed since its tasks started.
func (p *Plan) readBaseline(ctx context.Context) error {
	state := p.past.State
	baseline, err := p.Revisions.Get(ctx, cmp.Or(p.Previous, aws.ToString(state.Service.TaskDefinition)))
	if err != nil {
		return err
	}
	p.Baseline, p.BaselineDefinition = baseline.ARN, baseline.Definition
	if p.purpose == plain.ForDiff { // a review has findings for both
		if p.account != "" && p.account != p.Account {
			p.Warnings = append(p.Warnings, fmt.Sprintf("this shows account %s, which these credentials are for, but the config names account %s", p.Account, p.account))
		}
		if flight := state.InFlight; flight != nil && !flight.Moved && p.Previous != "" {
			p.Warnings = append(p.Warnings, flight.String()+" "+flight.Describe()+"; this compares with "+taskdef.Name(p.Previous)+", which served before it")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, secretsPatience)
	defer cancel()
	changed, err := preflight.ChangedSecrets(ctx, p.Clients, baseline.Definition, cmp.Or(controller.TasksOf(state.Service, state.ServingID).Created, baseline.Registered))
	if err != nil {
		p.log.warn("a secret that has changed may go unnoticed: " + awsapi.Explain(err))
	}
	for _, secret := range preflight.UsedBy(p.Definition, changed) {
		p.ChangedSecrets = append(p.ChangedSecrets, plain.ChangedSecret(secret))
	}
	return nil
}
