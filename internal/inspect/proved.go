package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/choose"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/release"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/source"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// Proved is what stably serves in a service.
type Proved struct {
	// Commit is empty if the revision records none.
	Revision, Commit string
	// Images are as --image takes them: REF, or CONTAINER=REF. Each has the digest that ran.
	Images   []string
	Warnings []string
}

// Sources is one reading of the services from which another environment takes its images.
type Sources struct {
	in      *Inspector
	targets []deploy.Target
	survey  *choose.Survey
}

// Sources reads at least one service, and those that were released with them.
func (in *Inspector) Sources(ctx context.Context, targets []deploy.Target) *Sources {
	named := make([]controller.Target, len(targets))
	for i, target := range targets {
		named[i] = anyAccount(target)
	}
	return &Sources{in, targets, choose.Read(ctx, in.Session, named...)}
}

// Proved gives the images of one source's named containers, where "" stands for the app container. That is
// app, or else the only essential one. It refuses a service that is in mid-release or has failed.
func (s *Sources) Proved(ctx context.Context, target deploy.Target, containers []string, app string) (_ *Proved, err error) {
	in, service := s.in, s.survey.Services[slices.Index(s.targets, target)]
	if service.Past == nil {
		return nil, service.Err
	}
	past := &Past{service.Reader, service.Past}
	state := past.State
	proved := &Proved{Revision: state.Serving}
	if err := awsapi.CheckAccount(aws.ToString(state.Service.ServiceArn), target.Account); err != nil {
		return nil, err
	}
	serving := &revision.Revision{Definition: &taskdef.Input{}}
	if state.Serving != "" {
		if serving, err = in.Revision(ctx, state.Serving); err != nil {
			return nil, err
		}
	}
	proved.Commit = tags.Get(serving.Definition, tags.Commit)
	status := Status{Answer: about(target)}
	in.settle(ctx, &status, state, past.Serving())
	in.diagnose(ctx, &status, state.Service)
	all := s.survey.Releases().Only(status.Name())
	for _, unread := range s.survey.Unread(all.Newest()) {
		status.warnf("%s was released with it and could not be read, so that release may be unfinished: %s", unread.Name, awsapi.Explain(unread.Err))
	}
	warning, refusal := source.Judge(sourceOf(past, status, all))
	if refusal != nil && !errors.Is(refusal, source.ErrReverted) {
		return nil, refusal
	}
	digests := in.digests(ctx, past)
	if len(digests) == 0 && state.Service.DesiredCount == 0 {
		return nil, fmt.Errorf("the service is scaled to zero, and no task of %s is known to have run", taskdef.Name(state.Serving))
	}
	if proved.Images, err = pinned(serving, digests, containers, app); err != nil {
		return nil, errors.Join(refusal, err)
	}
	if refusal != nil {
		return nil, fmt.Errorf("%w. To release what serves there all the same, pass --image %s", refusal, strings.Join(proved.Images, " --image "))
	}
	if proved.Warnings = status.Warnings; warning != "" {
		proved.Warnings = append(proved.Warnings, warning)
	}
	return proved, nil
}

func sourceOf(past *Past, status Status, all release.Services) source.Standing {
	state := past.State
	service := source.Standing{
		Serving: taskdef.Name(state.Serving), Desired: int(state.Service.DesiredCount), Running: controller.TasksOf(state.Service, state.ServingID).Running,
	}
	if serving := past.Serving(); serving != nil {
		service.Unjudged, service.Failed = serving.Judgement == history.Unjudged, serving.Judgement == history.Failed
	}
	if flight := state.InFlight; flight != nil && status.InFlight.State != Keeping {
		service.InFlight = flight.String() + " " + flight.Describe()
	}
	if status.Diagnosis != nil {
		service.Sick = status.Diagnosis.Cause
	}
	service.Spread = all.Spread(all.Newest())
	if standing := past.Replay(); standing.Undone && standing.Attempt != nil && !all.Outlived(status.Name()) {
		last := standing.Attempt
		service.Undone = nameRevision(last.Revision)
		service.UndoneFailed = last.Ending != history.Served || last.Judgement == history.Failed || last.Judgement == history.Unjudged
	}
	return service
}

func nameRevision(arn string) string {
	if arn == "" {
		return "a later revision"
	}
	return taskdef.Name(arn)
}

// digests asks ECS what the serving tasks run. The registry cannot say, since a tag may have moved.
func (in *Inspector) digests(ctx context.Context, past *Past) map[string]string {
	images := evidence.Images{Clients: in.Clients, Controller: past.Controller, Service: past.State.Service}
	return images.Ran(ctx, past.State.Snapshot().Tasks)
}

func pinned(serving *revision.Revision, digests map[string]string, containers []string, app string) (images []string, err error) {
	for _, wanted := range containers {
		name, prefix := wanted, wanted+"="
		if wanted == "" {
			name, prefix = app, ""
		}
		container, err := containerOf(serving, name)
		if err != nil {
			return nil, err
		}
		image := taskdef.SplitImage(aws.ToString(container.Image))
		if image.Digest == "" {
			image.Digest = digests[aws.ToString(container.Name)]
		}
		if image.Digest == "" {
			return nil, fmt.Errorf("ECS shows no digest for container %s of %s; that takes ecs:DescribeServiceRevisions, or ecs:ListTasks and ecs:DescribeTasks",
				aws.ToString(container.Name), taskdef.Name(serving.ARN))
		}
		images = append(images, prefix+image.String())
	}
	return images, nil
}

// containerOf finds the named container, or with no name the only essential one.
func containerOf(serving *revision.Revision, name string) (types.ContainerDefinition, error) {
	matches := slices.DeleteFunc(slices.Clone(serving.Definition.ContainerDefinitions), func(c types.ContainerDefinition) bool {
		return aws.ToString(c.Name) != name && (name != "" || !revision.IsEssential(c))
	})
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case name == "":
		return types.ContainerDefinition{}, fmt.Errorf("%s has several essential containers; name the app's with container: in the config, or with --container", taskdef.Name(serving.ARN))
	}
	return types.ContainerDefinition{}, fmt.Errorf("%s has no container %q", taskdef.Name(serving.ARN), name)
}
