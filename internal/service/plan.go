package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/start"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Plan is a release of one service that has been checked, and has changed nothing yet.
type Plan struct {
	*run
	plain.Outline
	purpose plain.Purpose
	// account is the only one allowed. A plan that only looks reads the service in any.
	account string
	// unjudgeable says why the evidence that was asked for cannot be read.
	unjudgeable error
	// standing holds the findings that decide leaves alone, and objection the first refusal among them.
	standing  []plain.Finding
	objection error
	complete  bool

	want start.Want
	// past is the service's history as of read.
	past *records.Past
	read time.Time
	// journal waits for the service's last entries, and gives them.
	journal      func() []store.Entry
	fleet        fleet
	registration *Registration
	slot         slot
	announced    bool
}

// NewPlan reads the service and checks the order. It writes nothing. The plan may have a Refusal.
func NewPlan(ctx context.Context, env Env, order Order, purpose plain.Purpose) *Plan {
	p, unfit := &Plan{purpose: purpose, account: order.Account}, validate(order.Request)
	if p.onlyLooks() {
		order.Account = ""
	}
	order.NoWait = order.NoWait || !p.rollsOut() // so that no traffic is read
	p.run = newRun(env, order)
	if p.Release = p.identity; unfit != nil {
		p.Object("release", unfit)
		return p
	}
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	var readErr error
	reading.Go(func() { readErr = p.readService(ctx) })
	read := func() error { reading.Wait(); return readErr }
	p.journal = p.readJournal(ctx)
	defer func() { cancel(); reading.Wait(); p.journal() }()

	requested, err := p.requested(ctx, func(context.Context) (string, error) {
		if err := read(); err != nil || p.past == nil {
			return "", cmp.Or(err, invalid.Errorf("a service is required to start from the revision that serves"))
		}
		p.want.BasedOn = current(p.past)
		return p.want.BasedOn, nil
	})
	if requested == nil || purpose != plain.ForDiff {
		p.Object("task definition", err)
	}
	if p.Refusal != nil && purpose != plain.ForReview {
		return p
	}
	if requested != nil && order.Service != "" && purpose != plain.ForDiff {
		p.Checker.Run(ctx, preflight.Subject{Definition: requested.Definition}) // while the service is being read; the answers are kept
	}
	p.Unread, p.Release = read(), p.identity
	if requested != nil {
		p.Requested, p.Definition = requested.ARN, requested.Definition
	}
	p.proceed(ctx, requested)
	return p
}

// proceed goes on from the reads as far as they allow. requested may be nil.
func (p *Plan) proceed(ctx context.Context, requested *revision.Revision) {
	if p.purpose == plain.ForReview {
		reviewer{p}.reviewService(ctx)
	}
	switch p.Refusal = cmp.Or(p.Refusal, p.Unread); {
	case p.Unread != nil || requested == nil:
		if p.purpose == plain.ForReview && requested != nil {
			p.Findings = append(p.Findings, Findings(p.check(ctx))...)
		}
	case p.past == nil:
		p.complete = true
	case p.purpose == plain.ForDiff:
		p.Previous = previousOf(p.past)
		p.Unread = p.readBaseline(ctx)
		p.Refusal, p.complete = p.Unread, p.Unread == nil
	default:
		p.want = p.wantOf(requested)
		err := p.decide(ctx)
		if p.Object("release", err); err == nil && p.purpose == plain.ForReview {
			_ = p.readBaseline(ctx) // a release does without it
		}
		p.complete = err == nil
	}
}

// Complete reports whether the plan has all that the rest of the release needs to be planned, even if it is refused.
func (p *Plan) Complete() bool { return p.complete }

// Purpose says what the plan was made for.
func (p *Plan) Purpose() plain.Purpose { return p.purpose }

func (p *Plan) onlyLooks() bool { return p.purpose == plain.ForReview || p.purpose == plain.ForDiff }

func (p *Plan) rollsOut() bool { return p.purpose == plain.ForRelease || p.purpose == plain.ForReview }

