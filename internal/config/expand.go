package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// scope gives the config's placeholders their values. It needs var files only if a placeholder
// does, so that a rollback does not depend on the files of a build.
type scope struct {
	*resolver
	tree *document.Node
	// noFiles is set while the var files' own names are expanded.
	noFiles  bool
	declared []vars.Set
}

// expand substitutes the placeholders of n, as the key's tags say.
func (s *scope) expand(n *document.Node, k key) (text string, ok bool) {
	mode := k.Tag.Get("expand")
	if fromFlag(n) || mode == "never" || !strings.Contains(n.Text, "${") {
		return n.Text, true
	}
	expander := vars.Expander{LookupEnv: s.opts.LookupEnv}
	if names := variables(n.Text); mode != "env" && len(names) > 0 {
		expander.Declared, s.config.Variables = s.sources(), append(s.config.Variables, names...)
	}
	expansion := expander.Expand(n.Text, mode == "declared" || mode == "env")
	faults, doubts := expansion.Errors, expansion.Warnings
	switch {
	case mode == "env": // configVars judges these values, for whatever uses them
		doubts = nil
	case expansion.Empty != "" && mode == "":
		faults = append(faults, k.name+" needs "+expansion.Empty+", which is empty")
	case k.has("registered"):
		faults = slices.Concat(faults, expansion.Broken, expansion.Exposed)
	case mode == "": // it stays within this run
		doubts = slices.Concat(doubts, expansion.Broken)
	default:
		doubts = slices.Concat(doubts, expansion.Broken, expansion.Exposed)
	}
	for _, message := range faults {
		s.problems.Add(n.Position, "%s", message)
	}
	for _, message := range doubts {
		s.config.Warnings.Add(n.Position, "%s", message)
	}
	s.config.Sensitive = append(s.config.Sensitive, expander.Sensitive()...)
	s.config.FromEnvironment = append(s.config.FromEnvironment, expander.FromEnvironment()...)
	return expansion.Text, len(faults) == 0
}

// variables returns the name of each ${NAME} or ${sensitive:NAME} in text.
func variables(text string) (names []string) {
	for part := range vars.Scan(text) {
		if part.Kind == vars.Variable || part.Kind == vars.Sensitive {
			names = append(names, part.Name)
		}
		if part.Default != "" {
			names = append(names, variables(part.Default)...)
		}
	}
	return names
}

// sources lists the declared variables, strongest first.
func (s *scope) sources() []vars.Set {
	if s.declared != nil {
		return s.declared
	}
	s.declared = []vars.Set{vars.SetOf(s.opts.Vars)}
	if !s.noFiles {
		var definition Definition
		names := scope{resolver: s.resolver, tree: s.tree, noFiles: true}
		names.decode(only(s.tree, "var_file"), reflect.ValueOf(&definition).Elem(), key{})
		for _, path := range slices.Backward(definition.VarFile) {
			s.declared = append(s.declared, s.varFile(string(path)))
		}
	}
	s.declared = append(s.declared, s.configVars())
	return s.declared
}

// configVars reads the key vars, where a value that cannot be had is an error only if it is used.
func (s *scope) configVars() vars.Set {
	set := vars.Set{}
	if s.tree.Get("vars") == nil {
		return set
	}
	for _, field := range s.tree.Get("vars").Fields {
		expander := vars.Expander{LookupEnv: s.opts.LookupEnv}
		expansion := expander.Expand(field.Value.Text, true)
		value := vars.Value{Text: expansion.Text, Sensitive: len(expander.Sensitive()) > 0}
		switch name := cmp.Or(variables(field.Value.Text)...); {
		case len(expansion.Errors) > 0:
			value = vars.Value{Unusable: "has no value: " + expansion.Errors[0]}
		case name != "" && strings.Contains(value.Text, "${"):
			value.Broken = fmt.Sprintf("refers to %[1]s at %[2]s, but the values of vars are not expanded; write the whole value, "+
				"or ${env:%[1]s} to take the process environment's, or $${%[1]s} to keep it as text", name, field.Value.Position)
		case expansion.Empty != "":
			value.Warning = fmt.Sprintf("is set at %s, where %s", field.Value.Position, expansion.Warnings[0])
		}
		set[field.Key] = value
	}
	return set
}

// varFaults gives, by name, why a value of vars is broken, and what to warn of where one is used.
func (s *scope) varFaults() (broken, warnings map[string]string) {
	broken, warnings = map[string]string{}, map[string]string{}
	for name, value := range s.configVars() {
		if value.Broken != "" {
			broken[name] = value.Broken
		} else if value.Warning != "" {
			warnings[name] = value.Warning
		}
	}
	return broken, warnings
}
