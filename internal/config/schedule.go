package config

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// Schedule has either Rule or Schedule.
type Schedule struct {
	Rule      string `key:"rule" aws:"" doc:"An EventBridge rule: NAME, or BUS/NAME on another bus."`
	Schedule  string `key:"schedule" aws:"" doc:"A schedule of EventBridge Scheduler: NAME, or GROUP/NAME in another group."`
	Service   string `key:"service" aws:"" doc:"Among several services, the one that it moves with."`
	Cluster   string `key:"cluster" aws:"" doc:"The cluster that its task runs in. The default is the service's."`
	Template  Path   `key:"template" doc:"The template of a task definition of its own. By default it runs the service's new revision."`
	Container string `key:"container" aws:"" doc:"That template's app container."`

	// Selected is false for an entry that --service leaves out.
	Selected bool
	// Own means that it does not run a service's revision. Release then says what it runs instead, and
	// has no image if there is a Service, whose images it takes.
	Own     bool
	Release ReleaseSettings
}

// Name is the rule's or the schedule's.
func (s Schedule) Name() string { return cmp.Or(s.Rule, s.Schedule) }

func (s Schedule) key() [2]string {
	return [2]string{strings.TrimPrefix(s.Rule, "default/"), strings.TrimPrefix(s.Schedule, "default/")}
}

// OnlySchedules reports whether the config releases scheduled tasks and no service.
func (c *Config) OnlySchedules() bool { return len(c.Selected) == 0 && len(c.Schedules) > 0 }

// maxSchedules is about as many as fit in the tags of one revision.
const maxSchedules = 100

var scheduleName = regexp.MustCompile(`^([\w.-]+/)*[\w.-]{1,64}$`)

func (s *shaper) checkSchedule(n *document.Node) {
	if len(only(n, "rule", "schedule").Fields) != 1 {
		s.problems.Add(n.Position, "an entry of schedules needs exactly one of the keys rule and schedule")
	}
	if container := n.Get("container"); container != nil && n.Get("template") == nil {
		s.problems.Add(container.Position, "container belongs to an entry that has a template")
	}
}

// decodeSchedules comes after the services, on which the entries depend.
func (r *resolver) decodeSchedules(tree *document.Node) {
	c, entries := r.config, tree.ItemsOf("schedules")
	if len(entries) == 0 || len(r.problems) > 0 {
		return
	}
	if len(entries) > maxSchedules {
		r.problems.Add(entries[maxSchedules].Position, "schedules may have at most %d entries", maxSchedules)
		return
	}
	services := r.listedServices(tree)
	for _, entry := range entries {
		var one Schedule
		top := scope{resolver: r, tree: overlay(without(tree, "services"), r.flags)}
		known := len(r.problems)
		if top.decode(without(entry, "template"), reflect.ValueOf(&one).Elem(), key{}); len(r.problems) == known {
			r.checkScheduleName(one, entry)
			r.placeSchedule(&one, entry, services)
		}
		if len(r.problems) == known && one.Selected && one.Own {
			r.decodeOwn(&one, entry, tree)
		}
		c.Schedules = append(c.Schedules, one)
	}
	if c.OnlySchedules() {
		r.checkOnlySchedules(tree)
	}
}

// listedServices gives those of the file, whichever --service chose, or else those of --service.
func (r *resolver) listedServices(tree *document.Node) []ServiceSettings {
	if !r.config.Shared() {
		return r.config.Services
	}
	var services []ServiceSettings
	for _, name := range r.salvage(overlay(tree, without(r.flags, "service")), "service").Service {
		services = append(services, ServiceSettings{Name: name})
	}
	if len(services) == 0 {
		return r.config.Selected
	}
	return services
}

func (r *resolver) checkScheduleName(one Schedule, entry *document.Node) {
	switch {
	case !scheduleName.MatchString(one.Name()):
		r.problems.Add(entry.Position, "%q cannot be the name of a rule or schedule; write NAME, BUS/NAME or GROUP/NAME, and no ARN", one.Name())
	case slices.ContainsFunc(r.config.Schedules, func(other Schedule) bool { return other.key() == one.key() }):
		r.problems.Add(entry.Position, "%s is named twice", one.Name())
	}
}

// placeSchedule settles which service an entry moves with, and whether this run acts on it.
func (r *resolver) placeSchedule(one *Schedule, entry *document.Node, services []ServiceSettings) {
	c := r.config
	one.Own = entry.Get("template") != nil || len(services) == 0
	switch {
	case one.Service != "" && indexOf(services, one.Service) < 0:
		r.problems.Add(entry.Get("service").Position, "there is no service %q; the known ones are %s", one.Service, cmp.Or(listed(services), "none"))
	case one.Service != "" || len(services) == 0:
	case c.Shared() || len(services) == 1:
		one.Service = services[0].Name
	case !one.Own:
		r.problems.Add(entry.Position, "%s needs a template, or the key service to say whose revision it runs: %s", one.Name(), listed(services))
	}
	one.Service = awsapi.ShortName(one.Service)
	cluster := c.Cluster
	if i := indexOf(c.Selected, one.Service); i >= 0 {
		one.Selected, cluster = true, c.Selected[i].Cluster
	} else if one.Service == "" {
		one.Selected = len(c.Selected) == len(services)
	}
	one.Cluster = cmp.Or(one.Cluster, cluster)
}

// decodeOwn gives an entry the settings of its service, or those that a service would inherit.
func (r *resolver) decodeOwn(one *Schedule, entry, tree *document.Node) {
	inherited := namesOf(releaseKeys)
	settings, flags := only(tree, inherited...), only(r.flags, inherited...)
	if i := indexOf(r.config.Services, one.Service); i >= 0 {
		settings = overlay(settings, only(tree.ItemsOf("services")[i], inherited...))
	}
	if entry.Get("template") != nil {
		flags = without(flags, "revision") // which would displace the variables that the template is to get
	}
	settings = overlay(settings, flags)
	if entry.Get("template") != nil {
		settings = merge(without(settings, "template", "literal", "base", "revision", "container"), only(entry, "template", "container"))
	}
	if one.Service != "" {
		settings = without(settings, "image", "image_from")
	} else if settings.Get("image_from") != nil && r.opts.Renders {
		r.problems.Add(entry.Position, "image_from pairs services, so %s needs the key service, to say whose images it takes", one.Name())
	}
	r.decode(without(settings, "appspec", "hooks"), settings, &one.Release)
	r.noteSensitive(settings)
}

// checkOnlySchedules refuses what has no meaning without a service.
func (r *resolver) checkOnlySchedules(tree *document.Node) {
	for _, step := range slices.Concat(tree.ItemsOf("before"), tree.ItemsOf("verify"), tree.ItemsOf("after")) {
		if task := step.Get("task"); task != nil {
			r.problems.Add(task.Position, "a task step runs in a service's network, and this config has no service")
		}
	}
	if slices.ContainsFunc(tree.ItemsOf("schedules"), func(entry *document.Node) bool { return entry.Get("template") == nil }) {
		return
	}
	for _, flag := range only(r.flags, "template", "base", "revision").Fields {
		r.problems.Add(document.Position{}, "%s would hold for nothing, since each entry of schedules has a template of its own", flag.File)
	}
}
