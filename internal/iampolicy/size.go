package iampolicy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// This file fits the policy of many services into IAM's limit.

// compact merges the statements that can share their resources without allowing another write, and
// widens the reads that show no value. The statements lose their Sids, which no longer describe them.
func (p *Policy) compact() *Policy {
	merged := &Policy{Version: p.Version, Compacted: true}
	for _, s := range p.Statement {
		merged.allow(s.group(), s.Action, s.Resource...).Condition = s.Condition
	}
	for i := range merged.Statement {
		s := &merged.Statement[i]
		if s.Sid == readsGroup {
			s.Resource = widen(s.Resource)
		}
		all := slices.Clone(s.Resource)
		s.Sid, s.Resource = "", slices.DeleteFunc(s.Resource, func(resource string) bool {
			return slices.ContainsFunc(all, func(other string) bool { return other != resource && isCovered(resource, []string{other}) })
		})
	}
	return merged
}

const readsGroup = "reads"

// group names the statements that s may be merged with. An action applies only to its own types of
// resource, so writes can share a statement, except those that would reach each other's resources.
func (s Statement) group() string {
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(s.Action, func(action string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(action, prefix) })
		})
	}
	switch {
	case s.Condition != nil:
		condition, _ := json.Marshal(s.Condition) // it holds only text
		return s.Action[0] + string(condition)
	case slices.Contains(s.Resource, anything):
		return "unscoped"
	case has("ecs:RegisterTaskDefinition", "ecs:TagResource"):
		return "revisions"
	case has("codedeploy:UpdateDeploymentGroup"):
		return s.Sid
	case strings.HasSuffix(s.Sid, "ParameterPaths"): // a path's read would reach below any other parameter
		return "paths"
	case slices.ContainsFunc(s.Action, isWrite):
		return "writes"
	case has("ssm:", "s3:", "kms:"):
		return "values"
	}
	return readsGroup
}

// widen gives one pattern for the resources that lie side by side, such as a cluster's services:
// what their names begin with.
func widen(resources []string) (patterns []string) {
	parentOf := func(resource string) string {
		resource = strings.TrimRight(resource, "/:*")
		return resource[:strings.LastIndexAny(resource, "/:")+1]
	}
	common := map[string]string{}
	for _, resource := range resources {
		parent := parentOf(resource)
		if first, seen := common[parent]; seen {
			n := 0
			for n < min(len(first), len(resource)) && first[n] == resource[n] {
				n++
			}
			resource = strings.TrimSuffix(first[:n], "*") + "*"
		}
		common[parent] = resource
	}
	for _, pattern := range common {
		patterns = append(patterns, pattern)
	}
	return union(patterns, nil)
}

// Split gives the services' names in groups, in order, each of whose policy fits a managed one if it can.
func Split(services []Needs, options Options) (parts [][]string) {
	fits := func(names []string) bool {
		chosen := slices.DeleteFunc(slices.Clone(services), func(s Needs) bool { return !slices.Contains(names, cmp.Or(s.Owner, s.Name)) })
		return For(chosen, options).Size() <= MaxManagedSize
	}
	for _, s := range services {
		if s.Schedule != nil || s.ImageSource {
			continue
		}
		if last := len(parts) - 1; last >= 0 && fits(append(slices.Clone(parts[last]), s.Owner)) {
			parts[last] = append(parts[last], s.Owner)
		} else {
			parts = append(parts, []string{s.Owner})
		}
	}
	return parts
}
