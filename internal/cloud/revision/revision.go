// Package revision reads, registers and copies task definition revisions.
package revision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const registerAttempts = 4

// Revision is a registered task definition, with its tags if they may be read.
type Revision struct {
	ARN        string
	Definition *taskdef.Input
	Active     bool
	Registered time.Time
	// RegisteredBy is the caller's ARN.
	RegisteredBy string
}

// Describe reads a revision by ARN, family:N or family.
func Describe(ctx context.Context, clients *awsapi.Clients, name string) (*Revision, error) {
	out, err := clients.TaskDefinition(ctx, name)
	if err != nil && !awsapi.IsTransient(err) && !IsUnknown(err) { // only the tags may be denied
		out, err = clients.ECS().DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &name})
	}
	if err != nil {
		return nil, fmt.Errorf("reading revision %s: %w", awsapi.ShortName(name), err)
	}
	return &Revision{
		ARN:          aws.ToString(out.TaskDefinition.TaskDefinitionArn),
		Definition:   taskdef.FromRegistered(out.TaskDefinition, out.Tags),
		Active:       out.TaskDefinition.Status == types.TaskDefinitionStatusActive,
		Registered:   aws.ToTime(out.TaskDefinition.RegisteredAt),
		RegisteredBy: aws.ToString(out.TaskDefinition.RegisteredBy),
	}, nil
}

// IsUnknown reports whether err says that there is no such revision.
func IsUnknown(err error) bool { return awsapi.Says(err, "unable to describe task definition") }

// Missing words that for a revision which a person named.
func Missing(name string) error {
	return fmt.Errorf("there is no revision %s in this account and region", awsapi.ShortName(name))
}

// IsInactive reports whether err refuses a revision for having been deregistered.
func IsInactive(err error) bool { return awsapi.Says(err, "is inactive") }

// Register registers def. If its tags are denied, it goes on with the user's alone, and then with
// none, and hands untagged the first denial.
func Register(ctx context.Context, clients *awsapi.Clients, def *taskdef.Input, untagged func(error)) (*Revision, error) {
	sent := *def
	sent.Tags = tags.Settable(def.Tags)
	var denial error
	for {
		registered, err := register(ctx, clients, &sent)
		if err == nil && denial != nil {
			untagged(denial)
		}
		if !awsapi.IsDenied(err) || len(sent.Tags) == 0 {
			return registered, err
		}
		denial = cmp.Or(denial, err)
		// A condition on tag keys may sit on the registration itself, whose denial then names no tag.
		ofTagging, ofRegistering := awsapi.Action(err) == "ecs:TagResource", awsapi.Action(err) == "ecs:RegisterTaskDefinition"
		switch theirs := tags.Foreign(sent.Tags); {
		case len(theirs) < len(sent.Tags) && (ofTagging || ofRegistering):
			sent.Tags = theirs
		case ofTagging:
			sent.Tags = nil
		case ofRegistering:
			return nil, fmt.Errorf("%w. If that is allowed already, a condition may refuse the template's tags: %s",
				err, strings.Join(slices.Sorted(maps.Keys(tagMap(&sent))), ", "))
		default:
			return nil, err
		}
	}
}

// register looks for the revision after a lost reply, before it tries again.
func register(ctx context.Context, clients *awsapi.Clients, sent *taskdef.Input) (*Revision, error) {
	for attempt := 1; ; attempt++ {
		out, err := clients.ECS().RegisterTaskDefinition(ctx, sent)
		switch {
		case err == nil:
			return &Revision{ARN: aws.ToString(out.TaskDefinition.TaskDefinitionArn), Definition: sent, Active: true}, nil
		case !awsapi.MayHaveApplied(err) || attempt >= registerAttempts:
			return nil, err
		}
		if awsapi.Sleep(ctx, time.Duration(attempt)*500*time.Millisecond) != nil {
			return nil, err
		}
		newest, readErr := Describe(ctx, clients, aws.ToString(sent.Family))
		if readErr == nil && newest.Active && isTwin(newest.Definition, sent) {
			return newest, nil
		}
		if readErr != nil && !IsUnknown(readErr) {
			return nil, err
		}
	}
}

func isTwin(a, b *taskdef.Input) bool {
	return taskdef.Fingerprint(a) == taskdef.Fingerprint(b) && maps.Equal(tagMap(a), tagMap(b))
}

func tagMap(def *taskdef.Input) map[string]string {
	all := map[string]string{}
	for _, tag := range def.Tags {
		all[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return all
}

// Copy gives the definition of a faithful copy, with the named containers pinned to digests.
func (r *Revision) Copy(pins map[string]string) *taskdef.Input {
	def := taskdef.Clone(r.Definition)
	if !tags.Sealed(def) {
		def.Tags = tags.Foreign(def.Tags) // a new seal must not vouch for tags that another tool cloned
	}
	for i, container := range def.ContainerDefinitions {
		image, err := taskdef.ParseImage(aws.ToString(container.Image))
		if digest := pins[aws.ToString(container.Name)]; digest != "" && err == nil {
			def.ContainerDefinitions[i].Image = aws.String(image.Repository + "@" + digest)
		}
	}
	tags.Stamp(def, tags.New(tags.CopyOf, r.Original()))
	return def
}

// Original is the family:N that this revision is a copy of, or else its own.
func (r *Revision) Original() string {
	return cmp.Or(tags.Get(r.Definition, tags.CopyOf), taskdef.Name(r.ARN))
}

// MutableImages gives, by container, the images that are named by a tag alone.
func (r *Revision) MutableImages() map[string]string {
	images := map[string]string{}
	for _, container := range r.Definition.ContainerDefinitions {
		if image := aws.ToString(container.Image); !strings.Contains(image, "@") {
			images[aws.ToString(container.Name)] = image
		}
	}
	return images
}

// Images lists the essential containers' images, for a person to read.
func Images(def *taskdef.Input) string {
	var images []string
	for _, container := range def.ContainerDefinitions {
		if image := aws.ToString(container.Image); IsEssential(container) && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return strings.Join(images, ", ")
}

// Container gives a definition's container of this name, or nil. def may be nil.
func Container(def *taskdef.Input, name string) *types.ContainerDefinition {
	if def == nil {
		return nil
	}
	for i, container := range def.ContainerDefinitions {
		if aws.ToString(container.Name) == name {
			return &def.ContainerDefinitions[i]
		}
	}
	return nil
}

// IsEssential reports whether the task stops with this container. Omitted means that it does.
func IsEssential(container types.ContainerDefinition) bool {
	return container.Essential == nil || *container.Essential
}

// ARN gives the ARN of family:N in the account and region of any other ECS resource.
func ARN(sibling, name string) string {
	parsed, err := arn.Parse(sibling)
	if err != nil || name == "" || arn.IsARN(name) {
		return name
	}
	parsed.Resource = "task-definition/" + name
	return parsed.String()
}

// Name gives family:N.
func Name(family string, number int) string { return fmt.Sprintf("%s:%d", family, number) }