// readJournal reads in the background. It warns of no denial, since the read of the holds needs the same grant.
func (p *Plan) readJournal(ctx context.Context) func() []store.Entry {
	var entries []store.Entry
	var reading sync.WaitGroup
	if p.request.Service != "" && p.rollsOut() {
		service := store.ServiceName{Cluster: p.request.Cluster, Name: p.request.Service}
		reading.Go(func() { entries, _ = p.Store.Journal(awsapi.Optional(ctx), service, store.RecentEntries) })
	}
	return func() []store.Entry {
		reading.Wait()
		return entries
	}
}

// undoneBefore warns if this content or commit has been taken out of the service before.
func (p *Plan) undoneBefore() string {
	serving := p.PreviousDefinition
	if serving == nil || p.Attaches {
		return ""
	}
	return store.UndoneBefore(p.journal(),
		store.Undone{Fingerprint: p.want.Fingerprint, Commit: cmp.Or(tags.Get(p.Definition, tags.Commit), p.want.Commit)},
		store.Undone{Fingerprint: taskdef.Fingerprint(serving), Commit: tags.Get(serving, tags.Commit)})
}

func (p *Plan) readService(ctx context.Context) error {
	if p.request.Service == "" {
		identity, err := p.Clients.STS().GetCallerIdentity(ctx, nil)
		if err != nil {
			return err
		}
		p.identity.Account = aws.ToString(identity.Account)
		return awsapi.CheckAccount(aws.ToString(identity.Arn), p.request.Account)
	}
	state, err := p.open(ctx)
	if err != nil && (state == nil || p.purpose != plain.ForReview) {
		return err
	}
	p.read, p.unjudgeable = time.Now(), err
	p.minimum.FindLeftover(ctx)
	p.past, err = p.readPast(ctx, state, records.Needed(state))
	return err
}

// requested gives what to release. Its ARN is empty if it has yet to be registered. An error that comes with a
// revision refuses that revision.
func (r *run) requested(ctx context.Context, serving func(context.Context) (string, error)) (*revision.Revision, error) {
	def, name := r.request.Definition, r.request.Revision
	var err error
	switch {
	case r.request.Render != nil:
		def, err = r.request.Render(ctx, serving)
	case r.request.Restart:
		name, err = serving(ctx)
	}
	switch {
	case err != nil && def == nil:
		return nil, err
	case def != nil && (aws.ToString(def.Family) == "" || len(def.ContainerDefinitions) == 0):
		return nil, invalid.Errorf("the definition needs a family and a container")
	case def != nil:
		return &revision.Revision{Definition: def}, err
	}
	found, err := r.Revisions.Get(ctx, name)
	switch {
	case revision.IsUnknown(err):
		return nil, revision.Missing(name)
	case err != nil || found.Active:
		return found, err
	case r.request.Restart:
		return &revision.Revision{Definition: found.Copy(nil)}, nil
	}
	return found, fmt.Errorf("%s is INACTIVE, so ECS would refuse it; `--base %[1]s` registers a copy", taskdef.Name(found.ARN))
}

func (p *Plan) wantOf(requested *revision.Revision) start.Want {
	request := p.request
	want := start.Want{
		Revision: requested.ARN, Fingerprint: taskdef.Fingerprint(requested.Definition), Commit: *tags.New(tags.Commit, request.Commit).Value,
		BasedOn: p.want.BasedOn, Restart: request.Restart, SkipUnchanged: request.SkipUnchanged, Compares: request.Judge5xx,
	}
	want.Checks = p.startOptions(nil).JudgesBeyondAWS() && !request.Restart
	return want
}

