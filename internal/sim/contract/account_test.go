package contract

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

const (
	// stackName is the name of the cluster, the CodeDeploy application and group, and an alarm that rings.
	stackName = "ecsdeploy-contract"

	image        = "public.ecr.aws/docker/library/busybox:stable"
	missingImage = "public.ecr.aws/docker/library/busybox:missing"
	// crashingImage is given a command that fails. The simulator runs nothing, and goes by the tag.
	crashingImage = "public.ecr.aws/docker/library/busybox:musl"
	// unhealthyImage is given a health check that fails.
	unhealthyImage = "public.ecr.aws/docker/library/busybox:glibc"

	patience = 20 * time.Minute
)

// site is where the checks run. It has the services web (rolling), api (CodeDeploy) and native
// (ECS's own blue/green) behind a load balancer, each for one check.
type site struct {
	config      aws.Config
	subnet      string
	interrupted <-chan struct{}
	findings    *findings
}

// account is one check's corner of an account. All that it makes bears its name, and is removed.
type account struct {
	*testing.T
	site
	ctx                        context.Context // outlasts the test, for the cleanup
	ecs                        *ecs.Client
	name, cluster, serviceName *string
	network                    *types.NetworkConfiguration
}

func newAccount(t *testing.T, at site) *account {
	at.findings.ran(t.Name())
	name := aws.String(stackName + "-" + strings.ToLower(rand.Text()[:10]))
	a := &account{
		T: t, site: at, ctx: context.WithoutCancel(t.Context()), ecs: ecs.NewFromConfig(at.config),
		name: name, serviceName: name, cluster: aws.String(stackName),
		network: &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{
			Subnets: []string{at.subnet}, AssignPublicIp: types.AssignPublicIpEnabled,
		}},
	}
	a.sleep(time.Millisecond) // an interrupted run starts no further check
	return a
}

// Errorf also puts the difference into the closing table.
func (a *account) Errorf(format string, args ...any) {
	a.Helper()
	a.findings.differ(a.Name(), fmt.Sprintf(format, args...))
	a.T.Errorf(format, args...)
}

func (a *account) Fatalf(format string, args ...any) {
	a.Helper()
	a.Errorf(format, args...)
	a.FailNow()
}

// observe notes how AWS behaves on a point of sim.Unsure. Neither reading fails the check.
func (a *account) observe(point string, reading bool) {
	a.Helper()
	if _, known := reflect.TypeFor[sim.Unsure]().FieldByName(point); !known {
		a.Fatalf("sim.Unsure has no %s", point)
	}
	a.findings.observe(point, reading)
}

func (a *account) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatalf("%v", err)
	}
}

// removed reports a failed cleanup, and lets the others go on.
func (a *account) removed(_ any, err error) {
	if err != nil {
		a.Errorf("something named %s was left behind: %v", *a.name, err)
	}
}

func expect[T comparable](a *account, what string, got, want T) {
	a.Helper()
	if got != want {
		a.Errorf("%s is %v, and the model says %v", what, got, want)
	}
}

func (a *account) refused(err error, code, text string) {
	a.Helper()
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok || refusal.ErrorCode() != code || !strings.Contains(strings.ToLower(refusal.ErrorMessage()), strings.ToLower(text)) {
		a.Errorf("got %v, and the model says %s with %q", err, code, text)
	}
}

func (a *account) sleep(d time.Duration) {
	a.Helper()
	select {
	case <-time.After(d):
	case <-a.interrupted:
		a.Fatalf("interrupted")
	}
}

// sees reports whether something comes about in time.
func (a *account) sees(limit, every time.Duration, reached func() bool) bool {
	a.Helper()
	for deadline := time.Now().Add(limit); !reached(); a.sleep(every) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (a *account) await(what string, reached func() bool) {
	a.Helper()
	if !a.sees(patience, 3*time.Second, reached) {
		a.Fatalf("never saw %s", what)
	}
}

func (a *account) definition(image string) *ecs.RegisterTaskDefinitionInput {
	// The server ends by itself, should a task ever be left behind.
	command := []string{"sh", "-c", "echo ok > /tmp/index.html; httpd -p 8080 -h /tmp; sleep 7200"}
	var check *types.HealthCheck
	switch image {
	case crashingImage:
		command = []string{"sh", "-c", "sleep 5; exit 1"}
	case unhealthyImage:
		check = &types.HealthCheck{Command: []string{"CMD", "false"}}
	}
	return &ecs.RegisterTaskDefinitionInput{
		Family: a.name, Cpu: aws.String("256"), Memory: aws.String("512"), NetworkMode: types.NetworkModeAwsvpc,
		RequiresCompatibilities: []types.Compatibility{types.CompatibilityFargate},
		ContainerDefinitions: []types.ContainerDefinition{{
			Name: aws.String("app"), Image: &image, Command: command, HealthCheck: check, StopTimeout: aws.Int32(5),
			PortMappings: []types.PortMapping{{ContainerPort: aws.Int32(8080)}},
		}},
	}
}

func (a *account) tryRegister(input *ecs.RegisterTaskDefinitionInput) (*types.TaskDefinition, error) {
	out, err := a.ecs.RegisterTaskDefinition(a.ctx, input)
	if err != nil {
		return nil, err
	}
	arn := out.TaskDefinition.TaskDefinitionArn
	a.Cleanup(func() {
		a.removed(a.ecs.DeregisterTaskDefinition(a.ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: arn}))
		a.removed(a.ecs.DeleteTaskDefinitions(a.ctx, &ecs.DeleteTaskDefinitionsInput{TaskDefinitions: []string{*arn}}))
	})
	return out.TaskDefinition, nil
}

