package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file tells later runs what AWS's own records cannot. history.Tags says what each tag means.

const lossIfKilled = "if this job is killed, a later run may take its release for one that passed"

// startTags gives the tags for a further deployment of a revision: its own, and those of the one that it
// replaces. ECS records such a deployment just as it does a rollback, and the revision says nothing of the
// checks that are still to come, or of the build that started it. The deployment is called asOwn in its own
// revision's tags, and asSuccessor in the other's.
func (p *Plan) startTags(previous, asOwn, asSuccessor string) (own, replaced []types.Tag) {
	service, def := p.serviceARN(), p.Revisions.Definition(p.Requested)
	if def == nil || p.registration != nil {
		return nil, nil
	}
	started := tags.New(tags.Started(service), p.request.BuildURL)
	if known := cmp.Or(tags.Get(def, *started.Key), tags.Get(def, tags.Build)); known != *started.Value && !p.Attaches {
		own = append(own, started)
	}
	if p.request.Restart {
		return own, nil
	}
	switch known := p.tagsOf(p.Requested); {
	case previous == p.Requested && known.Tracked && !known.Starting():
	case p.want.Checks:
		own = append(own, tags.New(tags.Unjudged(service), asOwn))
	}
	switch {
	case previous == p.Requested || !p.startOptions(nil).NeedsSuccessorTag():
	case p.tagsOf(p.Requested).Sealed && !p.tagsOf(previous).Sealed:
		own = append(own, tags.New(tags.Successor(service), asOwn))
	default:
		replaced = append(replaced, tags.New(tags.Successor(service), asSuccessor))
	}
	return own, replaced
}

// tagStarting writes the startTags ahead of the deployment, so that a kill cannot come between the two.
func (p *Plan) tagStarting(ctx context.Context) {
	if p.slot.tagged {
		return
	}
	own, replaced := p.startTags(p.Previous, history.After(p.past.State.Shown().AsOf), history.To(taskdef.Name(p.Requested)))
	p.slot.tagged, p.slot.undo = true, map[string][]types.Tag{}
	remember := func(arn string, set []types.Tag) {
		for _, tag := range set {
			p.slot.undo[arn] = append(p.slot.undo[arn], tags.New(*tag.Key, tags.Get(p.Revisions.Definition(arn), *tag.Key)))
		}
	}
	remember(p.Requested, own)
	remember(p.Previous, replaced)
	p.tagStart(ctx, p.Previous, own, replaced)
}

// untagStarting takes the startTags back from a deployment that did not start.
func (p *Plan) untagStarting(ctx context.Context) {
	for arn, set := range p.slot.undo {
		p.tag(awsapi.Optional(ctx), arn, "a later deployment of this revision may be taken for this run's", set...)
	}
}

// tagStarted ties the startTags to the deployment's id.
func (p *Plan) tagStarted(ctx context.Context, d *deployment) {
	if p.request.Revision != "" {
		own, replaced := p.startTags(d.Previous, d.ID(), d.ID())
		p.tagStart(ctx, d.Previous, own, replaced)
	}
}

func (p *Plan) tagStart(ctx context.Context, previous string, own, replaced []types.Tag) {
	const loss = "wait, promote and abort may take this deployment for a rollback, unless --deployment names it"
	if !p.tag(ctx, previous, loss, replaced...) && taskdef.IsOlder(p.Requested, previous) {
		p.log.warn(taskdef.Name(previous) + " has no tags of ours: " + loss)
	}
	p.tag(ctx, p.Requested, lossIfKilled, own...)
}

// tagPromoted notes that a promote's verdict is still to come, in case it is killed.
func (r *run) tagPromoted(ctx context.Context, arn string) {
	if outline(r.request.Judging).Any() && r.tagsOf(arn).Unjudged == "" {
		r.tag(ctx, arn, lossIfKilled, tags.New(tags.Unjudged(r.serviceARN()), history.ByPromote))
	}
}

// tagFailed keeps a later rollback from a release that AWS calls a success.
func (r *run) tagFailed(ctx context.Context, facts plain.Release) {
	const loss = "a later rollback may take this release for one that passed"
	if !r.tag(ctx, facts.Requested, loss, tags.New(tags.Failed(r.serviceARN()), facts.DeploymentID)) {
		r.log.warn(taskdef.Name(facts.Requested) + " has no tags of ours, so its failure cannot be recorded: " + loss)
	}
}

// tagUnconfirmed says whether the checks that nobody asked for owe their verdict, so that a job which is stopped
// meanwhile does not leave its release as the measure of the next.
func (r *run) tagUnconfirmed(ctx context.Context, arn string, owed bool) {
	def, key := r.Revisions.Definition(arn), tags.Unconfirmed(r.serviceARN())
	switch {
	case r.request.Restart || owed == r.tagsOf(arn).Unconfirmed || def == nil || !tags.Fits(def, key):
	case owed:
		r.tag(ctx, arn, "if this job is killed, a rerun is compared with this try", tags.New(key, "yes"))
	default:
		r.tag(ctx, arn, "for a day, a rerun of this release is compared with the release before it", tags.New(key, ""))
	}
}

// tagPassed ends the doubt about a release, and takes back the failure of one that has been cured.
func (r *run) tagPassed(ctx context.Context, arn string) {
	own := r.tagsOf(arn)
	if own.Unjudged != "" && !r.request.Restart {
		key := tags.Unjudged(r.serviceARN())
		if !tags.Has(r.Revisions.Definition(arn), key) {
			key = tags.SharedUnjudged
		}
		r.tag(ctx, arn, "for a day, this release counts as never judged, and a rollback skips it", tags.New(key, ""))
	}
	if own.Failed != "" && !r.request.Restart {
		r.tag(ctx, arn, "a later rollback will skip this release", tags.New(tags.Failed(r.serviceARN()), ""))
	}
}

// tag gives false for another tool's revision, whose owner would see drift. Any other loss is a warning.
func (r *run) tag(ctx context.Context, arn, loss string, set ...types.Tag) (ours bool) {
	def := r.Revisions.Definition(arn)
	set = slices.DeleteFunc(slices.Clone(set), func(tag types.Tag) bool {
		return def != nil && tags.Has(def, *tag.Key) && tags.Get(def, *tag.Key) == *tag.Value
	})
	if arn == "" || len(set) == 0 {
		return arn != ""
	}
	err := r.Revisions.Tag(ctx, arn, set...)
	if ctx.Err() == nil {
		r.log.Unavailable(err, loss)
	}
	return !errors.Is(err, revision.ErrForeign)
}

// warnIfUnjudged says so if the job that owns a deployment has yet to finish its own checks.
func (r *run) warnIfUnjudged(ctx context.Context, arn string) {
	if r.tagsOf(arn).Unjudged == "" {
		return
	}
	fresh, err := revision.Describe(awsapi.Optional(ctx), r.Clients, arn)
	if err != nil || records.TagsOf(fresh.Definition, r.serviceARN()).Unjudged != "" {
		r.log.warn(history.StandingRelease{Latest: &history.Entry{Record: history.Record{Revision: arn}}, Judgement: history.Unjudged}.Warning())
	}
}

// tagsOf reads the tags of a revision that the run has read or registered.
func (r *run) tagsOf(arn string) history.Tags {
	def := r.Revisions.Definition(arn)
	if def == nil {
		return history.Tags{}
	}
	return records.TagsOf(def, r.serviceARN())
}

func (r *run) serviceARN() string { return aws.ToString(r.service.ServiceArn) }
