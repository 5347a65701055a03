package choose

import (
	"cmp"
	"context"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/preflight"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
)

// secretsPatience bounds how long a rollback waits to learn which secrets have changed.
const secretsPatience = 2 * time.Second

// changedSecrets warns of the target's secrets that have changed since it was released.
func (s *WayBack) changedSecrets(ctx context.Context, target *history.Entry) []string {
	ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), secretsPatience)
	defer cancel()
	secrets, err := preflight.ChangedSecrets(ctx, s.Reader.Clients, s.Reader.Revisions.Definition(target.Revision), cmp.Or(target.Time, target.Registered))
	switch {
	case len(secrets) > 0:
		return []string{preflight.DescribeChanged(secrets, target.Revision) + ". Their values do not roll back, so any new task reads today's"}
	case err != nil:
		return []string{"secrets' values do not roll back, and which have changed cannot be told: " + awsapi.Explain(err)}
	}
	return nil
}
