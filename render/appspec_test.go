package render_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/render"
)

const appSpec = `Version: 0.0
resources:
  - targetService:
      type: AWS::ECS::Service
      properties:
        taskDefinition: <TASK_DEFINITION>
        loadBalancerInfo: {containerName: app, containerPort: "${PORT}"}
        platformVersion: 1.4.0
        networkConfiguration: {awsvpcConfiguration: {subnets: [${SUBNET}]}}
hooks:
  - afterAllowTestTraffic: smoke
`

func TestAppSpec(t *testing.T) {
	options := render.Options{Vars: map[string]string{"PORT": "8080"}, LookupEnv: environment(map[string]string{"SUBNET": "subnet-1"})}
	result, err := render.AppSpec(t.Context(), writeFile(t, "appspec.yaml", appSpec), options)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"version":0.0,"Resources":[{"TargetService":{"Type":"AWS::ECS::Service","Properties":{"TaskDefinition":"<TASK_DEFINITION>",` +
		`"LoadBalancerInfo":{"ContainerName":"app","ContainerPort":8080},"PlatformVersion":"1.4.0",` +
		`"NetworkConfiguration":{"AwsvpcConfiguration":{"Subnets":["subnet-1"]}}}}}],"Hooks":[{"AfterAllowTestTraffic":"smoke"}]}`
	if result.JSON != want {
		t.Errorf("got  %s\nwant %s", result.JSON, want)
	}
	wantEach(t, result.Notes, "process environment: SUBNET")

	again, err := render.AppSpec(t.Context(), writeFile(t, "appspec.json", strings.Replace(want, "0.0", "1", 1)), render.Options{})
	if err != nil || again.JSON != want {
		t.Errorf("its JSON reads back as %v, %v", again, err)
	}
}

func TestAnythingMayStandForAnAppSpecsTaskDefinition(t *testing.T) {
	for _, marker := range []string{"<TASK_ARN>", "${TASK_ARN}", "'{{ must_env `ARN` }}'", "!Ref Task", "null"} {
		text := "Resources:\n- TargetService:\n    Properties:\n      taskDefinition: " + marker
		if result, err := render.AppSpec(t.Context(), writeFile(t, "appspec.yaml", text), render.Options{}); err != nil || len(result.Warnings) > 0 {
			t.Errorf("%s: got %v, %v", marker, result, err)
		}
	}
}

func TestAppSpecReadsSSM(t *testing.T) {
	withCloud(t, sim.Options{}, func(t *testing.T, cloud *sim.Sim) {
		cloud.PutParameter("/web/port", "81")
		text := strings.NewReplacer("${PORT}", "${ssm:/web/port}", "${SUBNET}", "subnet-1").Replace(appSpec)
		result, err := render.AppSpec(t.Context(), writeFile(t, "appspec.yaml", text), on(cloud))
		if err != nil || !strings.Contains(result.JSON, `"ContainerPort":81}`) {
			t.Fatalf("got %v, %v", result, err)
		}
		wantEach(t, result.Parameters, "/web/port")
	})
}

func TestAppSpecFaults(t *testing.T) {
	for text, want := range map[string][]string{
		appSpec + "  - BeforeAllowTrafic: x": {"${PORT} is not defined", "${SUBNET} is not defined", `:12:5: unknown field "BeforeAllowTrafic" in Hooks; did you mean "BeforeAllowTraffic"?`},
		"version: 2":                         {"needs Resources", "version must be 0.0"},
		"":                                   {"is empty"},
	} {
		_, err := render.AppSpec(t.Context(), writeFile(t, "appspec.yaml", text), render.Options{})
		failure, ok := errors.AsType[*render.Error](err)
		if !ok {
			t.Fatalf("got %v", err)
		}
		wantEach(t, failure.Problems, want...)
	}
}
