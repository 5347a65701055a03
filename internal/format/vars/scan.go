// Package vars finds placeholders in text, gives them their values, and reads var files.
package vars

import (
	"iter"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// Kind says what a Part is.
type Kind int

const (
	Literal     Kind = iota
	Variable         // ${NAME}
	Environment      // ${env:NAME}
	Sensitive        // ${sensitive:NAME}
	Parameter        // ${ssm:/path}
	StackOutput      // ${cfn:STACK.OUTPUT}
	Secret           // ${secret:NAME}
	Malformed        // begins with ${ but is none of ours
)

// Part is a stretch of text, or one placeholder.
type Part struct {
	Kind Kind
	// Text is the part as typed, except that the Literal for $${ is ${.
	Text string
	// Name, for what AWS is asked, and Default may hold placeholders themselves.
	Name, Default string
	HasDefault    bool
}

// Scan splits text into literal parts and placeholders, in one pass.
func Scan(text string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for rest := text; rest != ""; {
			part, length := firstPart(rest)
			if !yield(part) {
				return
			}
			rest = rest[length:]
		}
	}
}

func firstPart(text string) (part Part, length int) {
	before, after, found := strings.Cut(text, "${")
	switch {
	case found && strings.HasSuffix(before, "$"):
		return Part{Text: before + "{"}, len(text) - len(after)
	case found && strings.HasPrefix(after, "{"): // ${{ ... }} belongs to GitHub Actions
		return Part{Text: before + "${"}, len(text) - len(after)
	case before != "":
		return Part{Text: before}, len(before)
	}
	end := document.ClosingBrace(text)
	if end < 0 {
		return Part{Kind: Malformed, Text: text}, len(text)
	}
	return placeholder(text[:end+1]), end + 1
}

// Escape returns the template text that expands to text.
func Escape(text string) string {
	return strings.ReplaceAll(text, "${", "$${")
}

func placeholder(typed string) Part {
	part := Part{Kind: Variable, Text: typed}
	part.Name, part.Default, part.HasDefault = cutDefault(typed[len("${") : len(typed)-1])
	part.Name = strings.TrimSpace(part.Name)
	switch source, name, _ := strings.Cut(part.Name, ":"); {
	case IsName(part.Name):
	case source == "env" && IsName(name):
		part.Kind, part.Name = Environment, name
	case source == "sensitive" && IsName(name):
		part.Kind, part.Name = Sensitive, name
	case source == "ssm" && name != "":
		part.Kind, part.Name = Parameter, name
	case source == "cfn" && !isShellModifier(name):
		part.Kind, part.Name = StackOutput, name
	case source == "secret" && !isShellModifier(name):
		part.Kind, part.Name = Secret, name
	default:
		return Part{Kind: Malformed, Text: typed}
	}
	return part
}

// isShellModifier knows what follows the colon in a shell's ${secret:0:4} or ${secret:?unset}.
func isShellModifier(text string) bool {
	return strings.Trim(text, "0123456789:- ") == "" || strings.ContainsAny(text[:1], "?+=(")
}

// cutDefault cuts at the first :- that is not inside a nested placeholder.
func cutDefault(body string) (name, fallback string, found bool) {
	depth := 0
	for i := range len(body) {
		switch {
		case body[i] == '{':
			depth++
		case body[i] == '}':
			depth--
		case depth == 0 && strings.HasPrefix(body[i:], ":-"):
			return body[:i], body[i+len(":-"):], true
		}
	}
	return body, "", false
}

// IsName reports whether a placeholder can have this name. Dots, dashes and indexes are allowed,
// as in Terraform's aws_sqs_queue.orders[0].url.
func IsName(name string) bool {
	for i, r := range name {
		letter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789.-[]", r)) {
			return false
		}
	}
	return name != ""
}
