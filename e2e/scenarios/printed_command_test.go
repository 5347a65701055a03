package scenarios

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestAPrintedCommandMeansWhatItsRunMeant(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "an ARN of another account selects no entry of a config", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.Run("deploy").Exits(0)
			for _, line := range []string{"rollback --whole-release --hold", "abort --hold", "hold --reason x", "unhold", "restart", "promote"} {
				e := w.Run(line + " --service arn:aws:ecs:us-east-1:999999999999:service/shop/api").Exits(1)
				w.Expect(len(e.Writes())+len(e.CallsTo("PutParameter")) == 0, "%s wrote", line)
			}
			w.Run("rollback --service arn:aws:ecs:us-east-1:123456789012:service/shop/api").Exits(0).Serve("api=1")
		}},
		{Name: "it keeps a variable that has a default", On: simtest.On(simtest.CodeDeploy), Given: simtest.Pausing, Fleet: []string{"api"}, Then: func(w *simtest.World) {
			own := w.Cloud.AddRule(sim.ScheduledSpec{Name: "prod-report", TaskDefinition: "api:1"})
			other := w.Cloud.AddRule(sim.ScheduledSpec{Name: "staging-report", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "staging"})})
			w.Config("schedules:\n  - rule: ${STAGE:-staging}-report")
			paused := w.Run("deploy --var STAGE=prod --var api=2 --pause").Of("api")
			w.Lacks(paused.Service().Command, "api=2")
			paused.FollowAdvice().Exits(0)
			w.Expect(own.Truth().Updates == 1 && other.Truth().Updates == 0, "prod's rule runs %s, and staging's %s", own.Truth().Runs, other.Truth().Runs)
		}},
	})
}
