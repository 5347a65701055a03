package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// resolver turns the tree of one environment, and the flags, into a Config.
type resolver struct {
	opts     Options
	config   *Config
	flags    *document.Node
	problems document.Problems
	varFiles map[string]vars.Set
	// noted holds the var files whose sensitive values are known.
	noted map[string]bool
	// top holds the settings with which var files in S3 are read. While it is nil they are not.
	top    *document.Node
	awsErr error
}

func (r *resolver) resolve(tree *document.Node) {
	entries := tree.ItemsOf("services")
	if len(entries) == 0 {
		r.shared(overlay(tree, r.flags))
	} else {
		r.fleet(tree, entries)
	}
	if r.opts.Notifies {
		r.decodeNotify(overlay(tree, r.flags))
	}
	c := r.config
	locate := func(name string, cluster *string) {
		r.problems = append(r.problems, Locate(name, cluster, &c.Region)...)
	}
	if len(c.Selected) == 0 {
		locate("", &c.Cluster)
	}
	for i := range c.Selected {
		locate(c.Selected[i].Name, &c.Selected[i].Cluster)
	}
	// --service chooses among services by name, but an ARN also says where the service is, and in which account.
	for _, name := range c.Service {
		if i := indexOf(c.Selected, name); i >= 0 && !c.Shared() {
			if locate(name, &c.Selected[i].Cluster); arn.IsARN(name) {
				c.Selected[i].Name = name
			}
		}
	}
	r.decodeSchedules(tree)
}

// decode fills into from n, with the variables that tree declares.
func (r *resolver) decode(n, tree *document.Node, into interface{ release() *ReleaseSettings }) {
	if n.Get("image_from") != nil {
		into.release().noteImageContainers(n)
		n = without(n, "image")
	}
	n = without(n, r.opts.unusedKeys()...)
	s := scope{resolver: r, tree: tree}
	s.decode(without(n, "notify", "schedules"), reflect.ValueOf(into).Elem(), key{})
	if n.Get("vars") != nil {
		into.release().BrokenVars, into.release().VarWarnings = s.varFaults()
	}
}

func (r *ReleaseSettings) release() *ReleaseSettings { return r }

// salvage decodes one key of tree as far as it can, and reports nothing.
func (r *resolver) salvage(tree *document.Node, name string) (settings Settings) {
	quiet := scope{resolver: &resolver{opts: r.opts, config: &Config{}, varFiles: r.varFiles}, tree: tree, noFiles: name == "var_file"}
	quiet.decode(only(tree, name), reflect.ValueOf(&settings).Elem(), key{})
	return settings
}

func (r *resolver) shared(tree *document.Node) {
	c := r.config
	r.decode(tree, tree, &c.Settings)
	r.noteSensitive(tree)
	if len(r.problems) > 0 {
		return
	}
	for _, name := range c.Service {
		c.Selected = append(c.Selected, ServiceSettings{Name: name, ReleaseSettings: c.ReleaseSettings})
	}
	r.checkUnique(c.Selected, tree.ItemsOf("service"))
}

func (r *resolver) fleet(tree *document.Node, entries []*document.Node) {
	c := r.config
	top := overlay(without(tree, "services"), r.flags)
	// What the services inherit is decoded for each of them, since it may use their variables.
	r.decode(without(top, namesOf(definitionKeys)...), top, &c.Settings)

	inherited := namesOf(releaseKeys)
	scopes := make([]*document.Node, len(entries))
	c.Services = make([]ServiceSettings, len(entries))
	for i, entry := range entries {
		scopes[i] = overlay(inherit(only(tree, inherited...), entry), only(r.flags, inherited...))
		r.decode(only(entry, "name", "needs"), scopes[i], &c.Services[i])
	}
	if len(r.problems) > 0 {
		return
	}
	r.checkUnique(c.Services, entries)
	r.checkNeeds(entries)
	r.checkTaskServices(tree, true)

	var chosen []*document.Node
	for _, i := range r.selection() {
		var service ServiceSettings
		r.decode(scopes[i], scopes[i], &service)
		service.SSM.Replaced = r.replacedPaths(tree, scopes[i], service.SSM.Paths)
		r.noteSensitive(scopes[i])
		r.checkTaskServices(entries[i], false)
		c.Selected, chosen = append(c.Selected, service), append(chosen, entries[i])
	}
	r.checkFlagsFit(tree, chosen)
}

// inherit lays a service's entry over the shared settings. Its image does not displace image_from,
// or an image that the other environment never ran would be released.
func inherit(shared, entry *document.Node) *document.Node {
	if entry.Get("image") == nil {
		return overlay(shared, entry)
	}
	return merge(overlay(shared, entry), only(shared, "image_from"))
}

// replacedPaths lists the shared SSM paths that a service's own leave out. A flag replaces them on purpose.
func (r *resolver) replacedPaths(shared, service *document.Node, own []SSMPath) (replaced []string) {
	if !r.opts.Renders || r.flags.Get("ssm") != nil || service.Get("ssm") == nil {
		return nil
	}
	for _, path := range r.salvage(merge(service, only(shared, "ssm")), "ssm").SSM.Paths {
		isPath := func(other SSMPath) bool {
			return strings.TrimSuffix(other.Path, "/") == strings.TrimSuffix(path.Path, "/")
		}
		if path.Path != "" && !slices.ContainsFunc(own, isPath) {
			replaced = append(replaced, path.Path)
		}
	}
	return replaced
}

// selection returns the indexes of the services that --service chose, in the file's order.
func (r *resolver) selection() []int {
	c := r.config
	var chosen []int
	for _, name := range c.Service {
		i := indexOf(c.Services, name)
		if i < 0 {
			r.problems.Add(document.Position{File: c.File}, "there is no service %q; the known ones are %s", name, listed(c.Services))
			continue
		}
		chosen = append(chosen, i)
	}
	if len(c.Service) == 0 {
		for i := range c.Services {
			chosen = append(chosen, i)
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// Locate fills in cluster and region from the ARNs of service and cluster, and reports those that
// contradict what is already set.
func Locate(service string, cluster, region *string) (problems document.Problems) {
	for _, name := range []string{*cluster, service} {
		parts, err := arn.Parse(name)
		if err != nil {
			continue
		}
		if *region = cmp.Or(*region, parts.Region); *region != parts.Region {
			problems.Add(document.Position{}, "%s is not in the region %s", name, *region)
		}
		// The older form of a service's ARN has no cluster.
		if path := strings.Split(parts.Resource, "/"); len(path) >= 3 {
			if *cluster = cmp.Or(*cluster, path[1]); awsapi.ShortName(*cluster) != path[1] {
				problems.Add(document.Position{}, "%s is not in the cluster %s", name, *cluster)
			}
		}
	}
	return problems
}

func indexOf(services []ServiceSettings, name string) int {
	name = awsapi.ShortName(name)
	return slices.IndexFunc(services, func(s ServiceSettings) bool { return awsapi.ShortName(s.Name) == name })
}

func listed(services []ServiceSettings) string {
	names := make([]string, len(services))
	for i, service := range services {
		names[i] = awsapi.ShortName(service.Name)
	}
	return strings.Join(names, ", ")
}
