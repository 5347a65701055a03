package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// sessionLength is the longest that every role allows.
const sessionLength = time.Hour

// awsLoader keeps the one aws.Config of a run, so that all its calls share their rate limits.
type awsLoader struct {
	once   sync.Once
	config aws.Config
	err    error
	// own is config without --assume-role, and callerARN is whose credentials that has.
	own       aws.Config
	callerARN atomic.Pointer[string]
	accesses  sync.Map
}

// access is one way to reach AWS: own without the settings' role, and config in it.
type access struct {
	own, config aws.Config
	err         error
}

// access gives the same credentials and clients to all that ask with the same settings.
func (in *invocation) access(ctx context.Context, settings config.Settings) access {
	load, _ := in.aws.accesses.LoadOrStore([...]string{settings.Region, settings.Profile, settings.AssumeRole}, sync.OnceValue(func() (s access) {
		if s.own, s.err = in.loadAWS(ctx, settings); s.err == nil {
			s.config = inRole(s.own, settings.AssumeRole)
		}
		return s
	}))
	return load.(func() access)()
}

// awsConfig loads the AWS settings on first use. It asks for no credentials yet.
func (in *invocation) awsConfig(ctx context.Context) (aws.Config, error) {
	in.aws.once.Do(func() {
		s := in.access(ctx, awsSettings(in))
		in.aws.own, in.aws.config, in.aws.err = s.own, s.config, s.err
	})
	return in.aws.config, in.aws.err
}

func awsSettings(in *invocation) config.Settings {
	if in.config != nil {
		return in.config.Settings
	}
	return config.Settings{
		Region: in.text(regionFlag), Profile: in.text(profileFlag), AssumeRole: in.text(assumeRoleFlag), Debug: in.on(debugFlag),
	}
}

// loadAWS applies all of the settings but the role.
func (in *invocation) loadAWS(ctx context.Context, settings config.Settings) (aws.Config, error) {
	if role := settings.AssumeRole; role != "" && (!strings.HasPrefix(role, "arn:") || !strings.Contains(role, ":role/")) {
		return aws.Config{}, invalid.Errorf("--assume-role wants an ARN such as arn:aws:iam::123456789012:role/deploy, not %q", role)
	}
	cfg, err := baseAWS(ctx, in, settings)
	if err != nil {
		return cfg, err
	}
	if cfg.Region = cmp.Or(settings.Region, cfg.Region); cfg.Region == "" {
		return cfg, invalid.Errorf("no AWS region is set: pass --region, set AWS_REGION, or put region: in %s or in the AWS profile", config.DefaultFile)
	}
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), callLog{in.log}.count, maskDefinitions(in.log.Secrets))
	if settings.Debug {
		cfg.APIOptions = append(cfg.APIOptions, callLog{in.log}.debug)
	}
	return cfg, nil
}

// inRole gives a config whose calls share their rate limits, and are made in the role if there is one.
func inRole(cfg aws.Config, arn string) aws.Config {
	if arn != "" {
		role := stscreds.NewAssumeRoleProvider(awsapi.New(cfg).STS(), arn, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = "ecsdeploy", sessionLength
		})
		cfg.Credentials = aws.NewCredentialsCache(role)
	}
	return awsapi.Share(cfg)
}

func baseAWS(ctx context.Context, in *invocation, settings config.Settings) (aws.Config, error) {
	if in.env.AWS != nil {
		return *in.env.AWS, nil
	}
	cfg, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(settings.Region),
		awsconfig.WithSharedConfigProfile(settings.Profile),
		awsconfig.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.Client = withEndpoint(o.Client, in.env.Getenv)
			// The default of 15 minutes would ask for another code in the middle of a rollout.
			o.Duration = cmp.Or(o.Duration, sessionLength)
			o.TokenProvider = func() (string, error) { return askForMFA(ctx, in, aws.ToString(o.SerialNumber)) }
		}),
		awsconfig.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.Client = withEndpoint(o.Client, in.env.Getenv)
		}),
	)
	if missing, ok := errors.AsType[awsconfig.SharedConfigProfileNotExistError](err); ok {
		return cfg, invalid.Errorf("there is no AWS profile %q; `aws configure list-profiles` lists them", missing.Profile)
	}
	if err != nil {
		return cfg, fmt.Errorf("reading the AWS config: %w", err)
	}
	cfg.Credentials = explained{cfg.Credentials, cmp.Or(settings.Profile, in.env.Getenv("AWS_PROFILE"))}
	return cfg, nil
}

// withEndpoint makes the STS client of a profile's role honour AWS_ENDPOINT_URL, which the SDK reads
// only after it has made that client.
func withEndpoint[Client any](client Client, getenv func(string) string) Client {
	made, ok := any(client).(*sts.Client)
	url := getenv("AWS_ENDPOINT_URL")
	if !ok || url == "" || made.Options().BaseEndpoint != nil || strings.EqualFold(getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		return client
	}
	return any(sts.New(made.Options(), func(o *sts.Options) { o.BaseEndpoint = &url })).(Client)
}

func askForMFA(ctx context.Context, in *invocation, device string) (string, error) {
	code, err := ask(ctx, in, "MFA code for "+device+": ")
	if err != nil {
		return "", fmt.Errorf("the profile needs an MFA code, which cannot be asked for: %w", err)
	}
	return code, nil
}
