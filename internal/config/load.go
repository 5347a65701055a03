package config

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/ecspresso"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// DefaultFile is read, if it exists, when no other is named.
const DefaultFile = "ecsdeploy.yaml"

// Options says which config to load, and what beats it.
type Options struct {
	// Dir is the working directory, or "" for the process's own.
	Dir string
	// File and Environment are --config and --env.
	File, Environment string
	// Flags holds layers, of which the later wins.
	Flags [][]Flag
	// Vars is --var.
	Vars      map[string]string
	LookupEnv func(string) (string, bool)
	// ReadURL reads a var file in S3. Its error is AWS's.
	ReadURL func(URLRequest) (vars.Set, document.Problems, error)
	// Version is the binary's, for required_version.
	Version        string
	OnWrongVersion OnWrongVersion
	// Renders is false for a command that has no use for Definition and Before, which are then left
	// empty, so that their variables need not be set.
	Renders bool
	// RendersSteps gives such a command the part of Definition that a task step's template needs.
	RendersSteps bool
	// LabelsAsTyped leaves the placeholders in the steps' names and commands, for a run that only shows them.
	LabelsAsTyped bool
	// Judges is false for a command that judges no release, and has no use for alarms or monitors.
	Judges bool
	// Notifies is false for a command that sends no message, and Notify is then left empty.
	Notifies bool
}

// Flag is a value from the command line, or from the variable that stands in for it.
type Flag struct {
	// Name is one for which KeyOf gives a key. Source is what the user typed, such as "--no-wait".
	Name, Source string
	// Values has one item, unless the flag repeats. Those of a map are NAME=VALUE.
	Values []string
}

// Config is the settings that hold for one run.
type Config struct {
	// File is "" if there is none. Dir is its directory, or else the working one.
	File, Dir, Environment string
	Settings
	// Selected holds the services to act on, each with all that it inherits. Services has only the
	// names and needs, but of every service in the file.
	Selected []ServiceSettings
	// Sensitive holds values that are secrets of the process environment or sensitive Terraform outputs, and Notify's URLs and keys.
	Sensitive []string
	// Variables lists the names that the placeholders of the keys in use ask for.
	Variables []string
	// FromEnvironment lists the names that placeholders took from the process environment.
	FromEnvironment []string
	Warnings        document.Problems
	// NotifyProblems tells of the entries that were left out of Notify for want of a value.
	NotifyProblems document.Problems
}

// Shared reports whether all the selected services get one task definition.
func (c *Config) Shared() bool { return len(c.Services) == 0 }

