package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// question asks IAM's simulator whether a role may take one action. Unlike actions cannot share a call.
type question struct {
	role, action string
	resources    []string
	// keys are the condition keys that AWS would supply, beside the Region.
	keys map[string]string
}

// decision is IAM's answer.
type decision struct {
	// denied lists the resources that are not allowed, and certain those on which no doubt falls.
	denied, certain []string
	// missing lists the condition keys that the role's policies ask for, and that we cannot supply.
	missing []string
	err     error
}

func (c *Checker) simulate(ctx context.Context, q question) decision {
	q.resources = slices.Compact(slices.Sorted(slices.Values(q.resources)))
	if len(q.resources) == 0 {
		return decision{}
	}
	return once(c, func() (d decision) {
		keys := map[string]string{"aws:RequestedRegion": c.clients.Region}
		maps.Copy(keys, q.keys)
		in := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &q.role, ActionNames: []string{q.action}, ResourceArns: q.resources}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			in.ContextEntries = append(in.ContextEntries, types.ContextEntry{
				ContextKeyName: &key, ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{keys[key]},
			})
		}
		for pages := iam.NewSimulatePrincipalPolicyPaginator(c.clients.IAM(), in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return decision{err: err}
			}
			for _, result := range page.EvaluationResults {
				d.add(result)
			}
		}
		return d
	}, "role", q)
}

// add reads both levels of a result, since AWS puts the details at the top only for some resources.
// SCPs and boundaries give false denials, as they may ask for keys without saying so.
func (d *decision) add(result types.EvaluationResult) {
	each := result.ResourceSpecificResults
	if len(each) == 0 {
		each = []types.ResourceSpecificResult{{EvalResourceName: result.EvalResourceName, EvalResourceDecision: result.EvalDecision}}
	}
	organization := result.OrganizationsDecisionDetail
	for _, one := range each {
		if one.EvalResourceDecision == types.PolicyEvaluationDecisionTypeAllowed {
			continue
		}
		resource, missing := aws.ToString(one.EvalResourceName), slices.Concat(one.MissingContextValues, result.MissingContextValues)
		d.denied, d.missing = append(d.denied, resource), slices.Compact(slices.Sorted(slices.Values(append(d.missing, missing...))))
		boundary := cmp.Or(one.PermissionsBoundaryDecisionDetail, result.PermissionsBoundaryDecisionDetail)
		if len(missing) == 0 && (organization == nil || organization.AllowedByOrganizations) && (boundary == nil || boundary.AllowedByPermissionsBoundary) {
			d.certain = append(d.certain, resource)
		}
	}
}
