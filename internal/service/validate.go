package service

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy/plain"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// validate refuses a request that is wrong whatever the service.
func validate(r plain.Request) error {
	sources := 0
	for _, given := range []bool{r.Definition != nil, r.Render != nil, r.Revision != "", r.Restart} {
		if given {
			sources++
		}
	}
	switch {
	case sources != 1:
		return invalid.Errorf("exactly one of a definition, a revision and a restart must say what to release")
	case r.NoWait && r.Pause:
		return invalid.Errorf("--no-wait returns before the pause that --pause waits for: use one of them")
	case r.NoWait && r.Hotswap:
		return invalid.Errorf("--hotswap must wait, to put the service's deployment configuration back: drop --no-wait")
	case r.Hotswap && (r.Revision != "" || r.Restart):
		return invalid.Errorf("--hotswap records what to put back on a new revision, so it needs a template or --base")
	}
	return cmp.Or(validatePolicy(r.Policy), validateJudging(r.Judging))
}

func validateJudging(j plain.Judging) error {
	for _, m := range j.Monitors {
		if m.Run == nil || m.Every < 0 || m.Failures < 0 {
			return invalid.Errorf("the monitor %q needs Run, and its Every and Failures cannot be negative", m.Name)
		}
	}
	return nil
}

func validatePolicy(p plain.Policy) error {
	switch {
	case !slices.Contains([]plain.Until{"", plain.UntilServing, plain.UntilStable, plain.UntilFinished}, p.Until):
		return invalid.Errorf("--until is serving, stable or finished, not %q", p.Until)
	case p.Timeout < 0 || aws.ToDuration(p.Watch) < 0 || aws.ToInt(p.MaxFailedTasks) < 0:
		return invalid.Errorf("--timeout, --watch and --max-failed-tasks cannot be negative")
	}
	return nil
}
