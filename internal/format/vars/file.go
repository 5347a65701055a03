package vars

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// Load reads a var file. See Parse.
func Load(path string) (Set, document.Problems) {
	data, problems := document.ReadFileUpTo(path, MaxStateBytes)
	if problems != nil {
		return nil, problems
	}
	return Parse(path, data)
}

// Parse reads dotenv, flat JSON or YAML, or the outputs of Terraform, CDK or CloudFormation, told apart
// by content. No problem quotes a value, which may be a secret.
func Parse(name string, data []byte) (Set, document.Problems) {
	text, problems := document.TextUpTo(name, data, MaxStateBytes)
	if problems != nil {
		return nil, problems
	}
	set, problems, isState := parseState(name, text)
	if !isState {
		set, problems = parseVariables(name, text)
	}
	return markBlank(set, name, text), problems
}

// markBlank tells a file that a failed export left from one whose comments show that it is meant to be empty.
func markBlank(set Set, name, text string) Set {
	if start := strings.TrimLeft(text, " \t\n-{}"); set != nil && holdsNothing(set) && !strings.HasPrefix(start, "#") && !strings.HasPrefix(start, "/") {
		set[blankMark] = Value{Text: name}
	}
	return set
}

// holdsNothing also knows a tool's wrapper with no outputs in it, such as {"Stacks": []} or {"shop": {}}.
func holdsNothing(set Set) bool {
	for name, value := range set {
		tree := value.Tree
		if wraps := tree != nil && (tree.Kind == document.Map || name == "Stacks"); !wraps || len(tree.Items)+len(tree.Fields) > 0 {
			return false
		}
	}
	return true
}

func parseVariables(name, text string) (_ Set, problems document.Problems) {
	if len(text) > document.MaxBytes {
		problems.Add(document.Position{File: name}, "is larger than the limit of %d MiB, and is no Terraform state", document.MaxBytes>>20)
		return nil, problems
	}
	if beginsWithAssignment(text) {
		return parseDotenv(name, text)
	}
	root, problems := document.ParseText(name, text)
	if stacks := describedStacks(root); stacks != nil {
		return stackOutputs(stacks), problems
	}
	switch {
	case root != nil && root.Kind == document.Map:
	case root != nil && root.Kind == document.Null:
		return Set{}, nil
	case root.IsScalar(), strings.Contains(filepath.Base(name), ".env"):
		return parseDotenv(name, text) // its first line is at fault
	case root != nil:
		problems.Add(root.Position, "a var file holds names and their values, not %s", root.Describe())
		fallthrough
	default:
		return nil, problems
	}
	root.Fields = slices.DeleteFunc(root.Fields, isRemark)
	switch {
	case len(root.Fields) == 1 && root.Get("format_version") != nil: // terraform show -json found no state
		return Set{}, problems
	case all(root.Fields, isTerraformOutput):
		return terraformOutputs(root), problems
	case all(root.Fields, func(value *document.Node) bool { return value.Kind == document.Map }):
		return stackOutputs(root), problems
	}
	return flat(root), problems
}

func all(fields []document.Field, holds func(*document.Node) bool) bool {
	return !slices.ContainsFunc(fields, func(field document.Field) bool { return !holds(field.Value) })
}

// isRemark knows the keys by which people put a comment into JSON. One would hide which tool wrote the rest.
func isRemark(field document.Field) bool {
	return field.Value.IsScalar() && slices.Contains([]string{"//", "#", "_comment", "__comment", "$comment"}, field.Key)
}

func isTerraformOutput(output *document.Node) bool {
	return output.Get("value") != nil && (output.Get("type") != nil || output.Get("sensitive") != nil)
}

func valueOf(node *document.Node) Value {
	if node.IsScalar() || node.Kind == document.Null && node.Text == "" {
		return Value{Text: node.Text}
	}
	if node.Kind == document.Tagged { // the tag may be a password that begins with !
		return Value{Unusable: fmt.Sprintf("is a YAML tag at %s; text that begins with ! needs quotes", node.Position)}
	}
	return Value{Tree: node, Unusable: fmt.Sprintf("is %s at %s; here a placeholder takes only text, a number or a boolean", node.Describe(), node.Position)}
}

func flat(root *document.Node) Set {
	set := make(Set, len(root.Fields))
	for _, field := range root.Fields {
		set[field.Key] = valueOf(field.Value)
	}
	return set
}

func terraformOutputs(root *document.Node) Set {
	set := make(Set, len(root.Fields))
	for _, output := range root.Fields {
		value := valueOf(output.Value.Get("value"))
		if strings.EqualFold(output.Value.TextOf("sensitive"), "true") {
			value.Sensitive, value.Guarded = true, true
		}
		set[output.Key] = value
	}
	return set
}

// describedStacks gives what `aws cloudformation describe-stacks` prints the form of CDK's outputs. A
// --query may have cut that down to a stack or its outputs. For any other file it gives nil.
func describedStacks(root *document.Node) *document.Node {
	allHave := func(items []*document.Node, key string) bool {
		return len(items) > 0 && !slices.ContainsFunc(items, func(item *document.Node) bool { return !item.Get(key).IsScalar() })
	}
	converted := &document.Node{Kind: document.Map}
	add := func(stack string, described []*document.Node) {
		outputs := &document.Node{Kind: document.Map}
		for _, output := range described {
			if value := output.Get("OutputValue"); value != nil {
				outputs.Fields = append(outputs.Fields, document.Field{Position: output.Position, Key: output.TextOf("OutputKey"), Value: value})
			}
		}
		if len(outputs.Fields) > 0 {
			converted.Set(stack, outputs)
		}
	}
	var stacks []*document.Node
	switch {
	case root == nil:
		return nil
	case allHave(root.Items, "OutputKey"):
		add("", root.Items)
	case allHave(root.ItemsOf("Outputs"), "OutputKey"):
		stacks = []*document.Node{root}
	case allHave(root.Items, "StackName"):
		stacks = root.Items
	case allHave(root.ItemsOf("Stacks"), "StackName"):
		stacks = root.ItemsOf("Stacks")
	default:
		return nil
	}
	for _, stack := range stacks {
		add(stack.TextOf("StackName"), stack.ItemsOf("Outputs"))
	}
	return converted
}

// stackOutputs gives each output as NAME, and as STACK.NAME for when stacks disagree.
func stackOutputs(root *document.Node) Set {
	const longestStackName = 128
	set, firstStack := flat(root), map[string]string{}
	for _, stack := range root.Fields {
		for _, output := range stack.Value.Fields {
			value := valueOf(output.Value)
			if len(stack.Key) <= longestStackName {
				set[stack.Key+"."+output.Key] = value
			}
			if first, seen := firstStack[output.Key]; !seen {
				firstStack[output.Key], set[output.Key] = stack.Key, value
			} else if earlier := set[output.Key]; earlier != value && earlier.Unusable == "" {
				set[output.Key] = Value{Unusable: fmt.Sprintf("differs between the stacks %.128s and %.128s at %s; choose one, as in ${%.128[2]s.%[4]s}",
					first, stack.Key, output.Position, output.Key)}
			}
		}
	}
	return set
}
