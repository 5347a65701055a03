//go:build unix

// Package pipelines runs the Action's steps and the Jenkinsfile's shell lines against the sandbox,
// with the real program on real time.
package pipelines

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

func TestMain(m *testing.M) { process.Main(m) }

type step struct {
	ID, Uses, Shell, Run string
	Env, With            map[string]string
}

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

func load[T any](t *testing.T, name string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(process.Read(t, process.Checkout(t, name))), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var expression = regexp.MustCompile(`\$\{\{ *(.*?) *\}\}`)

// evaluate knows only expressions that name a value. As on GitHub, an unknown one is empty.
func evaluate(text string, context map[string]string) string {
	return expression.ReplaceAllStringFunc(text, func(found string) string { return context[expression.FindStringSubmatch(found)[1]] })
}

// job does for one use of the Action what GitHub's runner would.
type job struct {
	*process.Running // the last step
	action           action
	shell            process.Shell
	// log is what the steps before the last printed, and context holds the values of expressions.
	log     string
	context map[string]string
}

// startAction runs the steps, and returns while the last one runs, or at one that failed.
// The shell may name another server, and another copy of the Action.
func startAction(t *testing.T, shell process.Shell, with map[string]string) *job {
	t.Helper()
	j := &job{action: load[action](t, "action.yml"), shell: shell}
	j.shell.Dir = t.TempDir()

	j.context = map[string]string{
		"github.action_repository": shell.Env["GITHUB_ACTION_REPOSITORY"], "github.action_ref": shell.Env["GITHUB_ACTION_REF"],
	}
	for name, input := range j.action.Inputs {
		j.context["inputs."+name] = evaluate(input.Default, j.context)
	}
	j.context["inputs.binary"] = "ecsdeploy"
	for name, value := range with {
		if _, known := j.action.Inputs[name]; !known {
			t.Fatalf("the action has no input %q", name)
		}
		j.context["inputs."+name] = value
	}

	runner := map[string]string{
		"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": process.Checkout(t, "."), "GITHUB_WORKSPACE": shell.Dir,
		"GITHUB_SERVER_URL": "https://github.com", "GITHUB_REPOSITORY": "shop/web", "GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "1", "GITHUB_SHA": commit,
		"RUNNER_TEMP": j.shell.Dir, "GITHUB_PATH": j.shell.Write(t, "path", ""), "GITHUB_STEP_SUMMARY": j.shell.Write(t, "summary", ""),
	}
	for _, name := range []string{"GITHUB_SERVER_URL", "GITHUB_ACTION_PATH"} {
		runner[name] = cmp.Or(shell.Env[name], runner[name])
	}
	for i, step := range j.action.Runs.Steps {
		if i > 0 {
			earlier := j.Wait(t)
			if earlier.Code != 0 {
				break
			}
			j.log += earlier.Stdout
			j.readOutputs(t, j.action.Runs.Steps[i-1])
		}
		if step.Shell != "bash" || expression.MatchString(step.Run) {
			t.Fatalf("step %s must be bash, with no expression in its script", step.ID)
		}
		env := maps.Clone(runner)
		env["GITHUB_OUTPUT"] = j.shell.Write(t, step.ID+".output", "")
		for name, value := range step.Env {
			env[name] = evaluate(value, j.context)
		}
		j.Running = shell.With(env).Start(t, "bash", "--noprofile", "--norc", "-eo", "pipefail", j.shell.Write(t, step.ID+".sh", step.Run))
	}
	return j
}

func (j *job) file(t *testing.T, name string) string {
	return process.Read(t, filepath.Join(j.shell.Dir, name))
}

func (j *job) readOutputs(t *testing.T, of step) {
	t.Helper()
	for rest := j.file(t, of.ID+".output"); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		name, value, ok := strings.Cut(line, "=")
		if before, delimiter, long := strings.Cut(name, "<<"); long {
			name = before
			value, rest, ok = strings.Cut(rest, "\n"+delimiter+"\n")
		}
		if !ok {
			t.Fatalf("the runner would refuse the output %q", line)
		}
		j.context["steps."+of.ID+".outputs."+name] = value
	}
}

// outputs gives the Action's outputs, from what its steps wrote.
func (j *job) outputs(t *testing.T) map[string]string {
	t.Helper()
	j.readOutputs(t, j.action.Runs.Steps[len(j.action.Runs.Steps)-1])
	outputs := map[string]string{}
	for name, output := range j.action.Outputs {
		outputs[name] = evaluate(output.Value, j.context)
	}
	return outputs
}

// workflowInputs gives the inputs of each use of the Action in an example workflow.
func workflowInputs(t *testing.T, name string, context map[string]string) []map[string]string {
	var uses []map[string]string
	for _, job := range load[struct {
		Jobs map[string]struct{ Steps []step }
	}](t, "examples/github/"+name).Jobs {
		for _, step := range job.Steps {
			if strings.Contains(step.Uses, "/ecsdeploy@") {
				for input, value := range step.With {
					step.With[input] = evaluate(value, context)
				}
				uses = append(uses, step.With)
			}
		}
	}
	return uses
}