// decide works out what Apply will do, and sets the Refusal of what could not work. It may be repeated. Its
// error is that of a read.
func (p *Plan) decide(ctx context.Context) error {
	service, err := p.compare(ctx, p.Definition)
	if err != nil {
		return err
	}
	options, decision := p.startOptions(p.Definition), start.Decide(p.want, service)
	p.Strategy, p.PausesBeforeTraffic = options.Strategy, options.VerifiesBeforeTraffic()
	p.Attaches, p.Unchanged = decision.Kind == start.Resume, decision.Kind == start.Unchanged
	p.Previous, p.Requested = previousOf(p.past), p.want.Revision
	if heading := p.past.Heading(); p.Attaches {
		p.Previous, p.Requested, p.DeploymentID = previousOf(before(p.past)), heading.Revision, heading.ID
		p.ReleaseID = cmp.Or(heading.Tags.Release, p.ReleaseID)
	}
	if p.PreviousDefinition = p.Revisions.Definition(p.Previous); p.PreviousDefinition == nil && p.Previous != "" {
		p.log.warn(taskdef.Name(p.Previous) + " has been deleted, so only AWS's own rollback could restore it")
	}
	findings := p.examine(ctx, options)
	if p.Unchanged {
		p.Requested, p.Actions = p.Previous, []string{"nothing: " + taskdef.Name(p.Previous) + " is the same, and serves"}
		return nil
	}
	p.Protections = p.protections(options)
	found := start.Outline{InFlight: p.past.InFlight, Resumes: p.Attaches, Previous: p.Previous, Timeout: p.goal(p.request.Policy).Timeout}
	if p.Requested == "" {
		found.Family = *p.Definition.Family
	}
	p.Actions, p.Warnings = options.Actions(found), slices.Concat(options.Warnings(p.Previous), p.monitoring.Warnings, preflight.Warnings(findings))
	if p.Undone = p.undoneBefore(); p.Undone != "" {
		p.Warnings = append(p.Warnings, p.Undone)
	}
	return nil
}

// compare reads what it takes to tell this release from a deployment of the same content.
func (p *Plan) compare(ctx context.Context, def *taskdef.Input) (service start.Situation, err error) {
	if p.past.Depth == records.None && p.want.NeedsRecords(p.past.History) {
		if p.past, err = p.readPast(ctx, p.past.State, records.Recent); err != nil {
			return service, err
		}
	}
	service = start.Situation{History: p.past.History, Limits: p.limits, Whole: true}
	switch start.Decide(p.want, service).Kind {
	case start.Resume:
		service.TagMoved = p.want.Revision == "" && p.images().TagHasMoved(ctx, def, p.past.Tasks(p.past.Heading()))
	case start.Unchanged:
		tasks := p.past.Tasks(p.past.Serving().Latest)
		service.Whole = tasks.Running >= int(p.past.State.Service.DesiredCount) && p.records().Down(ctx, p.past.State) == ""
		service.TagMoved = service.Whole && p.images().TagHasMoved(ctx, def, tasks)
	}
	return service, nil
}

// startOptions gives the request as plain values. def may be nil.
func (r *run) startOptions(def *taskdef.Input) start.Options {
	request := r.request
	options := start.Options{
		Limits: r.limits, Strategy: r.controller.Name(), Timeout: request.Timeout, Watch: request.Watch,
		NoWait: request.NoWait, NoRollback: request.NoRollback, Pause: request.Pause, Hotswap: request.Hotswap,
		UntilFinished: request.Until == plain.UntilFinished, Verify: request.Verifies, Provisional: request.Provisional,
		Judging: outline(request.Judging),
	}
	verified := request.Verified || len(request.Monitors) > 0
	if def != nil && !evidence.HasHealthCheck(def) && !verified {
		options.Unchecked = len(preflight.Targets(r.service)) == 0 && !r.monitoring.Balanced() && r.service.DesiredCount > 0
	}
	for name, given := range map[string]bool{
		"--appspec": request.AppSpec != "", "hooks": len(request.Hooks) > 0,
		"--deployment-config": request.DeploymentConfig != "", "--ignore-alarms": request.IgnoreAlarms,
	} {
		if given {
			options.Overrides = append(options.Overrides, name)
		}
	}
	slices.Sort(options.Overrides)
	return options
}
