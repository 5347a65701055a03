package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestPromotionRecordsThePromotedCommit(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{{Name: "unless --commit names another", Then: func(w *simtest.World) {
		withStaging(w)
		w.Run("GIT_COMMIT=staged TAG=2 deploy --env staging").Exits(0)
		w.Run("GIT_COMMIT=checkout " + promotion).Exits(0)
		w.Run("status --env prod").Has("services.0.commit", "staged")
		w.Run(promotion + " --commit named").Exits(0)
		w.Run("status --env prod").Has("services.0.commit", "named")
	}}})
}
