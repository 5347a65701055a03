package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// noteImageContainers learns which containers the key image sets. That needs none of its
// variables, which a job that takes another environment's images does not have.
func (r *ReleaseSettings) noteImageContainers(n *document.Node) {
	for _, item := range n.ItemsOf("image") {
		name, _, named := strings.Cut(item.Text, "=")
		if !named || strings.Contains(name, "${") {
			name = ""
		}
		if !slices.Contains(r.ImageContainers, name) {
			r.ImageContainers = append(r.ImageContainers, name)
		}
	}
}

// Environment loads another of the file's environments, as the file alone has it: this run's flags
// and --var are meant for its own. Its services have their ImageContainers.
func Environment(opts Options, name string) (*Config, error) {
	replacesImage := []Flag{{Name: "image-from", Source: "--image-from", Values: []string{name}}}
	return Load(Options{
		Dir: opts.Dir, File: opts.File, Environment: name, LookupEnv: opts.LookupEnv, Flags: [][]Flag{replacesImage},
		Version: opts.Version, OnWrongVersion: opts.OnWrongVersion,
	})
}

// Counterpart gives the service that stands in source where the named one stands among own.
func Counterpart(own []string, name string, source *Config) (ServiceSettings, error) {
	place, theirs := slices.Index(own, awsapi.ShortName(name)), source.Selected
	switch {
	case len(theirs) == 0:
		return ServiceSettings{}, fmt.Errorf("the environment %s names no service", source.Environment)
	case len(theirs) == 1 && len(own) <= 1:
		return theirs[0], nil
	case place < 0:
		return ServiceSettings{}, fmt.Errorf("services are paired by their place in the config, and %s has none there", name)
	case len(theirs) != len(own):
		return ServiceSettings{}, fmt.Errorf("services are paired by their place in the config, but %s has %s and this environment has %s",
			source.Environment, listed(theirs), strings.Join(own, ", "))
	}
	if namesake := indexOf(theirs, name); namesake >= 0 && namesake != place {
		return ServiceSettings{}, fmt.Errorf("services are paired by their place in the config, which would give %s the images of %s; list them in the same order as %s",
			name, theirs[place].Name, source.Environment)
	}
	return theirs[place], nil
}

// Listed gives the names of the environment's services in the file's order, whichever --service chose.
func (c *Config) Listed(opts Options) (names []string) {
	services := c.Services
	if c.Shared() { // --service has replaced the list
		opts.Flags, opts.Renders = nil, false
		if unflagged, err := Load(opts); err == nil {
			services = unflagged.Selected
		}
	}
	for _, service := range services {
		names = append(names, awsapi.ShortName(service.Name))
	}
	return names
}
