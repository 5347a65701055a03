//go:build unix

package fleets

import (
	"os"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// This runs on real time, since a child process stops the virtual clock.
func TestRealShell(t *testing.T) {
	t.Parallel()
	w := setUp(simtest.New(t, sim.Options{}))
	w.Env.Shell, w.Env.Environ = nil, []string{"PATH=" + os.Getenv("PATH"), "GIT_COMMIT=$(echo spliced)"}
	w.Add(rolling, "web")
	config(w, web, `before: [{shell: 'ls web.*; echo "got $ECSDEPLOY_RELEASE_COMMIT"'}, {shell: sleep 900 | cat, timeout: 1s}]`)
	end := w.Run("deploy").Exits(1)
	w.Holds(end.Stderr, "web.json\n", "got $(echo spliced)\n")
	w.Holds(end.Result().Reason, "timed out after 1s")
	w.Untouched("web")
}
