package model

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/render"
	"github.com/ecsdeploy/ecsdeploy/rollback"
)

// command is one run of ecsdeploy, of which an event may have several.
type command struct {
	event
	images            map[string]string
	revision, judging string
	noWait, pause     bool
}

func (c command) line() string {
	words := []string{string(c.verb)}
	add := func(wanted bool, flag ...string) {
		if wanted {
			words = append(words, flag...)
		}
	}
	releases := c.verb == deploys || c.verb == restarts || c.verb == promotes
	add(!c.config, "--cluster shop")
	add(c.service != "", "--service", c.service)
	add(!c.config && c.images != nil, "--template", c.service+".json")
	for _, name := range slices.Sorted(maps.Keys(c.images)) {
		add(true, "--var", name+"="+c.images[name])
	}
	add(c.revision != "", when(c.verb == deploys, "--revision", "--to"), c.revision)
	add(c.judging != "", c.judging)
	add(c.skipUnchanged, "--skip-unchanged")
	add(c.noWait, "--no-wait")
	add(c.pause, "--pause")
	add(c.manner == leftInPlace, "--no-rollback")
	add(c.overrideHold && releases, "--override-hold")
	add(c.wholeRelease, "--whole-release")
	add(c.again, "--again")
	add(c.hold, "--hold")
	add(c.verb == holds, "--reason freeze")
	add(c.briefly, "--for 1m")
	return strings.Join(words, " ")
}

// inLibrary reports whether a program for one service can do the same.
func (c command) inLibrary() bool {
	return !c.config && !c.hold && c.judging == "" && slices.Contains([]verb{deploys, restarts, rollsBack, waits, promotes, aborts}, c.verb)
}

var exitCodes = map[deploy.Outcome]int{deploy.NotStarted: 1, deploy.Invalid: 2, deploy.Reverted: 3, deploy.NeedsAttention: 4, deploy.Superseded: 5}

// call runs a command through the Go API.
func (p *player) call(c command) ending {
	env := cli.Env{AWS: new(p.world.Cloud.Config())}
	c.stall.Apply(&env)
	ctx, deployer := p.world.Context(), deploy.New(*env.AWS, deploy.Options{})
	target := deploy.Target{Cluster: "shop", Service: c.service}
	var result deploy.Result
	switch attach := (deploy.AttachRequest{Target: target, OverrideHold: c.overrideHold}); c.verb {
	case rollsBack:
		result = rollback.Run(ctx, deployer, rollback.Request{Target: target, To: c.revision, Again: c.again})
	case waits:
		result = deployer.Wait(ctx, attach)
	case promotes:
		result = deployer.Promote(ctx, attach)
	case aborts:
		result = deployer.Abort(ctx, attach)
	default:
		request := deploy.Request{
			Target: target, Revision: c.revision, Restart: c.verb == restarts,
			NoWait: c.noWait, SkipUnchanged: c.skipUnchanged, OverrideHold: c.overrideHold, NoRollback: c.manner == leftInPlace,
		}
		if c.images != nil {
			rendered, err := render.Render(ctx, render.Options{
				Template: filepath.Join(p.noCheckout, c.service+".json"), Vars: c.images,
			})
			p.world.Must(err)
			request.Definition = rendered.Input
			request.Definition.Tags = append(request.Definition.Tags, rendered.Origins...)
		}
		if plan, err := deployer.Plan(ctx, request); err != nil {
			result = deploy.Refused(target, err)
		} else {
			result = deployer.Apply(ctx, plan)
		}
	}
	service := simtest.ServiceResult{Service: result.Service, Outcome: string(result.Outcome), Serving: result.Serving}
	return ending{code: exitCodes[result.Outcome], result: simtest.Result{Outcome: service.Outcome, Services: []simtest.ServiceResult{service}}}
}
