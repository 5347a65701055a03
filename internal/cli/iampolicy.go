package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/iampolicy"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/render"
)

var (
	essentialFlag = &flag{name: "essential", usage: "leave out all that a release can do without"}
	allowFlag     = &flag{name: "allow", value: "run|list|prune|hold", repeats: true, usage: "also allow run, status on a whole cluster, prune, or hold and unhold"}
	roleFlag      = &flag{name: "role", value: "pipeline|on-call|read-only", usage: "whom the policy is for; on-call may look, hold and roll back (default: pipeline)"}
)

func iamPolicyCommand() *command {
	return &command{
		name:    "iam-policy",
		summary: "print the least IAM policy that a config needs",
		details: "The policy allows a deploy, its revert, a rollback and the commands that only read, on just these\n" +
			"services and their roles. It reads the service, since a revert passes the previous revision's roles.\n" +
			"A statement whose Sid begins with Optional may be left out. The result is always JSON.",
		examples: []string{"ecsdeploy iam-policy --cluster shop --service web --template taskdef.json --ssm-path /shop/prod/web"},
		flags: slices.Concat(targetFlags, []*flag{roleFlag, essentialFlag, allowFlag}, renderFlags, []*flag{revisionFlag},
			judgingFlags, groupFlags, []*flag{appSpecFlag, deploymentConfigFlag}, commonFlags),
		describesConfig: true,
		run:             runIAMPolicy,
	}
}

// policyRun finds what one role needs for a config.
type policyRun struct {
	in   *invocation
	role string
}

func runIAMPolicy(ctx context.Context, in *invocation) error {
	allowed := in.list(allowFlag)
	for _, name := range allowed {
		if err := checkChoice(allowFlag, name); err != nil {
			return err
		}
	}
	role := cmp.Or(in.text(roleFlag), "pipeline")
	if err := checkChoice(roleFlag, role); err != nil {
		return err
	}
	if role == "read-only" && slices.ContainsFunc(allowed, func(name string) bool { return name != "list" }) {
		return invalid.Errorf("--role read-only allows no change, so it excludes --allow %s", strings.Join(allowed, ", "))
	}
	services, err := in.servicesOrNone()
	if err != nil {
		return err
	}
	p := &policyRun{in: in, role: role}
	type outcome struct {
		needs iampolicy.Needs
		err   error
	}
	var needs []iampolicy.Needs
	for _, found := range inspect.Each(services, func(s config.ServiceSettings) (o outcome) {
		o.needs, o.err = p.needsOf(ctx, s)
		return o
	}) {
		found.needs.RunsTasks = found.needs.RunsTasks || slices.Contains(allowed, "run")
		needs, err = append(needs, found.needs), errors.Join(err, found.err)
	}
	if err != nil {
		return err
	}
	sources, err := imageSourceNeeds(ctx, in)
	if err != nil {
		return err
	}
	scheduled, err := p.scheduleNeeds(ctx)
	if err != nil {
		return err
	}
	needs = slices.Concat(needs, sources, scheduled)

	options := iampolicy.Options{
		Essential: in.on(essentialFlag), List: role != "pipeline" || slices.Contains(allowed, "list"), Prune: slices.Contains(allowed, "prune"),
		Hold: role == "on-call" || slices.Contains(allowed, "hold"), ReadOnly: role == "read-only",
	}
	policy := iampolicy.For(needs, options)
	if size := policy.Size(); size > iampolicy.MaxManagedSize {
		adviseSplit(in, size, iampolicy.Split(needs, options))
	} else if policy.Compacted {
		in.log.Note("to fit in a managed policy, optional statements are merged with the others, and reads cover names that begin alike; writes and parameters stay exact")
	}
	return in.printJSON(policy)
}

// adviseSplit gives the commands that print a policy in parts, each for some of the services.
func adviseSplit(in *invocation, size int, parts [][]string) {
	tooLarge := fmt.Sprintf("the policy has %d characters, and IAM takes %d in a managed policy", size, iampolicy.MaxManagedSize)
	if len(parts) < 2 {
		in.warn(tooLarge + "; --essential prints a shorter one")
		return
	}
	in.warn(fmt.Sprintf("%s; print it in %d parts, and attach them all to the role", tooLarge, len(parts)))
	command := []string{"ecsdeploy"}
	for i, arg := range in.env.Args {
		if name, _, _ := strings.Cut(arg, "="); name != "--service" && (i == 0 || in.env.Args[i-1] != "--service") {
			command = append(command, shellWord(arg))
		}
	}
	for i, names := range parts {
		in.log.Note(fmt.Sprintf("%s --service %s > policy-%d.json", strings.Join(command, " "), strings.Join(names, " --service "), i+1))
	}
	for _, s := range in.config.Schedules {
		if s.Selected && s.Service == "" {
			in.warn(s.Name() + " moves with no service, so no part covers it; print its policy from a config that has only the schedules")
		}
	}
}

