//go:build terraform

package terraform

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// checkDeployRole has our simulator enforce an example's policy, which moto cannot, through a
// release, a revert and a rollback of both services. Not one call may be denied. kind is that of the
// example's scheduled task: rule or schedule.
func checkDeployRole(t *testing.T, policy, kind string) {
	example := process.Read(t, process.Checkout(t, "examples/taskdef.json"))
	for service, group := range map[string]*sim.GroupSpec{"web": nil, "api": {Config: "ECSCanary10Percent5Minutes", AutoRollback: true}} {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{UnscopedCodeDeploy: true})
			cloud.PutSecret("/shop/prod/"+service+"/DB_PASSWORD", "secret")
			checkout := process.NewShell(t)
			run := func(code int, args ...string) string {
				t.Helper()
				var stdout, stderr strings.Builder
				config := cloud.Config()
				got := cli.Run(t.Context(), cli.Env{
					Args: append(args, "--cluster", "shop", "--service", service), Dir: checkout.Dir, AWS: &config,
					Stdin: strings.NewReader(strings.ReplaceAll(example, "web", service)), Stdout: &stdout, Stderr: &stderr,
				})
				return process.Result{Code: got, Stdout: stdout.String(), Stderr: stderr.String()}.Expect(t, code).Stdout
			}
			cloud.AddService(sim.ServiceSpec{Name: service, CodeDeploy: group, TaskDefinition: cloud.RegisterJSON(run(0, "render", "--template", "-", "--image", "shop/app:1"))})
			if service == "web" {
				add := map[string]func(sim.ScheduledSpec) *sim.ScheduledTask{"rule": cloud.AddRule, "schedule": cloud.AddSchedule}[kind]
				add(sim.ScheduledSpec{Name: "nightly-report", TaskDefinition: "shop-web:1"})
				cloud.AddAlarm(sim.AlarmSpec{Name: "latency"})
				checkout.Write(t, "ecsdeploy.yaml", "{alarm: latency, judge_5xx: true, schedules: [{"+kind+": nightly-report}]}")
			}
			if err := cloud.Enforce(policy); err != nil {
				t.Fatal(err)
			}

			run(0, "deploy", "--template", "-", "--image", "shop/app:2", "--ssm-path", "/shop/prod/"+service)
			run(3, "deploy", "--base", "latest", "--image", "shop/app:3-crash")
			run(0, "rollback", "--again")
			run(0, "status")
			run(0, "check", "--base", "current")
			run(1, "check", "--base", "current", "--image", "123456789012.dkr.ecr.us-east-1.amazonaws.com/shop/app:missing")

			for _, call := range cloud.Calls() {
				if strings.HasPrefix(call.Error, "AccessDenied") {
					t.Errorf("%s was denied for %s", call.Op, service)
				}
			}
		})
	}
}

// checkTrust holds an example's trust policy to both of GitHub's names for the repository shop/web,
// whose ids are 123456789 and 987654321, and to no other.
func checkTrust(t *testing.T, policy string) {
	trust := process.Decode[struct {
		Statement []struct{ Condition map[string]map[string]any }
	}](t, policy)
	process.Equal(t, "statements", len(trust.Statement), 1)
	process.Equal(t, "conditions", trust.Statement[0].Condition, map[string]map[string]any{"StringEquals": {
		"token.actions.githubusercontent.com:aud": "sts.amazonaws.com",
		"token.actions.githubusercontent.com:sub": []any{"repo:shop/web:environment:prod", "repo:shop@123456789/web@987654321:environment:prod"},
	}})
}

func TestExamplesNameNoPartition(t *testing.T) {
	for _, pattern := range []string{"*.json", "terraform/*.tf", "cdk/*.ts"} {
		paths, _ := filepath.Glob(filepath.Join(process.Checkout(t, "examples"), pattern))
		for _, path := range paths {
			if strings.Contains(process.Read(t, path), "arn:aws:") {
				t.Errorf("%s has an ARN that is wrong in China and GovCloud", path)
			}
		}
	}
}
