package render

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

const baseCurrent, baseLatest = "current", "latest"

// revision is a registered task definition.
type revision struct {
	arn    string
	input  *taskdef.Input
	active bool
	// The rest is set for the base alone.
	root     *document.Node
	note     string
	warnings document.Problems
	// serving is set where a container may have to keep the image that it runs now.
	serving *revision
	// search is set for --base latest.
	search tags.BaseSearch
}

// readBase finds the revision that the template overlays, if any. family is the template's.
func (r *renderer) readBase(ctx context.Context, family string) (base *revision, err error) {
	switch r.Base {
	case "":
		return nil, nil
	case baseCurrent:
		if base, err = r.readServing(ctx); err == nil {
			base.note = fmt.Sprintf("based on %s, which serves", taskdef.Name(base.arn))
		}
	case baseLatest:
		base, err = r.readLatest(ctx, family)
	default:
		if base, err = r.describeWithAnyRights(ctx, r.Base); err == nil {
			base.note = "based on " + taskdef.Name(base.arn)
		}
	}
	if err != nil {
		return nil, err
	}
	base.root, err = base.tree()
	return base, err
}

// tree returns the definition in the form of an interpreted template, placed at its name.
func (v *revision) tree() (*document.Node, error) {
	inherited := *v.input
	inherited.Tags = tags.Foreign(inherited.Tags)
	data, err := taskdef.Marshal(&inherited)
	if err != nil {
		return nil, err
	}
	root, problems := document.Parse(taskdef.Name(v.arn), data)
	if problems != nil {
		return nil, fmt.Errorf("reading the base: %s", problems[0])
	}
	forgetLines(root)
	return root, nil
}

// supplied reports whether a value of the draft is still the one that this revision gave it.
func (v *revision) supplied(node *document.Node) bool {
	return v != nil && node != nil && node.Position == document.Position{File: taskdef.Name(v.arn)}
}

func forgetLines(node *document.Node) {
	node.Position = document.Position{File: node.File}
	for _, item := range node.Items {
		forgetLines(item)
	}
	for _, field := range node.Fields {
		forgetLines(field.Value)
	}
}

func (r *renderer) readServing(ctx context.Context) (*revision, error) {
	if r.Serving == nil {
		return nil, invalid("--base %s needs --cluster and --service, to find the revision that serves", r.Base)
	}
	arn, err := r.Serving(ctx)
	if err != nil {
		return nil, err
	}
	return r.describeWithAnyRights(ctx, arn)
}

func (r *renderer) readLatest(ctx context.Context, family string) (base *revision, err error) {
	var serving *revision
	if family == "" || r.Serving != nil && !r.images.hasApp() {
		if serving, err = r.readServing(ctx); err != nil {
			return nil, err
		}
	}
	if family == "" {
		family = taskdef.Family(serving.arn)
	}
	if base, err = r.newestForeign(ctx, family); err != nil {
		return nil, err
	}
	if serving == nil && r.Serving != nil && len(base.input.ContainerDefinitions) > 1 {
		// The app's image is given, so a role that may not read the service can go on with a warning.
		if serving, err = r.readServing(ctx); awsapi.IsTransient(err) {
			return nil, err
		}
	}
	base.serving = serving
	base.note = fmt.Sprintf("based on %s, the newest revision that ecsdeploy did not register", taskdef.Name(base.arn))
	return base, nil
}

// describeWithAnyRights does without the tags if it may not read them.
func (r *renderer) describeWithAnyRights(ctx context.Context, name string) (*revision, error) {
	found, err := r.describe(ctx, name, types.TaskDefinitionFieldTags)
	if !awsapi.IsDenied(err) {
		return found, err
	}
	if found, err = r.describe(ctx, name); err == nil {
		found.warnings.Add(document.Position{}, "the tags of %s may not be read, so the new revision will not inherit them", taskdef.Name(name))
	}
	return found, err
}

func (r *renderer) describe(ctx context.Context, name string, include ...types.TaskDefinitionField) (*revision, error) {
	clients, err := r.sources.clients(ctx)
	if err != nil {
		return nil, err
	}
	out, err := clients.ECS().DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: include})
	switch {
	case name == r.Base && awsapi.Says(err, "unable to describe"):
		return nil, invalid("--base %s: there is no such revision; --base takes current, latest or FAMILY:N", name)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", taskdef.Name(name), err)
	case out.TaskDefinition == nil:
		return nil, fmt.Errorf("reading %s: the reply holds no task definition", taskdef.Name(name))
	}
	return &revision{
		arn: aws.ToString(out.TaskDefinition.TaskDefinitionArn), input: taskdef.FromRegistered(out.TaskDefinition, out.Tags),
		active: out.TaskDefinition.Status == types.TaskDefinitionStatusActive,
	}, nil
}
