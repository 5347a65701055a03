package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ecsdeploy/ecsdeploy/internal/golden"
)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// given describes a run. Its flags are "name=value".
type given struct {
	text, environment string
	flags             []string
	vars, environ     map[string]string
	files             map[string]string
	noRender          bool
}

func (g given) load(t *testing.T) (*Config, error) {
	t.Chdir(t.TempDir())
	write(t, "", DefaultFile, g.text)
	for name, text := range g.files {
		write(t, "", name, text)
	}
	var flags []Flag
	for _, flag := range g.flags {
		name, values, _ := strings.Cut(flag, "=")
		flags = append(flags, Flag{Name: name, Source: "--" + name, Values: strings.Split(values, " ")})
	}
	return Load(Options{
		Environment: g.environment, Flags: [][]Flag{flags}, Vars: g.vars, Renders: !g.noRender,
		LookupEnv: func(name string) (string, bool) {
			value, ok := g.environ[name]
			return value, ok
		},
	})
}

func (g given) mustLoad(t *testing.T) *Config {
	t.Helper()
	config, err := g.load(t)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEnvironmentMergesMapsAndReplacesListsHoweverTheFileIsSaved(t *testing.T) {
	want := Settings{
		Account: "012345678901", Region: "eu-west-1", Service: []string{"web"},
		ReleaseSettings: ReleaseSettings{Cluster: "shop-prod", Timeout: Duration(15 * time.Minute), MaxFailedTasks: new(0), Definition: Definition{
			Template: "taskdef.json", Hooks: Hooks{BeforeAllowTraffic: "check-web"},
			Vars: map[string]string{"LOG_LEVEL": "warn", "VERSION": "1.10", "GREETING": "grüß dich"},
			SSM:  SSM{Uppercase: true, Paths: []SSMPath{{Path: "/shop/prod/web"}, {Path: "/shop/prod/flags", Optional: true}}},
		}},
		Steps: Steps{
			Before: []Step{{Task: &Task{Command: Command{"bin/migrate", "--all"}}}},
			Verify: []Step{{Shell: "curl -f \"${URL}/health\"\n./smoke-test.sh\n", Timeout: Duration(90 * time.Second)}},
		},
	}
	text := golden.Read(t, "testdata/ecsdeploy.yaml")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"plain":             text,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":            string(wide),
		"document markers":  "---\n" + text + "...\n",
		"bare account":      strings.Replace(text, `"012345678901"`, "012345678901", 1),
		"spelt as the flag": strings.NewReplacer("max_failed_tasks", "max-failed-tasks", "vars:", "var:").Replace(text),
		"spelt as AWS does": strings.Replace(text, "before_allow_traffic", "BeforeAllowTraffic", 1),
		"anchors":           "x-prod: &prod {region: eu-west-1}\n" + strings.Replace(text, "region: eu-west-1", "<<: *prod", 1),
	} {
		t.Run(name, func(t *testing.T) {
			config := given{text: saved, environment: "prod"}.mustLoad(t)
			equal(t, want, config.Settings)
			equal(t, []ServiceSettings{{Name: "web", ReleaseSettings: want.ReleaseSettings}}, config.Selected)
			equal(t, map[string]string{"BeforeAllowTraffic": "check-web"}, config.Hooks.Events())
		})
	}
}

func TestFlagsBeatTheFile(t *testing.T) {
	const text = "template: a.json\nimage: [a:1, side=b:1]\nno_wait: true\nset_env: {A: file, B: file}\nssm: {uppercase: true}\nssm_path: /file"
	config := given{text: text, flags: []string{"image=a:2", "no-wait=false", "set-env=B=x=y,${z}", "ssm-path=/one /two"}}.mustLoad(t)
	equal(t, Settings{ReleaseSettings: ReleaseSettings{Definition: Definition{
		Template: "a.json", Image: []string{"a:2"}, SetEnv: map[string]string{"A": "file", "B": "x=y,${z}"},
		SSM: SSM{Uppercase: true, Paths: []SSMPath{{Path: "/one"}, {Path: "/two"}}},
	}}}, config.Settings)

	equal(t, Definition{Revision: "web:3"}, given{text: text, flags: []string{"revision=web:3"}}.mustLoad(t).Definition)
	equal(t, Definition{Base: "current"}, given{text: "revision: web", flags: []string{"base=current"}}.mustLoad(t).Definition)
}

