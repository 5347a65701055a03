package awsapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
)

const batchLatency = time.Second

// echoBatcher replies with a call's keys, which it also sends to answered. Two keys make the call fail.
func echoBatcher(answered chan<- string) *batcher[string] {
	return newBatcher(3, func(ctx context.Context, _ string, keys []string) (string, error) {
		if err := sleep(ctx, batchLatency); err != nil {
			return "", err
		}
		reply := strings.Join(slices.Sorted(slices.Values(keys)), " ")
		answered <- reply
		for key, code := range map[string]string{"denied": "AccessDeniedException", "throttled": "ThrottlingException"} {
			if slices.Contains(keys, key) {
				return "", &smithy.GenericAPIError{Code: code, Fault: smithy.FaultClient}
			}
		}
		return reply, nil
	})
}

type batchCaller struct {
	scope, keys string
	attempts    int
	patience    time.Duration
	want        string
}

// read gives the reply, or else a word for the error.
func (c batchCaller) read(ctx context.Context, b *batcher[string]) string {
	ctx = WithAttempts(ctx, c.attempts)
	if c.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.patience)
		defer cancel()
	}
	reply, err := b.read(ctx, c.scope, strings.Fields(c.keys), 0)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline"
	case err != nil:
		return Code(err)
	}
	return reply
}

func TestBatcher(t *testing.T) {
	for name, test := range map[string]struct {
		callers []batchCaller
		calls   []string
	}{
		"callers share a call, and a key is sent once": {
			[]batchCaller{{keys: "a b", want: "a b c"}, {keys: "b c", want: "a b c"}}, []string{"a b c"},
		},
		"a call takes no more than it has room for": {
			[]batchCaller{{keys: "a b", want: "a b"}, {keys: "c d", want: "c d"}}, []string{"a b", "c d"},
		},
		"scopes stay apart": {
			[]batchCaller{{scope: "prod", keys: "a", want: "a"}, {scope: "staging", keys: "b", want: "b"}}, []string{"a", "b"},
		},
		"a caller keeps its own attempts": {
			[]batchCaller{{keys: "a", attempts: 1, want: "a"}, {keys: "b", want: "b"}}, []string{"a", "b"},
		},
		"a denied key fails only its caller": {
			[]batchCaller{{keys: "a", want: "a"}, {keys: "denied", want: "AccessDeniedException"}}, []string{"a", "a denied", "denied"},
		},
		"a throttled call is not multiplied": {
			[]batchCaller{{keys: "a", want: "ThrottlingException"}, {keys: "throttled", want: "ThrottlingException"}}, []string{"a throttled"},
		},
		"a deadline ends only its caller's wait": {
			[]batchCaller{{keys: "a", patience: batchLatency / 2, want: "deadline"}, {keys: "b", want: "a b"}}, []string{"a b"},
		},
		"a call that nobody waits for ends": {
			[]batchCaller{{keys: "a", patience: batchLatency / 2, want: "deadline"}}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				answered := make(chan string, 10)
				b := echoBatcher(answered)
				var callers sync.WaitGroup
				for i, c := range test.callers {
					callers.Go(func() {
						time.Sleep(time.Duration(i)) // the first caller sends the call
						if got := c.read(t.Context(), b); got != c.want {
							t.Errorf("the caller of %q got %q, want %q", c.keys, got, c.want)
						}
					})
				}
				callers.Wait()
				time.Sleep(batchLatency)
				var calls []string
				for len(answered) > 0 {
					calls = append(calls, <-answered)
				}
				if slices.Sort(calls); !slices.Equal(calls, test.calls) {
					t.Errorf("AWS answered %q, want %q", calls, test.calls)
				}
			})
		})
	}
}
