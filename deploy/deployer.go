// Package deploy releases task definitions to Amazon ECS services, and puts the previous ones back if
// the release fails. It reads from each service whether that is a rolling, CodeDeploy or ECS blue/green
// deployment. A release may have one service, many, or only scheduled tasks.
//
// Planning only reads. Applying ends in an Outcome that is true of what serves. Cancelling its context
// reverts the rollout, and the call returns when that has ended.
package deploy

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

// Options configures a Deployer. The zero value is silent.
type Options struct {
	// OnEvent hears of progress, from several goroutines. It must not block. An event of the whole release
	// has no Service.
	OnEvent func(Event)
	// Abandon, once closed, ends the wait for a revert with NeedsAttention. The call that starts
	// the revert is sent all the same.
	Abandon <-chan struct{}
	// Images adds what serves, with its digests, to each service's result. That takes two calls a service.
	Images bool

	// Caller, if set, gives the ARN to record in holds and the journal, in place of the config's own identity.
	Caller func(context.Context) string
	// Person is recorded beside it.
	Person string
	// Mask hides secrets in a reason before that is stored.
	Mask func(string) string
	// CommandFlags ends every command that a result advises, as in "--profile prod". A shell must be able to read it.
	CommandFlags string
}

// Deployer is safe for concurrent use. Releases that share one share its reads and AWS's rate limits.
type Deployer struct {
	config  aws.Config
	options Options
	env     service.Env
}

// New makes no call to AWS. It replaces the config's retries with its own, which never repeat a
// write blindly.
func New(config aws.Config, options Options) *Deployer {
	config = awsapi.Share(config)
	clients := awsapi.New(config)
	if options.OnEvent == nil {
		options.OnEvent = func(Event) {}
	}
	if options.Mask == nil {
		options.Mask = func(text string) string { return text }
	}
	shared := session.New(clients)
	shared.CommandFlags = options.CommandFlags
	return &Deployer{config: config, options: options, env: service.Env{
		Session: shared, OnEvent: options.OnEvent, Abandon: options.Abandon,
		CloudWatch: monitoring.NewCloudWatch(clients), Releases: &watch.Releases{},
	}}
}

// Config gives the AWS config. Rendering with it draws on this Deployer's rate limits.
func (d *Deployer) Config() aws.Config { return d.config }

// Serving gives the ARN of the last revision that served, which is not the unproven one in flight.
func (d *Deployer) Serving(ctx context.Context, target Target) (string, error) {
	return service.Serving(ctx, d.newEnv(), target)
}

func (d *Deployer) newEnv() service.Env {
	env := d.env
	env.Session = env.Renewed()
	return env
}
