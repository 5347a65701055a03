package render_test

import (
	"slices"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/render"
)

func TestSecretOfTheProcessEnvironmentIsMasked(t *testing.T) {
	options := render.Options{Vars: map[string]string{"API_KEY": "declared"}, LookupEnv: environment(map[string]string{
		"GITHUB_TOKEN": "ghp_1", "PGPASSWORD": "pg_1", "KEYCLOAK_URL": "url", "DB_SECRET": "arn:aws:x", "SECRET_NAME": "db",
	})}
	result := mustRender(t, app+"    environment: {A: '${env:GITHUB_TOKEN}', B: 'x${env:PGPASSWORD:-}', C: '${KEYCLOAK_URL} ${DB_SECRET} ${SECRET_NAME} ${API_KEY}'}", options)
	wantVariables(t, result, "app", map[string]string{"A": "ghp_1", "B": "xpg_1", "C": "url arn:aws:x db declared"})
	wantEach(t, result.Warnings)
	if !slices.Equal(result.Sensitive, []string{"declared", "ghp_1", "pg_1"}) {
		t.Errorf("Sensitive is %q", result.Sensitive)
	}
	mustRefuse(t, app+"    memory: ${env:GITHUB_TOKEN}", options, `not "***"`)
}

func TestEcspressoCallsAreRefusedAnywhere(t *testing.T) {
	const template = app + "    command: [work, '--queue={{ must_env `QUEUE` }}']\n" +
		"    dockerLabels: {'{{ must_env `L` }}': 'a {{ ssm \"/shop/x\" }}'}\n" +
		"    environment: {A: '{{ cfn_output `net` `Vpc` }} {{ secretsmanager_arn `db` }}', B: '{{ tfstate `output.url` }}'}\n" +
		"    user: \"{{ tfstate `aws_iam_role.a['x'].arn` }}{{ net_tfstate `aws_iam_role.b.arn` }}\"\n" +
		"tags: {Stage: '{{ must_env `STAGE` | json_escape }}'}"
	mustRefuse(t, template, render.Options{}, "write ${env:QUEUE}", "write ${L}", "write ${ssm:/shop/x}", "write ${cfn:net.Vpc}", "write ${secret:db}",
		"; write ${url} and pass the state", "write ${aws_iam_role_b_arn}", "write ${aws_iam_role_a_x_arn}", "write ${STAGE}")
	wantEach(t, mustRender(t, template, render.Options{Literal: true}).Warnings)

	mustRender(t, "family: web\ncontainerDefinitions: [{name: a, image: 'web:{{ must_env `TAG` }}'}]", render.Options{Images: []string{"web:1"}})
	mustRefuse(t, `{"family": "{{ must_env "F" }}"}`, render.Options{}, "has calls of ecspresso's functions", "not valid JSON")
}

func TestPossiblePlaceholdersDrawAWarning(t *testing.T) {
	result := mustRender(t, app+"    command: ['{{ env `LEVEL` `info` }}', '--to=<db-host>']\n"+
		"    environment: {URL: 'redis://<CACHE_HOST>:6379', OWN: '(?<YEAR>.) (?P<DAY>.) <br> Shop <a@b.c> {{ssm:/x}} {{ .env }}', XML: '<ROOT></ROOT>'}\n"+
		"tags: {team: '%TEAM%'}\ntaskRoleArn: placeholder-role", render.Options{})
	wantEach(t, result.Warnings, "write ${env:LEVEL:-info}", "write ${db-host}", "write ${CACHE_HOST}", "write ${TEAM}")
	mustRefuse(t, app+"executionRoleArn: EXECUTION_ROLE_ARN_PLACEHOLDER\ntaskRoleArn: YOUR-TASK-ROLE", render.Options{}, ":5:19: ", ":6:14: ")
	mustRefuse(t, app+"taskRoleArn: ${ROLE}", render.Options{Literal: true}, "not filled in under --literal")
}

func TestEntryInTheWrongList(t *testing.T) {
	mustRefuse(t, role+app+"    environment: [{name: A, valueFrom: /a}]\n    secrets: [{name: B, value: b}]", render.Options{},
		"move the entry to secrets", "move a plain value to environment")
}

func TestBlankEntryPointIsNoSkeleton(t *testing.T) {
	const zeros = "    entryPoint: ['']\n    ulimits: [{name: core, softLimit: 0, hardLimit: 0}]\n    linuxParameters: {swappiness: 0}\n    privileged: true\n"
	written := mustRender(t, app+zeros, render.Options{})
	wantInput(t, written, app+zeros)
	wantEach(t, written.Warnings, "clears the image's entry point")

	described := mustRender(t, app+zeros+"    command: ['']\n    environment: [{name: '', value: ''}]\nrevision: 3", render.Options{})
	wantInput(t, described, app+zeros+"    command: ['']")
	wantEach(t, described.Warnings)
}

func TestPlaceholderStandsForAListOrMap(t *testing.T) {
	options := render.Options{Vars: map[string]string{"command": `["run", 1.10]`, "empty": "", "bad": "[1 2]"}, VarFiles: []string{writeFile(t, "outputs.json", `{
		"env": {"type": "list", "sensitive": true, "value": [{"name": "DATABASE", "value": "${kept}"}]},
		"labels": {"type": "map", "value": {"Team": "shop"}}, "none": {"type": "list", "value": null},
		"side": {"type": "object", "value": {"name": "side", "image": "side:1", "essential": false}},
		"typo": {"type": "list", "value": [{"nam": "A"}]}}`)}}
	result := mustRender(t, `{"family": "web", "volumes": ${none}, "tags": ${unset:-[]}, "containerDefinitions": [
		{"name": "app", "image": "shop/web:1", "environment": ${sensitive:env}, "dockerLabels": ${var.labels}, "command": ${command}, "links": ${empty:-}}, ${side}]}`, options)
	wantInput(t, result, app+"    environment: [{name: DATABASE, value: '${kept}'}]\n    dockerLabels: {Team: shop}\n    command: [run, '1.10']\n"+
		"  - {name: side, image: 'side:1', essential: false}")
	mustRefuse(t, app+"    environment: ${env}", options, "write ${sensitive:env}")
	if !slices.Contains(result.Sensitive, "${kept}") || slices.Contains(result.Sensitive, "DATABASE") {
		t.Errorf("Sensitive is %q", result.Sensitive)
	}
	mustRefuse(t, app+"    secrets: ${typo}\n    user: ${labels}\n    links: ${empty}\n    command: ${bad}\n"+role, options,
		`outputs.json:5:39: unknown field "nam"`, "${labels} is a map", "links is empty because", ":8:14: the value of ${bad}: not valid JSON")
}

func TestFilesOfEcspressoAreRefusedAsSuch(t *testing.T) {
	mustRefuse(t, "", render.Options{Template: writeFile(t, "def.jsonnet", "local env = std.native('env');\n{family: 'web', a: [}")}, "is Jsonnet")
	mustRefuse(t, "", render.Options{Template: writeFile(t, "def.jsonnet", "local a = 1;\n{}")}, "is Jsonnet")
	mustRefuse(t, "", render.Options{Template: writeFile(t, "def.jsonnet", "{family: 'web'}")}, "is Jsonnet")
	mustRefuse(t, "cluster: shop\ntask_definition: def.json", render.Options{}, "is ecspresso's config")
	mustRender(t, "", render.Options{Template: writeFile(t, "def.jsonnet", `{"family": "web", "containerDefinitions": [{"name": "a", "image": "a"}]}`)})
}
