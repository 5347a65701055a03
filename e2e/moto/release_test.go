//go:build moto

package moto

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

func TestBaseLatestRecordsItsSearch(t *testing.T) {
	t.Parallel()
	shell := newShop(t)
	for _, want := range []string{"1 1", "1 2", "1 3"} {
		report := shell.Deploy(t, "web", "--base", "latest", "--image", "shop/web:42")
		process.Equal(t, "the search", shell.Revision(t, report.Requested).Tags["ecsdeploy:base"], want)
	}
}

func TestTaskStepHasItsOwnTemplateSizeAndTags(t *testing.T) {
	t.Parallel()
	shell := newShop(t)
	shell.Write(t, "migrate.yaml", "{family: migrate, networkMode: awsvpc, cpu: 256, memory: 512, containerDefinitions: [{name: app, memory: 512}]}")
	shell.Write(t, "ecsdeploy.yaml", "before: [{task: {template: migrate.yaml, cpu: 1 vCPU, memory: 2 GB, tags: {team: shop}}}]")

	client := ecs.NewFromConfig(shell.AWS())
	if _, err := client.CreateService(t.Context(), &ecs.CreateServiceInput{
		Cluster: new("shop"), ServiceName: new("jobs"), TaskDefinition: new("web:1"), DesiredCount: new(int32(2)), LaunchType: types.LaunchTypeFargate,
		NetworkConfiguration: defaultNetwork(t, shell),
	}); err != nil {
		t.Fatal(err)
	}

	output := shell.Must(t, "ecsdeploy", "deploy", "--cluster", "shop", "--service", "jobs", "--template", "taskdef.json", "--image", "shop/web:42", "--no-wait", "--output", "json")

	step := process.Decode[struct{ Steps []struct{ Task string } }](t, output).Steps[0]
	out, err := client.DescribeTasks(t.Context(), &ecs.DescribeTasksInput{Cluster: new("shop"), Tasks: []string{step.Task}, Include: []types.TaskField{types.TaskFieldTags}})
	if err != nil {
		t.Fatal(err)
	}
	task := out.Tasks[0]
	process.Equal(t, "size", *task.Overrides.Cpu+" "+*task.Overrides.Memory, "1024 2048")
	process.Equal(t, "tag", *task.Tags[0].Value, "shop")
	process.Equal(t, "image", shell.Revision(t, *task.TaskDefinitionArn).Image, "shop/web:42")
}
