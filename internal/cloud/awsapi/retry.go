package awsapi

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

const (
	readDeadline  = 5 * time.Second
	writeDeadline = 10 * time.Second

	usualAttempts     = 10
	throttledAttempts = 20
	optionalAttempts  = 3
	maxRefreshes      = 3
)

type (
	attemptsKey struct{}
	counterKey  struct{}
	guardKey    struct{}
)

// WithAttempts allows each call under ctx so many attempts. Zero gives them the usual number.
func WithAttempts(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, attemptsKey{}, n)
}

// Once allows each call under ctx a single attempt, for loops that come round again anyway.
func Once(ctx context.Context) context.Context { return WithAttempts(ctx, 1) }

// Optional allows each call under ctx only a few attempts, for answers that we can do without.
func Optional(ctx context.Context) context.Context {
	if attemptsAllowed(ctx) > 0 {
		return ctx
	}
	return WithAttempts(ctx, optionalAttempts)
}

func attemptsAllowed(ctx context.Context) int {
	n, _ := ctx.Value(attemptsKey{}).(int)
	return n
}

// Counted adds each attempt made under ctx to calls.
func Counted(ctx context.Context, calls *atomic.Int64) context.Context {
	return context.WithValue(ctx, counterKey{}, calls)
}

// Guarded asks guard before each retry of a call under ctx, and ends the call with its error. The
// look that allowed a write goes out of date while the write is throttled.
func Guarded(ctx context.Context, guard func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// caller is the middleware that stands in for the SDK's retries.
type caller struct {
	limits      limits
	credentials aws.CredentialsProvider

	jitterMu sync.Mutex
	jitter   *rand.Rand
}

func newCaller(credentials aws.CredentialsProvider) *caller {
	return &caller{
		limits: limits{limiters: map[bucket]*rate.Limiter{}}, credentials: credentials,
		// The clock keeps processes apart, and makes a run on virtual time repeatable.
		jitter: rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0)),
	}
}

func (c *caller) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(c, middleware.Before)
}

func (*caller) ID() string { return "ecsdeploy" }

func (c *caller) HandleInitialize(
	ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
) (out middleware.InitializeOutput, metadata middleware.Metadata, err error) {
	operation := middleware.GetOperationName(ctx)
	limit := bucketOf(middleware.GetServiceID(ctx), operation)
	repeatable, deadline, grace := isRepeatable(operation), writeDeadline, writeGrace
	if repeatable {
		deadline, grace = readDeadline, readGrace
	}
	ctx, cancel := untilCutoff(ctx, grace)
	defer cancel()
	refreshes := 0
	for attempt := 1; ; attempt++ {
		if err := c.limits.wait(ctx, limit); err != nil {
			return out, metadata, &unsentError{err}
		}
		if err := c.signIn(ctx); err != nil {
			return out, metadata, err
		}
		if calls, ok := ctx.Value(counterKey{}).(*atomic.Int64); ok {
			calls.Add(1)
		}
		attemptCtx, cancel := context.WithTimeout(ctx, deadline)
		out, metadata, err = next.HandleInitialize(attemptCtx, in)
		cancel()

		guard, guarded := ctx.Value(guardKey{}).(func() error)
		pauses := attempt
		if guarded && attempt%2 == 1 {
			pauses = 1 // the guard's look may have taken the call that AWS had to spare, so two tries share one look
		}
		switch {
		case err == nil || ctx.Err() != nil || Abandoned(ctx):
			return out, metadata, err
		case isExpired(err) && refreshes < maxRefreshes && c.dropCredentials():
			refreshes++
		case attempt >= attemptsFor(ctx, err, repeatable):
			return out, metadata, err
		case Sleep(ctx, c.backoff(pauses, IsThrottled(err))) != nil:
			return out, metadata, err
		}
		if guarded {
			if err := guard(); err != nil {
				return out, metadata, &unsentError{err}
			}
		}
	}
}

// signIn fetches credentials outside the attempt's deadline, since a person may be typing a code.
func (c *caller) signIn(ctx context.Context) error {
	if c.credentials == nil || aws.IsCredentialsProvider(c.credentials, aws.AnonymousCredentials{}) {
		return nil
	}
	if _, err := c.credentials.Retrieve(ctx); err != nil {
		return &unsentError{&CredentialsError{err}}
	}
	return nil
}

func (c *caller) dropCredentials() bool {
	cache, ok := c.credentials.(interface{ Invalidate() })
	if ok {
		cache.Invalidate()
	}
	return ok
}

func isRepeatable(operation string) bool {
	for _, prefix := range []string{"Describe", "List", "Get", "BatchGet", "Filter", "Simulate", "AssumeRole", "TagResource"} {
		if strings.HasPrefix(operation, prefix) {
			return true
		}
	}
	return false
}

func attemptsFor(ctx context.Context, err error, repeatable bool) int {
	if !IsTransient(err) || (!repeatable && MayHaveApplied(err)) {
		return 1
	}
	if attempts := attemptsAllowed(ctx); attempts > 0 {
		return attempts
	}
	if IsThrottled(err) {
		return throttledAttempts
	}
	return usualAttempts
}

func (c *caller) backoff(attempt int, throttled bool) time.Duration {
	first := 100 * time.Millisecond
	if throttled {
		first = 400 * time.Millisecond
	}
	ceiling := min(first<<min(attempt-1, 10), 10*time.Second)
	c.jitterMu.Lock()
	defer c.jitterMu.Unlock()
	return ceiling/2 + time.Duration(c.jitter.Int64N(int64(ceiling/2)))
}