func TestPathsAreRelativeToWhereTheyWereGiven(t *testing.T) {
	work, home := t.TempDir(), t.TempDir()
	config, err := Load(Options{
		Dir: work, File: write(t, home, "deploy.yml", "template: t.json\nappspec: sub/a.yaml"), Renders: true,
		Flags: [][]Flag{{{Name: "var-file", Source: "--var-file", Values: []string{"v.env"}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []string{filepath.Join(home, "t.json"), filepath.Join(home, "sub/a.yaml"), filepath.Join(work, "v.env"), home},
		[]string{string(config.Template), string(config.AppSpec), string(config.VarFile[0]), config.Dir})
}

func TestServicesInheritAndAreSelected(t *testing.T) {
	const text = `
cluster: shop
image: shop/${APP}:${TAG}
vars: {TAG: "1"}
timeout: 5m
verify: [{shell: all}]
services:
  - {name: api, vars: {APP: api}, timeout: 1m, before: [{task: {}}]}
  - {name: worker, vars: {APP: worker}, cluster: jobs, needs: api}
  - {name: cron}`
	config := given{text: text, flags: []string{"service=worker api", "until=serving"}, vars: map[string]string{"TAG": "2"}}.mustLoad(t)
	equal(t, []ServiceSettings{
		{Name: "api", Steps: Steps{Before: []Step{{Task: &Task{}}}}, ReleaseSettings: ReleaseSettings{
			Cluster: "shop", Timeout: Duration(time.Minute), Until: "serving",
			Definition: Definition{Image: []string{"shop/api:2"}, Vars: map[string]string{"APP": "api"}},
		}},
		{Name: "worker", Needs: []string{"api"}, ReleaseSettings: ReleaseSettings{
			Cluster: "jobs", Timeout: Duration(5 * time.Minute), Until: "serving",
			Definition: Definition{Image: []string{"shop/worker:2"}, Vars: map[string]string{"APP": "worker"}},
		}},
	}, config.Selected)
	equal(t, []Step{{Shell: "all"}}, config.Verify)
	equal(t, 3, len(config.Services))
}

func TestARNsGiveRegionAndCluster(t *testing.T) {
	config := given{text: "service: arn:aws:ecs:eu-west-1:123456789012:service/shop/web"}.mustLoad(t)
	equal(t, []string{"eu-west-1", "shop"}, []string{config.Region, config.Selected[0].Cluster})
}

func TestPlaceholders(t *testing.T) {
	config := given{
		text: `
var_file: ${STAGE}.json
vars: {STAGE: prod, SHA: "${env:COMMIT}", TEXT: "${STAGE}"}
cluster: ${cluster}
image: shop/web:${SHA}
timeout: ${LIMIT:-60}
set_env: {TOKEN: "${sensitive:token}", BUILD: "${BUILD}", LITERAL: "$${BUILD}"}
before: [{task: {command: [sh, -c, "echo ${STAGE} ${BUILD}", ""]}}]`,
		files:   map[string]string{"prod.json": `{"cluster": {"value": "shop", "type": "string", "sensitive": false}, "token": {"value": "s3cret", "type": "string", "sensitive": true}}`},
		environ: map[string]string{"COMMIT": "abc", "BUILD": "7"},
	}.mustLoad(t)
	equal(t, ReleaseSettings{Cluster: "shop", Timeout: Duration(time.Minute), Definition: Definition{
		Image: []string{"shop/web:abc"}, VarFile: []Path{"prod.json"},
		Vars: map[string]string{"STAGE": "prod", "SHA": "abc", "TEXT": "${STAGE}"}, BrokenVars: map[string]string{"TEXT": config.BrokenVars["TEXT"]},
		SetEnv: map[string]string{"TOKEN": "s3cret", "BUILD": "7", "LITERAL": "${BUILD}"},
	}}, config.ReleaseSettings)
	equal(t, Command{"sh", "-c", "echo prod ${BUILD}", ""}, config.Before[0].Task.Command)
	equal(t, []string{"s3cret"}, config.Sensitive)
	equal(t, []string{"BUILD", "COMMIT"}, config.FromEnvironment)
	var lines []int
	for _, warning := range config.Warnings.Sorted() {
		lines = append(lines, warning.Line)
	}
	equal(t, []int{8}, lines)
}

func TestARollbackNeedsNoneOfTheBuildsVariables(t *testing.T) {
	config := given{noRender: true, text: `
cluster: shop
image: shop/web:${TAG}
var_file: gone.json
vars: {SHA: "${env:SHA}"}
before: [{task: {command: ["${env:SHA}"]}}]`}.mustLoad(t)
	equal(t, Settings{ReleaseSettings: ReleaseSettings{Cluster: "shop"}}, config.Settings)
}

func TestProblems(t *testing.T) {
	const pair = "services: [{name: a, image: a}, {name: b, image: b}]"
	const arn = "arn:aws:ecs:eu-west-1:123456789012:service/shop/web"
	for _, c := range []struct {
		given
		want string
	}{
		{given{text: "service: a\nclustr: b"}, `:2:1: unknown key "clustr"; did you mean "cluster"? The keys here are account, `},
		{given{text: "until: a\ntimeout: b"}, "\necsdeploy.yaml:2:10: timeout wants a duration"},
		{given{text: "environments:\n  a:\n  b: {until: done}", environment: "a"}, `:3:14: until wants one of serving, stable, finished, not "done"`},
		{given{text: "environments: {a: , b: }"}, "choose an environment with --env: a, b"},
		{given{text: "environments: {a: , b: }", environment: "c"}, `no environment "c"; the known ones are a, b`},
		{given{text: "cluster: a", environment: "c"}, "the file has none"},
		{given{text: "cluster: a\ncluster: b"}, "ecsdeploy.yaml:2:1: "},
		{given{text: "no_wait: true\nno-wait: false"}, ":2:1: no_wait is already set on line 1"},
		{given{text: "ssm_path: /a\nssm: {paths: /b}"}, ":2:1: ssm is already set on line 1"},
		{given{text: "cluster:"}, "cluster has no value"},
		{given{text: "service:"}, "service has no value"},
		{given{text: `service: ""`}, "service is empty"},
		{given{text: "cluster: [a]"}, "cluster wants a single value, not a list"},
		{given{text: "cluster: !Ref Cluster"}, "has the tag !Ref"},
		{given{text: "- a"}, "the config wants keys such as"},
		{given{text: "timeout: 0"}, "timeout must be more than zero"},
		{given{text: "watch: -5s"}, "watch wants a duration"},
		{given{text: "pause: maybe"}, "pause wants true or false"},
		{given{text: "keep: -1"}, "keep wants a whole number"},
		{given{text: "account: 12345"}, "twelve digits"},
		{given{text: "hotswap: true"}, "hotswap exists only as the flag --hotswap"},
		{given{text: "vars: [A=1]"}, "vars wants a map"},
		{given{text: "vars: {A=1}"}, `"A=1" cannot be a name in vars`},
		{given{text: "vars: {A: [1]}"}, "vars.A wants text, not a list"},
		{given{text: "template: a\nrevision: b"}, "template and revision exclude each other"},
		{given{text: "service: a\n" + pair}, "service and services exclude each other"},
		{given{text: "before: [./migrate]"}, "before wants keys such as name and shell"},
		{given{text: "before: [{name: a}]"}, "needs the key shell or task"},
		{given{text: "before: [{shell: a, task: {}}]"}, "shell and task exclude each other"},
		{given{text: "verify: [{shell: a, when: failure}]"}, "when belongs to the steps of after"},
		{given{text: "before: [{task: {command: bin/migrate --all}}]"}, "command wants a list of words"},
		{given{text: "services: [{image: a}]"}, "services needs the key name"},
		{given{text: "services:\n- name: a\n- name: a"}, ":3:3: the service a is named twice"},
		{given{text: "services:\n- {name: a, needs: [x]}"}, `:2:21: a needs "x", which is not among the services: a`},
		{given{text: "services:\n- {name: a, needs: b}\n- {name: b, needs: a}"}, ":3:20: needs form a cycle: a needs b needs a"},
		{given{text: pair + "\nbefore: [{task: {}}]"}, ":2:17: this task needs the key service"},
		{given{text: pair + "\nafter: [{shell: x, service: c}]"}, `there is no service "c"; the known ones are a, b`},
		{given{text: pair, flags: []string{"service=c"}}, `there is no service "c"; the known ones are a, b`},
		{given{text: pair, flags: []string{"image=c"}}, "--image would hold for all of a, b, though each has its own image"},
		{given{text: "services: [{name: a, ssm_path: /a}, {name: b, ssm: {paths: [/b]}}]", flags: []string{"ssm-path=/a"}}, "--ssm-path would hold for all of a, b"},
		{given{text: "services: [{name: a, appspec: a}, {name: b}]", flags: []string{"appspec=a"}}, "each has its own appspec"},
		{given{text: "services: [{name: a, set_env: {A: a}}, {name: b, set_env: {A: b}}]", flags: []string{"revision=a:1"}}, "each has its own set_env"},
		{given{text: "base: current\nservices: [{name: a}, {name: b}]", flags: []string{"revision=a:1"}}, "--revision would hold for all of a, b, though each has its own base"},
		{given{text: "base: latest\nservices: [{name: a}, {name: b}]", flags: []string{"base=a:1"}}, "--base would hold for all of a, b"},
		{given{flags: []string{"timeout=soon"}}, `--timeout wants a duration such as 15m, or plain seconds, not "soon"`},
		{given{flags: []string{"revision=a", "image=b"}}, "--revision deploys a revision as it is, so it excludes --image"},
		{given{text: "service: " + arn, flags: []string{"region=us-east-1"}}, "is not in the region us-east-1"},
		{given{text: "service: " + arn, flags: []string{"cluster=other"}}, "is not in the cluster other"},
		{given{text: "cluster: ${NAME}"}, ":1:10: ${NAME} is not defined"},
		{given{text: "cluster: shop-${STAGE}", environ: map[string]string{"STAGE": ""}}, "cluster needs STAGE, which is empty"},
		{given{text: "cluster: ${ssm:/a}"}, "works only in a template"},
		{given{text: "until: ${U:-done}"}, "until wants one of"},
		{given{text: "var_file: gone.env\ncluster: ${A:-a}"}, "gone.env"},
		{given{text: "var_file: v\nuntil: ${t}", files: map[string]string{"v": `{"t": {"value": "s3cret", "type": "string", "sensitive": true}}`}}, `not "***"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			if _, err := c.load(t); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q gave: %v", c.text, err)
			}
		})
	}
}

func TestAFlagHoldsForServicesThatAreAlikeInIt(t *testing.T) {
	for _, g := range []given{
		{text: "ssm_path: /a\nservices: [{name: a, ssm: {uppercase: true}}, {name: b}]", flags: []string{"ssm-path=/b"}},
		{text: "services: [{name: a, base: 'a:1'}, {name: b, base: 'b:1'}]", flags: []string{"base=current"}},
		{text: "template: t\nservices: [{name: a}, {name: b, needs: a}]", flags: []string{"revision=a:1"}},
		{text: "base: current\nservices: [{name: a}, {name: b}]", flags: []string{"revision=a:1", "service=a"}},
	} {
		g.mustLoad(t)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("services: [{name: a, needs: [b], vars: {A: '${env:B}'}}, {name: b, cluster: '${A:-x}'}]\nssm_path: /a")
	f.Add(`{"service": ["a", "b"], "before": [{"task": {"command": ["${A}"]}}], "timeout": ${T:-5}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") {
			text = "" // it could name any file of this machine
		}
		config, err := Load(Options{File: write(t, dir, DefaultFile, text), Renders: true})
		if (config == nil) == (err == nil) || err != nil && err.Error() == "" {
			t.Errorf("got %v and %v", config, err)
		}
	})
}
