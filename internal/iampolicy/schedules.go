package iampolicy

import (
	"context"
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// findSchedules lets a deploy and check find the scheduled tasks that the config leaves out, and prune
// spare their revisions.
func (g grants) findSchedules() {
	g.allow(optional+"ListSchedules", []string{"ecs:ListClusters", "events:ListEventBuses", "events:ListRuleNamesByTarget", "scheduler:ListSchedules"}, anything)
	g.allow(optional+"ReadSchedules", []string{"events:ListTargetsByRule", "scheduler:GetSchedule"}, g.resource("events", "rule/*"), g.resource("scheduler", "schedule/*"))
}

// DiscoverSchedule makes s stand for an entry of the config's schedules. What cannot be read costs a warning.
func (s *Needs) DiscoverSchedule(ctx context.Context, inspector *inspect.Inspector, entry schedule.Entry) (warning string) {
	s.Schedule = &entry.Ref
	s.assume(deploy.Target{Cluster: entry.Cluster, Account: entry.Account}, inspector.Clients.Region)
	tasks, err := entry.Tasks(ctx, inspector.Clients)
	if err != nil {
		return fmt.Sprintf("the policy does not allow %s to be moved, since its role is unknown; print it again once that can be read: %s", entry.Ref, awsapi.Explain(err))
	}
	for _, task := range tasks {
		s.ScheduleKey = task.KMSKey
		s.Account, s.Cluster, s.ScheduleRoles = awsapi.Account(task.Role), task.Cluster, append(s.ScheduleRoles, task.Role)
		if running, err := inspector.Revision(ctx, task.Revision); err == nil {
			s.Definitions = append(s.Definitions, running.Definition) // a way back may need a copy
		}
	}
	return ""
}

// moveSchedule allows the write, which passes the schedule's own role again.
func (g grants) moveSchedule(options Options) {
	g.definitions()
	g.parameters()
	g.lookups()
	g.checks()
	g.findSchedules()
	if options.Prune {
		g.list()
		g.prune()
	}
	if g.Schedule.Kind == schedule.Rule {
		g.allow("MoveRules", []string{"events:ListTargetsByRule", "events:PutTargets"}, g.resource("events", "rule/"+g.Schedule.Name))
		g.allow(optional+"CheckRules", []string{"events:DescribeRule"}, g.resource("events", "rule/"+g.Schedule.Name))
		g.allow("PassRuleRoles", []string{"iam:PassRole"}, g.ScheduleRoles...).where("StringEquals", "iam:PassedToService", "events.amazonaws.com")
		return
	}
	group, name := g.Schedule.Split()
	g.allow("MoveSchedules", []string{"scheduler:GetSchedule", "scheduler:UpdateSchedule"}, g.resource("scheduler", "schedule/"+group+"/"+name))
	g.allow("PassScheduleRoles", []string{"iam:PassRole"}, g.ScheduleRoles...).where("StringEquals", "iam:PassedToService", "scheduler.amazonaws.com")
	g.scheduleKey()
}

// scheduleKey allows what Scheduler does with a customer's key, in the caller's name.
func (g grants) scheduleKey() {
	actions := []string{"kms:DescribeKey", "kms:GenerateDataKey", "kms:Decrypt"}
	if owner, alias, isAlias := strings.Cut(g.ScheduleKey, ":alias/"); isAlias { // IAM knows a key by its own ARN alone
		g.allow("UseScheduleKeyAliases", actions, owner+":key/*").where("ForAnyValue:StringEquals", "kms:ResourceAliases", "alias/"+alias)
	} else if g.ScheduleKey != "" {
		g.allow("UseScheduleKeys", actions, g.ScheduleKey)
	}
}
