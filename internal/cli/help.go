package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

const tagline = "ecsdeploy releases a task definition to Amazon ECS, and puts the previous one back if it fails."

func helpCommand() *command {
	return &command{
		name: "help", args: "[COMMAND]", standalone: true,
		summary:  "list the commands, or explain one",
		examples: []string{"ecsdeploy help deploy"},
		run: func(_ context.Context, in *invocation) error {
			if len(in.args) == 0 {
				return in.printHelp(nil)
			}
			if c := commandNamed(in.args[0]); c != nil {
				return in.printHelp(c)
			}
			return unknownCommand(in.args[0])
		},
	}
}

func versionCommand() *command {
	return &command{
		name: "version", standalone: true, flags: []*flag{outputFlag},
		summary:  "print the version",
		examples: []string{"ecsdeploy --version"},
		run:      printVersion,
	}
}

func printVersion(_ context.Context, in *invocation) error {
	version := cmp.Or(in.env.Version, "unknown")
	return in.print(map[string]string{"version": version}, func(w io.Writer) { fmt.Fprintln(w, "ecsdeploy", version) })
}

func (in *invocation) printHelp(c *command) error {
	if c == nil {
		return in.write(in.env.style().Fit(overview()))
	}
	return in.write(c.help(in.env.style()))
}

func overview() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\nUsage: ecsdeploy COMMAND [flags]\n\nCommands:\n", tagline)
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, c := range commands() {
		fmt.Fprintf(table, "  %s\t%s\n", c.name, c.summary)
	}
	table.Flush()
	out.WriteString("\nTo see it work, with no AWS account: ecsdeploy demo\nFor a command's flags and examples:  ecsdeploy help COMMAND\n")
	return out.String()
}

func (c *command) usage() string {
	usage := "ecsdeploy " + c.name
	if len(c.flags) > 0 {
		usage += " [flags]"
	}
	return strings.TrimSpace(usage + " " + c.args)
}

// description is the summary as a sentence, and then the details.
func (c *command) description() string {
	return strings.TrimSpace(strings.ToUpper(c.summary[:1]) + c.summary[1:] + ".\n\n" + strings.TrimSpace(c.details))
}

func (c *command) help(style report.Style) string {
	description := c.description()
	if style.Width > 0 { // its lines were broken for another width
		description = regexp.MustCompile(`(\S)\n(\S)`).ReplaceAllString(description, "$1 $2")
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Usage: %s\n\n%s\n\nExamples:\n", c.usage(), description)
	for _, example := range c.examples {
		fmt.Fprintf(&out, "  %s\n", breakExample(example, style.Width))
	}
	if len(c.flags) == 0 {
		return style.Fit(out.String())
	}
	const column = 26
	for _, section := range sectionsOf(c.flags) {
		fmt.Fprintf(&out, "\n%s:\n", section.title)
		for _, f := range section.flags {
			typed := f.typed()
			if len(typed) > column {
				typed += "\n  " + strings.Repeat(" ", column)
			}
			fmt.Fprintf(&out, "  %-*s  %s\n", column, typed, f.explanation())
		}
	}
	out.WriteString("\nA flag beats its variable (ECSDEPLOY_OUTPUT for --output), which beats the config file.\n")
	return style.Fit(out.String())
}

// breakExample breaks a command before a flag, in a way that a shell joins again.
func breakExample(example string, width int) string {
	parts := strings.Split(example, " --")
	lines := []string{parts[0]}
	for _, part := range parts[1:] {
		if last := &lines[len(lines)-1]; width == 0 || len("  "+*last+" --"+part+` \`) <= width {
			*last += " --" + part
		} else {
			lines = append(lines, "  --"+part)
		}
	}
	return strings.Join(lines, " \\\n  ")
}

func (f *flag) typed() string { return strings.TrimSpace("--" + f.name + " " + f.value) }

func (f *flag) explanation() string {
	switch {
	case f.repeats:
		return f.usage + " (repeats)"
	case f.typedOnly:
		return f.usage + " (only as a flag)"
	}
	return f.usage
}
