package inspect

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ecsdeploy/ecsdeploy/deploy"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/records"
	"github.com/ecsdeploy/ecsdeploy/internal/cloud/revision"
	"github.com/ecsdeploy/ecsdeploy/internal/decide/history"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
	"github.com/ecsdeploy/ecsdeploy/internal/invalid"
)

// recordsKept is how long ECS keeps the record of a deployment.
const recordsKept = 90 * 24 * time.Hour

// CheckTemplateImages refuses a template whose images, given by container, would undo the last
// release's --image by going back to one that has served. It reads the history only after a release
// that had --image, or that does not tell.
func (in *Inspector) CheckTemplateImages(ctx context.Context, target deploy.Target, template string, images map[string]string) error {
	service, err := in.Service(ctx, target)
	if err != nil {
		return unlessRefusal(err)
	}
	last, err := in.Revision(ctx, aws.ToString(service.TaskDefinition))
	if err != nil {
		return unlessRefusal(err)
	}
	origins := tags.ReadOrigins(last.Definition)
	var past *Past
	var refusals []error
	for _, container := range slices.Sorted(maps.Keys(images)) {
		image, current := images[container], imageOf(last.Definition, container)
		given := origins.ImageGiven(container)
		if image == current || !given && !tags.ImageUnexplained(last.Definition, container) {
			continue
		}
		if past == nil {
			if past, err = in.Past(ctx, target); err != nil {
				return unlessRefusal(err)
			}
		}
		served := past.firstServed(container, image)
		// An image that every release has replaced for long enough is no longer on record.
		goesBack, how := served >= 0 || past.isCutShort() && origins.ImageReplaced(container, image), "got"
		if !given { // the template may have moved on to this image before, in a release that was rolled back
			goesBack, how = served >= 0 && served < past.firstServed(container, current), "may have got"
		}
		if goesBack {
			refusals = append(refusals, invalid.Errorf("%s would take container %s back to %s from %s, which %s %s by --image; "+
				"remove the image from the template to keep the one that serves, or pass --image %[2]s=%[3]s if that is meant",
				template, container, image, current, taskdef.Name(last.ARN), how))
		}
	}
	return errors.Join(refusals...)
}

// unlessRefusal leaves a service that is missing, or may not be read, for the release itself to report.
func unlessRefusal(err error) error {
	if awsapi.IsRefusal(err) {
		return nil
	}
	return err
}

// firstServed gives the place of the oldest release in which an image served, or -1.
func (p *Past) firstServed(container, image string) int {
	return slices.IndexFunc(p.Entries, func(entry history.Entry) bool {
		return entry.Ending == history.Served && imageOf(p.Definition(&entry), container) == image
	})
}

// isCutShort reports whether the service may have had releases before the oldest on record.
func (p *Past) isCutShort() bool {
	return p.Incomplete != nil || len(p.Entries) >= records.All || p.Now.Sub(aws.ToTime(p.State.Service.CreatedAt)) > recordsKept
}

func imageOf(def *taskdef.Input, container string) string {
	if def == nil || revision.Container(def, container) == nil {
		return ""
	}
	return aws.ToString(revision.Container(def, container).Image)
}
