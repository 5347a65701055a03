package vars

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([\w.\[\]-]+)[ \t]*=`)
})

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func beginsWithAssignment(text string) bool {
	for line := range strings.Lines(text) {
		if !isBlankOrComment(line) {
			return assignment().MatchString(line)
		}
	}
	return false
}

var dotenvGrammar = sync.OnceValue(func() (g struct{ several, one, later, reference *regexp.Regexp }) {
	const quoted = `"(?:[^"\\]|\\.)*"|'[^']*'`
	g.several = regexp.MustCompile(`^[ \t]*export((?:[ \t]+\w+=(?:` + quoted + `|[^\s"']*)){2,})(?:[ \t]+#.*|[ \t]*)$`)
	g.one = regexp.MustCompile(`(\w+)=(` + quoted + `|\S*)`)
	g.later = regexp.MustCompile(`^[ \t]*export[ \t]+\w+=[^"'#]*[ \t]\w+=`)
	g.reference = regexp.MustCompile(`(?:^|[^\\$])\$(\{?)([A-Za-z_]\w*)`)
	return g
})

// dotenvFile is a dotenv file as far as it is read.
type dotenvFile struct {
	set      Set
	entries  map[string]dotenvEntry
	problems document.Problems
}

type dotenvEntry struct {
	at document.Position
	// typed is the value with its quotes and escapes.
	typed string
}

// ParseDotenv is Parse for a file that can only be dotenv.
func ParseDotenv(file string, data []byte) (Set, document.Problems) {
	text, problems := document.Text(file, data)
	if problems != nil {
		return nil, problems
	}
	set, problems := parseDotenv(file, text)
	return markBlank(set, file, text), problems
}

// parseDotenv reads NAME=value lines. It expands nothing.
func parseDotenv(file, text string) (Set, document.Problems) {
	f := dotenvFile{set: Set{}, entries: map[string]dotenvEntry{}}
	for at := (document.Position{File: file, Line: 1}); text != "" && len(f.problems) < document.MaxProblems; at.Line++ {
		length := f.readStatement(text, at)
		if len(f.set) > document.MaxValues {
			f.problems.Add(at, "holds more than the limit of %d values", document.MaxValues)
			return nil, f.problems
		}
		at.Line += strings.Count(text[:length], "\n")
		text = strings.TrimPrefix(text[length:], "\n")
	}
	for name := range f.set {
		f.review(name)
	}
	return f.set, f.problems
}

// readStatement reads the line that text begins with, or the several of a quoted value.
func (f *dotenvFile) readStatement(text string, at document.Position) (length int) {
	line, _, _ := strings.Cut(text, "\n")
	if isBlankOrComment(line) {
		return len(line)
	}
	match := assignment().FindStringSubmatch(line)
	if match == nil {
		f.problems.Add(at, "expected NAME=value; a value of several lines needs quotes")
		return len(line)
	}
	several := exported(line)
	// In `export DSN=host=db port=5432` the later words may as well belong to the first value.
	if len(several) > 0 && (!strings.Contains(several[0][2], "=") || strings.ContainsAny(several[0][2], `"'`)) {
		for _, one := range several {
			f.assign(one[1], one[2], at)
		}
		return len(line)
	}
	length = len(match[0]) + f.assign(match[1], text[len(match[0]):], at)
	if dotenvGrammar().later.MatchString(line) {
		value := f.set[match[1]]
		value.Warning = fmt.Sprintf("takes the whole rest of the line at %s, where a shell would see several variables; quote the value, or give each its own line", at)
		f.set[match[1]] = value
	}
	return length
}

// exported splits a shell's `export A=1 B=2` into matches of a name and its value.
func exported(line string) [][]string {
	if match := dotenvGrammar().several.FindStringSubmatch(line); match != nil {
		return dotenvGrammar().one.FindAllStringSubmatch(match[1], -1)
	}
	return nil
}

