package cli_test

import (
	"cmp"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

const (
	jobVariables     = "GITHUB_TOKEN=planted DB=postgres://shop:planted@db PATH=/runner DB_PASSWORD=/shop/db KMS_KEY_ID=alias/shop UNSET= "
	sensitiveOutputs = `{"password": {"sensitive": true, "value": "planted"}, "role": {"sensitive": true, "value": "arn:aws:iam::123456789012:role/a"}}`
)

func TestValuesKnownToBeWrongAreRefusedAndTheirTwinsPass(t *testing.T) {
	const usesA, defaultsA = "environment: {A: '${A}'}", "environment: {A: '${A:-default}'}"
	for name, c := range map[string]struct{ container, config, varFile, flags, refusal, warning, gives string }{
		"a token":                {container: "environment: {A: '${GITHUB_TOKEN}'}", refusal: "app.yaml:5:20: ${GITHUB_TOKEN} takes a secret"},
		"a token with a default": {container: "dockerLabels: {a: '${GITHUB_TOKEN:-}'}", refusal: "${env:GITHUB_TOKEN}"},
		"a token as a key":       {container: "dockerLabels: {'${GITHUB_TOKEN}': a}", refusal: "${env:GITHUB_TOKEN}"},
		"a token as a default":   {container: "user: ${A:-${GITHUB_TOKEN}}", refusal: "${env:GITHUB_TOKEN}"},
		"a token in set_env":     {config: "set_env: {A: '${GITHUB_TOKEN}'}", refusal: "ecsdeploy.yaml:1:14: "},
		"a URL with a password":  {container: "environment: [{name: A, value: '${DB}'}]", refusal: "${env:DB}"},
		"the job's PATH":         {container: "environment: {PATH: '/app:${PATH}'}", refusal: "the job's own PATH"},
		"the container's PATH":   {container: "command: [sh, -c, 'PATH=/app:${PATH} run']", gives: "/app:${PATH}"},
		"a token that is meant":  {container: "environment: {A: '${env:GITHUB_TOKEN}'}", gives: "planted"},
		"one meant through vars": {container: usesA, config: "vars: {A: '${env:GITHUB_TOKEN}'}", gives: "planted"},
		"a token that is unset":  {container: "environment: {A: '${GITHUB_TOKEN}', B: b}", flags: "--unset-env A", gives: `"B"`},
		"where a secret is kept": {container: "secrets: {A: '${DB_PASSWORD}'}\n  user: ${KMS_KEY_ID}\nexecutionRoleArn: a", gives: "/shop/db"},
		"what is not registered": {config: "profile: ${GITHUB_TOKEN}\ncluster: ${PATH}", gives: "shop/web:1"},

		"a sensitive output":      {container: "command: ['${password}']", varFile: sensitiveOutputs, refusal: "${sensitive:password}"},
		"one in set_env":          {config: "var_file: vars\nset_env: {A: '${password}'}", varFile: sensitiveOutputs, refusal: "${sensitive:password}"},
		"one that is meant":       {config: "var_file: vars\nset_env: {A: '${sensitive:password}'}", varFile: sensitiveOutputs, gives: "planted"},
		"one that is an ARN":      {container: "environment: {A: '${role}'}", varFile: sensitiveOutputs, gives: "role/a"},
		"one that does not exist": {container: "command: ['${sensitive:GITHUB_TOKEN}']", refusal: "no var file has GITHUB_TOKEN"},

		"a dotenv reference":         {container: usesA, varFile: "B=db\nA=x://${B}", refusal: "${A} refers to B at"},
		"one in single quotes":       {container: usesA, varFile: "B=db\nA='x://${B}'\nUNUSED=$B", gives: "x://${B}"},
		"a reference in vars":        {container: usesA, config: "vars: {B: db, A: 'x://${B}'}", refusal: "$${B}"},
		"one that set_env uses":      {config: "vars: {B: db, A: 'x://${B}'}\nset_env: {A: '${A}'}", refusal: "refers to B"},
		"one that is escaped":        {container: usesA, config: "vars: {A: 'x://$${B}', UNUSED: '${B}'}", gives: "x://${B}"},
		"one that --var beats":       {container: usesA, config: "vars: {A: 'x://${B}'}", flags: "--var A=given", gives: "given"},
		"a blank var file":           {container: defaultsA, varFile: "\n", refusal: "vars holds no variables"},
		"one that is {}":             {config: "var_file: vars\nimage: shop/web:${TAG:-1}", varFile: "{}", refusal: "vars holds no variables"},
		"a stack with no outputs":    {container: defaultsA, varFile: `{"Stacks": [{"StackName": "a"}]}`, refusal: "vars holds no variables"},
		"one of comments":            {container: defaultsA, varFile: "# none here", gives: "default"},
		"an empty variable":          {container: "environment: {A: '${UNSET}'}", refusal: "write ${UNSET:-}"},
		"an empty secret":            {container: "environment: {A: '${env:UNSET}'}", warning: "write ${env:UNSET:-}"},
		"one through vars":           {container: usesA, config: "vars: {A: '${env:UNSET}'}", warning: "write ${env:UNSET:-}"},
		"one that has a default":     {container: defaultsA, config: "vars: {A: '${env:UNSET}'}", gives: "default"},
		"one that may be empty":      {container: "environment: {A: '${UNSET:-}'}", gives: `"value": ""`},
		"a variable with two values": {container: "environment: [{name: A, value: a}, {name: A, value: b}]", refusal: "two values"},
		"one that only repeats":      {container: "environment: [{name: A, value: a}, {name: A, value: a}]", gives: `"A"`},
		"a mount with no volume":     {container: "mountPoints: [{sourceVolume: a, containerPath: /a}]", refusal: "not among the volumes"},
		"one with its volume":        {container: "mountPoints: [{sourceVolume: a, containerPath: /a}]\nvolumes: [{name: a}]", gives: "/a"},
		"an ARN that is cut short":   {container: "user: a\ntaskRoleArn: 'arn:aws:iam::123456789012'", refusal: "not a whole ARN"},
	} {
		t.Run(name, func(t *testing.T) {
			w := offline(t)
			withContainer(w, cmp.Or(c.container, "user: app"))
			w.File("ecsdeploy.yaml", c.config)
			if c.varFile != "" {
				w.File("vars", c.varFile)
				c.flags += " --var-file vars"
			}
			end := w.Run(jobVariables + "render --template app.yaml " + c.flags)
			if w.Lacks(end.Stderr, "planted"); c.refusal != "" {
				w.Holds(end.Exits(2).Stderr, c.refusal)
			} else if c.warning != "" {
				w.Holds(end.Exits(0).Stderr, "warning", c.warning)
			} else {
				w.Holds(end.Exits(0).Stdout, c.gives)
				w.Lacks(end.Stderr, "warning")
			}
		})
	}
}

func TestARefusalOfValuesNeverBlocksARollback(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Run("deploy --template web.json" + onWeb).Exits(0)
		w.File("blank.env", "")
		withContainer(w, "environment: {A: '${GITHUB_TOKEN}'}")
		w.Config("template: app.yaml", "var_file: blank.env", "set_env_file: blank.env", "vars: {A: '${B}'}", "timeout: ${LIMIT:-10m}",
			"set_env: {A: '${A}', B: '${GITHUB_TOKEN}', C: '${UNSET}'}", "after: [{task: {template: app.yaml}}]")
		w.Run(jobVariables + "deploy" + onWeb).Exits(2).WritesNothing()
		w.Run(jobVariables + "rollback" + onWeb).Exits(0).NeverSays("planted")
		wantServing(w, "1")
	})
}

