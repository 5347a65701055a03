// Command ecsdeploy releases a task definition to Amazon ECS, and puts the previous one back if it fails.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"golang.org/x/term"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
)

// version is set by the linker in a release build.
var version string

func main() {
	// A panic would otherwise exit with 2, which promises that the service is untouched.
	debug.SetTraceback("crash")
	ctx, abandon := watchSignals()
	os.Exit(cli.Run(ctx, cli.Env{
		Args: os.Args[1:], Environ: os.Environ(), Version: buildVersion(), Abandon: abandon,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Terminal: cli.Terminal{
			Stdin: term.IsTerminal(int(os.Stdin.Fd())), Stdout: takesEscapes(os.Stdout), Stderr: takesEscapes(os.Stderr),
			Width: outputWidth(), Size: terminalSize,
		},
	}))
}

// watchSignals ends the context at the first signal and closes the channel at the second. No
// signal kills the process, since that could cut off the call that starts a revert.
func watchSignals() (context.Context, <-chan struct{}) {
	// With a handler, a closed pipe is only a failed write. signal.Ignore would pass on to steps.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	abandon := make(chan struct{})
	go func() {
		<-signals
		interrupt()
		<-signals
		close(abandon)
	}()
	return ctx, abandon
}

// outputWidth is 0 unless standard output is a terminal.
func outputWidth() int {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func terminalSize() (width, height int) {
	width, height, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || width == 0 {
		return 80, 24
	}
	return width, height
}

// buildVersion falls back on what the go command recorded: the module's version, or the commit.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
