package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/scaffold"
	"github.com/ecsdeploy/ecsdeploy/render"
)

func initCommand() *command {
	return &command{
		name:    "init",
		summary: "write a config and a template from a live service",
		details: "The template is the revision that serves, less the app's image and what AWS added, so diff\n" +
			"right after shows no change. Nothing is overwritten, and nothing in AWS changes.",
		examples: []string{"ecsdeploy init --cluster shop --service web", "ecsdeploy init --cluster shop --service web --service worker"},
		flags: slices.Concat([]*flag{
			clusterFlag, serviceFlag.with("the service's name or ARN; several get one config, and a template each"),
			configFlag.with("the config to write (default: " + config.DefaultFile + ")"),
			templateFlag.with("the template to write, as JSON (default: taskdef.json beside the config)"),
			containerFlag.with("the app container (default: the only essential one)"),
		}, groupFlags, []*flag{regionFlag, profileFlag, assumeRoleFlag, outputFlag, debugFlag}),
		standalone: true,
		run:        runInit,
	}
}

// initResult's own fields are those of the first service.
type initResult struct {
	initService
	Config   string        `json:"config"`
	Services []initService `json:"services"`
}

type initService struct {
	Cluster  string `json:"cluster"`
	Service  string `json:"service"`
	Revision string `json:"revision"`
	Template string `json:"template"`
}

// scaffolder writes a config, and a template for each service.
type scaffolder struct {
	in            *invocation
	configName    string
	templateNames []string
}

func runInit(ctx context.Context, in *invocation) error {
	targets, err := initTargets(in)
	if err != nil {
		return err
	}
	configName := cmp.Or(in.text(configFlag), config.DefaultFile)
	templateNames := initTemplates(in, configName, targets)
	s := &scaffolder{in: in, configName: configName, templateNames: templateNames}
	references, err := s.checkPaths()
	if err != nil {
		return err
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return err
	}
	fleet, err := inspect.All(targets, func(target deploy.Target) (*scaffold.Live, error) { return scaffold.Read(ctx, inspector, target) })
	if err != nil {
		return err
	}
	if err := s.write(fleet, references); err != nil {
		return err
	}

	result := initResult{Config: configName}
	var families []string
	for i, live := range fleet {
		s.reviewTemplate(ctx, live, templateNames[i])
		families = append(families, *live.Definition.Family)
		result.Services = append(result.Services, initService{live.Cluster, live.Service, live.Revision, templateNames[i]})
	}
	mentionUnnamed(ctx, in, inspector, targets, families, nil)
	result.initService = result.Services[0]
	return in.print(result, func(w io.Writer) {
		also := report.Escape(configName) + " and "
		for i, live := range fleet {
			fmt.Fprintf(w, "Wrote %s%s from %s in %s/%s.\n",
				also, report.Escape(templateNames[i]), whichServes(live.Revision, live.Serves), live.Cluster, live.Service)
			also = ""
		}
		release := "deploy --image REF releases."
		if len(fleet) > 1 {
			release = "deploy releases, once each service's image is set in the config."
		}
		fmt.Fprintln(w, "Next: diff and check only read, iam-policy prints the pipeline's policy, and "+release)
		if filepath.Clean(configName) != config.DefaultFile {
			fmt.Fprintf(w, "Give each of them --config %s.\n", report.Escape(configName))
		}
	})
}

func (s *scaffolder) write(fleet []*scaffold.Live, references []string) error {
	container, role := s.in.text(containerFlag), s.in.text(assumeRoleFlag)
	var files []scaffold.File
	for i, live := range fleet {
		if err := live.CheckContainer(container); err != nil {
			return invalid.Mark(err)
		}
		template, err := scaffold.Template(live.WithoutAppImage(container))
		if err != nil {
			return err
		}
		files = append(files, scaffold.File{Path: config.Join(s.in.env.Dir, s.templateNames[i]), Content: template})
	}
	content := fleet[0].Config(references[0], container, role)
	if len(fleet) > 1 {
		content = scaffold.FleetConfig(fleet, references, container, role)
	}
	return scaffold.Create(append(files, scaffold.File{Path: config.Join(s.in.env.Dir, s.configName), Content: content})...)
}

