package schedules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// errUntagged matches the error of a record that cannot be written, which fails no release.
var errUntagged = errors.New("cannot hold ecsdeploy's tags")

// Record notes on a service's revision where its tasks come from and go to. It comes before the
// moves, so that whatever has moved is on record, however the run ends.
func (w mover) Record(ctx context.Context, service, arn string, all []*move) error {
	holder, err := describeNew(ctx, w.Clients, arn)
	if err != nil {
		return err
	}
	return w.record(ctx, service, holder, all)
}

// RecordStandalone is Record for a release with no service. Each task's trail goes on the revision
// that it is to run, with an id that ties them together. Their moves count as unjudged until RecordPassed.
func (w mover) RecordStandalone(ctx context.Context, releaseID string, planned []*move) error {
	byHolder := map[string][]*move{}
	for _, m := range planned {
		if m.Requested != m.Running.ARN {
			byHolder[m.Requested] = append(byHolder[m.Requested], m)
		}
	}
	holders, err := all(slices.Sorted(maps.Keys(byHolder)), func(arn string) (*revision.Revision, error) { return describeNew(ctx, w.Clients, arn) })
	if err != nil {
		return err
	}
	// A rerun is the release that it finishes, or rollback would undo only a part of that.
	for _, holder := range holders {
		if id := tags.Get(holder.Definition, tags.Release); id != "" {
			releaseID = id
		}
	}
	for _, holder := range holders {
		var tasks []string
		for _, m := range byHolder[holder.ARN] {
			tasks = append(tasks, m.Key())
		}
		if err := w.record(ctx, "", holder, byHolder[holder.ARN], tags.New(tags.Release, releaseID), tags.ForUnjudged(tasks)); err != nil {
			return err
		}
	}
	return nil
}

// RecordPassed ends the doubt about a release with no service.
func (w mover) RecordPassed(ctx context.Context, planned []*move) error {
	holders := map[string]bool{}
	for _, m := range planned {
		if m.touched {
			holders[m.Requested] = true
		}
	}
	store := revision.NewStore(w.Clients)
	_, err := all(slices.Sorted(maps.Keys(holders)), func(arn string) (struct{}, error) {
		if err := store.Tag(ctx, arn, tags.ForUnjudged(nil)); !errors.Is(err, revision.ErrForeign) && !awsapi.IsDenied(err) {
			return struct{}{}, err
		}
		return struct{}{}, nil // then no doubt is on record either
	})
	return err
}

func (w mover) record(ctx context.Context, service string, holder *revision.Revision, all []*move, more ...types.Tag) error {
	name := taskdef.Name(holder.ARN)
	if !tags.Sealed(holder.Definition) {
		return fmt.Errorf("%s %w: another tool registered it, or ecs:TagResource is denied", name, errUntagged)
	}
	old := tags.Schedules(holder.Definition, name, service)
	record := maps.Clone(old)
	for _, m := range all {
		record[m.Key()] = moves.Extend(old[m.Key()], taskdef.Name(m.Running.ARN), taskdef.Name(m.Requested))
	}
	if len(more) == 0 && maps.EqualFunc(old, record, slices.Equal) {
		return nil
	}
	written, err := tags.ForSchedules(holder.Definition, name, service, record)
	if err != nil {
		return fmt.Errorf("recording the scheduled tasks on %s: %w", name, err)
	}
	_, err = w.Clients.ECS().TagResource(ctx, &ecs.TagResourceInput{ResourceArn: &holder.ARN, Tags: append(written, more...)})
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case awsapi.IsDenied(err):
		return fmt.Errorf("%s %w: ecs:TagResource is denied", name, errUntagged)
	}
	return fmt.Errorf("%s %w: %s", name, errUntagged, awsapi.Explain(err))
}

// describeNew allows for a revision that was registered a moment ago, and cannot be read yet.
func describeNew(ctx context.Context, clients *awsapi.Clients, name string) (*revision.Revision, error) {
	const attempts = 4
	for attempt := 1; attempt < attempts; attempt++ {
		found, err := revision.Describe(ctx, clients, name)
		if !revision.IsUnknown(err) || awsapi.Sleep(ctx, time.Duration(attempt)*time.Second) != nil {
			return found, err
		}
	}
	return describe(ctx, clients, name)
}
