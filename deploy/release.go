package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/schedules"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// release is one command on one Set. Outside rollOut, one goroutine owns it.
type release struct {
	options Options
	env     service.Env
	verb    Verb
	set     Set
	graph   fleet.Graph
	members []*member
	holds   *gate
	// schedules is nil until the scheduled tasks have been planned.
	schedules *schedules.Set
	moved     []ScheduleResult
	// to and again are a rollback's.
	to    string
	again bool
	// registersFirst means that every revision is registered before any service starts.
	registersFirst bool
	// placing holds the holds that a way back has begun to place, and unhold the commands that end them.
	placing []placing
	unhold  []string

	applied, stepFailed atomic.Bool
	callerARN           atomic.Pointer[string]

	// own is the ending of the release's own parts: its scheduled tasks, and with no service its steps.
	own Result
	// facts describes the release as a whole, apart from any service.
	facts Release
	// cause is the first failure, from which any others followed. errors holds those that refused the release.
	cause  error
	errors []error
}

// member is one service of a release.
type member struct {
	Request
	place int
	name  string
	// A deploy has a plan, and wait, promote and abort an attachment.
	plan       *service.Plan
	attachment *service.Attachment
	// awaitsVerify means that it goes no further than its own verify steps until the release's have passed.
	awaitsVerify bool

	facts  Release
	result Result
	// left is the revision that a way back has taken out of the service.
	left string
	// foundBad means that this command saw the release fail.
	foundBad bool
}

// open gives a release that is refused if the set is unusable.
func (d *Deployer) open(verb Verb, set Set) *release {
	r := &release{options: d.options, env: d.newEnv(), verb: verb, set: set, own: Result{Outcome: Unchanged}}
	r.facts.Region = r.env.Clients.Region
	for _, request := range set.Services {
		r.add(request)
		r.set.Commit, r.set.BuildURL = cmp.Or(r.set.Commit, request.Commit), cmp.Or(r.set.BuildURL, request.BuildURL)
	}
	r.holds = &gate{release: r}
	var err error
	if r.graph, err = set.graph(); err != nil {
		r.refuse(err)
	}
	return r
}

func (r *release) add(request Request) *member {
	m := &member{Request: request, place: len(r.members), name: awsapi.ShortName(request.Service)}
	m.facts = Release{Account: request.Account, Region: r.facts.Region, Cluster: awsapi.ShortName(request.Cluster), Service: m.name}
	r.members = append(r.members, m)
	return m
}

// run takes no service, one or many, by the same path. act is what the verb does to the services.
func (r *release) run(ctx context.Context, act func(context.Context) error) SetResult {
	ctx = awsapi.WithCutoff(ctx, r.options.Abandon)
	if !r.refused() {
		r.admit(ctx) // holds, evidence that can judge it, and a free slot in every service
	}
	if !r.refused() {
		failure := act(ctx)
		r.settle(ctx, failure) // each scheduled task ends on its service's release
	}
	return r.finish(ctx)
}

// finish is the one way out of a command.
func (r *release) finish(ctx context.Context) SetResult {
	r.holds.report()
	r.reportHolds()
	r.confirm(ctx)
	r.addImages(ctx)
	news := recorder{r}.record(ctx)
	result := r.result()
	if !news {
		result.News = plain.NoNews
	}
	return result
}

// confirm looks again at the members that ended while others went on.
func (r *release) confirm(ctx context.Context) {
	r.each(func(m *member) error {
		if m.plan != nil {
			m.result = m.plan.Confirm(ctx, m.result)
		} else if m.attachment != nil {
			m.result = m.attachment.Confirm(ctx, m.result)
		}
		return nil
	})
}

// each calls do for all members side by side, and returns their errors in order.
func (r *release) each(do func(*member) error) []error {
	errs := make([]error, len(r.members))
	var group sync.WaitGroup
	for i, m := range r.members {
		group.Go(func() { errs[i] = do(m) })
	}
	group.Wait()
	return errs
}

func (r *release) any(holds func(*member) bool) bool { return slices.ContainsFunc(r.members, holds) }

// releases gives the facts that the steps of the whole release get.
func (r *release) releases() (all []Release) {
	for _, m := range r.members {
		all = append(all, m.facts)
	}
	if all == nil {
		return []Release{r.facts}
	}
	return all
}

// say tells of the whole release.
func (r *release) say(kind EventKind, message string) {
	r.options.OnEvent(Event{Kind: kind, Message: message})
}

// warn adds a warning to the result of a member that has ended.
func (r *release) warn(m *member, warning string) {
	r.options.OnEvent(Event{Kind: EventWarning, Cluster: m.facts.Cluster, Service: m.facts.Service, Message: warning})
	m.result.Warnings = append(m.result.Warnings, warning)
}

// warnAll adds a warning to every member's result, and says it once.
func (r *release) warnAll(warning string) {
	r.say(EventWarning, warning)
	for _, m := range r.members {
		m.result.Warnings = append(m.result.Warnings, warning)
	}
}

func (m *member) stored() store.ServiceName {
	return store.ServiceName{Cluster: m.Cluster, Name: m.Service}
}

// arn gives the ARN of the member's service.
func (m *member) arn() string {
	switch {
	case m.plan != nil:
		return m.plan.ARN()
	case m.attachment != nil:
		return m.attachment.ARN()
	}
	return awsapi.ServiceARN(m.facts.Requested, m.Cluster, m.Service)
}
