// Package choose works out a rollback of one service or many: which release is meant, which services
// it changed, and where each of them goes. It only reads.
package choose

import (
	"context"
	"slices"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/reads"
)

// Request asks for the rollback of at least one service.
type Request struct {
	Services []controller.Target
	// To names the target in place of the history: family:N, an ARN, or the start of a commit.
	To string
	// Again goes further back when the last release is already undone.
	Again bool
	// WholeRelease adds the services that were released with the named ones. It excludes To.
	WholeRelease bool
	// Yes lets To name a family that never served the service, or another cluster's revision.
	Yes bool
}

// Choice is what a rollback would do.
type Choice struct {
	// Services holds the named services in their order, and then those that WholeRelease added.
	// It is there even if the choice is refused, so that the services can be held.
	Services []*Service
	// Warnings concern no single service.
	Warnings []string
	// Err refuses the rollback as a whole. So does the Err of any service.
	Err error
}

// Refused reports whether no service may be changed.
func (c Choice) Refused() bool {
	return c.Err != nil || slices.ContainsFunc(c.Services, func(s *Service) bool { return s.Err != nil })
}

// Rollback reads each service's history once, and chooses.
func Rollback(ctx context.Context, from reads.Shared, request Request) Choice {
	c := chooser{from: from, request: request}
	c.Services = c.read(ctx, request.Services)
	each(c.Services, func(s *Service) { s.choose(ctx, request) })
	if request.To == "" && len(c.Services) > 1 && !slices.ContainsFunc(c.Services, (*Service).isUnread) {
		c.Err = c.keepToOneRelease()
	}
	switch {
	case c.Refused():
	case request.WholeRelease:
		c.Err = c.addWholeRelease(ctx)
	default:
		c.findSiblings(ctx)
	}
	c.offerAgainOnce()
	return c.Choice
}

// Alone chooses for the request's first service, and looks at no other.
func Alone(ctx context.Context, from reads.Shared, request Request) *Service {
	c := chooser{from: from, request: request}
	service := c.read(ctx, request.Services[:1])[0]
	service.choose(ctx, request)
	return service
}

// chooser is a Choice in the making.
type chooser struct {
	Choice
	from    reads.Shared
	request Request
}

func (c *chooser) read(ctx context.Context, targets []controller.Target) []*Service {
	services := make([]*Service, len(targets))
	for i, target := range targets {
		services[i] = &Service{Target: target, Name: memberOf(target).Name(c.cluster())}
	}
	each(services, func(s *Service) { s.read(ctx, c.from) })
	return services
}

// cluster is the one that messages need not name.
func (c *chooser) cluster() string { return memberOf(c.request.Services[0]).Cluster }

// offerAgainOnce keeps the advice to go further back from splitting a release of several services.
func (c *chooser) offerAgainOnce() {
	if len(c.Services) == 1 {
		return
	}
	withheld := slices.ContainsFunc(c.Services, func(s *Service) bool { return s.Revision != "" && !s.Undone })
	for _, s := range c.Services {
		switch {
		case s.Advice.Command == "":
		case withheld:
			s.Advice.Command = ""
		default:
			s.Advice.Command, withheld = s.Advice.Command+" --whole-release", true
		}
	}
}

func each(services []*Service, do func(*Service)) {
	var group sync.WaitGroup
	for _, s := range services {
		group.Go(func() { do(s) })
	}
	group.Wait()
}
