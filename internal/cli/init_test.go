package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// awkward holds text that a template would read as a placeholder, or YAML as another type.
const awkward = `{"family": "web", "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"], "cpu": "256", "memory": "512",
	"executionRoleArn": "web-execution", "volumes": [{"name": "scratch"}], "tags": [{"key": "team", "value": "shop"}],
	"containerDefinitions": [
		{"name": "on", "image": "shop/web:1", "portMappings": [{"containerPort": 8080}], "healthCheck": {"command": ["CMD-SHELL", "curl ${HOST:-x} $${Y}"]},
		 "command": ["sh", "-c", "echo ${HOME} ${env:PATH} ${{ x }} ${"], "dockerLabels": {"a.${b}": "${c}", "empty": ""},
		 "environment": [{"name": "Z", "value": "${ssm:/x}"}, {"name": "EMPTY", "value": ""}, {"name": "API_TOKEN", "value": "1.10"}, {"name": "${N}", "value": "$$${x}\n"}]},
		{"name": "agent", "image": "agent:1", "essential": false}]}`

func TestDiffShowsNoChangeAfterInit(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		spec.TaskDefinition = w.Cloud.RegisterJSON(awkward)
		w.Cloud.AddService(spec)
		w.Holds(w.Run("init"+onWeb).Exits(0).OnlyReads().Stderr, "plain text", "API_TOKEN")
		w.Run("diff --exit-code").Exits(0).OnlyReads()
		w.Holds(w.Read("taskdef.json"), `"team"`)
		w.Lacks(w.Read("taskdef.json"), "taskDefinitionArn", "requiresAttributes", "hostPort", `"tcp"`, "[]", "interval")
		w.Holds(w.Read("ecsdeploy.yaml"), `account: "123456789012"`, `container: "on"`)

		w.Run("deploy --image shop/web:2").Exits(0)
		w.Run("diff --exit-code --image shop/web:2").Exits(0).OnlyReads()
	})
}

func TestTheSuggestionsInTheConfigAreValid(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.PutParameter("/shop/web/db/host", "db")
		w.Run("init" + onWeb).Exits(0).OnlyReads()
		settings := regexp.MustCompile(`(?m)^# ([a-z_]+:|  - )`)
		w.File("ecsdeploy.yaml", settings.ReplaceAllString(w.Read("ecsdeploy.yaml"), "$1"))
		w.Holds(w.Run("deploy --dry-run").Exits(0).OnlyReads().Stdout, "DB_HOST", "bin/migrate", "smoke-test.sh")
	})
}

func TestInitLeavesOutWhatWeAddedToOurOwnRelease(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		web := w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.PutParameter("/shop/web/host", "db")
		w.Run("deploy --template web.json --ssm-path /shop/web" + onWeb).Exits(0)
		rival(w, web, "shop/web:slow")
		out := w.Run("init --config ci/web.yaml --template ecs/web.json --service "+web.ARN(), noRegion).Exits(0).OnlyReads()
		w.Holds(out.Stderr, "came from SSM", "host")
		w.Holds(out.Stdout, "--config ci/web.yaml")
		w.Lacks(w.Read("ecs/web.json"), "ecsdeploy", "shop/web:")
		w.Run("diff --exit-code --config ci/web.yaml", noRegion).Exits(0).OnlyReads()
	})
}

func TestInitOverwritesNothingAndWritesAllOrNothing(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		for _, taken := range []string{"ecsdeploy.yaml", "ecsdeploy.yml", "taskdef.json"} {
			path := w.File(taken, "mine")
			w.Holds(w.Run("init"+onWeb).Exits(2).OnlyReads().Stderr, taken)
			w.Holds(w.Read(taken), "mine")
			os.Remove(path)
		}
		w.Run("init --cluster shop").Exits(2).OnlyReads()
		const byARN = "init --service arn:aws:ecs:us-east-1:123456789012:service/shop/web"
		w.Holds(w.Run(byARN+" --cluster other").Exits(2).OnlyReads().Stderr, "is not in the cluster other")
		w.Holds(w.Run(byARN+" --region eu-west-1").Exits(2).OnlyReads().Stderr, "is not in the region eu-west-1")
		w.Run("init --service web" + onWeb).Exits(2).OnlyReads()
		w.Run("init --template ecsdeploy.yaml" + onWeb).Exits(2).OnlyReads()
		w.Run("init --container nonesuch" + onWeb).Exits(2).OnlyReads()
		w.Run("init --template taskdef.json --config web.json/below.yaml" + onWeb).Exits(1).OnlyReads()
		if entries, _ := os.ReadDir(w.Env.Dir); len(entries) != 1 {
			w.Errorf("a refused init left %v", entries)
		}
		w.Run("init"+onWeb+" --output json").Exits(0).OnlyReads().
			Has("config", "ecsdeploy.yaml").Has("template", "taskdef.json").
			Has("revision", w.Cloud.ARN("web:1"))
	})
}

func TestInitPointsAtWhatADeployWouldRefuse(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		logs := `"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "g", "awslogs-region": "us-east-1", "awslogs-stream-prefix": "%TAG%"}}`
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", TaskDefinition: w.Cloud.RegisterJSON(strings.Replace(awkward, `"essential": false`, logs, 1))})
		w.Holds(w.Run("init"+onWeb).Exits(0).OnlyReads().Stderr, "taskdef.json:", "edit this before a deploy")
	})
}
