package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestASecretThatOnlyTheTaskDefinitionHoldsIsMasked(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		const inCrashLog = "connection refused"
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.AddToApp(`"environment": {"DB_PASSWORD": "` + inCrashLog + `"}`)
		w.Deploy("2-crash", "--no-rollback").NeedsAttention().Says("the database: ***").NeverSays(inCrashLog)
		w.Run("status").Prints("the database: ***").NeverSays(inCrashLog)
	})
}
