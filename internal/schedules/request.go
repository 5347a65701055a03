package schedules

import (
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// This file has what a Request alone can tell.

// ownerOf gives the service that an entry moves with. An entry that names none goes with the first
// that changes, since only that service's rollback undoes this release.
func (r Request) ownerOf(entry schedule.Entry) int {
	return max(0, slices.IndexFunc(r.Services, func(service Owner) bool {
		return service.Name == entry.Service || (entry.Service == "" && !service.Unchanged)
	}))
}

func (r Request) entriesOf(owner int) []schedule.Entry {
	return slices.DeleteFunc(slices.Clone(r.Entries), func(entry schedule.Entry) bool { return r.ownerOf(entry) != owner })
}

func (r Request) warnOfUnknownMoves(service Owner, err error) {
	r.OnEvent(plain.Event{
		Kind: plain.EventWarning, Cluster: awsapi.ShortName(service.Target.Cluster), Service: awsapi.ShortName(service.Target.Service),
		Message: "any scheduled tasks of this release stay as they are; run the command again: " + awsapi.Explain(err),
	})
}

// settleCommand changes nothing in a service that serves this revision, and brings its tasks there.
func (r Request) settleCommand(service Owner, serving string) string {
	return r.command(service, "rollback", serving, "--to", taskdef.Name(serving))
}

// command spells out a command for a service. Its account and region are those of any revision's ARN.
func (r Request) command(service Owner, verb, revisionARN string, more ...string) string {
	return r.Session.Command(verb, []string{service.arn(revisionARN)}, more...)
}
