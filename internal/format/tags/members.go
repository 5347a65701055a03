package tags

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// The tags ecsdeploy:services:<n> hold one text, cut to fit, that lists a release's services with +
// between them. Each is CLUSTER/SERVICE, or SERVICE in the cluster of the one before. =STAGE follows
// unless that is 0.
const (
	membersPrefix  = prefix + "services:"
	mostMemberTags = 4
)

// Member is a service of a release.
type Member struct {
	// Service is empty where the list had no room, and the cluster must be searched.
	Cluster, Service string
	// Stage is 0 for a service that needs no other, and else higher than that of all it needs.
	Stage int
}

// Name is the service's, with its cluster unless that is the given one.
func (m Member) Name(cluster string) string {
	if m.Cluster == cluster {
		return m.Service
	}
	return m.Cluster + "/" + m.Service
}

// memberTags gives the two forms of the list of a release's services, for a revision that own are to run. The
// short one names only the clusters, and the stages of own.
func memberTags(all, own []Member) (full, short []types.Tag) {
	var clusters []Member
	for _, member := range all {
		if cluster := (Member{Cluster: member.Cluster}); !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	staged := slices.DeleteFunc(slices.Clone(own), func(member Member) bool { return member.Stage == 0 })
	encode := func(members []Member) (added []types.Tag) {
		text := listMembers(members)
		for part := range slices.Chunk([]byte(text), maxValueLength) {
			added = append(added, New(membersPrefix+fmt.Sprint(len(added)), string(part)))
		}
		return added
	}
	if short = encode(slices.Concat(clusters, staged)); len(short) > mostMemberTags {
		short = encode(clusters)
	}
	if full = encode(all); len(full) > mostMemberTags {
		full = short
	}
	return full, short
}

func listMembers(members []Member) string {
	words := make([]string, len(members))
	for i, member := range members {
		if words[i] = member.Service; i == 0 || member.Service == "" || member.Cluster != members[i-1].Cluster {
			words[i] = member.Cluster + "/" + member.Service
		}
		if member.Stage > 0 {
			words[i] += fmt.Sprint("=", member.Stage)
		}
	}
	return strings.Join(words, "+")
}

// ReadMembers gives the services that were released with a revision of ours, or nil if it does not say.
func ReadMembers(def *definition) (members []Member) {
	var text, cluster string
	for n := range mostMemberTags {
		text += Get(def, membersPrefix+strconv.Itoa(n))
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '+' }) {
		name, stage, _ := strings.Cut(word, "=")
		if before, after, found := strings.Cut(name, "/"); found {
			cluster, name = before, after
		}
		member := Member{Cluster: cluster, Service: name}
		member.Stage, _ = strconv.Atoi(stage) // none means 0
		members = append(members, member)
	}
	return members
}

// StageOf gives the stage that a revision of ours has on record for a service, and else 0.
func StageOf(def *definition, cluster, service string) int {
	for _, member := range ReadMembers(def) {
		if member.Cluster == cluster && member.Service == service {
			return member.Stage
		}
	}
	return 0
}

// RegisteredFor reports whether a revision of ours says which services it was registered for, and whether
// one of those is among these ARNs.
func RegisteredFor(def *definition, serviceARNs ...string) (says, among bool) {
	ours := Ours(def)
	for key := range ours {
		says = says || strings.HasPrefix(key, prefix+"previous:")
	}
	return says, slices.ContainsFunc(serviceARNs, func(arn string) bool {
		_, found := ours[Previous(arn)]
		return found
	})
}
