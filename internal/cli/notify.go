package cli

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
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

// within gives a context that only the second signal ends.
func (allowed allowance) within(abandon <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(awsapi.Optional(context.Background()), allowed.usual)
	go func() {
		select {
		case <-abandon:
			_ = awsapi.Sleep(ctx, allowed.abandoned)
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

const slackVariable = "ECSDEPLOY_SLACK_URL"

func (e *Env) slackURL() string { return strings.TrimSpace(e.Getenv(slackVariable)) }

// addSlackURL adds the destination that needs no config. An empty one is a secret that a pipeline has not set.
func addSlackURL(c *config.Config, address string) {
	if address == "" || slices.ContainsFunc(c.Notify, func(n config.Notification) bool { return string(n.Slack) == address }) {
		return
	}
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		c.NotifyProblems.Add(document.Position{}, "%s wants a URL that begins with https:// or http://", slackVariable)
		return
	}
	c.Notify = append(c.Notify, config.Notification{Slack: config.URL(address)})
}

// sendsMessages is true of the commands that release, and of those that hold.
func (c *command) sendsMessages() bool {
	return c.verb != "" || c.name == holdName || c.name == unholdName
}

// checkNotify refuses a release whose messages could not be sent. That never hinders a way back, a wait or a hold.
func checkNotify(c *config.Config, verb deploy.Verb) error {
	if len(c.NotifyProblems) > 0 && !c.DryRun && verb != "" && verb.Changes() && !verb.GoesBack() {
		return &config.Error{Problems: c.NotifyProblems}
	}
	return nil
}

// messenger sends a command's one message.
type messenger struct{ *invocation }

// tellOf sends a release's message. A hold is news even where the way back had nothing to undo.
func (sender messenger) tellOf(result step.Result) {
	if sender.config != nil && !sender.config.DryRun && (result.News != plain.NoNews || len(result.Unhold) > 0) {
		sender.send(result.News, func() notify.Announcement { return sender.message(result) })
	}
}

// send takes ten seconds at most, and a failure is only a warning. What is neither a success nor a failure goes
// only to the destinations that want everything.
func (sender messenger) send(news plain.News, compose func() notify.Announcement) {
	for _, problem := range sender.config.NotifyProblems {
		problem.Message = "this message will not be sent: " + problem.Message
		sender.log.Warn(problem)
	}
	var destinations []notify.Destination
	for _, n := range sender.config.Notify {
		if n.When == "" || n.When == "always" || news.IsDue(n.When) {
			destinations = append(destinations, destinationOf(n))
		}
	}
	if len(destinations) == 0 {
		return
	}
	ctx, cancel := toTell.within(sender.env.Abandon)
	defer cancel()
	for _, err := range (notify.Sender{Encode: sender.log.JSON}).Send(ctx, compose(), destinations) {
		if err != nil {
			sender.warn(err.Error())
		}
	}
}

// origin leaves By to the caller, since STS may be slow to say.
func (sender messenger) origin(code exitCode) notify.Origin {
	_, buildURL := sender.build()
	return notify.Origin{
		Command: sender.command.name, ExitCode: int(code), Environment: sender.config.Environment, Account: string(sender.config.Account),
		Region: sender.aws.config.Region, BuildURL: buildURL, Person: sender.env.person(), Note: reasonOf(sender.invocation),
	}
}

func destinationOf(n config.Notification) notify.Destination {
	switch {
	case n.Slack != "":
		return notify.Slack(string(n.Slack))
	case n.Webhook != "":
		return notify.Webhook(string(n.Webhook))
	}
	address := cmp.Or(string(n.NewRelic.URL), notify.NewRelicURL(n.NewRelic.Region))
	return notify.NewRelic(address, string(n.NewRelic.Key), string(n.NewRelic.Entity))
}

func (sender messenger) message(result step.Result) notify.Message {
	ctx, cancel := toLookUp.within(sender.env.Abandon)
	defer cancel()
	caller := make(chan string, 1)
	go func() { caller <- sender.caller(ctx) }()

	m := notify.Message{Result: cleaned(sender.log.Secrets, result), Origin: sender.origin(exitCodeOf(result.Outcome)), Warnings: []string{}}
	for _, warning := range report.AllWarnings(result) {
		m.Warnings = append(m.Warnings, sender.log.Clean(warning))
	}
	for _, s := range result.Services {
		m.Account = cmp.Or(awsapi.Account(s.Requested), m.Account)
	}
	m.Images, m.Commit = contentOf(inspect.Each(result.Releases, func(r deploy.Release) *taskdef.Input {
		if r.Definition != nil {
			return r.Definition
		}
		return sender.registered(ctx, r.Requested)
	}))
	if commit, _ := sender.build(); result.Verb.BringsContent() { // another command's checkout is not what it put into service
		m.Commit = cmp.Or(m.Commit, commit)
	}
	m.Marker = notify.Marker{Images: m.Images, Commit: m.Commit, Time: sender.log.First(deploy.EventStarted, deploy.EventAttached, deploy.EventReverting)}
	if result.Outcome == deploy.Reverted {
		m.Marker.Time = sender.log.First(deploy.EventFailed, deploy.EventReverting)
		m.Marker.Images, m.Marker.Commit = contentOf(inspect.Each(result.Services, func(s deploy.Result) *taskdef.Input { return sender.registered(ctx, s.Serving) }))
	}
	m.By = <-caller
	sender.log.KeepNames(m)
	sender.log.Keep(m.Marker.Images...)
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
func (sender messenger) registered(ctx context.Context, arn string) *taskdef.Input {
	inspector, err := sender.inspector(ctx)
	if err != nil || arn == "" {
		return nil
	}
	found, err := inspector.Revision(ctx, arn)
	if err != nil {
		return nil
	}
	return found.Definition
}
