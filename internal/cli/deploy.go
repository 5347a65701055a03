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
			[]*flag{appSpecFlag}, groupFlags, buildFlags, commonFlags),
		run: runDeploy,
	}
}

func runDeploy(ctx context.Context, in *invocation) error {
	r, err := newReleaser(ctx, in, true, func(s config.Service, request *deploy.Request, app *string) error {
		// The rendering is left to the release, which reads the service meanwhile.
		if request.SkipUnchanged, request.Revision = s.SkipUnchanged, s.Revision; s.Revision == "" {
			if err := in.checkSource(s); err != nil {
				return err
			}
			request.Render = in.renderer(s, app)
		}
		return in.addAppSpec(ctx, s, request)
	})
	if err != nil {
		return in.withTemplateErrors(ctx, err)
	}
	return r.deploy(ctx)
}

func (r *releaser) deploy(ctx context.Context) error {
	plan := r.deployer.PlanSet(ctx, r.set)
	if plan.Refusal == nil {
		plan.Refuse(r.steps.CheckTasks(ctx, plan.Services))
	}
	switch {
	case !r.config.DryRun:
		for i := 0; plan.Refusal == nil && i < len(r.omitted); i++ {
			r.warn(r.omitted[i])
		}
		return r.end(ctx, r.deployer.ApplySet(ctx, plan))
	case plan.Refusal != nil:
		return r.finish(step.Result{SetResult: *plan.Refusal, Steps: []step.Record{}})
	}
	return r.printPlans(plan.Services, slices.Concat(r.actions(), plan.Schedules))
}

// actions gives, in words, the steps and the order of a deploy.
func (r *releaser) actions() []string {
	var order []string
	for _, request := range r.set.Services {
		if len(request.Needs) > 0 {
			order = append(order, fmt.Sprintf("release %s after %s", awsapi.ShortName(request.Service), strings.Join(request.Needs, ", ")))
		}
	}
	return slices.Concat(r.steps.Actions(step.Before), order, r.steps.Actions(step.Verify), r.steps.Actions(step.After), r.omitted)
}

// renderer returns a request's Render, which also names the app container in app.
func (in *invocation) renderer(s config.Service, app *string) func(context.Context, servingFunc) (*taskdef.Input, error) {
	return func(ctx context.Context, serving servingFunc) (*taskdef.Input, error) {
		rendered, err := in.render(ctx, s, serving)
		if err != nil {
			return nil, err
		}
		*app = rendered.Container
		rendered.Input.Tags = append(rendered.Input.Tags, rendered.Origins...)
		revision.NameApp(rendered.Input, rendered.Container)
		return rendered.Input, nil
	}
}

func (in *invocation) addAppSpec(ctx context.Context, s config.Service, request *deploy.Request) error {
	if s.AppSpec == "" {
		return nil
	}
	spec, err := render.AppSpec(ctx, string(s.AppSpec), in.renderOptions(s))
	if err != nil {
		return err
	}
	request.AppSpec = spec.JSON
	in.remark(spec.Remarks)
	return nil
}

// withTemplateErrors adds to err what is wrong with the templates, as far as that shows without
// AWS, so that one run tells of both.
func (in *invocation) withTemplateErrors(ctx context.Context, err error) error {
	errs := []error{err}
	for _, s := range in.definitions() {
		if s.Template == "" || s.Template == "-" && in.env.Terminal.Stdin {
			continue
		}
		opts := in.renderOptions(s)
		opts.AWS, opts.Cache, opts.Serving = nil, nil, func(context.Context) (string, error) { return "", err }
		if _, err := render.Render(ctx, opts); isInvalid(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
