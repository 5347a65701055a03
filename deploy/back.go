package deploy

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/holds"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

// This file has what abort and rollback share: the holds that come first, and the order of the way back.

const (
	// An abort or a rollback waits up to holdPatience for firstHolds holds, which SSM takes in one burst.
	// Any further holds are placed while the services go back.
	holdPatience = 3 * time.Second
	firstHolds   = 3
)

// placing is one batch of holds that are being written to SSM.
type placing struct {
	members []*member
	// first is closed once the way back need wait no longer.
	first   chan struct{}
	changes func() []holds.Change
}

// placeHolds begins to hold the members that are not held yet. Nothing that goes wrong keeps them from going back.
func (r *release) placeHolds(ctx context.Context) {
	var placed int
	for _, earlier := range r.placing {
		placed += len(earlier.members)
	}
	p := placing{members: r.members[placed:], first: make(chan struct{})}
	if len(p.members) == 0 {
		return
	}
	var targets []controller.Target
	for _, m := range p.members {
		targets = append(targets, service.Locate(m.Target))
	}
	proceed := sync.OnceFunc(func() { close(p.first) })
	timer := time.AfterFunc(holdPatience, proceed)
	var changes []holds.Change
	var placingAll sync.WaitGroup
	var count atomic.Int32
	placingAll.Go(func() {
		defer timer.Stop()
		hold := store.Hold{By: r.caller(ctx), Person: r.options.Person, Since: store.Now(), Rollback: true}
		hold.Reason = cmp.Or(r.reason(), string(r.verb)+" --hold")
		changes = holds.Place(ctx, r.env.Session, targets, hold, func() {
			if int(count.Add(1)) == min(firstHolds, len(targets)) {
				proceed()
			}
		})
	})
	p.changes = func() []holds.Change { placingAll.Wait(); return changes }
	r.placing = append(r.placing, p)
}

// reportHolds waits for the holds, and puts into each member's result whether it is held.
func (r *release) reportHolds() {
	var all []holds.Change
	for _, p := range r.placing {
		for i, change := range p.changes() {
			m := p.members[i]
			if all = append(all, change); change.Err != nil {
				r.warn(m, change.Service.String()+" is NOT held, so the next release will go ahead: "+awsapi.Explain(change.Err))
				m.result.Summary = joinSentences(m.result.Summary, "It is NOT held")
			} else {
				r.say(EventHeld, change.String())
			}
		}
	}
	r.unhold = holds.UnholdCommands(r.env.Session, all)
}

func joinSentences(first, second string) string {
	if first == "" {
		return second
	}
	return strings.TrimSuffix(first, ".") + ". " + second
}

// goBack ends each member once those that need it have ended, or at once after a signal. A member that fails
// does not keep the others from going back.
func (r *release) goBack(ctx context.Context, back func(*member) Result) {
	for _, p := range r.placing {
		<-p.first
	}
	dependants, ended := r.graph.Dependants(), make([]chan struct{}, len(r.members))
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	r.each(func(m *member) error {
		defer close(ended[m.place])
		for _, dependant := range dependants[m.place] {
			select {
			case <-ended[dependant]:
			case <-ctx.Done():
			}
		}
		r.end(m, back(m))
		return nil
	})
}
