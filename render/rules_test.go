package render_test

import (
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/render"
)

func TestRulesOfECS(t *testing.T) {
	const (
		sized   = app + "    memory: 512\n"
		awsvpc  = "networkMode: awsvpc\n"
		fargate = awsvpc + "requiresCompatibilities: [FARGATE]\ncpu: 256\nmemory: 512\n"
		logs    = "    logConfiguration: {logDriver: awslogs, options: {awslogs-group: g, awslogs-region: us-east-1, awslogs-stream-prefix: p}}\n"
		efs     = "volumes: [{name: v, efsVolumeConfiguration: {fileSystemId: fs-1, authorizationConfig: {accessPointId: fsap-1}, "
	)
	for name, c := range map[string]struct {
		template           string
		problems, warnings []string
	}{
		"all is well":        {template: app + logs + "    portMappings: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 0}]\n" + fargate + role},
		"bridge maps ports":  {template: sized + "    memoryReservation: 512\n    portMappings: [{containerPort: 80, hostPort: 8080}]\n    hostname: a"},
		"awsvpc":             {template: sized + "    portMappings: [{containerPort: 80, hostPort: 8080}]\n    hostname: a\n" + awsvpc, problems: []string{":6:50: hostPort 8080 differs", ":7:15: networkMode awsvpc does not allow hostname"}},
		"no memory":          {template: app, problems: []string{`:3:5: container "app" has neither memory`}},
		"reserves too much":  {template: sized + "    memoryReservation: 513", problems: []string{":6:24: memoryReservation 513 is more"}},
		"awslogs, no role":   {template: app + logs + fargate, problems: []string{"executionRoleArn in the task definition for awslogs"}},
		"ECR, no role":       {template: app + "  - {name: b, image: 123456789012.dkr.ecr.us-east-1.amazonaws.com/b}\n" + fargate, problems: []string{"for its image in ECR"}},
		"bare Fargate":       {template: app + "    privileged: true\nrequiresCompatibilities: [FARGATE]", problems: []string{"no privileged", "both cpu and memory", "networkMode awsvpc"}},
		"waits for the end":  {template: sized + "  - {name: b, image: b, memory: 1, dependsOn: [{containerName: app, condition: SUCCESS}]}", problems: []string{"give it essential: false"}},
		"32 vCPU":            {template: app + strings.NewReplacer("256", "32768", "512", "249856").Replace(fargate)},
		"EFS":                {template: sized + efs + "rootDirectory: /data}}]", problems: []string{"transitEncryption ENABLED", "rootDirectory must be /"}},
		"EFS, as documented": {template: sized + efs + "rootDirectory: /, transitEncryption: ENABLED}}]"},
		"only documented": {
			template: app + "    memory: 1024\n    healthCheck: {command: [curl], interval: 1}\n    logConfiguration: {logDriver: json-file}\n" + fargate + "ipcMode: task",
			warnings: []string{"CMD or CMD-SHELL", "interval is 1, outside the documented 5 to 300", "log driver json-file", "reserve 1024 of memory, and the task has 512", "ipcMode"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.problems != nil {
				mustRefuse(t, c.template, render.Options{Strict: true}, c.problems...)
				mustRender(t, c.template, render.Options{})
			} else {
				wantEach(t, mustRender(t, c.template, render.Options{Strict: true}).Warnings, c.warnings...)
			}
		})
	}
}
