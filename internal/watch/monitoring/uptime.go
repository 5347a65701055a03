package monitoring

import (
	"context"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// leastUptime is how long tasks must stay up where nothing checks their health.
const leastUptime = 2 * time.Minute

// uptime only holds the verdict back. The check on stopped tasks does the failing.
type uptime struct{ terms verdict.Terms }

func (uptime) Name() string                { return "the tasks' uptime" }
func (u uptime) Terms() verdict.Terms      { return u.terms }
func (uptime) Due(look evidence.Look) bool { return look.Arrived }

func (uptime) Read(_ context.Context, look evidence.Look) (verdict.Reading, error) {
	if left := leastUptime - look.Uptime; left > 0 && look.Required > 0 {
		why := "nothing checks their health, and they have run for under " + rollout.Duration(leastUptime)
		return verdict.Reading{Status: verdict.Pending, Detail: why, Next: time.Now().Add(left)}, nil
	}
	return verdict.Reading{Status: verdict.Passing}, nil
}
