package cli

import (
	"context"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/varfile"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
)

// optionalVarFileWait is the most that a rollback is held up by a file that only tells what to mask.
const optionalVarFileWait = 3 * time.Second

type urlReader = func(config.URLRequest) (vars.Set, document.Problems, error)

// urlReader reads var files in S3 for the config, which is loaded before the run's AWS settings are.
func (in *invocation) urlReader(run context.Context) urlReader {
	return func(request config.URLRequest) (vars.Set, document.Problems, error) {
		ctx := run
		if request.Optional {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(awsapi.Optional(run), optionalVarFileWait)
			defer cancel()
		}
		return varfile.Read(ctx, request.URL, func(context.Context) (*awsapi.Clients, error) {
			access := in.access(run, request.Access)
			if access.err != nil {
				return nil, access.err
			}
			return awsapi.New(access.config), nil
		})
	}
}
