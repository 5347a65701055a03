package choose

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Confirmation is a second look at a service that has nothing to undo.
type Confirmation struct {
	// Stale means that the choice was made on a stale read, and must be made again. The rest is then empty.
	Stale            bool
	Cluster, Service string
	// Summary says what serves, or why it is Down: no task answers. Command then shows more.
	Summary, Command string
	Down             bool
	// MayBeHotswapped means that a hotswap may have been killed. Restoring what serves, with DeploymentID
	// as the expected deployment, changes no revision and tidies up after it.
	MayBeHotswapped bool
	DeploymentID    string
}

// Confirm reads the service again, before a rollback concludes that there is nothing to undo.
func (s *WayBack) Confirm(ctx context.Context) (Confirmation, error) {
	state, err := s.Reader.Confirm(ctx)
	if err != nil || !s.Past.IsContinuedBy(state) {
		return Confirmation{Stale: err == nil}, err
	}
	service := state.Service
	seen := Confirmation{
		Cluster: awsapi.ShortName(aws.ToString(service.ClusterArn)), Service: aws.ToString(service.ServiceName),
		Summary: taskdef.Name(s.Serving) + " serves", DeploymentID: state.ServingID,
	}
	if warning := s.Past.Serving().Warning(); warning != "" {
		seen.Summary += ". " + warning
	}
	if down := s.Reader.Down(ctx, state); down != "" {
		seen.Down, seen.Summary, seen.Command = true, down, s.command("status")
	}
	seen.MayBeHotswapped = !seen.Down && controller.MinimumHealthy(service) == 0
	return seen, nil
}

func (s *WayBack) advise() Advice {
	text := "the last release is already undone"
	if s.Last.Revision != "" && s.Last.Revision != s.Current.Revision {
		text = fmt.Sprintf("the last release, %s, is already undone", taskdef.Name(s.Last.Revision))
	}
	standing := s.Past.Replay()
	if attempt := standing.Attempt; attempt != nil && attempt.Ending == history.RolledBack {
		text += ": it was reverted, by its own job or by a rollback"
	}
	advice := Advice{Reason: text + "; --again has no earlier one to go to"}
	if s.Again != "" {
		advice = Advice{fmt.Sprintf("%s; --again would go back to %s", text, taskdef.Name(s.Again)), s.command("rollback", "--again")}
	}
	if back, replaced := standing.Return(); back != nil && replaced.Readable() {
		advice.Reason += fmt.Sprintf(". %s was a deploy of earlier content; to undo that deploy, run: %s",
			taskdef.Name(back.Revision), s.command("rollback", "--to", taskdef.Name(replaced.Revision)))
	}
	return advice
}
