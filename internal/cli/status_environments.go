package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

var allEnvsFlag = &flag{name: "all-envs", typedOnly: true, usage: "every environment of the config, side by side"}

// environmentStatus is one environment's part of status --all-envs.
type environmentStatus struct {
	Environment string             `json:"environment"`
	Services    []inspect.Standing `json:"services"`
	// Error says why the environment could not be read at all.
	Error string `json:"error,omitempty"`
}

// comparison is a run of status --all-envs. It has no config of its own, since each environment has one.
type comparison struct {
	*invocation
	environments []environmentStatus
}

func compareEnvironments(ctx context.Context, in *invocation) error {
	if g := in.given[envFlag.name]; len(g.values) > 0 && g.source != envFlag.variable() {
		return invalid.Errorf("--all-envs reads every environment, so it excludes --env")
	}
	options := in.configOptions()
	options.Environment = ""
	names := config.Environments(options)
	if len(names) == 0 {
		_, err := config.Load(options) // the file may be one that cannot be read
		return cmp.Or(err, invalid.Errorf("--all-envs needs environments: in %s", cmp.Or(in.text(configFlag), config.DefaultFile)))
	}
	c := &comparison{invocation: in}
	c.environments = inspect.Each(names, func(name string) environmentStatus { return c.read(ctx, name) })
	failure := c.logProblems()
	rows := c.rows()
	for _, row := range rows {
		for _, other := range rows {
			if other.group == row.group && row.Trails(other.Standing) {
				row.Behind = append(row.Behind, other.environment)
			}
		}
	}
	return cmp.Or(in.print(map[string]any{"environments": c.environments}, func(w io.Writer) { c.writeTable(w, rows) }), failure)
}

// read does as status --env would, with that environment's config and credentials.
func (c *comparison) read(ctx context.Context, name string) environmentStatus {
	in := &invocation{env: c.env, command: c.command, given: maps.Clone(c.given), log: c.log, interrupted: c.interrupted, prompting: c.prompting}
	in.given[envFlag.name], in.given[allEnvsFlag.name] = &given{flag: envFlag, source: "--env", values: []string{name}}, &given{flag: allEnvsFlag}
	in.readURL = in.urlReader(ctx)
	found := environmentStatus{Environment: name, Services: []inspect.Standing{}}
	if err := found.read(ctx, in); err != nil {
		found.Error = (&config.Error{Problems: problemsOf(err)}).Error()
	}
	return found
}

func (e *environmentStatus) read(ctx context.Context, in *invocation) error {
	if err := in.loadConfig(); err != nil || in.config.OnlySchedules() {
		return err
	}
	v, err := newViewer(ctx, in)
	if err != nil {
		return err
	}
	e.Services = inspect.Each(v.targets, func(target deploy.Target) inspect.Standing {
		standing := v.inspector.Standing(ctx, target, v.inspector.Status(ctx, target))
		v.addConfigWarnings(&standing.Warnings)
		return standing
	})
	return nil
}

func (c *comparison) logProblems() (failure error) {
	var answers []inspect.Answer
	for _, e := range c.environments {
		if e.Error != "" {
			c.log.Error(document.Problem{Message: e.Environment + ": " + e.Error})
			failure = exitCode(exitNotStarted)
		}
		for _, s := range e.Services {
			answer := s.Answer
			answer.Service += " in " + e.Environment
			answers = append(answers, answer)
		}
	}
	return cmp.Or(logAnswers(c.invocation, answers), failure)
}

// standingRow is one service in one environment. Rows with the same group are the same service.
type standingRow struct {
	*inspect.Standing
	environment, group string
}

// rows keeps the rows of one service together. Environments that have one service each may name it differently.
func (c *comparison) rows() (rows []standingRow) {
	several := slices.ContainsFunc(c.environments, func(e environmentStatus) bool { return len(e.Services) > 1 })
	var groups []string
	for _, e := range c.environments {
		for i, s := range e.Services {
			row := standingRow{Standing: &e.Services[i], environment: e.Environment}
			if several {
				row.group = s.Service
			}
			rows, groups = append(rows, row), append(groups, row.group)
		}
	}
	slices.SortStableFunc(rows, func(a, b standingRow) int { return slices.Index(groups, a.group) - slices.Index(groups, b.group) })
	return rows
}

func (c *comparison) writeTable(w io.Writer, rows []standingRow) {
	page := pageTable{style: c.env.style(), optional: []string{"IMAGE", "COMMIT", "AGE", "BY"}}
	page.row("NOTE", "SERVICE", "ENV", "STATE", "IMAGE", "COMMIT", "AGE", "BY", "")
	for _, row := range rows {
		image, commit, notes := shortImage(row.AppImage), shortCommit(row.Commit), notesOn(row.Status)
		if c.log.Keep(image, commit); len(row.Behind) > 0 {
			notes = slices.Insert(notes, 0, "behind "+strings.Join(row.Behind, ", "))
		}
		page.row(strings.Join(notes, "; "), row.Service, row.environment, string(row.State),
			cmp.Or(image, "-"), cmp.Or(commit, "-"), ageOf(row.Since), whoCell(page.style, row.By, row.Person), "")
	}
	for _, e := range c.environments {
		if e.Error != "" {
			page.row(unreadNote, "-", e.Environment, string(inspect.Unknown), "-", "-", "-", "-", "")
		}
	}
	page.writeTo(w)
}

func ageOf(since time.Time) string {
	const day = 24 * time.Hour
	switch age := max(0, time.Since(since)); {
	case since.IsZero():
		return "-"
	case age < 2*time.Hour:
		return fmt.Sprintf("%dm", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%dh", age/time.Hour)
	default:
		return fmt.Sprintf("%dd", age/day)
	}
}
