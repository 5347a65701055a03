package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/admit"
)

// freshHolds is how long a look at the holds stands for the admission that follows it.
const freshHolds = time.Second

// gate reads the holds of a release's services. It is safe for concurrent use.
type gate struct {
	release *release
	looks   singleflight.Group
	// begun counts the rollouts that have started, or whose write is under way.
	begun atomic.Int32

	mu sync.Mutex
	// last is the latest look at all the services, and denied means that no further look would show more.
	last     admit.Look
	lastAt   time.Time
	denied   bool
	warnings []string
}

func (g *gate) begin() (cancel func()) {
	g.begun.Add(1)
	return func() { g.begun.Add(-1) }
}

// readAhead looks while the release is being planned.
func (g *gate) readAhead(ctx context.Context) { g.look(ctx, nil) }

// foresee tells the plans which holds readAhead has found.
func (g *gate) foresee() {
	r := g.release
	if !r.changes() || r.resumes() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range r.members {
		own := slices.DeleteFunc(slices.Clone(g.last.Holds), func(hold admit.Hold) bool { return hold.Service != m.stored().String() })
		if len(own) > 0 && !m.OverrideHold {
			m.plan.Held = own[0].Text
		}
	}
}

// admit decides whether the holds let the release begin. It reuses the last look, if that is fresh.
func (g *gate) admit(ctx context.Context) error {
	g.mu.Lock()
	look, fresh := g.last, time.Since(g.lastAt) <= freshHolds || (g.last.Unread != "" && !g.last.Busy)
	g.mu.Unlock()
	if !fresh {
		look = g.look(ctx, nil)
	}
	return g.decide(ctx, nil, look)
}

// pass reads the holds again, just before a member starts.
func (g *gate) pass(ctx context.Context, m *member) error {
	if m.OverrideHold && g.unread() {
		return nil
	}
	return g.decide(ctx, m, g.look(ctx, m))
}

func (g *gate) unread() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.last.Unread != ""
}

func (g *gate) decide(ctx context.Context, m *member, look admit.Look) error {
	override := !g.release.any(func(m *member) bool { return !m.OverrideHold })
	for began := time.Now(); ctx.Err() == nil; look = g.look(ctx, m) {
		decision := admit.Decide(admit.Request{Override: override, Begun: g.begun.Load() > 0, Waited: time.Since(began), Unhold: g.unhold}, look)
		if g.warn(decision.Warnings); decision.Refusal != "" {
			return errors.New(decision.Refusal)
		} else if !decision.Again {
			return nil
		}
		_ = awsapi.Sleep(ctx, time.Second) // the loop sees the end of ctx
	}
	return interruptedOr(ctx, ctx.Err())
}

// look reads the holds of all the services. Once the release has begun, it reads only the given member's.
func (g *gate) look(ctx context.Context, m *member) admit.Look {
	g.mu.Lock()
	last, denied := g.last, g.denied
	g.mu.Unlock()
	switch {
	case denied:
		return last
	case m != nil && g.begun.Load() > 0:
		look, _ := g.read(ctx, []*member{m})
		return look
	}
	// Other members may share the read, so the end of ctx ends only the wait for it.
	shared := g.looks.DoChan("", func() (any, error) {
		look, err := g.read(context.WithoutCancel(ctx), g.release.members)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.last, g.lastAt, g.denied = look, time.Now(), awsapi.IsDenied(err) && len(look.Holds) == 0
		return look, nil
	})
	select {
	case <-ctx.Done():
		return admit.Look{}
	case found := <-shared:
		return found.Val.(admit.Look)
	}
}

func (g *gate) read(ctx context.Context, members []*member) (look admit.Look, unread error) {
	holds, errs := make([]*store.Hold, len(members)), make([]error, len(members))
	var reads sync.WaitGroup
	for i, m := range members {
		if m.Service != "" {
			reads.Go(func() { holds[i], errs[i] = g.release.env.Store.Hold(ctx, m.stored()) })
		}
	}
	reads.Wait()
	for i, hold := range holds {
		if name := members[i].stored().String(); hold != nil {
			look.Holds = append(look.Holds, admit.Hold{Service: name, Text: name + " is held " + hold.String(), ByRollback: hold.Rollback})
		}
		if store.IsBusy(errs[i]) {
			look.Busy, unread = true, errs[i]
		}
	}
	if unread = cmp.Or(unread, cmp.Or(errs...)); unread != nil {
		look.Unread = store.WhyUnread(unread)
	}
	return look, unread
}

// unhold gives the command for those of the holds that are in the first one's cluster.
func (g *gate) unhold(holds []admit.Hold) string {
	var services []string
	cluster, _, _ := strings.Cut(holds[0].Service, "/")
	for _, m := range g.release.members {
		if slices.ContainsFunc(holds, func(hold admit.Hold) bool { return hold.Service == cluster+"/"+m.name }) && awsapi.ShortName(m.Cluster) == cluster {
			services = append(services, m.arn())
		}
	}
	return g.release.env.Command("unhold", services)
}

func (g *gate) warn(warnings []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, warning := range warnings {
		// The same trouble may be worded anew at each look.
		kind, _, _ := strings.Cut(warning, ":")
		if !slices.ContainsFunc(g.warnings, func(said string) bool { return strings.HasPrefix(said, kind) }) {
			g.warnings = append(g.warnings, warning)
			g.release.say(EventWarning, warning)
		}
	}
}

// report adds the warnings to the members' results.
func (g *gate) report() {
	for _, m := range g.release.members {
		m.result.Warnings = append(m.result.Warnings, g.warnings...)
	}
}
