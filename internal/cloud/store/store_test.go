package store

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/sim"
)

var web = ServiceName{Cluster: "arn:aws:ecs:us-east-1:123456789012:cluster/shop", Name: "web"}

func withStore(t *testing.T, test func(*testing.T, *sim.Sim, *Store)) {
	synctest.Test(t, func(t *testing.T) {
		cloud := sim.New(sim.Options{})
		test(t, cloud, New(awsapi.New(cloud.Config())))
	})
}

func TestTheStoredFormatsStillOpen(t *testing.T) {
	withStore(t, func(t *testing.T, cloud *sim.Sim, s *Store) {
		day := time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC)
		for value, want := range map[string]*Hold{
			`{"held":true,"by":"arn","since":"2030-01-02T03:04:00Z","until":"2030-01-02T03:04:00Z","reason":"r","later":1}`: {By: "arn", Since: day, Until: day, Reason: "r"},
			`{"held":true,"since":"1999-01-01T00:00:00Z","until":"1999-01-02T00:00:00Z"}`:                                   nil,
			`{"held":true,"by":"arn","person":"octocat","since":"2030-01-02T03:04:00Z","rollback":true}`:                    {By: "arn", Person: "octocat", Since: day, Rollback: true},
			`{"held":false,"by":"arn","since":"2030-01-02T03:04:00Z"}`:                                                      nil,
		} {
			cloud.PutParameter("/ecsdeploy/shop/web/hold", value)
			if got, err := s.Hold(t.Context(), web); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %v, %v", value, got, err)
			}
		}
		cloud.PutParameter("/ecsdeploy/shop/web/hold", "frozen by hand")
		if got, _ := s.Hold(t.Context(), web); got == nil || got.Reason != "frozen by hand" {
			t.Errorf("text gives %v", got)
		}

		cloud.PutParameter("/ecsdeploy/shop/web/journal", `{"time":"2030-01-02T03:04:00Z","command":"rollback","outcome":"released","by":"arn","build":"url",
			"deployment":"d-1","revision":"web:1","reason":"r","undid":{"revision":"web:2","fingerprint":"f","commit":"c"}}`)
		cloud.PutParameter("/ecsdeploy/shop/web/journal", "no entry")
		want := []Entry{{
			Time: day, Command: "rollback", Outcome: "released", By: "arn", Build: "url", Deployment: "d-1", Revision: "web:1", Reason: "r", Undid: &Undone{"web:2", "f", "c"},
		}}
		if got, err := s.Journal(t.Context(), web, 10); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the journal is %v, %v", got, err)
		}
	})
}

func TestAStoredJournalOfAClusterStillOpens(t *testing.T) {
	withStore(t, func(t *testing.T, cloud *sim.Sim, s *Store) {
		cloud.PutParameter("/ecsdeploy/shop/journal", `{"time":"2030-01-02T03:04:00Z","command":"rollback","outcome":"","by":"arn","person":"octocat","reason":"r",
			"parts":["api unchanged - - - - -","web released d-1 web:1 web:2 f c"]}`)
		shared := Entry{Time: time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC), Command: "rollback", By: "arn", Person: "octocat", Reason: "r"}
		ofAPI, ofWeb := shared, shared
		ofAPI.Outcome = "unchanged"
		ofWeb.Outcome, ofWeb.Deployment, ofWeb.Revision, ofWeb.Undid = "released", "d-1", "web:1", &Undone{"web:2", "f", "c"}
		for name, want := range map[string][]Entry{"api": {ofAPI}, "web": {ofWeb}, "worker": nil} {
			if got, err := s.Journal(t.Context(), ServiceName{"shop", name}, 10); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("the journal of %s is %v, %v", name, got, err)
			}
		}
	})
}

func TestAnyReasonFitsAndComesBack(t *testing.T) {
	withStore(t, func(t *testing.T, _ *sim.Sim, s *Store) {
		for _, reason := range []string{"{{ssm:/x}} {{{\"é\"}}}\n", strings.Repeat("<", MaxReason), strings.Repeat("{", MaxReason)} {
			err := s.PutHold(t.Context(), web, Hold{Reason: reason})
			if got, _ := s.Hold(t.Context(), web); err != nil || got.Reason != reason {
				t.Errorf("%q comes back as %v, %v", reason, got, err)
			}
		}
	})
}

func TestReadsShareCallsAndGiveUpInSeconds(t *testing.T) {
	withStore(t, func(t *testing.T, cloud *sim.Sim, s *Store) {
		cloud.PutParameter("/ecsdeploy/shop/7/hold", "held")
		var reads sync.WaitGroup
		for i := range 25 {
			reads.Go(func() {
				if hold, err := s.Hold(t.Context(), ServiceName{"shop", fmt.Sprint(i)}); err != nil || (hold != nil) != (i == 7) {
					t.Errorf("service %d: %v, %v", i, hold, err)
				}
			})
		}
		if reads.Wait(); len(cloud.Calls()) != 3 {
			t.Errorf("25 reads took %d calls", len(cloud.Calls()))
		}
		cloud.Inject(sim.Fault{Kind: sim.Hang})
		began := time.Now()
		if _, err := s.Hold(t.Context(), web); err == nil || time.Since(began) > 4*time.Second {
			t.Errorf("%v after %s", err, time.Since(began))
		}
	})
}

func TestTheJournalKeepsTheLastHundredOnceEach(t *testing.T) {
	withStore(t, func(t *testing.T, cloud *sim.Sim, s *Store) {
		cloud.Inject(sim.Fault{Kind: sim.LostReply, Op: "PutParameter", Skip: 103, Count: 1})
		for i := range 105 {
			if err := s.Append(t.Context(), web, Entry{Command: "restart", Reason: fmt.Sprint(i)}); err != nil {
				t.Fatal(err)
			}
		}
		entries, err := s.Journal(t.Context(), web, 200)
		if err != nil || len(entries) != JournalDepth-1 || entries[0].Reason != "104" || entries[98].Reason != "6" {
			t.Errorf("%d entries, %v", len(entries), err)
		}
	})
}
