package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// logGroup exists from the moment a task definition or a search names it, as if the infrastructure
// had made it, unless its name holds "missing" or it is deleted.
type logGroup struct {
	deleted bool
	streams map[string][]logLine
}

type logLine struct {
	at, arrives time.Time
	text        string
}

// AddLogGroup makes a log group that no task definition names yet.
func (s *Sim) AddLogGroup(name string) {
	defer s.enter()()
	s.logs.assumeLogGroup(name).deleted = false
}

// DeleteLogGroup removes a log group. Containers that log to it can no longer start.
func (s *Sim) DeleteLogGroup(name string) {
	defer s.enter()()
	s.logs.assumeLogGroup(name).deleted = true
}

func (api *logsAPI) assumeLogGroup(name string) *logGroup {
	if api.groups[name] == nil {
		api.groups[name] = &logGroup{deleted: name == "" || strings.Contains(name, "missing"), streams: map[string][]logLine{}}
	}
	return api.groups[name]
}

// logStream says where a container's output goes. The group is nil for any driver but awslogs.
func (t *task) logStream(container int) (group *logGroup, stream string) {
	c := t.definition.ContainerDefinitions[container]
	if c.LogConfiguration.LogDriver != "awslogs" {
		return nil, ""
	}
	options := c.LogConfiguration.Options
	group = t.sim.logs.assumeLogGroup(options["awslogs-group"])
	group.deleted = group.deleted && options["awslogs-create-group"] != "true"
	if prefix := options["awslogs-stream-prefix"]; prefix != "" {
		return group, prefix + "/" + c.Name + "/" + t.id
	}
	return group, t.runtimeID(container)
}

func (t *task) log(container int, delay time.Duration, lines ...string) {
	group, stream := t.logStream(container)
	if group == nil {
		group, stream, lines = t.throughFireLens(container, lines)
	}
	if group != nil {
		for _, line := range lines {
			group.streams[stream] = append(group.streams[stream], logLine{t.sim.now, t.sim.now.Add(delay), line})
		}
	}
}

// logLast writes a container's last words.
func (t *task) logLast(container int, lines ...string) {
	var delay time.Duration
	if t.sim.unsure.LateLogLines {
		delay = t.stopTakes + t.sim.timings.Stage/2
	}
	t.log(container, delay, lines...)
}

type logsInput struct {
	LogGroupName, LogGroupIdentifier, LogGroupNamePrefix, LogStreamName, NextToken string
	Limit                                                                          int
	StartFromHead                                                                  bool

	LogStreamNames                     []string
	LogStreamNamePrefix, FilterPattern string
	StartTime, EndTime                 int64
}

func (in *logsInput) group() string {
	name := cmp.Or(in.LogGroupName, in.LogGroupIdentifier)
	if _, rest, isARN := strings.Cut(name, ":log-group:"); isARN {
		return rest
	}
	return name
}

// logsAPI is CloudWatch Logs.
type logsAPI struct {
	sim    *Sim
	groups map[string]*logGroup
}

func (api *logsAPI) operations() operations[logsInput] {
	return operations[logsInput]{
		"GetLogEvents":      api.getLogEvents,
		"FilterLogEvents":   api.filterLogEvents,
		"DescribeLogGroups": api.describeLogGroups,
	}
}

func (api *logsAPI) getLogEvents(in *logsInput) (obj, error) {
	group := api.groups[in.group()]
	if group == nil || group.deleted {
		return nil, refuse("ResourceNotFoundException", "The specified log group does not exist.")
	}
	if _, exists := group.streams[in.LogStreamName]; !exists {
		return nil, refuse("ResourceNotFoundException", "The specified log stream does not exist.")
	}
	lines := api.linesOf(group, in.LogStreamName)

	forward, at := in.StartFromHead, len(lines)
	if forward {
		at = 0
	}
	if in.NextToken != "" {
		var direction rune
		if _, err := fmt.Sscanf(in.NextToken, "%c/%d", &direction, &at); err != nil || at < 0 || at > len(lines) {
			return nil, invalid("The specified nextToken is invalid.")
		}
		forward = direction == 'f'
	}
	size := cmp.Or(max(in.Limit, 0), 10000)
	from, to := max(at-size, 0), at
	if forward {
		if api.sim.unsure.ShortPages {
			size = 1
		}
		from, to = at, min(at+size, len(lines))
	}
	return obj{
		"nextForwardToken": fmt.Sprintf("f/%d", to), "nextBackwardToken": fmt.Sprintf("b/%d", from),
		"events": mapped(lines[from:to], func(l logLine) obj {
			return obj{"timestamp": l.at.UnixMilli(), "ingestionTime": l.arrives.UnixMilli(), "message": l.text}
		}),
	}, nil
}

func (api *logsAPI) describeLogGroups(in *logsInput) (obj, error) {
	if !strings.HasSuffix(in.LogGroupNamePrefix, "/") {
		api.assumeLogGroup(in.LogGroupNamePrefix)
	}
	var groups []obj
	for _, name := range slices.Sorted(maps.Keys(api.groups)) {
		if strings.HasPrefix(name, in.LogGroupNamePrefix) && !api.groups[name].deleted {
			groups = append(groups, obj{"logGroupName": name, "arn": api.sim.arn("logs", "log-group:"+name+":*")})
		}
	}
	groups, next, err := page(groups, in.NextToken, cmp.Or(max(in.Limit, 0), 50))
	return obj{"logGroups": groups, "nextToken": next}, err
}
