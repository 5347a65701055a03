package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/render"
)

const (
	exitOK             = 0
	exitNotStarted     = 1
	exitInvalid        = 2
	exitReverted       = 3
	exitNeedsAttention = 4
	exitSuperseded     = 5
	exitDiffers        = 6
)

// exitCode is the error of a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func isInvalid(err error) bool {
	_, badConfig := errors.AsType[*config.Error](err)
	_, badTemplate := errors.AsType[*render.Error](err)
	return badConfig || badTemplate || errors.Is(err, deploy.ErrInvalid)
}

// exit reports what a command returned, and gives the exit code.
func (in *invocation) exit(err error) int {
	if code, said := errors.AsType[exitCode](err); said || err == nil {
		return int(code)
	}
	if in.command != nil && in.command.verb != "" {
		return int(in.finish(refusal(in, err)))
	}
	in.logError(err)
	code := exitNotStarted
	if isInvalid(err) {
		code = exitInvalid
	}
	if in.command == nil {
		return code
	}
	return cmp.Or(in.command.failure, code)
}

func (in *invocation) logError(err error) {
	for _, problem := range problemsOf(err) {
		in.log.Error(problem)
	}
}

// problemsOf takes an error apart, so that each part keeps its file and line.
func problemsOf(err error) document.Problems {
	var problems document.Problems
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			problems = append(problems, problemsOf(part)...)
		}
	} else if bad, ok := errors.AsType[*config.Error](err); ok {
		problems = bad.Problems
	} else if bad, ok := errors.AsType[*render.Error](err); ok {
		for _, problem := range bad.Problems {
			problems = append(problems, placed(problem))
		}
	} else if errors.Is(err, context.Canceled) {
		problems.Add(document.Position{}, "interrupted")
	} else {
		problems.Add(document.Position{}, "%s", awsapi.Explain(err))
	}
	return problems
}

func placed(p render.Problem) document.Problem {
	return document.Problem{Position: document.Position{File: p.File, Line: p.Line, Column: p.Column}, Message: p.Message}
}
