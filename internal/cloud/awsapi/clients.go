// Package awsapi builds the AWS clients. They pace themselves by AWS's rate limits, give each
// attempt a deadline, retry reads, and never repeat a write that may have been applied.
package awsapi

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwschemas "github.com/aws/aws-sdk-go-v2/service/cloudwatch/schemas"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/schemas"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/scheduler"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"
)

// Clients makes each client on first use. All of them share one set of rate limits.
type Clients struct {
	Region string
	// SignIn fetches the credentials, for a caller whose deadline is not meant for that.
	SignIn func(context.Context) error

	ECS        func() *ecs.Client
	CodeDeploy func() *codedeploy.Client
	SSM        func() *SSM
	Secrets    func() *secretsmanager.Client
	CloudWatch func() *cloudwatch.Client
	Logs       func() *Logs
	ECR        func() *ecr.Client
	ELB        func() *elasticloadbalancingv2.Client
	STS        func() *sts.Client
	Events     func() *eventbridge.Client
	Scheduler  func() *scheduler.Client

	CloudFormation func() *CloudFormation
	IAM            func() *IAM
	S3             func() *s3.Client
	// objects holds what Download has read.
	objects sync.Map
	shared  *sharedReads
}

// New returns the clients that Share put in cfg, or else new ones.
func New(cfg aws.Config) *Clients {
	if shared := sharedClients(cfg); shared != nil {
		return shared
	}
	if shared, ok := cfg.Credentials.(*sharedCredentials); ok {
		cfg.Credentials = shared.CredentialsProvider
	}
	calls := newCaller(cfg.Credentials)
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), calls.install)
	cfg.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	cfg.RetryMaxAttempts = 0 // AWS_MAX_ATTEMPTS would wrap the retryer

	clients := &Clients{
		Region: cfg.Region, SignIn: calls.signIn,
		ECS: lazily(cfg, ecs.NewFromConfig, func(o *ecs.Options) {
			o.APIOptions = append(slices.Clip(o.APIOptions), withTaskDefinitions)
		}),
		CodeDeploy: lazily(cfg, codedeploy.NewFromConfig, func(o *codedeploy.Options) {
			// Later SDKs prefer CBOR, which AWS's emulators do not speak.
			o.Protocol = awsjson.New11(schemas.CodeDeploy_20141006)
		}),
		CloudWatch: lazily(cfg, cloudwatch.NewFromConfig, func(o *cloudwatch.Options) {
			o.Protocol = awsjson.New10(cwschemas.GraniteServiceVersion20100801) // likewise
		}),
		SSM:     lazily(cfg, newSSM),
		Secrets: lazily(cfg, secretsmanager.NewFromConfig),
		Logs:    lazily(cfg, newLogs),
		ECR:     lazily(cfg, ecr.NewFromConfig),
		ELB:     lazily(cfg, elasticloadbalancingv2.NewFromConfig),
		STS:     lazily(cfg, sts.NewFromConfig),

		Events:    lazily(cfg, eventbridge.NewFromConfig),
		Scheduler: lazily(cfg, scheduler.NewFromConfig),

		CloudFormation: lazily(cfg, newCloudFormation),
		IAM:            lazily(cfg, newIAM),
		S3:             lazily(cfg, s3.NewFromConfig, s3Options),
	}
	clients.shared = newSharedReads(clients.ECS)
	return clients
}

// Share returns a config for which New always gives the same clients. The public packages take only an aws.Config,
// and so draw on the same rate limits. A copy with other credentials, or for another region or endpoint, gets its own.
func Share(cfg aws.Config) aws.Config {
	if sharedClients(cfg) == nil && cfg.Credentials != nil {
		cfg.Credentials = &sharedCredentials{cfg.Credentials, New(cfg), aws.ToString(cfg.BaseEndpoint)}
	}
	return cfg
}

// sharedCredentials ties clients to the credentials that they sign with.
type sharedCredentials struct {
	aws.CredentialsProvider
	clients  *Clients
	endpoint string
}

func sharedClients(cfg aws.Config) *Clients {
	if shared, ok := cfg.Credentials.(*sharedCredentials); ok && shared.clients.Region == cfg.Region && shared.endpoint == aws.ToString(cfg.BaseEndpoint) {
		return shared.clients
	}
	return nil
}

func lazily[C, O any](cfg aws.Config, build func(aws.Config, ...func(*O)) *C, options ...func(*O)) func() *C {
	return sync.OnceValue(func() *C { return build(cfg, options...) })
}
