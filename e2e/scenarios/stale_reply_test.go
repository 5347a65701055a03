package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestARestartFollowsTheNewDeploymentWhateverTheReplyShows(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "a reply from before the write", Given: func(w *simtest.World) { w.Spec.StaleReplies = true }, Then: func(w *simtest.World) {
			ended := w.Run("restart").Exits(0).WritesOnly("UpdateService")
			started := ended.Deployment()
			w.Expect(ended.Service().DeploymentID == started.ID && !started.ServingAt.IsZero(), "it followed %s, and started %+v", ended.Service().DeploymentID, started)
		}},
	})
}
