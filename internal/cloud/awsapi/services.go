package awsapi

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const servicesPerCall = 10

// GoneError means that a service does not exist, or is being deleted.
type GoneError struct{ Cluster, Service, Status string }

func (e *GoneError) Error() string {
	if e.Status == "" {
		return fmt.Sprintf("cluster %s has no service %s; check the names, the region and the account", e.Cluster, e.Service)
	}
	return fmt.Sprintf("service %s in cluster %s is %s: it has been deleted", e.Service, e.Cluster, e.Status)
}

// Services merges many callers' reads of their services into few DescribeServices calls.
type Services struct {
	batcher *batcher[*ecs.DescribeServicesOutput]
}

func NewServices(clients *Clients) *Services {
	return &Services{newBatcher(servicesPerCall, func(ctx context.Context, cluster string, names []string) (*ecs.DescribeServicesOutput, error) {
		return clients.ECS().DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: names})
	})}
}

// Read describes a service with a call that begins within the given time: sooner, if another
// caller's read has room for it. The result is shared, and must not be changed.
func (s *Services) Read(ctx context.Context, cluster, name string, within time.Duration) (*types.Service, error) {
	out, err := s.batcher.read(ctx, cluster, []string{name}, within)
	if err != nil {
		return nil, err
	}
	gone := &GoneError{Cluster: ShortName(cluster), Service: ShortName(name)}
	for _, service := range out.Services {
		if aws.ToString(service.ServiceName) != ShortName(name) {
			continue
		}
		// The service may be in the reply under another caller's name for it, so AWS has not checked this one.
		if account := Account(aws.ToString(service.ServiceArn)); Account(name) != "" && Account(name) != account {
			return nil, fmt.Errorf("these credentials are for account %s, but the service is %s", account, name)
		}
		if gone.Status = aws.ToString(service.Status); gone.Status == "ACTIVE" {
			return &service, nil
		}
	}
	return nil, gone
}
