package inspect

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/siblings"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Apart is a release that some of its services run, while others that it was to change run an earlier one. A
// service that has had a later release counts as neither.
type Apart struct {
	// Ahead and Behind name the services, as CLUSTER/NAME.
	Ahead  []string `json:"ahead"`
	Behind []string `json:"behind"`
	// Command rolls back those that are ahead.
	Command string `json:"command"`
}

// noteApart looks at the release that serves, and at the family's newest, which the service may have left.
func (in *Inspector) noteApart(ctx context.Context, s *Status, target controller.Target) {
	if s.Serving == "" {
		return
	}
	for _, name := range []string{s.Serving, taskdef.Family(s.Serving)} {
		released, err := in.Revision(awsapi.Optional(ctx), name)
		if err != nil || !lists(released.Definition, s.Cluster, s.Service) {
			continue // a revision that cannot be read has had its warning
		}
		apart, err := in.apartOnce(ctx, released, target)
		if err != nil {
			s.warnf("the other services of its release could not be read: %s", awsapi.Explain(err))
		}
		if apart != nil && slices.Contains(slices.Concat(apart.Ahead, apart.Behind), s.Name()) {
			s.Apart = apart
			return
		}
	}
}

// apartRead is what has been learnt of one release. done is closed once the rest is set.
type apartRead struct {
	done  chan struct{}
	apart *Apart
	err   error
}

// apartOnce reads a release's services once, however many of them ask.
func (in *Inspector) apartOnce(ctx context.Context, released *revision.Revision, member controller.Target) (*Apart, error) {
	known, asked := in.releases.LoadOrStore(tags.Get(released.Definition, tags.Release), &apartRead{done: make(chan struct{})})
	read := known.(*apartRead)
	if !asked {
		read.apart, read.err = in.apart(ctx, released, member)
		close(read.done)
	}
	<-read.done
	return read.apart, read.err
}

func lists(def *taskdef.Input, cluster, service string) bool {
	return slices.ContainsFunc(tags.ReadMembers(def), func(m tags.Member) bool { return m.Cluster == cluster && m.Service == service })
}

// apart gives nil for a release that is whole, wholly undone or still rolling out.
func (in *Inspector) apart(ctx context.Context, released *revision.Revision, member controller.Target) (*Apart, error) {
	if !siblings.MayBeApart(ctx, in.Session, released) {
		return nil, nil
	}
	survey := choose.Read(ctx, in.Session, member)
	if err := survey.Services[0].Err; err != nil {
		return nil, err
	}
	part := survey.Services[0].PartOf(released)
	if err := survey.AddUnlisted(ctx, part); err != nil {
		return nil, err
	}
	if unread := survey.Unread(part); len(unread) > 0 {
		return nil, unread[0].Err
	}
	all := survey.Releases()
	spread := all.Spread(part)
	if !spread.Apart() {
		return nil, nil
	}
	slices.Sort(spread.Ahead)
	slices.Sort(spread.Behind)
	return &Apart{Ahead: spread.Ahead, Behind: spread.Behind, Command: survey.Command(all, part)}, nil
}
