package inspect

import (
	"cmp"
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Diff is what releasing a definition would change.
type Diff struct {
	Answer
	// Serving is the ARN of the revision that serves. It is empty if none has served.
	Serving string `json:"serving"`
	// Against is the ARN of the revision compared with: Serving, or else the one that the service names.
	Against string `json:"against"`
	// To is the ARN of the newer revision, where two releases are compared.
	To      string           `json:"to,omitempty"`
	Changes []taskdef.Change `json:"changes"`
	// ChangedSecrets are those that both have, and whose new tasks may get another value than the serving ones did.
	ChangedSecrets []preflight.ChangedSecret `json:"changedSecrets,omitempty"`
}

// DiffOf gives the changes of a plan that was made for a diff or for review. They are nil if there is nothing to compare.
func DiffOf(plan *deploy.Plan) Diff {
	diff := Diff{Answer: answerOf(plan), Serving: plan.Previous, Against: plan.Baseline}
	if plan.BaselineDefinition != nil {
		diff.Changes = append([]taskdef.Change{}, taskdef.Diff(plan.BaselineDefinition, plan.Definition)...)
	}
	for _, secret := range plan.ChangedSecrets {
		diff.ChangedSecrets = append(diff.ChangedSecrets, preflight.ChangedSecret(secret))
	}
	return diff
}

// Between compares two of a service's releases, each named as rollback's --to is, or "" for what serves.
func (in *Inspector) Between(ctx context.Context, target deploy.Target, from, to string) Diff {
	diff := Diff{Answer: about(target)}
	past, err := in.Past(ctx, target)
	if err != nil {
		diff.fail(err)
		return diff
	}
	diff.noteAccount(past.State.Service, target)
	diff.Serving = past.ServingRevision()
	older, err := in.named(ctx, past, from)
	newer, newerErr := in.named(ctx, past, to)
	if err = cmp.Or(err, newerErr); err != nil {
		diff.fail(err)
		return diff
	}
	diff.Against, diff.To, diff.Changes = older.ARN, newer.ARN, taskdef.Diff(older.Definition, newer.Definition)
	return diff
}

func (in *Inspector) named(ctx context.Context, past *Past, name string) (*revision.Revision, error) {
	name = cmp.Or(name, past.ServingRevision(), aws.ToString(past.State.Service.TaskDefinition))
	if taskdef.Revision(name) == 0 {
		pick := past.OfCommit(name)
		if pick.Target == nil {
			return nil, errors.New(pick.Doubt)
		}
		name = pick.Target.Revision
	}
	found, err := in.Revision(ctx, name)
	if revision.IsUnknown(err) {
		return nil, revision.Missing(name)
	}
	return found, err
}
