package render

import (
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const (
	maxDefinitionBytes = 64 << 10
	maxNameLength      = 255
)

// check finds what ECS is sure to refuse. A rule that AWS keeps extending only warns.
func (d *draft) check() {
	d.checkName(d.root, "family", "the task definition")
	containers := d.containers()
	if len(containers) == 0 {
		d.problems.Add(d.root.Position, "the task definition has no containerDefinitions")
	} else if !slices.ContainsFunc(containers, isEssential) {
		d.problems.Add(containers[0].Get("essential").Position, "no container is essential; ECS needs at least one")
	}
	names, seen := namesOf(containers), map[string]bool{}
	for _, container := range containers {
		d.checkName(container, "name", "a container")
		if name := container.Get("name"); name != nil && seen[name.Text] {
			d.problems.Add(name.Position, "duplicate container name %q", name.Text)
		}
		seen[container.TextOf("name")] = true
		d.checkImage(container)
		d.checkReferences(container, names)
		d.checkVariables(container)
	}
	d.checkTags()
	d.checkExecutionRole()
	d.checkFargate()
	d.checkSize()
}

func (d *draft) isSettled(node *document.Node) bool {
	_, unsettled := d.unsettled[node]
	return node != nil && !unsettled
}

func (d *draft) checkName(owner *document.Node, member, what string) {
	switch name := owner.Get(member); {
	case name == nil:
		d.problems.Add(owner.Position, "%s has no %s", what, member)
	case d.isSettled(name) && (len(name.Text) > maxNameLength || !grammar().name.MatchString(name.Text)):
		d.problems.Add(name.Position, "%s %q must be up to %d letters, digits, hyphens and underscores", member, name.Text, maxNameLength)
	}
}

func (d *draft) checkReferences(container *document.Node, containers map[string]bool) {
	for _, dependency := range container.ItemsOf("dependsOn") {
		switch target := dependency.Get("containerName"); {
		case !d.isSettled(target):
		case !containers[target.Text]:
			d.problems.Add(target.Position, "dependsOn names the container %q, but there are only %s", target.Text, d.listContainers())
		case target.Text == container.TextOf("name"):
			d.problems.Add(target.Position, "container %q depends on itself", target.Text)
		}
	}
}

func (d *draft) checkVariables(container *document.Node) {
	environment, secrets, values := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, entry := range container.ItemsOf("environment") {
		switch name := entry.TextOf("name"); {
		case name == "":
			d.problems.Add(entry.Position, "an entry of environment has no name")
		case environment[name] && values[name] != entry.TextOf("value") && entry.Line > 0:
			d.problems.Add(entry.Position, "%s is in environment with two values, and the container would get only one; remove the other", name)
		case entry.Get("value") == nil && entry.Line > 0:
			d.warnings.Add(entry.Position, `%s has no value; write "" for an empty one, and quote null if that text is meant`, name)
		}
		environment[entry.TextOf("name")], values[entry.TextOf("name")] = true, entry.TextOf("value")
	}
	for _, entry := range container.ItemsOf("secrets") {
		switch name := entry.TextOf("name"); {
		case name == "":
		case environment[name]:
			d.problems.Add(entry.Position, "%s is in both environment and secrets of container %q; keep one", name, container.TextOf("name"))
		case secrets[name]:
			d.problems.Add(entry.Position, "duplicate secret %s in container %q", name, container.TextOf("name"))
		}
		if from := entry.Get("valueFrom"); d.isSettled(from) && taskdef.SecretARNFault(from.Text) != "" {
			d.problems.Add(from.Position, "the valueFrom of %s %s", entry.TextOf("name"), taskdef.SecretARNFault(from.Text))
		}
		secrets[entry.TextOf("name")] = true
	}
}

func (d *draft) checkTags() {
	seen := map[string]bool{}
	for _, tag := range d.root.ItemsOf("tags") {
		key := tag.TextOf("key")
		if key == "" {
			d.problems.Add(tag.Position, "an entry of tags has no key")
		} else if seen[key] {
			d.problems.Add(tag.Position, "duplicate tag %q", key)
		}
		seen[key] = true
	}
}

func (d *draft) checkExecutionRole() {
	if d.root.Get("executionRoleArn") != nil {
		return
	}
	for _, container := range d.containers() {
		if secrets := slices.Concat(container.ItemsOf("secrets"), container.Get("logConfiguration").ItemsOf("secretOptions")); len(secrets) > 0 {
			at := secrets[0].Position
			if at.File == "" {
				at = container.Position
			}
			d.problems.Add(at, "container %q has secrets, such as %s, but the task definition has no executionRoleArn for ECS to read them with",
				container.TextOf("name"), secrets[0].TextOf("name"))
			return
		}
	}
}

func (d *draft) needsFargate() bool {
	return slices.ContainsFunc(d.root.ItemsOf("requiresCompatibilities"), func(item *document.Node) bool { return item.Text == "FARGATE" })
}

func (d *draft) checkFargate() {
	if !d.needsFargate() {
		return
	}
	if d.root.TextOf("networkMode") != "awsvpc" {
		d.warnings.Add(d.root.Get("requiresCompatibilities").Position, "Fargate needs networkMode awsvpc")
	}
	cpu, _ := taskdef.CPUUnits(d.root.TextOf("cpu"))
	memory, _ := taskdef.MemoryMiB(d.root.TextOf("memory"))
	if !taskdef.IsFargateSize(cpu, memory) {
		at := d.root.Position
		if node := d.root.Get("cpu"); node != nil {
			at = node.Position
		}
		d.warnings.Add(at, "cpu %q with memory %q is not a Fargate size that this version of ecsdeploy knows", d.root.TextOf("cpu"), d.root.TextOf("memory"))
	}
}

// checkSize measures the least that ECS could: compact JSON without the tags.
func (d *draft) checkSize() {
	untagged := document.Node{Kind: document.Map, Fields: slices.Clone(d.root.Fields)}
	untagged.Delete("tags")
	if size := len(untagged.AppendJSON(nil)); size > maxDefinitionBytes {
		d.problems.Add(d.root.Position, "the task definition takes %d bytes, over ECS's limit of 64 KiB (%d); move variables to environmentFiles", size, maxDefinitionBytes)
	}
}
