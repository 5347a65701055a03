package inspect

import (
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
)

// Check is all that could be learnt about whether a release would work.
type Check struct {
	Answer
	Findings    []deploy.Finding    `json:"findings"`
	Protections []deploy.Protection `json:"protections,omitempty"`
}

// CheckOf gives the findings of a plan that was made for review.
func CheckOf(plan *deploy.Plan) Check {
	return Check{Answer: answerOf(plan), Findings: plan.Findings, Protections: plan.Protections}
}

// answerOf leaves out the warnings that are findings too.
func answerOf(plan *deploy.Plan) Answer {
	answer := Answer{Cluster: plan.Cluster, Service: plan.Service}
	for _, warning := range plan.Warnings {
		if !slices.ContainsFunc(plan.Findings, func(f deploy.Finding) bool { return f.String() == warning }) {
			answer.warnf("%s", warning)
		}
	}
	if plan.Unread != nil {
		answer.fail(plan.Unread)
	}
	return answer
}
