package render_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/render"
)

const role = "executionRoleArn: exec\n"

var forms = map[string]struct {
	template, clean string
	warnings        []string
}{
	"described": {
		template: `{"taskDefinition": {"family": "web", "revision": 3, "status": "ACTIVE", "registeredAt": 1.5e9, "requiresAttributes": [{"name": "x"}],
			"containerDefinitions": [{"name": "app", "image": "shop/web:1", "cpu": 0, "links": []}]}, "ResponseMetadata": {},
			"tags": [{"key": "ecsdeploy:seal", "value": "1:x"}, {"key": "aws:cloudformation:stack-id", "value": "x"}, {"key": "team", "value": ""}]}`,
		clean: app + "tags: [{key: team, value: ''}]",
	},
	"console": {
		template: `{"family": "web", "ipcMode": null, "pidMode": "", "cpu": "", "runtimePlatform": {"operatingSystemFamily": "LINUX", "cpuArchitecture": ""},
			"containerDefinitions": [{"name": "app", "image": "shop/web:1", "memory": "", "links": null, "healthCheck": "", "privileged": true,
			"ulimits": [{"name": "core", "softLimit": 0, "hardLimit": 0}], "dockerLabels": {"a": ""}, "environment": [{"name": "A", "value": ""}]}]}`,
		clean: app + "    privileged: true\n    ulimits: [{name: core, softLimit: 0, hardLimit: 0}]\n    dockerLabels: {a: ''}\n" +
			"    environment: [{name: A, value: ''}]\nruntimePlatform: {operatingSystemFamily: LINUX}",
	},
	"stack": {
		template: "Resources:\n  Queue: {Type: 'AWS::SQS::Queue', Properties: {QueueName: !Ref Name}}\n  Task:\n    Type: AWS::ECS::TaskDefinition\n    DependsOn: Queue\n" +
			"    Properties:\n      Family: web\n      ContainerDefinitions: [{Name: app, Image: 'shop/web:1', DockerLabels: {Ref: Main}}]\n" +
			"      ProxyConfiguration: {ContainerName: app, ProxyConfigurationProperties: [{Name: A, Value: 1}]}\n" +
			"      Volumes: [{Name: v, EFSVolumeConfiguration: {FilesystemId: fs-1, AuthorizationConfig: {IAM: ENABLED}}}]\n",
		clean: app + "    dockerLabels: {Ref: Main}\nproxyConfiguration: {containerName: app, properties: [{name: A, value: '1'}]}\n" +
			"volumes: [{name: v, efsVolumeConfiguration: {fileSystemId: fs-1, authorizationConfig: {iam: ENABLED}}}]",
	},
	"types": {
		template: app + "    memory: '512'\n    cpu: 128.0\n    essential: yes\n    user: 0100\n    command: [sleep, 1.50, on]\n    stopTimeout: ${NONE:-}\ncpu: 256",
		clean:    app + "    memory: 512\n    cpu: 128\n    essential: true\n    user: '0100'\n    command: [sleep, '1.50', 'on']\ncpu: '256'",
	},
	"maps and anchors": {
		template: "x-env: &env {B: 1.10, EMPTY: }\n" + app + "    environment: {<<: *env, '${NONE:-A}': x}\n    secrets: {S: /s}\ntags: {team: shop}\n" + role,
		clean: app + "    environment: [{name: B, value: '1.10'}, {name: EMPTY, value: ''}, {name: A, value: x}]\n    secrets: [{name: S, valueFrom: /s}]\n" +
			"tags: [{key: team, value: shop}]\n" + role,
	},
	"the user's own text": {
		template: app + "    command: ['echo <B> $X %Y% ${Z}']\n    environment: {Cache__TTL__S: 'Hi {{ n }}', DIR: '%TEMP%'}\n" +
			"    logConfiguration: {logDriver: awslogs, options: {awslogs-datetime-format: '%Y%m%d', awslogs-multiline-pattern: '^<INFO>'}}",
		clean: app + "    command: ['echo <B> $X %Y% ${Z}']\n    environment: [{name: Cache__TTL__S, value: 'Hi {{ n }}'}, {name: DIR, value: '%TEMP%'}]\n" +
			"    logConfiguration: {logDriver: awslogs, options: {awslogs-datetime-format: '%Y%m%d', awslogs-multiline-pattern: '^<INFO>'}}",
		warnings: []string{":6:53: %TEMP% reaches the container as typed; if it is a placeholder, write ${TEMP}"},
	},
	"what AWS may have added since": {
		template: app + "networkMode: awsvpc\nrequiresCompatibilities: [FARGATE, QUANTUM, ec2]\ncpu: '256'\nmemory: 8 GB",
		clean:    app + "networkMode: awsvpc\nrequiresCompatibilities: [FARGATE, QUANTUM, ec2]\ncpu: '256'\nmemory: 8 GB",
		warnings: []string{`:6:36: requiresCompatibilities is "QUANTUM"`, `did you mean "EC2"?`, `:7:6: cpu "256" with memory "8 GB" is not a Fargate size`},
	},
}

