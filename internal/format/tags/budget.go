package tags

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// This file shares out the 50 tags that a revision can have.

const (
	// redeployTags is what a further deployment of a revision writes.
	redeployTags = 3
	// keptFree adds a failure's tag, and the mark of a copy.
	keptFree = redeployTags + 2
)

// Fits reports whether a registered revision can take a service's tag that no claim has kept room for. Each
// other service of the revision may want the same tag, and that of a failure.
func Fits(def *definition, key string) bool {
	services := len(without(def.Tags, func(key string) bool { return !strings.HasPrefix(key, previousPrefix) }))
	return Has(def, key) || len(def.Tags)+keptFree+2*max(services-1, 0) < maxTags
}

// Marks is all that ecsdeploy has to say on a revision that it registers.
type Marks struct {
	// Services are those that are to run the revision.
	Services                            []ServiceMarks
	Release, Set, Commit, Build, Person string
	// Members lists all the services of a release of several.
	Members []Member
	// Rendered holds the records that rendering made.
	Rendered []types.Tag
	// Schedules is the number of tags that the record of the scheduled tasks will take.
	Schedules int
}

// ServiceMarks is what a revision says of one service.
type ServiceMarks struct {
	ARN string
	// Member is its place among the Members.
	Member Member
	// Previous is the family:N that last served. It is nil for a copy, which keeps its original's.
	Previous *string
	// Hotswap is the minimum healthy percent to put back, or 0.
	Hotswap int32
	// Unjudged is the value of that tag, if the release has checks beyond AWS's own.
	Unjudged string
	// Unconfirmed means that the release will wait for checks that nobody asked for.
	Unconfirmed bool
	// Idle means that the service wants no task.
	Idle bool
}

// Loss is a record that found no room.
type Loss struct {
	What string
	// Needed means that no release is safe without the record.
	Needed bool
	// Missed means that its tags were there to write, and not only kept free.
	Missed bool
}

// claim is a record's share of the tags. It takes the first of its forms that fits.
type claim struct {
	what  string
	forms [][]types.Tag
	// later counts tags that are written after the revision is registered.
	later  int
	needed bool
	// quiet means that the loss is worth no warning.
	quiet bool
}

// Encode gives the tags that fit beside the user's own and the seal, and the records that do not.
func (m Marks) Encode(userTags int) (tags []types.Tag, dropped []Loss) {
	room := maxTags - userTags - 1
	for _, c := range m.claims() {
		size := c.later
		fits := slices.IndexFunc(c.forms, func(form []types.Tag) bool { size = c.later + len(form); return size <= room })
		switch {
		case size > max(room, 0):
			dropped = append(dropped, Loss{What: c.what, Needed: c.needed, Missed: size > c.later && !c.quiet})
			continue
		case fits >= 0:
			tags = append(tags, c.forms[fits]...)
		}
		room -= size
	}
	return tags, dropped
}

// claims is the one order of priority.
func (m Marks) claims() []claim {
	var hotswap, unjudged, previous, unconfirmed, idle []types.Tag
	var own []Member
	for _, s := range m.Services {
		if own = append(own, s.Member); s.Hotswap > 0 {
			hotswap = append(hotswap, New(Hotswap(s.ARN), fmt.Sprint(s.Hotswap)))
		}
		if s.Unjudged != "" && len(m.Services) > 1 {
			unjudged = optional(SharedUnjudged, s.Unjudged)
		} else if s.Unjudged != "" {
			unjudged = optional(Unjudged(s.ARN), s.Unjudged)
		}
		if s.Unconfirmed {
			unconfirmed = append(unconfirmed, New(Unconfirmed(s.ARN), "yes"))
		}
		if s.Idle {
			idle = append(idle, New(Idle(s.ARN), "yes"))
		}
		if s.Previous != nil {
			previous = append(previous, New(Previous(s.ARN), *s.Previous))
		}
	}
	first, serves := min(1, len(previous)), min(1, len(m.Services))
	fullList, shortList := memberTags(m.Members, own)
	claims := []claim{
		{what: "the hotswap's record", forms: forms(hotswap), needed: true},
		{what: "whether the release has passed", forms: forms(unjudged), later: serves, needed: true},
		{what: "the revision that served before", forms: forms(previous[:first]), needed: true},
		{what: "the release's id", forms: forms(slices.Concat(optional(Release, m.Release), optional(Set, m.Set))), needed: serves > 0},
		{what: "the scheduled tasks", later: m.Schedules, needed: true},
		{what: "the mark of a copy", later: serves},
		{what: "the release's services", forms: forms(fullList, shortList)},
		{what: "the build", forms: forms(optional(Build, m.Build))},
		{what: "the commit", forms: forms(optional(Commit, m.Commit))},
		{what: "a later release of the same revision", later: redeployTags * serves},
		{what: "the variables from SSM", forms: forms(m.rendered(injectedPrefix))},
		{what: "who chose each image and variable", forms: forms(m.rendered(originsPrefix))},
		{what: "the app container", forms: forms(m.rendered(appKey))},
		{what: "the search for the base", forms: forms(m.rendered(baseKey))},
		{what: "the person", forms: forms(optional(Person, m.Person))},
	}
	for _, tag := range previous[first:] {
		claims = append(claims, claim{what: "the revision that served before", forms: forms([]types.Tag{tag})})
	}
	if len(unconfirmed) > 0 { // only if every service's failure still finds room
		claims = append(claims, claim{what: "whether the traffic has been judged", forms: forms(unconfirmed), later: len(m.Services) - 1, quiet: true})
	}
	for _, tag := range idle {
		claims = append(claims, claim{what: "that no task ran", forms: forms([]types.Tag{tag})})
	}
	return claims
}

func forms(each ...[]types.Tag) [][]types.Tag { return each }

func optional(key, value string) []types.Tag {
	if value == "" {
		return nil
	}
	return []types.Tag{New(key, value)}
}

func (m Marks) rendered(prefix string) []types.Tag {
	return without(m.Rendered, func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// Apply seals def and gives it the marks, in place of its records of rendering. Its error says that the user's
// tags leave no room for a record that a release needs.
func (m Marks) Apply(def *definition) (dropped []Loss, err error) {
	isRendered := func(key string) bool {
		return slices.ContainsFunc([]string{injectedPrefix, originsPrefix, appKey, baseKey}, func(p string) bool { return strings.HasPrefix(key, p) })
	}
	m.Rendered, def.Tags = def.Tags, without(Settable(def.Tags), isRendered)
	users := len(Foreign(def.Tags))
	ours, dropped := m.Encode(users)
	if slices.ContainsFunc(dropped, func(loss Loss) bool { return loss.Needed }) {
		return dropped, fmt.Errorf("%s has %d tags, and AWS's limit of %d leaves no room for ours, by which a revert and a rollback find their way: keep at most %d",
			aws.ToString(def.Family), users, maxTags, m.mostUserTags())
	}
	Stamp(def, ours...)
	return dropped, nil
}

func (m Marks) mostUserTags() int {
	most := maxTags
	for ; most > 0; most-- {
		if _, dropped := m.Encode(most); !slices.ContainsFunc(dropped, func(loss Loss) bool { return loss.Needed }) {
			break
		}
	}
	return most
}
