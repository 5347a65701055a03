// Package choose works out a rollback of one service or many: which release is meant, which services
// it changed, and where each of them goes. It only reads.
package choose

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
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
	Services []*WayBack
	// Warnings concern no single service.
	Warnings []string
	// Err refuses the rollback as a whole. So does the Err of any service.
	Err error
}

// Refused reports whether no service may be changed.
func (c Choice) Refused() bool {
	return c.Err != nil || slices.ContainsFunc(c.Services, func(s *WayBack) bool { return s.Err != nil })
}

// Rollback reads each service's history once, and chooses.
func Rollback(ctx context.Context, from session.Session, request Request) (c Choice) {
	v := readNamed(ctx, from, request.Services)
	if request.WholeRelease && !slices.ContainsFunc(v.Services, (*WayBack).isUnread) {
		c.Warnings, c.Err = v.wholeRelease(ctx, request.Again)
	}
	if c.Services = slices.Clone(v.Services); c.Refused() {
		return c
	}
	var meant release.Part
	if meant, c.Err = v.choose(ctx, request); !c.Refused() && !request.WholeRelease {
		v.noteSiblings(ctx, meant)
	}
	c.offerAgainOnce()
	return c
}

// Alone chooses for the request's first service, and looks at no other.
func Alone(ctx context.Context, from session.Session, request Request) *WayBack {
	v := readNamed(ctx, from, request.Services[:1])
	s := v.Services[0]
	if !s.isUnread() {
		_, err := v.choose(ctx, request)
		s.Err = cmp.Or(s.Err, err)
	}
	return s
}

// choose gives each service its target, and returns the release that they go back from.
func (v *Survey) choose(ctx context.Context, request Request) (release.Part, error) {
	if request.To != "" {
		each(v.Services, func(s *WayBack) { s.Err = s.goToNamed(ctx, request) })
		return v.Services[0].leftForNamed(), nil
	}
	rollback := v.Releases().Rollback(request.Again)
	return rollback.Release, v.undo(ctx, rollback)
}

// offerAgainOnce keeps the advice to go further back from splitting a release of several services.
func (c Choice) offerAgainOnce() {
	if len(c.Services) == 1 {
		return
	}
	withheld := slices.ContainsFunc(c.Services, func(s *WayBack) bool { return s.Revision != "" && !s.Undone })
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

func each(services []*WayBack, do func(*WayBack)) {
	var group sync.WaitGroup
	for _, s := range services {
		group.Go(func() { do(s) })
	}
	group.Wait()
}
