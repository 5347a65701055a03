package inspect

import (
	"context"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/store"
)

// readHold begins to read a service's hold. The function that it gives waits for that, and warns in
// the answer if the read failed.
func (in *Inspector) readHold(ctx context.Context, target deploy.Target) func(*Answer) *store.Hold {
	var hold *store.Hold
	failure := make(chan error, 1)
	go func() {
		var err error
		hold, err = in.Store.Hold(ctx, store.ServiceName{Cluster: target.Cluster, Name: target.Service})
		failure <- err
	}()
	return func(a *Answer) *store.Hold {
		if err := <-failure; err != nil && a.Error == "" {
			a.warnf("%s", store.UnreadHolds(err))
		}
		return hold
	}
}
