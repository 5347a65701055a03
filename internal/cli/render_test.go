package cli_test

import (
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// withContainer writes app.yaml, whose container has one more line, the fifth.
func withContainer(w *simtest.World, line string) {
	w.File("app.yaml", "family: web\ncontainerDefinitions:\n- name: app\n  image: shop/web:1\n  "+line+"\nmemory: 512")
}

func TestAnotherToolsLookupIsGivenOurSpelling(t *testing.T) {
	w := offline(t)
	withContainer(w, "environment: {A: '{{ env `LEVEL` `info` }}'}")
	w.Holds(w.Run("render --template app.yaml").Exits(0).Stderr, "write ${LEVEL:-info}\n")
	for value, want := range map[string]string{
		"{{resolve:ssm:/shop/host:3}}":                        "write ${ssm:/shop/host:3}\n",
		"{{resolve:secretsmanager:db:SecretString:password}}": "in the container's secrets\n",
	} {
		withContainer(w, "environment: {A: '"+value+"'}")
		w.Holds(w.Run("render --template app.yaml").Exits(2).Stderr, want)
	}
}

func TestAKeyWithoutAColonIsNotAnEmptyVariable(t *testing.T) {
	w := offline(t)
	for line, want := range map[string]string{
		"environment: {HOSTS: a,b}":           "app.yaml:5:26: ",
		"environment: {É: a, HOSTS:a, B: b}":  "app.yaml:5:23: ",
		"environment: {A: '${A:-}',b\n    }":  "app.yaml:5:29: ",
		"environment: {A: ${A:-}, 'b', C: c}": "app.yaml:5:28: ",
	} {
		withContainer(w, line)
		w.Holds(w.Run("render --template app.yaml").Exits(2).Stderr, want+"YAML reads this as a key with no value")
	}
	withContainer(w, "environment: {A: , 'B:': , C: # none\n    }")
	w.Holds(w.Run("render --template app.yaml").Exits(0).Stdout, `"A"`, `"B:"`, `"C"`, `"value": ""`)

	w.File("ecsdeploy.yaml", "vars: {TAG:42}")
	w.Holds(w.Run("render --template web.json").Exits(2).Stderr, "ecsdeploy.yaml:1:8: YAML reads this as a key with no value")
}

func TestAVarFileThatDoesNotHoldWhatItSeemsTo(t *testing.T) {
	w := offline(t)
	const line = "render --template app.yaml --var-file vars"
	withContainer(w, "environment: {A: '${A:-default}'}")
	w.File("vars", "url = \"http://db\"\nA = <sensitive>\n")
	w.Holds(w.Run(line).Exits(2).Stderr, "vars:2; write the file with terraform output -json")
	w.File("vars", "A = \"1\"\nunused = <sensitive>\n")
	w.Holds(w.Run(line).Exits(0).Stdout, `"value": "1"`)
	w.File("vars", "A=`a b`\n")
	w.Holds(w.Run(line).Exits(2).Stderr, "vars:1: the value of A stands in backticks")
	for _, empty := range []string{"", "{}\n"} {
		w.File("vars", empty)
		w.Holds(w.Run(line+" --var A=1").Exits(0).Stderr, "vars: holds no variables")
	}
}

func TestWhatAnUnsetVariableLeavesInATemplateDrawsAWarning(t *testing.T) {
	w := offline(t)
	for line, want := range map[string]string{
		"hostname: web-${STAGE}":             "app.yaml:5:13: hostname lacks a part because STAGE is empty",
		"hostname: web${STAGE:-}":            "",
		"environment: {A: 'a-${STAGE}'}":     "",
		"command: ['--port=${var.port}']":    "${var.port} is left for the container, though it looks like Terraform's",
		"command: ['${aws_sqs_queue.q.id}']": "looks like Terraform's",
		"command: ['${server.port}']":        "",
	} {
		withContainer(w, line)
		if got := w.Run("render --template app.yaml --var STAGE=").Exits(0).Stderr; (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestVariablesInTheFormsOfOtherToolsAreRefused(t *testing.T) {
	w := offline(t)
	withContainer(w, "environment: [A=1]")
	w.Holds(w.Run("render --template app.yaml").Exits(2).Stderr, "app.yaml:5:17: an item of environment must be a map with keys such as name and value")
	for variable, want := range map[string]string{"ECSDEPLOY_VAR=TAG = 7": `"TAG "`, "ECSDEPLOY_SET_ENV=A=1\nexport B=2": `"export B"`} {
		w.Env.Environ = []string{variable}
		w.Holds(w.Run("render --template web.json").Exits(2).Stderr, "no space in the name, not "+want)
	}
}
