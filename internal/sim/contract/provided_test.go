//go:build aws

package contract

import (
	"errors"
	"fmt"
	"os"
	"path"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	schedules "github.com/aws/aws-sdk-go-v2/service/scheduler/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// This file asks about resources that the tester provides. It changes none of them.

// provided gives the value of a variable, and skips the check without one.
func (a *account) provided(variable, what string) string {
	a.Helper()
	value := os.Getenv(variable)
	if value == "" {
		why := "set " + variable + " to " + what
		a.findings.skipped(a.Name(), why)
		a.Skip(why)
	}
	return value
}

func TestWhereExpressNamesItsTargetGroups(t *testing.T) {
	against(t, func(a *account) {
		a.locateTargetGroups("in Express Mode", a.provided("CONTRACT_EXPRESS_SERVICE", "CLUSTER/SERVICE of a service in Express Mode"))
	})
}

func TestWhereAServiceGatewayNamesItsTargetGroups(t *testing.T) {
	against(t, func(a *account) {
		a.locateTargetGroups("behind a Service Gateway", a.provided("CONTRACT_GATEWAY_SERVICE", "CLUSTER/SERVICE of a service behind a Service Gateway"))
	})
}

// locateTargetGroups counts each place that may name them. ecsdeploy reads the revision if the
// service lists none, and the simulator leaves the choice to each test.
func (a *account) locateTargetGroups(kind, name string) {
	a.cluster, a.serviceName = new(path.Dir(name)), new(path.Base(name))
	service, releases := a.service(), a.releases()
	if len(releases) == 0 {
		a.Fatalf("the service %s has no service deployment", kind)
	}
	out, err := a.ecs.DescribeServiceRevisions(a.ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{aws.ToString(releases[0].TargetServiceRevisionArn)}})
	if a.must(err); len(out.ServiceRevisions) == 0 {
		a.Fatalf("the service %s has no service revision", kind)
	}
	revision, resolved, managed := out.ServiceRevisions[0], "absent", types.ECSManagedResources{}
	if revision.ResolvedConfiguration != nil {
		resolved = fmt.Sprint(len(revision.ResolvedConfiguration.LoadBalancers))
	}
	if revision.EcsManagedResources != nil {
		managed = *revision.EcsManagedResources
	}
	a.findings.answer("target groups "+kind, fmt.Sprintf("the service's loadBalancers: %d; the revision's: %d; resolvedConfiguration: %s; ingressPaths: %d; gatewayConnections: %d",
		len(service.LoadBalancers), len(revision.LoadBalancers), resolved, len(managed.IngressPaths), len(managed.GatewayConnections)))
}

// ecsdeploy takes a failed gRPC call to count as 2xx, and so judges no such target group.
func TestWhatFailedGRPCCallsCountAs(t *testing.T) {
	against(t, func(a *account) {
		group := a.targetGroup(a.provided("CONTRACT_GRPC_TARGET_GROUP", "the name of a gRPC target group that gets only failing calls during the run"))
		from := time.Now().Add(-10 * time.Minute).Truncate(time.Minute)
		a.findings.answer("failed gRPC calls, by minute (assumed: 2xx)", a.readMetrics(balancerMetrics(group), from).describe(from, 10))
	})
}

// The simulator asks for no key here, and iam-policy grants it for UpdateSchedule anyway.
// The tester provides the key, since KMS takes a week to delete one.
func TestWhetherGetScheduleNeedsTheKey(t *testing.T) {
	against(t, func(a *account) {
		key, client := a.provided("CONTRACT_KMS_KEY", "the ARN of a symmetric KMS key of yours in this Region"), scheduler.NewFromConfig(a.config)
		a.must(errOf(client.CreateSchedule(a.ctx, &scheduler.CreateScheduleInput{
			Name: a.name, ScheduleExpression: new("rate(1 day)"), State: "DISABLED", KmsKeyArn: &key, FlexibleTimeWindow: &schedules.FlexibleTimeWindow{Mode: "OFF"},
			Target: &schedules.Target{
				Arn: new(a.arn("ecs", "cluster/"+stackName)), RoleArn: new(a.arn("iam", "role/"+jobRole)),
				Input:         new(`{"containerOverrides": [{"name": "app", "command": ["true"]}]}`), // the key encrypts the input
				EcsParameters: &schedules.EcsParameters{TaskDefinitionArn: new(a.register(image))},
			},
		})))
		a.Cleanup(func() { a.removed(client.DeleteSchedule(a.ctx, &scheduler.DeleteScheduleInput{Name: a.name})) })
		a.answered("GetSchedule with no grant on its KMS key (assumed: accepted)", errOf(
			scheduler.NewFromConfig(a.withOnly("scheduler:GetSchedule", "*")).GetSchedule(a.ctx, &scheduler.GetScheduleInput{Name: a.name})))
	})
}

// The simulator always names the bucket's Region, and ecsdeploy learns it in no other way.
func TestWhetherS3NamesAnOptInRegion(t *testing.T) {
	against(t, func(a *account) {
		bucket := a.provided("CONTRACT_BUCKET", "a bucket of yours in another Region, where that Region or this one is opt-in")
		err := errOf(s3.NewFromConfig(a.config).GetObject(a.ctx, &s3.GetObjectInput{Bucket: &bucket, Key: a.name}))
		reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
		if !ok || reply.Response == nil {
			a.Fatalf("an object that does not exist gives %v", err)
		}
		a.findings.answer("GetObject across an opt-in Region (assumed: names the Region)",
			fmt.Sprintf("%d %s, with x-amz-bucket-region %q", reply.HTTPStatusCode(), codeOf(err), reply.Response.Header.Get("X-Amz-Bucket-Region")))
	})
}

// ecsdeploy refuses no release for a denial that IAM lays on the organization. The simulator names no key with one.
func TestWhatIAMSaysOfAnSCPWithConditions(t *testing.T) {
	against(t, func(a *account) {
		action := a.provided("CONTRACT_SCP_ACTION", "an action that an SCP lets this account take only under a condition")
		out, err := iam.NewFromConfig(a.config).SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{
			PolicySourceArn: new(a.arn("iam", "role/"+stackName+"-runner")), ActionNames: []string{action},
			PolicyInputList: []string{oneGrant(action, "*")}, // for this simulation alone, so that only the SCP can deny
		})
		if a.must(err); len(out.EvaluationResults) != 1 {
			a.Fatalf("one action has the results %+v", out.EvaluationResults)
		}
		result := out.EvaluationResults[0]
		blamed := result.OrganizationsDecisionDetail != nil && !result.OrganizationsDecisionDetail.AllowedByOrganizations
		a.findings.answer("an SCP with conditions (assumed: a denial is laid on the organization)",
			fmt.Sprintf("%s; laid on the organization: %v; missing keys: %v", result.EvalDecision, blamed, result.MissingContextValues))
	})
}
