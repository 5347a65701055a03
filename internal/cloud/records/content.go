package records

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file reads the revisions that a history names, and those that only their tags name.

const (
	sideBySide = 10
	// mostReruns bounds the walk through jobs that released the same content.
	mostReruns = 10
)

// describe reads each revision once. One that has been deleted is left as a gap.
func (r Reader) describe(ctx context.Context, past *Past, entries []history.Entry) error {
	byRevision := map[string][]*history.Entry{}
	for i, entry := range entries {
		byRevision[entry.Revision] = append(byRevision[entry.Revision], &entries[i])
	}
	delete(byRevision, "")
	var readers errgroup.Group
	readers.SetLimit(sideBySide)
	for name, sharers := range byRevision {
		readers.Go(func() error {
			found, err := r.Revisions.Get(ctx, name)
			if revision.IsUnknown(err) {
				return nil
			}
			for i := 0; err == nil && i < len(sharers); i++ {
				fill(sharers[i], found, past.serviceARN())
			}
			return err
		})
	}
	return readers.Wait()
}

func fill(entry *history.Entry, found *revision.Revision, serviceARN string) {
	fingerprint := taskdef.Fingerprint(found.Definition)
	entry.Revision, entry.Content = found.ARN, history.Content{
		Original: found.Original(), Fingerprint: fingerprint, Pinned: fingerprint,
		Registered: found.Registered, Inactive: !found.Active, Tags: TagsOf(found.Definition, serviceARN),
		Resolves: slices.ContainsFunc(found.Definition.ContainerDefinitions, resolves),
	}
	if entry.Restores != "" && entry.Restores != entry.Revision {
		entry.Original = taskdef.Name(entry.Restores)
	}
	if len(entry.Digests) > 0 {
		entry.Pinned = taskdef.Fingerprint(found.Copy(entry.Digests))
	}
}

func resolves(container types.ContainerDefinition) bool {
	return container.VersionConsistency != types.VersionConsistencyDisabled && taskdef.SplitImage(aws.ToString(container.Image)).Digest == ""
}

// TagsOf reads what our tags on a revision say of one service.
func TagsOf(def *taskdef.Input, serviceARN string) history.Tags {
	all := tags.Ours(def)
	_, hasPrevious := all[tags.Previous(serviceARN)]
	unjudged, hasOwn := all[tags.Unjudged(serviceARN)]
	if !hasOwn {
		unjudged = all[tags.SharedUnjudged]
	}
	return history.Tags{
		Sealed: all != nil, Copy: all[tags.CopyOf] != "", Tracked: hasPrevious || hasOwn || all[tags.Set] != "",
		Previous: all[tags.Previous(serviceARN)], Unjudged: unjudged, Unconfirmed: all[tags.Unconfirmed(serviceARN)] != "", Failed: all[tags.Failed(serviceARN)],
		Successor: all[tags.Successor(serviceARN)], Idle: all[tags.Idle(serviceARN)] != "",
		Release: all[tags.Release], Set: all[tags.Set], Commit: all[tags.Commit],
	}
}

// addByTag fills in what AWS's records leave out at either end.
func (r Reader) addByTag(ctx context.Context, past *Past) error {
	unrecorded := past.Unrecorded
	if unrecorded && past.InFlight == nil && len(past.Entries) == 1 {
		if err := r.addUndone(ctx, past); err != nil {
			return err
		}
	}
	for range mostReruns {
		earlier := []history.Entry{{Record: history.Record{Ending: history.Served}, FromTag: true}}
		if earlier[0].Revision = revision.ARN(past.serviceARN(), past.Annotated().Earlier(unrecorded)); earlier[0].Revision == "" {
			break
		}
		err := r.describe(ctx, past, earlier)
		if past.Entries, unrecorded = append(earlier, past.Entries...), false; err != nil {
			return err
		}
	}
	return nil
}

// addUndone looks for a release that was to replace the only entry, and does not serve.
func (r Reader) addUndone(ctx context.Context, past *Past) error {
	serving := past.Entries[0]
	undone := func(name, reason string) history.Entry {
		return history.Entry{Record: history.Record{Revision: name, Ending: history.RolledBack, Reason: reason}, FromTag: true}
	}
	newer, more, err := r.newerThan(ctx, past, serving.Revision)
	i := slices.IndexFunc(newer, func(e history.Entry) bool { return e.Tags.Previous == taskdef.Name(serving.Revision) })
	switch event := past.State.RolledBack(); {
	case i >= 0:
		newer[i].Ending, newer[i].Reason, newer[i].FromTag = history.RolledBack, event, true
		past.Entries = append(past.Entries, newer[i])
	case event != "" || serving.Tags.Copy: // only a revert registers a copy
		past.Entries = append(past.Entries, undone("", event))
	default:
		// A history that has only expired would show a recent rollback.
		foreign := slices.ContainsFunc(newer, func(e history.Entry) bool { return !e.Tags.Sealed })
		past.Unaccounted = past.Incomplete != nil && (foreign || more)
		return err
	}
	return nil
}

// newerThan reads the revisions that follow one in its family, newest first. more means that there
// are too many to read.
func (r Reader) newerThan(ctx context.Context, past *Past, arn string) (newer []history.Entry, more bool, err error) {
	family, number := taskdef.Family(arn), taskdef.Revision(arn)
	newest, err := r.Revisions.Get(ctx, family)
	if revision.IsUnknown(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	last := taskdef.Revision(newest.ARN)
	for n := min(last, number+All); n > number; n-- {
		newer = append(newer, history.Entry{Record: history.Record{Revision: revision.ARN(arn, revision.Name(family, n))}})
	}
	return newer, last > number+All, r.describe(ctx, past, newer)
}

// Newest reads the newest revision of the family that serves, or gives nil.
func (r Reader) Newest(ctx context.Context, past *Past) *revision.Revision {
	if past.ServingRevision() == "" {
		return nil
	}
	newest, _ := r.Revisions.Get(awsapi.Optional(ctx), taskdef.Family(past.ServingRevision())) // unread, it tells of no release
	return newest
}

// Awaits reports whether a release has registered this revision as a change for the service, and has not deployed it.
func (p *Past) Awaits(newest *revision.Revision) bool {
	// Where AWS has answered, a deployment that only a tag tells of may never have begun.
	deployed := func(e history.Entry) bool { return e.Revision == newest.ARN && (!e.FromTag || p.Incomplete != nil) }
	if newest == nil || slices.ContainsFunc(p.Entries, deployed) {
		return false
	}
	// Services may share a family, and only the tags tell for which a revision is meant.
	def := newest.Definition
	_, isOwn := tags.RegisteredFor(def, p.serviceARN())
	return isOwn && tags.Get(def, tags.CopyOf) == "" && taskdef.Fingerprint(def) != p.Serving().Latest.Fingerprint
}
