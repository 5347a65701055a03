package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/render"
)

// invocation is one run of one command.
type invocation struct {
	env     Env
	command *command
	given   map[string]*given
	args    []string
	// config is the file, the environment and the flags as one. It is nil for a standalone command, and with --all-envs.
	config *config.Config
	// configErr is kept, since the file may be a pipe that cannot be read again.
	configErr error
	log       *report.Log
	// interrupted is closed at the first signal.
	interrupted <-chan struct{}

	// prompting lets one question be asked at a time.
	prompting chan struct{}

	aws     awsLoader
	readURL urlReader
	renders render.Cache
	deploys struct {
		once     sync.Once
		deployer *deploy.Deployer
	}
	inspects struct {
		once      sync.Once
		inspector *inspect.Inspector
	}
}

func newInvocation(ctx context.Context, env Env) *invocation {
	opts := report.Options{Colour: env.coloured(env.Terminal.Stderr), GitHub: report.FindGitHub(env.Getenv)}
	if env.watched(env.Terminal.Stderr) {
		opts.Size = env.Terminal.Size
	}
	in := &invocation{env: env, interrupted: ctx.Done(), given: map[string]*given{}, prompting: make(chan struct{}, 1), log: report.NewLog(env.Stderr, opts)}
	in.log.Add(vars.Suspects(env.Environ)...)
	in.log.Add(env.slackURL())
	in.readURL = in.urlReader(ctx)
	return in
}

// watched reports whether a person reads a stream as it is drawn. Some CI systems give a job a
// terminal of no real size, and keep every redraw in its log.
func (e *Env) watched(terminal bool) bool {
	return terminal && e.Getenv("TERM") != "dumb" && e.Getenv("CI") == "" && e.Getenv("JENKINS_URL") == "" && report.FindGitHub(e.Getenv) == nil
}

// style is what standard output can show.
func (e *Env) style() report.Style {
	style := report.Style{Colour: e.coloured(e.Terminal.Stdout)}
	if e.watched(e.Terminal.Stdout) {
		style.Width = e.Terminal.Width
	}
	return style
}

func (e *Env) coloured(terminal bool) bool {
	return terminal && e.Getenv("NO_COLOR") == "" && e.Getenv("TERM") != "dumb"
}

// list returns what the command line, or else the flag's variable, gave a flag.
func (in *invocation) list(f *flag) []string {
	if g := in.given[f.name]; g != nil {
		return g.values
	}
	return nil
}

// text is list for a flag that does not repeat. It is "" only if the flag was not given.
func (in *invocation) text(f *flag) string { return cmp.Or(in.list(f)...) }

// on is text for a switch.
func (in *invocation) on(f *flag) bool {
	on, _ := config.ParseBool(in.text(f))
	return on
}

// pairs is list for a flag of NAME=VALUE. The later wins.
func (in *invocation) pairs(f *flag) map[string]string {
	pairs := map[string]string{}
	for _, pair := range in.list(f) {
		name, value, _ := strings.Cut(pair, "=")
		pairs[name] = value
	}
	return pairs
}

func (in *invocation) loadConfig() error {
	if in.command.standalone || in.on(allEnvsFlag) {
		if output := in.text(outputFlag); output != "" && output != "text" && output != "json" {
			return invalid.Errorf("%s wants one of text, json, not %q", in.given[outputFlag.name].source, output)
		}
		return nil
	}
	if in.config, in.configErr = config.Load(in.configOptions()); in.configErr != nil {
		return in.configErr
	}
	maskConfig(in.log.Secrets, in.config)
	in.log.AddVariables(in.pairs(varFlag))
	if names := in.config.FromEnvironment; len(names) > 0 {
		in.log.Note(in.config.File + " takes from the process environment: " + strings.Join(names, ", "))
	}
	for _, warning := range in.config.Warnings {
		in.log.Warn(warning)
	}
	if in.command.sendsMessages() {
		addSlackURL(in.config, in.env.slackURL())
	}
	return checkNotify(in.config, in.command.verb)
}

func (in *invocation) configOptions() config.Options {
	opts := config.Options{
		Dir: in.env.Dir, File: in.text(configFlag), Environment: in.text(envFlag),
		Vars: in.pairs(varFlag), LookupEnv: in.env.LookupEnv, ReadURL: in.readURL, Renders: in.needsTemplate(), Notifies: in.command.sendsMessages(),
		Judges: in.given[alarmFlag.name] != nil, Version: in.env.Version, OnWrongVersion: in.command.onWrongVersion(),
		LabelsAsTyped: wantsMarkdown(in),
	}
	// Variables come first, so that a typed flag displaces those that it excludes.
	for _, typed := range []bool{false, true} {
		var layer []config.Flag
		for _, f := range in.command.flags {
			if g := in.given[f.name]; len(g.values) > 0 && config.KeyOf(f.name) != "" && (g.source != f.variable()) == typed {
				layer = append(layer, config.Flag{Name: f.name, Source: g.source, Values: g.values})
			}
		}
		opts.Flags = append(opts.Flags, layer)
	}
	return opts
}

// needsTemplate reports whether the command line has any use for the config's template and its variables.
func (in *invocation) needsTemplate() bool {
	return in.given[templateFlag.name] != nil && !in.on(servingFlag) && !in.comparesReleases()
}

// services returns the services to act on, and refuses to go on without one, or without its cluster.
func (in *invocation) services() ([]config.ServiceSettings, error) {
	selected := in.config.Selected
	if len(selected) == 0 {
		return nil, invalid.Errorf("name the service with --service, or with service: in %s", in.configName())
	}
	if slices.ContainsFunc(selected, func(s config.ServiceSettings) bool { return s.Cluster == "" }) {
		return nil, invalid.Errorf("name the cluster with --cluster, or with cluster: in %s", in.configName())
	}
	return selected, nil
}

// service is services for a command that acts on exactly one.
func (in *invocation) service() (config.ServiceSettings, error) {
	selected, err := in.services()
	if err != nil {
		return config.ServiceSettings{}, err
	}
	if len(selected) > 1 {
		return config.ServiceSettings{}, in.chooseOne()
	}
	return selected[0], nil
}

func (in *invocation) chooseOne() error {
	return invalid.Errorf("%s acts on one service; choose it with --service: %s", in.command.name, strings.Join(in.serviceNames(), ", "))
}

func (in *invocation) serviceNames() []string {
	var names []string
	for _, service := range in.config.Selected {
		names = append(names, awsapi.ShortName(service.Name))
	}
	return names
}

func (in *invocation) configName() string { return cmp.Or(in.config.File, config.DefaultFile) }

func (in *invocation) target(s config.ServiceSettings) deploy.Target { return targetIn(in.config, s) }

func targetIn(c *config.Config, s config.ServiceSettings) deploy.Target {
	return deploy.Target{
		Cluster: s.Cluster, Service: s.Name, Account: string(c.Account),
		CodeDeployApplication: s.CodeDeployApplication, CodeDeployGroup: s.CodeDeployGroup,
	}
}
