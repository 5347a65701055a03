package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file adds the journal's who and why to AWS's records.

// The kinds of row beyond the commands' names.
const (
	KindRelease = "release"
	kindRevert  = "revert"
)

// notStarted is the ending of a release that a step stopped, of which AWS has no record.
const notStarted history.Ending = "not started"

// addJournal goes oldest first, so that the last word on a deployment stands.
func (in *Inspector) addJournal(ctx context.Context, h *History, entries []store.Entry, serviceARN string) {
	for _, entry := range slices.Backward(entries) {
		at := slices.IndexFunc(h.Releases, func(r HistoryRow) bool { return r.ID != "" && r.ID == entry.Deployment })
		switch {
		case entry.Outcome == string(deploy.NotStarted):
			later := slices.IndexFunc(h.Releases, func(r HistoryRow) bool { return !r.Time.After(entry.Time) })
			if later < 0 {
				later = len(h.Releases)
			}
			row := in.stopRow(ctx, entry, serviceARN)
			row.Kind, row.Ending = KindRelease, notStarted
			h.Releases = slices.Insert(h.Releases, later, row)
		case at < 0:
		case !entry.GoesBack():
			h.explain(at, entry)
		case taskdef.Name(h.Releases[at].Revision) == entry.Revision || h.Releases[at].CopyOf == entry.Revision:
			row := &h.Releases[at]
			row.Kind, row.Outcome, row.Reason = entry.Command, deploy.Outcome(entry.Outcome), cmp.Or(entry.Reason, row.Reason)
			row.credit(entry)
		default: // it stopped that deployment, and AWS has no record of its own for that
			h.Releases[at].Reason = "it " + entry.Undoing()
			h.Releases = slices.Insert(h.Releases, at, in.stopRow(ctx, entry, serviceARN))
		}
	}
}

// explain gives a release what the job that made it knew.
func (h *History) explain(at int, entry store.Entry) {
	row := &h.Releases[at]
	if row.Kind != KindRelease || (at > 0 && h.Releases[at-1].ID == row.ID) {
		return // the job only saw a person undo it
	}
	row.Outcome, row.Reason = deploy.Outcome(entry.Outcome), cmp.Or(entry.Reason, row.Reason)
	verb := deploy.Verb(entry.Command)
	if verb.BringsContent() || verb == plain.VerbRestart {
		run := row.run // a release's tag also joins the services that have no entry
		row.credit(entry)
		row.run = cmp.Or(run, row.run)
	}
	if verb == plain.VerbRestart {
		row.Kind = entry.Command
	}
	if row.Outcome != deploy.Reverted || row.Ending == history.RolledBack || at == 0 {
		return
	}
	// Only a release that AWS gave up on can be reverted with no further deployment. Then the clocks must tell.
	if next := &h.Releases[at-1]; next.Kind == KindRelease && (row.Ending != history.GaveUp || !next.Time.After(entry.Time)) {
		next.Kind = kindRevert
		next.credit(entry)
	}
}

// credit names the command that made a deployment, which may not be the one that registered its revision.
func (r *HistoryRow) credit(entry store.Entry) {
	r.By, r.Person, r.Build = cmp.Or(entry.By, r.By), entry.Person, cmp.Or(entry.Build, r.Build)
	r.run = entry.Command + entry.Time.String() + entry.By
}

func (in *Inspector) stopRow(ctx context.Context, entry store.Entry, serviceARN string) HistoryRow {
	row := HistoryRow{
		Kind: entry.Command, Time: entry.Time, ID: entry.Deployment, Revision: revision.ARN(serviceARN, entry.Revision),
		Ending: history.Served, Outcome: deploy.Outcome(entry.Outcome), Reason: entry.Reason,
	}
	if !row.Outcome.OK() {
		row.Ending = history.GaveUp
	}
	if found, err := in.Revision(ctx, row.Revision); err == nil {
		row.Content = contentOf(found.Definition, found.Registered)
	}
	row.credit(entry)
	return row
}