// assign reads the value that text begins with.
func (f *dotenvFile) assign(name, text string, at document.Position) (length int) {
	value, length, fault := dotenvValue(text)
	switch earlier, seen := f.set[name]; {
	case fault != "":
		f.problems.Add(at, "the value of %s %s", name, fault)
	case seen && earlier.Text != value:
		f.problems.Add(at, "duplicate name %s; line %d gives it another value", name, f.entries[name].at.Line)
	default:
		f.set[name], f.entries[name] = Value{Text: value}, dotenvEntry{at, strings.TrimSpace(text[:length])}
	}
	return length
}

// review marks a value that is not what the file's writer may think: one that Compose or a shell
// would expand, or one that the plain output of `terraform output` withholds.
func (f *dotenvFile) review(name string) {
	value, entry := f.set[name], f.entries[name]
	if value.Text == "<sensitive>" {
		value.Unusable = fmt.Sprintf("is only Terraform's mark <sensitive> at %s; write the file with terraform output -json", entry.at)
	}
	if strings.Contains(value.Text, "$") && !strings.HasPrefix(entry.typed, "'") {
		for _, match := range dotenvGrammar().reference.FindAllStringSubmatch(entry.typed, document.MaxProblems) {
			// Only a name of this file is repeated, since any other may be a part of a password.
			if _, known := f.set[match[2]]; known || match[1] != "" {
				what := "another variable"
				if known {
					what = match[2]
				}
				value.Broken = fmt.Sprintf("refers to %s at %s, but a var file's values are not expanded; write the whole value, or put it in single quotes if the $ is meant", what, entry.at)
				break
			}
		}
	}
	f.set[name] = value
}

// dotenvValue reads what follows the =. The length reaches to the end of the value's last line.
func dotenvValue(text string) (value string, length int, fault string) {
	start := strings.TrimLeft(text, " \t")
	if start == "" || start[0] != '"' && start[0] != '\'' {
		line, _, _ := strings.Cut(text, "\n")
		value = line
		for _, comment := range []string{" #", "\t#"} {
			value, _, _ = strings.Cut(value, comment)
		}
		switch value = strings.Trim(value, " \t"); {
		case strings.HasPrefix(value, "“"), strings.HasPrefix(value, "‘"):
			fault = "begins with a curly quote; use straight quotes, around it if it is meant"
		case strings.HasPrefix(value, "`") && strings.Count(value, "`") > 1:
			fault = "stands in backticks, which are quotes to some tools and a command to a shell; use straight quotes, around them if they are meant"
		}
		return unescapeDollars(value), len(line), fault
	}
	end := closingQuote(start)
	if end < 0 {
		return "", len(text), "has a quote that is never closed"
	}
	trailer, _, _ := strings.Cut(start[end+1:], "\n")
	value, length = start[1:end], len(text)-len(start)+end+1+len(trailer)
	switch {
	case !isBlankOrComment(trailer):
		fault = "goes on after its closing quote"
	case start[0] == '"':
		value, fault = unescape(unescapeDollars(value))
	}
	return value, length, fault
}

// unescapeDollars reads $${ as a template does.
func unescapeDollars(text string) string { return strings.ReplaceAll(text, "$${", "${") }

func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return i
		}
		if text[i] == '\\' && text[0] == '"' {
			i++
		}
	}
	return -1
}

// unescape reads the escapes that dotenv tools agree on, and keeps any other backslash.
func unescape(quoted string) (value, fault string) {
	const escapes, meanings = "nrt\"\\$", "\n\r\t\"\\$"
	var out strings.Builder
	var controls, plainBackslashes bool
	for i := 0; i < len(quoted); i++ {
		if quoted[i] != '\\' || i+1 == len(quoted) {
			out.WriteByte(quoted[i])
			continue
		}
		escape := strings.IndexByte(escapes, quoted[i+1])
		afterDrive := i == 2 && quoted[1] == ':' && IsName(quoted[:1]) && IsName(quoted[i+1:i+2])
		plainBackslashes = plainBackslashes || escape < 0 || afterDrive
		if escape < 0 {
			out.WriteByte('\\')
			continue
		}
		controls = controls || meanings[escape] < ' '
		out.WriteByte(meanings[escape])
		i++
	}
	if controls && plainBackslashes { // such as "C:\temp\new"
		return "", `has a \n, \r or \t that may be an escape or plain text; use single quotes, or write \\`
	}
	return out.String(), ""
}
