package watch_test

import (
	"context"
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
	"github.com/ecsdeploy/ecsdeploy/internal/watch"
)

// complaints is a source that neither the watcher nor the verdict knows of.
type complaints struct{}

func (complaints) Name() string                { return "the complaints" }
func (complaints) Due(look evidence.Look) bool { return !look.FirstTraffic.IsZero() }
func (complaints) Read(context.Context, evidence.Look) (verdict.Reading, error) {
	return verdict.Reading{Status: verdict.Failing, Causes: []verdict.Cause{{Kind: verdict.Check, Text: "users complain"}}}, nil
}

type silent struct{}

func (silent) Progress(controller.Snapshot, []controller.Event) {}
func (silent) TaskFailed(string)                                {}
func (silent) Note(string)                                      {}
func (silent) Warn(string)                                      {}
func (silent) Unavailable(error, string)                        {}

func TestANewSourceFailsACanary(t *testing.T) {
	simtest.Play(t, simtest.Canaries, []simtest.Scenario{{Name: "at its first traffic", Then: func(w *simtest.World) {
		w.Deploy("2", "--no-wait").Started()
		from := session.New(awsapi.New(w.Cloud.Config()))
		ctl, state, err := controller.Open(w.Context(), from.Clients, from.Services, controller.Target{Cluster: "shop", Service: "web"})
		w.Must(err)
		limits, err := ctl.Limits(w.Context(), "")
		w.Must(err)
		service := watch.Shared{
			Clients: from.Clients, Controller: ctl, Revisions: from.Revisions, Events: controller.EventsAfter(state.Service),
			Log: silent{}, Budget: &watch.Budget{Releases: &watch.Releases{}},
		}
		watcher := service.Watch(watch.Subject{
			Observe: ctl.Attach(state).Observe, Sources: []watch.Source{complaints{}}, Seen: watch.View{Service: state.Service},
		}, verdict.Goal{}.For(limits))

		v, err := watcher.Next(w.Context())
		w.Must(err)
		w.Expect(v.Kind == verdict.Failed && v.Cause.Text == "users complain", "the verdict is %+v", v)
		share := *watcher.Seen().Snapshot.Traffic
		w.Expect(share == 10, "the verdict came at %g%% of the traffic", share)
	}}})
}
