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

func TestBatcher(t *testing.T) {
	const latency = time.Second
	type caller struct {
		scope, keys string
		attempts    int
		patience    time.Duration
		want        string // the reply, or the error
	}
	for name, test := range map[string]struct {
		callers []caller
		calls   []string
	}{
		"callers share a call, and a key is sent once": {
			[]caller{{keys: "a b", want: "a b c"}, {keys: "b c", want: "a b c"}}, []string{"a b c"},
		},
		"a call takes no more than it has room for": {
			[]caller{{keys: "a b", want: "a b"}, {keys: "c d", want: "c d"}}, []string{"a b", "c d"},
		},
		"scopes stay apart": {
			[]caller{{scope: "prod", keys: "a", want: "a"}, {scope: "staging", keys: "b", want: "b"}}, []string{"a", "b"},
		},
		"a caller keeps its own attempts": {
			[]caller{{keys: "a", attempts: 1, want: "a"}, {keys: "b", want: "b"}}, []string{"a", "b"},
		},
		"a denied key fails only its caller": {
			[]caller{{keys: "a", want: "a"}, {keys: "denied", want: "AccessDeniedException"}}, []string{"a", "a denied", "denied"},
		},
		"a throttled call is not multiplied": {
			[]caller{{keys: "a", want: "ThrottlingException"}, {keys: "throttled", want: "ThrottlingException"}}, []string{"a throttled"},
		},
		"a deadline ends only its caller's wait": {
			[]caller{{keys: "a", patience: latency / 2, want: "deadline"}, {keys: "b", want: "a b"}}, []string{"a b"},
		},
		"a call that nobody waits for ends": {
			[]caller{{keys: "a", patience: latency / 2, want: "deadline"}}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				answered := make(chan string, 10)
				b := newBatcher(3, func(ctx context.Context, _ string, keys []string) (string, error) {
					if err := sleep(ctx, latency); err != nil {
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
				var callers sync.WaitGroup
				for i, c := range test.callers {
					callers.Go(func() {
						time.Sleep(time.Duration(i)) // the first caller sends the call
						ctx := WithAttempts(t.Context(), c.attempts)
						if c.patience > 0 {
							var cancel context.CancelFunc
							ctx, cancel = context.WithTimeout(ctx, c.patience)
							defer cancel()
						}
						got, err := b.read(ctx, c.scope, strings.Fields(c.keys), 0)
						if errors.Is(err, context.DeadlineExceeded) {
							got = "deadline"
						} else if err != nil {
							got = Code(err)
						}
						if got != c.want {
							t.Errorf("the caller of %q got %q, want %q", c.keys, got, c.want)
						}
					})
				}
				callers.Wait()
				time.Sleep(latency)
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
