package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/holds"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
	"github.com/ecsdeploy/ecsdeploy/internal/notify"
	"github.com/ecsdeploy/ecsdeploy/internal/service"
)

var (
	reasonFlag       = &flag{name: "reason", value: "TEXT", usage: "why; history shows it, and so does a release that it stops"}
	forFlag          = &flag{name: "for", value: "DURATION", usage: "end the hold after this long, as 2h (default: only unhold ends it)"}
	holdFlag         = &flag{name: "hold", usage: "first hold releases until unhold, so that no pipeline ships over this"}
	overrideHoldFlag = &flag{name: "override-hold", typedOnly: true, usage: "release in spite of a hold, which stays"}
)

const (
	holdName       = "hold"
	unholdName     = "unhold"
	callerPatience = 1500 * time.Millisecond
)

const whoMissesAHold = "a pipeline will not see a hold if it may not read " + store.Root + " in Parameter Store"

func holdCommand() *command {
	return &command{
		name:    holdName,
		summary: "stop releases from beginning",
		details: "Until unhold, or until the time is up, deploy, restart and promote exit with 1 and say who holds\n" +
			"the service and why. A release that has begun goes on, and rollback and abort always work.",
		examples: []string{`ecsdeploy hold --cluster shop --service web --reason "checkout is failing" --for 2h`},
		flags:    slices.Concat(targetFlags, []*flag{reasonFlag.with("why; a release that is stopped shows it"), forFlag}, commonFlags),
		run:      runHold,
	}
}

func unholdCommand() *command {
	return &command{
		name:     unholdName,
		summary:  "allow releases again",
		details:  "It ends a hold, whoever placed it, and is safe to repeat.",
		examples: []string{"ecsdeploy unhold --cluster shop --service web"},
		flags:    slices.Concat(targetFlags, commonFlags),
		run:      runUnhold,
	}
}

func runHold(ctx context.Context, in *invocation) error {
	hold := store.Hold{Since: store.Now(), Person: in.env.person(), Reason: reasonOf(in)}
	if hold.Reason == "" {
		return invalid.Errorf("hold needs --reason, for whoever finds their release stopped")
	}
	if text := in.text(forFlag); text != "" {
		length, err := config.ParseDuration(text)
		if err != nil || length < time.Second {
			return invalid.Errorf("--for wants a duration such as 30m or 2h, not %q", text)
		}
		hold.Until = hold.Since.Add(length)
	}
	h, err := newHolder(ctx, in)
	if err != nil {
		return err
	}
	hold.By = h.by
	changes := holds.Place(ctx, h.session, h.targets, hold, nil)
	if slices.ContainsFunc(changes, func(change holds.Change) bool { return change.Hold != nil }) {
		in.log.Note(whoMissesAHold)
	}
	return h.report(changes, nil)
}

func runUnhold(ctx context.Context, in *invocation) error {
	h, err := newHolder(ctx, in)
	if err != nil {
		return err
	}
	var listed []store.ServiceName
	for _, s := range in.config.Services {
		listed = append(listed, store.ServiceName{Cluster: awsapi.ShortName(s.Cluster), Name: awsapi.ShortName(s.Name)})
	}
	changes := holds.Lift(ctx, h.session, h.targets, h.by)
	return h.report(changes, holds.StillHeld(ctx, h.session, changes, listed))
}

// holder is a run of hold or unhold.
type holder struct {
	*invocation
	session session.Session
	targets []controller.Target
	// by is the caller's ARN, or "" if STS was slow to say.
	by string
}

func newHolder(ctx context.Context, in *invocation) (*holder, error) {
	services, err := in.services()
	if err = cmp.Or(err, in.refuseDryRun()); err != nil {
		return nil, err
	}
	inspector, err := in.inspector(ctx)
	if err != nil {
		return nil, err
	}
	h := &holder{invocation: in, session: inspector.Session}
	for _, s := range services {
		h.targets = append(h.targets, service.Locate(in.target(s)))
	}
	ctx, cancel := context.WithTimeout(ctx, callerPatience)
	defer cancel()
	h.by = in.caller(ctx)
	return h, nil
}

// holdChange is what became of one service's hold.
type holdChange struct {
	inspect.Answer
	// Hold is the one in force now, and Ended is the one that it replaced or that was lifted.
	Hold  *store.Hold `json:"hold"`
	Ended *store.Hold `json:"ended,omitempty"`
}

func answersOf(changes []holds.Change) []holdChange {
	answers := []holdChange{}
	for _, change := range changes {
		answer := holdChange{Answer: inspect.Answer{Cluster: change.Service.Cluster, Service: change.Service.Name}, Hold: change.Hold, Ended: change.Ended}
		if change.Err != nil {
			answer.Error = awsapi.Explain(change.Err)
		}
		answers = append(answers, answer)
	}
	return answers
}

// report also names the siblings that stay held.
func (h *holder) report(changes, siblings []holds.Change) error {
	answers := answersOf(changes)
	failure := logAnswers(h.invocation, answers)
	result := map[string]any{"services": answers}
	if len(siblings) > 0 {
		result["stillHeld"] = answersOf(siblings)
	}
	defer h.announce(changes, failure != nil)
	return cmp.Or(h.print(result, func(w io.Writer) {
		for _, change := range changes {
			if change.Err == nil {
				fmt.Fprintln(w, cellText(change.String()))
			}
		}
		for _, sibling := range siblings {
			fmt.Fprintln(w, cellText(sibling.Service.String()+" stays held "+sibling.Hold.String()))
		}
		for _, command := range holds.UnholdCommands(h.session, siblings) {
			fmt.Fprintln(w, "To end those holds too: "+command)
		}
	}), failure)
}

// announce tells of the holds that have changed, and of those that could not.
func (h *holder) announce(changes []holds.Change, failed bool) {
	sender := messenger{h.invocation}
	m := notify.HoldMessage{Origin: sender.origin(exitOK), Unhold: holds.UnholdCommands(h.session, changes), Warnings: []string{}}
	if m.By = h.by; failed {
		m.ExitCode = exitNotStarted
	}
	for _, change := range changes {
		switch {
		case change.Err != nil:
			m.Warnings = append(m.Warnings, h.log.Clean(fmt.Sprintf("%s failed for %s: %s", m.Command, change.Service, awsapi.Explain(change.Err))))
		case !change.Kept && (change.Hold != nil || change.Ended != nil):
			m.Account = awsapi.Account(change.ARN)
			m.Services = append(m.Services, notify.HeldService{Cluster: change.Service.Cluster, Service: change.Service.Name, Hold: change.Hold, Ended: change.Ended})
		}
	}
	if len(m.Services) > 0 {
		sender.send(plain.NoNews, func() notify.Announcement { return m })
	}
}

// reasonOf gives --reason on one line, and with no secret.
func reasonOf(in *invocation) string {
	return strings.Join(strings.Fields(in.log.Hide(in.text(reasonFlag))), " ")
}
