package iampolicy

import (
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
)

// store keeps a pipeline from lifting the hold that is meant to stop it, unless it is asked for.
func (g grants) store(options Options) {
	service := store.ServiceName{Cluster: g.Cluster, Name: g.Name}
	cluster := store.Root + g.Cluster // a fleet's command is recorded once, for its cluster
	g.allow(optional+"ReadHolds", []string{"ssm:GetParameters"}, g.below(cluster))
	g.allow(optional+"WriteJournal", []string{"ssm:PutParameter"}, g.parameter(g.Region, service.JournalName()), g.parameter(g.Region, cluster+"/journal"))
	if options.Hold {
		g.allow("WriteHolds", []string{"ssm:PutParameter"}, g.parameter(g.Region, service.HoldName()))
	}
}

// isWrite reports whether an action could change something.
func isWrite(action string) bool {
	_, name, _ := strings.Cut(action, ":")
	return !slices.ContainsFunc([]string{"Describe", "List", "Get", "BatchGet", "Filter", "Simulate", "Decrypt"}, func(verb string) bool { return strings.HasPrefix(name, verb) })
}

// keepReads takes out every write.
func (p *Policy) keepReads() {
	for i := range p.Statement {
		p.Statement[i].Action = slices.DeleteFunc(p.Statement[i].Action, isWrite)
	}
	p.Statement = slices.DeleteFunc(p.Statement, func(s Statement) bool { return len(s.Action) == 0 })
}
