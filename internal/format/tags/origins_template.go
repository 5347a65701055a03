package tags

// writtenImage is a mark that no variable's name, and no mark of SetImageGiven, can equal.
const writtenImage = "=="

// SetImageWritten records that a container's image came from the template.
func (o Origins) SetImageWritten(container string) {
	o.SetVariable(container, writtenImage, FromRelease)
}

// ImageWritten reports whether a container's image is known to have come from the template.
func (o Origins) ImageWritten(container string) bool {
	return o.Variable(container, writtenImage) != ""
}

// ImageUnexplained reports whether ecsdeploy registered def, and did not record who chose a container's image.
func ImageUnexplained(def *definition, container string) bool {
	o := ReadOrigins(def)
	return Sealed(def) && o.Image(container) != FromInfrastructure && !o.ImageGiven(container) && !o.ImageWritten(container)
}
