//go:build !aws

package contract

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

// against runs a check under both readings of AWS. What it expects must hold under both, and
// what it observes must tell them apart.
func against(t *testing.T, test func(*account)) {
	t.Parallel()
	seen := map[bool]*findings{false: {}, true: {}}
	for contrary, unsure := range map[bool]sim.Unsure{false: {}, true: sim.UnsureFromBits(^uint64(0))} {
		synctest.Test(t, func(t *testing.T) {
			test(newAccount(t, site{config: simulateStack(unsure).Config(), subnet: "subnet-0a1b2c3d", findings: seen[contrary]}))
		})
	}
	t.Log("observed:", slices.Sorted(maps.Keys(seen[false].readings)))
	for field := range reflect.TypeFor[sim.Unsure]().Fields() {
		likely, first := seen[false].readings[field.Name]
		contrary, second := seen[true].readings[field.Name]
		if (first || second) && (!first || likely || !contrary) {
			t.Errorf("%s is observed as %v with the switch off (seen: %v), and as %v with it on (seen: %v)", field.Name, likely, first, contrary, second)
		}
	}
}

// simulateStack makes what Terraform makes on AWS.
func simulateStack(unsure sim.Unsure) *sim.Sim {
	cloud := sim.New(sim.Options{Unsure: unsure, RateLimits: true})
	cloud.SetBehaviour(crashingImage, sim.Crash)
	cloud.SetBehaviour(unhealthyImage, sim.Unhealthy)
	cloud.SetAlarm(stackName, true)
	const inECS = "arn:aws:ecs:" + sim.DefaultRegion + ":" + sim.DefaultAccount + ":"
	cloud.PutRole(sim.RoleSpec{Name: jobRole, Policy: `{"Statement": {"Effect": "Allow", "Action": "ecs:RunTask",
		"Resource": "` + inECS + `task-definition/` + stackName + `-job:1", "Condition": {"ArnEquals": {"ecs:cluster": "` + inECS + `cluster/` + stackName + `"}}}}`})
	cloud.PutRole(sim.RoleSpec{
		Name: boundedRole, Policy: `{"Statement": {"Effect": "Allow", "Action": "ecs:RunTask", "Resource": "` + inECS + `task-definition/` + stackName + `-*"}}`,
		Boundary: `{"Statement": {"Effect": "Allow", "Action": "ecs:RunTask", "Resource": "*",
			"Condition": {"StringEquals": {"aws:RequestedRegion": "` + sim.DefaultRegion + `"}}}}`,
	})
	for _, spec := range []sim.ServiceSpec{
		{Name: "web", Breaker: sim.RollBack},
		{Name: "api", CodeDeploy: &sim.GroupSpec{Application: stackName, Group: stackName, Config: canary}},
		{Name: "native", Strategy: sim.BlueGreen, BakeMinutes: 3},
	} {
		spec.Cluster, spec.Desired = stackName, 1
		cloud.AddService(spec)
	}
	return cloud
}

func TestTheTableNamesWhatDiffersAndNoAccount(t *testing.T) {
	var f findings
	f.ran("TestA")
	f.ran("TestB")
	f.ran("TestC")
	f.skipped("TestC", "no key")
	f.differ("TestB", "got arn:aws:iam::210987654321:role/a|b\nand more")
	f.observe("EchoesDefaults", true)
	f.observe("LateStopDetails", false)
	f.answer("a question", "its answer")
	table := f.table("eu-west-1")
	for _, part := range []string{
		"eu-west-1", "| a question | its answer |", "| 1 of 2 |", "| TestC | not asked: no key |",
		"| TestB | got arn:aws:iam::ACCOUNT:role/a/b and more |",
		"as assumed | LateStopDetails |", "the other way | EchoesDefaults |", "not checked | InactiveUsableAtFirst, ",
	} {
		if !strings.Contains(table, part) {
			t.Errorf("the table lacks %q:\n%s", part, table)
		}
	}
}
