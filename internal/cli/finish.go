package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

func exitCodeOf(outcome deploy.Outcome) exitCode {
	switch outcome {
	case deploy.Released, deploy.Unchanged, deploy.Started:
		return exitOK
	case deploy.NotStarted:
		return exitNotStarted
	case deploy.Invalid:
		return exitInvalid
	case deploy.Reverted:
		return exitReverted
	case deploy.Superseded:
		return exitSuperseded
	default:
		return exitNeedsAttention
	}
}

// finish tells everyone how a release ended. The exit code is true of the service even if no one
// can be told, so errors in writing do not change it.
func (in *invocation) finish(result step.Result) exitCode {
	return finishAs(in, result, func(final step.Result) any { return final })
}

// finishAs is finish for a command whose JSON holds more than the result.
func finishAs(in *invocation, result step.Result, extend func(step.Result) any) exitCode {
	code := exitCodeOf(result.Outcome)
	in.log.KeepNames(result)
	result, told := withWarnings(in, result), len(in.log.Warnings())
	in.tellGitHub(result)
	logRefusal(in.log, result)
	in.log.Annotate(result)
	messenger{in}.tellOf(result)
	in.log.SummarizeWarnings(in.log.Warnings()[told:])
	result = withWarnings(in, result)
	in.log.Close()

	asJSON := in.wantsJSON()
	switch {
	case result.Outcome == deploy.Invalid: // the errors say it all
	case asJSON:
		in.log.Plain(in.log.Ending(result, int(code), report.Style{}))
	default:
		_ = in.write(in.log.Ending(result, int(code), in.env.style()))
	}
	if asJSON {
		_ = in.printJSON(extend(result))
	}
	return code
}

func logRefusal(log *report.Log, result step.Result) {
	for _, err := range result.Errors {
		for _, problem := range problemsOf(err) {
			if problem.File == "" {
				problem.Message = whose(result, err) + problem.Message
			}
			log.Error(problem)
		}
	}
	if len(result.Errors) == 0 && report.Untouched(result.Outcome) {
		log.Error(document.Problem{Message: result.Reason})
	}
}

// whose names the services that err refused, unless those are all.
func whose(result step.Result, err error) string {
	var names []string
	reason := awsapi.Explain(err)
	for _, service := range result.Services {
		if service.Reason == reason {
			names = append(names, service.Service)
		}
	}
	if len(names) == 0 || len(names) == len(result.Services) {
		return ""
	}
	return strings.Join(names, ", ") + ": "
}

// tellGitHub comes first, since a cancelled job has only seconds.
func (in *invocation) tellGitHub(result step.Result) {
	var revisions, serving, deployments []string
	for _, service := range result.Services {
		revisions, serving = append(revisions, service.Requested), append(serving, service.Serving)
		deployments = append(deployments, service.DeploymentID)
	}
	in.log.SetOutputs(report.Output{Name: "outcome", Value: string(result.Outcome)},
		output("revision", revisions), output("deployment", deployments), output("serving", serving), imagesOutput(result))
	in.log.Summarize(in.command.name, result)
}

// imagesOutput is JSON, for a workflow's fromJSON: by service and container, the image with its digest.
func imagesOutput(result step.Result) report.Output {
	all := map[string]map[string]string{}
	for _, service := range result.Services {
		all[service.Service] = map[string]string{}
		for _, container := range service.Images {
			image := taskdef.SplitImage(container.Image)
			image.Digest = container.Digest
			all[service.Service][container.Container] = image.String()
		}
	}
	encoded, _ := json.Marshal(all) // it holds only text
	return report.Output{Name: "images", Value: string(encoded)}
}

func output(name string, values []string) report.Output {
	return report.Output{Name: name, Value: strings.Join(distinct(values), " ")}
}

// distinct leaves out the values that repeat or are empty.
func distinct(values []string) []string {
	var kept []string
	for _, value := range values {
		if value != "" && !slices.Contains(kept, value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// refusal is the result of a release that err ended before it could be planned.
func refusal(in *invocation, err error) step.Result {
	var set deploy.Set
	if in.config != nil {
		for _, service := range in.config.Selected {
			set.Services = append(set.Services, deploy.Request{Target: in.target(service)})
		}
	}
	refused := err
	if isInvalid(err) {
		refused = invalid.Mark(err)
	}
	result := set.Refused(in.command.verb, refused)
	result.Reason, result.Errors = awsapi.Explain(err), []error{err}
	return step.Result{SetResult: result, Steps: []step.Record{}}
}
