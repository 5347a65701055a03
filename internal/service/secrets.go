package service

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// secretsPatience is less than any revert takes.
const secretsPatience = 2 * time.Second

// Leave ends a plan that is Unchanged. Its tasks still hold the values that they started with, so it names the
// secrets that have changed since.
func (p *Plan) Leave(ctx context.Context) plain.Result {
	result := p.report(p.Release, watch.View{}).unchanged(p.Previous, "the same definition already serves")
	reading, cancel := context.WithTimeout(awsapi.Optional(ctx), secretsPatience)
	defer cancel()
	serving := p.past.Serving().Latest
	changed, err := preflight.ChangedSecrets(reading, p.Clients, p.Definition, cmp.Or(p.past.Tasks(serving).Created, serving.Time, serving.Registered))
	if p.log.warnDegraded(err, "a secret that has changed may go unnoticed"); len(changed) > 0 {
		result.Command = p.command("restart")
		p.log.warn(preflight.DescribeChanged(changed, p.Previous) + ". The tasks may still hold the old values; to replace them: " + result.Command)
	}
	return p.finish(ctx, result)
}

// suspectSecrets looks, beside the revert, for secrets that the failed tasks read with another value than
// the good ones did. The function that it gives waits for that, and adds any to an explanation.
func (r *run) suspectSecrets(ctx context.Context, cause verdict.Cause, failed string, good target) func(explanation) explanation {
	served, tried := r.Revisions.Known(good.arn), r.Revisions.Definition(failed)
	if served == nil || tried == nil || !cause.BlamesRelease() {
		return func(e explanation) explanation { return e }
	}
	var reading sync.WaitGroup
	var changed []preflight.ChangedSecret
	reading.Go(func() {
		ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), secretsPatience)
		defer cancel()
		all, err := preflight.ChangedSecrets(ctx, r.Clients, served.Definition, cmp.Or(good.tasks.Created, served.Registered))
		r.log.warnDegraded(err, "a secret that has changed may go unnoticed")
		changed = preflight.UsedBy(tried, all)
	})
	return func(e explanation) explanation {
		if reading.Wait(); len(changed) > 0 {
			fix := "check the " + preflight.DescribeChanged(changed, good.arn) + ". Their values do not roll back, so any new task reads today's"
			r.log.say(plain.EventFix, "%s", fix)
			e.details = append(e.details, "likely fix: "+fix)
		}
		return e
	}
}
