package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Entry is one of the config's schedules.
type Entry struct {
	Ref
	// Cluster and Account, if set, are the only ones that its tasks may run in.
	Cluster, Account string
	// Service is the name of the service that it moves with, if any.
	Service string
	// Own means that it does not run its service's revision. Render or Revision then says what it
	// is to run, unless the command renders nothing. running is the revision that the task names now.
	Own      bool
	Render   func(ctx context.Context, holder Holder, running string) (*taskdef.Input, error)
	Revision string
}

// Holder is the revision of a service that holds, or is to hold, the record of a release's moves.
type Holder struct {
	// Service is CLUSTER/NAME. It is empty for the own revision of a task with no service.
	Service string
	// Revision is empty until Definition is registered.
	Revision   string
	Definition *taskdef.Input
}

// Record gives the trails that the revision's tags hold.
func (h Holder) Record() map[string][]string {
	if h.Revision == "" || h.Definition == nil {
		return nil
	}
	return tags.Schedules(h.Definition, taskdef.Name(h.Revision), h.Service)
}

// Tasks reads the entry's tasks, and refuses an entry that has none where the config expects them.
func (e Entry) Tasks(ctx context.Context, clients *awsapi.Clients) ([]Task, error) {
	found, err := Read(ctx, clients, e.Ref)
	if err != nil {
		return nil, err
	}
	cluster := awsapi.ShortName(e.Cluster)
	tasks := slices.DeleteFunc(slices.Clone(found), func(t Task) bool { return cluster != "" && t.Cluster != cluster })
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("%s runs no ECS task", e.Ref)
	case len(tasks) == 0:
		return nil, fmt.Errorf("%s runs its task in cluster %s, not in %s; if that is meant, give its entry the key cluster", e.Ref, found[0].Cluster, cluster)
	}
	return tasks, awsapi.CheckAccount(tasks[0].Role, e.Account)
}

// ShareImages makes a task's own definition run the release's code. Each container takes the release's
// image of the same repository, in whatever registry: its namesake's, or else the app's or any other.
func ShareImages(def, release *taskdef.Input) {
	for i, own := range def.ContainerDefinitions {
		var offered []types.ContainerDefinition
		for _, name := range []string{aws.ToString(own.Name), aws.ToString(revision.App(release).Name)} {
			if container := revision.Container(release, name); container != nil {
				offered = append(offered, *container)
			}
		}
		offered = append(offered, release.ContainerDefinitions...)
		if at := slices.IndexFunc(offered, func(c types.ContainerDefinition) bool { return repository(c) == repository(own) }); at >= 0 {
			def.ContainerDefinitions[i].Image = offered[at].Image
		}
	}
}

func repository(container types.ContainerDefinition) string {
	whole := taskdef.SplitImage(aws.ToString(container.Image)).Repository
	if host, path, found := strings.Cut(whole, "/"); found && strings.ContainsAny(host, ".:") {
		return path
	}
	return whole
}
