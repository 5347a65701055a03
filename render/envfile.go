package render

import (
	"context"
	"maps"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// readEnvFiles adds the entries of SetEnvFiles to SetEnv, unless something stronger names them.
func (r *renderer) readEnvFiles(ctx context.Context) {
	r.SetEnv = maps.Collect(maps.All(r.SetEnv)) // the caller's map stays as it is
	for _, path := range slices.Backward(r.SetEnvFiles) {
		var entries vars.Set
		data, problems := r.sources.readOnce(ctx, path, path)
		if problems == nil {
			entries, problems = vars.ParseDotenv(path, data)
		}
		r.problems = append(r.problems, problems...)
		if entries.BlankFile() == "" {
			r.addEnvEntries(entries, document.Position{File: path})
		} else if problems == nil {
			r.problems.Add(document.Position{File: path}, "holds no variables, as a failed export leaves it; if the file is meant to be empty, make it a # comment")
		}
	}
}

func (r *renderer) addEnvEntries(entries vars.Set, file document.Position) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value := entries[name]
		r.secrets = append(r.secrets, vars.Suspects([]string{name + "=" + value.Text})...)
		if r.overrides(name) {
			continue
		}
		r.SetEnv[name] = value.Text
		if fault := value.Unusable + value.Broken; fault != "" {
			r.problems.Add(file, "%s %s", name, fault)
		}
		if value.Warning != "" {
			r.warnings.Add(file, "%s %s", name, value.Warning)
		}
	}
}
