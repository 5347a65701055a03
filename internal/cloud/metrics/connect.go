package metrics

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/traffic"
)

// This file has what is special to Service Connect, whose callers' proxies count the answers.

// foreignShare is how many of a discovery name's requests may seem another service's, as when a count is late.
const foreignShare = 0.02

// Endpoint is a port that a service publishes with Service Connect.
type Endpoint struct{ Cluster, Service, DiscoveryName string }

// findEndpoints leaves out the ports with no appProtocol, whose answers nothing counts.
func findEndpoints(ctx context.Context, clients *awsapi.Clients, service *types.Service) (Groups, error) {
	primary := awsapi.PrimaryDeployment(service)
	config := primary.ServiceConnectConfiguration
	if config == nil || !config.Enabled || len(config.Services) == 0 {
		return nil, nil
	}
	found, err := revision.Describe(ctx, clients, aws.ToString(primary.TaskDefinition))
	if err != nil {
		return nil, err
	}
	groups := Groups{}
	for _, container := range found.Definition.ContainerDefinitions {
		for _, port := range container.PortMappings {
			i := slices.IndexFunc(config.Services, func(s types.ServiceConnectService) bool { return aws.ToString(s.PortName) == aws.ToString(port.Name) })
			if i < 0 || port.AppProtocol == "" {
				continue
			}
			name := cmp.Or(aws.ToString(config.Services[i].DiscoveryName), aws.ToString(port.Name))
			groups[aws.ToString(service.ServiceArn)+"/"+name] = Group{
				Endpoint: Endpoint{awsapi.ShortName(aws.ToString(service.ClusterArn)), aws.ToString(service.ServiceName), name},
				GRPC:     port.AppProtocol == types.ApplicationProtocolGrpc,
			}
		}
	}
	return groups, nil
}

// answers is a metric of the answers under a name. ServiceName and ClusterName would name the caller there.
func (e Endpoint) answers(name string) metric {
	return metric{namespace: connectNamespace, name: name, dimensions: [3]dimension{{"TargetDiscoveryName", e.DiscoveryName}}}
}

// requests counts those that this service received, and those that any service did under the same name.
func (e Endpoint) requests() (own, all metric) {
	all = metric{namespace: connectNamespace, name: requestsMetric, dimensions: [3]dimension{{"DiscoveryName", e.DiscoveryName}}}
	own = all
	own.dimensions[1], own.dimensions[2] = dimension{"ServiceName", e.Service}, dimension{"ClusterName", e.Cluster}
	return own, all
}

func (s *Series) isShared(e Endpoint) bool {
	own, all := e.requests()
	var ours, total float64
	for start, requests := range s.points[all] {
		if s.Now.Sub(time.Unix(start, 0)) >= traffic.Settling+time.Minute {
			ours, total = ours+s.points[own][start], total+requests
		}
	}
	return total-ours > foreignShare*total
}

// SharedName gives a discovery name of these groups under which another service answers too, or "". Such a
// group is given no traffic, since its answers cannot be told apart.
func (s *Series) SharedName(groups Groups) (name string) {
	for _, group := range groups {
		if s.shared[group.Endpoint] {
			name = max(name, group.DiscoveryName)
		}
	}
	return name
}
