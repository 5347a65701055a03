package choose

import (
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/siblings"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
)

// Survey holds the histories of the named services, and then of those that may have been released with them.
type Survey struct {
	Services []*WayBack

	from  session.Session
	named []controller.Target
	// asked holds the services that have been read, deleted ones too, as CLUSTER/NAME.
	asked map[string]bool
}

// Read surveys the named services, and those that their releases list.
func Read(ctx context.Context, from session.Session, named ...controller.Target) *Survey {
	v := readNamed(ctx, from, named)
	v.addListed(ctx)
	each(v.readable(), func(s *WayBack) { s.readNewest(ctx) })
	return v
}

func readNamed(ctx context.Context, from session.Session, named []controller.Target) *Survey {
	v := &Survey{from: from, named: named, asked: map[string]bool{}}
	for _, target := range named {
		v.Services = append(v.Services, v.newService(target))
	}
	each(v.Services, func(s *WayBack) { s.read(ctx, from) })
	return v
}

func (v *Survey) newService(target controller.Target) *WayBack {
	member := memberOf(target)
	v.asked[member.Name("")] = true
	return &WayBack{Target: target, Name: member.Name(memberOf(v.named[0]).Cluster)}
}

// add reads the members that are new to the survey, and reports whether there were any.
func (v *Survey) add(ctx context.Context, members []tags.Member) bool {
	var added []*WayBack
	for _, m := range members {
		if m.Service != "" && !v.asked[m.Name("")] {
			added = append(added, v.newService(controller.Target{Cluster: m.Cluster, Service: m.Service, Account: v.named[0].Account}))
		}
	}
	each(added, func(s *WayBack) {
		s.Added = true
		s.read(ctx, v.from)
	})
	isNew := len(added) > 0
	v.Services = append(v.Services, slices.DeleteFunc(added, func(s *WayBack) bool { return siblings.IsGone(s.Err) })...)
	return isNew
}

// addListed follows the lists of the named services' releases. A release that left those services unchanged
// shows only in the history of another, and may list yet more.
func (v *Survey) addListed(ctx context.Context) {
	named := slices.DeleteFunc(v.readable(), func(s *WayBack) bool { return s.Added })
	each(named, func(s *WayBack) { s.readNewest(ctx) })
	var members []tags.Member
	for _, s := range named {
		for _, part := range s.leads() {
			members = append(members, v.membersOf(part)...)
		}
	}
	for more := true; more; {
		v.add(ctx, members)
		all := v.Releases()
		more = v.add(ctx, slices.Concat(v.membersOf(all.Newest()), v.membersOf(all.Rollback(true).Release)))
	}
}

// search adds a cluster's services that share a release with a named service, or whose release lists one.
func (v *Survey) search(ctx context.Context, cluster string) error {
	var leads []release.Part
	since := time.Now()
	for _, s := range v.readable() {
		if s.Added {
			continue
		}
		leads = append(leads, s.leads()...)
		if began := s.releases().Serving.Registered; began.Before(since) {
			since = began
		}
	}
	found, err := siblings.Search(ctx, v.from, cluster, since, func(r *revision.Revision) bool {
		id := tags.Get(r.Definition, tags.Release)
		shares := func(p release.Part) bool { return !p.Foreign && (p.Revision == r.ARN || (id != "" && p.ID == id)) }
		return slices.ContainsFunc(leads, shares) || slices.ContainsFunc(tags.ReadMembers(r.Definition), v.isNamed)
	})
	v.add(ctx, found)
	return err
}

func (v *Survey) isNamed(m tags.Member) bool {
	return slices.ContainsFunc(v.named, func(t controller.Target) bool { return memberOf(t).Name("") == m.Name("") })
}

func (v *Survey) membersOf(part release.Part) []tags.Member {
	if !part.HasMembers() {
		return nil
	}
	return tags.ReadMembers(v.from.Revisions.Definition(part.Revision))
}

