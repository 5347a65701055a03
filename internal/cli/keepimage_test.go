package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func wantServing(w *simtest.World, tag string) {
	w.Helper()
	got := simtest.ServingTag(w.Service("web").Truth())
	w.Expect(got == tag, "image %q serves, want %q", got, tag)
}

func TestAfterInitAReleaseThatNamesNoImageKeepsTheOneThatServes(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		w.Cloud.AddService(spec)
		w.Run("init" + onWeb).Exits(0).NeverSays("warning")
		w.Lacks(w.Read("taskdef.json"), `"image"`)
		w.Run("deploy --image shop/web:2").Exits(0)
		w.Run("render").Exits(0).Prints("shop/web:2")
		w.Run("diff --exit-code").Exits(0)
		w.Run("deploy --set-env A=b").Exits(0).Says("keeps the image that serves")
		wantServing(w, "2")
		w.Run("render --service nonesuch").Exits(2).Says("has no image", "pass --image")
		w.Run("iam-policy --service nonesuch").Exits(0)
		w.Expect(len(w.Run("render --image shop/web:3").Exits(0).Calls) == 0, "a render that has its image called AWS")
	})
}

func TestInitLeavesOutOnlyTheAppsImage(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", TaskDefinition: w.Cloud.RegisterJSON(`{"family": "web", "memory": "512", "cpu": "256",
			"networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"], "containerDefinitions": [
			{"name": "proxy", "image": "nginx:1"}, {"name": "app", "image": "shop/web:1", "portMappings": [{"containerPort": 8080}]},
			{"name": "warm", "image": "shop/web:1", "essential": false}]}`)})
		w.Run("init" + onWeb).Exits(0)
		w.Holds(w.Read("taskdef.json"), "nginx:1")
		w.Lacks(w.Read("taskdef.json"), "shop/web")
		w.Run("diff --exit-code").Exits(0)
		w.Run("render --image shop/web:2").Exits(0).Says("container warm had the app's image").
			Has("containerDefinitions.0.image", "nginx:1").Has("containerDefinitions.1.image", "shop/web:2").Has("containerDefinitions.2.image", "shop/web:1")
		w.Run("deploy --image shop/web:2").Exits(0)
		w.Run("render --image shop/web:3").Exits(0).Says("container warm had the app's image")
		w.Run("render --image shop/web:3 --image warm=shop/web:3").Exits(0).NeverSays("warning")
	})
}

func TestATaskStepWithNoImageGetsTheReleasesAndNotTheOneThatServes(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.File("migrate.json", strings.NewReplacer(`"image": "shop/web:${TAG:-2}",`, "", `"family": "web"`, `"family": "migrate"`).Replace(webTemplate))
		w.Config("template: web.json", "before: [{task: {template: migrate.json, command: [migrate]}}]")
		for _, call := range w.Run("deploy"+onWeb).Exits(0).Sends("RegisterTaskDefinition", "migrate").CallsTo("RegisterTaskDefinition") {
			w.Holds(call.Input, "shop/web:2")
		}
	})
}

func TestATemplateThatWouldUndoTheLastImageIsRefused(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		w.Cloud.AddService(spec)
		const deploy = "deploy --template web.json" + onWeb
		w.Run(deploy).Exits(0)
		w.Run(deploy + " --image shop/web:3").Exits(0)
		w.Run(deploy).Exits(2).WritesNothing().Says("back to shop/web:2 from shop/web:3", "--image app=shop/web:2")
		w.Run("diff --template web.json" + onWeb).Exits(0).Prints("shop/web:2")
		w.Run(deploy + " --var TAG=4 --dry-run").Exits(0)

		w.Run("deploy --base current --set-env A=b" + onWeb).Exits(0)
		w.Run(deploy + " --dry-run").Exits(2)
		w.Run(deploy + " --image app=shop/web:2").Exits(0)
		wantServing(w, "2")

		// From here on the template chooses the image, and may go back.
		w.Run(deploy + " --var TAG=4").Exits(0).NeverSays("warning")
		w.Run(deploy).Exits(0).NeverSays("warning")
		wantServing(w, "2")
	})
}

func TestATemplatesImageThatIsOlderThanTheRecordsIsRefused(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		const deploy = "deploy --template web.json" + onWeb
		w.Run(deploy + " --image shop/web:3").Exits(0)
		w.Run(deploy + " --dry-run").Exits(0) // the whole history shows that shop/web:2 never ran
		time.Sleep(100 * 24 * time.Hour)
		w.Run(deploy + " --dry-run").Exits(2)
		w.Run(deploy + " --dry-run --var TAG=4").Exits(0)
	})
}

func TestOnlyTheImageFlagBeatsImageFrom(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Cloud.AddCluster("live")
		w.Cloud.AddService(sim.ServiceSpec{Cluster: "live", Name: "web"})
		w.Config(simtest.Services("web, image: 'shop/web:${TAG}'"), "environments: {staging: {cluster: shop}, prod: {cluster: live, image_from: staging}}")
		w.Run("TAG=2 deploy --env staging").Exits(0)
		w.Run("TAG=unstaged render --env prod").Exits(0).Prints("shop/web:2@").NeverSays("unstaged")
		w.Run("render --env prod --image shop/web:hotfix").Exits(0).Prints("shop/web:hotfix")
		w.Run("ECSDEPLOY_IMAGE=shop/web:hotfix render --env prod").Exits(0).Prints("shop/web:hotfix")
	})
}
