package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorlog"
)

const (
	// A search covers so many tasks and log groups, and ends after so many pages or events.
	searchedTasks  = 10
	searchedGroups = 2
	searchedPages  = 4
	enoughEvents   = 1000
	// The old tasks are searched from oldReach before the release, and in their first startUp, since some
	// errors are written only then.
	oldReach = time.Hour
	startUp  = 10 * time.Minute
)

// ErrNoLogGroup means that no container's log can be searched.
var ErrNoLogGroup = errors.New("no container logs to CloudWatch with awslogs")

// ErrorLines compares the logs of a deployment's tasks with those of the tasks that ran when it began.
type ErrorLines struct {
	Clients   *awsapi.Clients
	Revisions *revision.Store
}

// NewKinds reads the old tasks' logs only if the new ones have errors.
func (e ErrorLines) NewKinds(ctx context.Context, service *types.Service, ours controller.Tasks) ([]errorlog.Kind, error) {
	if def := e.Revisions.Definition(ours.Revision); def != nil && !slices.ContainsFunc(def.ContainerDefinitions, func(c types.ContainerDefinition) bool {
		return c.LogConfiguration != nil
	}) {
		return nil, ErrNoLogGroup
	}
	reader := evidence.NewTasks(e.Clients, service)
	fresh, err := reader.Sample(ctx, ours.Owns)
	if err != nil || len(fresh) == 0 {
		return nil, cmp.Or(err, errors.New("no task ran"))
	}
	lines, err := e.search(ctx, fresh, ours.Created, time.Time{})
	if err != nil || len(errorlog.NewKinds(nil, lines)) == 0 {
		return nil, err
	}

	old, err := reader.Sample(ctx, func(task types.Task) bool {
		return !ours.Owns(task) && task.StartedAt.Before(ours.Created) && (task.StoppingAt == nil || !task.StoppingAt.Before(ours.Created))
	})
	if err != nil || len(old) == 0 {
		return nil, cmp.Or(err, errors.New("ECS shows no old task to compare with"))
	}
	since := ours.Created.Add(-oldReach)
	usual, err := e.search(ctx, old, since, time.Time{})
	if first := old[0]; err == nil && first.StartedAt.Before(since) && len(errorlog.NewKinds(usual, lines)) > 0 {
		var early []errorlog.Line
		early, err = e.search(ctx, old[:1], aws.ToTime(first.CreatedAt), first.StartedAt.Add(startUp))
		usual = append(usual, early...)
	}
	if errors.Is(err, ErrNoLogGroup) {
		return nil, errors.New("the old tasks did not log to CloudWatch")
	} else if err != nil {
		return nil, err
	}
	return errorlog.NewKinds(usual, lines), nil
}

// source is a stream, and the container that writes it.
type source struct {
	Stream
	container string
}

// search gives the lines that may be errors. A zero to means until now.
func (e ErrorLines) search(ctx context.Context, tasks []types.Task, from, to time.Time) (lines []errorlog.Line, err error) {
	var groups [][]source
	for _, task := range tasks[:min(len(tasks), searchedTasks)] {
		arn := aws.ToString(task.TaskDefinitionArn)
		if _, err := e.Revisions.Get(ctx, arn); err != nil {
			return nil, err
		}
		for _, container := range e.Revisions.Definition(arn).ContainerDefinitions {
			stream, found := LogStream(container, task)
			if !found {
				continue
			}
			i := slices.IndexFunc(groups, func(g []source) bool { return g[0].Group == stream.Group && g[0].Region == stream.Region })
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			// An essential container's group is searched first.
			if groups[i] = append(groups[i], source{stream, aws.ToString(container.Name)}); revision.IsEssential(container) {
				groups[0], groups[i] = groups[i], groups[0]
			}
		}
	}
	if len(groups) == 0 {
		return nil, ErrNoLogGroup
	}
	for _, group := range groups[:min(len(groups), searchedGroups)] {
		found, err := e.searchGroup(ctx, group, from, to)
		if err != nil {
			return nil, err
		}
		lines = append(lines, found...)
	}
	return lines, nil
}

func (e ErrorLines) searchGroup(ctx context.Context, sources []source, from, to time.Time) (lines []errorlog.Line, err error) {
	in := &cloudwatchlogs.FilterLogEventsInput{
		LogGroupName: &sources[0].Group, StartTime: aws.Int64(from.UnixMilli()), Limit: aws.Int32(enoughEvents),
		FilterPattern: aws.String(`?"` + strings.Join(errorlog.Words, `" ?"`) + `"`),
	}
	if !to.IsZero() {
		in.EndTime = aws.Int64(to.UnixMilli())
	}
	byName := map[string]source{}
	for _, s := range sources {
		byName[s.Name], in.LogStreamNames = s, append(in.LogStreamNames, s.Name)
	}
	for range searchedPages { // a page may be empty with more to come
		out, err := e.Clients.Logs().FilterLogEvents(ctx, in, sources[0].inRegion)
		if err != nil {
			return nil, err
		}
		for _, event := range out.Events {
			s := byName[aws.ToString(event.LogStreamName)]
			for _, text := range s.Lines(aws.ToString(event.Message)) {
				lines = append(lines, errorlog.Line{Container: s.container, Text: text})
			}
		}
		if in.NextToken = out.NextToken; aws.ToString(in.NextToken) == "" || len(lines) >= enoughEvents {
			return lines, nil
		}
	}
	return nil, errors.New("the log is too long to search")
}

func (s source) inRegion(o *cloudwatchlogs.Options) { o.Region = cmp.Or(s.Region, o.Region) }
