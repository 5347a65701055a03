package awsapi

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// CallerName shortens a caller's ARN for a person: a user to its name, and an assumed role to
// ROLE/SESSION. A role of IAM Identity Center is left out, since its session is the person's name.
func CallerName(callerARN string) string {
	parsed, err := arn.Parse(callerARN)
	if err != nil {
		return callerARN
	}
	session, assumed := strings.CutPrefix(parsed.Resource, "assumed-role/")
	if assumed && !strings.HasPrefix(session, "AWSReservedSSO_") {
		return session
	}
	return ShortName(parsed.Resource)
}

// Caller gives the ARN of whose credentials the clients have, or "" if STS does not say.
func Caller(ctx context.Context, clients *Clients) string {
	identity, err := clients.STS().GetCallerIdentity(Optional(ctx), nil)
	if err != nil {
		return ""
	}
	return aws.ToString(identity.Arn)
}
