package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/ecspresso"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// interpretation is a file read against a schema: keys in the wire's case, values of the wire's
// types, placeholders substituted, positions kept.
type interpretation struct {
	findings
	root     *document.Node
	schema   *smithy.Schema
	expander *vars.Expander
	// unsettled holds the texts that later checks cannot judge. An image's problems wait here, as
	// they count only if --image does not replace it.
	unsettled map[*document.Node]document.Problems
	// emptied holds the texts that a placeholder left empty, which is not the same as unfilled.
	emptied map[*document.Node]bool
	// refusals holds those of variables' values, which count only if no later layer replaces the variable.
	refusals map[*document.Node]document.Problems
}

// slot is where a value stands.
type slot struct {
	schema *smithy.Schema
	name   string
	// shared means that a ${NAME} here may belong to the container.
	shared bool
}

func (r *renderer) interpret(source *document.Node, schema *smithy.Schema) *interpretation {
	r.expander = &vars.Expander{Literal: r.Literal, Declared: r.declared, LookupEnv: r.LookupEnv,
		Parameter: r.parameters.lookup, StackOutput: r.lookups.output, Secret: r.lookups.secretARN}
	in := &interpretation{schema: schema, expander: r.expander,
		unsettled: map[*document.Node]document.Problems{}, emptied: map[*document.Node]bool{}, refusals: map[*document.Node]document.Problems{}}
	if source != nil {
		in.root = in.value(source, slot{schema: schema, name: "the file"})
	}
	return in
}

// value returns nil for what is unset or wrong.
func (in *interpretation) value(node *document.Node, at slot) *document.Node {
	shape := at.schema.Type()
	if name := intrinsic(node, shape); name != "" {
		in.problems.Add(node.Position, "%s is a CloudFormation intrinsic or other YAML tag, which ecsdeploy cannot evaluate; write the value or a ${NAME} placeholder, and quote text that begins with !", name)
		return nil
	}
	isText := shape == smithy.ShapeTypeString
	if node.Kind == document.Null && (node.Text != "" || !isText) || node.Kind == document.String && node.Text == "" && !isText {
		return nil
	}
	var read func(*document.Node, slot) *document.Node
	switch shape {
	case smithy.ShapeTypeStructure, smithy.ShapeTypeUnion:
		read = in.structure
	case smithy.ShapeTypeList, smithy.ShapeTypeSet:
		read = in.list
	case smithy.ShapeTypeMap:
		read = in.userMap
	default:
		return in.scalar(node, at)
	}
	if in.isPlaceholder(node) {
		return in.substituteTree(node, at)
	}
	return read(node, at)
}

func (in *interpretation) isPlaceholder(node *document.Node) bool {
	return !in.expander.Literal && node.Kind == document.String && vars.IsPlaceholder(node.Text)
}

// substituteTree reads the list or map that a placeholder stands for.
func (in *interpretation) substituteTree(placeholder *document.Node, at slot) *document.Node {
	tree, expansion := in.expander.ExpandTree(placeholder)
	in.report(expansion, placeholder.Position, &in.problems)
	in.problems = append(in.problems, refusalsOf(expansion, placeholder.Position, at)...)
	switch {
	case expansion.Incomplete:
	case tree != nil:
		in.expander.Literal = true // a value is never scanned again
		defer func() { in.expander.Literal = false }()
		return in.value(tree, at)
	case expansion.Text != "":
		in.problems.Add(placeholder.Position, "%s must be a list or a map, but %s is text; give it one in a var file, or as JSON", at.name, placeholder.Text)
	case expansion.Empty != "":
		in.problems.Add(placeholder.Position, "%s is empty because %[2]s is; write ${%[2]s:-} if it may be left unset", at.name, expansion.Empty)
	}
	return nil
}

// intrinsic names the CloudFormation function that node is, if it is one.
func intrinsic(node *document.Node, shape smithy.ShapeType) string {
	if node.Kind == document.Tagged {
		return node.Text
	}
	if len(node.Fields) == 1 {
		if key := node.Fields[0].Key; strings.HasPrefix(key, "Fn::") || key == "Ref" && shape != smithy.ShapeTypeMap {
			return key
		}
	}
	return ""
}

