package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// jobRole may run only the first revision of the family of its name, and only in the cluster.
const jobRole = "contract/" + stackName + "-job"

// boundedRole may run any of the checks' revisions, under a boundary that names the Region.
const boundedRole = stackName + "-bounded"

// arn names a resource in this account and Region.
func (a *account) arn(service, resource string) string {
	a.Helper()
	identity, err := sts.NewFromConfig(a.config).GetCallerIdentity(a.ctx, nil)
	a.must(err)
	at, err := arn.Parse(*identity.Arn)
	a.must(err)
	if at.Service, at.Resource = service, resource; service != "iam" {
		at.Region = a.config.Region
	}
	return at.String()
}

// mayRun asks IAM about a role and a revision of the job's family. The result has that one resource.
func (a *account) mayRun(role, revision string, context ...iamtypes.ContextEntry) iamtypes.EvaluationResult {
	a.Helper()
	out, err := iam.NewFromConfig(a.config).SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: new(a.arn("iam", "role/"+role)), ActionNames: []string{"ecs:RunTask"},
		ResourceArns: []string{a.arn("ecs", "task-definition/"+stackName+"-job:"+revision)}, ContextEntries: context,
	})
	a.must(err)
	if len(out.EvaluationResults) != 1 || len(out.EvaluationResults[0].ResourceSpecificResults) != 1 {
		a.Fatalf("one action on one resource has the results %+v", out.EvaluationResults)
	}
	return out.EvaluationResults[0]
}

func TestIAMAnswersForARoleThatMayRunOneRevision(t *testing.T) {
	against(t, func(a *account) {
		ask := func(revision string, context ...iamtypes.ContextEntry) string {
			result := a.mayRun(jobRole, revision, context...).ResourceSpecificResults[0]
			return fmt.Sprint(result.EvalResourceDecision, result.MissingContextValues)
		}
		inCluster := iamtypes.ContextEntry{ContextKeyName: new("ecs:cluster"), ContextKeyType: "string", ContextKeyValues: []string{a.arn("ecs", "cluster/"+stackName)}}
		expect(a, "its own revision", ask("1", inCluster), "allowed[]")
		expect(a, "a later revision", ask("2", inCluster), "implicitDeny[]")
		expect(a, "the answer with no key", ask("1"), "implicitDeny[ecs:cluster]")
	})
}

// ecsdeploy supplies the Region, and refuses no release for a denial that IAM lays on a boundary.
func TestIAMShowsThatABoundaryDenies(t *testing.T) {
	against(t, func(a *account) {
		region := iamtypes.ContextEntry{ContextKeyName: new("aws:RequestedRegion"), ContextKeyType: "string", ContextKeyValues: []string{a.config.Region}}
		expect(a, "the answer with the Region", a.mayRun(boundedRole, "1", region).ResourceSpecificResults[0].EvalResourceDecision, "allowed")

		result := a.mayRun(boundedRole, "1")
		one := result.ResourceSpecificResults[0]
		boundary := cmp.Or(one.PermissionsBoundaryDecisionDetail, result.PermissionsBoundaryDecisionDetail)
		expect(a, "the answer with no key", one.EvalResourceDecision, "implicitDeny")
		expect(a, "a boundary that is shown as denying", boundary != nil && !boundary.AllowedByPermissionsBoundary, true)
		a.findings.answer("a boundary's missing keys (assumed: not named)",
			fmt.Sprintf("%v beside the resource, %v at the top", one.MissingContextValues, result.MissingContextValues))
	})
}

func TestFargateGoesByWhatADefinitionHasAndNotByWhatItSays(t *testing.T) {
	against(t, func(a *account) {
		input := a.definition(image)
		input.RequiresCompatibilities = nil
		fits, err := a.tryRegister(input)
		a.must(err)
		expect(a, "a fit for Fargate", slices.Contains(fits.Compatibilities, types.CompatibilityFargate), true)
		a.must(a.runBriefly(fits.TaskDefinitionArn))

		input.Cpu = nil
		unfit, err := a.tryRegister(input)
		a.must(err)
		a.refused(a.runBriefly(unfit.TaskDefinitionArn), "InvalidParameterException", "does not support launch_type FARGATE")
	})
}

// noRoom lets a rolling service of one task neither stop it nor start another.
func noRoom() *types.DeploymentConfiguration {
	return &types.DeploymentConfiguration{MinimumHealthyPercent: aws.Int32(100), MaximumPercent: aws.Int32(150)}
}

func TestOneHealthyTaskWithNoRoomCannotBeReplaced(t *testing.T) {
	against(t, func(a *account) {
		a.createService(noRoom())
		a.update(ecs.UpdateServiceInput{ForceNewDeployment: true})
		a.await("the event that says so", func() bool {
			return slices.ContainsFunc(a.service().Events, func(e types.ServiceEvent) bool { return strings.Contains(*e.Message, "unable to stop or start tasks") })
		})
	})
}

// ecsdeploy only warns here, since the release may be the repair of a service that is down.
func TestOneUnhealthyTaskWithNoRoomIsReplaced(t *testing.T) {
	against(t, func(a *account) {
		first := a.startService(ecs.CreateServiceInput{ServiceName: a.name, TaskDefinition: new(a.register(unhealthyImage)), DeploymentConfiguration: noRoom()})
		a.await("an unhealthy task", func() bool {
			tasks := slices.Concat(a.tasks(first.TaskDefinition, "RUNNING"), a.tasks(first.TaskDefinition, "STOPPED"))
			return slices.ContainsFunc(tasks, func(task types.Task) bool { return task.HealthStatus == types.HealthStatusUnhealthy })
		})
		a.awaitRelease(a.deploy(image), "SUCCESSFUL")
	})
}

// ecsdeploy checks the percentages of rolling services alone.
func TestECSBlueGreenNeedsNoRoom(t *testing.T) {
	against(t, func(a *account) {
		config := noRoom()
		config.Strategy, config.BakeTimeInMinutes = types.DeploymentStrategyBlueGreen, aws.Int32(1)
		a.createService(config)
		a.awaitRelease(a.deploy(image), "SUCCESSFUL")
	})
}

func TestOneCallReadsTenVersionsOfAParameter(t *testing.T) {
	against(t, func(a *account) {
		client, name := ssm.NewFromConfig(a.config), "/"+*a.name
		a.Cleanup(func() { a.removed(client.DeleteParameter(a.ctx, &ssm.DeleteParameterInput{Name: &name})) })
		var versions []string
		for i := 1; i <= 10; i++ {
			a.must(errOf(client.PutParameter(a.ctx, &ssm.PutParameterInput{Name: &name, Value: new(fmt.Sprint(i)), Type: "String", Overwrite: new(true)})))
			versions = append(versions, fmt.Sprint(name, ":", i))
			a.sleep(3 * parameterPace) // another check writes too
		}
		out, err := client.GetParameters(a.ctx, &ssm.GetParametersInput{Names: versions})
		a.must(err)
		expect(a, "the number of versions", len(out.Parameters), 10)
	})
}
