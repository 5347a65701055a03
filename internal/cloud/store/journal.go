package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"golang.org/x/sync/errgroup"
)

// JournalDepth is the number of versions that SSM keeps of a parameter.
const JournalDepth = 100

// Entry is what one command did to a service. Revisions are family:N.
type Entry struct {
	// Time is when the command ended.
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Outcome string    `json:"outcome"`
	By      string    `json:"by,omitempty"`
	Person  string    `json:"person,omitempty"`
	Build   string    `json:"build,omitempty"`
	// Deployment is the one that the command started or followed, and Revision is what it asked for.
	Deployment string `json:"deployment,omitempty"`
	Revision   string `json:"revision,omitempty"`
	// Reason is the cause of a failure, or else the command's --reason.
	Reason string  `json:"reason,omitempty"`
	Undid  *Undone `json:"undid,omitempty"`
	// Parts stands in a cluster's journal in place of the fields that differ by service.
	Parts []string `json:"parts,omitempty"`
}

// JournalName is that of the parameter whose versions are the service's entries.
func (s ServiceName) JournalName() string { return s.Path() + "journal" }

// Append adds an entry as a new version, so that two commands which end at once both keep theirs.
func (s *Store) Append(ctx context.Context, service ServiceName, entry Entry) error {
	return s.put(ctx, service.JournalName(), entry.bounded())
}

func (e Entry) bounded() Entry {
	if e.Reason = shortened(e.Reason); len(e.Build) > 256 {
		e.Build = "" // a link that is cut leads nowhere
	}
	return e
}

// Journal gives the service's last entries, newest first, with its part in those of fleets.
func (s *Store) Journal(ctx context.Context, service ServiceName, limit int) ([]Entry, error) {
	shared := make(chan []Entry, 1)
	go func() { shared <- s.fleetEntries(ctx, service, limit) }()
	var entries []Entry
	newest, err := s.get(ctx, service.JournalName())
	if newest != nil {
		entries, err = s.versions(ctx, newest, limit)
	}
	entries = append(entries, <-shared...)
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return entries, err
}

// versions reads a journal back from its newest version. It leaves out any version that is not an entry.
func (s *Store) versions(ctx context.Context, newest *types.Parameter, limit int) ([]Entry, error) {
	var earlier []string
	for version := newest.Version - 1; version > max(0, newest.Version-int64(limit)); version-- {
		earlier = append(earlier, fmt.Sprintf("%s:%d", aws.ToString(newest.Name), version))
	}
	calls := slices.Collect(slices.Chunk(earlier, namesPerCall))
	found := make([][]types.Parameter, len(calls))
	var reads errgroup.Group
	for i, names := range calls {
		reads.Go(func() (err error) {
			found[i], err = s.read(ctx, names)
			return err
		})
	}
	err := reads.Wait()
	return entriesOf(append(slices.Concat(found...), *newest)), err
}

func entriesOf(versions []types.Parameter) (entries []Entry) {
	slices.SortFunc(versions, func(a, b types.Parameter) int { return cmp.Compare(b.Version, a.Version) })
	// A write whose reply was lost may have been made twice.
	versions = slices.CompactFunc(versions, func(a, b types.Parameter) bool { return aws.ToString(a.Value) == aws.ToString(b.Value) })
	for _, version := range versions {
		var entry Entry
		if json.Unmarshal([]byte(aws.ToString(version.Value)), &entry) == nil && entry.Command != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
