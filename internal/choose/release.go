package choose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// siblingsPatience bounds how long a rollback waits for the histories of services that it will not change.
const siblingsPatience = 10 * time.Second

// Siblings tells of the services that were not named, and that keep the release which is undone.
type Siblings struct {
	Warnings []string
	// Command takes them back. It is empty if there are none.
	Command string
}

// wholeRelease widens a survey to the services of the release that is meant, and no others.
func (v *Survey) wholeRelease(ctx context.Context, again bool) (warnings []string, refusal error) {
	unsearched := v.search(awsapi.Optional(ctx), memberOf(v.named[0]).Cluster)
	v.addListed(ctx)
	refusal = v.AddUnlisted(ctx, v.Releases().Rollback(again).Release)
	meant := v.Releases().Rollback(again).Release
	warnings = v.keepMembers(meant)
	switch name := taskdef.Name(meant.Revision); {
	case meant.Foreign:
		warnings = append(warnings, "another tool registered "+name+", or its tags are missing, so no other service is rolled back")
	case meant.ID == "" && unsearched == nil && len(v.Services) == len(v.named):
		warnings = append(warnings, name+" does not say which release it is of, and no other service runs it, so no other service is rolled back")
	case unsearched == nil || (meant.HasMembers() && awsapi.IsDenied(unsearched)):
	case meant.HasMembers():
		warnings = append(warnings, "the cluster could not be searched for a newer release: "+awsapi.Explain(unsearched))
	case awsapi.IsDenied(unsearched):
		warnings = append(warnings, fmt.Sprintf("%s names no other service, and the cluster was not searched for any: %s is denied", name, awsapi.Action(unsearched)))
	default:
		refusal = unsearched
	}
	return warnings, refusal
}

// keepMembers drops the added services that are not of the release, and gives the others their stages.
func (v *Survey) keepMembers(meant release.Part) (warnings []string) {
	v.Services = slices.DeleteFunc(v.Services, func(s *WayBack) bool {
		isMember := !s.Added || slices.Contains(meant.Lists, s.fullName()) || (!meant.Foreign && s.facts.TookPart(meant))
		if !isMember && s.isUnread() {
			warnings = append(warnings, s.Name+" could not be read, and may have had a newer release with these services: "+awsapi.Explain(s.Err))
		}
		return !isMember
	})
	slices.SortFunc(v.Services[len(v.named):], func(a, b *WayBack) int { return strings.Compare(a.fullName(), b.fullName()) })
	for _, s := range v.Services {
		record := meant
		if i := slices.IndexFunc(s.facts.Parts, meant.With); i >= 0 {
			record = s.facts.Parts[i] // a list that is too long has only the stage of the revision's own service
		}
		if member := memberOf(s.Target); record.HasMembers() {
			s.Stage = tags.StageOf(v.from.Revisions.Definition(record.Revision), member.Cluster, member.Service)
		}
	}
	return warnings
}

// undo has every service take its step of the rollback.
func (v *Survey) undo(ctx context.Context, rollback release.Rollback) error {
	var unplaced []string
	steps := map[*WayBack]release.Step{}
	for i, s := range v.Services {
		if steps[s] = rollback.Steps[i]; steps[s] == release.Unplaced {
			unplaced = append(unplaced, s.Name)
		}
	}
	if len(unplaced) > 0 {
		return fmt.Errorf("cannot tell whether the last release changed %s: another tool made it, or its tags or history cannot be read. "+
			"Roll back one service at a time, with --service", strings.Join(unplaced, ", "))
	}
	each(v.Services, func(s *WayBack) {
		switch step := steps[s]; {
		case step == release.Blocked:
			s.Err = fmt.Errorf("%s is being released over the one to undo: wait for that, or abort it", taskdef.Name(s.Last.Revision))
		case step != release.Leave:
			s.Err = s.goTo(ctx, s.pickFor(ctx, step), step != release.UndoAgain)
		case s.facts.TookPart(rollback.Release):
			s.leaveAlone(ctx, "another release has replaced the one to undo")
		default:
			s.leaveAlone(ctx, "the release to undo did not change it")
		}
	})
	return nil
}

// noteSiblings finds the services outside the survey that keep the release from which the named ones go back.
func (v *Survey) noteSiblings(ctx context.Context, meant release.Part) {
	i := slices.IndexFunc(v.Services, func(s *WayBack) bool { return s.LeftAlone == "" })
	if i < 0 || !slices.ContainsFunc(v.membersOf(meant), func(m tags.Member) bool { return !v.isNamed(m) }) {
		return
	}
	lead := v.Services[i]
	if target := v.from.Revisions.Definition(lead.Revision); target != nil && tags.Get(target, tags.Release) == meant.ID {
		return // --to names the release itself
	}
	ctx, cancel := context.WithTimeout(ctx, siblingsPatience)
	defer cancel()
	v.add(ctx, v.membersOf(meant))
	err := v.AddUnlisted(ctx, meant)

	after := v.Releases()
	var keepers, unread, warnings []string
	for i, s := range v.readable() {
		if !s.Added && s.Revision != "" {
			after[i].Undone, after[i].Serving = true, release.Part{}
		} else if s.Added && after[i].Keeps(meant) {
			keepers = append(keepers, s.Name)
		}
	}
	for _, s := range v.Unread(meant) {
		unread = append(unread, s.Name)
	}
	name := taskdef.Name(meant.Revision)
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
		lead.Siblings = Siblings{warnings, cmp.Or(v.Command(after, meant), lead.command("status"))}
	}
}
