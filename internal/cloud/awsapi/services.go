package awsapi

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const (
	servicesPerCall = 10
	// gathering lets callers that arrive together share a call.
	gathering = time.Millisecond
)

// GoneError means that a service does not exist, or is being deleted.
type GoneError struct{ Cluster, Service, Status string }

func (e *GoneError) Error() string {
	if e.Status == "" {
		return fmt.Sprintf("cluster %s has no service %s; check the names, the region and the account", e.Cluster, e.Service)
	}
	return fmt.Sprintf("service %s in cluster %s is %s: it has been deleted", e.Service, e.Cluster, e.Status)
}

// Services merges many callers' reads of their services into few DescribeServices calls. It is safe
// for concurrent use, and runs nothing while nobody waits.
type Services struct {
	clients *Clients
	mu      sync.Mutex
	waiting map[string][]*reader // by cluster
}

type reader struct {
	service string
	due     time.Time
	answers chan answer
	// insists means that it has no loop to come round again.
	insists bool
	// leave is set once a call has taken the reader.
	leave func()
}

type answer struct {
	service *types.Service
	err     error
}

func NewServices(clients *Clients) *Services {
	return &Services{clients: clients, waiting: map[string][]*reader{}}
}

// Read describes a service with a call that begins within the given time: sooner, if another
// caller's read has room for it. The result is shared, and must not be changed.
func (s *Services) Read(ctx context.Context, cluster, service string, within time.Duration) (*types.Service, error) {
	within = max(within, gathering)
	me := &reader{service: service, due: time.Now().Add(within), answers: make(chan answer, 1), insists: attemptsAllowed(ctx) == 0}
	s.mu.Lock()
	s.waiting[cluster] = append(s.waiting[cluster], me)
	s.mu.Unlock()

	timer := time.NewTimer(within)
	defer timer.Stop()
	for {
		select {
		case got := <-me.answers:
			return got.service, got.err
		case <-timer.C:
			s.send(ctx, cluster, me)
		case <-ctx.Done():
			s.withdraw(cluster, me)
			return nil, ctx.Err()
		}
	}
}

// send starts a call for first and the most urgent others, unless another's call has taken it.
// The call lasts for as long as any of them waits for it.
func (s *Services) send(ctx context.Context, cluster string, first *reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dequeue(cluster, first) {
		return
	}
	queue := s.waiting[cluster]
	slices.SortStableFunc(queue, func(a, b *reader) int { return a.due.Compare(b.due) })
	others := min(servicesPerCall-1, len(queue))
	batch := append([]*reader{first}, queue[:others]...)
	s.waiting[cluster] = queue[others:]

	if slices.ContainsFunc(batch, func(r *reader) bool { return r.insists }) {
		ctx = WithAttempts(ctx, 0)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	waiting := len(batch)
	for _, r := range batch {
		r.leave = func() {
			if waiting--; waiting == 0 {
				cancel()
			}
		}
	}
	go func() {
		defer cancel()
		s.describe(ctx, cluster, batch)
	}()
}

func (s *Services) withdraw(cluster string, r *reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dequeue(cluster, r) {
		r.leave()
	}
}

func (s *Services) dequeue(cluster string, r *reader) bool {
	i := slices.Index(s.waiting[cluster], r)
	if i >= 0 {
		s.waiting[cluster] = slices.Delete(s.waiting[cluster], i, i+1)
	}
	return i >= 0
}

func (s *Services) describe(ctx context.Context, cluster string, batch []*reader) {
	var names []string
	for _, r := range batch {
		if !slices.ContainsFunc(names, func(name string) bool { return sameService(name, r.service) }) {
			names = append(names, r.service)
		}
	}
	out, err := s.clients.ECS().DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: names})
	for _, r := range batch {
		if err != nil {
			r.answers <- answer{err: err}
			continue
		}
		r.answers <- pick(out.Services, cluster, r.service)
	}
}

func pick(services []types.Service, cluster, name string) answer {
	gone := &GoneError{Cluster: ShortName(cluster), Service: ShortName(name)}
	for _, service := range services {
		if !sameService(aws.ToString(service.ServiceName), name) {
			continue
		}
		// A call may have been sent under another caller's name for the service, so AWS has not checked this one.
		if account := Account(aws.ToString(service.ServiceArn)); Account(name) != "" && Account(name) != account {
			return answer{err: fmt.Errorf("these credentials are for account %s, but the service is %s", account, name)}
		}
		if gone.Status = aws.ToString(service.Status); gone.Status == "ACTIVE" {
			return answer{service: &service}
		}
	}
	return answer{err: gone}
}

func sameService(a, b string) bool { return ShortName(a) == ShortName(b) }
