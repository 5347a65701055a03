package cli

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
)

func restartCommand() *command {
	return &command{
		name: "restart", verb: plain.VerbRestart,
		summary: "replace the tasks with new ones of the revision that serves",
		details: "The new tasks read their secrets afresh. It is judged like any release, and runs the verify and\n" +
			"after steps, but not those of before.",
		examples: []string{"ecsdeploy restart --cluster shop --service web"},
		flags:    slices.Concat(targetFlags, rolloutFlags, groupFlags, buildFlags, commonFlags),
		run: func(ctx context.Context, in *invocation) error {
			r, err := newReleaser(ctx, in, false, func(_ config.ServiceSettings, request *deploy.Request, _ *string) error {
				request.Restart = true
				return nil
			})
			if err != nil {
				return err
			}
			return r.deploy(ctx)
		},
	}
}