// Error lists all that is wrong with the config and the flags.
type Error struct {
	Problems document.Problems
	// Output is the key output, if it could be read in spite of the problems.
	Output string
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Load reads the config file, if there is one, and lays the environment and the flags over it.
// Its error is an *Error, or else comes from ReadURL.
func Load(opts Options) (*Config, error) {
	config := &Config{File: findFile(opts), Dir: opts.Dir, Environment: opts.Environment}
	s := shaper{version: versionCheck{binary: opts.Version, environment: opts.Environment, onWrong: opts.OnWrongVersion}}
	tree := mapOf(document.Position{})
	if config.File != "" {
		config.Dir = filepath.Dir(config.File)
		tree = s.file(config.File)
		s.problems, config.Warnings = s.version.settle(s.problems)
	}
	flags := mapOf(document.Position{})
	for _, layer := range opts.Flags {
		flags = overlay(flags, s.flags(layer))
	}
	if len(s.problems) == 0 {
		s.checkEnvironment(tree, config)
	}
	tree = inEnvironment(tree, opts.Environment)
	r := resolver{opts: opts, config: config, flags: flags, problems: s.problems, varFiles: map[string]vars.Set{}, noted: map[string]bool{}}
	if len(r.problems) == 0 {
		r.top = overlay(tree, flags)
		r.resolve(tree)
	}
	if r.awsErr != nil {
		return nil, r.awsErr
	}
	if len(r.problems) > 0 {
		return nil, &Error{hide(r.problems.Sorted(), config.Sensitive), r.salvage(overlay(tree, flags), "output").Output}
	}
	slices.Sort(config.FromEnvironment)
	config.FromEnvironment = slices.Compact(config.FromEnvironment)
	return config, nil
}

func hide(problems document.Problems, sensitive []string) document.Problems {
	mask := vars.Mask(sensitive)
	for i := range problems {
		problems[i].Message = mask.Replace(problems[i].Message)
	}
	return problems
}

func findFile(opts Options) string {
	if opts.File != "" {
		return Join(opts.Dir, opts.File)
	}
	for _, name := range []string{DefaultFile, "ecsdeploy.yml"} {
		path := Join(opts.Dir, name)
		if _, err := os.Lstat(path); !os.IsNotExist(err) {
			return path
		}
	}
	return ""
}

func (s *shaper) file(path string) *document.Node {
	var tree *document.Node
	data, problems := document.ReadFile(path)
	if problems == nil {
		tree, problems = ecspresso.Parse(path, data)
	}
	if s.problems = append(s.problems, problems...); tree == nil {
		return nil
	}
	s.version.read(tree)
	return s.shape(tree, reflect.TypeFor[File](), key{name: "the config"})
}

// flags gives the flags the form of a config file whose positions are their names.
func (s *shaper) flags(flags []Flag) *document.Node {
	tree := mapOf(document.Position{})
	for _, flag := range flags {
		at := document.Position{File: flag.Source}
		scalar := func(text string) *document.Node {
			return &document.Node{Position: at, Kind: document.String, Text: text}
		}
		value := &document.Node{Position: at, Kind: document.List}
		k, _ := find(settingsKeys, flag.Name)
		switch {
		case k.name != "" && k.Type.Kind() == reflect.Map:
			value.Kind = document.Map
			for _, pair := range flag.Values {
				name, text, _ := strings.Cut(pair, "=")
				value.Set(name, scalar(text))
			}
		case len(flag.Values) == 1:
			value = scalar(flag.Values[0])
		default:
			for _, text := range flag.Values {
				value.Items = append(value.Items, scalar(text))
			}
		}
		tree = s.field(tree, document.Field{Position: at, Key: flag.Name, Value: value}, settingsKeys)
	}
	if from, image := tree.Get("image_from"), tree.Get("image"); from != nil && image != nil {
		s.problems.Add(document.Position{}, "%s chooses the images, so it excludes %s", from.File, image.File)
	}
	if revision := tree.Get("revision"); revision != nil {
		for _, field := range only(tree, changeDefinition...).Fields {
			s.problems.Add(document.Position{}, "%s deploys a revision as it is, so it excludes %s", revision.File, field.File)
		}
	}
	return tree
}

// Environments lists those of the config file, as far as it can be read.
func Environments(opts Options) []string {
	tree, _ := document.Load(findFile(opts))
	return environmentsOf(tree)
}

func environmentsOf(tree *document.Node) []string {
	var names []string
	if environments := tree.Get("environments"); environments != nil {
		for _, field := range environments.Fields {
			names = append(names, field.Key)
		}
	}
	return names
}

// inEnvironment lays an environment, if there is such a one, over the top of the file.
func inEnvironment(tree *document.Node, name string) *document.Node {
	empty := mapOf(document.Position{})
	return overlay(without(cmp.Or(tree, empty), "environments"), cmp.Or(tree.Get("environments").Get(name), empty))
}

func (s *shaper) checkEnvironment(tree *document.Node, config *Config) {
	known, name, at := environmentsOf(tree), config.Environment, document.Position{File: config.File}
	switch {
	case slices.Contains(known, name):
	case name == "" && len(known) > 0:
		s.problems.Add(at, "choose an environment with --env: %s", strings.Join(known, ", "))
	case name != "" && config.File == "":
		s.problems.Add(at, "--env %s names an environment of %s, and there is no such file here; --config names another", name, DefaultFile)
	case name != "" && len(known) == 0:
		s.problems.Add(at, "there is no environment %q: the file has none", name)
	case name != "":
		s.problems.Add(at, "there is no environment %q; the known ones are %s", name, strings.Join(known, ", "))
	}
}

// changeDefinition lists the keys that make no sense beside revision.
var changeDefinition = []string{"template", "base", "image", "image_from", "ssm", "set_env", "set_env_file", "unset_env"}

// overlay is merge for settings, where a key also displaces those that it excludes.
func overlay(under, over *document.Node) *document.Node {
	for _, field := range over.Fields {
		switch {
		case field.Key == "service":
			under = without(under, "services")
		case field.Key == "services":
			under = without(under, "service")
		case field.Key == "revision":
			under = without(under, changeDefinition...)
		case field.Key == "image":
			under = without(under, "revision", "image_from")
		case slices.Contains(changeDefinition, field.Key):
			under = without(under, "revision")
		}
	}
	return merge(under, over)
}
