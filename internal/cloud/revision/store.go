package revision

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// tagAttempts outlasts a burst of errors, and holds a run up for only a few seconds.
const tagAttempts = 6

// ErrForeign means that another tool registered the revision, and would see a tag of ours as drift.
var ErrForeign = errors.New("the revision has no tags of ours")

// Store keeps the revisions that one run has read, since a deregistered one may not be readable
// later. It is safe for concurrent use. What it gives is shared, and must not be changed.
type Store struct {
	clients *awsapi.Clients
	mu      sync.Mutex
	byARN   map[string]*Revision
	// arns holds what other names were found to mean, and reading the reads that are under way.
	arns    map[string]string
	reading map[string]chan struct{}
}

func NewStore(clients *awsapi.Clients) *Store {
	return &Store{clients: clients, byARN: map[string]*Revision{}, arns: map[string]string{}, reading: map[string]chan struct{}{}}
}

// Get reads a revision by ARN, family:N or family, once however many ask for it at the same time.
func (s *Store) Get(ctx context.Context, name string) (*Revision, error) {
	s.mu.Lock()
	found, read := s.byARN[cmp.Or(s.arns[name], name)], s.reading[name]
	mine := found == nil && read == nil
	if mine {
		read = make(chan struct{})
		s.reading[name] = read
	}
	s.mu.Unlock()
	switch {
	case found != nil:
		return found, nil
	case mine:
		defer close(read)
		return s.read(ctx, name)
	}
	select {
	case <-read:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	found = s.byARN[s.arns[name]]
	s.mu.Unlock()
	if found != nil {
		return found, nil
	}
	return s.read(ctx, name) // the other read failed, and this caller needs an error of its own
}

func (s *Store) read(ctx context.Context, name string) (*Revision, error) {
	found, err := Describe(ctx, s.clients, name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.reading, name); err == nil {
		s.byARN[found.ARN], s.arns[name] = found, found.ARN
	}
	return found, err
}

// Known gives a revision that has been read already, or nil.
func (s *Store) Known(arn string) *Revision {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byARN[arn]
}

// Definition gives the definition of a revision that has been read already, or nil.
func (s *Store) Definition(arn string) *taskdef.Input {
	if found := s.Known(arn); found != nil {
		return found.Definition
	}
	return nil
}

// Keep adds a revision that was read or registered elsewhere.
func (s *Store) Keep(found *Revision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byARN[found.ARN] = found
}

// Register is the function Register, and keeps the new revision.
func (s *Store) Register(ctx context.Context, def *taskdef.Input, untagged func(error)) (*Revision, error) {
	registered, err := Register(ctx, s.clients, def, untagged)
	if err == nil {
		s.Keep(registered)
	}
	return registered, err
}

// Tag sets tags on a revision that we registered. It gives ErrForeign for any other.
func (s *Store) Tag(ctx context.Context, arn string, set ...types.Tag) error {
	ctx = awsapi.WithAttempts(ctx, tagAttempts)
	found, err := s.Get(ctx, arn)
	if err != nil {
		return err
	}
	if !tags.Sealed(found.Definition) {
		return ErrForeign
	}
	if _, err := s.clients.ECS().TagResource(ctx, &ecs.TagResourceInput{ResourceArn: &found.ARN, Tags: set}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found = s.byARN[found.ARN] // another service may have tagged it meanwhile
	tagged, def := *found, *found.Definition
	kept := slices.DeleteFunc(slices.Clone(def.Tags), func(old types.Tag) bool {
		return slices.ContainsFunc(set, func(tag types.Tag) bool { return aws.ToString(tag.Key) == aws.ToString(old.Key) })
	})
	def.Tags, tagged.Definition = slices.Concat(kept, set), &def
	s.byARN[found.ARN] = &tagged
	return nil
}