// reviewTemplate warns of what to edit in a template that has just been written.
func (s *scaffolder) reviewTemplate(ctx context.Context, live *scaffold.Live, name string) {
	for _, warning := range live.Warnings() {
		s.in.log.Warn(document.Problem{Position: document.Position{File: name}, Message: warning})
	}
	// ECS accepts a few things that a template may not hold, such as another tool's placeholder.
	if _, err := render.Render(ctx, render.Options{Template: config.Join(s.in.env.Dir, name), Images: live.Images()}); err != nil {
		for _, problem := range problemsOf(err) {
			problem.Message = "edit this before a deploy: " + problem.Message
			s.in.log.Warn(problem)
		}
	}
}

// initTargets names the live services, and takes from their ARNs what no flag gives.
func initTargets(in *invocation) (targets []deploy.Target, err error) {
	names, region := in.list(serviceFlag), in.text(regionFlag)
	for _, f := range []*flag{templateFlag, groupFlag} {
		if len(names) > 1 && in.text(f) != "" {
			return nil, invalid.Errorf("--%s fits only one service, and --service names %d", f.name, len(names))
		}
	}
	for _, name := range names {
		target := deploy.Target{
			Cluster: in.text(clusterFlag), Service: name,
			CodeDeployApplication: in.text(applicationFlag), CodeDeployGroup: in.text(groupFlag),
		}
		if problems := config.Locate(name, &target.Cluster, &region); len(problems) > 0 {
			return nil, &config.Error{Problems: problems}
		}
		if slices.ContainsFunc(targets, func(t deploy.Target) bool { return awsapi.ShortName(t.Service) == awsapi.ShortName(name) }) {
			return nil, invalid.Errorf("the service %s is named twice", awsapi.ShortName(name))
		}
		targets = append(targets, target)
	}
	if len(targets) == 0 || slices.ContainsFunc(targets, func(t deploy.Target) bool { return t.Cluster == "" }) {
		return nil, invalid.Errorf("name the live service with --cluster and --service")
	}
	in.given[regionFlag.name].values = []string{region}
	return targets, nil
}

// initTemplates names the template to write for each service.
func initTemplates(in *invocation, configName string, targets []deploy.Target) (names []string) {
	dir := filepath.Dir(configName)
	if len(targets) == 1 {
		return []string{cmp.Or(in.text(templateFlag), filepath.Join(dir, "taskdef.json"))}
	}
	for _, target := range targets {
		names = append(names, filepath.Join(dir, "taskdef-"+awsapi.ShortName(target.Service)+".json"))
	}
	return names
}

// checkPaths refuses paths that are taken, and gives the templates' as the config will have them.
func (s *scaffolder) checkPaths() (references []string, err error) {
	paths := []string{config.Join(s.in.env.Dir, s.configName)}
	absoluteConfig, _ := filepath.Abs(paths[0])
	for _, name := range s.templateNames {
		path := config.Join(s.in.env.Dir, name)
		absolute, _ := filepath.Abs(path)
		if name == "-" || absolute == absoluteConfig {
			return nil, invalid.Errorf("--template wants a file of its own to write")
		}
		reference, err := filepath.Rel(filepath.Dir(absoluteConfig), absolute)
		if err != nil { // on another drive
			reference = absolute
		}
		paths, references = append(paths, path), append(references, filepath.ToSlash(reference))
	}
	if s.in.text(configFlag) == "" { // the new file would hide this one
		paths = append(paths, config.Join(s.in.env.Dir, "ecsdeploy.yml"))
	}
	if taken := scaffold.Taken(paths...); len(taken) > 0 {
		return nil, invalid.Errorf("init overwrites nothing, and found %s; name other files with --config and --template", strings.Join(taken, " and "))
	}
	return references, nil
}
