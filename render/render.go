// Package render makes the input of ECS's RegisterTaskDefinition from a template, a registered
// revision, variables and SSM parameters. It only reads, and never asks AWS to decrypt anything.
package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// renderer holds what one call has learnt so far.
type renderer struct {
	Options
	findings
	sources    sources
	images     imageChoices
	paths      []SSMPath
	declared   []vars.Set
	expander   *vars.Expander
	parameters parameters
	lookups    lookups
	// secrets holds those of SetEnvFiles.
	secrets []string
}

// findings is what there is to say about the input.
type findings struct {
	problems, warnings document.Problems
	notes              []string
}

// Render returns the task definition that the options describe. The same input gives the same
// result. Bad input gives an *Error; what can be found without AWS is found before any call,
// but for those that fetch a var file.
func Render(ctx context.Context, options Options) (*Result, error) {
	r, err := newRenderer(ctx, options)
	if err != nil {
		return nil, err
	}
	r.checkOptions()
	r.readEnvFiles(ctx)
	source := r.loadTemplate(ctx)
	template := r.interpretTemplate(source)
	if len(r.allProblems(template)) > 0 {
		if template.root != nil && r.Base == "" {
			_, _ = r.assemble(ctx, template, nil, nil) // for the sake of its problems
		}
		return nil, r.failure(r.allProblems(template))
	}

	var base *revision
	var injected []variable
	var replaced map[string][]parameter
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		injected, err = r.readPaths(readCtx)
		return err
	})
	reads.Go(func() error {
		replaced = r.readReplaced(readCtx)
		return nil
	})
	reads.Go(func() (err error) {
		if template, err = r.settle(readCtx, template, func() *interpretation { return r.interpretTemplate(source) }); err != nil {
			return err
		}
		base, err = r.readBase(readCtx, template.root.TextOf("family"))
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}

	result, err := r.assemble(ctx, template, base, injected)
	if problems := r.allProblems(template); len(problems) > 0 {
		return nil, r.failure(problems)
	}
	if err != nil {
		return nil, err
	}
	r.reviewReplaced(replaced, result)
	result.Parameters, result.Remarks = r.parameters.names(), r.remarks(template)
	result.Stacks, result.Secrets = r.lookups.stacks.names(), r.lookups.secrets.names()
	return result, nil
}

func newRenderer(ctx context.Context, options Options) (*renderer, error) {
	if options.Cache == nil {
		options.Cache = &Cache{}
	}
	r := &renderer{Options: options, sources: sources{options.Cache, options.AWS, options.Stdin}, expander: &vars.Expander{}}
	if err := r.declareVariables(ctx); err != nil {
		return nil, err
	}
	if len(r.problems) > 0 { // without its var files, the template would seem full of faults
		return nil, r.failure(r.problems)
	}
	return r, nil
}

func (r *renderer) checkOptions() {
	if r.Template == "" && r.Base == "" {
		r.problems.Add(document.Position{}, "there is nothing to render; pass --template, --base or both")
	}
	if _, empty := r.SetEnv[""]; empty {
		r.problems.Add(document.Position{}, "--set-env needs a name before the =")
	}
	for _, name := range r.UnsetEnv {
		if _, set := r.SetEnv[name]; set {
			r.problems.Add(document.Position{}, "--set-env and --unset-env both name %s; keep one", name)
		} else if name == "" || strings.Contains(name, "=") {
			r.problems.Add(document.Position{}, "--unset-env takes a variable's name alone, with no value")
		}
	}
	r.parseImages()
	r.cleanPaths()
}

// assemble lays template, images and variables over the base, and checks the outcome. The result
// is of use only if there is no error, and no problem was recorded.
func (r *renderer) assemble(ctx context.Context, template *interpretation, base *revision, injected []variable) (*Result, error) {
	result := &Result{}
	d := &draft{findings: &r.findings, root: template.root, unsettled: template.unsettled}
	if base != nil {
		d.root, result.Base = d.overlay(base.root, template.root, schemas.RegisterTaskDefinitionRequest), base.arn
		r.notes = append(r.notes, base.note)
		r.warnings = append(r.warnings, base.warnings...)
	}
	d.app = r.chooseApp(d, base)
	result.Container = d.app.TextOf("name")
	written := d.templateImages()
	err := r.fillImages(ctx, d, len(r.allProblems(template)) == 0)
	r.setImages(d, base)
	result.TemplateImages = d.templateImages()
	record := r.injectVariables(d, injected, result)
	if base != nil {
		r.reviewInherited(d, base, record)
		r.noteKept(d, base)
	}
	prune(d.root, schemas.RegisterTaskDefinitionRequest)
	d.check()
	r.problems = append(r.problems, template.refusalsIn(d.root)...)
	if err != nil || len(r.allProblems(template)) > 0 {
		return result, err
	}

	if result.Input, err = taskdef.Unmarshal(d.root.AppendJSON(nil)); err != nil {
		r.problems.Add(d.root.Position, "%v", err)
		return result, nil
	}
	d.checkRequired(result.Input)
	if r.Strict {
		d.checkRules()
	}
	result.Input.Tags = tags.Foreign(result.Input.Tags)
	if !record.Write(result.Input) {
		r.warnings.Add(document.Position{}, "too few tags are free to record which variables came from SSM, so a later --base cannot remove those that leave it")
	}
	result.Origins = r.origins(d, base, record, written).Tags(result.Input)
	if base != nil {
		result.Origins = append(result.Origins, base.search.Tags(result.Input)...)
	}
	return result, nil
}

func (r *renderer) allProblems(read *interpretation) document.Problems {
	return slices.Concat(r.problems, read.problems)
}

func invalid(format string, args ...any) *Error {
	failure := &Error{}
	failure.add(format, args...)
	return failure
}

func (e *Error) add(format string, args ...any) {
	e.Problems = append(e.Problems, Problem{Message: fmt.Sprintf(format, args...)})
}

func (r *renderer) failure(problems document.Problems) *Error {
	failure := &Error{Problems: r.export(problems)}
	if len(problems) >= document.MaxProblems {
		failure.Problems = append(failure.Problems, Problem{Message: "there may be more problems than these"})
	}
	return failure
}

func (r *renderer) remarks(read *interpretation) Remarks {
	remarks := Remarks{Warnings: r.export(slices.Concat(r.warnings, read.warnings)), Sensitive: r.sensitive()}
	if names := r.expander.FromEnvironment(); len(names) > 0 {
		r.notes = append(r.notes, "taken from the process environment: "+strings.Join(names, ", "))
	}
	mask := vars.Mask(r.sensitive())
	for _, note := range r.notes {
		remarks.Notes = append(remarks.Notes, mask.Replace(note))
	}
	return remarks
}

func (r *renderer) export(problems document.Problems) (exported []Problem) {
	mask, asTyped := vars.Mask(r.sensitive()), r.expander.AsTyped()
	for _, p := range problems.Sorted() {
		if r.QuoteNoValues {
			p.Message = asTyped.Replace(p.Message)
		}
		exported = append(exported, Problem{File: p.File, Line: p.Line, Column: p.Column, Message: mask.Replace(p.Message)})
	}
	return exported
}

// sensitive lists the values to mask, longest first.
func (r *renderer) sensitive() []string {
	values := slices.Concat(r.expander.Sensitive(), r.secrets)
	for _, set := range r.declared {
		values = append(values, set.Sensitive()...)
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(values)
}
