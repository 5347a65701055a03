package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// managedParts splits ARN:json-key:version-stage:version-id, of which the last three are optional.
func managedParts(valueFrom string) (id, key, stage, version string) {
	const inARN = 7
	parts := strings.Split(valueFrom, ":")
	rest := append(slices.Clone(parts[min(inARN, len(parts)):]), "", "", "")
	return strings.Join(parts[:min(inARN, len(parts))], ":"), rest[0], rest[1], rest[2]
}

// managedProbes describes each Secrets Manager secret once, however many of its keys are used.
func (c *Checker) managedProbes(def *taskdef.Input) (probes []probe) {
	role, _ := arn.Parse(aws.ToString(def.ExecutionRoleArn)) // a bare name has no account
	uses := map[string][]Secret{}
	for _, secret := range Secrets(def) {
		if secret.Managed == "" || taskdef.SecretARNFault(secret.ValueFrom) != "" {
			continue
		}
		if uses[secret.Managed] == nil {
			probes = append(probes, func(ctx context.Context) []Finding {
				own := uses[secret.Managed]
				return []Finding{once(c, func() Finding { return checkManaged(ctx, c.clients, own, role.AccountID) }, "secret", own, role.AccountID)}
			})
		}
		uses[secret.Managed] = append(uses[secret.Managed], secret)
	}
	return probes
}

// checkManaged asks only for the secret's metadata.
func checkManaged(ctx context.Context, clients *awsapi.Clients, uses []Secret, account string) Finding {
	secret := uses[0]
	out, err := clients.Secrets().DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &secret.Managed},
		func(o *secretsmanager.Options) { o.Region = secret.Region })
	missing := awsapi.Code(err) == "ResourceNotFoundException"
	switch {
	case missing && account != "" && secret.Account != account:
		return secret.finding(Unknown, "is in another account, which does not show it")
	case missing:
		return secret.finding(Failed, "is not in Secrets Manager in "+secret.Region)
	case err != nil:
		return Unreadable(secret.subject(), err)
	case out.DeletedDate != nil:
		return secret.finding(Failed, "is scheduled for deletion, so no task can read it; restore it in Secrets Manager")
	}
	finding := secret.finding(OK, "is in Secrets Manager")
	if full := aws.ToString(out.ARN); full != secret.Managed {
		finding = secret.finding(Unknown, "is a partial ARN, which the execution role's policy may not match; write "+full)
	}
	var keys phrases
	for _, use := range uses {
		_, key, stage, version := managedParts(use.ValueFrom)
		keys.add(key != "", key)
		if stage != "" && !hasStage(out.VersionIdsToStages, stage) {
			return secret.finding(Failed, "has no version with the stage "+stage)
		}
		if version == "" { // the value of a version never changes
			finding.modified = aws.ToTime(out.LastChangedDate)
		}
	}
	if len(keys) > 0 && finding.Status == OK {
		finding.Status, finding.Detail = Unknown, "is in Secrets Manager, but only its value, which is never read, shows whether it has the key "+strings.Join(keys, ", ")
	}
	return finding
}

func hasStage(versions map[string][]string, stage string) bool {
	for _, stages := range versions {
		if slices.Contains(stages, stage) {
			return true
		}
	}
	return false
}