// register returns the ARN of a new revision.
func (a *account) register(image string) string {
	a.Helper()
	registered, err := a.tryRegister(a.definition(image))
	a.must(err)
	return *registered.TaskDefinitionArn
}

// createService returns the first deployment of a service of one task, once it has completed.
func (a *account) createService(config *types.DeploymentConfiguration) types.Deployment {
	a.Helper()
	first := a.startService(ecs.CreateServiceInput{ServiceName: a.name, TaskDefinition: aws.String(a.register(image)), DeploymentConfiguration: config})
	a.awaitRelease(first, "SUCCESSFUL")
	return first
}

// startService returns the first deployment of a service of one task at once.
func (a *account) startService(input ecs.CreateServiceInput) types.Deployment {
	a.Helper()
	input.Cluster, input.DesiredCount, input.LaunchType, input.NetworkConfiguration = a.cluster, aws.Int32(1), types.LaunchTypeFargate, a.network
	out, err := a.ecs.CreateService(a.ctx, &input)
	a.must(err)
	a.Cleanup(func() {
		a.removed(a.ecs.DeleteService(a.ctx, &ecs.DeleteServiceInput{Cluster: a.cluster, Service: input.ServiceName, Force: aws.Bool(true)}))
	})
	return out.Service.Deployments[0]
}

func (a *account) service() types.Service {
	a.Helper()
	out, err := a.ecs.DescribeServices(a.ctx, &ecs.DescribeServicesInput{Cluster: a.cluster, Services: []string{*a.serviceName}})
	a.must(err)
	if len(out.Services) == 0 {
		a.Fatalf("there is no service %s", *a.serviceName)
	}
	return out.Services[0]
}

func (a *account) update(input ecs.UpdateServiceInput) *types.Service {
	a.Helper()
	input.Cluster, input.Service = a.cluster, a.serviceName
	out, err := a.ecs.UpdateService(a.ctx, &input)
	a.must(err)
	return out.Service
}

// deploy updates the service to a new revision, and returns its deployment.
func (a *account) deploy(image string) types.Deployment {
	a.Helper()
	return a.update(ecs.UpdateServiceInput{TaskDefinition: aws.String(a.register(image))}).Deployments[0]
}

// deployment reads a deployment again. It is empty once it has left the service.
func (a *account) deployment(of types.Deployment) types.Deployment {
	a.Helper()
	for _, d := range a.service().Deployments {
		if *d.Id == *of.Id {
			return d
		}
	}
	return types.Deployment{}
}

// releases are the service deployments, newest first.
func (a *account) releases() []types.ServiceDeploymentBrief {
	a.Helper()
	out, err := a.ecs.ListServiceDeployments(a.ctx, &ecs.ListServiceDeploymentsInput{Cluster: a.cluster, Service: a.serviceName})
	a.must(err)
	return out.ServiceDeployments
}

// release is the service deployment of a deployment. It is empty while ECS does not show it.
func (a *account) release(of types.Deployment) types.ServiceDeployment {
	a.Helper()
	for _, brief := range a.releases() {
		if path.Base(aws.ToString(brief.TargetServiceRevisionArn)) != path.Base(*of.Id) {
			continue
		}
		out, err := a.ecs.DescribeServiceDeployments(a.ctx, &ecs.DescribeServiceDeploymentsInput{ServiceDeploymentArns: []string{*brief.ServiceDeploymentArn}})
		a.must(err)
		if len(out.ServiceDeployments) > 0 {
			return out.ServiceDeployments[0]
		}
	}
	return types.ServiceDeployment{}
}

func (a *account) awaitRelease(of types.Deployment, statuses ...types.ServiceDeploymentStatus) (release types.ServiceDeployment) {
	a.Helper()
	a.await(fmt.Sprint("a service deployment that is ", statuses), func() bool {
		release = a.release(of)
		return slices.Contains(statuses, release.Status)
	})
	return release
}

func (a *account) stop(release types.ServiceDeployment) error {
	return errOf(a.ecs.StopServiceDeployment(a.ctx, &ecs.StopServiceDeploymentInput{ServiceDeploymentArn: release.ServiceDeploymentArn, StopType: "ROLLBACK"}))
}

// tasks are those of the service's tasks that run a revision and have this desired status.
func (a *account) tasks(revision *string, status types.DesiredStatus) []types.Task {
	a.Helper()
	listed, err := a.ecs.ListTasks(a.ctx, &ecs.ListTasksInput{Cluster: a.cluster, ServiceName: a.serviceName, DesiredStatus: status})
	a.must(err)
	if len(listed.TaskArns) == 0 {
		return nil
	}
	out, err := a.ecs.DescribeTasks(a.ctx, &ecs.DescribeTasksInput{Cluster: a.cluster, Tasks: listed.TaskArns})
	a.must(err)
	return slices.DeleteFunc(out.Tasks, func(task types.Task) bool { return *task.TaskDefinitionArn != *revision })
}

func (a *account) awaitStopped(arn string) (task types.Task) {
	a.Helper()
	a.await("the task stop", func() bool {
		out, err := a.ecs.DescribeTasks(a.ctx, &ecs.DescribeTasksInput{Cluster: a.cluster, Tasks: []string{arn}})
		a.must(err)
		if len(out.Tasks) > 0 {
			task = out.Tasks[0]
		}
		return aws.ToString(task.LastStatus) == "STOPPED"
	})
	return task
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func errOf[T any](_ T, err error) error { return err }
