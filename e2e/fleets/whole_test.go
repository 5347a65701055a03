package fleets

import (
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const (
	api      = " --cluster shop --service api"
	wholeAPI = "rollback --whole-release" + api
)

// onLaptop releases the chain with each of these flags, and then leaves no service in the config.
func onLaptop(w *simtest.World, releases ...string) {
	chain(w)
	for _, flags := range releases {
		w.Run("deploy " + flags).Exits(0)
		time.Sleep(time.Hour)
	}
	config(w)
}

func runs(w *simtest.World, command string) *simtest.Ending {
	return w.Run(strings.TrimPrefix(command, "ecsdeploy "))
}

func TestWholeRelease(t *testing.T) {
	scene(t, "a rollback names the siblings, and its command takes them back", func(w *simtest.World) {
		onLaptop(w, "")
		w.Run("status"+api).Has("services.0.apart", nil)
		one := w.Run("rollback" + api).Exits(0).Outcomes("api=released").Service()
		w.Holds(strings.Join(one.Warnings, "\n"), "not rolled back: db, side, web")
		for _, name := range []string{"api", "web"} {
			w.Run("status --cluster shop --service "+name).Has("services.0.apart.behind", "[shop/api]").Has("services.0.apart.ahead", "[shop/db shop/side shop/web]")
		}
		w.Run("status --cluster shop --output text").Prints("come apart")
		runs(w, one.Command).Exits(0).Outcomes("api=unchanged db=released side=released web=released")
		serve(w, "db=1 api=1 web=1 side=1")
		w.Run("status"+api).Has("services.0.apart", nil)
		w.Run("rollback" + api).Exits(0).NeverSays("--whole-release")
	})
	scene(t, "the advice to go further back, and to end the holds, covers every service", func(w *simtest.World) {
		onLaptop(w, "", "--var db=3 --var api=3 --var web=3 --var side=3")
		w.Run(wholeAPI+" --hold").Exits(0).Says("ecsdeploy unhold", "shop/api --service", "shop/db --service", "shop/side --service", "shop/web\n")
		lines := strings.Split(strings.TrimSpace(w.Run(wholeAPI+" --output text").Exits(0).Stdout), "\n")
		_, command, _ := strings.Cut(lines[len(lines)-1], "ecsdeploy ")
		w.Holds(lines[len(lines)-2], "already undone")
		runs(w, command).Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
	})
	scene(t, "dependants first, and only once", func(w *simtest.World) {
		onLaptop(w, "")
		w.Run(wholeAPI+" --dry-run").Exits(0).OnlyReads().Has("services.3.service", "web")
		w.Run(wholeAPI).Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
		w.InOrder(undoneAt(w, "web"), truth(w, "web").Last().ServingAt, undoneAt(w, "api"), truth(w, "api").Last().ServingAt, undoneAt(w, "db"))
		w.Run(wholeAPI).Exits(0).WritesNothing()
	})
	scene(t, "a killed one is finished", func(w *simtest.World) {
		onLaptop(w, "")
		w.Start(wholeAPI).AwaitCall("UpdateService").After(time.Second).Kill().Wait()
		w.Run(wholeAPI).Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
		w.InOrder(truth(w, "web").Last().ServingAt, undoneAt(w, "api"))
	})
	for name, flags := range map[string]string{"skipped": "--skip-unchanged", "released as it was": ""} {
		scene(t, "a service that was "+name+" is no sibling", func(w *simtest.World) {
			onLaptop(w, "", "--var api=3 --var web=3 "+flags)
			w.Run("rollback" + api).Exits(0).Says("not rolled back: web\n")
			w.Run(wholeAPI).Exits(0)
			serve(w, "db=2 api=2 web=2 side=2")
			w.Run("status --cluster shop --output text").NeverSays("come apart")
			w.Run(wholeAPI + " --again").Exits(0)
			serve(w, "db=1 api=1 web=1 side=1")
		})
	}
	scene(t, "a sibling's later release stays", func(w *simtest.World) {
		onLaptop(w, "", "--service web --var web=hotfix")
		w.Run("status"+api).Has("services.0.apart", nil)
		w.Run(wholeAPI).Exits(0).Says("left alone")
		serve(w, "db=1 api=1 web=hotfix side=1")
	})
	scene(t, "a sibling's later failure does not keep it from going back", func(w *simtest.World) {
		onLaptop(w, "")
		w.Run("deploy --service web --template web.json --var web=crash").Exits(3)
		w.Run(wholeAPI).Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
	})
	scene(t, "a sibling that is being released stops it", func(w *simtest.World) {
		onLaptop(w, "")
		w.Run("deploy --service web --template web.json --var web=3 --no-wait").Exits(0)
		w.Holds(w.Run(wholeAPI).Exits(1).WritesNothing().Result().Reason, "web:3 is being released")
	})
	scene(t, "after --again, the command leads to the same release", func(w *simtest.World) {
		onLaptop(w, "", "--service api --var api=3")
		w.Run("rollback" + api).Exits(0).NeverSays("--whole-release")
		runs(w, w.Run("rollback --again"+api).Exits(0).Service().Command).Exits(0)
		serve(w, "db=1 api=1 web=1 side=1")
	})
	scene(t, "in another cluster, under CodeDeploy", func(w *simtest.World) {
		w.Add(rolling, "api")
		w.Cloud.AddCluster("jobs")
		worker := w.Cloud.AddService(sim.ServiceSpec{Cluster: "jobs", Name: "worker", CodeDeploy: codeDeploy.CodeDeploy})
		w.File("worker.json", simtest.MemberTemplate("worker"))
		config(w, simtest.Services("api", "worker, cluster: jobs"))
		w.Run("deploy").Exits(0)
		config(w)
		w.Run("rollback" + api).Exits(0).Says("not rolled back: jobs/worker")
		w.Run(wholeAPI).Exits(0).Outcomes("api=unchanged worker=released")
		equal(w, simtest.ServingTag(worker.Truth()), "1")
	})
	scene(t, "a role for one service is told of the others, and cannot take them back", func(w *simtest.World) {
		onLaptop(w, "")
		w.Must(w.Cloud.Enforce(w.Run("iam-policy --template api.json --output text" + api).Exits(0).Stdout))
		w.Run(wholeAPI).Exits(1).WritesNothing()
		w.Run("rollback" + api).Exits(0).Says("could not be read: db, side, web")
		w.Run("status" + api).Exits(0)
	})
	scene(t, "a service that was released alone", func(w *simtest.World) {
		onLaptop(w, "--service api")
		w.Cloud.Deny("ecs:ListServices")
		w.Run(wholeAPI).Exits(0).Outcomes("api=released").Says("names no other service")
	})
	scene(t, "another tool's release is of one service", func(w *simtest.World) {
		onLaptop(w, "")
		w.Service("api").Release(w.Cloud.Register(sim.Definition{Family: "api", Image: "shop/api:theirs"}))
		w.Run(wholeAPI).Exits(0).Outcomes("api=released").Says("no other service is rolled back")
		serve(w, "db=2 api=2 web=2 side=2")
		w.Run(wholeAPI + " --to api:1").Exits(2)
	})
	scene(t, "more services than the tags can list", func(w *simtest.World) {
		var names []string
		for _, letter := range "abcdef" {
			names = append(names, strings.Repeat(string(letter), 200))
		}
		w.Add(rolling, append(names, "api", "other")...)
		config(w, simtest.Services(append(names, "api, needs: ["+names[0]+"]")...))
		w.Run("deploy").Exits(0)
		config(w)
		equal(w, len(w.Run(wholeAPI).Exits(0).Result().Services), 7)
		w.InOrder(undoneAt(w, "api"), undoneAt(w, names[0]))
		w.Untouched("other")
	})
}
