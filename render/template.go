package render

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/ecspresso"
)

// loadTemplate returns the task definition in the template, as typed, or nil.
func (r *renderer) loadTemplate(ctx context.Context) *document.Node {
	if r.Template == "" {
		return nil
	}
	if root := r.load(ctx, r.Template); root != nil {
		return unwrapper{&r.problems, r.Base != ""}.unwrap(root)
	}
	return nil
}

// load parses a file, or standard input for "-". It returns nil if that fails.
func (r *renderer) load(ctx context.Context, path string) *document.Node {
	name := path
	if path == "-" {
		name = "standard input"
	}
	data, problems := r.sources.readOnce(ctx, path, name)
	var root *document.Node
	if problems == nil {
		root, problems = ecspresso.Parse(name, data)
	}
	r.problems = append(r.problems, problems...)
	if root != nil && root.Kind == document.Null {
		r.problems.Add(root.Position, "is empty")
		return nil
	}
	return root
}

// fieldNamed finds a key in any case.
func fieldNamed(node *document.Node, name string) *document.Node {
	for _, field := range node.Fields {
		if strings.EqualFold(field.Key, name) {
			return field.Value
		}
	}
	return nil
}

// isAnnotation reports whether a key at the top is for editors, or only carries YAML anchors.
func isAnnotation(key string) bool {
	return key == "$schema" || strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".")
}

// interpretTemplate gives the template the names and types of the wire, less what nobody filled in.
func (r *renderer) interpretTemplate(source *document.Node) *interpretation {
	template := r.interpret(source, schemas.RegisterTaskDefinitionRequest)
	if template.root != nil {
		template.dropUnfilled(r.Literal || isDescribed(source))
	}
	return template
}

// isDescribed reports whether a definition was read back from ECS.
func isDescribed(source *document.Node) bool {
	return fieldNamed(source, "taskDefinitionArn").IsScalar() || fieldNamed(source, "revision").IsScalar()
}
