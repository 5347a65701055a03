package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// OnFargate is false where neither is set, since the cluster's default then decides.
func OnFargate(launch types.LaunchType, strategy []types.CapacityProviderStrategyItem) bool {
	return launch == types.LaunchTypeFargate || slices.ContainsFunc(strategy, func(item types.CapacityProviderStrategyItem) bool {
		return isFargateProvider(aws.ToString(item.CapacityProvider))
	})
}

func isFargateProvider(name string) bool { return name == "FARGATE" || name == "FARGATE_SPOT" }

// fargateFit holds a definition to Fargate's rules, which ECS applies at registration only if
// requiresCompatibilities asks for them.
func fargateFit(subject string, def *taskdef.Input) []Finding {
	if needs := fargateNeeds(def); len(needs) > 0 {
		return []Finding{badInput(subject, "runs on Fargate, so its task definition needs "+strings.Join(needs, "; "))}
	}
	if doubts := fargateDoubts(def); len(doubts) > 0 && !slices.Contains(def.RequiresCompatibilities, types.CompatibilityFargate) {
		return []Finding{{Subject: subject, Status: Warning, Detail: "runs on Fargate, which may refuse " + strings.Join(doubts, ", ")}}
	}
	return []Finding{{Subject: subject, Status: OK, Detail: "runs on Fargate, which the task definition fits"}}
}

// fargateNeeds lists what ECS is known to insist on.
func fargateNeeds(def *taskdef.Input) []string {
	var needs phrases
	needs.add(def.NetworkMode != types.NetworkModeAwsvpc, "networkMode awsvpc")
	needs.add(aws.ToString(def.Cpu) == "" || aws.ToString(def.Memory) == "", "both cpu and memory at the top")
	for _, volume := range def.Volumes {
		needs.add(volume.Host != nil && aws.ToString(volume.Host.SourcePath) != "", "no volume with a sourcePath")
	}
	for _, container := range def.ContainerDefinitions {
		_, inECR := ParseECR(aws.ToString(container.Image))
		needs.add(aws.ToBool(container.Privileged), "no privileged container")
		needs.add(aws.ToString(def.ExecutionRoleArn) == "" && (inECR || logDriver(container) == types.LogDriverAwslogs), "an executionRoleArn, for ECR and awslogs")
	}
	return needs
}

// fargateDoubts lists the limits that AWS documents, and may have lifted.
func fargateDoubts(def *taskdef.Input) []string {
	var doubts phrases
	cpu, _ := taskdef.CPUUnits(aws.ToString(def.Cpu))
	memory, _ := taskdef.MemoryMiB(aws.ToString(def.Memory))
	doubts.add(!taskdef.IsFargateSize(cpu, memory), fmt.Sprintf("cpu %d with memory %d", cpu, memory))
	doubts.add(def.IpcMode != "", "ipcMode")
	doubts.add(def.PidMode == types.PidModeHost, "pidMode host")
	doubts.add(len(def.PlacementConstraints) > 0, "placementConstraints")
	for _, volume := range def.Volumes {
		doubts.add(volume.DockerVolumeConfiguration != nil, "a Docker volume")
	}
	for _, container := range def.ContainerDefinitions {
		driver := logDriver(container)
		doubts.add(!slices.Contains([]types.LogDriver{"", types.LogDriverAwslogs, types.LogDriverSplunk, types.LogDriverAwsfirelens}, driver), "the log driver "+string(driver))
		doubts.add(slices.ContainsFunc(container.ResourceRequirements, func(r types.ResourceRequirement) bool { return r.Type == types.ResourceTypeGpu }), "a GPU")
		doubts.add(len(container.Links) > 0, "links")
		doubts.add(len(container.ExtraHosts) > 0, "extraHosts")
		doubts.add(len(container.DnsServers) > 0, "dnsServers")
		if linux := container.LinuxParameters; linux != nil {
			doubts.add(len(linux.Devices) > 0, "devices")
			doubts.add(linux.SharedMemorySize != nil, "sharedMemorySize")
			doubts.add(linux.MaxSwap != nil || linux.Swappiness != nil, "swap")
		}
	}
	return doubts
}

func logDriver(container types.ContainerDefinition) types.LogDriver {
	if container.LogConfiguration == nil {
		return ""
	}
	return container.LogConfiguration.LogDriver
}

// phrases is a list with no repeats.
type phrases []string

func (p *phrases) add(applies bool, phrase string) {
	if applies && !slices.Contains(*p, phrase) {
		*p = append(*p, phrase)
	}
}
