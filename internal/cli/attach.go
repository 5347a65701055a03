package cli

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
)

var thisBuildFlag = &flag{name: "this-build", typedOnly: true, usage: "undo only what this run of the job started, and has not passed"}

func waitCommand() *command {
	return &command{
		name: "wait", verb: plain.VerbWait,
		summary:  "follow the deployment in flight to its end",
		details:  "It exits with deploy's codes, whoever started the deployment. It never changes the service, even\non a signal or a timeout.",
		examples: []string{"ecsdeploy wait --cluster shop --service web --timeout 30m"},
		flags:    attachFlags(judgingFlags...),
		run:      attaching((*releaser).wait),
	}
}

func promoteCommand() *command {
	return &command{
		name: "promote", verb: plain.VerbPromote,
		summary:  "continue a paused blue/green deployment",
		details:  "It then follows the deployment as deploy would, reverts it on failure, and runs the after steps.",
		examples: []string{"ecsdeploy promote --env prod --deployment d-7QX2M4K9A"},
		flags:    attachFlags(alarmFlag, judge5xxFlag, warnOnlyFlag, onInterruptFlag, onFailureFlag, noRollbackFlag, overrideHoldFlag),
		run:      attaching((*releaser).promote),
	}
}

func abortCommand() *command {
	return &command{
		name: "abort", verb: plain.VerbAbort,
		summary: "undo a release that has not passed",
		details: "That is the deployment in flight, or a rollout that has just finished if its job never ended its checks. It exits\n" +
			"with 0 when the previous revision serves again, and runs the after steps. A release that has passed is left to rollback.",
		examples: []string{"ecsdeploy abort --env prod --this-build", "ecsdeploy abort --env prod --deployment d-7QX2M4K9A"},
		flags:    attachFlags(thisBuildFlag, buildURLFlag.with("the build that --this-build means (default: GitHub Actions' or Jenkins')"), holdFlag, reasonFlag),
		run:      attaching((*releaser).abort),
	}
}

func attachFlags(own ...*flag) []*flag {
	return slices.Concat(targetFlags, []*flag{deploymentFlag}, policyFlags, own, groupFlags, commonFlags)
}

// attaching runs a command on the deployments in flight.
func attaching(act func(*releaser, context.Context) deploy.SetResult) func(context.Context, *invocation) error {
	return func(ctx context.Context, in *invocation) error {
		if in.command.verb.Changes() {
			if err := in.refuseDryRun(); err != nil {
				return err
			}
		}
		r, err := newReleaser(ctx, in, false, nil)
		if err != nil {
			return err
		}
		r.set.Schedules = in.schedules()
		return r.end(ctx, act(r, ctx))
	}
}

func (r *releaser) wait(ctx context.Context) deploy.SetResult {
	return r.deployer.WaitSet(ctx, r.set, r.text(deploymentFlag))
}

func (r *releaser) promote(ctx context.Context) deploy.SetResult {
	return r.deployer.PromoteSet(ctx, r.set, r.text(deploymentFlag))
}

func (r *releaser) abort(ctx context.Context) deploy.SetResult {
	return r.deployer.AbortSet(ctx, r.set, deploy.AbortOptions{DeploymentID: r.text(deploymentFlag), ThisBuild: r.on(thisBuildFlag), Hold: r.on(holdFlag)})
}
