package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// loose spells every default and unit otherwise than AWS gives it back.
const loose = `
family: web
networkMode: awsvpc
requiresCompatibilities: [FARGATE]
cpu: 0.25 vCPU
memory: 1 GB
executionRoleArn: web-execution
volumes: [{name: scratch}]
tags: {team: shop}
containerDefinitions:
  - name: proxy
    image: envoy:1
    essential: false
  - name: app
    image: shop/web:2
    portMappings: [{containerPort: 9090}, {containerPort: 8080}]
    healthCheck: {command: [CMD, /health]}
    environment: {Z: "1", EMPTY: "", A: "${A:-a}"}
`

func TestDiffShowsNoChangeAfterADeploy(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		w.Cloud.AddService(spec)
		w.Cloud.PutParameter("/shop/web/host", "db")
		w.Cloud.PutSecret("/shop/web/password", "hunter22")
		w.File("web.yaml", loose)
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: web\ntemplate: web.yaml\nssm: {paths: [/shop/web]}\n")
		w.Lacks(w.Run("diff --exit-code").Exits(6).OnlyReads().Stdout, "hunter22")
		w.Run("deploy").Exits(0)
		if out := w.Run("diff --exit-code").Exits(0).OnlyReads().Stdout; out != "shop/web: no change from web:2, which serves\n" {
			w.Error(out)
		}
		w.Run("diff --exit-code --base current").Exits(0).OnlyReads()
		w.Run("diff --exit-code --revision web:2").Exits(0).OnlyReads()
		w.Holds(w.Run("diff --revision web:9").Exits(1).OnlyReads().Stderr, "there is no revision web:9")

		w.Cloud.DeleteParameter("/shop/web/host")
		const want = "shop/web: 3 changes from web:2, which serves\n" +
			"- containerDefinitions[app].environment[A]: a\n+ containerDefinitions[app].environment[A]: b\n" +
			"- containerDefinitions[app].environment[host]: db\n" +
			"- containerDefinitions[app].image: shop/web:2\n+ containerDefinitions[app].image: shop/web:3\n"
		if out := w.Run("diff --var A=b --image shop/web:3").Exits(0).OnlyReads().Stdout; out != want {
			w.Error(out)
		}
		w.Run("diff --exit-code --output json").Exits(6).OnlyReads().
			Has("changed", true).Has("services.0.serving", w.Cloud.ARN("web:2")).
			Has("services.0.changes.0.kind", "removed").Has("services.0.changes.1", nil)
	})
}

func TestDiffComparesWithWhatServesAndNotWithWhatIsInFlight(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		rival(w, w.Cloud.AddService(spec), "shop/web:slow")
		time.Sleep(time.Minute)
		w.Holds(w.Run("diff --exit-code --revision web:1"+onWeb).Exits(0).OnlyReads().Stderr, "of web:2 is in flight")
	})
}

func TestDiffHidesASensitiveValueAndTheOneItReplaces(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", TaskDefinition: w.Cloud.Register(sim.Definition{Family: "web", Env: map[string]string{"A": "old-password"}})})
		w.File("web.yaml", strings.Replace(loose, "${A:-a}", "${sensitive:A}", 1))
		w.File("outputs.json", `{"A": {"sensitive": true, "type": "string", "value": "new-password"}}`)
		for _, output := range []string{"text", "json"} {
			out := w.Run("diff --template web.yaml --var-file outputs.json --output " + output + onWeb).Exits(0).OnlyReads()
			w.Holds(out.Stdout, "environment[A]", "***")
			w.Lacks(out.Stdout+out.Stderr, "-password")
		}
	})
}

func TestASensitiveValueIsHiddenWhenNothingIsRendered(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.Register(sim.Definition{Family: "web", Env: map[string]string{"A": "new-password"}})
		w.File("outputs.json", `{"A": {"sensitive": true, "type": "string", "value": "new-password"}}`)
		for _, config := range []string{"service: web\nvar_file: [gone.env, outputs.json]", "services: [{name: web, var_file: outputs.json}]"} {
			w.File("ecsdeploy.yaml", "cluster: shop\n"+config)
			for _, line := range []string{"diff --revision web:2", "deploy --dry-run --revision web:2"} {
				w.Holds(w.Run(line).Exits(0).OnlyReads().Stdout, "environment[A]: ***\n")
			}
		}
		w.Cloud.Service("shop", "web").Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "shop/web:new-password"}))
		w.Holds(w.Run("status").Exits(0).OnlyReads().Stdout, "shop/web:new-password") // an image stays whole
	})
}

func TestMarkdownIsOnlyAFlag(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Holds(w.Run("ECSDEPLOY_OUTPUT=markdown diff --base current"+onWeb).Exits(2).Stderr, "only as a flag")
		w.File("ecsdeploy.yaml", "output: markdown")
		w.Holds(w.Run("diff --base current"+onWeb).Exits(2).Stderr, "ecsdeploy.yaml:1")
	})
}

func TestDiffOfSeveralServices(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.AddService(sim.ServiceSpec{Name: "api"})
		w.File("ecsdeploy.yaml", "cluster: shop\nservices: [{name: web, base: current}, {name: api, base: current, image: 'shop/api:2'}]\n")
		w.Holds(w.Run("diff --exit-code").Exits(6).OnlyReads().Stdout, "shop/web: no change", "shop/api: 1 change")
		w.Run("diff --exit-code --service web").Exits(0).OnlyReads()

		w.Cloud.Service("shop", "web").Delete()
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: [web, api]\ntemplate: web.json\n")
		w.Holds(w.Run("diff --exit-code").Exits(1).OnlyReads().Stdout, "shop/api:") // an error outranks a difference

		w.File("ecsdeploy.yaml", "cluster: shop\nservices: [{name: web, template: a.json}, {name: api, template: b.json}]\n")
		w.Holds(w.Run("diff").Exits(2).OnlyReads().Stderr, "a.json", "b.json")
	})
}
