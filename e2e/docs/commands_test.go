package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/demo"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

func eachPage(t *testing.T, check func(t *testing.T, path string, p page)) {
	paths, _ := filepath.Glob(process.Checkout(t, "docs/*.md"))
	for _, path := range append(paths, process.Checkout(t, "README.md"), process.Checkout(t, "CHANGELOG.md"), process.Checkout(t, "CONTRIBUTING.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			check(t, path, parsePage(process.Read(t, path)))
		})
	}
}

func TestCommandsRun(t *testing.T) {
	eachPage(t, func(t *testing.T, _ string, p page) {
		shell := process.NewShell(t)
		copyExamples(t, shell)
		synctest.Test(t, func(t *testing.T) {
			config := demo.NewAccount(sim.DefaultTimings()).Config()
			for _, step := range p.script {
				switch {
				case strings.HasPrefix(step.file, "examples/"):
					if diff := cmp.Diff(process.Read(t, process.Checkout(t, step.file)), step.text); diff != "" {
						t.Errorf("line %d differs from %s:\n%s", step.number, step.file, diff)
					}
				case step.file != "":
					shell.Write(t, step.file, step.text)
				case !step.norun:
					t.Logf("line %d: %s", step.number, step.text)
					play(t, &shell, config, step.text)
				}
			}
		})
	})
}

func copyExamples(t *testing.T, shell process.Shell) {
	for _, dir := range []string{"examples/", "examples/shop/"} {
		paths, _ := filepath.Glob(process.Checkout(t, dir+"*.*"))
		for _, path := range paths {
			shell.Write(t, dir+filepath.Base(path), process.Read(t, path))
		}
	}
}

func play(t *testing.T, shell *process.Shell, config aws.Config, text string) {
	c, err := parseCommand(text)
	switch {
	case err != nil:
		t.Fatal(err)
	case c.Program == "cd":
		shell.Dir = filepath.Join(shell.Dir, c.Args[0])
		return
	case c.Program == "rm":
		for _, name := range c.Args {
			if err := os.Remove(filepath.Join(shell.Dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		return
	case c.Args[0] == "demo", c.Args[0] == "sandbox": // they need real time, and e2e/release runs them
		return
	}
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), cli.Env{
		Args: c.Args, Dir: shell.Dir, Stdout: &stdout, Stderr: &stderr, AWS: &config,
		Environ: append([]string{"PATH=" + shell.Env["PATH"], "AWS_REGION=" + config.Region}, c.Environ...),
	})
	t.Logf("\n%s%s", &stderr, &stdout)
	if code != c.Code {
		t.Fatalf("exit code %d, want %d", code, c.Code)
	}
	if c.Output != "" {
		shell.Write(t, c.Output, stdout.String())
	}
}

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	named    = regexp.MustCompile(`^(?:\w+=\S* +)*\S*ecsdeploy ([a-z][a-z-]*)(?: |$)(.*)`)
	// Flags end where the arguments, a comment or another command begin.
	endOfFlags = regexp.MustCompile(`(^| )(--|#|\||&&|;)( |$)`)
	flagName   = regexp.MustCompile(`(?:^|[ \[])(--[a-z][a-z0-9-]*)`)
)

func TestCommandsAndFlagsExist(t *testing.T) {
	eachPage(t, func(t *testing.T, _ string, p page) {
		for _, step := range p.script {
			if step.file == "" {
				checkNames(t, step.line)
			}
		}
		for _, prose := range p.prose {
			for _, match := range codeSpan.FindAllStringSubmatch(prose.text, -1) {
				checkNames(t, line{prose.number, match[1]})
			}
		}
	})
}

func checkNames(t *testing.T, at line) {
	match := named.FindStringSubmatch(at.text)
	if match == nil {
		return
	}
	var help strings.Builder
	if cli.Run(t.Context(), cli.Env{Args: []string{"help", match[1]}, Stdout: &help}) != 0 {
		t.Errorf("line %d: there is no command %s", at.number, match[1])
		return
	}
	flags := endOfFlags.Split(quoted.ReplaceAllString(match[2], ""), 2)[0]
	for _, flag := range flagName.FindAllStringSubmatch(flags, -1) {
		if flag[1] != "--help" && !regexp.MustCompile(`\n  `+flag[1]+`\s`).MatchString(help.String()) {
			t.Errorf("line %d: %s has no flag %s", at.number, match[1], flag[1])
		}
	}
}
