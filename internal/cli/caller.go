package cli

import (
	"cmp"
	"context"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// caller gives the ARN of whoever runs the command, or "" if STS does not say. With --assume-role
// it is the caller who assumes the role, since all sessions of that role have one name.
func (in *invocation) caller(ctx context.Context) string {
	if known := in.aws.callerARN.Load(); known != nil {
		return *known
	}
	if _, err := in.awsConfig(ctx); err != nil {
		return ""
	}
	arn := awsapi.Caller(ctx, awsapi.New(in.aws.own))
	if arn != "" {
		in.aws.callerARN.Store(&arn)
	}
	return arn
}

// person gives who set off the job, where the CI system says.
func (e *Env) person() string { return cmp.Or(e.Getenv("GITHUB_ACTOR"), e.Getenv("BUILD_USER_ID")) }
