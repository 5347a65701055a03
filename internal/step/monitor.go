package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

const (
	DefaultMonitorTimeout = time.Minute

	// A failure's cause has this many of the last lines. A longer line is left out, since a cut one
	// could show half a secret.
	causeLines       = 3
	longestCauseLine = 500
)

// cannotRunCodes are a shell's for a command that is not executable or not found, and cmd.exe's for the latter.
var cannotRunCodes = []int{126, 127, 9009}

// Monitor is a shell step that is repeated while a release is judged. Zero values are as in deploy.Monitor.
type Monitor struct {
	Step
	Every    time.Duration
	Failures int
}

// RunMonitor runs a monitor once. Only a failure is logged, and its error holds the end of the output.
func (r *Runner) RunMonitor(ctx context.Context, m Monitor, facts Facts) error {
	output := &lastLines{commands: r.Output}
	m.Timeout = cmp.Or(m.Timeout, DefaultMonitorTimeout)
	exit, err := r.runShell(ctx, Monitoring, m.Step, facts, output)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if _, unstarted := errors.AsType[*fs.PathError](err); unstarted || errors.Is(err, exec.ErrNotFound) || (exit.Code != nil && slices.Contains(cannotRunCodes, *exit.Code)) {
		err = fmt.Errorf("%w (%w)", err, monitoring.ErrCannotRun)
	}
	if said := output.String(); said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	r.OnEvent(deploy.Event{Cluster: facts.Cluster, Service: facts.Service, Kind: Monitoring.Event(), Message: m.Label() + " " + err.Error()})
	return err
}

// lastLines keeps the end of a command's output.
type lastLines struct {
	// commands gets the lines that tell GitHub Actions of a secret, so that the rest can be masked.
	commands io.Writer

	mu    sync.Mutex
	lines []string
}

func (l *lastLines) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(string(data)) {
		switch text := strings.TrimSpace(line); {
		case strings.HasPrefix(line, "::add-mask::"):
			_, _ = io.WriteString(l.commands, line)
		case len(text) > longestCauseLine:
			l.add(fmt.Sprintf("(a line of %d bytes)", len(text)))
		case text != "":
			l.add(text)
		}
	}
	return len(data), nil
}

func (l *lastLines) add(line string) {
	l.lines = append(l.lines[max(0, len(l.lines)-causeLines+1):], line)
}

func (l *lastLines) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lines, " | ")
}
