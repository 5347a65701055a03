package monitoring

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/diagnose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/verdict"
)

const (
	// longestSearch is all the time that the logs may take. A fleet's searches run side by side, and those
	// whose turn at the API does not come in that time are not judged.
	longestSearch = 4 * time.Second
	shownKinds    = 3
)

// Logs is the check on the kinds of error line that only the new tasks write. It never fails a release, and
// searches once, at the last look.
type Logs struct {
	diagnose.ErrorLines
	// Hurried means that not even that search is waited for.
	Hurried bool
	// Show is given the commonest new lines, for the job's log alone. They may hold a secret that only the app
	// knows, so they stay out of the check's detail, which goes into messages.
	Show  func(line string)
	begun bool
}

func (*Logs) Name() string { return string(verdict.LogsCheck) }

func (l *Logs) Terms() verdict.Terms {
	return verdict.Terms{Check: verdict.LogsCheck, Unasked: true, Unawaited: l.Hurried, WarnOnly: true}
}

func (l *Logs) Due(evidence.Look) bool { return !l.begun }

func (l *Logs) Read(ctx context.Context, look evidence.Look) (verdict.Reading, error) {
	if l.begun = true; !look.Last {
		return verdict.Reading{Status: verdict.Abstaining, Detail: "the release ended before they were searched"}, nil
	}
	reading := verdict.Reading{Status: verdict.Passing, Final: true}
	switch found := l.Search(ctx, look.Snapshot); found.Status {
	case verdict.CheckWarned:
		reading.Status, reading.Causes = verdict.Warning, failing(found.Detail).Causes
	case verdict.CheckNotJudged:
		reading.Status, reading.Detail, reading.Warnings = verdict.Abstaining, found.Detail, found.Warnings
	}
	return reading, nil
}

// LogFinding is what one search says.
type LogFinding struct {
	verdict.CheckResult
	// Lines has the commonest of the new kinds, and Warnings a missing grant.
	Lines, Warnings []string
}

// Search compares the logs now. No later look repeats it, so it retries by itself. Any failure leaves the check not judged.
func (l *Logs) Search(ctx context.Context, snapshot controller.Snapshot) LogFinding {
	ctx, cancel := context.WithTimeout(awsapi.Optional(awsapi.WithAttempts(ctx, 0)), longestSearch)
	defer cancel()
	kinds, err := l.NewKinds(ctx, snapshot.Service, snapshot.Tasks)
	found := LogFinding{CheckResult: verdict.CheckResult{Name: verdict.LogsCheck, Status: verdict.CheckNotJudged}}
	switch {
	case err != nil && ctx.Err() != nil:
		found.Detail = "the search did not end in time"
	case err != nil:
		// The loss of the tasks has its own warning.
		if found.Detail = whyUnread(err); awsapi.IsDenied(err) && strings.HasPrefix(awsapi.Action(err), "logs:") {
			found.Warnings = []string{notJudged(l.Name(), found.Detail)}
		}
	case len(kinds) == 0:
		found.Status = verdict.CheckPassed
	default:
		for _, kind := range kinds[:min(len(kinds), shownKinds)] {
			found.Lines = append(found.Lines, kind.String())
			l.Show(kind.String())
		}
		found.Status, found.Detail = verdict.CheckWarned, describeKinds(len(kinds))
	}
	return found
}

func describeKinds(count int) string {
	kinds := "1 kind"
	if count > 1 {
		kinds = fmt.Sprintf("%d kinds", count)
	}
	return "the new tasks log " + kinds + " of error that the old ones did not; see the job's log"
}
