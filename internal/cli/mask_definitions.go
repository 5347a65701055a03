package cli

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

// maskDefinitions tells secrets of each task definition that is read or registered. A container may
// print its variables, wherever their values came from, and a rollback or status has no template to ask.
func maskDefinitions(secrets *report.Secrets) func(*middleware.Stack) error {
	learn := func(family *string, containers []types.ContainerDefinition) {
		secrets.Keep(aws.ToString(family))
		for _, container := range containers {
			secrets.Keep(aws.ToString(container.Name), aws.ToString(container.Image))
			for _, variable := range container.Environment {
				secrets.AddVariables(map[string]string{aws.ToString(variable.Name): aws.ToString(variable.Value)})
			}
		}
	}
	handle := func(ctx context.Context, input middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		if sent, ok := input.Parameters.(*ecs.RegisterTaskDefinitionInput); ok {
			learn(sent.Family, sent.ContainerDefinitions)
		}
		output, metadata, err := next.HandleInitialize(ctx, input)
		if read, ok := output.Result.(*ecs.DescribeTaskDefinitionOutput); ok && read.TaskDefinition != nil {
			learn(read.TaskDefinition.Family, read.TaskDefinition.ContainerDefinitions)
		}
		return output, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("mask", handle), middleware.Before)
	}
}
