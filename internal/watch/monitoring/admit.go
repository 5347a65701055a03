package monitoring

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/alarm"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// This file makes sure, before anything changes, that the checks which were asked for can judge the release.

// longestRinging is how long an alarm is given to clear.
const longestRinging = 10 * time.Minute

// ErrCannotRun is in the error of a monitor whose command could not be run at all.
var ErrCannotRun = errors.New("its command cannot be run")

// AwaitQuiet waits for the alarms that an undone try of this same content set off. While one rings, it could not
// show that the release does so again.
func (p Plan) AwaitQuiet(ctx context.Context, log Log, tries []rollout.Period) error {
	if len(p.request.Alarms) == 0 || len(tries) == 0 || p.terms(verdict.AlarmsCheck).WarnOnly {
		return nil
	}
	for began := (time.Time{}); ; {
		states, clock, err := p.cloudWatch.alarms.Read(ctx, p.request.Alarms, alarmInterval)
		if err != nil {
			return err
		}
		ringing, _ := alarm.Judge(states, time.Time{}, tries)
		if len(ringing) == 0 {
			return nil
		}
		what := fmt.Sprintf("alarm %s has rung since this same content was last released", ringing[0].Name)
		if now := clock.At(time.Now()); began.IsZero() {
			began = now
			log.Note(fmt.Sprintf("%s; waiting up to %s for it to clear", what, rollout.Duration(longestRinging)))
		} else if now.Sub(began) >= longestRinging {
			return fmt.Errorf("%s, and has not cleared; deploy again when it has, or release in spite of it with --warn-only alarms", what)
		}
		if err := awsapi.Sleep(ctx, alarmInterval); err != nil {
			return err
		}
	}
}

// Try runs each monitor once against the revision that serves. Only one that cannot be run is an error: a monitor
// that fails may be the reason for the release.
func (p Plan) Try(ctx context.Context, log Log, list []Monitor, serving string) error {
	errs := make([]error, len(list))
	var running sync.WaitGroup
	for i, m := range list {
		running.Go(func() { errs[i] = m.Run(ctx, serving, 0) })
	}
	running.Wait()
	for i, err := range errs {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil || p.terms(verdict.MonitorsCheck).WarnOnly:
		case errors.Is(err, ErrCannotRun):
			return invalid.Errorf("monitor %q: %v", list[i].Name, err)
		default:
			log.Warn(fmt.Sprintf("monitor %q fails before the release; if that lasts, the release fails too, unless --warn-only monitors is given", list[i].Name))
		}
	}
	return nil
}
