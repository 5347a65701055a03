package tags

import "slices"

const appKey = prefix + "app"

// App gives the name of the app container, or "". It needs no seal, since it stays true of a clone.
func App(def *definition) string { return lookup(def.Tags, appKey) }

// SetApp records that name.
func SetApp(def *definition, name string) {
	def.Tags = append(slices.Clone(def.Tags), New(appKey, name))
}
