package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
	"github.com/ecsdeploy/ecsdeploy/render"
)

// rolloutFlags suit the commands that start a rollout and revert it on failure.
var rolloutFlags = slices.Concat(policyFlags, judgingFlags, []*flag{
	onInterruptFlag, onFailureFlag, noRollbackFlag, noWaitFlag, pauseFlag, dryRunFlag, hotswapFlag, deploymentConfigFlag, ignoreAlarmsFlag,
	overrideHoldFlag,
})

func deployCommand() *command {
	return &command{
		name: "deploy", verb: plain.VerbDeploy,
		summary: "release a task definition, wait for it, and revert on failure",
		details: "It exits with 0 when the new revision serves, 1 or 2 when the service is untouched, 3 when the\n" +
			"release failed and the previous revision serves again, 4 when a person must look, and 5 when\n" +
			"someone else's deployment replaced this one.",
		examples: []string{
			"ecsdeploy deploy --cluster shop --service web --template taskdef.json --image shop/web:42",
			"ecsdeploy deploy --cluster shop --service web --base current --image shop/web:42",
			"ecsdeploy deploy --env prod --image shop/web:42 --dry-run",
		},
		flags: slices.Concat(targetFlags, renderFlags, []*flag{revisionFlag, skipUnchangedFlag}, rolloutFlags,
			[]*flag{appSpecFlag}, groupFlags, buildFlags, previewFlags),
		run: runDeploy,
	}
}

func runDeploy(ctx context.Context, in *invocation) error {
	if wantsMarkdown(in) && !in.config.DryRun {
		return invalid.Errorf("--output markdown shows what a release would do, so it needs --dry-run")
	}
	r, err := newDeploy(ctx, in)
	if err != nil {
		return err
	}
	return r.deploy(ctx)
}

// newDeploy turns the flags and the config into the release that deploy makes, and that check looks at.
func newDeploy(ctx context.Context, in *invocation) (*releaser, error) {
	r, err := newReleaser(ctx, in, true, func(s config.ServiceSettings, request *deploy.Request, app *string) error {
		// The rendering is left to the release, which reads the service meanwhile.
		if request.SkipUnchanged, request.Revision = s.SkipUnchanged, s.Revision; s.Revision == "" {
			if err := checkSource(in, s); err != nil {
				return err
			}
			request.Render = renderer{in: in, service: s, app: app, registers: true}.render
		}
		return addAppSpec(ctx, in, s, request)
	})
	if err != nil {
		return nil, withTemplateErrors(ctx, in, err)
	}
	return r, nil
}

func (r *releaser) deploy(ctx context.Context) error {
	if r.config.DryRun {
		return dryRunDeploy(ctx, r)
	}
	plan := r.deployer.PlanSet(ctx, r.set)
	if plan.Refusal == nil {
		_ = r.steps.CheckTasks(ctx, plan) // which refuses the plan
	}
	for i := 0; plan.Refusal == nil && i < len(r.omitted); i++ {
		r.warn(r.omitted[i])
	}
	return r.end(ctx, r.deployer.ApplySet(ctx, plan))
}

// stepsAndOrder gives those of a deploy in words.
func stepsAndOrder(r *releaser) []string {
	var order []string
	for _, request := range r.set.Services {
		if len(request.Needs) > 0 {
			order = append(order, fmt.Sprintf("release %s after %s", awsapi.ShortName(request.Service), strings.Join(request.Needs, ", ")))
		}
	}
	return slices.Concat(r.steps.Actions(step.Before), order, r.steps.Actions(step.Verify), r.steps.Actions(step.After), r.omitted)
}

// renderer makes one service's definition for a plan.
type renderer struct {
	in      *invocation
	service config.ServiceSettings
	// app, if set, gets the name of the app container.
	app *string
	// registers means that the definition is meant to be registered, and not only shown.
	registers bool
}

// render is a request's Render. A definition that would take an image back comes with that refusal.
func (r renderer) render(ctx context.Context, serving servingFunc) (*taskdef.Input, error) {
	rendered, err := r.in.render(ctx, r.service, serving)
	if err != nil {
		return nil, err
	}
	if r.app != nil {
		*r.app = rendered.Container
	}
	rendered.Input.Tags = append(rendered.Input.Tags, rendered.Origins...)
	if revision.NameApp(rendered.Input, rendered.Container); r.registers {
		err = checkTemplateImages(ctx, r.in, r.service, rendered)
	}
	return rendered.Input, err
}

func addAppSpec(ctx context.Context, in *invocation, s config.ServiceSettings, request *deploy.Request) error {
	if s.AppSpec == "" {
		return nil
	}
	spec, err := render.AppSpec(ctx, string(s.AppSpec), renderOptions(in, s))
	if err != nil {
		return err
	}
	request.AppSpec = spec.JSON
	logRemarks(in, spec.Remarks)
	return nil
}

// withTemplateErrors adds to err what is wrong with the templates, as far as that shows without
// AWS, so that one run tells of both.
func withTemplateErrors(ctx context.Context, in *invocation, err error) error {
	errs := []error{err}
	for _, s := range definitions(in) {
		if s.Template == "" || s.Template == "-" && in.env.Terminal.Stdin {
			continue
		}
		opts := renderOptions(in, s)
		opts.AWS, opts.Cache, opts.Serving = nil, nil, func(context.Context) (string, error) { return "", err }
		if _, err := render.Render(ctx, opts); isInvalid(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
