package diagnose

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorlog"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const tailLines = 10

// Stream is where a container logs. Region is "" for the task's own.
type Stream struct {
	Group, Name, Region string
	fireLens            bool
}

// Lines gives what the container printed in one of the stream's events.
func (s Stream) Lines(message string) []string {
	if s.fireLens {
		message = taskdef.FireLensLine(message)
	}
	lines := strings.Split(strings.TrimRight(message, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\r")
	}
	return lines
}

// LogStream finds the stream in CloudWatch that holds this container's log and no other task's.
func LogStream(container types.ContainerDefinition, task types.Task) (stream Stream, found bool) {
	config := container.LogConfiguration
	if output, routed := taskdef.FireLensOf(container); routed {
		stream = Stream{Name: output.Stream(awsapi.ShortName(aws.ToString(task.TaskArn))), fireLens: true}
		stream.Group, stream.Region = output.Group()
	} else if config != nil && config.LogDriver == types.LogDriverAwslogs {
		stream = Stream{Group: config.Options["awslogs-group"], Name: awslogsStream(container, task), Region: config.Options["awslogs-region"]}
	}
	return stream, stream.Group != "" && stream.Name != ""
}

func awslogsStream(container types.ContainerDefinition, task types.Task) string {
	name := aws.ToString(container.Name)
	if prefix := container.LogConfiguration.Options["awslogs-stream-prefix"]; prefix != "" {
		return prefix + "/" + name + "/" + awsapi.ShortName(aws.ToString(task.TaskArn))
	}
	for _, running := range task.Containers {
		if aws.ToString(running.Name) == name {
			return aws.ToString(running.RuntimeId)
		}
	}
	return ""
}

// WhereLogGoes says where a driver other than awslogs sends a container's log, or gives "".
func WhereLogGoes(container types.ContainerDefinition) string {
	goesTo := "the log of " + aws.ToString(container.Name) + " goes to "
	if output, routed := taskdef.FireLensOf(container); routed {
		return goesTo + output.Destination()
	}
	if config := container.LogConfiguration; config != nil && config.LogDriver != types.LogDriverAwslogs {
		return goesTo + "the log driver " + string(config.LogDriver)
	}
	return ""
}

func tail(ctx context.Context, clients *awsapi.Clients, stream Stream) ([]string, error) {
	in := &cloudwatchlogs.GetLogEventsInput{LogGroupName: &stream.Group, LogStreamName: &stream.Name, Limit: aws.Int32(tailLines)}
	inRegion := func(o *cloudwatchlogs.Options) {
		if stream.Region != "" {
			o.Region = stream.Region
		}
	}
	var lines []string
	for page := 0; page < 3 && len(lines) == 0; page++ { // a page may be empty though the stream is not
		out, err := clients.Logs().GetLogEvents(ctx, in, inRegion)
		if awsapi.Code(err) == "ResourceNotFoundException" {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, event := range out.Events {
			for _, line := range stream.Lines(aws.ToString(event.Message)) {
				lines = append(lines, errorlog.Shown(line))
			}
		}
		if aws.ToString(out.NextBackwardToken) == aws.ToString(in.NextToken) {
			break
		}
		in.NextToken = out.NextBackwardToken
	}
	return lines[max(0, len(lines)-tailLines):], nil
}
