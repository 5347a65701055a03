package vars

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// maxNesting bounds placeholders within defaults and names.
const maxNesting = 8

// Expander substitutes placeholders. A value is never scanned again, so it stays the text it is.
type Expander struct {
	// Literal leaves every text as it is.
	Literal bool
	// Declared lists the sources of ${NAME}, strongest first.
	Declared  []Set
	LookupEnv func(name string) (string, bool)
	// Where one of these is nil, its placeholder is refused as one that only a template may have.
	Parameter, StackOutput, Secret func(name string) (Value, bool)

	fromEnvironment map[string]bool
	sensitive       map[string]bool
	// typed holds, for each text that placeholders gave, what stood in its place.
	typed       map[string]string
	written     int
	suggestions int
}

// Expansion is a text after substitution.
type Expansion struct {
	Text string
	// Incomplete means that a placeholder failed or is pending, and is still in Text as typed.
	Incomplete bool
	// Empty names a placeholder without a default whose value was empty.
	Empty            string
	Errors, Warnings []string
	// Broken and Exposed are for the caller to refuse, if Text is to be registered. Broken tells of
	// values that their writers cannot have meant. Exposed tells of secrets, and of the job's own
	// variables, that a bare ${NAME} took.
	Broken, Exposed []string
}

// FromEnvironment lists the names that were taken from the process environment.
func (e *Expander) FromEnvironment() []string { return slices.Sorted(maps.Keys(e.fromEnvironment)) }

// Sensitive lists the sensitive values that were used.
func (e *Expander) Sensitive() []string { return slices.Sorted(maps.Keys(e.sensitive)) }

// Expand substitutes the placeholders of text. Where text is shared with the container, as in a
// command, a name that no source declares is the container's and stays as typed.
func (e *Expander) Expand(text string, shared bool) Expansion {
	if e.Literal || !strings.Contains(text, "{") {
		return Expansion{Text: text}
	}
	if offset, refusal := document.TerraformLogic(text); offset >= 0 {
		return Expansion{Text: text, Incomplete: true, Errors: []string{refusal}}
	}
	x := expansion{Expander: e, shared: shared}
	x.Text = x.expand(text, 0)
	e.noteTyped(text, x.Text, strings.TrimSpace(x.Text))
	return x.Expansion
}

type expansion struct {
	*Expander
	Expansion
	shared, wantsTree bool
	// tree is the value, where wantsTree found one.
	tree        *document.Node
	isSensitive bool
}

func (x *expansion) fail(part Part, format string, args ...any) string {
	x.Incomplete = true
	addTo(&x.Errors, format, args...)
	return part.Text
}

func (x *expansion) warn(format string, args ...any) { addTo(&x.Warnings, format, args...) }

func addTo(messages *[]string, format string, args ...any) {
	if len(*messages) < document.MaxProblems {
		*messages = append(*messages, fmt.Sprintf(format, args...))
	}
}

func (x *expansion) expand(text string, nesting int) string {
	var out strings.Builder
	for part := range Scan(text) {
		switch {
		case part.Kind == Literal, part.Kind == Malformed && x.shared:
			out.WriteString(part.Text)
		case part.Kind == Malformed:
			out.WriteString(x.fail(part, "%s", whyMalformed(part.Text)))
		case nesting > maxNesting:
			out.WriteString(x.fail(part, "placeholders nest deeper than the limit of %d", maxNesting))
		default:
			out.WriteString(x.substitute(part, nesting))
		}
	}
	return out.String()
}

func whyMalformed(typed string) string {
	const forms = "write ${NAME}, ${NAME:-default}, ${env:NAME}, ${sensitive:NAME}, ${ssm:/path}, ${cfn:STACK.OUTPUT} or ${secret:NAME}, and $${ for a literal ${"
	switch {
	case document.ClosingBrace(typed) < 0:
		return "a ${ is never closed; " + forms
	case strings.Contains(typed, "::"):
		return fmt.Sprintf("%.60q is a CloudFormation pseudo parameter; %s", typed, forms)
	}
	return fmt.Sprintf("%.60q is no placeholder, and expressions are not evaluated; %s", typed, forms)
}

