package taskdef

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/schemas"
	"github.com/aws/smithy-go"
)

// Kind says how a field changed.
type Kind string

const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// Change is one difference between two definitions. Path reads like "cpu",
// "containerDefinitions[app].image" or "containerDefinitions[app].environment[LOG_LEVEL]".
// From and To are text as it is, and other values as compact JSON; the absent side is empty.
type Change struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
	Kind Kind   `json:"kind"`
}

var settingPath = regexp.MustCompile(`(?s)^containerDefinitions\[[^\]]*\]\.environment\[(.*)\]$|\.(?:options|dockerLabels|driverOpts|labels)\.(.*)$`)

// Setting gives the name of the variable, option or label that changed, or "" for any other field.
func (c Change) Setting() string {
	if parts := settingPath.FindStringSubmatch(c.Path); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

// Diff lists the differences in a fixed order. It is empty exactly when the fingerprints are equal.
func Diff(from, to *Input) []Change {
	return diff(nil, "", canonical(from), canonical(to), schemas.RegisterTaskDefinitionRequest)
}

func diff(changes []Change, path string, from, to any, schema *smithy.Schema) []Change {
	before, fromKeyed := entriesOf(from)
	after, toKeyed := entriesOf(to)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	if len(names) == 0 {
		return diffLeaf(changes, path, from, to)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if fromKeyed || toKeyed {
			changes = diff(changes, path+"["+name+"]", before[name], after[name], schema.ListMember())
			continue
		}
		member, was, now := schema.Member(name), before[name], after[name]
		if from != nil && to != nil { // a value that gives way to its default has changed, not gone
			was, now = orDefault(was, member), orDefault(now, member)
		}
		changes = diff(changes, strings.TrimPrefix(path+"."+name, "."), was, now, member)
	}
	return changes
}

func diffLeaf(changes []Change, path string, from, to any) []Change {
	change := Change{Path: path, From: show(from), To: show(to), Kind: Changed}
	switch {
	case from == nil:
		change.Kind = Added
	case to == nil:
		change.Kind = Removed
	case change.From == change.To:
		return changes
	}
	return append(changes, change)
}

func entriesOf(value any) (entries map[string]any, isKeyed bool) {
	if entries, ok := value.(keyed); ok {
		return entries, true
	}
	entries, _ = value.(object)
	return entries, false
}

func orDefault(value any, member *smithy.Schema) any {
	if value == nil {
		return defaultOf(member)
	}
	return value
}

func show(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return strings.TrimSpace(string(encode(value, "")))
}
