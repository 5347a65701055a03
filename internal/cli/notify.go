package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/notify"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// allowance is the time for something that a command can do without.
type allowance struct {
	usual time.Duration
	// abandoned counts from the second signal, after which a CI system soon kills us.
	abandoned time.Duration
}

var (
	toTell = allowance{9500 * time.Millisecond, 1800 * time.Millisecond}
	// toLookUp is the part of toTell that AWS gets.
	toLookUp = allowance{3 * time.Second, 600 * time.Millisecond}
)

// within gives a context that the first signal does not end.
func (in *invocation) within(allowed allowance) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(awsapi.Optional(context.Background()), allowed.usual)
	go func() {
		select {
		case <-in.env.Abandon:
			_ = awsapi.Sleep(ctx, allowed.abandoned)
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// checkNotify refuses a release whose messages could not be sent. That never hinders a way back, or a wait.
func (in *invocation) checkNotify() error {
	if verb := in.command.verb; len(in.config.NotifyProblems) > 0 && !in.config.DryRun && verb.Changes() && !verb.GoesBack() {
		return &config.Error{Problems: in.config.NotifyProblems}
	}
	return nil
}

// notify sends the one message of a release, in ten seconds at most. A failure is only a warning.
func (in *invocation) notify(result step.Result) {
	if in.config == nil || in.config.DryRun || result.News == plain.NoNews {
		return
	}
	for _, problem := range in.config.NotifyProblems {
		problem.Message = "this message will not be sent: " + problem.Message
		in.log.Warn(problem)
	}
	var destinations []notify.Destination
	for _, n := range in.config.Notify {
		if result.News.IsDue(cmp.Or(n.When, "always")) {
			destinations = append(destinations, destinationOf(n))
		}
	}
	if len(destinations) == 0 {
		return
	}
	ctx, cancel := in.within(toTell)
	defer cancel()
	for _, err := range (notify.Sender{Encode: in.log.JSON}).Send(ctx, in.message(result), destinations) {
		if err != nil {
			in.warn(err.Error())
		}
	}
}

func destinationOf(n config.Notification) notify.Destination {
	switch {
	case n.Slack != "":
		return notify.Slack(string(n.Slack))
	case n.Webhook != "":
		return notify.Webhook(string(n.Webhook))
	}
	url := cmp.Or(string(n.NewRelic.URL), notify.NewRelicURL(n.NewRelic.Region))
	return notify.NewRelic(url, string(n.NewRelic.Key), string(n.NewRelic.Entity))
}

func (in *invocation) message(result step.Result) notify.Message {
	ctx, cancel := in.within(toLookUp)
	defer cancel()
	caller := make(chan string, 1)
	go func() { caller <- in.caller(ctx) }()

	m := notify.Message{
		Result: cleaned(in.log.Secrets, result), Warnings: []string{}, Command: in.command.name, ExitCode: int(exitCodeOf(result.Outcome)), Environment: in.config.Environment,
		Account: string(in.config.Account), Region: in.aws.config.Region,
	}
	for _, warning := range report.AllWarnings(result) {
		m.Warnings = append(m.Warnings, in.log.Clean(warning))
	}
	for _, s := range result.Services {
		m.Account = cmp.Or(awsapi.Account(s.Requested), m.Account)
	}
	m.Images, m.Commit = contentOf(inspect.Each(result.Releases, func(r deploy.Release) *taskdef.Input {
		if r.Definition != nil {
			return r.Definition
		}
		return in.registered(ctx, r.Requested)
	}))
	commit, buildURL := in.build()
	if m.BuildURL = buildURL; result.Verb.BringsContent() { // another command's checkout is not what it put into service
		m.Commit = cmp.Or(m.Commit, commit)
	}
	m.Marker = notify.Marker{Images: m.Images, Commit: m.Commit, Time: in.log.First(deploy.EventStarted, deploy.EventAttached, deploy.EventReverting)}
	if result.Outcome == deploy.Reverted {
		m.Marker.Time = in.log.First(deploy.EventFailed, deploy.EventReverting)
		m.Marker.Images, m.Marker.Commit = contentOf(inspect.Each(result.Services, func(s deploy.Result) *taskdef.Input { return in.registered(ctx, s.Serving) }))
	}
	m.By, m.Note = <-caller, reasonOf(in)
	in.log.KeepNames(m)
	in.log.Keep(m.Marker.Images...)
	return m
}

// cleaned masks a result's reasons, before a message is cut to length and half a secret is left.
func cleaned(secrets *report.Secrets, result step.Result) step.Result {
	result.Reason, result.Services = secrets.Clean(result.Reason), slices.Clone(result.Services)
	for i, s := range result.Services {
		result.Services[i].Reason, result.Services[i].Summary = secrets.Clean(s.Reason), secrets.Clean(s.Summary)
	}
	return result
}

// contentOf gives the app images of those definitions that could be read, and their commit if they agree on one.
func contentOf(definitions []*taskdef.Input) (images []string, commit string) {
	var commits []string
	for _, def := range definitions {
		if def != nil {
			images, commits = append(images, revision.AppImage(def)), append(commits, tags.Get(def, tags.Commit))
		}
	}
	if commits = distinct(commits); len(commits) == 1 {
		commit = commits[0]
	}
	return append([]string{}, distinct(images)...), commit
}

// registered reads a revision's definition, and gives nil if it cannot.
func (in *invocation) registered(ctx context.Context, arn string) *taskdef.Input {
	inspector, err := in.inspector(ctx)
	if err != nil || arn == "" {
		return nil
	}
	found, err := inspector.Revision(ctx, arn)
	if err != nil {
		return nil
	}
	return found.Definition
}
