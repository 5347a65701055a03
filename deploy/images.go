package deploy

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/controller"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/evidence"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// The images only add to a result, so they may hold it up no longer than AWS's rate limits need.
const (
	imagesPatience  = 2 * time.Second
	patiencePerRead = 100 * time.Millisecond
)

// addImages gives each member's result the images that serve.
func (r *release) addImages(ctx context.Context) {
	if !r.options.Images {
		return
	}
	ctx, cancel := context.WithTimeout(awsapi.Optional(ctx), imagesPatience+time.Duration(len(r.members))*patiencePerRead)
	defer cancel()
	r.each(func(m *member) error {
		if m.result.Serving == "" {
			return nil
		}
		serving, err := r.env.Revisions.Get(ctx, m.result.Serving)
		if err != nil {
			return nil
		}
		ran, err := r.digestsOf(ctx, m.Target, serving)
		told := func(warning string) bool { return strings.Contains(warning, awsapi.Action(err)) }
		if awsapi.IsDenied(err) && !slices.ContainsFunc(m.result.Warnings, told) {
			r.warn(m, awsapi.Action(err)+" is denied: the result's images have no digests")
		}
		for _, container := range serving.Definition.ContainerDefinitions {
			name, image := aws.ToString(container.Name), aws.ToString(container.Image)
			m.result.Images = append(m.result.Images, Image{Container: name, Image: image, Digest: cmp.Or(taskdef.SplitImage(image).Digest, ran[name])})
		}
		return nil
	})
}

// digestsOf asks the revision's tasks if ECS's record of them is not at hand, since the registry's tag may have moved.
func (r *release) digestsOf(ctx context.Context, target Target, serving *revision.Revision) (map[string]string, error) {
	if len(serving.MutableImages()) == 0 {
		return nil, nil
	}
	service, err := r.env.Services.Read(ctx, target.Cluster, target.Service, 0)
	if err != nil {
		return nil, err
	}
	var best controller.TaskGroup
	for _, group := range controller.TaskGroups(service) {
		if runs := group.Revision == serving.ARN && group.Running > 0; runs && (best.ID == "" || group.Primary) {
			best = group
		}
	}
	if best.ID == "" {
		return nil, nil
	}
	if known := controller.KnownDigests(r.env.Clients, service, best.ID); len(known) > 0 {
		return known, nil
	}
	return evidence.NewTasks(r.env.Clients, service).Digests(ctx, controller.TasksOf(service, best.ID))
}
