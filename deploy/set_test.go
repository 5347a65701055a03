package deploy_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
	"github.com/ecsdeploy/ecsdeploy/internal/simtest"
)

// withPair gives a set that takes api, and then worker, to the images with these tags.
func withPair(t *testing.T, api, worker string, test func(*simtest.World, *deploy.Deployer, deploy.Set)) {
	t.Parallel()
	simtest.Run(t, sim.Options{}, func(w *simtest.World) {
		w.AddFleet(sim.ServiceSpec{}, "api", "worker")
		request := func(name, tag string, needs ...string) deploy.Request {
			revision := w.Cloud.Register(sim.Definition{Family: name, Image: "shop/" + name + ":" + tag})
			return deploy.Request{Target: deploy.Target{Cluster: "shop", Service: name}, Revision: revision, Needs: needs}
		}
		test(w, deploy.New(w.Cloud.Config(), deploy.Options{}), deploy.Set{Services: []deploy.Request{request("api", api), request("worker", worker, "api")}})
	})
}

func ends(w *simtest.World, result deploy.SetResult, want string) {
	w.Helper()
	got := string(result.Outcome)
	for _, service := range result.Services {
		got += fmt.Sprintf(" %s=%s", service.Outcome, simtest.ServingTag(w.Service(service.Service).Truth()))
	}
	w.Expect(got == want, "got %q, want %q: %s", got, want, result.Reason)
}

func TestASetIsReleasedAsOne(t *testing.T) {
	withPair(t, "2", "2", func(w *simtest.World, d *deploy.Deployer, set deploy.Set) {
		var steps []string
		step := func(name string) func(context.Context, []deploy.Release) error {
			return func(_ context.Context, releases []deploy.Release) error {
				steps = append(steps, fmt.Sprint(name, " ", len(releases), " ", releases[1].DeploymentID != ""))
				return nil
			}
		}
		set.Before, set.Verify = step("before"), step("verify")
		plan := d.PlanSet(w.Context(), set)
		ends(w, d.ApplySet(w.Context(), plan), "released released=2 released=2")
		w.Expect(strings.Join(steps, ", ") == "before 2 false, verify 2 true", "the steps were %q", steps)
		ends(w, d.ApplySet(w.Context(), plan), "invalid invalid=2 invalid=2")
	})
}

func TestASetGoesBackAsOne(t *testing.T) {
	withPair(t, "2", "2-crash", func(w *simtest.World, d *deploy.Deployer, set deploy.Set) {
		ends(w, d.ApplySet(w.Context(), d.PlanSet(w.Context(), set)), "reverted reverted=1 reverted=1")
	})
}

func TestAFailedStepLeavesTheSetUntouched(t *testing.T) {
	withPair(t, "2", "2", func(w *simtest.World, d *deploy.Deployer, set deploy.Set) {
		set.Before = func(context.Context, []deploy.Release) error { return errors.New("the migration failed") }
		ends(w, d.ApplySet(w.Context(), d.PlanSet(w.Context(), set)), "not-started not-started=1 not-started=1")
	})
}

func TestAnUnusableSetIsRefused(t *testing.T) {
	withPair(t, "2", "2", func(w *simtest.World, d *deploy.Deployer, set deploy.Set) {
		one := d.PlanSet(w.Context(), set).Services[0]
		w.Expect(d.Apply(w.Context(), one).Outcome == deploy.Invalid, "a part of a set was applied alone")
		set.Services[0].Needs = []string{"worker"}
		for _, unusable := range []deploy.Set{set, {}} {
			refusal := d.PlanSet(w.Context(), unusable).Refusal
			w.Expect(refusal != nil && errors.Is(refusal.Errors[0], deploy.ErrInvalid), "got %v", refusal)
		}
	})
}

func TestAConfigWithOtherCredentialsGetsOtherClients(t *testing.T) {
	shared := deploy.New(aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("a", "a", "")}, deploy.Options{}).Config()
	other := shared
	other.Credentials = credentials.NewStaticCredentialsProvider("b", "b", "")
	if clients := awsapi.New(shared); clients != awsapi.New(shared) || clients == awsapi.New(other) {
		t.Error("clients must be shared by the same credentials, and only by those")
	}
}