func (in *interpretation) mismatch(node *document.Node, at slot, wanted string) *document.Node {
	hint := logicIn(node.Text)
	if calls := ecspresso.Calls(node.Text); len(calls) > 0 {
		hint = "; " + vars.WhyForeign(calls[0].Text)
	}
	in.problems.Add(node.Position, "%s must be %s, not %s%s", at.name, wanted, node.Describe(), hint)
	return nil
}

func (in *interpretation) structure(node *document.Node, at slot) *document.Node {
	if node.Kind != document.Map {
		return in.mismatch(node, at, mapLike(at.schema))
	}
	out := &document.Node{Position: node.Position, Kind: document.Map, Fields: make([]document.Field, 0, len(node.Fields))}
	given := make([]document.Field, 0, len(node.Fields))
	for _, field := range node.Fields {
		member := memberNamed(at.schema, field.Key)
		if member == nil {
			in.unknown(field, at)
			continue
		}
		name := member.MemberName()
		if i := slices.IndexFunc(given, func(earlier document.Field) bool { return earlier.Key == name }); i >= 0 {
			in.problems.Add(field.Position, "duplicate key %q; it is also on line %d", field.Key, given[i].Line)
			continue
		}
		given = append(given, document.Field{Position: field.Position, Key: name})
		if value := in.value(field.Value, slot{member, name, in.isShared(member, node)}); value != nil {
			out.Fields = append(out.Fields, document.Field{Position: field.Position, Key: name, Value: value})
		}
	}
	if at.schema.Type() == smithy.ShapeTypeUnion && len(out.Fields) > 1 {
		in.problems.Add(node.Position, "%s takes only one of its keys", at.name)
	}
	in.checkText(out, at.schema)
	return out
}

func mapLike(schema *smithy.Schema) string {
	return "a map with keys such as " + strings.Join(someMembers(schema), " and ")
}

func someMembers(schema *smithy.Schema) []string {
	if key, value := pairMembers(schema); key != nil {
		return []string{key.MemberName(), value.MemberName()}
	}
	names := slices.Sorted(maps.Keys(schema.Members()))
	if schema.Member("name") != nil {
		return []string{"name"}
	}
	return names[:min(len(names), 2)]
}

// memberNamed finds a member in any case, which is nearly all that CloudFormation changes.
func memberNamed(schema *smithy.Schema, key string) *smithy.Schema {
	if member := schema.Member(key); member != nil {
		return member
	}
	if strings.EqualFold(key, "ProxyConfigurationProperties") {
		key = "properties"
	}
	for name, member := range schema.Members() {
		if strings.EqualFold(name, key) {
			return member
		}
	}
	return nil
}

func (in *interpretation) unknown(field document.Field, at slot) {
	const task, container = "at the top of the task definition", "in a container"
	atTop := at.schema == in.schema
	if at.schema == schemas.RegisterTaskDefinitionRequest && isReadOnly(field.Key) || atTop && isAnnotation(field.Key) || len(in.problems) >= document.MaxProblems {
		return
	}
	hint := document.Suggest(field.Key, slices.Collect(maps.Keys(at.schema.Members())))
	switch {
	case in.schema != schemas.RegisterTaskDefinitionRequest:
	case at.name == "environment" && document.Fold(field.Key) == "valuefrom":
		hint = "; move the entry to secrets, since as a value the app would get the ARN itself"
	case at.name == "secrets" && document.Fold(field.Key) == "value":
		hint = "; write valueFrom for a secret's ARN, or move a plain value to environment"
	case atTop && memberNamed(schemas.ContainerDefinition, field.Key) != nil:
		hint = "; it belongs " + container
	case at.name == "containerDefinitions" && memberNamed(in.schema, field.Key) != nil:
		hint = "; it belongs " + task
	case hint == "" && memberNamed(schemas.ContainerDefinition, field.Key) != nil:
		hint = "; it belongs directly " + container
	}
	in.problems.Add(field.Position, "unknown field %q in %s%s", field.Key, at.name, hint)
}

// isReadOnly knows what AWS adds to a definition that it returns. The SDK lacks two such fields.
func isReadOnly(key string) bool {
	return memberNamed(schemas.TaskDefinition, key) != nil || key == "statusString" || key == "previousStatus"
}

