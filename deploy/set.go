package deploy

import (
	"context"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/fleet"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Set is what is released as one: services, their scheduled tasks, or both.
type Set struct {
	// Commands other than a deploy read only a Request's Target, Policy, Judging, Needs and switches.
	Services  []Request
	Schedules []Schedule
	// Before runs once, ahead of every service, and Verify once behind them all. Each gets the facts of the
	// Services in their order, or with no service those of the release alone. An error fails the release.
	Before, Verify func(context.Context, []Release) error
	// Verified names the services whose health Verify checks. Any other needs a check of its own.
	Verified []string
	// KeepHealthy leaves the other services released when one fails.
	KeepHealthy bool
	// Commit and BuildURL are recorded on the scheduled tasks' own revisions, and in the journal. The defaults
	// are those of the first service.
	Commit, BuildURL string
	// Reason is a person's, for the journal and for any hold.
	Reason string
}

// SetResult is how a release ended.
type SetResult struct {
	// Outcome is the first of NeedsAttention, Superseded, Reverted, Invalid, NotStarted, Started, Released and
	// Unchanged that any part of the release has.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	// Services is in the order of the Set's.
	Services  []Result         `json:"services"`
	Schedules []ScheduleResult `json:"schedules"`
	// Unhold holds the commands that end the holds which a way back has placed.
	Unhold []string `json:"unhold,omitempty"`

	// Verb is what was asked, and News says which steps and messages are due.
	Verb Verb `json:"-"`
	News News `json:"-"`
	// Releases holds the facts that Set.Verify gets, as they are at the end.
	Releases []Release `json:"-"`
	// Plans is in the order of Services, with nil for a service that was not planned.
	Plans []*Plan `json:"-"`
	// Errors holds what refused the release, for callers that can show a file and line.
	Errors []error `json:"-"`
}

// Refused gives the result of a set that err kept from being planned.
func (s Set) Refused(verb Verb, err error) SetResult {
	r := &release{verb: verb, set: s}
	for _, request := range s.Services {
		r.add(request)
	}
	r.refuse(err)
	result := r.result()
	if !verb.Changes() {
		result.News = plain.NoNews // a wait that could not begin has seen no failure
	}
	return result
}

// graph refuses a set that is unusable, whatever AWS holds.
func (s Set) graph() (fleet.Graph, error) {
	var names []string
	var needs [][]string
	for _, request := range s.Services {
		names, needs = append(names, awsapi.ShortName(request.Service)), append(needs, request.Needs)
	}
	if len(s.Services)+len(s.Schedules) == 0 {
		return nil, invalid.Errorf("no service is named")
	}
	graph, err := fleet.NewGraph(names, needs)
	if err != nil {
		return nil, invalid.Mark(err)
	}
	return graph, nil
}

func (s Set) any(holds func(Request) bool) bool { return slices.ContainsFunc(s.Services, holds) }

func (s Set) pauses() bool { return s.any(func(r Request) bool { return r.Pause }) }

func (s Set) skipsWait() bool { return s.any(func(r Request) bool { return r.NoWait }) }
