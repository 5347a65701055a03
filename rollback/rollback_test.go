package rollback_test

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/rollback"
)

func TestChooseOnlyReadsUntilItIsApplied(t *testing.T) {
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		deployer, request := deploy.New(w.Cloud.Config(), deploy.Options{}), rollback.Request{Target: deploy.Target{Cluster: "shop", Service: "web"}}
		choice, err := rollback.Choose(w.Context(), deployer, request)
		w.Expect(err != nil && choice.Revision == "", "with one release, it chose %q", choice.Revision)
		w.Expect(choice.Apply(w.Context()).Outcome == deploy.NotStarted, "a refused choice was applied")

		w.Release("2")
		choice, err = rollback.Choose(w.Context(), deployer, request)
		w.Must(err)
		w.Expect(choice.Revision == w.Cloud.ARN("web:1") && choice.Leaves == w.Cloud.ARN("web:2"), "it goes from %s to %s", choice.Leaves, choice.Revision)
		w.Expect(simtest.ServingTag(w.Web.Truth()) == "2", "choosing has changed the service")
		w.Expect(choice.Apply(w.Context()).Outcome == deploy.Released, "the choice was not applied")
		w.EndsUpOn("1")

		request.Service = "missing"
		_, err = rollback.Choose(w.Context(), deployer, request)
		w.Expect(err != nil, "a service that does not exist has a way back")
		request.Service = ""
		w.Expect(!rollback.Run(w.Context(), deployer, request).Outcome.OK(), "a request with no service passed")
	})
}
