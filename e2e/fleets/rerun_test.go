package fleets

import (
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestSetThatNeverPassed(t *testing.T) {
	pair := func(w *simtest.World, verify string) {
		config(w, simtest.Services("api", "worker"), "verify: [{shell: "+verify+"}]")
	}
	scene(t, "killed in its verify steps is verified by the re-run", func(w *simtest.World) {
		w.Add(rolling, "api", "worker")
		pair(w, "hang")
		w.Start("deploy --skip-unchanged").After(3 * time.Minute).Kill().Wait()
		serve(w, "api=2 worker=2")
		pair(w, "fail")
		w.Run("deploy --skip-unchanged").Exits(3).Outcomes("api=reverted worker=reverted")
		serve(w, "api=1 worker=1")
	})
	scene(t, "killed in its watch goes back as a whole", func(w *simtest.World) {
		w.Add(rolling, "api", "worker")
		config(w, simtest.Services("api", "worker"))
		w.Start("deploy --watch 3m --var api=crash-late").After(95 * time.Second).Kill().Wait()
		w.Run("deploy --watch 3m --var api=crash-late").Exits(3)
		serve(w, "api=1 worker=1")
	})
	scene(t, "left in place is neither unchanged nor a place to roll back to", func(w *simtest.World) {
		w.Add(rolling, "api", "worker")
		pair(w, "fail")
		w.Run("deploy --no-rollback").Exits(4)
		w.Run("deploy --no-rollback --skip-unchanged").Exits(4)
		pair(w, "pass")
		w.Run("deploy --var api=3 --var worker=3").Exits(0)
		w.Run("deploy --var api=3 --var worker=3 --skip-unchanged").Exits(0).Outcomes("api=unchanged worker=unchanged")
		w.Run("rollback").Exits(0)
		serve(w, "api=1 worker=1")
	})
}