func (x *expansion) substitute(part Part, nesting int) string {
	value, found := x.lookup(&part, nesting)
	if value.Warning != "" && (value.Text != "" || !part.HasDefault) {
		x.warn("%s %s", part.Text, value.Warning)
	}
	if value.Tree != nil && x.wantsTree {
		x.tree, value.Text, value.Unusable = value.Tree, string(value.Tree.AppendJSON(nil)), ""
		x.noteTyped(part.Text, leaves(value.Tree)...)
	}
	switch {
	case value.Pending:
		x.Incomplete = true
		return part.Text
	case value.Unusable != "":
		return x.fail(part, "%s %s", part.Text, value.Unusable)
	case !found && x.shared && part.Kind == Variable:
		x.reviewLeft(part.Name)
		return part.Text
	case value.Text == "" && part.HasDefault:
		x.reviewDefault(part)
		return x.expand(part.Default, nesting+1)
	case value.Missing != "":
		return x.fail(part, "%s", value.Missing)
	case !found:
		return x.fail(part, "%s", x.whyUndefined(part))
	case value.Text == "":
		x.Empty = part.Name
	case value.Sensitive:
		x.isSensitive = true
		remember(&x.sensitive, secretsIn(value.Text)...)
	}
	if value.Broken != "" {
		addTo(&x.Broken, "%s %s", part.Text, value.Broken)
	}
	if x.written += len(value.Text); x.written > document.MaxBytes {
		return x.fail(part, "the values of the placeholders exceed the limit of %d MiB", document.MaxBytes>>20)
	}
	return value.Text
}

// reviewDefault finds a default that may only be taken because a var file is blank.
func (x *expansion) reviewDefault(part Part) {
	if _, declared := x.declared(part.Name); declared || part.Kind != Variable && part.Kind != Sensitive {
		return
	}
	for _, set := range x.Declared {
		if file := set.BlankFile(); file != "" {
			addTo(&x.Broken, "the placeholder of %s falls back to its default while %s holds no variables, as a failed export leaves it; if that is meant, leave the file out or make it a # comment", part.Name, file)
		}
	}
}

// reviewLeft speaks up where a name that is left for the container may have been meant for us.
func (x *expansion) reviewLeft(name string) {
	if _, set := x.lookupEnv(name); set && !isJobsOwn(name) {
		x.warn("${%[1]s} is left for the container, though the process environment has %[1]s; write ${env:%[1]s} to take that, or $${%[1]s} to keep it quietly", name)
	} else if isTerraforms(name) {
		x.warn("${%[1]s} is left for the container, though it looks like Terraform's; pass --var %[1]s=..., or write $${%[1]s} to keep it quietly", name)
	}
}

// isTerraforms knows the names that no shell could have, and that Terraform would have filled in.
func isTerraforms(name string) bool {
	first, _, dotted := strings.Cut(name, ".")
	return dotted && (slices.Contains([]string{"var", "local", "module", "data"}, first) || strings.HasPrefix(first, "aws_"))
}

// lookup finds a placeholder's value, and leaves the name that it settled on in part.
func (x *expansion) lookup(part *Part, nesting int) (Value, bool) {
	switch part.Kind {
	case Parameter:
		return x.ask(x.Parameter, part, nesting)
	case StackOutput:
		return x.ask(x.StackOutput, part, nesting)
	case Secret:
		return x.ask(x.Secret, part, nesting)
	case Environment:
		return x.fromProcess(*part)
	case Sensitive:
		value, found := x.declared(part.Name)
		value.Sensitive = true
		return value, found
	}
	value, found := x.declared(part.Name)
	if !found && !x.shared {
		return x.fromProcess(*part)
	}
	if value.Guarded && value.Text+value.Unusable != "" && !isARN(value.Text) {
		addTo(&x.Exposed, "${%[1]s} is a sensitive Terraform output, and "+plainText+"; move it to secrets, or write ${sensitive:%[1]s} if that is meant", part.Name)
	}
	return value, found
}

