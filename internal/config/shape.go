package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// shaper checks a tree against a type, and rewrites it so that each thing has one form: keys as
// the tags spell them, lists as lists, maps as maps. What is wrong is reported and left out.
type shaper struct {
	problems document.Problems
	version  versionCheck
}

func (s *shaper) shape(n *document.Node, t reflect.Type, k key) *document.Node {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.Kind == document.Tagged {
		s.problems.Add(n.Position, "%s has the tag %s, which only another tool can read; quote the value if it is text", k.name, n.Text)
		return nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return s.structure(n, t, k.name)
	case reflect.Map:
		return s.mapping(n, t, k)
	case reflect.Slice:
		return s.list(n, t, k)
	default:
		return s.scalar(n, t, k)
	}
}

func (s *shaper) wants(n *document.Node, name, what string) *document.Node {
	s.problems.Add(n.Position, "%s wants %s, not %s", name, what, n.Describe())
	return nil
}

func (s *shaper) structure(n *document.Node, t reflect.Type, name string) *document.Node {
	keys := keysOf(t)
	if n.IsScalar() && keys[0].has("short") {
		n = mapOf(n.Position, document.Field{Position: n.Position, Key: keys[0].name, Value: n})
	}
	if n.Kind != document.Map && n.Kind != document.Null {
		return s.wants(n, name, "keys such as "+keys[0].name+" and "+keys[1].name)
	}
	known := len(s.problems)
	shaped := mapOf(n.Position)
	for _, field := range n.Fields {
		shaped = s.field(shaped, field, keys)
	}
	if len(s.problems) > known {
		return shaped // what is missing may only be misspelt
	}
	for _, k := range keys {
		if k.has("required") && shaped.Get(k.name) == nil {
			s.problems.Add(n.Position, "%s needs the key %s", name, k.name)
		}
	}
	s.checkTogether(shaped, t, name)
	return shaped
}

func (s *shaper) field(shaped *document.Node, field document.Field, keys []key) *document.Node {
	if _, aliased := find(keys, "vars"); aliased {
		field = unalias(field)
	}
	k, ok := find(keys, field.Key)
	if !ok {
		s.unknown(field, namesOf(keys))
		return shaped
	}
	field.Key, field.Value = k.name, s.shape(field.Value, k.Type, k)
	if field.Value == nil {
		return shaped
	}
	if earlier := shaped.Get(k.name); earlier != nil && clash(earlier, field.Value) {
		s.problems.Add(field.Position, "%s is already set on line %d", k.name, earlier.Line)
	}
	return merge(shaped, mapOf(shaped.Position, field))
}

// clash reports whether two spellings of one key set the same thing.
func clash(a, b *document.Node) bool {
	return a.Kind != document.Map || slices.ContainsFunc(b.Fields, func(f document.Field) bool { return a.Get(f.Key) != nil })
}

func (s *shaper) unknown(field document.Field, known []string) {
	switch {
	case field.Key == "$schema" || strings.HasPrefix(field.Key, "x-"): // for editors, and for YAML anchors
	case slices.Contains([]string{"hotswap", "again", "yes"}, field.Key):
		s.problems.Add(field.Position, "%s exists only as the flag --%[1]s", field.Key)
	case s.version.skipsUnknownKeys():
		s.version.warnings.Add(field.Position, "this version does not know the key %q, and goes on without it", field.Key)
	default:
		hint := document.Suggest(field.Key, known)
		if hint == "" {
			hint = "."
		}
		s.problems.Add(field.Position, "unknown key %q%s The keys here are %s", field.Key, hint, strings.Join(known, ", "))
	}
}