// searchable gives the clusters in which a release has services that its list has no room for.
func (v *Survey) searchable(part release.Part) (clusters []string) {
	for _, m := range v.membersOf(part) {
		if m.Service == "" {
			clusters = append(clusters, m.Cluster)
		}
	}
	return clusters
}

// AddUnlisted searches for the services of a release that has too many to list.
func (v *Survey) AddUnlisted(ctx context.Context, part release.Part) error {
	for _, cluster := range v.searchable(part) {
		if err := v.search(ctx, cluster); err != nil {
			return err
		}
	}
	return nil
}

func (v *Survey) readable() []*WayBack {
	return slices.DeleteFunc(slices.Clone(v.Services), (*WayBack).isUnread)
}

// Unread gives the services of a release that could not be read.
func (v *Survey) Unread(part release.Part) []*WayBack {
	return slices.DeleteFunc(slices.Clone(v.Services), func(s *WayBack) bool { return !s.isUnread() || !slices.Contains(part.Lists, s.fullName()) })
}

// Releases gives what the decisions need of each service that could be read, named CLUSTER/NAME.
func (v *Survey) Releases() (all release.Services) {
	for _, s := range v.readable() {
		all = append(all, s.releases())
	}
	return all
}

// Command gives the rollback that takes back the services which keep a release, or "". all is as Releases gave it.
func (v *Survey) Command(all release.Services, part release.Part) string {
	way, ok := all.WayBack(part)
	if !ok {
		return ""
	}
	var flags []string
	if way.Again {
		flags = append(flags, "--again")
	}
	if way.WholeRelease {
		flags = append(flags, "--whole-release")
	}
	return v.readable()[way.Service].command("rollback", flags...)
}

func memberOf(target controller.Target) tags.Member {
	return tags.Member{Cluster: awsapi.ShortName(target.Cluster), Service: awsapi.ShortName(target.Service)}
}

func (s *WayBack) fullName() string { return memberOf(s.Target).Name("") }

// readNewest reads the newest revision of the service's family. A release may have registered it, and stopped there.
func (s *WayBack) readNewest(ctx context.Context) {
	if s.Serving != "" {
		s.newest = s.Reader.Newest(ctx, s.Past)
	}
}

func (s *WayBack) releases() release.ServiceHistory {
	facts := s.facts
	facts.Name, facts.Named = s.fullName(), !s.Added
	if s.Past.Awaits(s.newest) {
		facts.Pending = s.partOf(entryOf(s.newest))
	}
	return facts
}

// leads gives the releases whose other services may tell what the service's newest release is.
func (s *WayBack) leads() []release.Part {
	facts := s.releases()
	leads := []release.Part{facts.Last(), facts.Serving, facts.Pending}
	for _, entry := range slices.Backward(s.Past.Entries) {
		if part := s.partOf(&entry); part.HasMembers() {
			return append(leads, part)
		}
	}
	return leads
}

// PartOf gives the release that registered a revision which has been read.
func (s *WayBack) PartOf(found *revision.Revision) release.Part {
	entry := entryOf(found)
	entry.Time = found.Registered
	return s.partOf(entry)
}

func (s *WayBack) partOf(entry *history.Entry) release.Part {
	part := release.Part{Revision: entry.Revision, Time: entry.Time, Registered: entry.Registered, Foreign: true}
	def := s.Reader.Revisions.Definition(entry.Revision)
	if def == nil {
		return part
	}
	part.ID, part.Foreign = tags.Get(def, tags.Release), !tags.Sealed(def)
	for _, m := range tags.ReadMembers(def) {
		if m.Service != "" {
			part.Lists = append(part.Lists, m.Name(""))
		} else if m.Cluster == memberOf(s.Target).Cluster {
			part.Unlisted = true
		}
	}
	if !part.Unlisted && !slices.Contains(part.Lists, s.fullName()) {
		part.Lists = nil // the revision was registered for other services, such as staging's
	}
	return part
}