func TestForms(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			result := mustRender(t, form.template, render.Options{})
			wantInput(t, result, form.clean)
			wantEach(t, result.Warnings, form.warnings...)
		})
	}
}

func TestSkeleton(t *testing.T) {
	data, err := os.ReadFile("testdata/skeleton.json")
	if err != nil {
		t.Fatal(err)
	}
	mustRefuse(t, string(data), render.Options{}, ":31:21: privileged: true may be left over", ":41:14: pidMode: host may be left over")

	result := mustRender(t, strings.NewReplacer(`"privileged": true,`, "", `"pidMode": "host",`, "").Replace(string(data)), render.Options{})
	wantInput(t, result, app+"    memory: 512\n    essential: true\n    portMappings: [{containerPort: 80, hostPort: 0, protocol: tcp}]\n"+
		"    environment: [{name: EMPTY, value: ''}]\n    healthCheck: {command: [CMD, ok]}\nnetworkMode: bridge")
	wantEach(t, result.Warnings, "restartPolicy is left out", "linuxParameters", "ulimits", "logConfiguration", "firelensConfiguration")
}

var faults = map[string]struct {
	template string
	problems []string
}{
	"empty":      {"# nothing", []string{"standard input:1:1: is empty"}},
	"bare list":  {`[{"name": "app"}]`, []string{"--base"}},
	"a function": {`${jsonencode([x])}`, []string{"jsonencode() is a Terraform function"}},
	"all at once": {
		app + "    environmnt: {}\n    memory: lots\n    memory: 1\n    Image: x\n    user: ${WHO}\n    dependsOn: [{containerName: db}]\n    networkMode: host\nsecrets: []",
		[]string{`:5:5: unknown field "environmnt" in containerDefinitions; did you mean "environment"?`, `:6:13: memory must be a whole number`, `:7:5: duplicate key "memory"`,
			`:8:5: duplicate key "Image"`, ":9:11: ${WHO} is not defined", `:10:33: dependsOn names the container "db"`, "it belongs at the top", "it belongs in a container"},
	},
	"ambiguous numbers": {app + "    cpu: 0128\n    memory: 1.000\n    stopTimeout: 4294967297", []string{`not "0128"`, `not "1.000"`, `not "4294967297"`}},
	"wrong shapes": {
		app + "    command: npm start\n    environment: [A=1]\n    links: ${LINKS:-db}\n    user: [a]\n    essential: maybe",
		[]string{"command must be a list", "keys such as name and value", "links must be a list or a map, but ${LINKS:-db} is text", "a single value", "true or false"},
	},
	"a lost dash":    {app + "    environment:\n      name: A\n      value: b", []string{":6:7: environment has the keys of one list item"}},
	"nulls for text": {app + "    environment: {A: null}\n    command: [echo, ~]", []string{":5:22: A is null", ":6:21: an item of command is null"}},
	"intrinsics": {
		app + "    user: !Sub '${A}'\n    environment: [{name: A, value: {Ref: B}}]\n    command: {'Fn::Split': [a, b]}",
		[]string{":5:11: !Sub is a CloudFormation intrinsic", ":6:36: Ref is", ":7:14: Fn::Split is"},
	},
	"beside the wrapper": {`{"taskDefinition": {"family": "web", "containerDefinitions": [{"name": "a", "image": "a"}]}, "cpu": 1}`, []string{`unknown field "cpu" beside`}},
	"other tools' placeholders": {
		"family: web-__STAGE__\ntaskRoleArn: 'arn:aws:iam::{account}:role/$ROLE'\ncontainerDefinitions:\n  - name: {{ .Values.name }}\n    image: <IMAGE1_NAME>\n" +
			"    memory: <MEMORY>\n    logConfiguration: {logDriver: awslogs, options: {awslogs-group: '/${{ env.GROUP }}'}}",
		[]string{"write ${STAGE}", "write ${ROLE}", "write ${account}", "write ${name}", "write ${IMAGE1_NAME}", "write ${MEMORY}", "write ${GROUP}"},
	},
	"unquoted in JSON": {`{"family": "web", "containerDefinitions": [{"name": "a", "image": "a", "user": $UID, "command": [${ARG}]}]}`, []string{"write ${UID}", "${ARG} is not defined"}},
	"bare words": {
		"family: web\ntaskRoleArn: TASK_ROLE_ARN\nexecutionRoleArn: arn:aws:iam::ACCOUNT_ID:role/x\ncontainerDefinitions:\n" +
			"  - {name: a, image: IMAGE_URI, secrets: {S: 'arn:aws:ssm:region:123456789012:parameter/s'}}\n" +
			"  - {name: b, image: aws_account_id.dkr.ecr.eu-west-1.amazonaws.com/b, logConfiguration: {logDriver: awslogs, options: {awslogs-region: REGION}}}",
		[]string{"${TASK_ROLE_ARN}", "${ACCOUNT_ID}", "${IMAGE_URI}", `"region" is not a region`, "${aws_account_id}", "${REGION}"},
	},
	"nothing essential":    {app + "    essential: false", []string{":5:16: no container is essential"}},
	"bad tags":             {app + "tags: [{key: a}, {key: a}, {value: b}]", []string{`:5:18: duplicate tag "a"`, "has no key"}},
	"one name twice":       {app + "  - {name: app, image: b}", []string{`:5:12: duplicate container name "app"`}},
	"variable and secret":  {app + "    environment: {A: x}\n    secrets: {A: /a}\n" + role, []string{":6:15: A is in both environment and secrets"}},
	"secrets with no role": {app + "    secrets: {A: /a}", []string{"no executionRoleArn"}},
	"missing parts":        {"containerDefinitions: [{memory: 1}]", []string{"has no family", "has no name", "has no image"}},
	"required by the SDK":  {app + "    secrets: [{name: A}]\n    healthCheck: {retries: 1}\n    portMappings: [{protocol: tcp}]\n" + role, []string{":5:15: an entry of secrets has no valueFrom", ":6:18: healthCheck has no command", ":7:20: an entry of portMappings has no containerPort"}},
	"too large":            {app + "    user: " + strings.Repeat("x", 64<<10), []string{"over ECS's limit of 64 KiB"}},
}

