// Package cli is the command line: flags, config and wiring, with a file for each command. It takes
// all its surroundings from Env, so that many runs can share one process.
package cli

import (
	"context"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// Env is all that a run knows of its surroundings. Any field may be left out.
type Env struct {
	// Args follows the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Terminal       Terminal
	// Environ holds NAME=value, as os.Environ gives it.
	Environ []string
	// Dir is the working directory, or "" for the process's own.
	Dir     string
	Version string
	// Abandon is closed at the second signal. The first ends Run's context.
	Abandon <-chan struct{}
	// AWS, if set, stands in for the SDK's usual chain, which reads the process's own environment.
	AWS *aws.Config
	// Shell, if set, runs shell steps in place of the system's shell.
	Shell step.ShellFunc
}

// Terminal says which streams a person is at.
type Terminal struct {
	Stdin, Stdout, Stderr bool
	// Width is standard output's columns. Without it nothing there is wrapped or left out.
	Width int
	// Size gives standard error's columns and rows. Without it there is no live view.
	Size func() (width, height int)
}

// LookupEnv is os.LookupEnv for Environ.
func (e *Env) LookupEnv(name string) (string, bool) {
	for _, entry := range slices.Backward(e.Environ) {
		if key, value, _ := strings.Cut(entry, "="); sameVariable(key, name) {
			return value, true
		}
	}
	return "", false
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// Getenv is os.Getenv for Environ.
func (e *Env) Getenv(name string) string {
	value, _ := e.LookupEnv(name)
	return value
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, env Env) int {
	if env.Stdin == nil {
		env.Stdin = strings.NewReader("")
	}
	if env.Stdout == nil {
		env.Stdout = io.Discard
	}
	if env.Stderr == nil {
		env.Stderr = io.Discard
	}
	in := newInvocation(ctx, env)
	defer in.log.Close()
	return in.exit(in.dispatch(ctx))
}
