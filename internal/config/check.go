package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

func (r *resolver) checkUnique(services []ServiceSettings, nodes []*document.Node) {
	for i, service := range services {
		if indexOf(services, service.Name) < i {
			r.problems.Add(nodes[i].Position, "the service %s is named twice", awsapi.ShortName(service.Name))
		}
	}
}

func (r *resolver) checkNeeds(entries []*document.Node) {
	services := r.config.Services
	done := make([]bool, len(services))
	var visit func(i int, trail []string)
	visit = func(i int, trail []string) {
		if done[i] {
			return
		}
		trail = append(trail, services[i].Name)
		for n, need := range services[i].Needs {
			at := entries[i].ItemsOf("needs")[n].Position
			j := indexOf(services, need)
			if j < 0 {
				r.problems.Add(at, "%s needs %q, which is not among the services: %s", services[i].Name, need, listed(services))
			} else if start := slices.Index(trail, services[j].Name); start >= 0 {
				r.problems.Add(at, "needs form a cycle: %s needs %s", strings.Join(trail[start:], " needs "), need)
			} else {
				visit(j, trail)
			}
		}
		done[i] = true
	}
	for i := range services {
		visit(i, nil)
	}
}

// checkTaskServices sees that the task steps of n name known services, as those at the top must.
func (r *resolver) checkTaskServices(n *document.Node, top bool) {
	services := r.config.Services
	for _, step := range slices.Concat(n.ItemsOf("before"), n.ItemsOf("verify"), n.ItemsOf("after")) {
		task := step.Get("task")
		switch name := cmp.Or(step.Get("service"), task.Get("service")); {
		case name == nil && task != nil && top && len(services) > 1:
			r.problems.Add(task.Position, "this task needs the key service, to say whose revision and network it uses: %s", listed(services))
		case name != nil && !strings.Contains(name.Text, "${") && indexOf(services, name.Text) < 0:
			r.problems.Add(name.Position, "there is no service %q; the known ones are %s", name.Text, listed(services))
		}
	}
}

// FollowsService reports whether a base is another revision for each service.
func FollowsService(base string) bool { return base == "current" || base == "latest" }

// checkFlagsFit refuses a flag that would make the same of services that the file tells apart.
func (r *resolver) checkFlagsFit(tree *document.Node, entries []*document.Node) {
	differs := func(name string) bool {
		return slices.ContainsFunc(entries[min(1, len(entries)):], func(entry *document.Node) bool {
			return !same(setting(entry, name), setting(entries[0], name)) ||
				name == "base" && FollowsService(cmp.Or(entry.TextOf(name), tree.TextOf(name)))
		})
	}
	for _, flag := range r.flags.Fields {
		replaced := replacedBy(flag)
		if i := slices.IndexFunc(replaced, differs); i >= 0 {
			r.problems.Add(document.Position{}, "%s would hold for all of %s, though each has its own %s; choose one with --service, or pass what varies with --var",
				flag.File, listed(r.config.Selected), replaced[i])
		}
	}
}

// replacedBy lists the keys that make a service what it is, and that a flag takes the place of.
func replacedBy(flag document.Field) []string {
	switch flag.Key {
	case "revision":
		return []string{"revision", "template", "base", "image", "image_from", "ssm.paths", "set_env", "set_env_file", "unset_env"}
	case "ssm":
		return []string{"ssm.paths"}
	case "base":
		if !FollowsService(flag.Value.Text) {
			return []string{"base"}
		}
	case "template", "image", "set_env_file", "appspec", "codedeploy_group":
		return []string{flag.Key}
	}
	return nil
}

func setting(n *document.Node, dotted string) *document.Node {
	for name := range strings.SplitSeq(dotted, ".") {
		n = n.Get(name)
	}
	return n
}

func same(a, b *document.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, same) && len(a.Fields) == len(b.Fields) &&
		!slices.ContainsFunc(a.Fields, func(field document.Field) bool { return !same(field.Value, b.Get(field.Key)) })
}
