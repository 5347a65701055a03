package cli

import (
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// withWarnings gives the result with every warning that the run has logged. Where there is no service,
// the scheduled tasks carry them.
func withWarnings(in *invocation, result step.Result) step.Result {
	result.Services, result.Schedules = slices.Clone(result.Services), slices.Clone(result.Schedules)
	var ofSchedules []string
	for _, s := range result.Schedules {
		ofSchedules = append(ofSchedules, s.Warnings...)
	}
	others := func(service string) []string {
		return slices.DeleteFunc(loggedWarnings(in, service), func(warning string) bool { return slices.Contains(ofSchedules, warning) })
	}
	for i, s := range result.Services {
		result.Services[i].Warnings = distinct(slices.Concat(s.Warnings, others(s.Service)))
	}
	if len(result.Services) == 0 {
		for i, s := range result.Schedules {
			result.Schedules[i].Warnings = distinct(slices.Concat(s.Warnings, others("")))
		}
	}
	return result
}

// loggedWarnings gives the warnings so far that concern a service, or with "" all of them.
func loggedWarnings(in *invocation, service string) (warnings []string) {
	for _, warning := range in.log.Warnings() {
		if service == "" || concerns(in.config, warning, service) {
			warnings = append(warnings, warning.String())
		}
	}
	return distinct(warnings)
}

// concerns is false only of a warning that is another service's, or about only other services' template.
func concerns(c *config.Config, warning report.Warning, service string) bool {
	if warning.Service != "" {
		return warning.Service == service
	}
	if warning.File == "" || c == nil {
		return true
	}
	var users []string
	for _, s := range c.Selected {
		if string(s.Template) == warning.File {
			users = append(users, awsapi.ShortName(s.Name))
		}
	}
	return len(users) == 0 || slices.Contains(users, service)
}
