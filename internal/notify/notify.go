// Package notify tells Slack, New Relic or any webhook how a release ended, and of holds. No error
// from it holds a URL or a key.
package notify

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

// Announcement is a Message or a HoldMessage.
type Announcement interface{ slackText() string }

// Origin says who ran which command, and where.
type Origin struct {
	Command     string `json:"command"`
	ExitCode    int    `json:"exitCode"`
	Environment string `json:"environment"`
	Account     string `json:"account"`
	Region      string `json:"region"`
	BuildURL    string `json:"buildUrl"`
	// By is the caller's ARN, Person is who set off the caller's job, and Note is its --reason.
	By     string `json:"by"`
	Person string `json:"person"`
	Note   string `json:"note"`
}

func (o Origin) who() string {
	if o.By == "" {
		return o.Person
	}
	return store.Who(o.By, o.Person)
}

// Message is a command's JSON result with the release's facts added. A webhook is sent it as it is.
type Message struct {
	step.Result
	Origin
	// Images holds the app images that the command was to put into service.
	Images []string `json:"images"`
	Commit string   `json:"commit"`
	// Warnings holds those of all services and scheduled tasks, each once.
	Warnings []string `json:"warnings"`
	Marker   Marker   `json:"-"`
}

// Marker is the change to draw on a chart. After a revert, that is the return of the previous release.
type Marker struct {
	Images []string
	Commit string
	// Time is when the change began, or zero if that is not known.
	Time time.Time
}

// Destination is one place to tell.
type Destination struct {
	// Name is what a warning calls it.
	Name string

	url    string
	header http.Header
	// body gives what to send as JSON, or nil if the message is of no concern here.
	body func(Announcement) any
	// refusal finds in a reply what may be shown of why it was refused.
	refusal func(reply []byte) string
}

// Webhook is sent the message itself. Its replies are never shown, since they often repeat the URL.
func Webhook(url string) Destination {
	return Destination{Name: "the webhook", url: url, body: func(m Announcement) any { return m }, refusal: func([]byte) string { return "" }}
}

// Sender posts messages.
type Sender struct {
	// Encode turns a value into JSON with every secret hidden.
	Encode func(any) ([]byte, error)
	// Transport defaults to one that honours the proxy variables.
	Transport http.RoundTripper
}

// Send posts to all destinations side by side, until ctx ends. It gives their errors in order, with
// nil for each that took the message or had no use for it.
func (s Sender) Send(ctx context.Context, message Announcement, destinations []Destination) []error {
	client := &http.Client{
		Transport:     cmp.Or[http.RoundTripper](s.Transport, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	errs := make([]error, len(destinations))
	var posts sync.WaitGroup
	for i, to := range destinations {
		body := to.body(message)
		if body == nil {
			continue
		}
		posts.Go(func() {
			data, err := s.Encode(body)
			if err == nil {
				err = to.post(ctx, client, data)
			}
			if err != nil {
				errs[i] = fmt.Errorf("the message to %s failed: %w", to.Name, err)
			}
		})
	}
	posts.Wait()
	return errs
}

// ending words the outcome as true of the command: a rollback that is "released" has gone back.
func (m Message) ending() string {
	done := map[string]string{"rollback": "rolled back", "abort": "aborted", "restart": "restarted"}[m.Command]
	if done != "" && m.Outcome == deploy.Released {
		return done
	}
	if len(m.Unhold) > 0 && m.Outcome == deploy.Unchanged {
		return "held, with nothing to undo"
	}
	return m.Command + " " + strings.ReplaceAll(string(m.Outcome), "-", " ")
}

// headline is the ending, which must not pass for a clean one if there were warnings.
func (m Message) headline() string {
	switch len(m.Warnings) {
	case 0:
		return m.ending()
	case 1:
		return m.ending() + ", with a warning"
	}
	return fmt.Sprintf("%s, with %d warnings", m.ending(), len(m.Warnings))
}

func (m Message) serviceNames() string {
	names := make([]string, len(m.Services))
	for i, service := range m.Services {
		names[i] = service.Service
	}
	return strings.Join(names, ", ")
}

// cause gives why the command failed, with the container's log and the likely fix if there are any.
func (m Message) cause() string {
	if m.Outcome.OK() {
		return ""
	}
	for _, service := range m.Services {
		if _, details, found := strings.Cut(service.Reason, "\n"); found && !strings.Contains(m.Reason, "\n") {
			return withShortDetails(m.Reason + "\n" + details)
		}
	}
	return withShortDetails(m.Reason)
}

// withShortDetails keeps one long line of a log from taking the room of the rest. The reason is masked already.
func withShortDetails(reason string) string {
	const longestDetail = 500
	lines := strings.Split(reason, "\n")
	for i := 1; i < len(lines); i++ {
		lines[i] = cut(lines[i], longestDetail)
	}
	return strings.Join(lines, "\n")
}

// cut shortens text to at most limit characters.
func cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