func (s *shaper) checkTogether(n *document.Node, t reflect.Type, name string) {
	both := func(a, b string) {
		if n.Get(a) != nil && n.Get(b) != nil {
			s.problems.Add(n.Get(b).Position, "%s and %s exclude each other", a, b)
		}
	}
	if t == reflect.TypeFor[Notification]() {
		s.checkNotification(n)
		return
	}
	if t == reflect.TypeFor[Schedule]() {
		s.checkSchedule(n)
		return
	}
	if t != reflect.TypeFor[Step]() {
		both("service", "services")
		both("image", "image_from")
		for _, name := range changeDefinition {
			both(name, "revision")
		}
		return
	}
	both("shell", "task")
	if n.Get("shell") == nil && n.Get("task") == nil {
		s.problems.Add(n.Position, "a step of %s needs the key shell or task", name)
	}
	if when := n.Get("when"); when != nil && name != "after" {
		s.problems.Add(when.Position, "when belongs to the steps of after, not of %s", name)
	}
}

func (s *shaper) mapping(n *document.Node, t reflect.Type, k key) *document.Node {
	if n.Kind != document.Map && n.Kind != document.Null {
		return s.wants(n, k.name, "a map, as in {NAME: ...}")
	}
	shaped := mapOf(n.Position)
	for _, field := range n.Fields {
		entry := key{name: k.name + "." + field.Key}
		switch {
		case field.Key == "" || strings.Contains(field.Key, "="):
			s.problems.Add(field.Position, "%q cannot be a name in %s; write NAME: value", field.Key, k.name)
			continue
		case t.Elem().Kind() == reflect.String:
			field.Value = s.text(field.Value, entry.name)
		default:
			field.Value = s.shape(field.Value, t.Elem(), entry)
		}
		if field.Value != nil {
			shaped.Fields = append(shaped.Fields, field)
		}
	}
	return shaped
}

// text takes a user's own value as it was typed, even if that is nothing.
func (s *shaper) text(n *document.Node, name string) *document.Node {
	switch {
	case n.Kind == document.Null && n.Text != "":
		s.problems.Add(n.Position, `%s is null; write "" for an empty value or "%s" for that text, or remove it`, name, n.Text)
		return nil
	case !n.IsScalar() && n.Kind != document.Null:
		return s.wants(n, name, "text")
	}
	return n
}

func (s *shaper) list(n *document.Node, t reflect.Type, k key) *document.Node {
	command := t == reflect.TypeFor[Command]()
	items := n.Items
	switch {
	case command && len(items) == 0:
		return s.wants(n, k.name, `a list of words, such as [bin/migrate, --all] or [sh, -c, "a && b"]`)
	case n.Kind != document.List && (n.Kind != document.Null || k.name == "service" || k.name == "image"):
		items = []*document.Node{n}
	}
	shaped := &document.Node{Position: n.Position, Kind: document.List}
	for _, item := range items {
		if command {
			item = s.text(item, k.name)
		} else {
			item = s.item(item, t.Elem(), k)
		}
		if item != nil {
			shaped.Items = append(shaped.Items, item)
		}
	}
	return shaped
}

// item leaves out an entry, such as a step of a new kind, that makes no sense once its unknown keys
// are skipped. A service is never left out: the command would then report success without it.
func (s *shaper) item(n *document.Node, t reflect.Type, k key) *document.Node {
	problems, skipped := len(s.problems), len(s.version.warnings)
	shaped := s.shape(n, t, k)
	if len(s.problems) == problems || len(s.version.warnings) == skipped || t == reflect.TypeFor[ServiceSettings]() {
		return shaped
	}
	s.problems = s.problems[:problems]
	s.version.warnings.Add(n.Position, "this version cannot read this entry of %s, and goes on without it", k.name)
	return nil
}

func (s *shaper) scalar(n *document.Node, t reflect.Type, k key) *document.Node {
	switch {
	case n.Kind == document.Null:
		s.problems.Add(n.Position, "%s has no value", k.name)
		return nil
	case !n.IsScalar():
		return s.wants(n, k.name, "a single value")
	case strings.Contains(n.Text, "${"):
		return n // judged once it is expanded
	}
	if err := setScalar(reflect.New(t).Elem(), k, n.Text); err != nil {
		addValueProblem(&s.problems, n, k, err)
		return nil
	}
	return n
}
