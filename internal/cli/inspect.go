package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// This file holds what the commands that only look have in common.

func (in *invocation) inspector(ctx context.Context) (*inspect.Inspector, error) {
	cfg, err := in.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	in.inspects.once.Do(func() { in.inspects.inspector = inspect.New(cfg, commandFlags(in)) })
	return in.inspects.inspector, nil
}

func (in *invocation) definition(ctx context.Context, s config.ServiceSettings) (def *taskdef.Input, app string, err error) {
	if s.Revision == "" {
		rendered, err := in.render(ctx, s, nil)
		if err != nil {
			return nil, "", err
		}
		return rendered.Input, rendered.Container, nil
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return nil, "", err
	}
	found, err := inspector.Revision(ctx, s.Revision)
	switch {
	case revision.IsUnknown(err):
		return nil, "", revision.Missing(s.Revision)
	case err != nil:
		return nil, "", err
	}
	return found.Definition, s.Container, nil
}

type answer interface{ About() inspect.Answer }

// writeEach writes the answers that could be had, with a line between them.
func writeEach[A answer](w io.Writer, answers []A, text func(io.Writer, A)) {
	gap := ""
	for _, a := range answers {
		if a.About().Error == "" {
			fmt.Fprint(w, gap)
			text(w, a)
			gap = "\n"
		}
	}
}

// logAnswers logs the answers' warnings and errors, and gives an exit code if there is an error.
func logAnswers[A answer](in *invocation, answers []A) (failure error) {
	for _, a := range answers {
		about, prefix := a.About(), ""
		if len(answers) > 1 {
			prefix = about.Service + ": "
		}
		for _, warning := range about.Warnings {
			if slices.ContainsFunc(answers, func(other A) bool { return !slices.Contains(other.About().Warnings, warning) }) {
				warning = prefix + warning // one that holds for all is logged once
			}
			in.warn(warning)
		}
		if about.Error != "" {
			in.log.Error(document.Problem{Message: prefix + about.Error})
			failure = exitCode(exitNotStarted)
		}
	}
	return failure
}

func (in *invocation) warn(message string) { in.log.Warn(document.Problem{Message: message}) }

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return store.Timestamp(t)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
