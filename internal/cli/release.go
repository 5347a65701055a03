package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// deployer returns the run's one Deployer, which merges the reads of its services.
func (in *invocation) deployer(ctx context.Context) (*deploy.Deployer, error) {
	cfg, err := in.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	in.deploys.once.Do(func() {
		options := deploy.Options{
			Abandon: in.env.Abandon, Person: in.env.person(), Mask: in.log.Hide, CommandFlags: commandFlags(in),
			Images: in.wantsJSON() || len(in.config.Notify) > 0 || report.FindGitHub(in.env.Getenv) != nil,
			OnEvent: func(event deploy.Event) {
				if !event.Routine || in.config.Debug {
					in.log.Event(event)
				}
			},
		}
		if in.config.AssumeRole != "" {
			options.Caller = in.caller
		}
		in.deploys.deployer = deploy.New(cfg, options)
	})
	return in.deploys.deployer, nil
}

// releaser is a run of a command whose result is a release's. It turns flags and config into a deploy.Set.
type releaser struct {
	*invocation
	deployer *deploy.Deployer
	set      deploy.Set
	steps    *step.Series
	// omitted tells of the steps that --service leaves out.
	omitted []string
}

// completer adds to a service's request what is to be released, and names its app container.
type completer func(s config.ServiceSettings, request *deploy.Request, app *string) error

// newReleaser takes the selected services, and with withSchedules the config's schedules, even if those are all
// that it has. complete may be nil.
func newReleaser(ctx context.Context, in *invocation, withSchedules bool, complete completer) (*releaser, error) {
	r := &releaser{invocation: in, steps: &step.Series{Lists: stepsOf(in, in.config.Steps)}}
	r.set = deploy.Set{KeepHealthy: in.config.OnFailure == "revert-failed", Reason: in.text(reasonFlag)}
	r.set.Commit, r.set.BuildURL = in.build()
	if withSchedules {
		r.set.Schedules = in.schedules()
	}
	if withSchedules && in.config.OnlySchedules() {
		if in.command.verb.BringsContent() && (in.config.Pause || in.config.NoWait) {
			return nil, invalid.Errorf("--pause and --no-wait are about a service's rollout, and this config has no service")
		}
	} else if err := r.addServices(complete); err != nil {
		return nil, err
	}
	var err error
	if r.deployer, err = in.deployer(ctx); err != nil {
		return nil, err
	}
	r.steps.Facts = step.Facts{Command: string(in.command.verb), Environment: in.config.Environment, Commit: r.set.Commit, BuildURL: r.set.BuildURL}
	r.steps.Runner = &step.Runner{
		Clients: awsapi.New(r.deployer.Config()), OnEvent: in.log.Event, Output: in.log.StepOutput(), Environ: in.env.Environ, Shell: in.env.Shell,
	}
	r.steps.Hand(&r.set)
	in.log.Follow(in.serviceNames()...)
	return r, nil
}

// addServices checks the order and the steps of all the config's services, since the order of those that are
// selected may run through the others.
func (r *releaser) addServices(complete completer) error {
	selected, err := r.services()
	if err != nil {
		return err
	}
	chosen := r.serviceNames()
	all := slices.Concat(selected, slices.DeleteFunc(slices.Clone(r.config.Services), func(s config.ServiceSettings) bool {
		return slices.Contains(chosen, awsapi.ShortName(s.Name))
	}))
	names, needs, apps := make([]string, len(all)), make([][]string, len(all)), make([]string, len(all))
	for i, s := range all {
		names[i], apps[i] = awsapi.ShortName(s.Name), s.Container
		for _, need := range s.Needs {
			needs[i] = append(needs[i], awsapi.ShortName(need))
		}
		r.steps.Services = append(r.steps.Services, step.ServiceSteps{
			Name: names[i], Lists: stepsOf(r.invocation, s.Steps), Monitors: monitorsOf(r.config, s), AppContainer: func() string { return apps[i] },
		})
	}
	graph, err := fleet.NewGraph(names, needs)
	if err != nil {
		return invalid.Mark(err)
	}
	if err := r.steps.Check(); err != nil {
		return err
	}
	r.omitted = r.steps.Select(chosen)
	for i, s := range selected {
		request := requestOf(r.invocation, s)
		for _, need := range graph.Nearest(i, func(at int) bool { return at < len(selected) }) {
			request.Needs = append(request.Needs, names[need])
		}
		if complete != nil {
			if err := complete(s, &request, &apps[i]); err != nil {
				return err
			}
		}
		r.set.Services = append(r.set.Services, request)
	}
	return nil
}

