package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/render"
)

func renderCommand() *command {
	return &command{
		name:    "render",
		summary: "print the task definition that deploy would register",
		details: "The result is RegisterTaskDefinition's input, as JSON. It needs no AWS access unless something\n" +
			"refers to AWS. No value is masked in it.",
		examples: []string{"ecsdeploy render --template taskdef.json --image shop/web:42 --var STAGE=prod"},
		flags:    slices.Concat(renderFlags, targetFlags, groupFlags, commonFlags),
		run:      runRender,
	}
}

func runRender(ctx context.Context, in *invocation) error {
	services := definitions(in)
	if len(services) > 1 || len(in.config.Selected) > 1 && config.FollowsService(services[0].Base) {
		return in.chooseOne()
	}
	rendered, err := in.render(ctx, services[0], nil)
	if err != nil {
		return err
	}
	data, err := taskdef.Marshal(rendered.Input)
	if err != nil {
		return err
	}
	return in.write(string(report.DefuseJSON(data)))
}

// definitions returns a service for each task definition to render. It may have no name.
func definitions(in *invocation) []config.ServiceSettings {
	switch c := in.config; {
	case len(c.Selected) == 0:
		return []config.ServiceSettings{{ReleaseSettings: c.ReleaseSettings}}
	case c.Shared():
		return c.Selected[:1]
	default:
		return c.Selected
	}
}

// servingFunc gives the ARN of the revision that serves.
type servingFunc = func(context.Context) (string, error)

// render makes a service's task definition, logs the remarks on it and masks its sensitive values
// from then on. Without serving, the service is read if --base or a missing image needs it.
func (in *invocation) render(ctx context.Context, s config.ServiceSettings, serving servingFunc) (*render.Result, error) {
	if err := checkSource(in, s); err != nil {
		return nil, err
	}
	opts := renderOptions(in, s)
	if opts.Serving = serving; serving == nil && s.Name != "" && s.Cluster != "" {
		opts.Serving = func(ctx context.Context) (string, error) {
			deployer, err := in.deployer(ctx)
			if err != nil {
				return "", err
			}
			return deployer.Serving(ctx, in.target(s))
		}
	}
	rendered, err := render.Render(ctx, opts)
	if err != nil {
		return nil, asInvalid(err)
	}
	logRemarks(in, rendered.Remarks)
	return rendered, nil
}

// checkTemplateImages refuses a template that would undo the last release's --image.
func checkTemplateImages(ctx context.Context, in *invocation, s config.ServiceSettings, rendered *render.Result) error {
	if s.Name == "" || len(rendered.TemplateImages) == 0 {
		return nil
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return err
	}
	return inspector.CheckTemplateImages(ctx, in.target(s), string(s.Template), rendered.TemplateImages)
}

func checkSource(in *invocation, s config.ServiceSettings) error {
	switch {
	case s.Template != "" || s.Base != "":
		return nil
	case s.Revision != "":
		return invalid.Errorf("there is nothing to render: the revision %s is taken as it is", s.Revision)
	}
	return invalid.Errorf("name the task definition with --template FILE, or with template: in %s; or start from the one that serves with --base current", in.configName())
}

func renderOptions(in *invocation, s config.ServiceSettings) render.Options {
	opts := render.Options{
		AWS: in.awsConfig, Stdin: interruptible{in.interrupted, in.env.Stdin}, LookupEnv: in.env.LookupEnv, Cache: &in.renders,
		Template: string(s.Template), Literal: s.Literal, Base: s.Base, Container: s.Container, Images: s.Image, KeepImages: s.Name != "",
		Vars: in.pairs(varFlag), ConfigVars: s.Vars, BrokenVars: s.BrokenVars, VarWarnings: s.VarWarnings,
		Strict: true, QuoteNoValues: wantsMarkdown(in), SetEnv: s.SetEnv, UnsetEnv: s.UnsetEnv,
		SSM: render.SSM{Uppercase: s.SSM.Uppercase, Containers: s.SSM.Containers, Replaced: s.SSM.Replaced},
	}
	for _, file := range s.VarFile {
		opts.VarFiles = append(opts.VarFiles, string(file))
	}
	for _, file := range s.SetEnvFile {
		opts.SetEnvFiles = append(opts.SetEnvFiles, string(file))
	}
	for _, path := range s.SSM.Paths {
		opts.SSM.Paths = append(opts.SSM.Paths, render.SSMPath(path))
	}
	return opts
}

func logRemarks(in *invocation, remarks render.Remarks) {
	in.log.Add(remarks.Sensitive...)
	for _, note := range remarks.Notes {
		in.log.Note(note)
	}
	for _, warning := range remarks.Warnings {
		in.log.Warn(placed(warning))
	}
}

// asInvalid lets package deploy tell a bad template from a failure of AWS.
func asInvalid(err error) error {
	if _, bad := errors.AsType[*render.Error](err); bad {
		return invalid.Mark(err)
	}
	return err
}
