package plain

import (
	"errors"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Outcome says what is true of a service when a release ends.
type Outcome string

// The outcomes.
const (
	// Released means that the requested revision serves.
	Released Outcome = "released"
	// Unchanged means that it already did.
	Unchanged Outcome = "unchanged"
	// Started means that the rollout is under way.
	Started Outcome = "started"
	// NotStarted means that an AWS error, a check or a step left the service untouched.
	NotStarted Outcome = "not-started"
	// Invalid means that a bad request left the service untouched.
	Invalid Outcome = "invalid"
	// Reverted means that the release failed, and the previous revision was seen serving again.
	Reverted Outcome = "reverted"
	// NeedsAttention means that the release failed or its end is unknown, and the previous
	// revision was not seen restored.
	NeedsAttention Outcome = "needs-attention"
	// Superseded means that someone else's deployment replaced this one, and was left alone.
	Superseded Outcome = "superseded"
)

// OK reports whether the outcome is Released, Unchanged or Started.
func (o Outcome) OK() bool { return o == Released || o == Unchanged || o == Started }

// Result is how one service's release ended. Revisions are ARNs.
type Result struct {
	Cluster string  `json:"cluster"`
	Service string  `json:"service"`
	Outcome Outcome `json:"outcome"`
	// Reason's first line says why. After a failure, further lines give the container's log and
	// the likely fix, which were also sent as events.
	Reason string `json:"reason,omitempty"`
	// Summary says in a sentence what serves now.
	Summary   string `json:"summary,omitempty"`
	Previous  string `json:"previous"`
	Requested string `json:"requested"`
	// Serving is empty where that is unknown, or no one revision serves.
	Serving      string `json:"serving"`
	DeploymentID string `json:"deploymentId"`
	// Command is what a person should run next, if anything.
	Command  string   `json:"command,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Checks says what each check made of the release. It is empty if none was judged.
	Checks []Check `json:"checks"`
	// Images is what serves. It is empty unless the Deployer's options ask for it.
	Images []Image `json:"images"`
}

// Image is one container's. Its Digest is empty if no task shows it.
type Image struct {
	Container string `json:"container"`
	Image     string `json:"image"`
	Digest    string `json:"digest"`
}

// ErrInvalid matches, by errors.Is, the errors that a bad request causes.
var ErrInvalid = invalid.Err

// Refused gives the result of a release that err kept from starting.
func Refused(target Target, err error) Result {
	outcome := NotStarted
	if err == nil {
		err = errors.New("refused")
	}
	if errors.Is(err, ErrInvalid) {
		outcome = Invalid
	}
	return Result{
		Cluster: awsapi.ShortName(target.Cluster), Service: awsapi.ShortName(target.Service),
		Outcome: outcome, Reason: awsapi.Explain(err), Checks: []Check{}, Images: []Image{},
	}
}
