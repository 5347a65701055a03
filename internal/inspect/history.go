package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
)

// History is what a service has released. Revisions are ARNs.
type History struct {
	Answer
	Serving  string       `json:"serving"`
	Rollback WayBack      `json:"rollback"`
	Releases []HistoryRow `json:"releases"`
	// Trials is set by Replay.
	Trials *Trials `json:"trials,omitempty"`

	past *Past
}

// WayBack is what rollback would do now.
type WayBack struct {
	// To is empty if it would change nothing, and Reason then says why.
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`
	// Refused means that it would fail, for want of a target that it can trust and start.
	Refused bool `json:"refused"`
	// Again is where --again would go, when the last release is already undone.
	Again string `json:"again,omitempty"`
}

// HistoryRow is one deployment, whichever tool made it, or a rollback or an abort that stopped one.
type HistoryRow struct {
	// Kind is release, restart, revert, rollback or abort. Without the journal every row is a release.
	Kind string `json:"kind"`
	// Time is zero if the deployment is older than AWS's records.
	Time     time.Time `json:"time,omitzero"`
	ID       string    `json:"deploymentId"`
	Revision string    `json:"revision"`
	Content
	// By is the ARN of the caller, or else of whoever registered the revision for this deployment.
	By string `json:"by,omitempty"`
	// Person is who set off that caller's job, where a CI system said.
	Person string `json:"person,omitempty"`
	// Ending is as AWS has it, and Outcome as the command that made it reported.
	Ending  history.Ending `json:"ending"`
	Outcome deploy.Outcome `json:"outcome,omitempty"`
	Reason  string         `json:"reason,omitempty"`
	// Undone means that it served, and that someone then went back from it.
	Undone  bool `json:"undone"`
	Serving bool `json:"serving"`
	// RollbackTarget marks where rollback would go, or else where --again would.
	RollbackTarget bool `json:"rollbackTarget"`
	// Checks is set by Replay.
	Checks []deploy.Check `json:"checks,omitempty"`

	// entry is the deployment's place in the service's past.
	entry int
	// run is equal for the deployments that one command made of several services.
	run string
}

// History lists the releases newest first.
func (in *Inspector) History(ctx context.Context, target deploy.Target) History {
	answer := History{Answer: about(target), Releases: []HistoryRow{}}
	var journal []store.Entry
	var unread error
	var reading sync.WaitGroup
	reading.Go(func() {
		journal, unread = in.Store.Journal(ctx, store.ServiceName{Cluster: target.Cluster, Name: target.Service}, records.All)
	})
	chosen := choose.Alone(ctx, in.Session, choose.Request{Services: []controller.Target{anyAccount(target)}})
	reading.Wait()
	if answer.Rollback = wayBack(chosen); chosen.Past == nil {
		answer.fail(chosen.Err)
		return answer
	}
	past := &Past{chosen.Reader, chosen.Past}
	if past.Incomplete != nil {
		answer.warnf("AWS's own history could not be read, so this shows only what the service and tags tell: %s", awsapi.Explain(past.Incomplete))
	}
	if unread != nil {
		answer.warnf("the journal could not be read, so this lacks who undid a release, and why: %s", awsapi.Explain(unread))
	}
	answer.noteAccount(past.State.Service, target)
	answer.list(ctx, in, past, journal)
	answer.latest(answer.Serving).Serving = true
	answer.latest(cmp.Or(answer.Rollback.To, answer.Rollback.Again)).RollbackTarget = true
	return answer
}

// list fills in the releases from AWS's records and the journal.
func (h *History) list(ctx context.Context, in *Inspector, past *Past, journal []store.Entry) {
	h.past, h.Serving = past, past.ServingRevision()
	standing := past.Replay()
	for i, entry := range slices.Backward(past.Entries) {
		if entry.ID == "" && entry.Revision == "" {
			continue
		}
		release := HistoryRow{
			Kind: KindRelease, entry: i,
			Time: entry.Time, ID: entry.ID, Revision: entry.Revision, Content: contentOf(past.Definition(&entry), entry.Registered),
			Ending: entry.Ending, Reason: entry.Reason, Undone: entry.Ending == history.Served && standing.Find(&entry) < 0,
		}
		if found := past.registeredFor(i); found != nil {
			release.By, release.Person, release.run = found.RegisteredBy, tags.Get(found.Definition, tags.Person), entry.Tags.Release
		}
		h.Releases = append(h.Releases, release)
	}
	in.addJournal(ctx, h, journal, aws.ToString(past.State.Service.ServiceArn))
}

// latest gives the last release in which a revision served.
func (h *History) latest(revision string) *HistoryRow {
	for i, release := range h.Releases {
		if revision != "" && release.Revision == revision && release.Ending == history.Served {
			return &h.Releases[i]
		}
	}
	return &HistoryRow{}
}

// wayBack goes by rollback's own choice, so that the two cannot disagree.
func wayBack(choice *choose.WayBack) WayBack {
	switch {
	case choice.Err != nil:
		reason, _, _ := strings.Cut(awsapi.Explain(choice.Err), "\n") // its candidates are in the list anyway
		return WayBack{Reason: reason, Refused: true}
	case choice.Revision == "":
		return WayBack{Reason: cmp.Or(choice.Why...), Again: choice.Again}
	}
	return WayBack{To: choice.Revision}
}
