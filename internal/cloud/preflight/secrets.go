package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Secret is something that ECS fetches as it starts a container.
type Secret struct {
	ValueFrom string
	// Parameter is its name in SSM, with any :version or :label. It is empty for Secrets Manager.
	Parameter string
	// Managed is its ARN in Secrets Manager, without the key, stage or version. It is empty for SSM.
	Managed string
	// Account and Region are empty where ValueFrom is a name, and means the task's own.
	Account, Region string
}

// Secrets lists those of a definition, once each and in a fixed order.
func Secrets(def *taskdef.Input) []Secret {
	var sources []string
	for _, container := range def.ContainerDefinitions {
		secrets := container.Secrets
		if container.LogConfiguration != nil {
			secrets = slices.Concat(secrets, container.LogConfiguration.SecretOptions)
		}
		for _, secret := range secrets {
			sources = append(sources, aws.ToString(secret.ValueFrom))
		}
		if login := container.RepositoryCredentials; login != nil && arn.IsARN(aws.ToString(login.CredentialsParameter)) {
			sources = append(sources, *login.CredentialsParameter)
		}
	}
	slices.Sort(sources)
	var found []Secret
	for _, source := range slices.Compact(sources) {
		found = append(found, parseSecret(source))
	}
	return found
}

func parseSecret(valueFrom string) Secret {
	parts, err := arn.Parse(valueFrom)
	if err != nil {
		return Secret{ValueFrom: valueFrom, Parameter: valueFrom}
	}
	secret := Secret{ValueFrom: valueFrom, Account: parts.AccountID, Region: parts.Region}
	if name, ok := strings.CutPrefix(parts.Resource, "parameter/"); ok && parts.Service == "ssm" {
		secret.Parameter = "/" + strings.TrimLeft(name, "/")
	}
	if parts.Service == "secretsmanager" {
		secret.Managed, _, _, _ = managedParts(valueFrom)
	}
	return secret
}

// names gives what to ask SSM for. The ARN of a parameter at the top does not say whether its
// name begins with a slash.
func (s Secret) names() []string {
	if s.Parameter != s.ValueFrom && strings.Count(s.Parameter, "/") == 1 {
		return []string{s.Parameter, s.Parameter[1:]}
	}
	return []string{s.Parameter}
}

func (s Secret) finding(status Status, detail string) Finding {
	return Finding{Subject: s.subject(), Status: status, Detail: detail}
}

const secretSubject = "secret "

func (s Secret) name() string    { return cmp.Or(s.Parameter, s.Managed, s.ValueFrom) }
func (s Secret) subject() string { return secretSubject + s.name() }

const otherAccount = "is in another account, where it cannot be checked; ECS reads parameters only from the task's own"

func (c *Checker) secretProbes(def *taskdef.Input) []probe {
	role, _ := arn.Parse(aws.ToString(def.ExecutionRoleArn)) // a bare name has no account
	var probes []probe
	byRegion := map[string][]Secret{}
	for _, secret := range Secrets(def) {
		switch fault := taskdef.SecretARNFault(secret.ValueFrom); {
		case fault != "":
			probes = append(probes, known(badInput(secretSubject+secret.ValueFrom, fault)))
		case secret.Managed != "": // managedProbes has it
		case secret.Parameter == "" || strings.HasPrefix(secret.Parameter, "/aws/reference/"):
			probes = append(probes, known(secret.finding(Unknown, "is neither an SSM parameter nor the ARN of a Secrets Manager secret, so it is not checked")))
		case secret.Account != "" && role.AccountID != "" && secret.Account != role.AccountID:
			probes = append(probes, known(secret.finding(Unknown, otherAccount)))
		default:
			region := cmp.Or(secret.Region, c.clients.Region)
			byRegion[region] = append(byRegion[region], secret)
		}
	}
	for _, region := range slices.Sorted(maps.Keys(byRegion)) {
		for _, batch := range batches(byRegion[region]) {
			probes = append(probes, func(ctx context.Context) []Finding {
				return once(c, func() []Finding { return checkParameters(ctx, c.clients, region, batch) }, "parameters", batch)
			})
		}
	}
	return probes
}

// batches groups secrets so that none needs more than the ten names that GetParameters takes.
func batches(secrets []Secret) (all [][]Secret) {
	room := 0
	for _, secret := range secrets {
		if room < len(secret.names()) {
			all, room = append(all, nil), 10
		}
		room -= len(secret.names())
		all[len(all)-1] = append(all[len(all)-1], secret)
	}
	return all
}

// checkParameters never asks for decryption, and reads no value.
func checkParameters(ctx context.Context, clients *awsapi.Clients, region string, secrets []Secret) []Finding {
	var names []string
	for _, secret := range secrets {
		names = append(names, secret.names()...)
	}
	slices.Sort(names)
	out, err := clients.SSM().GetParameters(ctx, &ssm.GetParametersInput{Names: slices.Compact(names)}, func(o *ssm.Options) { o.Region = region })

	findings := make([]Finding, len(secrets))
	for i, secret := range secrets {
		switch {
		case err != nil:
			findings[i] = Unreadable(secret.subject(), err)
		case isElsewhere(secret, out):
			findings[i] = secret.finding(Unknown, otherAccount)
		case slices.ContainsFunc(secret.names(), func(name string) bool { return !slices.Contains(out.InvalidParameters, name) }):
			findings[i] = secret.finding(OK, "is in SSM")
			findings[i].modified = lastModified(secret, out)
		default:
			findings[i] = secret.finding(Failed, "is not in SSM in "+region)
		}
	}
	return findings
}

func lastModified(secret Secret, out *ssm.GetParametersOutput) time.Time {
	for _, parameter := range out.Parameters {
		if slices.Contains(secret.names(), aws.ToString(parameter.Name)+aws.ToString(parameter.Selector)) {
			return aws.ToTime(parameter.LastModifiedDate)
		}
	}
	return time.Time{}
}

// isElsewhere reports whether the answer came from another account than the secret names.
func isElsewhere(secret Secret, out *ssm.GetParametersOutput) bool {
	for _, parameter := range out.Parameters {
		if found, err := arn.Parse(aws.ToString(parameter.ARN)); err == nil && found.AccountID != "" {
			return secret.Account != "" && secret.Account != found.AccountID
		}
	}
	return false
}
