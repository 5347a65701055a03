package inspect

import (
	"cmp"
	"context"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/schedule"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Scheduled is one task of an entry of the config's schedules.
type Scheduled struct {
	schedule.Ref
	// Target is the id of a rule's target.
	Target string `json:"target,omitempty"`
	// Serving is the ARN of what it runs. Without Pinned, that is whatever its family registers last.
	Serving string `json:"serving"`
	Pinned  bool   `json:"pinned"`
	Content
	// Changes and Findings are for a release that is being considered.
	Changes  []taskdef.Change `json:"changes,omitzero"`
	Findings []deploy.Finding `json:"findings,omitzero"`
	Warnings []string         `json:"warnings,omitempty"`
	// Error says why the rest is missing.
	Error string `json:"error,omitempty"`
}

// ScheduleStatus gives what an entry's tasks run.
func (in *Inspector) ScheduleStatus(ctx context.Context, entry schedule.Entry) []Scheduled {
	entry.Account = "" // status only warns of that
	tasks, err := entry.Tasks(ctx, in.Clients)
	if err != nil {
		return []Scheduled{{Ref: entry.Ref, Error: awsapi.Explain(err)}}
	}
	return Each(tasks, func(task schedule.Task) Scheduled {
		found, err := in.Revision(ctx, task.Revision)
		if err != nil {
			found = &revision.Revision{ARN: task.Revision}
		}
		one := scheduledOf(task, found)
		if err != nil || !found.Active {
			one.Warnings = []string{entry.String() + " names " + taskdef.Name(task.Revision) + ", which is INACTIVE or cannot be read, so its runs may fail"}
		}
		return one
	})
}

// ScheduledOf gives what a plan has found of one task.
func ScheduledOf(task deploy.ScheduleOutline) Scheduled {
	one := Scheduled{
		Ref: schedule.Ref{Kind: schedule.Kind(task.Kind), Name: task.Name}, Target: task.Target, Serving: task.Running, Pinned: task.Pinned,
		Content: contentOf(task.RunningDefinition, task.Registered), Findings: task.Findings, Warnings: task.Warnings,
	}
	if task.Refusal != nil {
		one.Error = awsapi.Explain(task.Refusal)
	} else {
		one.Changes = taskdef.Diff(cmp.Or(task.RunningDefinition, &taskdef.Input{}), cmp.Or(task.Definition, &taskdef.Input{}))
	}
	return one
}

func scheduledOf(task schedule.Task, runs *revision.Revision) Scheduled {
	return Scheduled{Ref: task.Ref, Target: task.Target, Serving: runs.ARN, Pinned: task.Pinned(), Content: contentOf(runs.Definition, runs.Registered)}
}
