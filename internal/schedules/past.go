package schedules

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/moves"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// past is a service's history, with the records that its revisions hold.
type past struct {
	moves.ServiceReleases
	serving *revision.Revision
	// tags is what the serving revision says of the service.
	tags history.Tags
	// left means that this command has taken the service back from some release.
	left bool
}

// mayHaveTasks spares a service with no scheduled tasks a second read of its history. With no entry, it goes by
// the revisions that the command has read, which for a way back are those of the whole history.
func (f follower) mayHaveTasks(ctx context.Context, i int, ending Ending) bool {
	if listed := len(f.entriesOf(i)) > 0; listed || f.Mode == Deploy {
		return listed
	}
	store, service := f.Session.Revisions, f.Services[i]
	if f.Mode == Wait {
		f.readNewer(awsapi.Optional(ctx), ending.Serving)
	} else if ending.Left != "" {
		if _, err := store.Get(ctx, ending.Left); ignoreUnknown(err) != nil {
			return true
		}
	}
	return store.Any(func(r *revision.Revision) bool { return len(service.holder(r.ARN, r.Definition).Record()) > 0 })
}

// readNewer reads a revision and the newest of those after it, among which are any that were undone.
func (f follower) readNewer(ctx context.Context, arn string) {
	store, family := f.Session.Revisions, taskdef.Family(arn)
	found, err := all([]string{arn, family}, func(name string) (*revision.Revision, error) { return store.Get(ctx, name) })
	if err != nil {
		return
	}
	var between []string
	for n := taskdef.Revision(found[1].ARN) - 1; n > taskdef.Revision(found[0].Original()) && len(between) < records.Recent; n-- {
		between = append(between, revision.ARN(arn, revision.Name(family, n)))
	}
	awsapi.Each(between, func(name string) (*revision.Revision, error) { return store.Get(ctx, name) })
}

// readPast takes the service to serve ending.Serving, though its way there may still lie ahead.
func (f follower) readPast(ctx context.Context, service Owner, ending Ending) (*past, error) {
	// The serving revision is read afresh, since this command may have written to its tags.
	serving, err := revision.Describe(ctx, f.Session.Clients, ending.Serving)
	if err != nil {
		return nil, err
	}
	p := &past{serving: serving, tags: records.TagsOf(serving.Definition, service.arn(serving.ARN)), left: ending.Left != "" && ending.Left != serving.ARN}
	p.Serving = moves.RecordedRelease{Revision: taskdef.Name(serving.ARN), Record: service.holder(serving.ARN, serving.Definition).Record()}
	p.Named = f.To != ""
	p.Doubted = f.Mode == GoBack && ending.State == Unchanged && !p.Named && p.tags.Failed+p.tags.Unjudged != ""

	others := f.otherReleases(ctx, service, serving)
	if p.left {
		others = slices.DeleteFunc(others, func(r moves.RecordedRelease) bool { return r.Revision == ending.Left })
		others = slices.Insert(others, 0, moves.RecordedRelease{Revision: ending.Left, Undone: true, Left: true})
	}
	p.Others, err = all(others, func(release moves.RecordedRelease) (moves.RecordedRelease, error) {
		found, err := f.Session.Revisions.Get(ctx, release.Revision)
		if err == nil {
			release.Record = service.holder(found.ARN, found.Definition).Record()
		}
		release.Revision = taskdef.Name(release.Revision)
		return release, ignoreUnknown(err) // a revision that has been deleted has no record
	})
	return p, err
}

// otherReleases gives the ARNs of the service's other deployments, newest first, or nothing if its history
// cannot be read. Those that do not lie under serving, or beside it, are undone.
func (f follower) otherReleases(ctx context.Context, service Owner, serving *revision.Revision) (others []moves.RecordedRelease) {
	from := f.Session
	ctl, state, err := controller.Open(ctx, from.Clients, from.Services, service.Target)
	if err != nil {
		return nil
	}
	read, _ := records.Reader{Clients: from.Clients, Controller: ctl, Revisions: from.Revisions}.Read(ctx, state, records.All, "")
	if read == nil {
		return nil
	}
	standing := read.Replay()
	top := len(standing.Stack) - 1
	for _, entry := range read.Entries {
		if at := standing.Find(&entry); entry.Revision == serving.ARN && at >= 0 {
			top = at
		}
	}
	for _, entry := range slices.Backward(read.Entries) {
		if at := standing.Find(&entry); entry.Revision != "" && entry.Revision != serving.ARN {
			failed := entry.Ending == history.RolledBack || entry.Ending == history.GaveUp
			others = append(others, moves.RecordedRelease{Revision: entry.Revision, Undone: at < 0 || at > top || failed})
		}
	}
	return others
}
