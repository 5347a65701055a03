// Package service releases one ECS service, step by step, and takes it back. Its caller owns the
// timeline, so nothing here calls back, but to render a definition and to run a monitor.
package service

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/hotswap"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

// Env is what the services of one command share.
type Env struct {
	session.Session
	// OnEvent and Abandon are as in deploy.Options.
	OnEvent func(plain.Event)
	Abandon <-chan struct{}
	// CloudWatch reads the alarms and metrics of all releases in one call.
	CloudWatch *monitoring.CloudWatch
	Releases   *watch.Releases
}

// Order is a request, with what the release as a whole adds to it.
type Order struct {
	plain.Request
	ReleaseID, Person string
	// Verifies means that there are verify steps, and Verified that some are meant for this service.
	Verifies, Verified bool
	// Provisional means that the release as a whole may still fail once this service has passed.
	Provisional bool
}

// run is one operation on one service. But for its claim, it holds only what never changes: all that
// is learnt is a return value.
type run struct {
	Env
	request Order
	// identity has the account, region, cluster and service.
	identity plain.Release
	log      *eventLog
	// steps counts the caller's steps that still run. A revert does not wait for them, but the result does.
	steps sync.WaitGroup
	// claim is the last report to say that a revision serves.
	claim *report

	// The rest is nil in a run that has no service.
	service    *types.Service
	controller controller.Controller
	limits     rollout.Limits
	watch      *watch.Shared
	minimum    *hotswap.Minimum
	monitoring monitoring.Plan
}

func newRun(env Env, order Order) *run {
	identity := plain.Release{
		Region: env.Clients.Region, Cluster: awsapi.ShortName(order.Cluster), Service: awsapi.ShortName(order.Service), ReleaseID: order.ReleaseID,
	}
	return &run{
		Env: env, request: order, identity: identity,
		log: &eventLog{cluster: identity.Cluster, service: identity.Service, onEvent: env.OnEvent},
	}
}

// Serving gives the ARN of the last revision that served, which is not the unproven one in flight.
func Serving(ctx context.Context, env Env, target plain.Target) (string, error) {
	r := newRun(env, Order{Request: plain.Request{Target: target, NoWait: true}})
	state, err := r.open(ctx)
	if err != nil {
		return "", err
	}
	past, err := r.readPast(ctx, state, records.Needed(state))
	if err != nil {
		return "", err
	}
	return current(past), nil
}

// Locate gives a target as the controllers take it.
func Locate(target plain.Target) controller.Target {
	return controller.Target{
		Cluster: target.Cluster, Service: target.Service, Account: target.Account,
		Application: target.CodeDeployApplication, Group: target.CodeDeployGroup,
	}
}

// open reads the service, and refuses one in the wrong account.
func (r *run) open(ctx context.Context) (state *controller.ServiceState, err error) {
	if err := cmp.Or(validatePolicy(r.request.Policy), validateJudging(r.request.Judging)); err != nil {
		return nil, err
	}
	target := Locate(r.request.Target)
	if target.Cluster == "" || target.Service == "" {
		return nil, invalid.Errorf("a cluster and a service are required")
	}
	target.OnDegraded, target.Many = r.log.warnDegraded, r.Releases.Many
	if r.controller, state, err = controller.Open(ctx, r.Clients, r.Services, target); err != nil {
		return nil, err
	}
	r.service, r.identity.Account = state.Service, awsapi.Account(aws.ToString(state.Service.ServiceArn))
	r.minimum = &hotswap.Minimum{Clients: r.Clients, Revisions: r.Revisions, Service: r.service, OnLostTag: r.log.Unavailable}
	r.watch = &watch.Shared{
		Clients: r.Clients, Controller: r.controller, Revisions: r.Revisions, Events: controller.EventsAfter(r.service),
		Log: r.log, Budget: &watch.Budget{Releases: r.Releases},
	}
	if r.request.NoWait { // nothing is timed, so the planned waits need not be known
		r.limits, _ = r.controller.Limits(awsapi.Once(ctx), r.request.DeploymentConfig)
		return state, nil
	}
	if r.limits, err = r.controller.Limits(ctx, r.request.DeploymentConfig); err != nil {
		return nil, err
	}
	return state, r.openMonitoring(ctx)
}

func (r *run) records() records.Reader {
	return records.Reader{Clients: r.Clients, Controller: r.controller, Revisions: r.Revisions}
}

func (r *run) images() evidence.Images {
	return evidence.Images{Clients: r.Clients, Controller: r.controller, Service: r.service}
}

func (r *run) readPast(ctx context.Context, state *controller.ServiceState, depth int) (*records.Past, error) {
	past, err := r.records().Read(ctx, state, depth, "")
	if err != nil {
		return nil, err
	}
	r.warnOfHistory(past)
	return r.records().WithTasks(ctx, past), nil
}

func (r *run) warnOfHistory(past *records.Past) {
	r.log.Unavailable(past.Incomplete, "what served before, and whether a deployment is a revert, can be told only from tags")
}

// previousOf is the revision to which a release that began now would go back.
func previousOf(past *records.Past) string { return past.LastGood(history.Question{}).Revision() }

// current is the revision that serves, or failing that the one that the service asks for.
func current(past *records.Past) string {
	return cmp.Or(previousOf(past), aws.ToString(past.State.Service.TaskDefinition))
}

func (r *run) goal(policy plain.Policy) verdict.Goal {
	return verdict.Goal{
		Serving: policy.Until == plain.UntilServing, Finished: policy.Until == plain.UntilFinished,
		Timeout: policy.Timeout, Watch: policy.Watch, MaxFailedTasks: policy.MaxFailedTasks,
	}.For(r.limits)
}

// facts gives the run's identity with these revisions.
func (r *run) facts(previous, requested string) plain.Release {
	facts := r.identity
	facts.Previous, facts.Requested, facts.Definition = previous, requested, r.Revisions.Definition(requested)
	return facts
}

func (r *run) announce(serving string) {
	where := fmt.Sprintf("account %s, region %s", r.identity.Account, r.identity.Region)
	if r.controller == nil {
		r.log.say(plain.EventTarget, "%s", where)
		return
	}
	r.log.say(plain.EventTarget, "%s, cluster %s, service %s: %s, serving %s", where, r.identity.Cluster, r.identity.Service,
		r.controller.Name(), cmp.Or(taskdef.Name(serving), "nothing yet"))
}

func (r *run) command(verb string, more ...string) string {
	return r.CommandFor(verb, r.service, more...)
}

// finish is the one way out of a run. It waits for the steps, undoes a hotswap, confirms the result
// and adds the warnings.
func (r *run) finish(ctx context.Context, result plain.Result) plain.Result {
	if r.minimum != nil {
		if err := r.minimum.PutBack(ctx); err != nil {
			r.log.warn(err.Error())
		}
	}
	ended := make(chan struct{})
	go func() {
		r.steps.Wait()
		close(ended)
	}()
	waiting, cancel := awsapi.UntilCutoff(context.WithoutCancel(ctx))
	defer cancel()
	select {
	case <-ended:
	case <-waiting.Done():
	}
	if result = r.Confirm(ctx, result); result.Outcome == plain.Superseded {
		result.Reason = r.nameRival(ctx, result)
	}
	result.Warnings = r.log.allWarnings()
	return result
}
