package sim

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// errorLines has what the tasks of an image write once a minute, by the word in its tag.
var errorLines = [][2]string{
	{ErrorsTag, `ERROR request %d failed: column "discount" does not exist`},
	{NoisyTag, "ERROR the cache refused connection %d; using the database"},
}

// linesOf gives a stream as it stands, oldest first.
func (api *logsAPI) linesOf(group *logGroup, stream string) []logLine {
	s := api.sim
	lines := slices.Clone(group.streams[stream])
	if t := s.tasks.byID[path.Base(stream)]; t != nil && t.set != nil && !t.startedAt.IsZero() {
		app := t.definition.app()
		_, own := t.logStream(app)
		for _, kind := range errorLines {
			if own != stream || !slices.Contains(s.ecr.tagWords(t.containers[app].image), kind[0]) {
				continue
			}
			for at := t.startedAt; !at.After(cmp.Or(t.stoppingAt, s.now)); at = at.Add(time.Minute) {
				lines = append(lines, logLine{at, at, fmt.Sprintf(kind[1], at.Unix()%9973)})
			}
			slices.SortStableFunc(lines, func(a, b logLine) int { return a.at.Compare(b.at) })
		}
	}
	if late := slices.IndexFunc(lines, func(l logLine) bool { return l.arrives.After(s.now) }); late >= 0 {
		lines = lines[:late]
	}
	return lines
}

// filterLogEvents knows only patterns of the form ?one ?"other", and matches their case.
func (api *logsAPI) filterLogEvents(in *logsInput) (obj, error) {
	group, terms := api.groups[in.group()], strings.Fields(in.FilterPattern)
	switch {
	case group == nil || group.deleted:
		return nil, refuse("ResourceNotFoundException", "The specified log group does not exist.")
	case len(in.LogStreamNames) > 100 || in.Limit > 10000:
		return nil, invalid("Member must have length less than or equal to its limit.")
	case len(in.LogStreamNames) > 0 && in.LogStreamNamePrefix != "":
		return nil, invalid("logStreamNames and logStreamNamePrefix are mutually exclusive.")
	case slices.ContainsFunc(terms, func(term string) bool { return !strings.HasPrefix(term, "?") }):
		return nil, refuse("UnknownOperationException", "The simulator models only patterns of optional terms.")
	case api.sim.unsure.ShortPages && in.NextToken == "":
		return obj{"events": []obj{}, "nextToken": "page-0"}, nil
	}
	type event struct {
		logLine
		stream string
	}
	var events []event
	for _, stream := range slices.Sorted(maps.Keys(group.streams)) {
		if !strings.HasPrefix(stream, in.LogStreamNamePrefix) || (len(in.LogStreamNames) > 0 && !slices.Contains(in.LogStreamNames, stream)) {
			continue
		}
		for _, line := range api.linesOf(group, stream) {
			matches := len(terms) == 0 || slices.ContainsFunc(terms, func(term string) bool { return strings.Contains(line.text, strings.Trim(term, `?"`)) })
			if at := line.at.UnixMilli(); matches && at >= in.StartTime && (in.EndTime == 0 || at <= in.EndTime) {
				events = append(events, event{line, stream})
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	events, next, err := page(events, in.NextToken, cmp.Or(max(in.Limit, 0), 10000))
	return obj{"nextToken": when(next != "", next), "events": mapped(events, func(e event) obj {
		return obj{"logStreamName": e.stream, "timestamp": e.at.UnixMilli(), "ingestionTime": e.arrives.UnixMilli(), "message": e.text}
	})}, err
}
