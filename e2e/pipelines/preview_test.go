//go:build unix

package pipelines

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

// fakeGH keeps one pull request's comment in a file, and notes each write. It does not run the filter.
const fakeGH = `#!/bin/sh
case "$*" in
*--paginate*) if [ -f "$GH_DIR/comment" ]; then echo 41; fi ;;
*) echo "$4 $5" >> "$GH_DIR/writes"; cp "${7#body=@}" "$GH_DIR/comment" ;;
esac
`

func TestPreviewWorkflowKeepsOneComment(t *testing.T) {
	t.Parallel()
	shell, github := process.Sandbox(t, "ecsdeploy"), process.NewShell(t)
	gh := github.Write(t, "gh", fakeGH)
	before := shell.Current(t, "web")
	steps := load[struct {
		Jobs map[string]struct{ Steps []step }
	}](t, "examples/github/preview.yml").Jobs["preview"].Steps
	comment := steps[len(steps)-1]

	push := func(code int, input, value string) string {
		context := map[string]string{"runner.temp": t.TempDir(), "github.repository": "shop/web", "github.event.number": "7"}
		with := workflowInputs(t, "preview.yml", context)[0]
		with[input] = value
		startAction(t, shell, with).Wait(t).Expect(t, code)

		env := map[string]string{"GH_DIR": github.Dir, "PATH": filepath.Dir(gh) + ":" + os.Getenv("PATH")}
		for name, value := range comment.Env {
			env[name] = evaluate(value, context)
		}
		github.With(env).Start(t, "bash", "--noprofile", "--norc", "-eo", "pipefail", github.Write(t, "comment.sh", comment.Run)).Wait(t).Expect(t, 0)
		body := process.Read(t, filepath.Join(github.Dir, "comment"))
		process.Equal(t, "begins with the marker", strings.HasPrefix(body, env["MARKER"]+"\n"), true)
		return body
	}

	body := push(0, "set-env", "GREETING=good-morning")
	process.Contains(t, body, "nothing stands in the way")
	process.Contains(t, body, "+GREETING")
	process.Equal(t, "shows the value", strings.Contains(body, "good-morning"), false)
	process.Contains(t, push(1, "alarm", "nonesuch"), "would be refused")
	process.Contains(t, push(2, "timeout", "soon"), "could not plan")

	process.Equal(t, "writes", process.Read(t, filepath.Join(github.Dir, "writes")),
		"POST repos/shop/web/issues/7/comments\n"+strings.Repeat("PATCH repos/shop/web/issues/comments/41\n", 2))
	process.Equal(t, "revision", shell.Current(t, "web").ARN, before.ARN)
}
