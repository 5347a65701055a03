package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

// This file records a command on several services once, in their cluster's journal, since SSM takes only
// three writes a second.

const (
	// mostBytes is the size of a standard parameter.
	mostBytes = 4096
	shortHash = 12
	// A part is these words: service, outcome, deployment, revision, and the revision, fingerprint and commit
	// that were undone. A word that is missing is a dash.
	partWords = 7
)

// FleetJournalName names the parameter whose versions are the entries of a cluster's fleets.
func FleetJournalName(cluster string) string { return Root + awsapi.ShortName(cluster) + "/journal" }

// Record adds one command's entries, which differ only in what became of each service.
func (s *Store) Record(ctx context.Context, entries map[ServiceName]Entry) error {
	clusters := map[string][]ServiceName{}
	for _, service := range slices.SortedFunc(maps.Keys(entries), func(a, b ServiceName) int { return cmp.Compare(a.String(), b.String()) }) {
		name := FleetJournalName(service.Cluster)
		clusters[name] = append(clusters[name], service)
	}
	var writes errgroup.Group
	for name, services := range clusters {
		writes.Go(func() error { return s.recordIn(ctx, name, services, entries) })
	}
	return writes.Wait()
}

func (s *Store) recordIn(ctx context.Context, name string, services []ServiceName, entries map[ServiceName]Entry) error {
	var writes errgroup.Group
	if len(services) > 1 {
		for _, entry := range pack(services, entries) {
			writes.Go(func() error { return s.put(ctx, name, entry) })
		}
		// A role may be allowed its services' own journals, and not their cluster's.
		if err := writes.Wait(); !awsapi.IsDenied(err) {
			return err
		}
	}
	var own errgroup.Group
	for _, service := range services {
		own.Go(func() error { return s.Append(ctx, service, entries[service]) })
	}
	return own.Wait()
}

// pack gives as few entries as hold the services' parts. Services share an entry only if they share a reason.
func pack(services []ServiceName, entries map[ServiceName]Entry) (packed []Entry) {
	open := map[string]int{}
	for _, service := range services {
		entry := entries[service].bounded()
		part := partOf(service, entry)
		if i, ok := open[entry.Reason]; ok && len(encode(packed[i]))+len(encode(part))+1 <= mostBytes {
			packed[i].Parts = append(packed[i].Parts, part)
			continue
		}
		entry.Outcome, entry.Deployment, entry.Revision, entry.Undid, entry.Parts = "", "", "", nil, []string{part}
		open[entry.Reason], packed = len(packed), append(packed, entry)
	}
	return packed
}

func partOf(service ServiceName, entry Entry) string {
	undid := cmp.Or(entry.Undid, &Undone{})
	short := func(hash string) string { return hash[:min(len(hash), shortHash)] }
	words := []string{awsapi.ShortName(service.Name), entry.Outcome, entry.Deployment, entry.Revision, undid.Revision, short(undid.Fingerprint), short(undid.Commit)}
	for i, word := range words {
		words[i] = cmp.Or(strings.ReplaceAll(word, " ", "_"), "-")
	}
	return strings.Join(words, " ")
}

// forService gives a fleet's entry as the service's own, or false if the service has no part in it.
func (e Entry) forService(service ServiceName) (Entry, bool) {
	for _, part := range e.Parts {
		words := strings.Fields(part)
		if len(words) < partWords || words[0] != awsapi.ShortName(service.Name) {
			continue
		}
		for i, word := range words {
			if word == "-" {
				words[i] = ""
			}
		}
		if e.Outcome, e.Deployment, e.Revision, e.Parts = words[1], words[2], words[3], nil; words[4] != "" {
			e.Undid = &Undone{Revision: words[4], Fingerprint: words[5], Commit: words[6]}
		}
		return e, true
	}
	return e, false
}

type fleetRead struct {
	done    chan struct{}
	entries []Entry
}

// fleetEntries gives none if the cluster's journal cannot be read. That read has a call of its own, since a
// denial of one name fails a whole call.
func (s *Store) fleetEntries(ctx context.Context, service ServiceName, limit int) (entries []Entry) {
	name := FleetJournalName(service.Cluster)
	key := fmt.Sprint(name, limit)
	s.mu.Lock()
	read, begun := s.fleets[key]
	if !begun {
		read = &fleetRead{done: make(chan struct{})}
		s.fleets[key] = read
	}
	s.mu.Unlock()
	if !begun {
		if newest, _ := s.read(ctx, []string{name}); len(newest) > 0 {
			read.entries, _ = s.versions(ctx, &newest[0], limit)
		}
		close(read.done)
	}
	select {
	case <-read.done:
	case <-ctx.Done():
		return nil
	}
	for _, entry := range read.entries {
		if own, ok := entry.forService(service); ok {
			entries = append(entries, own)
		}
	}
	return entries
}
