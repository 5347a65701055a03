package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/admit"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// outcomeDryRun stands where a release has its outcome, none of which would be true.
const outcomeDryRun deploy.Outcome = "dry-run"

// dryRun is the result of --dry-run.
type dryRun struct {
	Outcome  deploy.Outcome   `json:"outcome"`
	Services []plannedService `json:"services"`
	// Actions tells of the steps, and of the order of the services.
	Actions []string `json:"actions"`
}

type plannedService struct {
	Cluster  string `json:"cluster"`
	Service  string `json:"service"`
	Strategy string `json:"strategy,omitempty"`
	Serving  string `json:"serving"`
	// Requested is empty if it has yet to be registered.
	Requested string           `json:"requested"`
	Changes   []taskdef.Change `json:"changes,omitzero"`
	Actions   []string         `json:"actions"`
	Warnings  []string         `json:"warnings,omitempty"`
	// Held says who holds the service, when and why, if that would stop the release.
	Held string `json:"held,omitempty"`
}

func (in *invocation) printPlans(plans []*deploy.Plan, actions []string) error {
	services := []plannedService{}
	for _, plan := range plans {
		service := plannedService{
			Cluster: plan.Cluster, Service: plan.Service, Strategy: plan.Strategy,
			Serving: plan.Previous, Requested: plan.Requested, Actions: plan.Actions, Warnings: plan.Warnings,
		}
		if service.Held = plan.Held; plan.Held != "" {
			service.Warnings = append(service.Warnings, "this would be refused: "+admit.Refusal(plan.Held))
		}
		if plan.PreviousDefinition != nil {
			service.Changes = in.log.HideChanges(report.Changes(plan))
		}
		services = append(services, service)
	}
	return in.printDryRun(services, actions, plans)
}

func (in *invocation) printDryRun(services []plannedService, actions []string, plans []*deploy.Plan) error {
	summary := step.Result{SetResult: deploy.SetResult{Outcome: outcomeDryRun, Plans: plans}}
	in.log.KeepNames(services)
	complete := slices.Clone(services) // the text leaves out the warnings that the log has just shown
	for i, s := range services {
		complete[i].Warnings = distinct(slices.Concat(s.Warnings, loggedWarnings(in, s.Service)))
		summary.Services = append(summary.Services, deploy.Result{
			Cluster: s.Cluster, Service: s.Service, Outcome: outcomeDryRun, Serving: s.Serving, Requested: s.Requested, Warnings: complete[i].Warnings,
		})
	}
	in.tellGitHub(summary)
	in.log.Close()
	if in.wantsJSON() {
		return in.printJSON(dryRun{outcomeDryRun, complete, append([]string{}, actions...)})
	}

	var out strings.Builder
	line := func(text string) { out.WriteString(in.env.style().Fit(report.Escape(in.log.Hide(text))) + "\n") }
	list := func(title string, actions []string) {
		if len(actions) > 0 {
			line(title)
			for _, action := range actions {
				line("  " + action)
			}
		}
	}
	for _, s := range services {
		line(fmt.Sprintf("%s/%s serves %s", s.Cluster, s.Service, cmp.Or(taskdef.Name(s.Serving), "nothing yet")))
		if s.Changes != nil && len(s.Changes) == 0 {
			line("The task definition would not change.")
		}
		out.WriteString(report.Diff(s.Changes, in.env.coloured(in.env.Terminal.Stdout)))
		list("Plan:", s.Actions)
		list("Warnings:", s.Warnings)
		line("")
	}
	list("Steps and order:", actions)
	line("This was a dry run: nothing was changed.")
	return in.write(out.String())
}
