package render

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/varfile"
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
		file, err := r.readVarFile(ctx, path)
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

func (r *renderer) readVarFile(ctx context.Context, path string) (varFile, error) {
	if !vars.IsURL(path) {
		ctx = context.WithoutCancel(ctx) // a pipe has its bytes only once
	}
	return cached(ctx, r.Cache, cacheKey{"var file", path}, func() (file varFile, err error) {
		if vars.IsURL(path) {
			file.set, file.problems, err = varfile.Read(ctx, path, r.clients)
		} else {
			file.set, file.problems = vars.Load(path)
		}
		return file, err
	})
}
