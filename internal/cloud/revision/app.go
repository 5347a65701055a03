package revision

import (
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

var sidecarImage = regexp.MustCompile(`(^|/)(datadog|newrelic)/|(^|/)[a-z-]*(nginx|envoy|haproxy|fluent-?(bit|d)|-collector|xray-daemon|cloudwatch-agent)[a-z-]*$`)

// AppImage gives the image of the app container, or "".
func AppImage(def *taskdef.Input) string { return aws.ToString(App(def).Image) }

// App gives the container that a tag of ours names as the app. With no such tag it is the first essential
// container that is not a well-known proxy, agent or log router.
func App(def *taskdef.Input) types.ContainerDefinition {
	named := tags.App(def)
	for _, isApp := range []func(types.ContainerDefinition) bool{
		func(c types.ContainerDefinition) bool { return named != "" && aws.ToString(c.Name) == named },
		func(c types.ContainerDefinition) bool { return IsEssential(c) && !isSidecar(c) },
		func(c types.ContainerDefinition) bool { return IsEssential(c) && c.FirelensConfiguration == nil },
	} {
		if i := slices.IndexFunc(def.ContainerDefinitions, isApp); i >= 0 {
			return def.ContainerDefinitions[i]
		}
	}
	return types.ContainerDefinition{}
}

func isSidecar(container types.ContainerDefinition) bool {
	return container.FirelensConfiguration != nil || sidecarImage.MatchString(taskdef.SplitImage(aws.ToString(container.Image)).Repository)
}

// NameApp tags def with its app container, where AppImage would otherwise take another.
func NameApp(def *taskdef.Input, name string) {
	i := slices.IndexFunc(def.ContainerDefinitions, func(c types.ContainerDefinition) bool { return aws.ToString(c.Name) == name })
	if i >= 0 && aws.ToString(def.ContainerDefinitions[i].Image) != AppImage(def) {
		tags.SetApp(def, name)
	}
}
