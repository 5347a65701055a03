package sim_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func TestAServiceRefusesADefinitionThatDoesNotFit(t *testing.T) {
	cloud := sim.New(sim.Options{})
	web := cloud.AddService(sim.ServiceSpec{Name: "web", ServiceConnectPort: "http"})
	for revision, refusal := range map[string]string{
		cloud.Register(sim.Definition{Family: "web"}):                                                                   "portName(http) does not refer",
		cloud.RegisterJSON(`{"family": "web", "containerDefinitions": [{"name": "app", "image": "a", "memory": 512}]}`): "does not support launch_type FARGATE",
	} {
		if _, err := web.Deploy(revision); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("got %v, want %s", err, refusal)
		}
	}
	if _, err := web.Deploy(cloud.Register(sim.Definition{Family: "web", PortName: "http"})); err != nil {
		t.Error(err)
	}
}

func TestASecretsKeyNeedsItsColons(t *testing.T) {
	for suffix, starts := range map[string]bool{":password": false, ":password::": true} {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{})
			web := cloud.AddService(sim.ServiceSpec{Name: "web"})
			revision := cloud.Register(sim.Definition{Family: "web", Secrets: map[string]string{"A": cloud.PutManagedSecret("db") + suffix}})
			_, err := web.Deploy(revision)
			if time.Sleep(10 * time.Minute); err != nil || (web.Truth().Serving == revision) != starts {
				t.Errorf("with %s, %s serves: %v", suffix, web.Truth().Serving, err)
			}
		})
	}
}

func TestAScheduledTaskRunsOnlyWhatFitsAndItsRoleAllows(t *testing.T) {
	cloud := sim.New(sim.Options{})
	first, second := cloud.Register(sim.Definition{Family: "job"}), cloud.Register(sim.Definition{Family: "job"})
	unfit := cloud.RegisterJSON(`{"family": "job", "containerDefinitions": [{"name": "app", "image": "a", "memory": 512}]}`)
	cloud.PutRole(sim.RoleSpec{Name: "shop-schedules", Policy: `{"Statement": {"Effect": "Allow", "Action": "*", "Resource": ["` + first + `", "` + unfit + `", "arn:aws:iam::*"]}}`})
	spec := sim.ScheduledSpec{Name: "nightly", TaskDefinition: first}
	for _, task := range []*sim.ScheduledTask{cloud.AddRule(spec), cloud.AddSchedule(spec), cloud.AddSchedule(sim.ScheduledSpec{Name: "any", Universal: true, TaskDefinition: first})} {
		for revision, want := range map[string]string{first: first, second: "", unfit: ""} {
			if task.Point(revision); task.Truth().Runs != want {
				t.Errorf("pointed at %s, it runs %q", revision, task.Truth().Runs)
			}
		}
	}
}
