package preflight

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Target is the container and port to which a load balancer sends requests.
type Target struct {
	Container string
	Port      int32
}

func (t Target) String() string { return fmt.Sprintf("container %s, port %d", t.Container, t.Port) }

// Targets lists a service's, once each. Under CodeDeploy they may stand only on its task sets.
func Targets(service *types.Service) []Target {
	balancers := service.LoadBalancers
	for _, set := range service.TaskSets {
		if len(balancers) == 0 && aws.ToString(set.Status) == "PRIMARY" {
			balancers = set.LoadBalancers
		}
	}
	var targets []Target
	for _, balancer := range balancers {
		target := Target{aws.ToString(balancer.ContainerName), aws.ToInt32(balancer.ContainerPort)}
		if target.Container != "" && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// targets gives the one that the user's AppSpec names, and otherwise the service's.
func (s *ServiceSubject) targets() []Target {
	if info := s.appSpec().LoadBalancerInfo; info != nil {
		return []Target{{info.ContainerName, info.ContainerPort}}
	}
	return Targets(s.Service)
}

func (s *ServiceSubject) loadBalancer(def *taskdef.Input) (findings []Finding) {
	if awsapi.IsExpress(s.Service) && len(Targets(s.Service)) == 0 {
		if main := revision.Container(def, "Main"); main == nil || len(main.PortMappings) == 0 {
			return []Finding{badInput(aws.ToString(s.ServiceName), "is an Express Mode service, so its task definition needs a container named Main, with a port mapping")}
		}
	}
	const subject = "load balancer"
	for _, target := range s.targets() {
		finding := Finding{Subject: subject, Status: OK, Detail: fmt.Sprintf("targets %s, which the task definition has", target)}
		if lack := target.lackIn(def); lack != "" {
			finding = badInput(subject, fmt.Sprintf("targets %s, but %s", target, lack))
			finding.alone = "the load balancer of " + aws.ToString(s.ServiceName)
		}
		findings = append(findings, finding)
	}
	return findings
}

// lackIn says what def lacks for this target, if anything.
func (t Target) lackIn(def *taskdef.Input) string {
	var names []string
	for _, container := range def.ContainerDefinitions {
		if aws.ToString(container.Name) == t.Container {
			return t.lackAmong(container.PortMappings)
		}
		names = append(names, aws.ToString(container.Name))
	}
	return "the task definition has no such container, only " + strings.Join(names, ", ")
}

func (t Target) lackAmong(mappings []types.PortMapping) string {
	var ports []string
	for _, mapping := range mappings {
		first, last := aws.ToInt32(mapping.ContainerPort), aws.ToInt32(mapping.ContainerPort)
		shown := strconv.Itoa(int(first))
		if mapping.ContainerPortRange != nil {
			shown = *mapping.ContainerPortRange
			_, _ = fmt.Sscanf(shown, "%d-%d", &first, &last) // a malformed range holds no port
		}
		if first <= t.Port && t.Port <= last {
			return ""
		}
		ports = append(ports, shown)
	}
	if len(ports) == 0 {
		return "that container has no portMappings"
	}
	return "that container maps only " + strings.Join(ports, ", ")
}