const plainText = "anyone who may describe the task or its definition would see it"

func (x *expansion) fromProcess(part Part) (Value, bool) {
	text, found := x.lookupEnv(part.Name)
	if !found || text == "" && part.HasDefault {
		return Value{}, found
	}
	remember(&x.fromEnvironment, part.Name)
	value := Value{Text: text, Sensitive: IsSecret(part.Name, text)}
	switch {
	case text == "" && part.Kind == Environment:
		value.Warning = whyEmpty(part)
	case text == "":
		value.Broken = whyEmpty(part)
	case part.Kind == Environment:
	case value.Sensitive:
		addTo(&x.Exposed, "${%[1]s} takes a secret from the process environment, and "+plainText+"; move it to secrets, or write ${env:%[1]s} if that is meant", part.Name)
	case isJobsOwn(part.Name):
		addTo(&x.Exposed, "${%[1]s} takes the job's own %[1]s, and not the container's; write the value in full, or ${env:%[1]s} if that is meant", part.Name)
	}
	return value, true
}

func whyEmpty(part Part) string {
	return fmt.Sprintf("is empty in the process environment, as an unset variable or secret of the pipeline is; write %s:-} if it may be empty", strings.TrimSuffix(part.Text, "}"))
}

// isJobsOwn knows the variables that a job and a container each have for themselves.
func isJobsOwn(name string) bool {
	return slices.Contains([]string{"PATH", "HOME", "USER", "PWD"}, name)
}

// ask looks a name up in AWS, once the placeholders within the name have their values.
func (x *expansion) ask(source func(string) (Value, bool), part *Part, nesting int) (Value, bool) {
	if source == nil {
		return Value{Unusable: "works only in a template"}, true
	}
	name := expansion{Expander: x.Expander, shared: x.shared}
	part.Name = name.expand(part.Name, nesting+1)
	if x.absorb(name.Expansion); name.Incomplete {
		return Value{Pending: true}, false
	}
	return source(part.Name)
}

// absorb takes over what there is to say of a placeholder within another's name.
func (x *expansion) absorb(inner Expansion) {
	x.Empty = cmp.Or(inner.Empty, x.Empty)
	for _, message := range inner.Errors {
		x.fail(Part{}, "%s", message)
	}
	for _, message := range inner.Warnings {
		x.warn("%s", message)
	}
	x.Broken = append(x.Broken, inner.Broken...) // not Exposed: the name itself is never registered
}

// declared also gives Terraform's ${var.image} the variable "image".
func (e *Expander) declared(name string) (Value, bool) {
	short := strings.TrimPrefix(strings.TrimPrefix(name, "var."), "local.")
	for _, set := range e.Declared {
		for _, candidate := range [...]string{name, short} {
			if value, found := set[candidate]; found {
				return value, true
			}
		}
	}
	return Value{}, false
}

func (e *Expander) lookupEnv(name string) (string, bool) {
	if e.LookupEnv == nil {
		return "", false
	}
	return e.LookupEnv(name)
}

func (e *Expander) whyUndefined(part Part) string {
	switch part.Kind {
	case Parameter:
		return fmt.Sprintf("SSM has no parameter %s", part.Name)
	case Environment:
		return fmt.Sprintf("%s is not set in the process environment; export it before the command", part.Name)
	case Sensitive:
		return fmt.Sprintf("no var file has %s; pass Terraform's outputs with --var-file", part.Name)
	}
	message := fmt.Sprintf("${%[1]s} is not defined; pass --var %[1]s=..., or write $${%[1]s} to keep it as text", part.Name)
	// Each suggestion reads every name, so only the first few errors get one.
	const mostSuggestions = 20
	if e.suggestions++; e.suggestions > mostSuggestions {
		return message
	}
	var names []string
	for _, set := range e.Declared {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	return message + document.Suggest(part.Name, names)
}

func remember(set *map[string]bool, members ...string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	for _, member := range members {
		(*set)[member] = true
	}
}
