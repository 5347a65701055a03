package step

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	// interruptGrace is how long an interrupted step may take to end. A revert waits behind it,
	// and must be under way within two seconds of a signal.
	interruptGrace = 750 * time.Millisecond
	// timeoutGrace is how long a command that timed out has to clean up, before it is killed.
	timeoutGrace = 5 * time.Second
	// outputGrace bounds the wait for output, which a child left in the background may hold open.
	outputGrace = 250 * time.Millisecond

	longestLine = 1 << 20
)

// ShellFunc runs a command and gives its exit code, or an error if it did not end by itself.
type ShellFunc func(ctx context.Context, command Command, output io.Writer) (int, error)

// RunShell runs a command in the system's shell, with no standard input. When ctx ends, so do the
// command and its children. Output gets whole lines, so that commands side by side do not mix.
func RunShell(ctx context.Context, command Command, output io.Writer) (int, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	// Given any other writer, exec waits for it, and a stuck one would hold up a revert.
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		relayLines(output, reader)
	}()
	defer func() {
		await(relayed, outputGrace)
		reader.Close()
		await(relayed, outputGrace)
	}()

	cmd := shellCommand(command.Script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = command.Dir, command.Env, writer, writer
	tree, err := startTree(cmd)
	writer.Close()
	if err != nil {
		return 0, fmt.Errorf("the shell did not start: %w", err)
	}
	defer tree.release()

	exited := make(chan struct{})
	var waitErr error
	go func() {
		defer close(exited)
		waitErr = cmd.Wait()
	}()
	select {
	case <-exited:
		if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			return 0, waitErr
		}
		return cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		grace := interruptGrace
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			grace = timeoutGrace
		}
		// The shell may go at once, while a child that still holds the output cleans up.
		tree.end(func() { await(relayed, grace) })
		await(exited, outputGrace)
		return 0, ctx.Err()
	}
}

// relayLines drops write errors: a closed standard error must not fail a step.
func relayLines(to io.Writer, from io.Reader) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, longestLine)
	lines.Split(new(lineSplitter).split)
	for lines.Scan() {
		_, _ = to.Write(lines.Bytes())
	}
}

// lineSplitter never cuts a line, since a part of a secret would not be masked. It leaves out one that is too long.
type lineSplitter struct{ skipping bool }

// split gives a line with its end.
func (s *lineSplitter) split(data []byte, last bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 && len(data) >= longestLine {
		end = bytes.LastIndexByte(data, '\r') + 1 // a progress bar ends its lines so
	}
	switch {
	case end == 0 && len(data) >= longestLine:
		s.skipping = true
		return len(data), nil, nil
	case end == 0 && (!last || (len(data) == 0 && !s.skipping)):
		return 0, nil, nil
	case s.skipping:
		s.skipping = false
		return cmp.Or(end, len(data)), fmt.Appendf(nil, "(a line of over %d MiB is left out)\n", longestLine>>20), nil
	case end == 0:
		return len(data), append(data, '\n'), nil
	}
	return end, data[:end], nil
}

func await(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
