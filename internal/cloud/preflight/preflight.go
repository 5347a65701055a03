// Package preflight finds what can be known of a release before any of its steps runs.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// Status is the answer of one check.
type Status string

const (
	OK Status = "ok"
	// Failed is certain: tasks cannot start.
	Failed Status = "failed"
	// Warning is worth a person's look, and does not stop a release.
	Warning Status = "warning"
	// Unknown covers whatever could not be read, or might yet work.
	Unknown Status = "unknown"
)

// Finding reads as a sentence: Subject, then Detail.
type Finding struct {
	Subject string
	Status  Status
	Detail  string
	// Err is the AWS error behind an Unknown, if any.
	Err error

	// invalid marks a failure that lies in the definition, and not in the account.
	invalid bool
	// advice marks a finding that only Subject.Advise asks for.
	advice bool
	// alone replaces Subject where no heading names the service.
	alone string
	// modified is when a secret was last changed, if its value can change.
	modified time.Time
}

func (f Finding) String() string { return f.Subject + " " + f.Detail }

// FirstFailure gives the first certain failure as an error, which counts any others. It is nil if
// there is none, and matches invalid.Err if the fault is in the definition.
func FirstFailure(findings []Finding) error {
	failed := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Status != Failed })
	if len(failed) == 0 {
		return nil
	}
	first := failed[max(slices.IndexFunc(failed, func(f Finding) bool { return f.invalid }), 0)]
	err := errors.New(cmp.Or(first.alone, first.Subject) + " " + first.Detail)
	if len(failed) > 1 {
		err = fmt.Errorf("%w (and %d more, which `ecsdeploy check` lists)", err, len(failed)-1)
	}
	if first.invalid {
		return invalid.Mark(err)
	}
	return err
}

// Warnings gives the findings that a release reports as it goes ahead.
func Warnings(findings []Finding) (warnings []string) {
	for _, finding := range findings {
		if finding.Status == Warning && !finding.advice {
			warnings = append(warnings, finding.String())
		}
	}
	return warnings
}

// Excused turns the failures into advice, for a definition that the release leaves where it is.
func Excused(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.Status == Failed {
			findings[i].Status, findings[i].advice = Warning, true
		}
	}
	return findings
}

func badInput(subject, detail string) Finding {
	return Finding{Subject: subject, Status: Failed, Detail: detail, invalid: true}
}

// Unreadable is the finding about something that AWS would not show.
func Unreadable(subject string, err error) Finding {
	return Finding{Subject: subject, Status: Unknown, Detail: "could not be checked: " + awsapi.Explain(err), Err: err}
}

// A probe makes at most a few calls, one after another.
type probe func(context.Context) []Finding

// Cheap checks the images in ECR and the secrets in SSM. It makes no call for any others.
func Cheap(ctx context.Context, clients *awsapi.Clients, def *taskdef.Input) []Finding {
	c := NewChecker(clients)
	return run(ctx, c.imageProbes(def), c.secretProbes(def))
}

// run probes side by side, and keeps the order.
func run(ctx context.Context, kinds ...[]probe) []Finding {
	probes := slices.Concat(kinds...)
	findings := make([][]Finding, len(probes))
	var group sync.WaitGroup
	for i, probe := range probes {
		group.Go(func() { findings[i] = probe(awsapi.Optional(ctx)) })
	}
	group.Wait()
	return slices.Concat(findings...)
}

func advice(probes ...probe) probe {
	return func(ctx context.Context) []Finding {
		findings := run(ctx, probes)
		for i := range findings {
			findings[i].advice = true
		}
		return findings
	}
}

// yetToCome only warns of what the account lacks. A fault of the definition's own still fails.
func yetToCome(probes []probe) probe {
	return func(ctx context.Context) []Finding {
		findings := run(ctx, probes)
		for i, finding := range findings {
			if finding.Status == Failed && !finding.invalid {
				findings[i].Status = Warning
			}
		}
		return findings
	}
}

func known(findings ...Finding) probe {
	return func(context.Context) []Finding { return findings }
}
