package cli_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func stillActive(w *simtest.World, want string) {
	w.Helper()
	var active []string
	for _, revision := range w.Cloud.Revisions("web") {
		if revision.Active {
			active = append(active, strings.TrimPrefix(taskdef.Name(revision.ARN), "web:"))
		}
	}
	if got := strings.Join(active, " "); got != want {
		w.Errorf("the active revisions of web are %s, want %s", got, want)
	}
}

func TestPruneKeepsTheNewestAndWhereRollbackGoes(t *testing.T) {
	onEachController(t, func(w *simtest.World, spec sim.ServiceSpec) {
		web := w.Cloud.AddService(spec)
		release(w, "2", "3", "4", "5-crash", "6-crash", "7", "8-crash")
		w.Run("prune --keep 4 --yes" + onWeb).Exits(0)
		stillActive(w, "1 4 5 6 7 8")

		out := w.Run("prune --keep 0 --yes" + onWeb).Exits(0)
		stillActive(w, "1 4 7 8")
		w.Holds(out.Stdout, "keep: used by service web", "keep: a rollback of web would return to it", "Deregistered 2 revisions")
		w.Holds(out.Stderr, "Step Functions")

		w.Run("rollback --again" + onWeb).Exits(0)
		if serving := web.Truth().Serving; serving != w.Cloud.ARN("web:4") {
			w.Errorf("%s serves", serving)
		}
	})
}

func TestPruneTakesOnlyWhatWeRegisteredForThisService(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.AddService(sim.ServiceSpec{Name: "web", Cluster: "staging", TaskDefinition: "web:1"})
		release(w, "2")
		w.Cloud.Register(sim.Definition{Family: "web", Image: "clone:3", Tags: w.Cloud.Revisions("web")[1].Tags})
		w.Run("deploy --template web.json --cluster staging --service web").Exits(0)
		w.File("both.yaml", "template: web.json\nservices: [{name: web, cluster: shop}, {name: twin, cluster: staging}]\n")
		w.Cloud.AddService(sim.ServiceSpec{Name: "twin", Cluster: "staging", TaskDefinition: "web:1"})
		w.Run("deploy --config both.yaml --image shop/web:5").Exits(0)
		release(w, "6", "7", "8")
		w.Holds(w.Run("prune --keep 1 --yes"+onWeb).Exits(0).Stdout, "not in this cluster")
		stillActive(w, "1 3 4 5 7 8")
	})
}

func TestPruneSparesWhatOthersInTheClusterNeed(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		release(w, "2", "3", "4", "5", "6", "7")
		w.Cloud.AddService(sim.ServiceSpec{Name: "worker", TaskDefinition: "web:2"}).Release("web:3")
		_, err := ecs.NewFromConfig(w.Cloud.Config()).RunTask(w.Context(), &ecs.RunTaskInput{
			Cluster: aws.String("shop"), TaskDefinition: aws.String("web:4"), LaunchType: types.LaunchTypeFargate,
			NetworkConfiguration: &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{Subnets: []string{"subnet-1"}}},
		})
		if err != nil {
			w.Fatal(err)
		}
		w.Holds(w.Run("prune --keep 1 --yes"+onWeb).Exits(0).Stdout, "a rollback of worker", "used by service worker", "used by task")
		stillActive(w, "1 2 3 4 6 7")
	})
}

func TestPruneOfServicesThatShareRevisions(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		w.Cloud.AddService(sim.ServiceSpec{Name: "worker", TaskDefinition: "web:1"})
		w.File("ecsdeploy.yaml", "cluster: shop\nservice: [web, worker]\ntemplate: web.json\nkeep: 1\n")
		for _, tag := range []string{"2", "3", "4", "5"} {
			w.Run("deploy --image shop/web:" + tag).Exits(0)
		}
		w.Holds(w.Run("prune --yes").Exits(0).Stdout, "Deregistered 2 revisions")
		stillActive(w, "1 4 5")
	})
}

// slowAnswer is a person who answers only after something has happened.
type slowAnswer func() string

func (answer slowAnswer) Read(p []byte) (int, error) { return copy(p, answer()), io.EOF }

