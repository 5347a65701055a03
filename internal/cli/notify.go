package cli

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/notify"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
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

// abandoned reports whether the second signal has come.
func (in *invocation) abandoned() bool {
	select {
	case <-in.env.Abandon:
		return true
	default:
		return false
	}
}

// goesBack reports whether the command undoes a release, which nothing optional may then hinder.
func (in *invocation) goesBack() bool {
	return in.command.name == "rollback" || in.command.name == "abort"
}

// changesServices is true of every command whose result is a release's, but wait.
func (in *invocation) changesServices() bool { return in.command.releases && in.command.name != "wait" }

// checkNotify refuses a release whose messages could not be sent.
func (in *invocation) checkNotify() error {
	problems := in.config.NotifyProblems
	if len(problems) == 0 || in.config.DryRun {
		return nil
	}
	if !in.goesBack() {
		return &config.Error{Problems: problems}
	}
	for _, problem := range problems {
		problem.Message = "this message will not be sent: " + problem.Message
		in.log.Warn(problem)
	}
	return nil
}

// announce tells of a result beyond this run, in ten seconds at most.
func (in *invocation) announce(result fleet.Result) {
	if in.config == nil || in.config.DryRun || !in.changesServices() {
		return
	}
	ctx, cancel := in.within(toTell)
	defer cancel()
	var journal sync.WaitGroup
	journal.Go(func() { in.journal(result) })
	in.notify(ctx, result)
	journal.Wait()
}

// notify sends the one message of a release. A failure is only a warning.
func (in *invocation) notify(ctx context.Context, result fleet.Result) {
	destinations := in.destinations(result.Outcome)
	if len(destinations) == 0 {
		return
	}
	for _, err := range (notify.Sender{Encode: in.log.JSON}).Send(ctx, in.message(result), destinations) {
		if err != nil {
			in.warn(err.Error())
		}
	}
}

// destinations follows the rules of the after steps, but that its default is always.
func (in *invocation) destinations(outcome deploy.Outcome) (all []notify.Destination) {
	switch {
	case outcome == deploy.Invalid:
		return nil
	case outcome == deploy.Unchanged && in.command.name != "deploy": // an earlier command did the work, and told of it
		return nil
	case outcome == deploy.Started && in.config.Pause && !in.goesBack(): // promote or abort will tell
		return nil
	}
	failed := !outcome.OK() || in.command.name == "abort"
	due := map[string]bool{"": true, "always": true, "failure": failed, "success": !failed && outcome != deploy.Started}
	for _, n := range in.config.Notify {
		if due[n.When] {
			all = append(all, destinationOf(n))
		}
	}
	return all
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

func (in *invocation) message(result fleet.Result) notify.Message {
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
	m.Images, m.Commit = contentOf(inspect.Each(result.Services, func(s fleet.Service) *taskdef.Input { return in.definitionOf(ctx, result, s.Result) }))
	commit, buildURL := in.build()
	if m.BuildURL = buildURL; in.command.name == "deploy" { // another command's checkout is not what it put into service
		m.Commit = cmp.Or(m.Commit, commit)
	}
	m.Marker = notify.Marker{Images: m.Images, Commit: m.Commit, Time: in.log.First(deploy.EventStarted, deploy.EventAttached, deploy.EventReverting)}
	if result.Outcome == deploy.Reverted {
		m.Marker.Time = in.log.First(deploy.EventFailed, deploy.EventReverting)
		m.Marker.Images, m.Marker.Commit = contentOf(inspect.Each(result.Services, func(s fleet.Service) *taskdef.Input { return in.registered(ctx, s.Serving) }))
	}
	m.By, m.Note = <-caller, in.reason()
	in.log.KeepNames(m)
	in.log.Keep(m.Marker.Images...)
	return m
}

// cleaned masks a result's reasons, before a message is cut to length and half a secret is left.
func cleaned(secrets *report.Secrets, result fleet.Result) fleet.Result {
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

// definitionOf gives what a command was to put into a service, or nil if that cannot be had.
func (in *invocation) definitionOf(ctx context.Context, result fleet.Result, service deploy.Result) *taskdef.Input {
	for _, plan := range result.Plans {
		if plan != nil && plan.Service == service.Service && plan.Definition != nil {
			return plan.Definition
		}
	}
	return in.registered(ctx, service.Requested)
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
