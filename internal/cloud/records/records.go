// Package records reads a service's history into plain values: AWS's own records, whichever tool made
// them, with what the service, its tasks and our tags add.
package records

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// How many of AWS's records to read.
const (
	// None takes the history from the service and tags alone, at no cost in time.
	None = 0
	// Recent is enough to find the release before. Where it cannot tell a revert from a release, All are read.
	Recent = 10
	// All keeps the reads within one burst of AWS's rate limits.
	All = 40
)

const (
	// A read of the service may lag behind the records, and both behind a deployment that has just begun.
	catchUpLooks    = 10
	catchUpInterval = 1700 * time.Millisecond
	confirmAfter    = time.Second
	// recentAttempts outlasts a burst of errors, and holds a release up for only a few seconds.
	recentAttempts = 6
)

// Needed asks for AWS's records only where the service itself leaves the last good release in doubt.
func Needed(state *controller.ServiceState) int {
	if state.InFlight != nil && !state.InFlight.Moved {
		return Recent
	}
	return None
}

// Reader reads the history of one service.
type Reader struct {
	Clients    *awsapi.Clients
	Controller controller.Controller
	Revisions  *revision.Store
}

// Past is a service with its history.
type Past struct {
	history.History
	State *controller.ServiceState
	// Depth is how many records were asked for, and Incomplete is why they could not be read.
	Depth      int
	Incomplete error
	// Checking means that the load balancer has yet to say whether the tasks that serve are healthy.
	Checking bool
	// probed means that those tasks have been looked at, and were not found down.
	probed bool
}

// Read gives the history that ends in state, or in a later read of the service if the records show that
// state is stale. It waits a while for the deployment expected, if that is set. A history that is denied,
// has expired or does not answer is filled in from the service and from tags.
//
// If only a revision could not be read, the error comes with a Past that lacks its content.
func (r Reader) Read(ctx context.Context, state *controller.ServiceState, depth int, expected string) (*Past, error) {
	past := &Past{State: state, Depth: depth}
	records, err := r.catchUp(ctx, past, expected)
	if err != nil {
		return nil, err
	}
	past.InFlight, past.Now = past.State.InFlight, time.Now()
	past.Denied, past.Unavailable = awsapi.IsRefusal(past.Incomplete), awsapi.IsTransient(past.Incomplete)
	past.Unrecorded, past.ScaledToZero = len(records) == 0, past.State.Service.DesiredCount == 0
	for _, record := range history.Reconcile(records, past.State.Shown()) {
		past.Entries = append(past.Entries, history.Entry{Record: record})
	}
	err = r.describe(ctx, past, past.Entries)
	if err == nil && depth > None {
		err = r.addByTag(ctx, past)
	}
	if past.History = past.Annotated(); err == nil && depth == Recent && len(records) >= Recent && past.MayReturn() {
		return r.Read(ctx, past.State, All, expected)
	}
	return past, err
}

func (r Reader) catchUp(ctx context.Context, past *Past, expected string) (records []history.Record, err error) {
	if past.Depth == None {
		return nil, nil
	}
	listing := ctx
	if past.Depth <= Recent {
		listing = awsapi.WithAttempts(ctx, recentAttempts)
	}
	for look := 1; ; look++ {
		if records, past.Incomplete = r.Controller.Records(listing, past.Depth); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		shown := past.State.Shown()
		found := expected == "" || past.Incomplete != nil || shown.Shows(expected) ||
			slices.ContainsFunc(records, func(record history.Record) bool { return record.ID == expected })
		lags := shown.Lags(records)
		switch {
		case found && !lags:
			return records, nil
		case look == catchUpLooks && lags && shown.InFlight == nil:
			return nil, fmt.Errorf("AWS lists the deployment %s, but the service does not show it yet: try again", records[len(records)-1].ID)
		case look == catchUpLooks:
			return records, nil
		}
		if err = awsapi.Sleep(ctx, catchUpInterval); err != nil {
			return nil, err
		}
		if past.State, err = r.Controller.State(ctx); err != nil {
			return nil, err
		}
	}
}

// Confirm reads the service again in a moment, and holds that read against the records. A command does
// so before it concludes that there is nothing to undo, since one read may be stale.
func (r Reader) Confirm(ctx context.Context) (*controller.ServiceState, error) {
	if err := awsapi.Sleep(ctx, confirmAfter); err != nil {
		return nil, err
	}
	state, err := r.Controller.State(ctx)
	if err != nil {
		return nil, err
	}
	past := &Past{State: state, Depth: 1}
	_, err = r.catchUp(ctx, past, "")
	return past.State, err
}

