package deploy

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file records who did what and why, where AWS's records and the revision do not tell.

const (
	// journalPatience bounds the whole record. A second signal leaves no time for it.
	journalPatience = 9500 * time.Millisecond
	// Within journalPatience, the record gets readsPatience for its reads, and perWrite for each write to SSM.
	readsPatience  = 3 * time.Second
	perWrite       = time.Second / 3
	callerPatience = 1500 * time.Millisecond
	// ownerPatience is how long a wait lets the job that owns a failed release report it first.
	ownerPatience = 4 * time.Second
)

// recorder writes the journal of a release that has ended.
type recorder struct{ *release }

// record writes the journal. It gives false if a wait has seen nothing that is yet to be reported.
func (r recorder) record(ctx context.Context) (news bool) {
	ctx, cancel := context.WithTimeout(awsapi.Optional(context.WithoutCancel(ctx)), journalPatience)
	defer cancel()
	due := slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return !r.needsEntry(m) })
	if !r.verb.Changes() {
		due = r.unreported(ctx, due)
	}
	if len(due) > 0 && !r.abandoned() {
		r.writeEntries(ctx, due)
	}
	return len(due) > 0 || r.verb.Changes()
}

func (r recorder) abandoned() bool {
	select {
	case <-r.options.Abandon:
		return true
	default:
		return false
	}
}

// needsEntry leaves out the usual case, a new revision that was released, whose tags say it all.
func (r recorder) needsEntry(m *member) bool {
	switch outcome := m.result.Outcome; {
	case !r.verb.Changes():
		return m.foundBad || outcome == Reverted
	case outcome == Unchanged || outcome == Invalid:
		return false
	case outcome == NotStarted:
		return r.stepFailed.Load()
	case outcome.OK():
		// A new revision says who registered it. If the caller has assumed a role, only the journal names the caller.
		return !r.verb.BringsContent() || r.options.Caller != nil || m.Revision != ""
	}
	return m.result.DeploymentID != "" || r.verb.GoesBack()
}

// unreported leaves out the failures that a job has recorded, or records in a moment.
func (r recorder) unreported(ctx context.Context, failed []*member) []*member {
	for _, pause := range []time.Duration{0, ownerPatience} {
		if len(failed) == 0 || r.abandoned() || awsapi.Sleep(ctx, pause) != nil {
			break
		}
		journals, reported := r.env.Renewed().Store, make([]bool, len(r.members))
		errs := r.each(func(m *member) error {
			if !slices.Contains(failed, m) {
				return nil
			}
			entries, err := journals.Journal(ctx, m.stored(), store.RecentEntries)
			reported[m.place] = store.TellsOfFailure(entries, m.result.DeploymentID, taskdef.Name(m.result.Requested))
			return err
		})
		if failed = slices.DeleteFunc(failed, func(m *member) bool { return reported[m.place] }); cmp.Or(errs...) != nil {
			break
		}
	}
	return failed
}

func (r recorder) writeEntries(ctx context.Context, due []*member) {
	ctx, cancel := context.WithTimeout(ctx, readsPatience+time.Duration(len(due))*perWrite)
	defer cancel()
	// A role that may not even read the store is spared a denied write, which security teams alert on.
	_, err := r.env.Store.Hold(awsapi.Once(ctx), due[0].stored())
	if !awsapi.IsDenied(err) {
		by, entries := r.caller(ctx), map[store.ServiceName]store.Entry{}
		for _, m := range due {
			entries[m.stored()] = r.entry(m, by)
		}
		err = r.env.Store.Record(ctx, entries)
	}
	const loss = "history will not say who did this, or why: "
	if awsapi.IsDenied(err) && r.reason() == "" {
		r.say(EventNote, loss+awsapi.Action(err)+" is denied")
	} else if err != nil {
		r.warnAll(loss + awsapi.Explain(err))
	}
}

func (r recorder) entry(m *member, by string) store.Entry {
	result := m.result
	entry := store.Entry{
		Time: store.Now(), Command: string(r.verb), Outcome: string(result.Outcome), By: by, Person: r.options.Person, Build: r.set.BuildURL,
		Deployment: result.DeploymentID, Revision: taskdef.Name(result.Requested), Reason: r.reason(),
	}
	if !result.Outcome.OK() {
		entry.Reason = joinReasons(entry.Reason, firstLine(r.options.Mask(result.Reason)))
	}
	var undone string
	switch {
	case r.verb.GoesBack() && result.Outcome.OK():
		undone = cmp.Or(m.left, result.Previous)
	case result.Outcome == Reverted && r.verb != plain.VerbRestart:
		undone = result.Requested
	}
	if undone != "" {
		entry.Undid = &store.Undone{Revision: taskdef.Name(undone)}
	}
	if def := r.env.Revisions.Definition(undone); def != nil {
		entry.Undid.Fingerprint, entry.Undid.Commit = taskdef.Fingerprint(def), tags.Get(def, tags.Commit)
	}
	return entry
}

// reason gives the person's reason as it may be stored: on one line, and with no secret.
func (r *release) reason() string {
	return strings.Join(strings.Fields(r.options.Mask(r.set.Reason)), " ")
}

// caller gives the ARN of whoever runs the command, or "" if STS does not say soon.
func (r *release) caller(ctx context.Context) string {
	if known := r.callerARN.Load(); known != nil {
		return *known
	}
	ctx, cancel := context.WithTimeout(ctx, callerPatience)
	defer cancel()
	find := r.options.Caller
	if find == nil {
		find = func(ctx context.Context) string { return awsapi.Caller(ctx, r.env.Clients) }
	}
	arn := find(ctx)
	if arn != "" {
		r.callerARN.Store(&arn)
	}
	return arn
}