func TestSetEnvFile(t *testing.T) {
	w := offline(t)
	withContainer(w, "environment: {A: template, KEPT: template}")
	w.File("one.env", "A=one\nB=one\nC=${A}\nGONE=$A\nexport TEXT='${A}\nb'")
	w.File("two.env", "B=two")
	const line = "render --template app.yaml --set-env-file one.env --set-env-file two.env"
	w.Holds(w.Run(line).Exits(2).Stderr, "C refers to A at", "one.env:3")
	w.Run(line+" --set-env C=flag --unset-env GONE").Exits(0).Has("containerDefinitions.0.environment",
		"[map[name:KEPT value:template] map[name:A value:one] map[name:B value:two] map[name:C value:flag] map[name:TEXT value:${A}\nb]]")

	w.File("ecsdeploy.yaml", "template: app.yaml\nset_env_file: two.env")
	w.Holds(w.Run("render").Exits(0).Stdout, `"two"`)
	for text, want := range map[string]string{"": "holds no variables", "A=1\nplanted": "two.env:2: expected NAME=value"} {
		w.File("two.env", text)
		w.Run("render").Exits(2).Says(want).NeverSays("planted")
	}
	w.File("two.env", "# none here")
	w.Run("render").Exits(0)
	w.Run("render --set-env-file nonesuch.env").Exits(2).Says("nonesuch.env")
	w.Run("deploy --set-env-file two.env --revision web:1" + onWeb).Exits(2).Says("excludes --set-env-file")
}

func TestHoldsAndJournalsAreNoVariables(t *testing.T) {
	inShop(t, sim.ServiceSpec{}, func(w *simtest.World) {
		w.Run("hold --reason stocktaking" + onWeb).Exits(0)
		w.Cloud.PutParameter("/ecsdeploy-portal/COLOUR", "teal")
		w.Run("render --template web.json --ssm-path /").Exits(0).Prints("teal").NeverSays("stocktaking")
		w.Run("render --template web.json --ssm-path /ecsdeploy").Exits(2).Says("no parameters under")
	})
}

func TestSharedVariablesThatAServiceLosesAreNamed(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		for _, name := range []string{"/shared/REGION", "/shared/LEVEL", "/web/LEVEL"} {
			w.Cloud.PutParameter(name, "a")
		}
		render := func(entry, flags string) *simtest.Ending {
			w.Config("ssm: {paths: [/shared]}", simtest.Services("web, "+entry))
			return w.Run("render " + flags).Exits(0)
		}
		w.Lacks(render("ssm: {paths: [/web]}", "").Says("web lacks REGION from /shared").Stderr, "LEVEL")
		for _, entry := range []string{"ssm: {paths: [/shared/, /web]}", "ssm: {uppercase: true}", "ssm: {paths: [/web]}, unset_env: REGION"} {
			w.Lacks(render(entry, "").Stderr, "REGION", "/shared")
		}
		render("ssm: {paths: [/web]}", "--ssm-path /web").NeverSays("/shared")
		w.Cloud.Deny("ssm:GetParametersByPath")
		render("ssm: {paths: []}", "").Says("gets no variables from /shared")
	})
}

func TestAVarFileInAnotherRegionCostsOneMoreCall(t *testing.T) {
	inAccount(t, func(w *simtest.World) {
		w.Cloud.PutObject(sim.Object{Bucket: "states", Key: "vars.env", Body: "TAG=7", Region: "eu-west-1"})
		calls := w.Run("render --template web.json --var-file s3://states/vars.env").Exits(0).Prints("shop/web:7").CallsTo("GetObject")
		w.Expect(len(calls) == 2, "S3 was asked %d times", len(calls))
	})
}