// isShared reports whether the container's shell or log router reads placeholders in this member.
func (in *interpretation) isShared(member *smithy.Schema, parent *document.Node) bool {
	switch member {
	case schemas.ContainerDefinition_command, schemas.ContainerDefinition_entryPoint, schemas.HealthCheck_command:
		return true
	case schemas.LogConfiguration_options:
		driver := fieldNamed(parent, "logDriver")
		return driver != nil && in.expander.Expand(driver.Text, false).Text == "awsfirelens"
	}
	return false
}

func (in *interpretation) list(node *document.Node, at slot) *document.Node {
	item := slot{at.schema.ListMember(), at.name, at.shared}
	if key, value := pairMembers(item.schema); key != nil && node.Kind == document.Map {
		return in.pairs(node, item, key, value)
	}
	if node.Kind != document.List {
		return in.mismatch(node, at, "a list")
	}
	out := &document.Node{Position: node.Position, Kind: document.List, Items: make([]*document.Node, 0, len(node.Items))}
	for _, source := range node.Items {
		switch shape := item.schema.Type(); {
		case source.Kind == document.Null && shape == smithy.ShapeTypeString:
			in.problems.Add(source.Position, "an item of %s is null; remove it, or quote the text that is meant", at.name)
		case source.IsScalar() && source.Text != "" && shape == smithy.ShapeTypeStructure && !in.isPlaceholder(source):
			in.mismatch(source, slot{name: "an item of " + at.name}, mapLike(item.schema))
		default:
			if value := in.value(source, item); value != nil {
				out.Items = append(out.Items, value)
			}
		}
	}
	return out
}

// pairMembers gives the two members of a structure that is only a name and its value.
func pairMembers(schema *smithy.Schema) (key, value *smithy.Schema) {
	if schema.Type() != smithy.ShapeTypeStructure {
		return nil, nil
	}
	switch schema.TargetID().Name {
	case "KeyValuePair":
		return schemas.KeyValuePair_name, schemas.KeyValuePair_value
	case "Secret":
		return schemas.Secret_name, schemas.Secret_valueFrom
	case "Tag":
		return schemas.Tag_key, schemas.Tag_value
	}
	return nil, nil
}

// pairs reads environment, secrets or tags that are written as a map.
func (in *interpretation) pairs(node *document.Node, item slot, key, value *smithy.Schema) *document.Node {
	if len(node.Fields) == 2 && fieldNamed(node, key.MemberName()) != nil && fieldNamed(node, value.MemberName()) != nil {
		in.problems.Add(node.Position, "%s has the keys of one list item, but is not a list; put the item in one", item.name)
		return nil
	}
	out := &document.Node{Position: node.Position, Kind: document.List}
	for _, entry := range in.entries(node, slot{schema: value}) {
		pair := &document.Node{Position: entry.Position, Kind: document.Map}
		pair.Set(key.MemberName(), text(entry.Key, entry.Position))
		pair.Set(value.MemberName(), entry.Value)
		in.checkText(pair, item.schema)
		out.Items = append(out.Items, pair)
	}
	return out
}

// userMap reads labels or options, whose keys keep their case.
func (in *interpretation) userMap(node *document.Node, at slot) *document.Node {
	if node.Kind != document.Map {
		return in.mismatch(node, at, "a map")
	}
	return &document.Node{Position: node.Position, Kind: document.Map, Fields: in.entries(node, slot{schema: at.schema.MapValue(), shared: at.shared})}
}

func (in *interpretation) entries(node *document.Node, at slot) []document.Field {
	entries := make([]document.Field, 0, len(node.Fields))
	firstLine := make(map[string]int, len(node.Fields))
	for _, field := range node.Fields {
		expansion := in.expand(text(field.Key, field.Position), at.shared, &in.problems)
		key := expansion.Text
		in.problems = append(in.problems, refusalsOf(expansion, field.Position, slot{})...)
		if line, seen := firstLine[key]; seen {
			in.problems.Add(field.Position, "duplicate key %q; it is also on line %d", key, line)
			continue
		}
		firstLine[key], at.name = field.Line, key
		if field.Value.Kind == document.Null && field.Value.Text != "" {
			in.problems.Add(field.Value.Position, `%s is null; write "" for an empty value or "%s" for that text, or remove it`, key, field.Value.Text)
		} else if value := in.value(field.Value, at); value != nil {
			entries = append(entries, document.Field{Position: field.Position, Key: key, Value: value})
		}
	}
	return entries
}

func text(value string, at document.Position) *document.Node {
	return &document.Node{Position: at, Kind: document.String, Text: value}
}
