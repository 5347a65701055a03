// Package tags reads and writes the tags that ecsdeploy puts on the revisions it registers.
// They are a stored format: every later version must read what this one writes.
package tags

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// The keys. The functions below give those that belong to one service.
const (
	Seal    = prefix + "seal"
	CopyOf  = prefix + "copy-of"
	Commit  = prefix + "commit"
	Build   = prefix + "build"
	Person  = prefix + "person"
	Release = prefix + "release"
	// Set is a hash of all that several services were to release as one.
	Set = prefix + "set"
	// SharedUnjudged stands in for Unjudged on a revision that several services share, since a tag for
	// each may not fit.
	SharedUnjudged = prefix + "unjudged"

	prefix      = "ecsdeploy:"
	sealVersion = "1:"

	previousPrefix = prefix + "previous:"

	maxTags        = 50
	maxValueLength = 256
)

type definition = ecs.RegisterTaskDefinitionInput

// Previous is the key for the family:N that had last served in the service.
func Previous(serviceARN string) string { return previousPrefix + digest(serviceARN)[:12] }

// Hotswap is the key for the minimum healthy percent that a hotswap must put back.
func Hotswap(serviceARN string) string { return prefix + "hotswap:" + digest(serviceARN)[:12] }

// Failed is the key for a deployment of the revision that failed, though AWS calls it a success.
func Failed(serviceARN string) string { return prefix + "failed:" + digest(serviceARN)[:12] }

// Unjudged is the key that has a value until the release's watch and verify steps have passed.
func Unjudged(serviceARN string) string { return prefix + "unjudged:" + digest(serviceARN)[:12] }

// Unconfirmed is the key that has a value while a job awaits the checks that nobody asked for.
func Unconfirmed(serviceARN string) string { return prefix + "unconfirmed:" + digest(serviceARN)[:12] }

// Successor is the key for a deployment that replaced the revision with an older one on purpose.
func Successor(serviceARN string) string { return prefix + "successor:" + digest(serviceARN)[:12] }

// Idle is the key of a revision that was registered while the service wanted no task.
func Idle(serviceARN string) string { return prefix + "idle:" + digest(serviceARN)[:12] }

// Started is the key for the build that last started a deployment of a revision which another had registered.
func Started(serviceARN string) string { return prefix + "started:" + digest(serviceARN)[:12] }

// Get gives one of our tags. Other tools clone revisions with their tags, so it gives "" unless
// the seal matches.
func Get(def *definition, key string) string {
	if value := lookup(def.Tags, key); value != "" && Sealed(def) {
		return value
	}
	return ""
}

// Ours gives all of our tags, or nil unless the seal matches.
func Ours(def *definition) map[string]string {
	if !Sealed(def) {
		return nil
	}
	all := map[string]string{}
	for _, tag := range def.Tags {
		if key := aws.ToString(tag.Key); strings.HasPrefix(key, prefix) {
			all[key] = aws.ToString(tag.Value)
		}
	}
	return all
}

// Has reports whether a revision that we registered has the key, even with no value.
func Has(def *definition, key string) bool { return index(def.Tags, key) >= 0 && Sealed(def) }

// Sealed reports whether ecsdeploy registered this very content.
func Sealed(def *definition) bool {
	seal := lookup(def.Tags, Seal)
	return seal != "" && seal == sealOf(def)
}

// Foreign leaves out our tags, and AWS's own, which nobody may set.
func Foreign(all []types.Tag) []types.Tag {
	return without(all, func(key string) bool { return strings.HasPrefix(key, prefix) || isReserved(key) })
}

// Settable leaves out AWS's own tags.
func Settable(all []types.Tag) []types.Tag { return without(all, isReserved) }

// Stamp seals def and adds ours in order, while AWS's limit lasts. It replaces def's list of tags
// and leaves the old one as it was.
func Stamp(def *definition, ours ...types.Tag) {
	all := Settable(def.Tags)
	for _, tag := range append([]types.Tag{New(Seal, sealOf(def))}, ours...) {
		if i := index(all, *tag.Key); i >= 0 {
			all[i] = tag
		} else if len(all) < maxTags {
			all = append(all, tag)
		}
	}
	def.Tags = all
}

// New makes a tag whose value AWS accepts.
func New(key, value string) types.Tag {
	clean := []rune(strings.Map(func(r rune) rune {
		if isAllowed(r) {
			return r
		}
		return '_'
	}, value))
	if isReserved(value) {
		clean[3] = '_'
	}
	return types.Tag{Key: &key, Value: aws.String(string(clean[:min(len(clean), maxValueLength)]))}
}

func isReserved(text string) bool { return strings.HasPrefix(strings.ToLower(text), "aws:") }

func without(all []types.Tag, drop func(key string) bool) []types.Tag {
	var kept []types.Tag // nil when empty, since AWS refuses an empty list
	for _, tag := range all {
		if !drop(aws.ToString(tag.Key)) {
			kept = append(kept, tag)
		}
	}
	return kept
}

func index(all []types.Tag, key string) int {
	return slices.IndexFunc(all, func(tag types.Tag) bool { return aws.ToString(tag.Key) == key })
}

func lookup(all []types.Tag, key string) string {
	if i := index(all, key); i >= 0 {
		return aws.ToString(all[i].Value)
	}
	return ""
}

// sealOf hashes only what AWS returns as it was sent, in an order of our own.
func sealOf(def *definition) string {
	lines := []string{fmt.Sprintf("family %q", aws.ToString(def.Family))}
	add := func(kind string, container, name, value *string) {
		lines = append(lines, fmt.Sprintf("%s %q %q %q", kind, aws.ToString(container), aws.ToString(name), aws.ToString(value)))
	}
	for _, container := range def.ContainerDefinitions {
		add("image", container.Name, nil, container.Image)
		for _, variable := range container.Environment {
			add("environment", container.Name, variable.Name, variable.Value)
		}
		for _, secret := range container.Secrets {
			add("secret", container.Name, secret.Name, secret.ValueFrom)
		}
	}
	slices.Sort(lines)
	return sealVersion + digest(strings.Join(slices.Compact(lines), "\n"))[:32]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
