// Package scaffold writes a config and a template from a live service.
package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/format/vars"
	"github.com/ecsdeploy/ecsdeploy/internal/inspect"
)

// Live is a service as it stands.
type Live struct {
	Account, Region, Cluster, Service string
	Strategy, Application, Group      string
	// Revision is the ARN of the one that serves, or of the one that the service names if none has served.
	Revision   string
	Serves     bool
	Definition *taskdef.Input
}

func Read(ctx context.Context, inspector *inspect.Inspector, target deploy.Target) (*Live, error) {
	mechanism, state, err := inspector.Open(ctx, target)
	if err != nil {
		return nil, err
	}
	service := state.Service
	serving, err := inspector.Revision(ctx, cmp.Or(state.Serving, aws.ToString(service.TaskDefinition)))
	if err != nil {
		return nil, err
	}
	at, _ := arn.Parse(aws.ToString(service.ServiceArn))
	live := &Live{
		Account: at.AccountID, Region: at.Region, Cluster: awsapi.ShortName(aws.ToString(service.ClusterArn)), Service: aws.ToString(service.ServiceName),
		Strategy: mechanism.Name(), Revision: serving.ARN, Serves: state.Serving != "", Definition: serving.Definition,
	}
	live.Application, live.Group = mechanism.Group()
	return live, nil
}

// WithoutAppImage gives the definition less the app's image, wherever it stands. In a template it would
// be out of date after the next release. container names the app, and may be empty.
func (l *Live) WithoutAppImage(container string) *taskdef.Input {
	def, app := taskdef.Clone(l.Definition), revision.AppImage(l.Definition)
	if named := revision.Container(def, container); named != nil {
		app = aws.ToString(named.Image)
	}
	for i, c := range def.ContainerDefinitions {
		if aws.ToString(c.Image) == app {
			def.ContainerDefinitions[i].Image = nil
		}
	}
	return def
}

// Images gives each container's image as CONTAINER=REF.
func (l *Live) Images() (images []string) {
	for _, c := range l.Definition.ContainerDefinitions {
		images = append(images, aws.ToString(c.Name)+"="+aws.ToString(c.Image))
	}
	return images
}

// Warnings says what to look at before the template is committed.
func (l *Live) Warnings() (warnings []string) {
	injected := tags.ReadInjected(l.Definition.Tags)
	var suspects, fromSSM []string
	for _, container := range l.Definition.ContainerDefinitions {
		for _, variable := range container.Environment {
			name := aws.ToString(variable.Name)
			if vars.IsSecret(name, aws.ToString(variable.Value)) {
				suspects = append(suspects, name)
			}
			if injected.Origin(aws.ToString(container.Name), name) != "" {
				fromSSM = append(fromSSM, name)
			}
		}
	}
	if len(suspects) > 0 {
		warnings = append(warnings, "the template holds these in plain text, as the service does; move any secret to SSM before you commit it: "+list(suspects))
	}
	if len(fromSSM) > 0 {
		warnings = append(warnings, "these came from SSM, and the template now fixes their values; remove them, and name their path under ssm: in the config: "+list(fromSSM))
	}
	return warnings
}

func list(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

const usage = `#
#   ecsdeploy diff   --image IMAGE    what a release would change
#   ecsdeploy deploy --image IMAGE    release it, and revert if it fails
#   ecsdeploy rollback                undo the last release
`

const suggestions = `
# Values for the template's placeholders.
# vars: {LOG_LEVEL: info}

# Parameters that become environment variables, or secrets if they are SecureStrings.
# ssm: {paths: [/%s/%s], uppercase: true}

# How long the rollout may take.
# timeout: 15m

# Steps around the release.
# before:                             # a failure leaves the service untouched
#   - task: {command: [bin/migrate]}
# verify:                             # a failure reverts
#   - shell: ./smoke-test.sh
# after:                              # cannot change the outcome
#   - {shell: ./notify.sh, when: always}
`

// Config gives a commented config file. The template's path is relative to that file.
func (l *Live) Config(templatePath, container, assumeRole string) []byte {
	var out bytes.Buffer
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%s: %s\n", key, scalar(value))
		}
	}
	fmt.Fprintf(&out, "# How ecsdeploy releases %s (%s). A flag beats what stands here.\n%s", l.Service, l.Strategy, usage)
	out.WriteString("\n# In any other account, nothing is written.\n")
	set("account", l.Account)
	set("region", l.Region)
	set("assume_role", assumeRole)
	set("cluster", l.Cluster)
	set("service", l.Service)
	set("codedeploy_application", l.Application)
	set("codedeploy_group", l.Group)

	fmt.Fprintf(&out, "\n# The task definition, written from %s. It may hold placeholders.\n# A release that names no image keeps the one that serves.\n", taskdef.Name(l.Revision))
	set("template", templatePath)

	out.WriteString("\n# The app container, which gets --image and the variables from SSM.\n")
	if essential := l.containers(true); container == "" && len(essential) > 1 {
		fmt.Fprintf(&out, "# container: NAME                     # one of %s\n", list(essential))
	} else {
		set("container", cmp.Or(container, cmp.Or(essential...)))
	}
	fmt.Fprintf(&out, suggestions, l.Cluster, l.Service)
	return out.Bytes()
}

func (l *Live) containers(onlyEssential bool) (names []string) {
	for _, c := range l.Definition.ContainerDefinitions {
		if !onlyEssential || c.Essential == nil || *c.Essential {
			names = append(names, aws.ToString(c.Name))
		}
	}
	return names
}

// CheckContainer returns an error unless name is empty or one of the definition's containers.
func (l *Live) CheckContainer(name string) error {
	names := l.containers(false)
	if name == "" || slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("%s has no container %q, only %s", taskdef.Name(l.Revision), name, list(names))
}

// scalar quotes text unless every YAML reader takes it for that same text.
func scalar(text string) string {
	plain := regexp.MustCompile(`^[A-Za-z][\w./-]*$`).MatchString(text)
	if plain && !slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(vars.Escape(text))
}
