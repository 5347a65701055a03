package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

// imageChoice is one --image. With no container it is the app's.
type imageChoice struct{ container, ref string }

// imageChoices is every --image.
type imageChoices []imageChoice

func (r *renderer) parseImages() {
	for _, given := range r.Images {
		choice := imageChoice{ref: given}
		container, ref, named := strings.Cut(given, "=")
		if named {
			choice = imageChoice{container, ref}
		}
		switch _, err := taskdef.ParseImage(choice.ref); {
		case named && container == "":
			r.problems.Add(document.Position{}, "--image %q has no container name before the =; is a variable unset?", given)
		case err != nil:
			r.problems.Add(document.Position{}, "--%v", err)
		case !named && r.images.hasApp():
			r.problems.Add(document.Position{}, "--image %s is a second image for the app container; write --image CONTAINER=REF", given)
			continue
		}
		r.images = append(r.images, choice)
	}
}

func (c imageChoices) forApp() (ref string, given bool) {
	for _, choice := range c {
		if choice.container == "" {
			return choice.ref, true
		}
	}
	return "", false
}

func (c imageChoices) hasApp() bool {
	_, given := c.forApp()
	return given
}

func (c imageChoices) has(container string) bool {
	return slices.ContainsFunc(c, func(choice imageChoice) bool { return choice.container == container })
}

// chooseApp finds the app container. The load balancer's target is no guide: it may be a proxy.
func (r *renderer) chooseApp(d *draft, base *revision) *document.Node {
	if r.Container != "" {
		return d.containerNamed(r.Container, "--container")
	}
	ref, given := r.images.forApp()
	hasRepository := func(c *document.Node) bool { return given && sameRepository(c.TextOf("image"), ref) }
	for _, isApp := range []func(*document.Node) bool{
		func(c *document.Node) bool { return isEssential(c) && hasRepository(c) },
		func(c *document.Node) bool { return isEssential(c) && r.lacksImage(c) },
		hasRepository, isEssential,
	} {
		if app := only(d.containers(), isApp); app != nil || len(d.containers()) == 0 {
			return app
		}
	}
	needed := r.images.hasApp() || len(r.SetEnv)+len(r.UnsetEnv) > 0 || len(r.paths) > 0 && len(r.SSM.Containers) == 0 ||
		base != nil && slices.ContainsFunc(d.containers(), func(c *document.Node) bool { return isEssential(c) && r.hasStaleImage(c, base) })
	if needed {
		r.problems.Add(d.root.Position, "cannot tell which container is the app; pass --container with one of %s", d.listContainers())
	}
	return nil
}

func only[T any](all []T, holds func(T) bool) (found T) {
	if first := slices.IndexFunc(all, holds); first >= 0 && !slices.ContainsFunc(all[first+1:], holds) {
		return all[first]
	}
	return found
}

func isEssential(container *document.Node) bool { return container.TextOf("essential") != "false" }

func sameRepository(a, b string) bool {
	repository := func(ref string) string {
		return strings.TrimPrefix(strings.TrimPrefix(taskdef.SplitImage(ref).Repository, "docker.io/"), "library/")
	}
	return repository(a) == repository(b)
}

func (d *draft) containerNamed(name, option string) *document.Node {
	for _, container := range d.containers() {
		if container.TextOf("name") == name {
			return container
		}
	}
	d.problems.Add(d.root.Position, "%s names the container %q, but there are only %s", option, name, d.listContainers())
	return nil
}

func (d *draft) listContainers() string {
	const most = 20
	var names []string
	for _, container := range d.containers()[:min(len(d.containers()), most)] {
		names = append(names, fmt.Sprintf("%.255q", container.TextOf("name")))
	}
	return strings.Join(names, ", ")
}

func (r *renderer) setImages(d *draft, base *revision) {
	app, set := d.app, map[*document.Node]bool{}
	old := app.TextOf("image")
	for _, choice := range r.images {
		container := app
		if choice.container != "" {
			container = d.containerNamed(choice.container, "--image")
		}
		if container == nil {
			continue
		}
		if set[container] && container.TextOf("image") != choice.ref {
			r.problems.Add(document.Position{}, "--image gives the container %q two images", container.TextOf("name"))
		}
		image := text(choice.ref, document.Position{})
		container.Set("image", image)
		set[container], d.unsettled[image] = true, nil // parseImages has judged it
	}
	r.keepServingImages(d, base)
	for _, other := range d.containers() {
		image := other.Get("image")
		if image == nil || set[other] || old == "" || image.Text == app.TextOf("image") {
			continue
		}
		// A kept image has no place. It may have fallen behind the app's in an earlier release.
		if image.Text == old || set[app] && image.File == "" && sameRepository(image.Text, old) {
			r.warnings.Add(image.Position, "container %[1]s had the app's image and keeps the old one; add --image %[1]s=REF to move it too", other.TextOf("name"))
		}
	}
}

// checkImage judges an image that --image did not replace.
func (d *draft) checkImage(container *document.Node) {
	image := container.Get("image")
	if image == nil {
		d.problems.Add(container.Position, "container %q has no image; write one, or pass --image", container.TextOf("name"))
		return
	}
	if problems, unsettled := d.unsettled[image]; unsettled {
		for _, problem := range problems {
			d.problems.Add(problem.Position, "%s", problem.Message)
		}
		return
	}
	if image.Line == 0 || !refuseAllForeign(&d.problems, image) { // ECS has accepted a registered one
		return
	}
	registry, _, _ := strings.Cut(image.Text, "/")
	if account, rest, isECR := strings.Cut(registry, ".dkr.ecr."); isECR {
		region, _, _ := strings.Cut(rest, ".")
		checkAccount(&d.problems, image.Position, account)
		checkRegion(&d.problems, image.Position, region)
	}
	if _, err := taskdef.ParseImage(image.Text); err != nil && image.Text == strings.ToUpper(image.Text) && grammar().name.MatchString(image.Text) {
		refuseWord(&d.problems, image.Position, image.Text, "an image")
	} else if err != nil {
		d.problems.Add(image.Position, "%v", err)
	}
}
