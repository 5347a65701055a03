package preflight

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

const registry = "123456789012.dkr.ecr.us-east-1.amazonaws.com/"

func definition(t *testing.T, containers string, args ...any) *taskdef.Input {
	t.Helper()
	def, err := taskdef.Unmarshal(fmt.Appendf(nil, `{"executionRoleArn": "arn:aws:iam::123456789012:role/r", "containerDefinitions": [`+containers+`]}`, args...))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func TestParseECR(t *testing.T) {
	for ref, want := range map[string]ECRImage{
		registry + "shop/web:1":                                            {"123456789012", "us-east-1", "shop/web", "1", ""},
		registry + "web:1@sha256:ab":                                       {"123456789012", "us-east-1", "web", "1", "sha256:ab"},
		"210987654321.dkr.ecr.cn-north-1.amazonaws.com.cn/web":             {"210987654321", "cn-north-1", "web", "", ""},
		"210987654321.dkr.ecr-fips.us-gov-west-1.amazonaws.com:443/web:V1": {"210987654321", "us-gov-west-1", "web", "V1", ""},
		"210987654321.dkr-ecr.eu-west-1.on.aws/web@sha256:ab":              {"210987654321", "eu-west-1", "web", "", "sha256:ab"},
		"public.ecr.aws/nginx/nginx:1":                                     {},
		"123456789012.dkr.ecr.us-east-1.amazonaws.com.example.org/web":     {},
		"shop/web:1": {},
	} {
		if got, ok := ParseECR(ref); got != want || ok != (want != ECRImage{}) {
			t.Errorf("%s gives %+v, %v", ref, got, ok)
		}
	}
}

func TestOnlyAnImageThatCannotAppearFails(t *testing.T) {
	for _, c := range []struct {
		name, containers, denied string
		want                     Status
	}{
		{"present", `{"image": "%sshop/web:1"}`, "", OK},
		{"absent", `{"image": "%sshop/web:missing"}`, "", Failed},
		{"denied", `{"image": "%sshop/web:missing"}`, "ecr:DescribeImages", Unknown},
		{"cached", `{"image": "%sthird/nginx:1"}`, "", Unknown},
		{"beside a cache", `{"image": "%sthird-party/nginx:missing"}`, "", Failed},
		{"absent, rules denied", `{"image": "%sshop/web:missing"}`, "ecr:DescribePull*", Failed},
		{"cached, rules denied", `{"image": "%sthird/library/nginx:1"}`, "ecr:DescribePull*", Unknown},
		{"not essential", `{"image": "%sagent:missing", "essential": false}`, "", Unknown},
		{"not essential but awaited", `{"name": "a", "image": "%sagent:missing", "essential": false}, {"dependsOn": [{"containerName": "a"}]}`, "", Failed},
	} {
		cloud := sim.New(sim.Options{})
		cloud.AddPullThroughCache("third")
		if c.denied != "" {
			cloud.Deny(c.denied)
		}
		findings := Cheap(t.Context(), awsapi.New(cloud.Config()), definition(t, c.containers, registry))
		if findings[0].Status != c.want || (FirstFailure(findings) != nil) != (c.want == Failed) {
			t.Errorf("%s: %+v, want %s", c.name, findings[0], c.want)
		}
	}
}

func TestEachThingIsLookedForWhereItLives(t *testing.T) {
	cloud := sim.New(sim.Options{})
	checkAll(t, cloud, definition(t, `{"image": "210987654321.dkr.ecr.eu-west-1.amazonaws.com/web:1@sha256:ab",
		"secrets": [{"valueFrom": "arn:aws:ssm:eu-west-2:123456789012:parameter/a/b"}],
		"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "g", "awslogs-region": "eu-west-3"}}}`))
	asked := map[string]string{}
	for _, call := range cloud.Calls() {
		var input any
		_ = json.Unmarshal([]byte(call.Input), &input)
		asked[call.Op] = fmt.Sprint(call.Region, " ", input)
	}
	for op, want := range map[string]string{
		"DescribeImages":    "eu-west-1 map[imageIds:[map[imageDigest:sha256:ab]] registryId:210987654321 repositoryName:web]",
		"GetParameters":     "eu-west-2 map[Names:[/a/b]]",
		"DescribeLogGroups": "eu-west-3 map[logGroupNamePrefix:g]",
	} {
		if asked[op] != want {
			t.Errorf("%s asked %s, want %s", op, asked[op], want)
		}
	}
}

func TestSecretsInEveryForm(t *testing.T) {
	cloud := sim.New(sim.Options{})
	want := map[string]Status{
		cloud.PutSecret("/shop/db", "hunter22"): OK, "/shop/db": OK, "/shop/db:1": OK, "/shop/gone": Failed,
		cloud.PutSecret("top", "hunter22"): OK, "top": OK, cloud.PutSecret("/slashed", "hunter22"): OK,
		"arn:aws:ssm:us-east-1:123456789012:parameter/gone":      Failed,
		"arn:aws:ssm:us-east-1:210987654321:parameter/shop/gone": Unknown,
		"/aws/reference/secretsmanager/db":                       Unknown,
	}
	for i := range 25 { // more than one call takes
		want[cloud.PutSecret(fmt.Sprint("many", i), "hunter22")] = OK
	}
	var secrets []string
	for source := range want {
		secrets = append(secrets, fmt.Sprintf(`{"valueFrom": %q}`, source))
	}
	clients := awsapi.New(cloud.Config())
	for _, secret := range secrets {
		def := definition(t, `{"image": "nginx", "logConfiguration": {"secretOptions": [%s]}}`, secret)
		if got := Cheap(t.Context(), clients, def)[1]; got.Status != want[Secrets(def)[0].ValueFrom] {
			t.Errorf("%s: %+v", secret, got)
		}
	}
	all := fmt.Sprint(FirstFailure(Cheap(t.Context(), clients, definition(t, `{"image": "nginx", "secrets": [%s]}`, strings.Join(secrets, ",")))))
	if !strings.Contains(all, "gone is not in SSM in us-east-1 (and 1 more") {
		t.Error(all)
	}
	for _, call := range cloud.Calls() {
		if call.Error != "" || strings.Contains(call.Input, "WithDecryption") {
			t.Errorf("%+v", call)
		}
	}
}

func TestOtherRegistriesCostNoCall(t *testing.T) {
	cloud := sim.New(sim.Options{})
	clients := awsapi.New(cloud.Config())
	finding := Cheap(t.Context(), clients, definition(t, `{"image": "ghcr.io/shop/web:missing"}`))[0]
	digest, err := Digest(t.Context(), clients, "ghcr.io/shop/web:1")
	if finding.Status != Unknown || finding.Err != nil || digest != "" || err != nil || len(cloud.Calls()) > 0 {
		t.Errorf("%+v, %q, %v, after %d calls", finding, digest, err, len(cloud.Calls()))
	}
	pushed := cloud.PushImage(registry+"web:latest", sim.Healthy)
	if digest, err = Digest(t.Context(), clients, registry+"web"); digest != pushed {
		t.Errorf("%q, %v; want %s", digest, err, pushed)
	}
}

func TestLogGroups(t *testing.T) {
	cloud := sim.New(sim.Options{})
	cloud.AddLogGroup("/ecs/web-old")
	cloud.DeleteLogGroup("/ecs/web")
	for options, want := range map[string]Status{
		`"awslogs-group": "/ecs/web-old"`:                             OK,
		`"awslogs-group": "/ecs/named-nowhere"`:                       OK,
		`"awslogs-group": "/ecs/web"`:                                 Failed,
		`"awslogs-group": "/ecs/web", "awslogs-create-group": "true"`: Unknown,
	} {
		def := definition(t, `{"logConfiguration": {"logDriver": "awslogs", "options": {%s}}}`, options)
		if got := checkAll(t, cloud, def)[1]; got.Status != want {
			t.Errorf("%s: %+v", options, got)
		}
	}
}

func checkAll(t *testing.T, cloud *sim.Sim, def *taskdef.Input) []Finding {
	return NewChecker(awsapi.New(cloud.Config())).Run(t.Context(), Subject{Definition: def})
}

func TestLoadBalancer(t *testing.T) {
	balancers := []types.LoadBalancer{{ContainerName: aws.String("app"), ContainerPort: aws.Int32(8080)}}
	for containers, want := range map[string]string{
		`{"name": "app", "portMappings": [{"containerPort": 1}, {"containerPort": 8080}]}`: "<nil>",
		`{"name": "app", "portMappings": [{"containerPortRange": "8000-8100"}]}`:           "<nil>",
		`{"name": "app", "portMappings": [{"containerPort": 80, "hostPort": 8080}]}`:       "maps only 80",
		`{"name": "app"}`: "has no portMappings",
		`{"name": "web", "portMappings": [{"containerPort": 8080}]}`: "no such container, only web",
	} {
		for _, service := range []*types.Service{
			{LoadBalancers: balancers},
			{TaskSets: []types.TaskSet{{Status: aws.String("PRIMARY"), LoadBalancers: balancers}}},
		} {
			if got := fmt.Sprint(FirstFailure((&ServiceSubject{Service: service}).loadBalancer(definition(t, "%s", containers)))); !strings.HasSuffix(got, want) {
				t.Errorf("%s: %s", containers, got)
			}
		}
	}
}
