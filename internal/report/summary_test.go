package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
)

func summary(t *testing.T, result step.Result) string {
	path := filepath.Join(t.TempDir(), "summary")
	logged(t, Options{GitHub: &GitHub{SummaryFile: path}}, func(log *Log) {
		log.Add("hunter2")
		log.Summarize("deploy", result)
	})
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestForeignTextStaysCodeInTheSummary(t *testing.T) {
	const want = `### ecsdeploy deploy: reverted

| Service | Outcome | Previous | Requested | Serving | Deployment |
| --- | --- | --- | --- | --- | --- |
| 'shop/web' | 'reverted' | 'web:1' |  |  |  |

**Cause** 'web'

''''text
exited
'''
# released with ***
''''

| Phase | Step | Service | Status | Reason |
| --- | --- | --- | --- | --- |
| 'verify' | '' a ¦ '<img>\n# b '' |  | 'failed' |  |

`
	equal(t, strings.ReplaceAll(want, "'", "`"), summary(t, step.Result{
		SetResult: deploy.SetResult{
			Outcome:  deploy.Reverted,
			Services: []deploy.Result{{Cluster: "shop", Service: "web", Outcome: deploy.Reverted, Previous: "web:1", Reason: "exited\n```\n# released with hunter2"}},
		},
		Steps: []step.Record{{Phase: step.Verify, Name: "a | `<img>\n# b", Status: step.Failed}},
	}))
}

func TestTheSummaryStaysWithinGitHubsLimit(t *testing.T) {
	result := step.Result{SetResult: deploy.SetResult{Services: make([]deploy.Result, 30)}}
	for i := range result.Services {
		result.Services[i].Reason = strings.Repeat("x", 2*maxBlock)
	}
	if text := summary(t, result); len(text) > 1<<20 || !strings.HasSuffix(text, "```\n\n\nThe rest does not fit here.\n") {
		t.Errorf("it has %d bytes, and ends in %q", len(text), text[len(text)-50:])
	}
}

func TestEndingOfSeveralServices(t *testing.T) {
	equal(t, `HH:MM:SS api     needs-attention api:2 serves. Cause: it crashed
HH:MM:SS api     next           ecsdeploy rollback
HH:MM:SS worker  not-started    worker is untouched. Cause: api failed
HH:MM:SS         needs-attention api: it crashed (exit 4)
`, logged(t, Options{}, func(log *Log) {
		log.Follow("api", "worker")
		log.Plain(log.Ending(step.Result{SetResult: deploy.SetResult{Outcome: deploy.NeedsAttention, Reason: "api: it crashed", Services: []deploy.Result{
			{Service: "api", Outcome: deploy.NeedsAttention, Summary: "api:2 serves.", Reason: "it crashed\nlog", Command: "ecsdeploy rollback"},
			{Service: "worker", Outcome: deploy.NotStarted, Reason: "api failed"},
		}}}, 4, Style{}))
	}))
}
