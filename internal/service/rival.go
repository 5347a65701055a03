package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// rivalPatience bounds the reads that only say who has taken over.
const rivalPatience = 2 * time.Second

// nameRival adds to a superseded result's cause whose revision has taken over, if that can be read.
func (r *run) nameRival(ctx context.Context, result plain.Result) string {
	ctx, cancel := context.WithTimeout(awsapi.Once(ctx), rivalPatience)
	defer cancel()
	state, err := r.controller.State(ctx)
	if err != nil {
		return result.Reason
	}
	theirs := state.Serving
	if state.InFlight != nil {
		theirs = cmp.Or(state.InFlight.Revision, theirs)
	}
	if theirs == result.Previous || theirs == result.Requested {
		return result.Reason // whoever registered it long ago is not the rival
	}
	found, err := r.Revisions.Get(ctx, theirs)
	if err != nil || found.RegisteredBy == "" {
		return result.Reason
	}
	who := taskdef.Name(theirs) + " was registered by " + awsapi.CallerName(found.RegisteredBy)
	for _, fact := range [][2]string{{", from commit ", tags.Commit}, {", in build ", tags.Build}} {
		if value := tags.Get(found.Definition, fact[1]); value != "" {
			who += fact[0] + value
		}
	}
	lines := strings.Split(result.Reason, "\n")
	lines[0] = and(lines[0], who)
	return strings.Join(lines, "\n")
}
