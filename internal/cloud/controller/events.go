package controller

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// Event is one of a service's events, without the service's name.
type Event string

// SaysStarted reports whether ECS has launched tasks.
func (e Event) SaysStarted() bool { return strings.Contains(string(e), "has started") }

// SaysTrouble reports whether a task is unhealthy, or could not be launched.
func (e Event) SaysTrouble() bool {
	return strings.Contains(string(e), "unhealthy") || strings.Contains(string(e), "unable to")
}

// SaysStoppedByUser reports whether a deployment has failed only because someone asked ECS to stop it.
func (e Event) SaysStoppedByUser() bool {
	return strings.Contains(string(e), "deployment failed") && strings.Contains(string(e), "by user")
}

var taskOrInstance = regexp.MustCompile(`\((task|instance|container-instance) [^()]*\)`)

// Gist is the same for events that differ only in the task or the instance that they name.
func (e Event) Gist() string { return taskOrInstance.ReplaceAllString(string(e), "($1)") }

// routineEvent matches what ECS says of every rollout. An event that it does not know is shown.
var routineEvent = regexp.MustCompile(`^(\([^()]*\) )*(has (started|stopped) \d+ (running )?tasks:( ?\(task [^()]*\),?)+|stopped \d+ pending tasks|` +
	`(de)?registered \d+ (targets|instances) (in|with) \([^()]*\)|has begun draining connections on \d+ tasks|` +
	`has reached a steady state|updated state to STEADY_STATE|deployment completed)\.?$`)

// IsRoutine reports whether the event tells of no more than a rollout's counts do.
func (e Event) IsRoutine() bool { return routineEvent.MatchString(string(e)) }

// Events gives each of a service's events once.
type Events struct {
	since time.Time
	seen  map[string]bool
}

// EventsAfter leaves out the events that the service already shows.
func EventsAfter(service *types.Service) *Events {
	events := &Events{seen: map[string]bool{}}
	for _, event := range service.Events {
		events.seen[aws.ToString(event.Id)] = true
		if at := aws.ToTime(event.CreatedAt); at.After(events.since) {
			events.since = at
		}
	}
	return events
}

// Fresh gives those of a later read that are new, oldest first.
func (e *Events) Fresh(service *types.Service) []Event {
	var fresh []types.ServiceEvent
	for _, event := range slices.Backward(service.Events) {
		if id := aws.ToString(event.Id); !e.seen[id] && !aws.ToTime(event.CreatedAt).Before(e.since) {
			e.seen[id] = true
			fresh = append(fresh, event)
		}
	}
	slices.SortStableFunc(fresh, func(a, b types.ServiceEvent) int { return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt)) })
	events := make([]Event, len(fresh))
	for i, event := range fresh {
		events[i] = Event(eventText(aws.ToString(event.Message)))
	}
	return events
}

// PastEvent is an event that a service still shows.
type PastEvent struct {
	ID, Text string
	At       time.Time
}

// Cause words the event as the reason for a failure.
func (e PastEvent) Cause() string { return "ECS says: " + e.Text }

// EventsSince gives the events from a time of AWS's on, oldest first.
func EventsSince(service *types.Service, since time.Time) (events []PastEvent) {
	for _, event := range service.Events {
		if at := aws.ToTime(event.CreatedAt); !at.Before(since) {
			events = append(events, PastEvent{ID: aws.ToString(event.Id), Text: eventText(aws.ToString(event.Message)), At: at})
		}
	}
	slices.SortStableFunc(events, func(a, b PastEvent) int { return a.At.Compare(b.At) })
	return events
}

// EventSince gives the newest event, from a time of AWS's on, that holds the lower-case text.
func EventSince(service *types.Service, since time.Time, text string) string {
	var found string
	for _, event := range service.Events {
		at, message := aws.ToTime(event.CreatedAt), aws.ToString(event.Message)
		if !at.Before(since) && strings.Contains(strings.ToLower(message), text) {
			found, since = message, at
		}
	}
	return eventText(found)
}

// SaysUnplaced reports whether ECS has failed to place a task since a time of AWS's, and started none after that.
func SaysUnplaced(service *types.Service, since time.Time) (unplaced bool) {
	for _, event := range EventsSince(service, since) {
		unplaced = strings.Contains(event.Text, "unable to place") || (unplaced && !Event(event.Text).SaysStarted())
	}
	return unplaced
}

// eventText takes the service's name off the front of an event's message.
func eventText(message string) string {
	if _, rest, ok := strings.Cut(message, ") "); ok && strings.HasPrefix(message, "(service ") {
		return rest
	}
	return message
}
