package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/wording"
)

// Fix gives the likely fix for a cause in AWS's words, or "".
func Fix(cause string) string { return wording.Of(cause).Fix }

// fixFor gives the likely fix for a failed task, or "".
func fixFor(failed evidence.Failed, log []string, deployment FailedDeployment) string {
	if failed.ExitCode == nil || failed.Meaning.Fix != "" {
		return failed.Meaning.Fix
	}
	fix := "run the image with the same environment"
	if deployment.Diff != "" {
		fix += "; to see what changed: " + deployment.Diff
	}
	switch *failed.ExitCode {
	case 0:
		fix = "the container's main process must keep running; check its command"
	case 126, 127:
		fix = "the command is missing from the image, or is not executable"
	}
	return cmp.Or(lostVariables(failed.Container, log, deployment), fix)
}

// lostVariables points at variables that the previous revision had, where the container's log
// names them or it simply exited.
func lostVariables(container string, lines []string, deployment FailedDeployment) string {
	before, after := revision.Container(deployment.Previous, container), revision.Container(deployment.Definition, container)
	if before == nil || after == nil {
		return ""
	}
	kept := variableNames(after)
	lost := slices.DeleteFunc(variableNames(before), func(name string) bool { return slices.Contains(kept, name) })
	log := strings.Join(lines, "\n")
	if named := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return !strings.Contains(log, name) }); len(named) > 0 {
		lost = named
	}
	if len(lost) == 0 {
		return ""
	}
	if len(lost) > 5 {
		lost = append(lost[:4], fmt.Sprintf("%d more", len(lost)-4))
	}
	return fmt.Sprintf("the previous revision has %s and this one does not; look in the template and under the SSM paths", strings.Join(lost, ", "))
}

func variableNames(container *types.ContainerDefinition) []string {
	var names []string
	for _, variable := range container.Environment {
		names = append(names, aws.ToString(variable.Name))
	}
	for _, secret := range container.Secrets {
		names = append(names, aws.ToString(secret.Name))
	}
	slices.Sort(names)
	return names
}

// unhealthyReason takes the load balancer's own words out of a service event.
func unhealthyReason(event string) string {
	if _, reason, ok := strings.Cut(event, "due to (reason "); ok {
		return strings.TrimSuffix(strings.TrimSuffix(reason, "."), ")")
	}
	return event
}
