package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// debug logs each attempt at an AWS call. It leaves out AWS's messages, which may quote values.
func (c callLog) debug(stack *middleware.Stack) error {
	log := func(ctx context.Context, input middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		began := time.Now()
		output, metadata, err := next.HandleFinalize(ctx, input)
		answer := "ok"
		if err != nil {
			answer = cmp.Or(awsapi.Code(err), "no answer")
		}
		text := fmt.Sprintf("%s %s: %s in %s", middleware.GetServiceID(ctx), middleware.GetOperationName(ctx), answer, time.Since(began).Round(time.Millisecond))
		if id, _ := awsmiddleware.GetRequestIDMetadata(metadata); id != "" {
			text += ", request " + id
		}
		c.log.Line("debug", text)
		return output, metadata, err
	}
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("debug", log), middleware.After)
}
