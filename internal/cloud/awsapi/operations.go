package awsapi

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

// These types stand for the clients of four large APIs. Wherever reflection could reach a client, the
// linker keeps all of its operations, which costs several megabytes.

type operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)

// SSM holds the operations of Parameter Store that we use.
type SSM struct {
	GetParameters operation[ssm.GetParametersInput, ssm.GetParametersOutput, ssm.Options]
	PutParameter  operation[ssm.PutParameterInput, ssm.PutParameterOutput, ssm.Options]
	byPath        operation[ssm.GetParametersByPathInput, ssm.GetParametersByPathOutput, ssm.Options]
}

func newSSM(cfg aws.Config, options ...func(*ssm.Options)) *SSM {
	client := ssm.NewFromConfig(cfg, options...)
	return &SSM{client.GetParameters, client.PutParameter, client.GetParametersByPath}
}

// GetParametersByPath is a method, as the SDK's paginator wants.
func (s *SSM) GetParametersByPath(ctx context.Context, in *ssm.GetParametersByPathInput, options ...func(*ssm.Options)) (*ssm.GetParametersByPathOutput, error) {
	return s.byPath(ctx, in, options...)
}

// Logs holds the operations of CloudWatch Logs that we use.
type Logs struct {
	GetLogEvents    operation[logs.GetLogEventsInput, logs.GetLogEventsOutput, logs.Options]
	FilterLogEvents operation[logs.FilterLogEventsInput, logs.FilterLogEventsOutput, logs.Options]
	groups          operation[logs.DescribeLogGroupsInput, logs.DescribeLogGroupsOutput, logs.Options]
}

func newLogs(cfg aws.Config, options ...func(*logs.Options)) *Logs {
	client := logs.NewFromConfig(cfg, options...)
	return &Logs{client.GetLogEvents, client.FilterLogEvents, client.DescribeLogGroups}
}

// DescribeLogGroups is a method, as the SDK's paginator wants.
func (l *Logs) DescribeLogGroups(ctx context.Context, in *logs.DescribeLogGroupsInput, options ...func(*logs.Options)) (*logs.DescribeLogGroupsOutput, error) {
	return l.groups(ctx, in, options...)
}

// CloudFormation holds the one operation of CloudFormation that we use.
type CloudFormation struct {
	DescribeStacks operation[cloudformation.DescribeStacksInput, cloudformation.DescribeStacksOutput, cloudformation.Options]
}

func newCloudFormation(cfg aws.Config, options ...func(*cloudformation.Options)) *CloudFormation {
	return &CloudFormation{cloudformation.NewFromConfig(cfg, options...).DescribeStacks}
}

// IAM holds the one operation of IAM that we use.
type IAM struct {
	simulate operation[iam.SimulatePrincipalPolicyInput, iam.SimulatePrincipalPolicyOutput, iam.Options]
}

func newIAM(cfg aws.Config, options ...func(*iam.Options)) *IAM {
	return &IAM{iam.NewFromConfig(cfg, options...).SimulatePrincipalPolicy}
}

// SimulatePrincipalPolicy is a method, as the SDK's paginator wants.
func (i *IAM) SimulatePrincipalPolicy(ctx context.Context, in *iam.SimulatePrincipalPolicyInput, options ...func(*iam.Options)) (*iam.SimulatePrincipalPolicyOutput, error) {
	return i.simulate(ctx, in, options...)
}
