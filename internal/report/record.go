package report

import (
	"slices"
	"time"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// Warning is one that the log has shown.
type Warning struct {
	document.Problem
	// Service is empty unless the warning came as one service's event.
	Service string
}

// Warnings gives every warning of the run so far, so that none is only in the log.
func (l *Log) Warnings() []Warning {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}

// First gives the time of the first event of any of these kinds, or zero.
func (l *Log) First(kinds ...deploy.EventKind) (first time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kind := range kinds {
		if at, seen := l.firsts[kind]; seen && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first
}
