package tags

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// Scheduled marks a revision that was registered for scheduled tasks.
const Scheduled = prefix + "scheduled"

// UnjudgedTasks holds a short hash of each scheduled task that a release with no service has moved to this
// revision, until that release has passed, and again once it has been rolled back.
const UnjudgedTasks = Scheduled + ":unjudged"

// HasUnjudged reports whether UnjudgedTasks lists a task.
func HasUnjudged(def *definition, task string) bool {
	return slices.Contains(strings.Fields(Get(def, UnjudgedTasks)), taskHash(task))
}

// ForUnjudged gives the tag that lists these tasks, or as many as fit.
func ForUnjudged(tasks []string) types.Tag {
	var hashes []string
	for _, task := range tasks {
		hashes = append(hashes, taskHash(task))
	}
	return New(UnjudgedTasks, strings.Join(hashes, " "))
}

// WithUnjudged gives def's tag with one task added to the list, or taken off it.
func WithUnjudged(def *definition, task string, listed bool) types.Tag {
	hashes := slices.DeleteFunc(strings.Fields(Get(def, UnjudgedTasks)), func(hash string) bool { return hash == taskHash(task) })
	if listed {
		hashes = append(hashes, taskHash(task))
	}
	return New(UnjudgedTasks, strings.Join(hashes, " "))
}

func taskHash(task string) string { return digest(task)[:4] }

const (
	// self stands for the revision that holds the tag, so that a copy's record is about the copy.
	self = "self"
	// maxScheduleTags leaves room for the tags that a release adds later.
	maxScheduleTags = 25
)

// schedulesKey takes the service as CLUSTER/NAME, or "" for a release with none.
func schedulesKey(service string, n int) string {
	return prefix + "schedules:" + digest(service)[:12] + ":" + strconv.Itoa(n)
}

// Schedules gives, by scheduled task, the revisions through which the service's release of this
// one takes it, as family:N. name is the family:N of def.
func Schedules(def *definition, name, service string) map[string][]string {
	record := map[string][]string{}
	for n := 0; Has(def, schedulesKey(service, n)); n++ {
		for word := range strings.FieldsSeq(Get(def, schedulesKey(service, n))) {
			if task, trail, ok := strings.Cut(word, "="); ok {
				record[task] = replaced(strings.Split(trail, "+"), self, name)
			}
		}
	}
	return record
}

// ForSchedules gives the tags that replace def's record, in one write.
func ForSchedules(def *definition, name, service string, record map[string][]string) ([]types.Tag, error) {
	var values []string
	for _, task := range slices.Sorted(maps.Keys(record)) {
		word := task + "=" + strings.Join(replaced(record[task], name, self), "+")
		if last := len(values) - 1; last >= 0 && len(values[last])+1+len(word) <= maxValueLength {
			values[last] += " " + word
		} else {
			values = append(values, word)
		}
		if len(word) > maxValueLength || len(values) > maxScheduleTags {
			return nil, errors.New("their names do not fit in a revision's tags")
		}
	}
	for Has(def, schedulesKey(service, len(values))) {
		values = append(values, "")
	}
	all := make([]types.Tag, len(values))
	for n, value := range values {
		all[n] = New(schedulesKey(service, n), value)
	}
	return all, nil
}

func replaced(words []string, old, replacement string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == old {
			words[i] = replacement
		}
	}
	return words
}
