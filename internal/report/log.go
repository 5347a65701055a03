package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

const (
	labelWidth = 14
	// A CI system kills a cancelled job within seconds, and the result is still to be written.
	flushPatience = 2 * time.Second
)

// Options says where a Log is read.
type Options struct {
	// Size, if set, gives the terminal's columns and rows, and turns the live view on.
	Size   func() (width, height int)
	Colour bool
	// GitHub is nil outside GitHub Actions.
	GitHub *GitHub
}

// Log is standard error. It is safe for concurrent use, and only Flush and Close wait for the reader.
type Log struct {
	*Secrets
	opts  Options
	queue *queue

	mu sync.Mutex
	// timed is set once a release is followed. nameWidth is 0 unless it has several services.
	timed     bool
	nameWidth int
	grouped   bool
	lastLine  time.Time
	said      map[string]bool
	view      view
	calls     calls
	// minutes holds the rows of the summary's table of the 5xx rate.
	minutes  [][]string
	warnings []Warning
	firsts   map[deploy.EventKind]time.Time
}

// NewLog returns a log that writes to out. Close it when done.
func NewLog(out io.Writer, opts Options) *Log {
	return &Log{Secrets: &Secrets{}, opts: opts, queue: newQueue(out), said: map[string]bool{}, firsts: map[deploy.EventKind]time.Time{}}
}

// Follow begins the log of a release: lines get the time, and the service if there are several. It may be
// called again when more services turn out to take part.
func (l *Log) Follow(services ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timed, l.lastLine, l.view.began = true, time.Now(), time.Now()
	if l.view.timer == nil {
		l.view.timer = time.AfterFunc(l.untilTick(), l.tick)
	}
	if len(services) > 1 {
		for _, name := range services {
			l.nameWidth = max(l.nameWidth, min(len(name), 32))
		}
	}
}

// Event logs one step of a release's progress.
func (l *Log) Event(event deploy.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Keep(event.Cluster, event.Service)
	if _, seen := l.firsts[event.Kind]; !seen {
		l.firsts[event.Kind] = time.Now()
	}
	l.track(event)
	l.noteAnswers(event)
	l.calls.superseded = true
	label, text := string(event.Kind), event.Message
	switch event.Kind {
	case deploy.EventTarget:
		if event.Service != "" {
			label = event.Cluster + "/" + event.Service
		}
	case deploy.EventStarted, deploy.EventAttached:
		defer l.openGroup()
	case deploy.EventWarning:
		l.remark(warning, event.Service, document.Problem{Message: text})
		return
	case deploy.EventTaskFailed, deploy.EventFailed, deploy.EventPaused:
		l.closeGroup() // what a person needs is never folded away
	case deploy.EventLog:
		l.write(l.quote(event.Service, label, text), true)
		return
	case deploy.EventTasks, deploy.EventTraffic:
		if l.opts.Size != nil && event.Progress != nil && l.timed {
			l.write("", false)
			return
		}
	}
	l.write(l.format(event.Service, label, colourOf(event.Kind), text), false)
}

func colourOf(kind deploy.EventKind) colour {
	switch kind {
	case deploy.EventTarget:
		return bold
	case deploy.EventTaskFailed, deploy.EventFailed:
		return red
	case deploy.EventReverting, deploy.EventPaused, deploy.EventFix:
		return yellow
	case deploy.EventService:
		return dim
	}
	return plain
}

// Line logs text under a short label.
func (l *Log) Line(label, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(l.format("", label, plain, text), false)
}

// Plain logs whole lines with no label.
func (l *Log) Plain(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(l.Clean(text), false)
}

// Note logs something that was decided, once however often it is given.
func (l *Log) Note(text string) { l.once(note, document.Problem{Message: text}) }

// Warn logs what may be a mistake, likewise once.
func (l *Log) Warn(problem document.Problem) { l.once(warning, problem) }

// Error logs what is wrong, likewise once.
func (l *Log) Error(problem document.Problem) { l.once(failure, problem) }

// level is a remark's label, which is also GitHub's word for it.
type level string

const (
	note    level = "note"
	warning level = "warning"
	failure level = "error"
)

