package sim

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// RoleSpec gives a role its permissions. A role that has no spec may do anything.
type RoleSpec struct {
	// Name may begin with a path.
	Name string
	// Policy and Boundary are policy documents. Boundary may be empty.
	Policy, Boundary string
	// SeemsDeniedByOrganization has SimulatePrincipalPolicy blame an SCP that does not stop real calls.
	SeemsDeniedByOrganization bool
}

type role struct {
	policy, boundary          *policy
	seemsDeniedByOrganization bool
}

// PutRole sets a role's permissions. They decide what SimulatePrincipalPolicy answers, and whether
// a scheduled task runs.
func (s *Sim) PutRole(spec RoleSpec) {
	defer s.enter()()
	r := &role{policy: must(parsePolicy(spec.Policy)), seemsDeniedByOrganization: spec.SeemsDeniedByOrganization}
	if spec.Boundary != "" {
		r.boundary = must(parsePolicy(spec.Boundary))
	}
	if s.iam.roles == nil {
		s.iam.roles = map[string]*role{}
	}
	s.iam.roles[s.iam.roleARN(spec.Name)] = r
}

func (r *role) allows(n need) bool {
	return r == nil || r.policy.allows(n) && (r.boundary == nil || r.boundary.allows(n))
}

// iamAPI is IAM: the account's roles, and what callers may do.
type iamAPI struct {
	sim    *Sim
	roles  map[string]*role // by ARN
	policy *policy
	denied []string
}

func (api *iamAPI) operations() operations[url.Values] {
	return operations[url.Values]{"SimulatePrincipalPolicy": api.simulatePrincipalPolicy}
}

func (api *iamAPI) needs(op string, in *url.Values) []need {
	return on("iam:"+op, nil, in.Get("PolicySourceArn"))
}

// simulatePrincipalPolicy takes one action, since AWS refuses some mixtures and does not say which.
func (api *iamAPI) simulatePrincipalPolicy(in *url.Values) (obj, error) {
	source, actions, resources := in.Get("PolicySourceArn"), formMembers(in, "ActionNames", ""), formMembers(in, "ResourceArns", "")
	switch {
	case !strings.HasPrefix(source, "arn:"):
		return nil, refuse("InvalidInput", "Invalid Entity Arn: %s", source)
	case !strings.HasPrefix(source, api.roleARN("")) || strings.Contains(lastSegment(source), "missing"):
		return nil, refuse("NoSuchEntity", "The role with name %s cannot be found.", lastSegment(source))
	case len(actions) != 1:
		return nil, refuse("InvalidInput", "Invalid Input Actions: %v require different authorization information.", actions)
	}
	context, values := map[string]string{}, formMembers(in, "ContextEntries", ".ContextKeyValues.member.1")
	for i, key := range formMembers(in, "ContextEntries", ".ContextKeyName") {
		if i < len(values) {
			context[strings.ToLower(key)] = values[i]
		}
	}
	return obj{"IsTruncated": "false", "EvaluationResults": []obj{api.roles[source].evaluation(actions[0], resources, context)}}, nil
}

// evaluation has the missing keys beside each resource, and at the top only for *.
func (r *role) evaluation(action string, resources []string, context map[string]string) obj {
	result := obj{"EvalActionName": action, "EvalResourceName": "*", "EvalDecision": "allowed"}
	named := len(resources) > 0 && !slices.Equal(resources, []string{"*"})
	var each []obj
	for _, resource := range choose(named, resources, []string{"*"}) {
		n := need{action, resource, context}
		one := obj{"EvalResourceName": resource, "EvalResourceDecision": "allowed"}
		if r != nil && (!r.allows(n) || r.seemsDeniedByOrganization) {
			one["EvalResourceDecision"], result["EvalDecision"] = "implicitDeny", "implicitDeny"
		}
		if details := choose(named, one, result); r != nil {
			details["MissingContextValues"] = r.policy.missingKeys(n)
			if r.boundary != nil {
				details["PermissionsBoundaryDecisionDetail"] = obj{"AllowedByPermissionsBoundary": strconv.FormatBool(r.boundary.allows(n))}
			}
			result["OrganizationsDecisionDetail"] = obj{"AllowedByOrganizations": strconv.FormatBool(!r.seemsDeniedByOrganization)}
		}
		each = append(each, one)
	}
	result["ResourceSpecificResults"] = when(named, each)
	return result
}

// formMembers reads a list of the query protocol, or one field of each of its members.
func formMembers(in *url.Values, name, field string) (list []string) {
	for i := 1; ; i++ {
		key := name + ".member." + strconv.Itoa(i) + field
		if !in.Has(key) {
			return list
		}
		list = append(list, in.Get(key))
	}
}

func (api *iamAPI) roleARN(name string) string {
	return "arn:aws:iam::" + api.sim.account + ":role/" + name
}

func (api *iamAPI) fullRole(role string) string {
	if strings.HasPrefix(role, "arn:") {
		return role
	}
	return api.roleARN(role)
}
