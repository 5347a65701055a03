package monitoring

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/metrics"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/alarm"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

// alarmInterval is how long one read serves every release of the process.
const alarmInterval = 5 * time.Second

// alarms fails a release when an alarm begins to ring after its first traffic.
type alarms struct {
	reader *metrics.Alarms
	names  []string
	terms  verdict.Terms
	log    Log
	first  firstTraffic
	// tried, if set, stands in for the first traffic.
	tried       time.Time
	undoneTries []rollout.Period
}

func (*alarms) Name() string { return "the alarms" }

func (a *alarms) Terms() verdict.Terms { return a.terms }

func (a *alarms) Due(look evidence.Look) bool { return a.first.note(look) }

func (a *alarms) Read(ctx context.Context, look evidence.Look) (verdict.Reading, error) {
	maxAge := alarmInterval
	if look.Last {
		maxAge = 0
	}
	states, _, err := a.reader.Read(ctx, a.names, maxAge)
	causes, warnings := judgeAlarms(states, cmp.Or(a.tried, a.first.at), a.undoneTries)
	for _, warning := range warnings {
		a.log.Warn(warning)
	}
	if len(causes) > 0 { // even if another alarm has been deleted
		return failing(strings.Join(causes, "; ")), nil
	}
	return verdict.Reading{Status: verdict.Passing}, err
}

func judgeAlarms(states []alarm.State, began time.Time, tries []rollout.Period) (causes, warnings []string) {
	ringing, already := alarm.Judge(states, began, tries)
	for _, state := range ringing {
		causes = append(causes, fmt.Sprintf("alarm %s began to ring: %s", state.Name, strings.TrimRight(state.Reason, ". ")))
	}
	for _, state := range already {
		warnings = append(warnings, fmt.Sprintf("alarm %s rang before the new release had traffic, so it counts only if it stops and rings again", state.Name))
	}
	return causes, warnings
}
