// Package iampolicy works out the least IAM policy that releasing a set of services needs.
package iampolicy

import (
	"encoding/json"
	"slices"
)

// Policy is an IAM policy document.
type Policy struct {
	Version   string
	Statement []Statement
	// Compacted means that reads were widened, and statements merged, to save room.
	Compacted bool `json:"-"`
}

// Statement allows actions. Its Sid begins with Optional if a release can do without them.
type Statement struct {
	Sid       string `json:",omitempty"`
	Effect    string
	Action    []string
	Resource  []string
	Condition map[string]map[string][]string `json:",omitempty"`
}

// MaxManagedSize is IAM's limit on a managed policy's Size.
const MaxManagedSize = 6144

// Size counts characters as IAM does, without white space.
func (p *Policy) Size() int {
	compact, _ := json.Marshal(p) // it holds only text
	return len(compact)
}

// allow adds resources to the statement of that Sid. With no resource it adds nothing.
func (p *Policy) allow(sid string, actions []string, resources ...string) *Statement {
	if len(resources) == 0 {
		return &Statement{}
	}
	i := slices.IndexFunc(p.Statement, func(s Statement) bool { return s.Sid == sid })
	if i < 0 {
		i, p.Statement = len(p.Statement), append(p.Statement, Statement{Sid: sid, Effect: "Allow"})
	}
	statement := &p.Statement[i]
	statement.Action = union(statement.Action, actions)
	statement.Resource = union(statement.Resource, resources)
	return statement
}

func (s *Statement) where(operator, key string, values ...string) {
	s.Condition = map[string]map[string][]string{operator: {key: union(s.Condition[operator][key], values)}}
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
