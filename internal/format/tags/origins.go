package tags

import "github.com/aws/aws-sdk-go-v2/service/ecs/types"

const originsPrefix = prefix + "from:"

// Who chose an image or a variable. It is "" where that is not known.
const (
	// FromRelease is a template or a flag, in this release or an earlier one.
	FromRelease = "release"
	// FromInfrastructure is the revision that --base latest led to.
	FromInfrastructure = "base"
)

// Origins records who chose each container's image, and which variables a release set.
type Origins map[string]string

// ReadOrigins gives an empty record unless the seal matches, since another tool that clones our
// tags may have changed the very things that they describe.
func ReadOrigins(def *definition) Origins {
	if !Sealed(def) {
		return Origins{}
	}
	return readMarks(def.Tags, originsPrefix)
}

// Image gives the origin of a container's image.
func (o Origins) Image(container string) string { return o.Variable(container, "") }

// Variable gives the origin of a container's variable or secret.
func (o Origins) Variable(container, name string) string { return o[mark(container, name)] }

// SetImage records an image as the variable with no name.
func (o Origins) SetImage(container, origin string) { o.SetVariable(container, "", origin) }

// SetImageGiven records that a container's image did not come from the template. replaced is the
// template's own, if it had one. No variable's name can hold the = that sets these marks apart.
func (o Origins) SetImageGiven(container, replaced string) {
	o.SetVariable(container, "=", FromRelease)
	o.SetVariable(container, "="+replaced, FromRelease)
}

// ImageGiven reports whether a release gave a container its image by --image, or kept the one that served.
func (o Origins) ImageGiven(container string) bool { return o.Variable(container, "=") != "" }

// ImageReplaced reports whether that image took the place of this one in the template.
func (o Origins) ImageReplaced(container, image string) bool {
	return o.Variable(container, "="+image) != ""
}

// SetVariable records an origin, if it is known.
func (o Origins) SetVariable(container, name, origin string) {
	if origin != "" {
		o[mark(container, name)] = origin
	}
}

// Tags gives the record's tags, or none if they do not fit beside def's.
func (o Origins) Tags(def *definition) []types.Tag {
	added, _ := markTags(def, originsPrefix, o)
	return added
}
