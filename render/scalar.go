package render

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// scalar substitutes placeholders, then gives the text the type of its field.
func (in *interpretation) scalar(node *document.Node, at slot) *document.Node {
	shape := at.schema.Type()
	isText := shape == smithy.ShapeTypeString || shape == smithy.ShapeTypeEnum
	if node.Kind == document.List || node.Kind == document.Map {
		return in.mismatch(node, at, "a single value")
	}
	var problems document.Problems
	expansion := in.expand(node, at.shared && !node.Unquoted, &problems)
	out := text(expansion.Text, node.Position)
	if refusals := refusalsOf(expansion, node.Position, at); at.schema != schemas.KeyValuePair_value {
		problems = append(problems, refusals...)
	} else if refusals != nil {
		in.refusals[out] = refusals
	}
	if node.Unquoted && !vars.BeginsAsOurs(node.Text) && problems == nil {
		refuseForeign(&problems, node.Position, node.Text)
	} else if node.Unquoted && in.expander.Literal {
		problems.Add(node.Position, "%s is a placeholder, but --literal says that the template has none", node.Text)
	}
	if !utf8.ValidString(out.Text) {
		problems.Add(node.Position, "the value of %s is not valid UTF-8", at.name)
	}
	if at.schema == schemas.ContainerDefinition_image && (expansion.Incomplete || problems != nil) {
		in.unsettled[out] = problems
		return out
	}
	if len(in.problems) < document.MaxProblems {
		in.problems = append(in.problems, problems...)
	}
	switch {
	case expansion.Incomplete || problems != nil:
		in.unsettled[out] = nil
		return out
	case isText:
		in.checkSubstituted(node, out, at, expansion)
		return out
	case out.Text == "" && expansion.Empty != "":
		in.problems.Add(node.Position, "%s is empty because %[2]s is; write ${%[2]s:-} if it may be left unset", at.name, expansion.Empty)
		return nil
	case out.Text == "":
		return nil
	}
	return in.typed(node, out, at)
}

func (in *interpretation) expand(node *document.Node, shared bool, problems *document.Problems) vars.Expansion {
	expansion := in.expander.Expand(node.Text, shared)
	in.report(expansion, node.Position, problems)
	if !in.expander.Literal {
		in.checkCalls(node, shared, problems)
	}
	return expansion
}

func (in *interpretation) report(expansion vars.Expansion, at document.Position, problems *document.Problems) {
	for _, message := range expansion.Errors {
		problems.Add(at, "%s", message)
	}
	for _, message := range expansion.Warnings {
		in.warnings.Add(at, "%s", message)
	}
}

// refusalsOf gives the reasons not to register a value. What only says where a secret is kept exposes none.
func refusalsOf(expansion vars.Expansion, position document.Position, at slot) (problems document.Problems) {
	messages := expansion.Broken
	if !refersToSecrets(at.schema) {
		messages = slices.Concat(messages, expansion.Exposed)
	}
	for _, message := range messages {
		problems.Add(position, "%s", message)
	}
	return problems
}

func refersToSecrets(member *smithy.Schema) bool {
	switch member {
	case schemas.Secret_valueFrom, schemas.RepositoryCredentials_credentialsParameter,
		schemas.ContainerDefinition_secrets, schemas.ContainerDefinition_secrets.ListMember(), schemas.LogConfiguration_secretOptions:
		return true
	}
	return false
}

// refusalsIn gives the refusals of those variables that are still in the tree.
func (in *interpretation) refusalsIn(node *document.Node) document.Problems {
	if len(in.refusals) == 0 {
		return nil
	}
	problems := slices.Clone(in.refusals[node])
	for _, item := range node.Items {
		problems = append(problems, in.refusalsIn(item)...)
	}
	for _, field := range node.Fields {
		problems = append(problems, in.refusalsIn(field.Value)...)
	}
	return problems
}

// checkSubstituted makes the checks that need a text both as typed and as substituted.
func (in *interpretation) checkSubstituted(typed, out *document.Node, at slot, expansion vars.Expansion) {
	if out.Text == "" && typed.Text != "" {
		in.emptied[out] = true
	}
	if !in.expander.Literal {
		in.reviewOwnText(typed, at)
	}
	switch {
	case at.schema == schemas.KeyValuePair_value, expansion.Empty == "":
	case out.Text != "":
		in.warnings.Add(typed.Position, "%s lacks a part because %[2]s is empty; write ${%[2]s:-} if that is meant", at.name, expansion.Empty)
	case at.schema != schemas.ContainerDefinition_image:
		in.warnings.Add(typed.Position, "%s is empty because %[2]s is; write ${%[2]s:-} if that is meant", at.name, expansion.Empty)
	}
}

// typed turns text into the number or boolean that the field wants.
func (in *interpretation) typed(written, out *document.Node, at slot) *document.Node {
	var wanted string
	var ok bool
	given := strings.TrimSpace(out.Text)
	switch shape := at.schema.Type(); shape {
	case smithy.ShapeTypeBoolean:
		wanted, out.Kind = "true or false", document.Bool
		out.Text, ok = boolean(given)
	case smithy.ShapeTypeFloat, smithy.ShapeTypeDouble:
		wanted, out.Kind = "a number", document.Number
		number, err := strconv.ParseFloat(given, 64)
		out.Text, ok = strconv.FormatFloat(number, 'g', -1, 64), err == nil && !math.IsNaN(number-number)
	case smithy.ShapeTypeLong:
		wanted, out.Kind = "a whole number", document.Number
		out.Text, ok = wholeNumber(given, 64)
	default:
		wanted, out.Kind = "a whole number below 2^31, with no unit or leading zero", document.Number
		out.Text, ok = wholeNumber(given, 32)
	}
	if ok {
		return out
	}
	if marker := vars.FindForeign(written.Text); marker != "" {
		refuseForeign(&in.problems, out.Position, marker)
	} else {
		in.problems.Add(out.Position, "%s must be %s, not %q", at.name, wanted, given)
	}
	return nil
}

func boolean(text string) (string, bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return "true", true
	case "false", "no", "off":
		return "false", true
	}
	return "", false
}

// wholeNumber takes 512 and 512.0, but not 0512, which some YAML readers take for octal.
func wholeNumber(text string, bits int) (string, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	number, err := strconv.ParseInt(whole, 10, bits)
	plain := strconv.FormatInt(number, 10)
	// "1.000" may be a thousand.
	return plain, err == nil && plain == strings.TrimPrefix(whole, "+") && (fraction == "" || fraction == "0" || fraction == "00")
}
