package render

import (
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

const taskDefinitionResource = "AWS::ECS::TaskDefinition"

// unwrapper finds the task definition in a template that another tool wrote.
type unwrapper struct {
	problems *document.Problems
	hasBase  bool
}

// unwrap takes the definition out of what other tools put around it.
func (u unwrapper) unwrap(root *document.Node) *document.Node {
	switch {
	case root.Kind == document.List && !u.hasBase:
		u.problems.Add(root.Position, "a bare list of containers has no family, roles or size; pass --base current or --base latest to take them from a registered revision")
		return nil
	case root.Kind == document.List:
		definition := &document.Node{Position: root.Position, Kind: document.Map}
		definition.Set("containerDefinitions", root)
		return definition
	case root.Kind != document.Map:
		u.problems.Add(root.Position, "is not a task definition: it holds %s%s", root.Describe(), logicIn(root.Text))
		return nil
	case fieldNamed(root, "taskDefinition") != nil:
		return u.unwrapDescription(root)
	case fieldNamed(root, "Properties") != nil:
		return u.unwrapResource(root)
	}
	resources := root
	if section := root.Get("Resources"); section != nil {
		resources = section
	}
	found := slices.DeleteFunc(slices.Clone(resources.Fields), func(f document.Field) bool { return f.Value.TextOf("Type") != taskDefinitionResource })
	switch {
	case len(found) > 1:
		u.problems.Add(found[1].Position, "%s is a second task definition beside %s; a template holds one", found[1].Key, found[0].Key)
		return nil
	case len(found) == 1:
		return u.unwrapResource(found[0].Value)
	}
	return root
}

// unwrapDescription reads the output of describe-task-definition, where the tags lie outside.
func (u unwrapper) unwrapDescription(root *document.Node) *document.Node {
	definition := u.inner(root, "taskDefinition", "tags", "ResponseMetadata", "$metadata")
	if outside := fieldNamed(root, "tags"); definition != nil && outside != nil && len(outside.Items)+len(outside.Fields)+len(outside.Text) > 0 {
		definition.Fields = append(definition.Fields, document.Field{Position: outside.Position, Key: "tags", Value: outside})
	}
	return definition
}

func (u unwrapper) unwrapResource(resource *document.Node) *document.Node {
	if kind := fieldNamed(resource, "Type"); kind != nil && kind.Text != taskDefinitionResource {
		u.problems.Add(kind.Position, "the resource is of type %q, not %s", kind.Text, taskDefinitionResource)
		return nil
	}
	return u.inner(resource, "Properties", "Type", "Metadata", "DependsOn", "Condition", "DeletionPolicy", "UpdateReplacePolicy")
}

// inner returns the map under key, and refuses any of the wrapper's other keys that is not listed.
func (u unwrapper) inner(wrapper *document.Node, key string, beside ...string) *document.Node {
	beside = append(beside, key)
	seen := map[string]bool{}
	for _, field := range wrapper.Fields {
		folded := strings.ToLower(field.Key)
		if seen[folded] {
			u.problems.Add(field.Position, "duplicate key %q", field.Key)
		} else if !isAnnotation(field.Key) && !slices.ContainsFunc(beside, func(known string) bool { return strings.EqualFold(known, field.Key) }) {
			u.problems.Add(field.Position, "unknown field %q beside %q%s", field.Key, key, document.Suggest(field.Key, beside))
		}
		seen[folded] = true
	}
	if definition := fieldNamed(wrapper, key); definition != nil && definition.Kind == document.Map {
		return definition
	}
	u.problems.Add(wrapper.Position, "%q must hold the task definition", key)
	return nil
}

func logicIn(text string) string {
	if offset, refusal := document.TerraformLogic(text); offset >= 0 {
		return ", and " + refusal
	}
	return ""
}
