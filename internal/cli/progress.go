package cli

import (
	"context"

	"github.com/aws/smithy-go/middleware"

	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

// callLog adds to each AWS call what the log is to hear of it.
type callLog struct{ log *report.Log }

// count tells the log of each attempt at an AWS call, from which it shows a slow command's progress.
func (c callLog) count(stack *middleware.Stack) error {
	count := func(ctx context.Context, input middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		c.log.Call(middleware.GetServiceID(ctx) + " " + middleware.GetOperationName(ctx))
		return next.HandleFinalize(ctx, input)
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("progress", count), middleware.After)
}
