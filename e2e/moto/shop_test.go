//go:build moto

package moto

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/ecsdeploy/ecsdeploy/e2e/internal/motoserver"
	"github.com/ecsdeploy/ecsdeploy/e2e/internal/process"
)

const (
	settings    = 25 // three pages
	password    = "correct-horse"
	passwordARN = "arn:aws:ssm:us-east-1:123456789012:parameter/shop/prod/web/DB_PASSWORD"
	application = "shop"
	group       = "api" // not the console's name, so it has to be looked for
)

// newShop starts a moto that has a rolling service, web, and a CodeDeploy one, api.
func newShop(t *testing.T) process.Shell {
	shell := motoserver.Start(t)
	shell.Write(t, "taskdef.json", process.Read(t, process.Checkout(t, "examples/taskdef.json")))
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	parameters := ssm.NewFromConfig(shell.AWS())
	put := func(name, value string, kind ssmtypes.ParameterType) {
		must(parameters.PutParameter(t.Context(), &ssm.PutParameterInput{Name: aws.String("/shop/prod/web/" + name), Value: &value, Type: kind}))
	}
	for i := range settings {
		put(fmt.Sprint("SETTING_", i), fmt.Sprint(i), ssmtypes.ParameterTypeString)
	}
	put("db/host", "db.internal", ssmtypes.ParameterTypeString)
	put("ZONES", "a,b", ssmtypes.ParameterTypeStringList)
	put("DB_PASSWORD", password, ssmtypes.ParameterTypeSecureString)

	must(cloudwatchlogs.NewFromConfig(shell.AWS()).CreateLogGroup(t.Context(), &cloudwatchlogs.CreateLogGroupInput{LogGroupName: new("/ecs/shop-web")}))

	services := ecs.NewFromConfig(shell.AWS())
	must(services.CreateCluster(t.Context(), &ecs.CreateClusterInput{ClusterName: aws.String("shop")}))
	for name, controller := range map[string]types.DeploymentControllerType{
		"web": types.DeploymentControllerTypeEcs, "api": types.DeploymentControllerTypeCodeDeploy,
	} {
		first, err := services.RegisterTaskDefinition(t.Context(), &ecs.RegisterTaskDefinitionInput{
			Family: &name,
			ContainerDefinitions: []types.ContainerDefinition{{
				Name: aws.String("app"), Image: aws.String("placeholder"), Memory: aws.Int32(512),
				PortMappings: []types.PortMapping{{ContainerPort: aws.Int32(8080)}},
			}},
		})
		must(first, err)
		must(services.CreateService(t.Context(), &ecs.CreateServiceInput{
			Cluster: aws.String("shop"), ServiceName: &name, DesiredCount: aws.Int32(2),
			TaskDefinition:       first.TaskDefinition.TaskDefinitionArn,
			DeploymentController: &types.DeploymentController{Type: controller},
			LoadBalancers:        []types.LoadBalancer{{ContainerName: aws.String("app"), ContainerPort: aws.Int32(8080)}},
		}))
	}

	deployments := codedeploy.NewFromConfig(shell.AWS())
	must(deployments.CreateApplication(t.Context(), &codedeploy.CreateApplicationInput{
		ApplicationName: aws.String(application), ComputePlatform: cdtypes.ComputePlatformEcs,
	}))
	must(deployments.CreateDeploymentGroup(t.Context(), &codedeploy.CreateDeploymentGroupInput{
		ApplicationName: aws.String(application), DeploymentGroupName: aws.String(group),
		ServiceRoleArn: aws.String("arn:aws:iam::123456789012:role/codedeploy"),
		EcsServices:    []cdtypes.ECSService{{ClusterName: aws.String("shop"), ServiceName: aws.String("api")}},
	}))
	return shell
}

// defaultNetwork asks EC2 by hand, since nothing else needs its very large SDK module.
func defaultNetwork(t *testing.T, shell process.Shell) *types.NetworkConfiguration {
	first := func(action, prefix string) []string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, *shell.AWS().BaseEndpoint+"/?Version=2016-11-15&Action="+action, nil)
		request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/ec2/aws4_request")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return regexp.MustCompile(prefix + `-[0-9a-f]+`).FindStringSubmatch(string(body))
	}
	return &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{
		Subnets: first("DescribeSubnets", "subnet"), SecurityGroups: first("DescribeSecurityGroups", "sg"),
	}}
}
