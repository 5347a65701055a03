package render

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// readReplaced gives the parameters of each replaced path that can be read. The release needs none of them.
func (r *renderer) readReplaced(ctx context.Context) map[string][]parameter {
	found := map[string][]parameter{}
	for _, path := range r.SSM.Replaced {
		if parameters, err := r.sources.readPath(ctx, cleanPath(path)); err == nil {
			found[path] = parameters
		}
	}
	return found
}

// reviewReplaced names the variables of the replaced paths that nothing else gives the app.
func (r *renderer) reviewReplaced(found map[string][]parameter, result *Result) {
	const lead = "this service's ssm.paths replaces the shared list, so "
	for _, path := range r.SSM.Replaced {
		parameters, read := found[path]
		if !read {
			r.warnings.Add(document.Position{}, lead+"it gets no variables from %s; add that path to its own list", path)
		}
		var lost []string
		for _, p := range parameters {
			if name := r.variableOf(p, path).name; !r.overrides(name) && !result.appHas(name) {
				lost = append(lost, name)
			}
		}
		if len(lost) > 0 {
			r.warnings.Add(document.Position{}, lead+"%s lacks %s from %s; add that path to its own list, or the names to its unset_env",
				aws.ToString(result.Input.Family), listNames(lost), path)
		}
	}
}

func (result *Result) appHas(variable string) bool {
	return slices.ContainsFunc(result.Input.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return (result.Container == "" || aws.ToString(c.Name) == result.Container) &&
			(slices.ContainsFunc(c.Environment, func(v types.KeyValuePair) bool { return aws.ToString(v.Name) == variable }) ||
				slices.ContainsFunc(c.Secrets, func(s types.Secret) bool { return aws.ToString(s.Name) == variable }))
	})
}
