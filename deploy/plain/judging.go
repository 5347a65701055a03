package plain

import (
	"context"
	"time"
)

// Judging adds to the checks that every release gets, on its errors and its latency. What it asks for counts from
// the release's first traffic to its verdict, and fails the release if it stays unreadable for two minutes.
type Judging struct {
	// Alarms names CloudWatch alarms. One that begins to ring fails the release.
	Alarms []string
	// Judge5xx insists on the verdict on errors, and waits up to 12 minutes for the load balancer's counts.
	Judge5xx bool
	Monitors []Monitor
	// WarnOnly names checks that never fail the release: "errors", "latency", "alarms" or "monitors".
	WarnOnly []string
}

// Monitor is a check of the caller's that is repeated.
type Monitor struct {
	Name string
	// Every is the time between two runs. Zero means 30 seconds.
	Every time.Duration
	// Failures is how many errors in a row fail the release. Zero means 2.
	Failures int
	// Run gets the new release's share of the traffic, in percent. It must return when its context ends.
	Run func(ctx context.Context, release Release, traffic float64) error
}

// Check is what one check made of a release.
type Check struct {
	// Name is tasks, errors, latency, alarms, monitors or logs.
	Name string `json:"name"`
	// Status is passed, failed, warned or not-judged.
	Status string `json:"status"`
	Detail string `json:"detail"`
}
