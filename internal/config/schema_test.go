package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"github.com/ecsdeploy/ecsdeploy/internal/golden"
)

type schema = jsonschema.Schema

// generator holds the schemas of the structs, by name.
type generator map[string]*schema

func (g generator) of(t reflect.Type, k key) *schema {
	// Any setting may be left to a placeholder.
	orText := func(s *schema) *schema {
		return &schema{AnyOf: []*schema{s, {Type: "string", Pattern: `\$\{`}}}
	}
	text := &schema{Types: []string{"string", "number", "boolean"}}
	switch {
	case t.Kind() == reflect.Pointer:
		return g.of(t.Elem(), k)
	case t == reflect.TypeFor[Duration]():
		return orText(&schema{Types: []string{"string", "number"}, Minimum: new(0.0), Pattern: `^([0-9.]+ ?(h|m|s|ms)? ?)+$`})
	case t == reflect.TypeFor[Account]():
		return orText(&schema{Types: []string{"string", "integer"}, Pattern: `^[0-9]{12}$`})
	case t == reflect.TypeFor[CPU](), t == reflect.TypeFor[Memory]():
		return orText(&schema{Types: []string{"string", "integer"}, Minimum: new(1.0), Pattern: `^[0-9.]+ ?([vV][cC][pP][uU]|[gG][bB])?$`})
	case t == reflect.TypeFor[Command]():
		return &schema{Type: "array", Items: text, MinItems: new(1)}
	case t == reflect.TypeFor[map[string]string]():
		return &schema{Types: []string{"object", "null"}, AdditionalProperties: &schema{Types: append(text.Types, "null")}}
	case t.Kind() == reflect.Map:
		return &schema{Types: []string{"object", "null"}, AdditionalProperties: g.of(t.Elem(), key{})}
	case t.Kind() == reflect.Slice:
		return &schema{AnyOf: []*schema{{Types: []string{"array", "null"}, Items: g.of(t.Elem(), k)}, g.of(t.Elem(), k)}}
	case t.Kind() == reflect.Struct:
		if g[t.Name()] == nil {
			g[t.Name()] = g.structure(t)
		}
		return &schema{Ref: "#/$defs/" + t.Name()}
	case t.Kind() == reflect.Bool:
		return orText(&schema{Type: "boolean"})
	case t.Kind() == reflect.Int:
		return orText(&schema{Type: "integer", Minimum: new(0.0)})
	case k.has("enum"):
		choices := &schema{}
		for _, choice := range k.choices() {
			choices.Enum = append(choices.Enum, choice)
		}
		return orText(choices)
	}
	return &schema{Type: "string", MinLength: new(1)}
}

func (g generator) structure(t reflect.Type) *schema {
	s := &schema{
		Types: []string{"object", "null"}, Properties: map[string]*schema{},
		PatternProperties: map[string]*schema{`^(x-|\$schema$)`: {}}, AdditionalProperties: &schema{Not: &schema{}},
	}
	keys := keysOf(t)
	inherits := t == reflect.TypeFor[File]() || t == reflect.TypeFor[ServiceSettings]()
	for _, k := range keys {
		if _, shared := find(settingsKeys, k.name); shared && inherits {
			s.Properties[k.name] = &schema{Ref: "#/$defs/Settings/properties/" + k.name}
			continue
		}
		s.Properties[k.name] = g.of(k.Type, k)
		s.Properties[k.name].Description = k.Tag.Get("doc")
		if k.has("required") {
			s.Required = append(s.Required, k.name)
		}
	}
	if keys[0].has("short") {
		s.Types = append(s.Types, "string")
	}
	if t == reflect.TypeFor[Step]() {
		s.OneOf = []*schema{{Required: []string{"shell"}}, {Required: []string{"task"}}}
	}
	if t == reflect.TypeFor[Notification]() {
		s.OneOf = []*schema{{Required: []string{"slack"}}, {Required: []string{"webhook"}}, {Required: []string{"newrelic"}}}
	}
	if vars, aliased := find(keys, "vars"); aliased {
		paths, _ := find(keysOf(reflect.TypeFor[SSM]()), "paths")
		s.Properties["var"], s.Properties["ssm_path"] = g.of(vars.Type, vars), g.of(paths.Type, paths)
		s.Properties["var"].Description, s.Properties["ssm_path"].Description = "The same as vars.", "The same as ssm.paths."
	}
	return s
}

