package render

import (
	"context"
	"fmt"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// lacksImage reports whether neither the template, the base nor an --image CONTAINER=REF gives the container an image.
func (r *renderer) lacksImage(container *document.Node) bool {
	return container.Get("image") == nil && !r.images.has(container.TextOf("name"))
}

// fillImages gives each container that would have no image the one that serves. It asks AWS only
// while the input has no other problem.
func (r *renderer) fillImages(ctx context.Context, d *draft, ask bool) (err error) {
	lacking := slices.DeleteFunc(slices.Clone(d.containers()), func(c *document.Node) bool { return !r.lacksImage(c) })
	given := func(c *document.Node) bool { return c == d.app && r.images.hasApp() }
	if !r.KeepImages || r.Serving == nil || !slices.ContainsFunc(lacking, func(c *document.Node) bool { return !given(c) }) {
		return nil
	}
	var serving *revision
	if ask {
		serving, err = r.readServingForImages(ctx, lacking[0])
	}
	for _, container := range lacking {
		switch name := container.TextOf("name"); {
		case serving == nil: // another problem has been reported, so the missing image is not
			container.Set("image", text("", document.Position{}))
			d.unsettled[container.Get("image")] = nil
		case serving.imageOf(name) == "":
		case given(container): // setImages looks for containers that shared this image
			container.Set("image", text(serving.imageOf(name), document.Position{}))
		default:
			r.keepImage(container, serving)
		}
	}
	return err
}

// readServingForImages takes a service that is missing, or may not be read, for a problem that --image solves.
func (r *renderer) readServingForImages(ctx context.Context, container *document.Node) (*revision, error) {
	if _, err := r.sources.clients(ctx); err != nil {
		return nil, err
	}
	serving, err := r.readServing(ctx)
	if awsapi.IsRefusal(err) {
		r.problems.Add(container.Position, "container %q has no image, and the one that serves is not known, so pass --image: %s", container.TextOf("name"), awsapi.Explain(err))
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("finding the image that serves: %w", err)
	}
	return serving, nil
}

func (r *renderer) keepImage(container *document.Node, serving *revision) {
	name := container.TextOf("name")
	// With no position in a file, the image counts as this release's choice, even where the base is what serves.
	container.Set("image", text(serving.imageOf(name), document.Position{}))
	r.notes = append(r.notes, fmt.Sprintf("container %s keeps the image that serves, %s", name, serving.imageOf(name)))
}

// templateImages gives, by container, the images that the template has at this point.
func (d *draft) templateImages() map[string]string {
	images := map[string]string{}
	for _, container := range d.containers() {
		if image := container.Get("image"); image != nil && image.Line > 0 {
			images[container.TextOf("name")] = image.Text
		}
	}
	return images
}
