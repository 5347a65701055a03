package choose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/siblings"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Siblings tells of the services that were not named, and that keep the release which is undone.
type Siblings struct {
	Warnings []string
	// Command takes them back. It is empty if there are none.
	Command string
}

// keepToOneRelease leaves alone the members that the release to undo did not change. That is the
// last release, or with again, once all of that is undone, the newest that still serves.
func (c *chooser) keepToOneRelease() error {
	choices, again := c.Services, c.request.Again
	part, err := c.newestRelease(choices, func(choice *Service) Release { return choice.Last })
	if err != nil {
		return err
	}
	finished := true
	for i, choice := range choices {
		finished = finished && (!part[i] || choice.Undone)
	}
	further := again && finished
	if further {
		if part, err = c.newestRelease(choices, func(choice *Service) Release { return choice.Current }); err != nil {
			return err
		}
	}
	for i := range choices {
		switch {
		case !part[i]:
			choices[i].leaveAlone("the release to undo did not change it")
		case again && !further && choices[i].Undone:
			choices[i].leaveAlone("its part of the last release is already undone")
		}
	}
	return nil
}

// newestRelease marks the members that took part in the newest of the given releases.
func (c *chooser) newestRelease(choices []*Service, of func(*Service) Release) ([]bool, error) {
	newest := of(slices.MaxFunc(choices, func(a, b *Service) int {
		return cmp.Or(of(a).Time.Compare(of(b).Time), strings.Compare(of(a).ID, of(b).ID))
	}))
	part := make([]bool, len(choices))
	var unplaced []string
	for i, choice := range choices {
		release := of(choice)
		part[i] = release.Revision == newest.Revision || (release.ID != "" && release.ID == newest.ID)
		// With no times it may be the newest; with no IDs it may belong to the newest.
		hasPast := choice.Revision != "" || choice.Undone
		if !part[i] && hasPast && (newest.Time.IsZero() || (release.ID == "" && newest.ID == "")) {
			unplaced = append(unplaced, choice.Name)
		}
	}
	if len(unplaced) > 0 {
		return nil, fmt.Errorf("cannot tell whether the last release changed %s: another tool made it, or its tags or history cannot be read. "+
			"Roll back one service at a time, with --service", strings.Join(unplaced, ", "))
	}
	return part, nil
}

// addWholeRelease adds the services that were released with the named ones.
func (c *chooser) addWholeRelease(ctx context.Context) error {
	lead := c.leading()
	release := lead.Last
	found, err := c.wholeOf(ctx, lead, release)
	if err != nil {
		return err
	}
	others := c.readOthers(ctx, found)
	if further := lead.undoes(c.request); further != release && !slices.ContainsFunc(slices.Concat(c.Services, others), func(s *Service) bool { return s.isUnread() || s.keeps(release) }) {
		release = further
		if found, err = c.wholeOf(ctx, lead, release); err != nil {
			return err
		}
		others = c.readOthers(ctx, found)
	}
	c.Services = append(c.Services, others...)
	each(c.Services, func(s *Service) {
		for _, sibling := range found {
			if (tags.Member{Cluster: sibling.Cluster, Service: sibling.Service}) == memberOf(s.Target) {
				s.Stage = sibling.Stage
			}
		}
		s.LeftAlone, s.Revision, s.Warnings = "", "", nil
		switch {
		case s.isUnread() || s.Last.ID == release.ID:
			s.choose(ctx, Request{})
		case s.Current.ID != release.ID:
			s.leaveAlone("the release to undo did not change it, or another has replaced that since")
		case !s.Past.Rollback(false, true).Undone:
			s.Err = fmt.Errorf("%s is being released over the one to undo: wait for that, or abort it", taskdef.Name(s.Last.Revision))
		default:
			s.choose(ctx, Request{Again: true})
		}
	})
	return nil
}

func (c *chooser) wholeOf(ctx context.Context, lead *Service, release Release) ([]siblings.Sibling, error) {
	def := c.from.Revisions.Definition(release.Revision)
	if release.ID == "" || def == nil {
		return nil, fmt.Errorf("cannot tell which services were released with %s: another tool made its last release, or its tags cannot be read. "+
			"Roll back one service at a time, without --whole-release", lead.Name)
	}
	if tags.ReadMembers(def) != nil {
		return siblings.Listed(ctx, c.from, def)
	}
	found, err := siblings.Search(ctx, c.from, release.ID, memberOf(lead.Target).Cluster)
	if awsapi.IsDenied(err) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s names no other service, and the cluster was not searched for any: %s is denied",
			taskdef.Name(release.Revision), awsapi.Action(err)))
		return nil, nil
	}
	return found, err
}

func (c *chooser) leading() *Service {
	return c.Services[max(0, slices.IndexFunc(c.Services, func(s *Service) bool { return s.LeftAlone == "" }))]
}

func (s *Service) undoes(request Request) Release {
	if s.Undone && (request.Again || (request.To != "" && s.Revision != s.Serving)) {
		return s.Current
	}
	return s.Last
}

func (s *Service) keeps(release Release) bool {
	return s.Current.ID == release.ID || (s.Last.ID == release.ID && !s.Past.Rollback(false, true).Undone)
}

func (c *chooser) isNamed(m tags.Member) bool {
	m.Stage = 0
	return slices.ContainsFunc(c.request.Services, func(t controller.Target) bool { return memberOf(t) == m })
}

func (c *chooser) readOthers(ctx context.Context, found []siblings.Sibling) []*Service {
	var targets []controller.Target
	for _, s := range found {
		if !c.isNamed(s.Member) {
			targets = append(targets, controller.Target{Cluster: s.Cluster, Service: s.Service, Account: c.request.Services[0].Account})
		}
	}
	others := c.read(ctx, targets)
	for _, s := range others {
		s.Added = true
	}
	return others
}

func memberOf(target controller.Target) tags.Member {
	return tags.Member{Cluster: awsapi.ShortName(target.Cluster), Service: awsapi.ShortName(target.Service)}
}

func (c *chooser) findSiblings(ctx context.Context) {
	lead := c.leading()
	release := lead.undoes(c.request)
	def := c.from.Revisions.Definition(release.Revision)
	if def == nil || !slices.ContainsFunc(tags.ReadMembers(def), func(m tags.Member) bool { return !c.isNamed(m) }) {
		return
	}
	if target := c.from.Revisions.Definition(lead.Revision); target != nil && tags.Get(target, tags.Release) == release.ID {
		return // --to names the release itself
	}
	found, err := siblings.Listed(ctx, c.from, def)
	var keepers, unread, warnings []string
	command := controller.Command("rollback", lead.Past.State.Service, "--whole-release")
	for _, s := range c.readOthers(ctx, found) {
		switch {
		case s.isUnread():
			unread = append(unread, s.Name)
		case s.keeps(release):
			if keepers = append(keepers, s.Name); len(keepers) == 1 && release != lead.Last {
				command = controller.Command("rollback", s.Past.State.Service, "--again", "--whole-release")
			}
		}
	}
	name := taskdef.Name(release.Revision)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("other services were released with %s, and may still run that release: %s", name, awsapi.Explain(err)))
	}
	if len(unread) > 0 {
		warnings = append(warnings, fmt.Sprintf("released with %s, and could not be read: %s", name, strings.Join(unread, ", ")))
	}
	if len(keepers) > 0 {
		warnings = append(warnings, fmt.Sprintf("released with %s, and not rolled back: %s", name, strings.Join(keepers, ", ")))
	}
	if len(warnings) > 0 {
		lead.Siblings = Siblings{warnings, command}
	}
}
