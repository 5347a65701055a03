package service

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/session"
)

// PassOver takes Judge5xx from those of several requests whose service has no Application Load Balancer.
// Its error says that none has one. A service that cannot be read is left for its own plan to refuse.
func PassOver(ctx context.Context, s session.Session, requests []*plain.Request) error {
	asking := slices.DeleteFunc(slices.Clone(requests), func(r *plain.Request) bool { return !r.Judge5xx || r.NoWait })
	if len(asking) < 2 {
		return nil
	}
	var reads sync.WaitGroup
	for _, request := range asking {
		reads.Go(func() {
			if service, err := s.Services.Read(ctx, request.Cluster, request.Service, 0); err == nil {
				groups, err := metrics.FindGroups(ctx, s.Clients, service, nil)
				request.Judge5xx = err != nil || len(groups) > 0
			}
		})
	}
	reads.Wait()
	if !slices.ContainsFunc(asking, func(r *plain.Request) bool { return r.Judge5xx }) {
		return errors.New("--judge-5xx reads the counts of an Application Load Balancer or of Service Connect, and none of these services has either")
	}
	return nil
}
