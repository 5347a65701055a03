package service

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// eventLog turns one run's progress into events, and says each thing once.
type eventLog struct {
	cluster, service string
	onEvent          func(plain.Event)

	mu       sync.Mutex
	warnings []string
	// lost holds the actions of which a warning has told, and lastSaid the latest message of each kind.
	lost     []string
	lastSaid map[plain.EventKind]string
	// repeats counts the service's events by their gist.
	repeats map[string]int
	// stopped means that the run has asked AWS to stop a deployment.
	stopped atomic.Bool
}

func (l *eventLog) emit(event plain.Event) {
	if l.onEvent != nil {
		event.Cluster, event.Service = l.cluster, l.service
		l.onEvent(event)
	}
}

func (l *eventLog) say(kind plain.EventKind, format string, args ...any) {
	l.emit(plain.Event{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (l *eventLog) Note(text string) {
	if text != "" {
		l.sayChange(plain.Event{Kind: plain.EventNote, Message: text})
	}
}

func (l *eventLog) TaskFailed(text string) { l.say(plain.EventTaskFailed, "%s", text) }

func (l *eventLog) Warn(text string) { l.warn(text) }

func (l *eventLog) ErrorRate(text string) {
	l.sayChange(plain.Event{Kind: plain.Event5xx, Message: text})
}

func (l *eventLog) Minute(start time.Time, c errorrate.Comparison) {
	l.emit(plain.Event{Kind: plain.Event5xx, Message: c.String() + start.UTC().Format(" (minute 15:04Z)"), Answers: &plain.Answers{
		Minute: start, Requests: c.New.Requests, Errors: c.New.Errors, OldRequests: c.Old.Requests, OldErrors: c.Old.Errors, OldIsEarlier: c.Earlier,
	}})
}

func (l *eventLog) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" && l.firstTime(&l.warnings, warning) {
			l.say(plain.EventWarning, "%s", warning)
		}
	}
}

func (l *eventLog) allWarnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}

// warnDegraded warns of an optional call that AWS denies or refuses. Other errors pass, and are tried again.
func (l *eventLog) warnDegraded(err error, loss string) {
	if awsapi.IsRefusal(err) {
		l.Unavailable(err, loss)
	}
}

// Unavailable warns once of each call that the run has given up on.
func (l *eventLog) Unavailable(err error, loss string) {
	action := awsapi.Action(err)
	switch {
	case action == "" || !l.firstTime(&l.lost, action):
	case awsapi.IsDenied(err):
		l.warn(fmt.Sprintf("%s is denied: %s", action, loss))
	case awsapi.IsRefusal(err):
		l.warn(fmt.Sprintf("%s was refused with %s: %s", action, awsapi.Code(err), loss))
	default:
		l.warn(fmt.Sprintf("%s keeps failing: %s", action, loss))
	}
}

func (l *eventLog) firstTime(said *[]string, text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(*said, text) {
		return false
	}
	*said = append(*said, text)
	return true
}

// Progress reports what has changed since the last look.
func (l *eventLog) Progress(snapshot controller.Snapshot, events []controller.Event) {
	for _, event := range events {
		l.relay(event)
	}
	if snapshot.Stage != "" {
		l.sayChange(plain.Event{Kind: plain.EventStage, Message: snapshot.Stage})
	}
	if snapshot.Tasks.Revision == "" {
		return
	}
	progress := &plain.Progress{
		Revision: taskdef.Name(snapshot.Tasks.Revision), Desired: int(snapshot.Service.DesiredCount),
		Running: snapshot.Running, Pending: snapshot.Pending, Old: snapshot.Old, Traffic: snapshot.Traffic,
	}
	counts := []string{fmt.Sprintf("%s %d/%d running", progress.Revision, progress.Running, progress.Desired)}
	if snapshot.Pending > 0 {
		counts = append(counts, fmt.Sprintf("%d starting", snapshot.Pending))
	}
	if snapshot.Old > 0 {
		counts = append(counts, otherTasks(snapshot.Old))
	}
	l.sayChange(plain.Event{Kind: plain.EventTasks, Message: strings.Join(counts, ", "), Progress: progress})
	if snapshot.Traffic != nil {
		l.sayChange(plain.Event{Kind: plain.EventTraffic, Message: fmt.Sprintf("%g%% on %s", *snapshot.Traffic, progress.Revision), Progress: progress})
	}
}

// repeatsPerLine is how many repeats of an event are folded into one line.
const repeatsPerLine = 10

// relay passes on one of the service's events, unless it only echoes our own stop.
func (l *eventLog) relay(event controller.Event) {
	if event.SaysStoppedByUser() && l.stopped.Load() {
		return
	}
	l.mu.Lock()
	if l.repeats == nil {
		l.repeats = map[string]int{}
	}
	l.repeats[event.Gist()]++
	times := l.repeats[event.Gist()]
	l.mu.Unlock()
	switch {
	case event.IsRoutine() || times == 1:
		l.sayChange(plain.Event{Kind: plain.EventService, Message: string(event), Routine: event.IsRoutine()})
	case times%repeatsPerLine == 0:
		l.say(plain.EventService, "%d times so far: %s", times, event)
	}
}

func (l *eventLog) sayChange(event plain.Event) {
	l.mu.Lock()
	if l.lastSaid == nil {
		l.lastSaid = map[plain.EventKind]string{}
	}
	changed := l.lastSaid[event.Kind] != event.Message
	l.lastSaid[event.Kind] = event.Message
	l.mu.Unlock()
	if changed {
		l.emit(event)
	}
}

func otherTasks(n int) string {
	if n == 1 {
		return "1 other task"
	}
	return fmt.Sprintf("%d other tasks", n)
}
