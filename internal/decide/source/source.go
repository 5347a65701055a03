// Package source decides whether a service has proved its images, so that another environment may take them.
package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
)

// Standing is how the source stands. Revisions are family:N.
type Standing struct {
	// Serving is empty if no revision has served.
	Serving string
	// InFlight says what a deployment that does not have all the traffic is doing, if there is one.
	InFlight string
	// Sick is the cause for which the serving revision's tasks fail, if they do.
	Sick             string
	Desired, Running int
	// Unjudged means that the serving revision's watch or verify steps have yet to pass, and Failed
	// that they did not.
	Unjudged, Failed bool
	// Spread is of the newest release that lists the service.
	Spread release.Spread
	// Undone is the newest release, if it no longer serves and none has passed since.
	// UndoneFailed tells a failure from a person's rollback of a release that had passed.
	Undone       string
	UndoneFailed bool
}

// ErrReverted marks the refusal of a source that serves well, but not its newest release.
var ErrReverted = errors.New("its last release failed")

// Judge gives the reason to refuse the source, or else any warning.
func Judge(s Standing) (warning string, refusal error) {
	switch {
	case s.InFlight != "":
		return "", errors.New(s.InFlight)
	case s.Serving == "":
		return "", errors.New("no revision has served there yet")
	case s.Failed:
		return "", fmt.Errorf("the release of %s failed, and was left in place", s.Serving)
	case s.Unjudged:
		return "", fmt.Errorf("the release of %s has yet to pass its watch or its verify steps", s.Serving)
	case s.Sick != "":
		return "", fmt.Errorf("the tasks of %s fail: %s", s.Serving, s.Sick)
	case s.Desired > 0 && s.Running == 0:
		return "", fmt.Errorf("no task of %s runs", s.Serving)
	case len(s.Spread.RollingOut) > 0:
		return "", fmt.Errorf("its release is still in flight in %s", strings.Join(s.Spread.RollingOut, ", "))
	case s.UndoneFailed:
		return "", fmt.Errorf("%w: %s was reverted to %s", ErrReverted, s.Undone, s.Serving)
	case s.Spread.Apart():
		return "", fmt.Errorf("its last release serves in %s, and not in %s: finish that release, or roll it back",
			strings.Join(s.Spread.Ahead, ", "), strings.Join(s.Spread.Behind, ", "))
	case s.Undone != "":
		return fmt.Sprintf("%s was rolled back, so the images are those of %s", s.Undone, s.Serving), nil
	case s.Desired == 0:
		return fmt.Sprintf("the service is scaled to zero, so the images are those that %s last ran", s.Serving), nil
	}
	return "", nil
}
