package monitoring_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/errorrate"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/step"
	"github.com/ecsdeploy/ecsdeploy/internal/watch/monitoring"
)

type said struct{ strings.Builder }

func (s *said) Note(text string)                     { s.WriteString(text) }
func (s *said) Warn(text string)                     { s.WriteString(text) }
func (*said) Minute(time.Time, errorrate.Comparison) {}
func (*said) ErrorRate(string)                       {}

func plan(w *simtest.World, request monitoring.Request) monitoring.Plan {
	clients := awsapi.New(w.Cloud.Config())
	service, err := awsapi.NewServices(clients).Read(w.Context(), "shop", "web", 0)
	w.Must(err)
	request.Service = service
	plan, err := monitoring.NewCloudWatch(clients).Plan(w.Context(), request)
	w.Must(err)
	return plan.WithUnasked(w.Context())
}

func TestBeforeTheRollout(t *testing.T) {
	// retry asks about an alarm that began to ring in an earlier try, and gives how long the answer took.
	retry := func(w *simtest.World, warnOnly ...string) (time.Duration, error) {
		try := rollout.Period{From: time.Now().Add(-time.Minute), To: time.Now()}
		w.Cloud.SetAlarm("slow", true)
		err := plan(w, monitoring.Request{Alarms: []string{"slow"}, WarnOnly: warnOnly}).AwaitQuiet(w.Context(), &said{}, []rollout.Period{try})
		return time.Since(try.To), err
	}
	protections := func(w *simtest.World, request monitoring.Request, unchecked bool) string {
		var lines []string
		for _, p := range plan(w, request).Protections(unchecked) {
			lines = append(lines, fmt.Sprint(p.Protects, " ", p))
		}
		return strings.Join(lines, "\n")
	}
	simtest.Play(t, simtest.On(simtest.Rolling), []simtest.Scenario{
		{Name: "an alarm that this content set off is waited for", Then: func(w *simtest.World) {
			w.Cloud.After(3*time.Minute, func() { w.Cloud.SetAlarm("slow", false) })
			took, err := retry(w)
			w.Expect(err == nil && took.Round(time.Minute) == 3*time.Minute, "after %s: %v", took, err)
		}},
		{Name: "and refuses the release if it does not clear", Then: func(w *simtest.World) {
			took, err := retry(w)
			w.Expect(err != nil && !errors.Is(err, invalid.Err) && took.Round(time.Minute) == 10*time.Minute, "after %s: %v", took, err)
		}},
		{Name: "unless alarms only warn", Then: func(w *simtest.World) {
			took, err := retry(w, "alarms")
			w.Expect(err == nil && took < time.Second, "after %s: %v", took, err)
		}},
		{Name: "a monitor refuses it only if it cannot be run", Then: func(w *simtest.World) {
			for code, refused := range map[int]bool{0: false, 1: false, 126: true, 127: true} {
				runner := step.Runner{OnEvent: func(deploy.Event) {}, Shell: func(context.Context, step.Command, io.Writer) (int, error) { return code, nil }}
				monitor := monitoring.Monitor{Name: "probe", Run: func(ctx context.Context, _ string, _ float64) error {
					return runner.RunMonitor(ctx, step.Monitor{}, step.Facts{})
				}}
				log := &said{}
				err := plan(w, monitoring.Request{}).Try(w.Context(), log, []monitoring.Monitor{monitor}, "")
				w.Expect(errors.Is(err, invalid.Err) == refused && (err != nil) == refused && (log.Len() > 0) == (code == 1), "exit code %d gives %v and %q", code, err, log)
			}
		}},
		{Name: "the plan says what protects the service", Then: func(w *simtest.World) {
			w.Holds(protections(w, monitoring.Request{}, true), "true tasks: they must stay up for 2m", "false errors: not judged: too little traffic")
			w.Web.SetLoad(sim.Busy)
			time.Sleep(time.Hour)
			w.Holds(protections(w, monitoring.Request{WarnOnly: []string{"latency"}}, false), "true errors: compared", "about 6 minutes", "false latency: only warns")
			w.Holds(protections(w, monitoring.Request{Hurried: true, ErrorRate: true}, false), "true errors", "8 settled minutes", "false latency: not waited for")
			_, err := monitoring.NewCloudWatch(nil).Plan(w.Context(), monitoring.Request{WarnOnly: []string{"tasks"}})
			w.Expect(errors.Is(err, invalid.Err), "--warn-only tasks gives %v", err)
		}},
	})
}