func TestSchemaIsCurrent(t *testing.T) {
	g := generator{}
	root := g.structure(reflect.TypeFor[File]())
	root.Schema, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", DefaultFile, g
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "ecsdeploy.schema.json", string(data)+"\n")
}

func TestManualIsCurrent(t *testing.T) {
	const path, marker = "../../docs/configuration.md", "<!-- go generate writes the rest from internal/config/types.go -->\n"
	written, _, _ := strings.Cut(golden.Read(t, path), marker)
	var out strings.Builder
	inherited := namesOf(releaseKeys)
	table := func(title string, keys []key, include func(key) bool) {
		fmt.Fprintf(&out, "\n### %s\n\n| key | value | meaning |\n| --- | --- | --- |\n", title)
		for _, k := range keys {
			if include(k) {
				fmt.Fprintf(&out, "| `%s` | %s | %s |\n", k.name, describe(k.Type, k), k.Tag.Get("doc"))
			}
		}
	}
	all, own := func(key) bool { return true }, func(k key) bool { return !slices.Contains(inherited, k.name) }
	table("For the whole release", keysOf(reflect.TypeFor[File]()), own)
	table("For each service", releaseKeys, all)
	table("An entry of services", keysOf(reflect.TypeFor[ServiceSettings]()), own)
	for _, part := range []any{SSM{}, SSMPath{}, Hooks{}, Step{}, Task{}, Monitor{}, Schedule{}, Notification{}, NewRelic{}} {
		t := reflect.TypeOf(part)
		table(titles[t.Name()], keysOf(t), all)
	}
	golden.Check(t, path, written+marker+out.String())
}

var titles = map[string]string{
	"ServiceSettings": "An entry of services", "SSM": "SSM settings", "SSMPath": "An SSM path", "Hooks": "CodeDeploy hooks", "Step": "A step", "Task": "A task",
	"Monitor": "A monitor", "Schedule": "An entry of schedules", "Notification": "An entry of notify", "NewRelic": "New Relic settings",
}

func describe(t reflect.Type, k key) string {
	switch title := titles[t.Name()]; {
	case title != "":
		return fmt.Sprintf("[see below](#%s)", strings.ReplaceAll(strings.ToLower(title), " ", "-"))
	case k.has("enum") && t.Kind() == reflect.Slice:
		return "list of " + describe(t.Elem(), k)
	case k.has("enum"):
		return "`" + strings.Join(k.choices(), "`, `") + "`"
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem(), k)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return "list, " + describe(t.Elem(), k)
	case t == reflect.TypeFor[Path]():
		return "file"
	}
	return map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "number", reflect.Int64: "duration", reflect.Slice: "list", reflect.Map: "map",
	}[t.Kind()]
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	var root schema
	if err := json.Unmarshal([]byte(Schema), &root); err != nil {
		t.Fatal(err)
	}
	validator, err := root.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{
		golden.Read(t, "testdata/ecsdeploy.yaml"):   true,
		"service: [a, b]\ntimeout: 600":             true,
		"timeout: ${T:-1h30m}\nssm_path: /a":        true,
		"x-common: 1\nvars: {A: 1, B: }":            true,
		"services: [{name: a, needs: []}]":          true,
		"notify: [{slack: '${env:URL}'}]":           true,
		"notify: [{when: always}]":                  false,
		"services: [{name: a, warn_only: latency}]": true,
		"warn_only: [errors, alarms]":               true,
		"warn_only: [errors, tasks]":                false,
		"clustr: shop":                              false,
		"until: done":                               false,
		"timeout: soon":                             false,
		"account: '123'":                            false,
		"services: [{template: a}]":                 false,
		"before: [{name: a}]":                       false,
		"before: [{task: {command: a b}}]":          false,
		"environments: {a: {environments: {}}}":     false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := validator.Validate(value); (err == nil) != valid {
			t.Errorf("the schema says %v of\n%s", err, text)
		}
		var s shaper
		if s.file(write(t, t.TempDir(), DefaultFile, text)); (len(s.problems) == 0) != valid {
			t.Errorf("the reader says %v of\n%s", s.problems, text)
		}
	}
}