// WithFailedRevert notes that the revert in flight was seen to fail, though AWS carries on with it.
func (p *Past) WithFailedRevert() *Past {
	with := *p
	with.Entries = slices.Clone(p.Entries)
	if heading := with.Heading(); heading != nil {
		heading.Ending = history.GaveUp
	}
	return &with
}

// Reread reads the service again, and its history too if a deployment has begun or ended since.
func (r Reader) Reread(ctx context.Context, past *Past, depth func(*controller.ServiceState) int) (*Past, error) {
	state, err := r.Controller.State(ctx)
	if err != nil {
		return nil, err
	}
	if !past.IsContinuedBy(state) {
		return r.Read(ctx, state, depth(state), "")
	}
	later := *past
	later.State, later.InFlight = state, state.InFlight
	return &later, nil
}

// IsContinuedBy reports whether a later state adds nothing to the history. The end of a wait that only
// kept old tasks does not.
func (p *Past) IsContinuedBy(state *controller.ServiceState) bool {
	was, now := p.State.InFlight, state.InFlight
	switch {
	case state.Serving != p.State.Serving || state.ServingID != p.State.ServingID:
		return false
	case now == nil:
		return was == nil || was.Moved
	}
	return was != nil && was.ID == now.ID && was.Stopped() == now.Stopped()
}

// WithTasks adds all that only the running tasks can tell.
func (r Reader) WithTasks(ctx context.Context, past *Past) *Past {
	return r.withHealth(ctx, r.WithDrain(ctx, past))
}

// WithDrain adds that a rolling deployment in flight serves already, if it does.
func (r Reader) WithDrain(ctx context.Context, past *Past) *Past {
	heading, service := past.Heading(), past.State.Service
	if heading == nil || !past.InFlight.Advancing() || !r.Controller.Drains() {
		return past
	}
	with := *past
	with.InFlight = new(*past.InFlight)
	with.InFlight.Drained = evidence.NewTasks(r.Clients, service).OnlyDrains(ctx, service, controller.TasksOf(service, heading.ID), r.Revisions.Definition(heading.Revision))
	return &with
}

// withHealth adds that a deployment has just given all the traffic to tasks that are not healthy, if it has.
func (r Reader) withHealth(ctx context.Context, past *Past) *Past {
	with, service := *past, past.State.Service
	serving := past.Serving()
	justMoved := past.InFlight != nil && past.InFlight.Moved && past.InFlight.From != "" && !past.probed
	if serving == nil || !r.Controller.MovesUnchecked() || (!justMoved && !serving.Latest.Down) {
		return &with
	}
	health := evidence.NewTasks(r.Clients, service).AnyHealthy(ctx, service, past.Tasks(serving.Latest), r.Revisions.Definition(serving.Latest.Revision))
	with.Entries, with.Checking, with.probed = slices.Clone(past.Entries), health.Checking, health.Status != verdict.Pending
	if entry := with.Entry(serving.Latest.ID); entry != nil {
		entry.Down = health.Status == verdict.Pending
	}
	with.History = with.Annotated()
	return &with
}

// ServingRevision gives the ARN of the last revision that had all the traffic, or "".
func (p *Past) ServingRevision() string {
	if serving := p.Serving(); serving != nil {
		return serving.Latest.Revision
	}
	return ""
}

// Tasks finds the tasks of an entry's deployment, or else of another that ran its revision.
func (p *Past) Tasks(entry *history.Entry) controller.Tasks {
	service := p.State.Service
	tasks := controller.TasksOf(service, entry.ID)
	for _, group := range controller.TaskGroups(service) {
		inFlight := p.State.InFlight != nil && (group.ID == p.State.InFlight.ID || group.Deployment == p.State.InFlight.ID)
		if tasks.ID == "" && group.Revision == entry.Revision && !inFlight {
			tasks = controller.TasksOf(service, group.ID)
		}
	}
	tasks.Revision = entry.Revision
	return tasks
}

// Down says why the release that serves answers no request, or gives "".
func (r Reader) Down(ctx context.Context, state *controller.ServiceState) string {
	return evidence.Down(ctx, r.Clients, state.Service, state.Snapshot().Tasks, r.Revisions.Definition(state.Serving))
}

// Append adds a release that served after the history was read.
func (r Reader) Append(ctx context.Context, past *Past, arn string) (*Past, error) {
	later := *past
	later.Entries = append(slices.Clone(past.Entries), history.Entry{Record: history.Record{Revision: arn, Ending: history.Served}})
	err := r.describe(ctx, past, later.Entries[len(past.Entries):])
	later.History = later.Annotated()
	return &later, err
}

func (p *Past) serviceARN() string { return aws.ToString(p.State.Service.ServiceArn) }