func TestPruneNeedsAYes(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		release(w, "2", "3", "4", "5")
		w.Holds(w.Run("prune --yes"+onWeb).Exits(2).OnlyReads().Stderr, "--keep")
		w.Env.Stdin = strings.NewReader("y\n")
		out := w.Run("ECSDEPLOY_YES=true prune --keep 1" + onWeb).Exits(2).OnlyReads()
		w.Holds(squeezed(out.Stdout), "shop/web:2 deregister\n")
		w.Holds(out.Stderr, "--yes")
		w.Run("prune --keep 1 --yes --dry-run"+onWeb+" --output json").Exits(0).OnlyReads().
			Has("deregistered", "[]").Has("services.0.revisions.3.revision", w.Cloud.ARN("web:2"))

		w.Env.Terminal.Stdin, w.Env.Stdin = true, strings.NewReader("\n")
		w.Run("prune --keep 1" + onWeb).Exits(1).OnlyReads()

		w.Env.Stdin = slowAnswer(func() string {
			w.Cloud.AddService(sim.ServiceSpec{Name: "latecomer", TaskDefinition: "web:2"})
			time.Sleep(time.Minute)
			return "y\n"
		})
		w.Run("prune --keep 1" + onWeb).Exits(0)
		stillActive(w, "1 2 4 5")
	})
}

func TestPruneTrustsTagsAloneOnlyWhileOurNewestServes(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		web := w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		release(w, "2", "3", "4", "5")
		w.Cloud.Inject(sim.Fault{Kind: sim.ServerError, Op: "ListServiceDeployments"})
		w.Holds(w.Run("prune --keep 1 --yes"+onWeb).Exits(0).Stderr, "only tags say")
		stillActive(w, "1 4 5")

		web.Release("web:4")
		web.Release(w.Cloud.Register(sim.Definition{Family: "web", Image: "rival"}))
		w.Holds(w.Run("prune --keep 1 --yes"+onWeb).Exits(1).OnlyReads().Stderr, "where a rollback of web would go")
	})
}

func TestPruneRefusesWhatItCannotSee(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		release(w, "2", "3", "4", "5")
		for _, op := range []string{"ListServices", "ListTasks", "DescribeTasks", "ListTaskDefinitions"} {
			w.Cloud.Inject(sim.Fault{Kind: sim.Denied, Op: op})
			w.Holds(w.Run("prune --keep 1 --yes"+onWeb).Exits(1).OnlyReads().Stderr, "ecs:"+op)
			w.Cloud.ClearFaults()
		}
		w.File("other.yaml", "account: '999999999999'")
		w.Holds(w.Run("prune --config other.yaml --keep 1 --yes"+onWeb).Exits(1).OnlyReads().Stderr, "999999999999")

		w.Cloud.Inject(sim.Fault{Kind: sim.LostReply, Op: "DeregisterTaskDefinition", Count: 1}, sim.Fault{Kind: sim.Reset, Op: "DeregisterTaskDefinition", Count: 2})
		w.Run("prune --keep 1 --yes" + onWeb).Exits(0)
		stillActive(w, "1 4 5")
	})
}

func TestPruneTakesNothingThatAnUnreadScheduleMayRun(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.AddService(sim.ServiceSpec{Name: "web"})
		release(w, "2", "3", "4", "5")
		for _, kind := range []sim.FaultKind{sim.ServerError, sim.Denied} {
			w.Cloud.ClearFaults()
			w.Cloud.Inject(sim.Fault{Kind: kind, Op: "ListSchedules"})
			w.Run("ECSDEPLOY_IGNORE_SCHEDULES=true prune --keep 1 --yes" + onWeb).Exits(1).OnlyReads().Says("--ignore-schedules")
			w.Run("prune --keep 9 --yes" + onWeb).Exits(0).OnlyReads()
		}

		w.Cloud.ClearFaults()
		w.Env.Terminal.Stdin, w.Env.Stdin = true, slowAnswer(func() string {
			w.Cloud.Deny("scheduler:ListSchedules")
			time.Sleep(time.Minute)
			return "y\n"
		})
		w.Run("prune --keep 1" + onWeb).Exits(1).OnlyReads().Says("--ignore-schedules")
		w.Run("prune --keep 1 --yes --ignore-schedules" + onWeb).Exits(0).Says("not all scheduled tasks can be seen")
		stillActive(w, "1 4 5")
	})
}
