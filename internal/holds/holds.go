// Package holds places and lifts the holds that stop a service's releases.
package holds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const (
	// timeout bounds the change of one hold, which may queue behind the others at three a second.
	timeout    = 20 * time.Second
	sideBySide = 20
)

// Change is what became of one service's hold.
type Change struct {
	Service store.ServiceName
	// ARN is the service's, if it could be read.
	ARN string
	// Hold is the one in force now, and Ended is the one that it replaced or that was lifted.
	Hold, Ended *store.Hold
	// Kept means that Hold is an earlier one, which outlasts the one that was asked for.
	Kept bool
	Err  error

	revision string
}

func (c Change) String() string {
	switch name := c.Service.String(); {
	case c.Hold == nil && c.Ended == nil:
		return name + " is not held"
	case c.Hold == nil:
		return name + " is no longer held. It was held " + c.Ended.String()
	case c.Kept:
		return name + " is already held for longer, " + c.Hold.String()
	case c.Ended == nil:
		return name + " is held " + c.Hold.String()
	default:
		return name + " is held " + strings.TrimSuffix(c.Hold.String(), ".") + ". This replaces the hold " + c.Ended.String()
	}
}

// Place holds each service, and never shortens a hold. onEach, if set, is called as each is dealt with.
func Place(ctx context.Context, s session.Session, targets []controller.Target, hold store.Hold, onEach func()) []Change {
	return changeEach(ctx, s, targets, onEach, func(ctx context.Context, c *Change, unread error) error {
		placed := hold
		switch earlier := c.Ended; {
		case awsapi.IsTransient(unread) && !hold.Until.IsZero():
			return fmt.Errorf("a longer hold may be in force: %w", unread)
		case earlier != nil && earlier.Outlasts(hold):
			c.Hold, c.Ended, c.Kept = earlier, nil, true
			return nil
		case earlier != nil:
			placed.Rollback = placed.Rollback || earlier.Rollback
		}
		c.Hold = &placed
		return s.Store.PutHold(ctx, c.Service, placed)
	})
}

// Lift ends each service's hold. by is the caller's ARN.
func Lift(ctx context.Context, s session.Session, targets []controller.Target, by string) []Change {
	return changeEach(ctx, s, targets, nil, func(ctx context.Context, c *Change, _ error) error { return s.Store.LiftHold(ctx, c.Service, by) })
}

// changeEach gives change a service that exists, with the hold that it has as Ended, or why that is unread.
func changeEach(ctx context.Context, s session.Session, targets []controller.Target, onEach func(), change func(context.Context, *Change, error) error) []Change {
	changes := make([]Change, len(targets))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, target := range targets {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			c := &changes[i]
			if c.Err = c.locate(ctx, s, target); c.Err == nil {
				var unread error
				c.Ended, unread = s.Store.Hold(awsapi.Optional(ctx), c.Service)
				c.Err = change(ctx, c, unread)
			}
			if c.Err != nil {
				c.Hold, c.Ended = nil, nil
			}
			if onEach != nil {
				onEach()
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in the changes
	return changes
}

// locate refuses a mistyped name or another account, where a hold would stop nothing.
func (c *Change) locate(ctx context.Context, s session.Session, target controller.Target) error {
	c.Service = store.ServiceName{Cluster: awsapi.ShortName(target.Cluster), Name: awsapi.ShortName(target.Service)}
	service, err := s.Services.Read(ctx, target.Cluster, target.Service, 0)
	if err != nil {
		return err
	}
	c.ARN, c.revision = aws.ToString(service.ServiceArn), aws.ToString(service.TaskDefinition)
	return awsapi.CheckAccount(c.ARN, target.Account)
}

// UnholdCommands gives the commands that end these holds, one for each cluster.
func UnholdCommands(s session.Session, changes []Change) (commands []string) {
	services := map[string][]string{}
	for _, change := range changes {
		if change.Hold != nil {
			services[change.Service.Cluster] = append(services[change.Service.Cluster], change.ARN)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(services)) {
		commands = append(commands, s.Command("unhold", services[cluster]))
	}
	return commands
}

// StillHeld finds the holds that remain on the siblings of services whose own were lifted: the known ones, and
// those that were released with a service's revision or with the newest of its family.
func StillHeld(ctx context.Context, s session.Session, lifted []Change, known []store.ServiceName) (held []Change) {
	ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), timeout)
	defer cancel()
	first := slices.IndexFunc(lifted, func(c Change) bool { return c.revision != "" })
	if first < 0 {
		return nil
	}
	for _, sibling := range slices.Concat(known, releasedWith(ctx, s, lifted[first].revision)) {
		same := func(c Change) bool { return c.Service.String() == sibling.String() }
		if !slices.ContainsFunc(lifted, same) && !slices.ContainsFunc(held, same) {
			held = append(held, Change{Service: sibling, ARN: awsapi.ServiceARN(lifted[0].ARN, sibling.Cluster, sibling.Name)})
		}
	}
	var reads sync.WaitGroup
	for i := range held {
		reads.Go(func() { held[i].Hold, _ = s.Store.Hold(ctx, held[i].Service) }) // the unhold has done its job, whatever this finds
	}
	reads.Wait()
	return slices.DeleteFunc(held, func(c Change) bool { return c.Hold == nil })
}

func releasedWith(ctx context.Context, s session.Session, revision string) (services []store.ServiceName) {
	for _, name := range []string{revision, taskdef.Family(revision)} {
		found, err := s.Revisions.Get(ctx, name)
		if err != nil {
			continue
		}
		for _, member := range tags.ReadMembers(found.Definition) {
			if member.Service != "" {
				services = append(services, store.ServiceName{Cluster: member.Cluster, Name: member.Service})
			}
		}
	}
	return services
}
