package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// need is one permission that a call requires, with the condition keys that it offers. A key
// with several values has one on each line.
type need struct {
	action, resource string
	context          map[string]string
}

type policy struct{ Statement oneOrMany[statement] }

type statement struct {
	Sid, Effect      string
	Action, Resource oneOrMany[string]
	Condition        map[string]map[string]oneOrMany[string]
}

// oneOrMany is a list that a policy may write as its single item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	// An element that the simulator ignored, such as NotAction, would be enforced wrongly.
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*[]T)(list))
}

var conditionOperators = map[string]func(pattern, value string) bool{
	"StringEquals": func(want, value string) bool { return want == value },
	"StringLike":   wildcard, "ArnEquals": wildcard, "ArnLike": wildcard,
}

// Enforce has every later call checked against an IAM policy document. An empty one ends that.
func (s *Sim) Enforce(document string) error {
	defer s.enter()()
	if document == "" {
		s.iam.policy = nil
		return nil
	}
	p, err := parsePolicy(document)
	if err == nil {
		s.iam.policy = p
	}
	return err
}

func parsePolicy(document string) (*policy, error) {
	var p policy
	if err := json.Unmarshal([]byte(document), &p); err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	for _, st := range p.Statement {
		if st.Effect != "Allow" && st.Effect != "Deny" || len(st.Action) == 0 || len(st.Resource) == 0 {
			return nil, fmt.Errorf("statement %q needs an Effect, an Action and a Resource", st.Sid)
		}
		for operator := range st.Condition {
			if conditionOperators[baseOperator(operator)] == nil {
				return nil, fmt.Errorf("the simulator does not model the condition operator %s", operator)
			}
		}
	}
	return &p, nil
}

const forAll, forAny = "ForAllValues:", "ForAnyValue:"

func baseOperator(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, forAll), forAny), "IfExists")
}

// Deny refuses IAM actions from now on, also where another call implies them, as a tagged
// RegisterTaskDefinition does ecs:TagResource. They may hold *. With none, it lifts every denial.
func (s *Sim) Deny(actions ...string) {
	defer s.enter()()
	s.iam.denied = choose(len(actions) > 0, append(s.iam.denied, actions...), nil)
}

func (api *iamAPI) authorize(needs []need) error {
	for _, n := range needs {
		denied := slices.ContainsFunc(api.denied, func(pattern string) bool { return namesAction(pattern, n.action) })
		if denied || api.policy != nil && !api.policy.allows(n) {
			return api.denial(n)
		}
	}
	return nil
}

func (api *iamAPI) denial(n need) error {
	return refuse("AccessDeniedException", "User: %s is not authorized to perform: %s on resource: %s because no identity-based policy allows the %s action",
		api.sim.sts.identity().arn, n.action, cmp.Or(n.resource, "*"), n.action)
}

func (p *policy) allows(n need) bool {
	allowed := false
	for _, st := range p.Statement {
		if st.covers(n) {
			if st.Effect == "Deny" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

// missingKeys lists the condition keys that the policy asks of a need, and that it does not offer.
func (p *policy) missingKeys(n need) (missing []string) {
	for _, st := range p.Statement {
		for _, keys := range st.Condition {
			for key := range keys {
				if _, offered := n.context[strings.ToLower(key)]; !offered && st.names(n) {
					missing = append(missing, key)
				}
			}
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func (st statement) names(n need) bool {
	return slices.ContainsFunc(st.Action, func(a string) bool { return wildcard(strings.ToLower(a), strings.ToLower(n.action)) }) &&
		slices.ContainsFunc(st.Resource, func(r string) bool { return wildcard(r, n.resource) })
}

func (st statement) covers(n need) bool {
	if !st.names(n) {
		return false
	}
	for operator, keys := range st.Condition {
		for key, patterns := range keys {
			if !n.meets(operator, key, patterns) {
				return false
			}
		}
	}
	return true
}

func (n need) meets(operator, key string, patterns []string) bool {
	text, offered := n.context[strings.ToLower(key)]
	all := strings.HasPrefix(operator, forAll)
	if !offered {
		return all || strings.HasSuffix(operator, "IfExists")
	}
	values, matched := strings.Split(text, "\n"), 0
	for _, value := range values {
		matched += count(slices.ContainsFunc(patterns, func(pattern string) bool { return conditionOperators[baseOperator(operator)](pattern, value) }))
	}
	return matched >= choose(all, len(values), 1)
}
