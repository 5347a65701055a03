// Package store keeps in SSM Parameter Store what AWS does not record of a service: its hold, and a
// journal of who did what and why. No tool that owns the service sees drift there. The names and
// values are a stored format, which every later version must read.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
)

const (
	// Root begins the name of every parameter here.
	Root = "/ecsdeploy/"
	// MaxReason is in characters. At six bytes of JSON each, a value still fits SSM's 4 KB.
	MaxReason = 500

	namesPerCall = 10
	// gathering is how long a read waits for others to share its call.
	gathering     = time.Millisecond
	readPatience  = 3 * time.Second
	writeAttempts = 4
)

// ServiceName names a service. Either part may be an ARN.
type ServiceName struct{ Cluster, Name string }

func (s ServiceName) String() string {
	return awsapi.ShortName(s.Cluster) + "/" + awsapi.ShortName(s.Name)
}

// Path begins the names of the service's parameters.
func (s ServiceName) Path() string { return Root + s.String() + "/" }

// Store merges reads that are made side by side, ten a call.
type Store struct {
	clients *awsapi.Clients

	mu   sync.Mutex
	open *batch
	// fleets holds the reads of the clusters' journals, which all their services share.
	fleets map[string]*fleetRead
}

func New(clients *awsapi.Clients) *Store {
	return &Store{clients: clients, fleets: map[string]*fleetRead{}}
}

type batch struct {
	names []string
	done  chan struct{}
	found []types.Parameter
	err   error
}

// get gives nil for a parameter that does not exist.
func (s *Store) get(ctx context.Context, name string) (*types.Parameter, error) {
	b, first := s.join(name)
	if first {
		s.send(ctx, b)
	}
	select {
	case <-b.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if errors.Is(b.err, context.Canceled) && ctx.Err() == nil {
		return s.get(ctx, name) // only the caller that sent the batch has given up
	}
	if i := slices.IndexFunc(b.found, func(p types.Parameter) bool { return aws.ToString(p.Name) == name }); i >= 0 {
		return &b.found[i], nil
	}
	return nil, b.err
}

func (s *Store) join(name string) (b *batch, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first = s.open == nil || len(s.open.names) == namesPerCall; first {
		s.open = &batch{done: make(chan struct{})}
	}
	if !slices.Contains(s.open.names, name) {
		s.open.names = append(s.open.names, name)
	}
	return s.open, first
}

func (s *Store) send(ctx context.Context, b *batch) {
	defer close(b.done)
	time.Sleep(gathering)
	s.mu.Lock()
	if s.open == b {
		s.open = nil
	}
	s.mu.Unlock()
	b.found, b.err = s.read(ctx, b.names)
}

func (s *Store) read(ctx context.Context, names []string) ([]types.Parameter, error) {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	out, err := s.clients.SSM().GetParameters(ctx, &ssm.GetParametersInput{Names: names})
	if err != nil {
		return nil, err
	}
	return out.Parameters, nil
}

// put overwrites a parameter with value as JSON. To write the same value twice does no harm.
func (s *Store) put(ctx context.Context, name string, value any) error {
	in := &ssm.PutParameterInput{
		Name: &name, Type: types.ParameterTypeString, Overwrite: aws.Bool(true),
		Value: aws.String(encode(value)),
	}
	for attempt := 1; ; attempt++ {
		_, err := s.clients.SSM().PutParameter(ctx, in)
		again := awsapi.Code(err) == "TooManyUpdates" || awsapi.MayHaveApplied(err)
		if !again || attempt == writeAttempts || awsapi.Sleep(ctx, time.Duration(attempt)*200*time.Millisecond) != nil {
			return err
		}
	}
}

func encode(value any) string {
	data, _ := json.Marshal(value)                                // it holds only text, switches and times
	return strings.ReplaceAll(string(data), "{{", `\u007b\u007b`) // SSM refuses what looks like a reference
}

func shortened(reason string) string {
	if runes := []rune(reason); len(runes) > MaxReason {
		return string(runes[:MaxReason-1]) + "…"
	}
	return reason
}

// Timestamp is how a time stands in a sentence or a table.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04Z") }

// Who names a caller in a sentence, with the person behind it if that is known.
func Who(callerARN, person string) string {
	caller := "an unknown caller"
	if callerARN != "" {
		caller = awsapi.CallerName(callerARN)
	}
	if person == "" {
		return caller
	}
	return person + " (" + caller + ")"
}
