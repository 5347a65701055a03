//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

const targetOverhead = 0.6

// withParameters releases an image in ECR with two SSM paths of 30 parameters, a third of them secret.
var withParameters = client{
	name: "ecsdeploy",
	// Short pages would make it another number of calls than 30 parameters take.
	prepare: func(options *sim.Options, _ *sim.ServiceSpec) { options.Unsure.ShortPages = false },
	release: func(t *testing.T, w *world) bool {
		var flags []string
		for _, owner := range []string{"shared", service} {
			path := "/shop/prod/" + owner
			flags = append(flags, "--ssm-path", path)
			for i := range 30 {
				if name := fmt.Sprintf("%s/%s_%d", path, owner, i); i%3 == 0 {
					w.Cloud.PutSecret(name, "not read")
				} else {
					w.Cloud.PutParameter(name, "on")
				}
			}
		}
		const image = sim.DefaultAccount + ".dkr.ecr." + sim.DefaultRegion + ".amazonaws.com/shop/web:2"
		w.Cloud.PushImage(image, sim.Healthy)
		return deploy(t, w, image, flags...)
	},
}

func TestOverhead(t *testing.T) {
	tab := newTable(t, "Before the rollout starts, with two SSM paths of 30 parameters", "service", "seconds", "calls")
	for _, how := range []setup{rolling, blueGreen, allAtOnce} {
		r := withParameters.run(t, scenario{setup: how, seed: *firstSeed, behaviour: sim.Healthy})
		seconds := r.CreatedAt.Sub(r.began).Seconds()
		tab.row(how.name, fmt.Sprintf("%.2f", seconds), fmt.Sprint(r.start()+1))
		sample{seconds}.eachAtMost(t, how.name+": the overhead", targetOverhead)
	}
}
