package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/iampolicy"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

var imageFromFlag = &flag{name: "image-from", value: "ENV", usage: "take the images, by digest, that serve in another of the config's environments"}

// sourceEnvironment is one that --image-from names, with its own way into AWS.
type sourceEnvironment struct {
	*config.Config
	inspector *inspect.Inspector
}

// imageSource is where one selected service gets its images.
type imageSource struct {
	*sourceEnvironment
	from config.ServiceSettings
	to   *config.ServiceSettings
}

// takeImages turns each image_from into the images that --image would give, so that nothing after
// it knows the difference. If one source is refused, none is taken.
func takeImages(ctx context.Context, in *invocation) error {
	if in.config == nil || in.command.describesConfig {
		return nil
	}
	sources, err := imageSources(ctx, in)
	if err != nil {
		return err
	}
	targets, read := map[*sourceEnvironment][]deploy.Target{}, map[*sourceEnvironment]*inspect.Sources{}
	for _, source := range sources {
		targets[source.sourceEnvironment] = append(targets[source.sourceEnvironment], source.target())
	}
	for environment, services := range targets {
		read[environment] = environment.inspector.Sources(ctx, services)
	}
	return errors.Join(inspect.Each(sources, func(source imageSource) error {
		name := fmt.Sprintf("%s/%s in %s", awsapi.ShortName(source.from.Cluster), awsapi.ShortName(source.from.Name), source.Environment)
		proved, err := read[source.sourceEnvironment].Proved(ctx, source.target(), source.containers(), cmp.Or(source.from.Container, source.to.Container))
		if err != nil {
			return fmt.Errorf("--image-from cannot take the images of %s: %w", name, err)
		}
		for _, warning := range proved.Warnings {
			in.warn(name + ": " + warning)
		}
		in.log.Note(fmt.Sprintf("%s serves %s, so %s gets %s", name, taskdef.Name(proved.Revision), awsapi.ShortName(source.to.Name), strings.Join(proved.Images, " and ")))
		source.to.Image, source.to.ImageCommit = proved.Images, &proved.Commit
		return nil
	})...)
}

// buildOf is build for one service. A promotion records the commit of the release that it promotes, since
// the job may have checked out any other.
func buildOf(in *invocation, s config.ServiceSettings) (commit, url string) {
	if commit, url = in.build(); s.ImageCommit != nil {
		commit = cmp.Or(in.text(commitFlag), *s.ImageCommit)
	}
	return commit, url
}

// imageSources pairs each selected service that has image_from with its counterpart. It calls nothing.
func imageSources(ctx context.Context, in *invocation) (sources []imageSource, err error) {
	if len(in.config.Selected) == 0 && in.config.ImageFrom != "" {
		return nil, invalid.Errorf("--image-from pairs services, so name the service with --service, or with service: in %s", in.configName())
	}
	environments := map[string]*sourceEnvironment{}
	var listed []string
	for i, service := range in.config.Selected {
		name := service.ImageFrom
		if name == "" {
			continue
		}
		if environments[name] == nil {
			if environments[name], err = openSource(ctx, in, name); err != nil {
				return nil, err
			}
			listed = in.config.Listed(in.configOptions())
		}
		source := imageSource{sourceEnvironment: environments[name], to: &in.config.Selected[i]}
		if source.from, err = config.Counterpart(listed, service.Name, source.Config); err != nil {
			return nil, invalid.Errorf("--image-from %s: %w", name, err)
		}
		if err := checkImageSource(in, source); err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func openSource(ctx context.Context, in *invocation, name string) (*sourceEnvironment, error) {
	known := config.Environments(in.configOptions())
	if others := slices.DeleteFunc(known, func(other string) bool { return other == in.config.Environment }); !slices.Contains(others, name) {
		return nil, invalid.Errorf("--image-from wants another environment of %s, not %q; it has %s", in.configName(), name, cmp.Or(strings.Join(others, ", "), "none"))
	}
	loaded, err := config.Environment(in.configOptions(), name)
	if err != nil {
		return nil, err
	}
	in.log.Add(loaded.Sensitive...)
	// The command line stands in for what the environment leaves open, as AWS's variables do.
	loaded.Region, loaded.Debug = cmp.Or(loaded.Region, in.text(regionFlag)), in.config.Debug
	if loaded.Profile == "" {
		loaded.Profile = in.text(profileFlag)
		if loaded.Account == "" || loaded.Account == in.config.Account {
			loaded.AssumeRole = cmp.Or(loaded.AssumeRole, in.text(assumeRoleFlag))
		}
	}
	cfg, err := in.loadAWS(ctx, loaded.Settings)
	if err != nil {
		return nil, fmt.Errorf("--image-from %s: %w", name, err)
	}
	return &sourceEnvironment{loaded, inspect.New(inRole(cfg, loaded.AssumeRole), "")}, nil
}

func checkImageSource(in *invocation, source imageSource) error {
	switch {
	case source.from.Cluster == "":
		return invalid.Errorf("--image-from %s: that environment names no cluster", source.Environment)
	case sharesIdentity(in, source) && source.Region == in.config.Region && source.target() == in.target(*source.to):
		return invalid.Errorf("--image-from %s: that environment names the very service that is to be released, %s", source.Environment, source.to.Name)
	}
	return nil
}

func sharesIdentity(in *invocation, source imageSource) bool {
	return source.Profile == in.config.Profile && source.AssumeRole == in.config.AssumeRole
}

// imageSourceNeeds gives the sources that this environment's own role must be able to read.
func imageSourceNeeds(ctx context.Context, in *invocation) ([]iampolicy.Needs, error) {
	sources, err := imageSources(ctx, in)
	if err != nil {
		return nil, err
	}
	sources = slices.DeleteFunc(sources, func(source imageSource) bool { return !sharesIdentity(in, source) })
	return inspect.All(sources, func(source imageSource) (iampolicy.Needs, error) {
		// With a definition at hand, a service that cannot be read yet costs only a warning.
		needs := iampolicy.Needs{ImageSource: true, Definitions: []*taskdef.Input{{Family: new("*")}}}
		warnings, err := needs.Discover(ctx, source.inspector, source.target())
		for _, warning := range warnings {
			in.warn(warning)
		}
		return needs, err
	})
}

func (s imageSource) target() deploy.Target { return targetIn(s.Config, s.from) }

// containers gives those that the key image would set, in either environment, and else the app container.
func (s imageSource) containers() []string {
	for _, named := range [][]string{s.to.ImageContainers, s.from.ImageContainers} {
		if len(named) > 0 {
			return named
		}
	}
	return []string{""}
}
