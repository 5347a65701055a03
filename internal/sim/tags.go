package sim

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

var validTagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// withTags returns the tags with others added or overwritten.
func withTags(tags, added []tag) ([]tag, error) {
	tags = slices.Clone(tags)
	seen := map[string]bool{}
	for _, t := range added {
		switch {
		case t.Key == "" || utf8.RuneCountInString(t.Key) > 128 || utf8.RuneCountInString(t.Value) > 256:
			return nil, invalid("A tag's key must have 1 to 128 characters, and its value at most 256.")
		case !validTagText.MatchString(t.Key) || !validTagText.MatchString(t.Value):
			return nil, invalid("Some tags contain invalid characters. Valid characters: UTF-8 letters, spaces, numbers and _ . / = + - : @.")
		case strings.HasPrefix(strings.ToLower(t.Key), "aws:") || strings.HasPrefix(strings.ToLower(t.Value), "aws:"):
			return nil, invalid("System tags cannot be added/updated by requester.")
		case seen[t.Key]:
			return nil, invalid("Multiple tags contain the same key.")
		}
		seen[t.Key] = true
		tags = append(slices.DeleteFunc(tags, func(old tag) bool { return old.Key == t.Key }), t)
	}
	if len(tags) > 50 {
		return nil, invalid("The maximum number of tags per resource is 50.")
	}
	return tags, nil
}

func tagList(values map[string]string) []tag {
	return mapped(slices.Sorted(maps.Keys(values)), func(key string) tag { return tag{key, values[key]} })
}

func tagMap(tags []tag) map[string]string {
	values := map[string]string{}
	for _, t := range tags {
		values[t.Key] = t.Value
	}
	return values
}

// tagsOf finds the tags of a task definition, service or task.
func (api *ecsAPI) tagsOf(arn string) (*[]tag, error) {
	s := api.sim
	resource, ours := strings.CutPrefix(arn, s.arn("ecs", ""))
	switch path := strings.Split(resource, "/"); {
	case !ours:
	case path[0] == "task-definition":
		if d, err := s.definitions.find(arn); err == nil && (!d.inactive() || !s.unsure.InactiveHasNoTags) {
			return &d.tags, nil
		}
	case path[0] == "service" && len(path) == 3:
		if v, err := api.activeService(path[1], path[2]); err == nil {
			return &v.tags, nil
		}
	case path[0] == "task":
		if t := s.tasks.byID[lastSegment(arn)]; t != nil {
			return &t.tags, nil
		}
	}
	return nil, invalid("The specified resource does not exist or is not active.")
}

func (api *ecsAPI) tagResource(in *ecsInput) (obj, error) {
	tags, err := api.tagsOf(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	if len(in.Tags) == 0 {
		return nil, clientError("Tags can not be empty.")
	}
	merged, err := withTags(*tags, in.Tags)
	if err != nil {
		return nil, err
	}
	*tags = merged
	return obj{}, nil
}

func (api *ecsAPI) untagResource(in *ecsInput) (obj, error) {
	tags, err := api.tagsOf(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	*tags = slices.DeleteFunc(*tags, func(t tag) bool { return slices.Contains(in.TagKeys, t.Key) })
	return obj{}, nil
}

func (api *ecsAPI) listTagsForResource(in *ecsInput) (obj, error) {
	tags, err := api.tagsOf(in.ResourceArn)
	if err != nil {
		return nil, err
	}
	return obj{"tags": append([]tag{}, *tags...)}, nil
}
