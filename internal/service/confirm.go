package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/rollout"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

const (
	// A look is fresh for freshLook. A process that keeps stalling goes by the last of mostLooks.
	freshLook = 2 * time.Second
	mostLooks = 3
)

// Confirm makes a result that says what serves rest on a fresh look. Time passes after a verdict: in a
// diagnosis, in a step, in the wait for other services, or on a starved machine.
func (r *run) Confirm(ctx context.Context, result plain.Result) plain.Result {
	claim := r.claim
	if claim == nil || (result.Outcome != plain.Released && result.Outcome != plain.Reverted) {
		return result
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	for looks := 0; looks < mostLooks && time.Since(claim.seen.At) > freshLook; looks++ {
		asked := time.Now()
		service, err := r.Services.Read(awsapi.Optional(ctx), r.identity.Cluster, r.identity.Service, 0)
		if err != nil {
			r.log.warn(fmt.Sprintf("the service was last read %s ago: %s", rollout.Duration(time.Since(claim.seen.At).Round(time.Second)), awsapi.Explain(err)))
			result.Warnings = r.log.allWarnings()
			break
		}
		if cause, overturned := claim.seen.Overturned(service); overturned {
			claim.seen.Service = service
			return claim.overturned(result, cause)
		}
		claim.seen.At = asked
	}
	return result
}

// overturned keeps a result's cause and checks, and takes back what it says of the service.
func (r report) overturned(result plain.Result, cause verdict.Cause) plain.Result {
	now := r.stranded("", "status")
	if cause.Kind == verdict.Rival {
		now.Outcome = plain.Superseded
	}
	lines := strings.Split(result.Reason, "\n")
	lines[0] = and(lines[0], "after the verdict, "+cause.Text)
	result.Outcome, result.Serving, result.Summary, result.Command, result.Reason = now.Outcome, "", now.Summary, now.Command, strings.Join(lines, "\n")
	return result
}