func (l *Log) once(level level, problem document.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := string(level) + problem.String(); !l.said[text] {
		l.said[text] = true
		l.remark(level, "", problem)
	}
}

func (l *Log) remark(level level, service string, problem document.Problem) {
	if level == failure {
		l.closeGroup()
	}
	if level == warning {
		l.warnings = append(l.warnings, Warning{problem, service})
	}
	if l.opts.GitHub == nil || level == note {
		tint := yellow
		switch level {
		case note:
			tint = plain
		case failure:
			tint = red
		}
		l.write(l.format(service, string(level), tint, problem.String()), false)
		return
	}
	text := problem.String()
	if service != "" && l.nameWidth > 0 {
		text = service + ": " + text
	}
	l.write(l.opts.GitHub.annotation(level, problem.Position, l.Clean(text)), false)
}

func (l *Log) format(service, label string, tint colour, text string) string {
	style := Style{Colour: l.opts.Colour}
	if l.opts.Size != nil {
		style.Width, _ = l.opts.Size()
	}
	return l.formatFor(style, service, label, tint, text)
}

// quote is format for what a container or a step printed, whose lines stay as they are.
func (l *Log) quote(service, label, text string) string {
	return l.formatFor(Style{Colour: l.opts.Colour}, service, label, plain, stripColour(text))
}

// formatFor lays out a labelled message. Its further lines stand under its first.
func (l *Log) formatFor(style Style, service, label string, tint colour, text string) string {
	var clock, name string
	label = Escape(label)
	width := len(label) + 1
	if l.timed {
		clock, width = time.Now().Format(time.TimeOnly), max(labelWidth, len(label))
		name = " "
	} else if label != "" {
		label += ":"
	}
	if l.nameWidth > 0 {
		name += fmt.Sprintf("%-*s  ", l.nameWidth, Escape(service))
	}
	lead, indent := dim.paint(clock, style.Colour && l.timed)+name, len(clock)+len(name)+width+1
	var out strings.Builder
	for line := range strings.SplitSeq(l.Clean(strings.TrimRight(text, "\n")), "\n") {
		for i, part := range style.Wrap(line, indent) {
			if i > 0 {
				fmt.Fprintf(&out, "%*s%s\n", indent, "", part)
				continue
			}
			fmt.Fprintf(&out, "%s%s%*s %s\n", lead, tint.paint(label, style.Colour), width-len(label), "", part)
			label = ""
		}
	}
	return out.String()
}

// write queues whole lines, above the live view if there is one.
func (l *Log) write(lines string, bulk bool) {
	if lines != "" {
		l.lastLine = time.Now()
	}
	if text := l.view.erase() + lines + l.draw(); text != "" {
		l.queue.add(text, bulk && l.view.drawn == 0)
	}
}

// StepOutput returns the writer for what shell steps print. Each write must be whole lines.
func (l *Log) StepOutput() io.Writer { return stepOutput{l} }

type stepOutput struct{ *Log }

func (l stepOutput) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for line := range strings.Lines(text) {
		// A step may repeat what a container said, so it gives no commands. But to defuse this one
		// would print the secret.
		if secret, ok := strings.CutPrefix(line, addMask); ok && l.opts.GitHub != nil {
			l.Add(strings.TrimSpace(secret))
			l.write(addMask+strings.TrimSuffix(secret, "\n")+"\n", false)
			continue
		}
		l.write(l.quote("", "", "| "+line), true)
	}
	return len(data), nil
}

// Prompt shows text with no end of line, and keeps the live view away until done is called.
func (l *Log) Prompt(text string) (done func()) {
	l.mu.Lock()
	l.view.held++
	l.write(Escape(text), false)
	l.mu.Unlock()
	l.Flush()
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.view.held--
	}
}

// Flush waits until all is written, or the reader is seen to be stuck.
func (l *Log) Flush() { l.queue.flush(flushPatience) }

// Close ends the live view, the heartbeat and any group, and flushes. Lines may still be logged,
// with another Close after them.
func (l *Log) Close() {
	l.mu.Lock()
	l.view.stop()
	l.closeGroup()
	l.write("", false)
	l.mu.Unlock()
	l.Flush()
}
