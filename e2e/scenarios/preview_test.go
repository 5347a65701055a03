package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const previewed = " --template web.json --image shop/web:2"

func addTags(w *simtest.World, count int) {
	var tags []string
	for i := range count {
		tags = append(tags, fmt.Sprintf(`{"key": "team%d", "value": "shop"}`, i))
	}
	w.Edit(`"family": "web",`, `"family": "web", "tags": [`+strings.Join(tags, ",")+`],`)
}

func TestTheDryRunIsTheWholePicture(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "changes, findings, plan and protection", Then: func(w *simtest.World) {
			w.Cloud.AddRule(sim.ScheduledSpec{Name: "nightly", TaskDefinition: "web:1"})
			w.Config("schedules: [{rule: nightly}]", "verify: [{shell: smoke}]")
			w.Deploy("2", "--dry-run", "--no-rollback", "--output", "text").Exits(0).WritesNothing().Prints("+ containerDefinitions[app].image: shop/web:2",
				"rule nightly: 1 change from web:1", "log group /ecs/web exists", "circuit breaker is off", "register a revision",
				"Protected by:\n  tasks:", "  verify:", "Not protected by:", "revert: --no-rollback")
			w.Deploy("2", "--dry-run", "--output", "json").Exits(0).Has("services.0.findings.0.status", "ok").
				Has("services.0.protections.0.protects", true).Has("schedules.0.changes.0.to", "shop/web:2")
			w.Run("check --output text" + previewed).Exits(0).Prints("Protected by:\n  tasks:")
		}},
		{Name: "nothing protects a release that is not waited for", Then: func(w *simtest.World) {
			w.Deploy("2", "--dry-run", "--no-wait").Exits(0).Has("services.0.protections.0.protects", false).Has("services.0.protections.1", nil)
		}},
		{Name: "one refusal hides no other", Then: func(w *simtest.World) {
			w.Run("hold --reason INC-7").Exits(0)
			w.Cloud.DeleteLogGroup("/ecs/web")
			addTags(w, 50)
			w.Config("schedules: [{rule: nonesuch}]", "before: [{task: {command: [migrate], container: absent}}]")
			refused := w.Run("deploy" + previewed + " --alarm gone").WritesNothing().Code
			for line, code := range map[string]int{"check --output text": 2, "check --output markdown": 2, "deploy --dry-run --output text": refused, "deploy --dry-run --output markdown": refused} {
				w.Run(line+previewed+" --alarm gone").Exits(code).WritesNothing().
					Prints("INC-7", "log group /ecs/web does not exist", "tags", "rule nonesuch", "absent", "gone")
			}
		}},
		{Name: "a template that takes the image back", Then: func(w *simtest.World) {
			w.Deploy("2").Released("2")
			w.File("old.json", `{"family": "web", "networkMode": "awsvpc", "cpu": "256", "memory": "512",
				"containerDefinitions": [{"name": "app", "image": "shop/web:1", "portMappings": [{"containerPort": 8080}]}]}`)
			w.Run("check --template old.json").Exits(1).Prints("would take container app back", "load balancer")
			w.Run("deploy --template old.json").Exits(2).WritesNothing()
			w.Run("diff --template old.json").Exits(0).Prints("shop/web:1")
		}},
		{Name: "what would not be rolled out refuses nothing", Then: func(w *simtest.World) {
			w.Config("skip_unchanged: true")
			w.Deploy("2").Released("2")
			w.Cloud.DeleteLogGroup("/ecs/web")
			w.Run("check --output text" + previewed).Exits(0).Prints("log group /ecs/web does not exist")
			w.Deploy("2").Exits(0)
		}},
		{Name: "a template's warning reaches the JSON", Then: func(w *simtest.World) {
			w.Edit(`"memory": "512"`, `"memory": "513"`)
			for _, line := range []string{"diff", "check", "deploy --dry-run"} {
				w.Holds(w.Run(line+previewed+" --output json").Stdout, `"warnings": [`, "web.json:")
			}
		}},
		{Name: "a review cannot be applied", Then: func(w *simtest.World) {
			deployer := deploy.New(w.Cloud.Config(), deploy.Options{})
			plan := deployer.PlanFor(w.Context(), deploy.ForReview, deploy.Set{Services: []deploy.Request{
				{Target: deploy.Target{Cluster: "shop", Service: "web"}, Revision: w.Register("2")},
			}})
			w.Expect(plan.Refusal == nil && deployer.ApplySet(w.Context(), plan).Outcome == deploy.Invalid, "it was refused, or applied")
		}},
	})
}

func TestMarkdownIsFitForAPullRequest(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "no value, and text stays in code", Then: func(w *simtest.World) {
			w.AddToApp(`"environment": [{"name": "` + "```@team <i" + `", "value": "good-morning"}]`)
			for _, line := range []string{"diff", "deploy --dry-run"} {
				out := w.Run(line + previewed + " --output markdown").Exits(0).WritesNothing().Stdout
				w.Holds(out, "### ecsdeploy ", "````text\n", "+```@team <i", "shop/web:1 -> shop/web:2")
				w.Lacks(out, "good-morning")
			}
		}},
		{Name: "only where it is meant", Then: func(w *simtest.World) {
			for _, line := range []string{"deploy" + previewed, "diff --show-values" + previewed, "status", "rollback --dry-run"} {
				w.Run(line + " --output markdown").Exits(2).WritesNothing()
			}
		}},
	})
}

func TestRegisterAndRunAreNoRollout(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "room and ports do not matter", Given: func(w *simtest.World) {
			withNoRoom(w)
			w.Spec.ServiceConnectPort = "http"
		}, Then: func(w *simtest.World) {
			for _, line := range []string{"register" + previewed, "run" + previewed + " --cluster shop --service web -- echo hi"} {
				e := w.Run(line).Exits(0)
				w.Expect(len(e.CallsTo("GetMetricData"))+len(e.CallsTo("DescribeTargetGroups")) == 0, "%s read the traffic", line)
			}
			w.Deploy("2").Exits(2).WritesNothing()
		}},
		{Name: "what a task needs is a warning", Then: func(w *simtest.World) {
			w.Cloud.DeleteLogGroup("/ecs/web")
			w.Run("register" + previewed).Exits(0).Says("log group")
		}},
	})
}
