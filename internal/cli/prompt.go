package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
)

// confirm asks a person for a yes. With no terminal there is no one to ask, and it is a no.
func (in *invocation) confirm(ctx context.Context, question string) bool {
	answer, _ := ask(ctx, in, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func ask(ctx context.Context, in *invocation, prompt string) (string, error) {
	if !in.env.Terminal.Stdin {
		return "", errors.New("standard input is not a terminal")
	}
	in.prompting <- struct{}{}
	defer func() { <-in.prompting }()
	defer in.log.Prompt(prompt)()
	line, _ := bufio.NewReader(interruptible{ctx.Done(), in.env.Stdin}).ReadString('\n')
	return strings.TrimSpace(line), ctx.Err()
}

// interruptible stops waiting for a read at a signal, which would otherwise go unanswered.
type interruptible struct {
	interrupted <-chan struct{}
	reader      io.Reader
}

func (r interruptible) Read(into []byte) (int, error) {
	var size int
	var err error
	buffer, done := make([]byte, len(into)), make(chan struct{}) // the read may outlive this call
	go func() {
		defer close(done)
		size, err = r.reader.Read(buffer)
	}()
	select {
	case <-done:
		return copy(into, buffer[:size]), err
	case <-r.interrupted:
		return 0, errors.New("interrupted")
	}
}
