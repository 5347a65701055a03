package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/notify/notifytest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

func reverted(reason string) Message {
	return Message{
		Images: []string{"shop/web:42"}, Commit: "abc1234",
		Origin: Origin{
			Command: "deploy", Environment: "prod", BuildURL: "https://ci.example/job/7?a=1&b=2", By: "arn:aws:sts::123456789012:assumed-role/deployer/pipeline",
		},
		Result: step.Result{SetResult: deploy.SetResult{Outcome: deploy.Reverted, Reason: reason, Services: []deploy.Result{
			{Cluster: "shop", Service: "web", Outcome: deploy.Reverted, Reason: reason, Summary: "web:1 serves again"},
		}}},
	}
}

func send(ctx context.Context, m Message, to ...Destination) error {
	return errors.Join(Sender{Encode: json.Marshal}.Send(ctx, m, to)...)
}

func TestEachDestinationTakesAHostileAndHugeMessage(t *testing.T) {
	server := notifytest.New(t)
	m := reverted("exited\n```<!channel> <@U123> @here ```\n" + strings.Repeat("<é&", 3000))
	m.Environment, m.Note, m.Commit = "<!here>`", strings.Repeat("<!everyone>\n", 500), `"} mutation {`
	m.Warnings = []string{m.Note}
	for range 200 {
		m.Services, m.Images = append(m.Services, m.Services[0]), append(m.Images, strings.Repeat("i", 100))
	}
	err := send(t.Context(), m, Slack(server.SlackURL()), Webhook(server.WebhookURL()), NewRelic(server.NewRelicURL(), notifytest.Key, notifytest.Entity))
	if err != nil || len(server.Slack()) != 1 || len(server.Webhook()) != 1 || len(server.NewRelic()) != 1 {
		t.Fatalf("%v, with %d, %d and %d taken", err, len(server.Slack()), len(server.Webhook()), len(server.NewRelic()))
	}
	if text := server.Slack()[0]; notifytest.Pings(text) || !strings.Contains(text, "&lt;!channel&gt;") {
		t.Errorf("Slack got\n%s", text)
	}
}

func TestARefusalIsExplainedWithoutTheURLOrKey(t *testing.T) {
	server := notifytest.New(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	for want, to := range map[string]Destination{
		"HTTP 404: channel_not_found":     Slack(server.SlackURL() + "hunter2"),
		"HTTP 404":                        Webhook(server.URL + "/hunter2"),
		"HTTP 302":                        Webhook(server.URL + "/moved/hunter2"),
		"HTTP 401: Invalid API key ***":   NewRelic(server.NewRelicURL(), "hunter2", notifytest.Entity),
		"HTTP 200: No entity matches":     NewRelic(server.NewRelicURL(), notifytest.Key, "other"),
		"the reply is not NerdGraph's":    NewRelic(server.URL+"/page", notifytest.Key, notifytest.Entity),
		"its certificate is not trusted":  Webhook(untrusted.URL + "/hunter2"),
		"connection refused":              Webhook(closed.URL + "/hunter2"),
		"the request got no HTTP reply":   Webhook(server.URL + "/reset/hunter2"),
		"webhook failed: its URL is not ": Webhook("http://127.0.0.1:hunter2"),
	} {
		err := send(t.Context(), reverted("crash"), to)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if taken := len(server.Webhook()); taken != 0 {
		t.Errorf("a redirect was followed: %d", taken)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestOnlyWhatWasNotTakenIsSentAgain(t *testing.T) {
	const hangs = 0
	for name, c := range map[string]struct {
		statuses   []int
		retryAfter string
		takes      time.Duration
		sent       bool
	}{
		"busy, then taken":        {[]int{503, 429, 204}, "2", 4 * time.Second, true},
		"down":                    {[]int{500, 500, 500}, "", 750 * time.Millisecond, false},
		"busy for longer than us": {[]int{429}, "30", 0, false},
		"refused":                 {[]int{400}, "", 0, false},
		"silent":                  {[]int{hangs}, "", 10 * time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			var ids []string
			sender := Sender{Encode: json.Marshal, Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				status := c.statuses[len(ids)]
				if ids = append(ids, r.Header.Get("Webhook-Id")); status == hangs {
					<-r.Context().Done()
					return nil, r.Context().Err()
				}
				return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {c.retryAfter}}, Body: io.NopCloser(strings.NewReader(""))}, nil
			})}
			began := time.Now()
			err := cmp.Or(sender.Send(ctx, reverted("crash"), []Destination{Webhook("http://127.0.0.1/")})...)
			if (err == nil) != c.sent || time.Since(began) != c.takes || len(ids) != len(c.statuses) || ids[0] != ids[len(ids)-1] {
				t.Errorf("%s: %v after %s, with the ids %v", name, err, time.Since(began), ids)
			}
		})
	}
}

func TestNewRelicsRegions(t *testing.T) {
	for region, want := range map[string]string{"": "api.newrelic.com", "us": "api.newrelic.com", "eu": "api.eu.newrelic.com", "jp": "api.jp.newrelic.com"} {
		if got := NewRelicURL(region); got != "https://"+want+"/graphql" {
			t.Errorf("%q gives %s", region, got)
		}
	}
}
