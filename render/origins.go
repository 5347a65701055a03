package render

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// hasStaleImage reports whether the container would run the image of --base latest. That is as old
// as the infrastructure's last change, or a mere placeholder.
func (r *renderer) hasStaleImage(container *document.Node, base *revision) bool {
	return r.Base == baseLatest && base.supplied(container.Get("image")) && !r.images.has(container.TextOf("name"))
}

// keepServingImages gives the app, and each container whose image a release set, the image that serves.
func (r *renderer) keepServingImages(d *draft, base *revision) {
	for _, container := range d.containers() {
		switch {
		case !r.hasStaleImage(container, base):
		case container == d.app:
			r.keepAppImage(container, base.serving)
		default:
			r.reviewOtherImage(container, base)
		}
	}
}

func (r *renderer) keepAppImage(app *document.Node, serving *revision) {
	switch name := app.TextOf("name"); {
	case serving == nil:
		r.problems.Add(document.Position{}, "--base latest keeps the image that serves; pass --cluster and --service to find it, or pass --image")
	case serving.imageOf(name) == "":
		r.problems.Add(document.Position{}, "--base latest keeps the image that serves, but %s has no container %q; pass --image", taskdef.Name(serving.arn), name)
	default:
		r.keepImage(app, serving)
	}
}

func (r *renderer) reviewOtherImage(container *document.Node, base *revision) {
	name, image := container.TextOf("name"), container.TextOf("image")
	if base.serving == nil {
		r.warnings.Add(document.Position{}, "container %[1]s gets %[2]s from %[3]s, since what serves is not known; if the pipeline builds its image, pass --image %[1]s=REF",
			name, image, taskdef.Name(base.arn))
		return
	}
	switch served, origin := base.serving.imageOf(name), tags.ReadOrigins(base.serving.input).Image(name); {
	case origin == tags.FromRelease:
		r.keepImage(container, base.serving)
	case origin == "" && served != "" && served != image:
		r.warnings.Add(document.Position{}, "container %[1]s goes from %[2]s to %[3]s of %[4]s, since %[5]s does not record who set its image; if the pipeline builds it, pass --image %[1]s=REF",
			name, served, image, taskdef.Name(base.arn), taskdef.Name(base.serving.arn))
	}
}

func (v *revision) imageOf(container string) string {
	all := v.input.ContainerDefinitions
	if i := slices.IndexFunc(all, func(c types.ContainerDefinition) bool { return aws.ToString(c.Name) == container }); i >= 0 {
		return aws.ToString(all[i].Image)
	}
	return ""
}

// origins works out who chose each image and variable of the draft. SSM has a record of its own.
// written holds the images that the template had.
func (r *renderer) origins(d *draft, base *revision, fromSSM tags.Injected, written map[string]string) tags.Origins {
	origins, earlier := tags.Origins{}, tags.Origins{}
	if base != nil {
		earlier = tags.ReadOrigins(base.input)
	}
	for _, container := range d.containers() {
		name := container.TextOf("name")
		switch {
		case !base.supplied(container.Get("image")):
			origins.SetImage(name, tags.FromRelease)
		case r.Base == baseLatest:
			origins.SetImage(name, tags.FromInfrastructure)
		default:
			origins.SetImage(name, earlier.Image(name))
		}
		if image := container.Get("image"); base.supplied(image) && earlier.ImageGiven(name) || !base.supplied(image) && image.Text != written[name] {
			origins.SetImageGiven(name, written[name])
		} else if !base.supplied(image) || earlier.ImageWritten(name) {
			origins.SetImageWritten(name)
		}
		for _, entry := range variablesOf(container) {
			switch variable := entry.TextOf("name"); {
			case base.supplied(entry):
				origins.SetVariable(name, variable, earlier.Variable(name, variable))
			case fromSSM.Origin(name, variable) == "":
				origins.SetVariable(name, variable, tags.FromRelease)
			}
		}
	}
	return origins
}
