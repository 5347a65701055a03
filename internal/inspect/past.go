package inspect

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Past is a service with its history.
type Past struct {
	records.Reader
	*records.Past
}

// Past reads as much of a service's history as rollback does.
func (in *Inspector) Past(ctx context.Context, target deploy.Target) (*Past, error) {
	return in.pastOf(ctx, target, records.All)
}

func (in *Inspector) pastOf(ctx context.Context, target deploy.Target, depth int) (*Past, error) {
	ctl, state, err := in.Open(ctx, target)
	if err != nil {
		return nil, err
	}
	past, err := in.records(ctl).Read(ctx, state, depth, "")
	if err != nil {
		return nil, err
	}
	return &Past{in.records(ctl), past}, nil
}

// serving gives the release that has the traffic, or nil. It reads AWS's records only while a deployment
// is in flight.
func (in *Inspector) serving(ctx context.Context, ctl controller.Controller, state *controller.ServiceState) *history.StandingRelease {
	past, _ := in.records(ctl).Read(awsapi.Optional(ctx), state, records.Needed(state), "") // the caller reads that revision, and says if it cannot
	if past == nil {
		return nil
	}
	return past.Serving()
}

func (in *Inspector) records(ctl controller.Controller) records.Reader {
	return records.Reader{Clients: in.Clients, Controller: ctl, Revisions: in.Revisions}
}

// Definition gives nil if the entry's revision could not be read.
func (p *Past) Definition(entry *history.Entry) *taskdef.Input {
	return p.Revisions.Definition(entry.Revision)
}

// registeredFor gives the revision of an entry, or nil if an earlier entry had that revision.
func (p *Past) registeredFor(i int) *revision.Revision {
	arn := p.Entries[i].Revision
	if slices.ContainsFunc(p.Entries[:i], func(e history.Entry) bool { return e.Revision == arn }) {
		return nil
	}
	return p.Revisions.Known(arn)
}