func TestFaults(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) { mustRefuse(t, fault.template, render.Options{}, fault.problems...) })
	}
}

func TestVariablePrecedence(t *testing.T) {
	result := mustRender(t, app+"    environment: {A: ${A}, B: ${B}, C: ${C}, D: ${D}, E: ${E}, F: ${F:-default}}", render.Options{
		Vars:       map[string]string{"A": "\"flag\"\n${B}"},
		VarFiles:   []string{writeFile(t, "one.env", "A=one\nB=one\nC=one"), writeFile(t, "two", "A: two\nB: two")},
		ConfigVars: map[string]string{"C": "config", "D": "config"},
		LookupEnv:  environment(map[string]string{"D": "process", "E": "process"}),
	})
	wantVariables(t, result, "app", map[string]string{"A": "\"flag\"\n${B}", "B": "two", "C": "one", "D": "config", "E": "process", "F": "default"})
	wantEach(t, result.Notes, "taken from the process environment: E")
}

func TestEmptyVariableIsNoDefault(t *testing.T) {
	options := render.Options{LookupEnv: environment(map[string]string{"TAG": "", "MEMORY": ""})}
	mustRefuse(t, "family: web\ncontainerDefinitions: [{name: a, image: 'web:${TAG}', memory: '${MEMORY}'}]", options, "write ${TAG:-}", "write ${MEMORY:-}")
}

