package render

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

type varFile struct {
	set      vars.Set
	problems document.Problems
}

// declareVariables lists the sources of ${NAME}, strongest first.
func (r *renderer) declareVariables(ctx context.Context) error {
	r.declared = []vars.Set{vars.SetOf(r.Vars)}
	for _, path := range slices.Backward(r.VarFiles) {
		file, err := r.sources.readVarFile(ctx, path)
		if err != nil {
			return err
		}
		if file.set.BlankFile() != "" {
			r.warnings.Add(document.Position{File: path}, "holds no variables; did the command that writes it fail?")
		}
		r.declared, r.problems = append(r.declared, file.set), append(r.problems, file.problems...)
	}
	configured := vars.Set{}
	for name, text := range r.ConfigVars {
		configured[name] = vars.Value{Text: text, Broken: r.BrokenVars[name], Warning: r.VarWarnings[name]}
	}
	r.declared = append(r.declared, configured)
	return nil
}
