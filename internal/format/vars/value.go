package vars

import "github.com/ecsdeploy/ecsdeploy/internal/format/document"

// Value is what a name stands for.
type Value struct {
	Text string
	// Tree is a list, a map or null, which is Unusable where text is wanted.
	Tree *document.Node
	// Sensitive values are masked.
	Sensitive bool
	// Guarded marks a sensitive Terraform output, which takes ${sensitive:NAME} to be registered.
	Guarded bool
	// Broken, if set, says why Text is not what its writer meant.
	Broken string
	// Warning, if set, is what to say of a placeholder that uses the value.
	Warning string
	// Unusable, if set, says why using the name is an error.
	Unusable string
	// Missing says why AWS has no value, for a placeholder that has no default either.
	Missing string
	// Pending marks a value that has yet to be fetched.
	Pending bool
}

// Set holds the variables of one source.
type Set map[string]Value

// SetOf makes a Set of plain text.
func SetOf(texts map[string]string) Set {
	set := make(Set, len(texts))
	for name, text := range texts {
		set[name] = Value{Text: text}
	}
	return set
}

// blankMark is a name that no placeholder can have. A blank file's Set has its path there.
const blankMark = "\x00"

// BlankFile gives the file that the set was read from, if that has neither variables nor comments.
func (s Set) BlankFile() string { return s[blankMark].Text }