func TestSensitiveOutputsAreMasked(t *testing.T) {
	options := render.Options{VarFiles: []string{writeFile(t, "outputs.json", `{"key": {"sensitive": true, "type": "string", "value": "hun\"ter"}}`)}}
	result := mustRender(t, app+"    environment: {KEY: '${sensitive:key}'}", options)
	wantVariables(t, result, "app", map[string]string{"KEY": `hun"ter`})
	wantEach(t, result.Warnings)
	if !slices.Equal(result.Sensitive, []string{`hun"ter`}) {
		t.Errorf("Sensitive is %q", result.Sensitive)
	}
	mustRefuse(t, app+"    memory: ${sensitive:key}", options, `not "***"`)
}

func TestImageFindsTheApp(t *testing.T) {
	const two = "family: web\ncontainerDefinitions:\n  - {name: proxy, image: nginx, %s}\n  - {name: app, %s}\n"
	for name, c := range map[string]struct{ proxy, app, container string }{
		"by repository":       {app: "image: 'r.example.com:5000/web:${UNDEFINED}'"},
		"as the essential":    {proxy: "essential: false", app: "image: <IMAGE1_NAME>"},
		"with no image":       {proxy: "essential: false"},
		"named, and is empty": {app: "image: ''", container: "app"},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustRender(t, fmt.Sprintf(two, c.proxy, c.app), render.Options{Container: c.container,
				Images: []string{"r.example.com:5000/web:2", "proxy=nginx@sha256:ab"}, SetEnv: map[string]string{"A": "${B}"}})
			containers := result.Input.ContainerDefinitions
			if result.Container != "app" || *containers[0].Image != "nginx@sha256:ab" || *containers[1].Image != "r.example.com:5000/web:2" {
				t.Errorf("the app is %q in %s", result.Container, marshal(t, result.Input))
			}
			wantVariables(t, result, "app", map[string]string{"A": "${B}"})
			wantVariables(t, result, "proxy", map[string]string{})
		})
	}
	unclear := fmt.Sprintf(two, "", "image: web")
	mustRefuse(t, unclear, render.Options{Images: []string{"other:1"}}, `pass --container with one of "proxy", "app"`)
	mustRefuse(t, unclear, render.Options{Images: []string{"db=other:1"}}, `--image names the container "db"`)
	mustRefuse(t, unclear, render.Options{Images: []string{"web:1", "app=web:2"}}, "two images")
	mustRefuse(t, unclear, render.Options{Images: []string{"web:1", "web:2"}}, "a second image")
	mustRefuse(t, unclear, render.Options{Images: []string{"web:"}}, `--image "web:" has an empty tag`)
	if result := mustRender(t, unclear, render.Options{}); result.Container != "" {
		t.Errorf("guessed that the app is %s", result.Container)
	}
	twin := mustRender(t, app+"  - {name: migrate, image: 'shop/web:1', essential: false}", render.Options{Images: []string{"shop/web:2"}})
	wantEach(t, twin.Warnings, "container migrate had the app's image and keeps the old one")
}

// FuzzRender wants bad input refused as such, and no other failure.
func FuzzRender(f *testing.F) {
	for _, form := range forms {
		f.Add(form.template)
	}
	for _, fault := range faults {
		f.Add(fault.template[:min(len(fault.template), 1000)])
	}
	f.Fuzz(func(t *testing.T, template string) {
		result, err := render.Render(t.Context(), withTemplate(template, render.Options{SetEnv: map[string]string{"A": "b"}}))
		if failure, refused := errors.AsType[*render.Error](err); refused && len(failure.Problems) > 0 || err != nil && strings.Contains(err.Error(), "refers to AWS") {
			return
		}
		if err != nil || variables(result, result.Container)["A"] != "b" {
			t.Fatalf("got %v, %v", result, err)
		}
	})
}

func TestRendersThatShareACacheReadTheTemplateOnce(t *testing.T) {
	options := render.Options{Template: filepath.Join(t.TempDir(), "pipe"), Cache: &render.Cache{}}
	for _, content := range []string{app, ""} { // as a pipe has it
		if err := os.WriteFile(options.Template, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		wantInput(t, mustRender(t, "", options), app)
	}
}