// end runs the after steps, and tells everyone of the result.
func (r *releaser) end(ctx context.Context, result deploy.SetResult) error {
	return r.finish(r.steps.Finish(ctx, r.env.Abandon, result, r.config.Pause))
}

// requestOf says how a service is released, but not yet what.
func requestOf(in *invocation, s config.ServiceSettings) deploy.Request {
	c := in.config
	request := deploy.Request{
		Target: in.target(s),
		Policy: deploy.Policy{
			Timeout: time.Duration(s.Timeout), Until: deploy.Until(s.Until), Watch: (*time.Duration)(s.Watch), MaxFailedTasks: s.MaxFailedTasks,
		},
		Judging:    deploy.Judging{Alarms: s.Alarm, Judge5xx: s.Judge5xx, WarnOnly: s.WarnOnly},
		NoRollback: c.NoRollback, NoWait: c.NoWait, Pause: c.Pause, Detach: c.OnInterrupt == "detach", OverrideHold: in.on(overrideHoldFlag),
		Hotswap: in.on(hotswapFlag), DeploymentConfig: s.DeploymentConfig, IgnoreAlarms: s.IgnoreAlarms, Hooks: s.Hooks.Events(),
	}
	request.Commit, request.BuildURL = buildOf(in, s)
	return request
}

func monitorsOf(c *config.Config, s config.ServiceSettings) (monitors []step.Monitor) {
	for _, m := range s.Monitor {
		monitors = append(monitors, step.Monitor{
			Step: step.Step{Name: m.Name, Shell: m.Shell, Dir: c.Dir, Timeout: time.Duration(m.Timeout)}, Every: time.Duration(m.Every), Failures: m.Failures,
		})
	}
	return monitors
}

func stepsOf(in *invocation, steps config.Steps) step.Lists {
	convert := func(list []config.Step) (converted []step.Step) {
		for _, s := range list {
			one := step.Step{Name: s.Name, Shell: s.Shell, Dir: in.config.Dir, Timeout: time.Duration(s.Timeout), When: step.When(s.When)}
			if task := s.Task; task != nil {
				one.Task, s.Service = in.task(*task), cmp.Or(s.Service, task.Service)
			}
			one.Service = awsapi.ShortName(s.Service)
			converted = append(converted, one)
		}
		return converted
	}
	return step.Lists{Before: convert(steps.Before), Verify: convert(steps.Verify), After: convert(steps.After)}
}

var (
	commitFlag   = &flag{name: "commit", value: "SHA", usage: "the commit to record (default: GitHub Actions' or Jenkins')"}
	buildURLFlag = &flag{name: "build-url", value: "URL", usage: "the build to record (default: GitHub Actions' or Jenkins')"}
	buildFlags   = []*flag{commitFlag, buildURLFlag}
)

// build tells which commit and which build a release comes from.
func (in *invocation) build() (commit, url string) {
	getenv := in.env.Getenv
	commit, url = cmp.Or(getenv("GITHUB_SHA"), getenv("GIT_COMMIT")), getenv("BUILD_URL")
	if repository, run := getenv("GITHUB_REPOSITORY"), getenv("GITHUB_RUN_ID"); repository != "" && run != "" {
		url = cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com") + "/" + repository + "/actions/runs/" + run
		if attempt := getenv("GITHUB_RUN_ATTEMPT"); attempt != "" && attempt != "1" { // a rerun is another build
			url += "/attempts/" + attempt
		}
	}
	return cmp.Or(in.text(commitFlag), commit), cmp.Or(in.text(buildURLFlag), url)
}

// refuseDryRun keeps a command that has no dry run from writing when one is asked for all around.
func (in *invocation) refuseDryRun() error {
	if inherited, _ := config.ParseBool(in.env.Getenv(dryRunFlag.variable())); inherited || in.config.DryRun {
		return invalid.Errorf("%s has no dry run, but %s or the config's dry_run asks for one", in.command.name, dryRunFlag.variable())
	}
	return nil
}
