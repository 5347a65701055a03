package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

var allFlag = &flag{name: "all", typedOnly: true, usage: "take the whole cluster, though the config names a service"}

// viewer is a run of status or history, on the selected services or else on all of a cluster's.
type viewer struct {
	*invocation
	inspector *inspect.Inspector
	targets   []deploy.Target
	// cluster is set if the targets are all of its services.
	cluster string
}

func newViewer(ctx context.Context, in *invocation) (v *viewer, err error) {
	v = &viewer{invocation: in}
	if len(in.config.Selected)+len(in.config.Schedules) == 0 || in.on(allFlag) {
		if v.cluster = in.config.Cluster; len(in.config.Selected) > 0 {
			v.cluster = cmp.Or(v.cluster, in.config.Selected[0].Cluster)
		}
		if v.cluster == "" {
			return nil, invalid.Errorf("name the cluster with --cluster, or with cluster: in %s", in.configName())
		}
	} else if !in.config.OnlySchedules() {
		services, err := in.services()
		if err != nil {
			return nil, err
		}
		for _, s := range services {
			v.targets = append(v.targets, in.target(s))
		}
	}
	if v.inspector, err = in.inspector(ctx); err == nil && v.cluster != "" {
		v.targets, err = v.inspector.Cluster(ctx, v.cluster, string(in.config.Account))
	}
	return v, err
}

// addConfigWarnings puts into an answer's warnings those that were logged as the config was read.
func (v *viewer) addConfigWarnings(warnings *[]string) {
	var own []string
	for _, warning := range v.config.Warnings {
		own = append(own, warning.String())
	}
	*warnings = slices.Concat(own, *warnings)
}

// roomForRoles is the least width of a terminal at which a table gives the role beside the person.
const roomForRoles = 120

func whoCell(style report.Style, callerARN, person string) string {
	if narrow := style.Width > 0 && style.Width < roomForRoles; callerARN == "" || (narrow && person != "") {
		return cmp.Or(person, "-")
	}
	return store.Who(callerARN, person)
}
