package awsapi

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

type bucket struct {
	name      string
	burst     int
	perSecond rate.Limit
}

// bucketOf gives AWS's documented token bucket, and a modest one where it documents none.
func bucketOf(service, operation string) bucket {
	switch service {
	case "ECS":
		return ecsBucket(operation)
	case "SSM":
		if operation == "PutParameter" {
			return bucket{operation, 3, 3}
		}
		return bucket{service, 40, 30} // starting tasks read their secrets from the same 40 a second
	case "CloudWatch":
		return cloudWatchBucket(operation)
	case "CloudWatch Logs":
		if operation == "FilterLogEvents" {
			return bucket{operation, 5, 5}
		}
		return bucket{service, 10, 10}
	default:
		return bucket{service, 40, 20}
	}
}

func cloudWatchBucket(operation string) bucket {
	if operation == "DescribeAlarms" {
		return bucket{operation, 3, 3} // ECS's own alarm checks draw on the same 9 a second
	}
	return bucket{operation, 40, 20}
}

func ecsBucket(operation string) bucket {
	switch operation {
	case "RegisterTaskDefinition", "DeregisterTaskDefinition":
		return bucket{"definition writes", 20, 1}
	case "DescribeTaskDefinition", "ListTaskDefinitions":
		return bucket{"definition reads", 50, 20}
	case "UpdateService":
		return bucket{operation, 50, 5}
	case "DescribeServices", "ListServices":
		return bucket{"service reads", 100, 20}
	case "DescribeTasks", "ListTasks":
		return bucket{"task reads", 100, 20}
	case "DescribeServiceDeployments", "ListServiceDeployments":
		return bucket{"deployment reads", 50, 20}
	case "RunTask", "StopTask":
		return bucket{"task writes", 100, 20}
	case "TagResource":
		return bucket{operation, 20, 10}
	default:
		return bucket{operation, 50, 20}
	}
}

type limits struct {
	mu       sync.Mutex
	limiters map[bucket]*rate.Limiter
}

func (l *limits) wait(ctx context.Context, b bucket) error {
	l.mu.Lock()
	limiter := l.limiters[b]
	if limiter == nil {
		limiter = rate.NewLimiter(b.perSecond, b.burst)
		l.limiters[b] = limiter
	}
	l.mu.Unlock()

	// Limiter.Wait would fail early near a deadline, with an error of its own.
	reservation := limiter.Reserve()
	err := sleep(ctx, reservation.Delay())
	if err != nil {
		reservation.Cancel()
	}
	return err
}

// Sleep waits for d, or until ctx ends or reaches its cutoff.
func Sleep(ctx context.Context, d time.Duration) error {
	ctx, cancel := untilCutoff(ctx, readGrace)
	defer cancel()
	return sleep(ctx, d)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
