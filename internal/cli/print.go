package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/config"
)

// wantsJSON answers even when the command line or the config could not be read to its end.
func (in *invocation) wantsJSON() bool {
	if in.config != nil {
		return in.config.Output == "json"
	}
	output := typed(in, outputFlag)
	if output == "" && in.command != nil && !in.command.standalone {
		output = salvagedOutput(in)
	}
	return output == "json"
}

// salvagedOutput gives the output of a config that failed to load, or that bad usage kept from being loaded.
func salvagedOutput(in *invocation) string {
	err := in.configErr
	if err == nil {
		var loaded *config.Config
		if loaded, err = config.Load(config.Options{
			Dir: in.env.Dir, File: typed(in, configFlag), Environment: typed(in, envFlag), Vars: in.pairs(varFlag), LookupEnv: in.env.LookupEnv,
		}); err == nil {
			return loaded.Output
		}
	}
	if bad, ok := errors.AsType[*config.Error](err); ok {
		return bad.Output
	}
	return ""
}

// typed finds a flag's value without the parser, which stops at the first mistake.
func typed(in *invocation, f *flag) string {
	var found string
	for i, arg := range in.env.Args {
		name, value, joined := strings.Cut(arg, "=")
		if name != "--"+f.name && name != "-"+f.name {
			continue
		}
		if found = value; !joined && i+1 < len(in.env.Args) {
			found = in.env.Args[i+1]
		}
	}
	return cmp.Or(found, in.env.Getenv(f.variable()))
}

// print writes a result: value as JSON, or else what text writes. Both are masked and escaped,
// and text is wrapped to the terminal.
func (in *invocation) print(value any, text func(io.Writer)) error {
	if in.wantsJSON() {
		return in.printJSON(value)
	}
	in.log.KeepNames(value)
	var out strings.Builder
	text(&out)
	return in.write(in.env.style().Fit(in.log.Clean(out.String())))
}

func (in *invocation) printJSON(value any) error {
	data, err := in.log.JSON(value)
	if err != nil {
		return err
	}
	return in.write(string(data))
}

// write puts text that is already safe on standard output, after all that was logged before it.
func (in *invocation) write(text string) error {
	in.log.Flush()
	written := make(chan error, 1)
	go func() {
		_, err := io.WriteString(in.env.Stdout, text)
		written <- err
	}()
	// A reader may take its time, but after a signal a stuck one must not keep us from exiting.
	var tooLate <-chan time.Time
	for interrupted := in.interrupted; ; {
		select {
		case err := <-written:
			if err != nil {
				return fmt.Errorf("writing the result: %w", err)
			}
			return nil
		case <-interrupted:
			interrupted, tooLate = nil, time.After(time.Second)
		case <-tooLate:
			return errors.New("writing the result: standard output is not being read")
		}
	}
}
