package cli

import (
	"context"
	"errors"
	goflag "flag"
	"slices"
	"strings"
	"unicode"

	urfave "github.com/urfave/cli/v2"

	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// given collects a flag's values untouched. The library's own types split them at commas, trim
// them, and keep only the last.
type given struct {
	flag *flag
	// source is how the user gave it: as --name, or as its variable.
	source string
	values []string
}

func (g *given) Set(value string) error {
	g.values = append(g.values, value)
	return nil
}

func (g *given) String() string   { return strings.Join(g.values, "\n") }
func (g *given) IsBoolFlag() bool { return g.flag.value == "" }

// dispatch parses the command line and runs its command. Help, errors and exit codes are all ours:
// the library would print help on standard output, and exit with 3.
func (in *invocation) dispatch(ctx context.Context) error {
	app := &urfave.App{
		Name: "ecsdeploy", HideHelp: true, HideVersion: true,
		Reader: in.env.Stdin, Writer: in.env.Stderr, ErrWriter: in.env.Stderr,
		Flags:          []urfave.Flag{&urfave.BoolFlag{Name: "version", Aliases: []string{"v"}}},
		ExitErrHandler: func(*urfave.Context, error) {},
		OnUsageError:   func(_ *urfave.Context, err error, _ bool) error { return badFlag(in, err) },
		Action:         func(c *urfave.Context) error { return withoutCommand(in, c) },
	}
	if len(in.env.Args) > 0 {
		in.command = commandNamed(in.env.Args[0])
	}
	if in.command != nil {
		app.Commands = []*urfave.Command{newParser(in, app.OnUsageError)}
	}
	return app.RunContext(ctx, append([]string{app.Name}, in.env.Args...))
}

func commandNamed(name string) *command {
	all := commands()
	if i := slices.IndexFunc(all, func(c *command) bool { return c.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func newParser(in *invocation, onError urfave.OnUsageErrorFunc) *urfave.Command {
	parser := &urfave.Command{Name: in.command.name, HideHelp: true, OnUsageError: onError}
	for _, f := range in.command.flags {
		in.given[f.name] = &given{flag: f, source: "--" + f.name}
		parser.Flags = append(parser.Flags, &urfave.GenericFlag{Name: f.name, Value: in.given[f.name]})
	}
	parser.Action = func(c *urfave.Context) error {
		in.args = c.Args().Slice()
		if err := checkFlags(in); err != nil {
			return err
		}
		if err := takeMarkdown(in); err != nil {
			return err
		}
		if err := in.loadConfig(); err != nil {
			return err
		}
		if err := takeImages(c.Context, in); err != nil {
			return err
		}
		return in.command.run(c.Context, in)
	}
	return parser
}

func withoutCommand(in *invocation, c *urfave.Context) error {
	switch {
	case c.Bool("version"):
		return printVersion(c.Context, in)
	case c.Args().Present():
		return unknownCommand(c.Args().First())
	}
	in.log.Plain(overview())
	return exitCode(exitInvalid)
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func unknownCommand(name string) error {
	return invalid.Errorf("unknown command %q%s", name, suggest(name, commandNames(), "ecsdeploy help lists them"))
}

func suggest(name string, known []string, otherwise string) string {
	if hint := document.Suggest(name, known); hint != "" {
		return hint
	}
	return "; " + otherwise
}

func badFlag(in *invocation, err error) error {
	if errors.Is(err, goflag.ErrHelp) {
		return in.printHelp(in.command)
	}
	reason, name, _ := strings.Cut(err.Error(), ": -")
	switch {
	case in.command == nil:
		return invalid.Errorf("flags go after the command, as in: ecsdeploy deploy --env prod")
	case reason == "flag needs an argument":
		return invalid.Errorf("--%s needs a value", name)
	case reason != "flag provided but not defined":
		return invalid.Errorf("%v", err)
	}
	var names []string
	for _, f := range in.command.flags {
		names = append(names, "--"+f.name)
	}
	hint := suggest("--"+name, names, "ecsdeploy help "+in.command.name+" lists its flags")
	return invalid.Errorf("%s has no flag --%s%s", in.command.name, name, hint)
}

// checkFlags fills in flags from their variables, and refuses what an unset CI variable leaves behind.
func checkFlags(in *invocation) error {
	var problems []error
	for _, f := range in.command.flags {
		g := in.given[f.name]
		if value, ok := in.env.LookupEnv(f.variable()); ok && !f.typedOnly && len(g.values) == 0 {
			g.source, g.values = f.variable(), []string{value}
			if lines := strings.FieldsFunc(value, isNewline); f.repeats && len(lines) > 0 {
				g.values = lines
			}
		}
		if f.value == pairValue || f == unsetEnvFlag {
			g.values = slices.DeleteFunc(g.values, isComment)
		}
		problems = append(problems, g.check())
	}
	if err := errors.Join(problems...); err != nil || in.command.args != "" || len(in.args) == 0 {
		return err
	}
	if _, err := config.ParseBool(in.args[0]); err == nil {
		return invalid.Errorf("%s takes no argument %q; a switch is given alone, or as in --no-wait=false", in.command.name, in.args[0])
	}
	return invalid.Errorf("%s takes no argument %q; all that it takes are flags, such as --service NAME", in.command.name, in.args[0])
}

// isComment spots a line that is commented out in a pipeline's list of variables.
func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func isNewline(r rune) bool { return r == '\n' || r == '\r' }

func (g *given) check() error {
	if !g.flag.repeats {
		if g.values = slices.Compact(g.values); len(g.values) > 1 {
			return invalid.Errorf("%s is given twice, as %q and as %q", g.source, g.values[0], g.values[1])
		}
	}
	for _, value := range g.values {
		name, _, isPair := strings.Cut(value, "=")
		switch {
		case strings.TrimSpace(value) == "":
			return invalid.Errorf("%s is empty; is a variable of the pipeline unset?", g.source)
		case g.IsBoolFlag():
			if _, err := config.ParseBool(value); err != nil {
				return invalid.Errorf("%s %v", g.source, err)
			}
		case strings.HasPrefix(value, "--"):
			return invalid.Errorf("%s needs a value, but %s follows it; is a variable of the pipeline unset?", g.source, name)
		case g.flag.value == pairValue && (!isPair || name == ""):
			return invalid.Errorf("%s wants %s, not %q", g.source, pairValue, value)
		case g.flag.value == pairValue && strings.ContainsFunc(name, unicode.IsSpace):
			return invalid.Errorf("%s wants %s with no space in the name, not %q", g.source, pairValue, name)
		}
	}
	return nil
}
