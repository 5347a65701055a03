// Package demo shows ecsdeploy at work on the simulator: as a scripted tour, and as a sandbox
// on loopback. It speeds up the simulator, and never the client.
package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// Quick returns timings at which a release takes seconds. They cannot shorten CloudWatch's minutes, so an account
// with them has too little traffic to judge.
func Quick() sim.Timings {
	timings := sim.DefaultTimings().Scaled(1.0 / 20)
	timings.Minute = time.Second / 2
	return timings
}

// Services describes the account's services, for people.
const Services = `  web       rolling
  worker    rolling, with no load balancer
  api       CodeDeploy canary
  payments  CodeDeploy, with a pause before production traffic
  checkout  ECS's own blue/green
  ledger    a singleton: its one task stops before the next starts`

// NewAccount returns a simulator whose cluster shop holds the [Services]. Each has the family
// shop-NAME, two past releases, and parameters under /shop/prod/NAME. The cluster shop-staging has a web,
// a worker and an api of its own. Zero timings are AWS's.
func NewAccount(timings sim.Timings) *sim.Sim {
	cloud := sim.New(sim.Options{Seed: 1, Timings: timings})
	for _, spec := range []sim.ServiceSpec{
		{Name: "web", Desired: 3},
		{Name: "worker", NoLoadBalancer: true},
		{Name: "api", CodeDeploy: &sim.GroupSpec{Config: "ECSCanary10Percent5Minutes", AutoRollback: true}},
		{Name: "payments", CodeDeploy: &sim.GroupSpec{TestListener: true, PauseMinutes: 24 * 60}},
		{Name: "checkout", Strategy: sim.BlueGreen, BakeMinutes: 30},
		{Name: "ledger", NoLoadBalancer: true, Desired: 1, MinimumHealthyPercent: sim.None, MaximumPercent: 100},
	} {
		path := "/shop/prod/" + spec.Name
		cloud.PutParameter(path+"/LOG_LEVEL", "info")
		cloud.PutParameter(path+"/DB_HOST", spec.Name+".db.shop.internal")
		cloud.PutSecret(path+"/DB_PASSWORD", "not-a-real-password")

		spec.TaskDefinition = cloud.RegisterJSON(taskDefinition(spec.Name, "40"))
		service := cloud.AddService(spec)
		service.Release(cloud.RegisterJSON(taskDefinition(spec.Name, "41")))
		if timings != Quick() {
			service.SetLoad(sim.Busy)
		}
	}
	cloud.PutParameter("/shop/prod/shared/SHOP_URL", "https://shop.example.com")
	addStaging(cloud)
	cloud.AddRule(sim.ScheduledSpec{Name: "nightly-report", TaskDefinition: "shop-web:2", Container: "app"})
	cloud.AddSchedule(sim.ScheduledSpec{Name: "cleanup", TaskDefinition: cloud.RegisterJSON(taskDefinition("cleanup", "41"))})
	cloud.AddAlarm(sim.AlarmSpec{Name: "shop-web-errors", ErrorsOf: cloud.Service(sim.DefaultCluster, "web")})
	return cloud
}

const staging = "shop-staging"

var clusters = map[string][]string{sim.DefaultCluster: {"web", "worker", "api", "payments", "checkout", "ledger"}, staging: {"web", "worker", "api"}}

func addStaging(cloud *sim.Sim) {
	const cluster = staging
	cloud.AddCluster(cluster)
	for _, name := range clusters[staging] {
		definition := strings.ReplaceAll(taskDefinition(name, "41"), "shop-"+name, cluster+"-"+name)
		cloud.AddService(sim.ServiceSpec{Cluster: cluster, Name: name, Desired: 1, NoLoadBalancer: name == "worker", TaskDefinition: cloud.RegisterJSON(definition)})
	}
}

func taskDefinition(service, tag string) string {
	return fmt.Sprintf(`{
  "family": "shop-%[1]s",
  "requiresCompatibilities": ["FARGATE"], "networkMode": "awsvpc", "cpu": "256", "memory": "512",
  "executionRoleArn": "arn:aws:iam::%[3]s:role/shop-%[1]s-execution",
  "containerDefinitions": [{
    "name": "app", "image": "shop/%[1]s:%[2]s",
    "portMappings": [{"containerPort": 8080}], "environment": [{"name": "PORT", "value": "8080"}],
    "logConfiguration": {"logDriver": "awslogs", "options": {
      "awslogs-group": "/ecs/shop-%[1]s", "awslogs-region": "%[4]s", "awslogs-stream-prefix": "%[1]s"
    }}
  }]
}
`, service, tag, sim.DefaultAccount, sim.DefaultRegion)
}
