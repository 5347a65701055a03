package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// withStaging adds an environment prod beside the world's own service, which becomes staging.
func withStaging(w *simtest.World, more ...string) (prod *sim.Service) {
	w.Defaults = nil
	w.Cloud.AddCluster("live")
	prod = w.Cloud.AddService(sim.ServiceSpec{Cluster: "live", Name: "www"})
	w.Config(append(more, "base: current", "image: shop/web:${TAG}", "output: json",
		"environments: {staging: {cluster: shop, service: web}, prod: {cluster: live, service: www}}")...)
	return prod
}

const promotion = "deploy --env prod --image-from staging"

func TestImageFrom(t *testing.T) {
	simtest.Play(t, simtest.EveryController, []simtest.Scenario{
		{Name: "takes the digest that ran, though its tag has moved", Then: func(w *simtest.World) {
			withStaging(w)
			proved := w.Cloud.PushImage("shop/web:2", sim.Healthy)
			w.Run("TAG=2 deploy --env staging").Exits(0)
			w.Cloud.PushImage("shop/web:2", sim.Crash)
			w.Run(promotion).Exits(0).Sends("RegisterTaskDefinition", `"shop/web:2@`+proved+`"`).Says("shop/web in staging serves web:2")
		}},
		{Name: "works within the printed policy", Then: func(w *simtest.World) {
			withStaging(w)
			w.Run("TAG=2 deploy --env staging").Exits(0)
			w.Must(w.Cloud.Enforce(w.Run("iam-policy --env prod --image-from staging").Exits(0).Stdout))
			w.Run(promotion).Exits(0).NeverSays("warning")
			w.Run("TAG=3 deploy --env staging").Exits(1)
		}},
		{Name: "refuses a source in mid-release, and one whose release failed", Then: func(w *simtest.World) {
			withStaging(w)
			staging := w.Start("TAG=2-crash deploy --env staging")
			w.Await(simtest.Launching)
			w.Run(promotion).Exits(1).Says("is in flight").NeverSays("registered")
			staging.Wait().Exits(3)
			w.Settle()
			w.Run(promotion).Exits(1).WritesNothing().Says("web:2 was reverted to web:1", "--image shop/web:1@sha256:")
		}},
	})
}

func TestImageFromAndTheConfig(t *testing.T) {
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "refuses a source that is still being watched", Then: func(w *simtest.World) {
			withStaging(w)
			staging := w.Start("TAG=2 deploy --env staging --watch 20m").After(10 * time.Minute)
			w.Run(promotion).Exits(1).Says("has yet to pass")
			staging.Wait().Exits(0)
			w.Run("render --env prod --image-from staging").Exits(0).Prints("shop/web:2@sha256:")
			w.Run("rollback --env staging").Exits(0)
			w.Run("render --env prod --image-from staging").Exits(0).Prints("shop/web:1@sha256:").Says("web:2 was rolled back")
		}},
		{Name: "leaves sidecars to the template, unless image names them", Then: func(w *simtest.World) {
			withStaging(w)
			const template = `{"family": "FAMILY", "networkMode": "awsvpc", "cpu": "256", "memory": "512", "containerDefinitions": [
				{"name": "app", "portMappings": [{"containerPort": 8080}]}, {"name": "proxy", "image": "PROXY", "essential": false}]}`
			w.File("staging.json", strings.NewReplacer("FAMILY", "web", "PROXY", "proxy:next").Replace(template))
			w.File("prod.json", strings.NewReplacer("FAMILY", "www", "PROXY", "proxy:old").Replace(template))
			const environments = "environments: {staging: {cluster: shop, service: web, template: staging.json}, prod: {cluster: live, service: www, template: prod.json, image_from: staging}}"
			w.Config(environments)
			w.Run("deploy --env staging --image shop/web:2").Exits(0)
			w.Run("render --env prod").Exits(0).Prints("shop/web:2@sha256:", `"proxy:old"`)
			w.Run("render --env prod --image shop/web:hotfix").Exits(0).Prints(`"shop/web:hotfix"`)
			w.Config(environments, `image: ["shop/web:${TAG}", "proxy=proxy:${TAG}"]`)
			w.Run("render --env prod").Exits(0).Prints("shop/web:2@sha256:", "proxy:next@sha256:")
		}},
		{Name: "reads with the source's own role and account", Then: func(w *simtest.World) {
			withStaging(w)
			config := func(account string) {
				w.Config("base: current", "environments:", "  prod: {cluster: live, service: www}",
					"  staging: {cluster: shop, service: web, account: '"+account+"', assume_role: 'arn:aws:iam::123456789012:role/reader'}")
			}
			config(sim.DefaultAccount)
			w.Run("diff --env prod --image-from staging").Exits(0).Sends("AssumeRole", "reader")
			config("210987654321")
			w.Run(promotion).Exits(1).WritesNothing().Says("allows only 210987654321")
		}},
		{Name: "pairs services by their place", Fleet: []string{"api", "worker"}, Then: func(w *simtest.World) {
			w.Defaults = nil
			w.Cloud.AddCluster("live")
			for _, name := range []string{"front", "back"} {
				w.Cloud.AddService(sim.ServiceSpec{Cluster: "live", Name: name})
			}
			config := func(prod string) {
				w.File("ecsdeploy.yaml", "base: current\nenvironments:\n  staging: {cluster: shop, services: [{name: api}, {name: worker}]}\n  prod: {cluster: live, "+prod+"}\n")
			}
			for _, prod := range []string{"services: [{name: front}, {name: back}]", "service: [front, back]"} {
				config(prod)
				e := w.Run("render --env prod --service back --image-from staging").Exits(0).Prints("shop/worker:1@sha256:")
				w.Expect(!slices.ContainsFunc(e.Calls, func(c sim.Call) bool { return strings.Contains(c.Input, `"api"`) }), "api was read, though front is not selected")
			}
			config("service: front")
			w.Run(promotion).Exits(2).Says("staging has api, worker and this environment has front")
			config("service: [worker, api]")
			w.Run(promotion).Exits(2).Says("would give worker the images of api")
		}},
		{Name: "refuses what makes no sense", Then: func(w *simtest.World) {
			withStaging(w)
			w.Run("deploy --env prod --image-from stage").Exits(2).Says(`not "stage"; it has staging`)
			w.Run("deploy --env prod --image-from prod").Exits(2).Says("wants another environment")
			w.Run(promotion + " --image shop/web:9").Exits(2).Says("excludes --image")
			w.Run(promotion + " --revision www:1").Exits(2).Says("excludes --image-from")
			w.Run(promotion + " --cluster shop --service web").Exits(2).Says("the very service")
		}},
	})
}