// checkChoice refuses a value that the flag's help does not list.
func checkChoice(f *flag, value string) error {
	if choices := strings.Split(f.value, "|"); !slices.Contains(choices, value) {
		return invalid.Errorf("--%s wants one of %s, not %q", f.name, strings.Join(choices, ", "), value)
	}
	return nil
}

// settingsNeeds gives what the config alone tells.
func settingsNeeds(s config.ReleaseSettings) iampolicy.Needs {
	needs := iampolicy.Needs{
		ListsRevisions: s.Base == "latest", PassesAlarms: s.IgnoreAlarms, ReadsAlarms: len(s.Alarm) > 0, Judges5xx: s.Judge5xx,
		ReplacedPaths: s.SSM.Replaced,
	}
	for _, path := range s.SSM.Paths {
		needs.SSMPaths = append(needs.SSMPaths, path.Path)
	}
	for _, file := range s.VarFile {
		needs.VarFiles = append(needs.VarFiles, string(file))
	}
	if s.DeploymentConfig != "" {
		needs.DeploymentConfigs = []string{s.DeploymentConfig}
	}
	return needs
}

func (p *policyRun) scheduleNeeds(ctx context.Context) ([]iampolicy.Needs, error) {
	selected := slices.DeleteFunc(slices.Clone(p.in.config.Schedules), func(s config.Schedule) bool { return !s.Selected })
	return inspect.All(selected, func(s config.Schedule) (iampolicy.Needs, error) {
		needs := settingsNeeds(s.Release)
		needs.Owner = s.Service
		inspector, err := p.in.inspector(ctx)
		if s.Release.Base = ""; err == nil { // a base is of the family that the task runs already
			err = p.addRendered(ctx, config.ServiceSettings{ReleaseSettings: s.Release}, &needs)
		}
		if err != nil {
			return needs, err
		}
		if warning := needs.DiscoverSchedule(ctx, inspector, entryOf(p.in, s)); warning != "" {
			p.in.warn(warning)
		}
		return needs, nil
	})
}

func (p *policyRun) needsOf(ctx context.Context, s config.ServiceSettings) (iampolicy.Needs, error) {
	needs := settingsNeeds(s.ReleaseSettings)
	needs.Owner = awsapi.ShortName(s.Name)
	if err := p.addRendered(ctx, s, &needs); err != nil {
		return needs, err
	}
	if err := p.addTasks(ctx, s, &needs); err != nil {
		return needs, err
	}
	if s.AppSpec != "" {
		spec, err := render.AppSpec(ctx, string(s.AppSpec), renderOptions(p.in, s))
		if err != nil {
			return needs, err
		}
		needs.AddLookups(spec.Parameters, spec.Stacks, spec.Secrets)
	}
	inspector, err := p.in.inspector(ctx)
	if err != nil {
		return needs, err
	}
	warnings, err := needs.Discover(ctx, inspector, p.in.target(s))
	for _, warning := range warnings {
		p.in.warn(warning)
	}
	return needs, err
}

// addRendered renders as far as a policy depends on it: without the parameters, which the role
// may not be allowed to read yet, and without an image that only the pipeline knows.
func (p *policyRun) addRendered(ctx context.Context, s config.ServiceSettings, needs *iampolicy.Needs) error {
	s.SSM = config.SSM{}
	switch {
	case s.Revision != "":
		def, _, err := p.in.definition(ctx, s)
		needs.Definitions = append(needs.Definitions, def)
		return err
	case s.Template == "" && s.Base == "":
		return nil
	}
	rendered, err := p.in.render(ctx, s, nil)
	if isInvalid(err) && len(s.Image) == 0 {
		s.Image = []string{"unknown"}
		if again, againErr := p.in.render(ctx, s, nil); againErr == nil {
			rendered, err = again, nil
		}
	}
	if err != nil {
		return err
	}
	needs.Definitions = append(needs.Definitions, rendered.Input)
	needs.AddLookups(rendered.Parameters, rendered.Stacks, rendered.Secrets)
	return nil
}

func (p *policyRun) addTasks(ctx context.Context, s config.ServiceSettings, needs *iampolicy.Needs) error {
	c := p.in.config
	tasks := tasksOf(s, c.After, s.After) // a rollback runs no others
	if p.role == "pipeline" {
		tasks = append(tasks, tasksOf(s, c.Before, c.Verify, s.Before, s.Verify)...)
	}
	s.SSM = config.SSM{}
	for _, task := range tasks {
		needs.RunsTasks, needs.TagsTasks = true, needs.TagsTasks || len(task.Tags) > 0
		if task.Template == "" {
			continue
		}
		rendered, err := renderTask(ctx, p.in, s, task, "unknown")
		if err != nil {
			return err
		}
		needs.Definitions = append(needs.Definitions, rendered.Input)
		needs.AddLookups(rendered.Parameters, rendered.Stacks, rendered.Secrets)
	}
	return nil
}
