package step

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const factPrefix = "ECSDEPLOY_RELEASE_"

// Facts is what a step knows of the release. What is not known is empty.
type Facts struct {
	deploy.Release
	// Command is the ecsdeploy command that runs the step.
	Command string
	// Environment is the name of the config's environment.
	Environment      string
	Commit, BuildURL string
	Services         []string

	AppContainer string
	// Image is the app's, in Requested.
	Image string

	// Traffic is for monitors: the new release's share, in percent.
	Traffic string

	// These are for After steps.
	Outcome         deploy.Outcome
	Reason, Serving string
}

// environ adds the facts to base, in place of those of any release that encloses this one.
func (f Facts) environ(base []string, phase Phase) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool { return strings.HasPrefix(entry, factPrefix) })
	for _, fact := range [][2]string{
		{"COMMAND", f.Command}, {"PHASE", string(phase)}, {"ID", f.ReleaseID}, {"ENVIRONMENT", f.Environment},
		{"ACCOUNT", f.Account}, {"REGION", f.Region}, {"CLUSTER", f.Cluster},
		{"SERVICE", f.Service}, {"SERVICES", strings.Join(f.Services, " ")},
		{"PREVIOUS", f.Previous}, {"REQUESTED", f.Requested}, {"IMAGE", f.Image},
		{"DEPLOYMENT_ID", f.DeploymentID}, {"COMMIT", f.Commit}, {"BUILD_URL", f.BuildURL},
		{"TRAFFIC", f.Traffic}, {"OUTCOME", string(f.Outcome)}, {"REASON", FirstLine(f.Reason)}, {"SERVING", f.Serving},
	} {
		// No process starts with a NUL in its environment.
		env = append(env, factPrefix+fact[0]+"="+strings.ReplaceAll(fact[1], "\x00", ""))
	}
	return env
}

// AppImage gives the image of the named container, or else of the one that looks like the app.
func AppImage(def *taskdef.Input, container string) string {
	if named := revision.Container(def, container); named != nil {
		return aws.ToString(named.Image)
	}
	return revision.AppImage(def)
}

// FirstLine cuts a reason down to its cause.
func FirstLine(reason string) string {
	first, _, _ := strings.Cut(reason, "\n")
	return first
}
