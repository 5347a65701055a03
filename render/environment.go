package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

func variablesOf(container *document.Node) []*document.Node {
	return slices.Concat(container.ItemsOf("environment"), container.ItemsOf("secrets"))
}

// injectVariables applies SSM, then --set-env and --unset-env. It returns the record of what came from SSM.
func (r *renderer) injectVariables(d *draft, fromSSM []variable, result *Result) tags.Injected {
	app, record, used := d.app, tags.Injected{}, map[string]variable{}
	var targets []*document.Node
	for _, name := range r.SSM.Containers {
		targets = append(targets, d.containerNamed(name, "ssm.containers"))
	}
	for _, container := range append(targets, app) {
		if container == nil {
			continue
		}
		setVariables(container, fromSSM)
		for _, v := range fromSSM {
			if container != app || !r.overrides(v.name) {
				record.Add(container.TextOf("name"), v.name, tags.PathID(v.path))
				used[v.name] = v
			}
		}
	}
	var awkward []string
	for name, v := range used {
		if v.secret {
			result.SSMSecrets++
		} else {
			result.SSMVariables++
		}
		if strings.ContainsAny(name, ".-") || strings.IndexAny(name, "0123456789") == 0 {
			awkward = append(awkward, name)
		}
	}
	if len(awkward) > 0 {
		r.warnings.Add(document.Position{}, "SSM gives names that a shell in the container would drop, for a dot, a dash or a leading digit: %s", listNames(awkward))
	}
	if app != nil {
		setVariables(app, r.explicitVariables())
		r.unsetVariables(app)
	}
	return record
}

func (r *renderer) overrides(name string) bool {
	_, set := r.SetEnv[name]
	return set || slices.Contains(r.UnsetEnv, name)
}

func (r *renderer) unsetVariables(app *document.Node) {
	present, unset := namesOf(variablesOf(app)), map[string]bool{}
	var absent []string
	for _, name := range r.UnsetEnv {
		if unset[name] = true; !present[name] && len(r.SSM.Replaced) == 0 {
			absent = append(absent, name)
		}
	}
	removeVariables(app, "environment", unset)
	removeVariables(app, "secrets", unset)
	if len(absent) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("--unset-env finds nothing to remove for %s in container %s", listNames(absent), app.TextOf("name")))
	}
}

func (r *renderer) explicitVariables() (explicit []variable) {
	for _, name := range slices.Sorted(maps.Keys(r.SetEnv)) {
		if !utf8.ValidString(name + "=" + r.SetEnv[name]) {
			r.problems.Add(document.Position{}, "--set-env %q is not valid UTF-8", name)
		}
		explicit = append(explicit, variable{name: name, value: r.SetEnv[name]})
	}
	return explicit
}

// setVariables gives the container each variable, in environment or in secrets but never in both.
func setVariables(container *document.Node, variables []variable) {
	names := make(map[string]bool, len(variables))
	for _, v := range variables {
		names[v.name] = true
	}
	removeVariables(container, "environment", names)
	removeVariables(container, "secrets", names)
	for _, v := range variables {
		list, member := "environment", "value"
		if v.secret {
			list, member = "secrets", "valueFrom"
		}
		if container.Get(list) == nil {
			container.Set(list, &document.Node{Kind: document.List})
		}
		entry := &document.Node{Kind: document.Map}
		entry.Set("name", text(v.name, entry.Position))
		entry.Set(member, text(v.value, entry.Position))
		container.Get(list).Items = append(container.Get(list).Items, entry)
	}
}

// reviewInherited sees to the variables that only the base vouches for. One that we took from an
// SSM path and that has left it is removed; where that is not certain, it is named.
func (r *renderer) reviewInherited(d *draft, base *revision, record tags.Injected) {
	earlier, sealed := tags.ReadInjected(base.input.Tags), tags.Sealed(base.input)
	read := map[string]bool{}
	for _, path := range r.paths {
		read[tags.PathID(path.Path)] = true
	}
	var removed, doubtful, unchecked []string
	for _, container := range d.containers() {
		gone := map[string]bool{}
		for _, entry := range variablesOf(container) {
			if !base.supplied(entry) {
				continue
			}
			name := entry.TextOf("name")
			switch origin := earlier.Origin(container.TextOf("name"), name); {
			case origin == "":
			case read[origin] && sealed && r.getsSSM(d, container):
				removed, gone[name] = append(removed, name), true
			case read[origin] && !sealed: // another tool cloned our tags, and may have set it since
				doubtful = append(doubtful, name)
				record.Add(container.TextOf("name"), name, origin)
			default:
				unchecked = append(unchecked, name)
				record.Add(container.TextOf("name"), name, origin)
			}
		}
		removeVariables(container, "environment", gone)
		removeVariables(container, "secrets", gone)
	}
	baseName := taskdef.Name(base.arn)
	warn := func(names []string, format string) {
		if len(names) > 0 {
			r.warnings.Add(document.Position{}, format, baseName, listNames(names))
		}
	}
	warn(removed, "removed what %s had from SSM and SSM no longer has: %s")
	warn(doubtful, "kept what has left SSM, since another tool has changed %s: %s")
	warn(unchecked, "kept what %s had from an SSM path that is not read for it now, so it may be out of date: %s")
}

// noteKept names the variables that live on only because the base has them, where a release of
// ours set them or may have. Leaving one out of the template or the flags does not remove it.
func (r *renderer) noteKept(d *draft, base *revision) {
	origins, fromSSM := tags.ReadOrigins(base.input), tags.ReadInjected(base.input.Tags)
	var ours, unknown []string
	for _, container := range d.containers() {
		for _, entry := range variablesOf(container) {
			switch name := entry.TextOf("name"); {
			case !base.supplied(entry):
			case origins.Variable(container.TextOf("name"), name) == tags.FromRelease:
				ours = append(ours, name)
			case fromSSM.Origin(container.TextOf("name"), name) == "":
				unknown = append(unknown, name)
			}
		}
	}
	note := func(names []string, format string) {
		if len(names) > 0 {
			r.notes = append(r.notes, fmt.Sprintf(format, taskdef.Name(base.arn), listNames(names)))
		}
	}
	note(ours, "kept from %s, where an earlier release set them: %s; --unset-env removes one")
	// With no record, as when tagging was denied, any of the others may once have come from us.
	switch setsVariables := r.Template != "" || len(r.SetEnv) > 0; {
	case r.Base == baseLatest:
	case len(fromSSM) == 0 && len(r.paths) > 0:
		note(unknown, "kept from %s, and not in SSM: %s")
	case len(origins) == 0 && setsVariables:
		note(unknown, "kept from %s, which does not record who set them: %s")
	}
}

func (r *renderer) getsSSM(d *draft, container *document.Node) bool {
	return container == d.app || slices.Contains(r.SSM.Containers, container.TextOf("name"))
}

func listNames(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
