package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Standing is a service's status in one environment, to be set beside the others.
type Standing struct {
	Status
	// Since is when the revision that serves was last deployed. By and Person then say who deployed it.
	Since time.Time `json:"since,omitzero"`
	// Behind names the environments that served the same, and have moved on.
	Behind []string `json:"behind"`

	// passed holds the recent releases that served before, and were not undone.
	passed []Content
}

// Standing adds the service's recent releases to its status.
func (in *Inspector) Standing(ctx context.Context, target deploy.Target, status Status) Standing {
	standing := Standing{Status: status, Behind: []string{}}
	if status.Serving == "" {
		return standing
	}
	past, err := in.pastOf(awsapi.Optional(ctx), target, records.Recent)
	if err != nil {
		standing.warnf("its recent releases could not be read: %s", awsapi.Explain(err))
		return standing
	}
	journal, _ := in.Store.Journal(awsapi.Optional(ctx), store.ServiceName{Cluster: target.Cluster, Name: target.Service}, store.RecentEntries) // the read of the hold has already warned of a failure
	var recent History
	recent.list(ctx, in, past, journal)
	if serving := recent.latest(status.Serving); serving.Revision != "" {
		standing.Since, standing.By, standing.Person = serving.Time, serving.By, serving.Person
	}
	for _, release := range recent.Releases {
		if release.Ending == history.Served && !release.Undone {
			standing.passed = append(standing.passed, release.Content)
		}
	}
	return standing
}

// Trails reports whether the other environment served this content, and has moved on. Dates would not
// tell, since a promotion may be later than the other's next release.
func (s *Standing) Trails(other *Standing) bool {
	return !s.sameCode(other.Content) && slices.ContainsFunc(other.passed, s.sameCode) && !slices.ContainsFunc(s.passed, other.sameCode)
}

// sameCode allows for environments that have their own registries, and for a promotion that adds a digest.
func (c Content) sameCode(other Content) bool {
	a, b := taskdef.SplitImage(c.AppImage), taskdef.SplitImage(other.AppImage)
	switch {
	case c.Commit != "" && other.Commit != "":
		return c.Commit == other.Commit
	case a.Digest != "" && b.Digest != "":
		return a.Digest == b.Digest
	}
	return a.Tag != "" && a.Tag == b.Tag
}
