package scenarios

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cli"
	"github.com/ecsdeploy/ecsdeploy/internal/notify/notifytest"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

func TestASuccessfulReleasesLogLinesStayInTheJobsLog(t *testing.T) {
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		const line, count = "the cache refused", "1 kind of error"
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config("notify: [{slack: '${env:SLACK}'}, {webhook: '${env:HOOK}'}]")
		summary := onGitHub(w)
		e := w.Deploy("2-noisy").Released("2-noisy").Says(line)
		for where, text := range map[string]any{"Slack": server.Slack(), "the webhook": server.Webhook(), "the summary": summary(), "the result": e.Stdout} {
			messageHolds(w, text, count)
			w.Expect(!strings.Contains(fmt.Sprint(text), line), "%s has the line: %v", where, text)
		}

		// The journal has no line of a log, even of a failure.
		w.Web.SetLoad(sim.Busy)
		w.Settle()
		w.Deploy("3-errors").RevertedTo("2-noisy").Because("discount")
		w.Run("history").Exits(0).Prints("5xx").NeverSays(line, "discount")
	})
}

// prefixedLogs puts a text in front of every event that is read from a log.
type prefixedLogs struct {
	client aws.HTTPClient
	prefix string
}

func (p prefixedLogs) Do(request *http.Request) (*http.Response, error) {
	response, err := p.client.Do(request)
	if err != nil || !strings.HasSuffix(request.Header.Get("X-Amz-Target"), "LogEvents") {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	longer := *response
	body = bytes.ReplaceAll(body, []byte(`"message":"`), []byte(`"message":"`+p.prefix))
	longer.Body, longer.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &longer, err
}

func TestNoPartOfASecretSurvivesInALongLineOfALog(t *testing.T) {
	const secret = "quartz walrus tundra marmot"
	withMessages(t, func(w *simtest.World, server *notifytest.Server) {
		w.AddWeb(sim.ServiceSpec{}, nil)
		w.Config("notify: [{slack: '${env:SLACK}'}]")
		w.AddToApp(`"environment": [{"name": "DB_PASSWORD", "value": "` + secret + `"}]`)
		longLines := func(env *cli.Env) {
			config := *env.AWS
			config.HTTPClient = prefixedLogs{config.HTTPClient, "ERROR " + strings.Repeat(secret+" ", 200)}
			env.AWS = &config
		}
		w.Run(w.DeployLine("2-crash"), longLines).RevertedTo("1").Because("ERROR *** ***").NeverSays("quartz")
		w.Settle()
		w.Run(w.DeployLine("3-noisy"), longLines).Released("3-noisy").Says("ERROR *** ***").NeverSays("quartz")
		messageHolds(w, server.Slack()[0], "ERROR *** ***", "…")
		w.Expect(!strings.Contains(fmt.Sprint(server.Slack()), "quartz"), "Slack got %v", server.Slack())
	})
}
