package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy"
)

func registerCommand() *command {
	return &command{
		name:     "register",
		summary:  "render and register a revision, print its ARN, and leave every service alone",
		details:  "deploy --revision releases it later. No step runs. With a service, a missing image is refused,\nand a missing secret or log group only warns; what concerns only a rollout is left to deploy.",
		examples: []string{"ecsdeploy register --cluster shop --service web --template taskdef.json --image shop/web:42"},
		flags:    slices.Concat(targetFlags, renderFlags, groupFlags, buildFlags, commonFlags),
		run:      runRegister,
	}
}

type registered struct {
	// Revision is empty if the services got several.
	Revision string              `json:"revision,omitempty"`
	Services []registeredService `json:"services"`
}

type registeredService struct {
	Cluster  string `json:"cluster"`
	Service  string `json:"service"`
	Revision string `json:"revision"`
}

func runRegister(ctx context.Context, in *invocation) error {
	if err := in.refuseDryRun(); err != nil {
		return err
	}
	deployer, err := in.deployer(ctx)
	if err != nil {
		return withTemplateErrors(ctx, in, err)
	}
	plans, err := planRegistration(ctx, in, deployer)
	if err != nil {
		return err
	}
	if err := pinSchedules(ctx, in, deployer, plans...); err != nil {
		return err
	}
	if err := deployer.Register(ctx, plans...); err != nil {
		return err
	}

	result := registered{Services: []registeredService{}}
	var revisions []string
	for _, plan := range plans {
		if revisions = append(revisions, plan.Requested); plan.Service != "" {
			result.Services = append(result.Services, registeredService{plan.Cluster, plan.Service, plan.Requested})
		}
	}
	if revisions = distinct(revisions); len(revisions) == 1 {
		result.Revision = revisions[0]
	}
	in.log.SetOutputs(output("revision", revisions))
	return in.print(result, func(w io.Writer) { fmt.Fprintln(w, strings.Join(revisions, "\n")) })
}

// planRegistration plans for each service, or once for none.
func planRegistration(ctx context.Context, in *invocation, deployer *deploy.Deployer) ([]*deploy.Plan, error) {
	services, err := in.services()
	if len(in.config.Selected) == 0 {
		services, err = definitions(in), nil
	}
	if err != nil {
		return nil, err
	}
	plans, errs := make([]*deploy.Plan, len(services)), make([]error, len(services))
	var planning sync.WaitGroup
	for i, s := range services {
		request := deploy.Request{Target: in.target(s), Render: renderer{in: in, service: s, registers: true}.render}
		request.Commit, request.BuildURL = buildOf(in, s)
		planning.Go(func() { plans[i], errs[i] = planRevision(ctx, deployer, deploy.ForRegistration, request) })
	}
	planning.Wait()
	return plans, errors.Join(errs...)
}

// planRevision plans for a revision that is registered or run, and not rolled out.
func planRevision(ctx context.Context, deployer *deploy.Deployer, purpose deploy.Purpose, request deploy.Request) (*deploy.Plan, error) {
	plan := deployer.PlanFor(ctx, purpose, deploy.Set{Services: []deploy.Request{request}})
	if plan.Refusal != nil {
		return nil, plan.Refusal.Errors[0]
	}
	return plan.Services[0], nil
}
