package render

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/aws/smithy-go"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
)

// AppSpecResult is a rendered CodeDeploy AppSpec.
type AppSpecResult struct {
	// JSON has the keys as AWS documents them, the version as the characters 0.0, and
	// <TASK_DEFINITION> in place of any task definition.
	JSON string
	// Parameters lists the names that ${ssm:...} placeholders asked for.
	Parameters []string
	// Stacks and Secrets list those that ${cfn:...} and ${secret:...} asked for.
	Stacks, Secrets []string
	Remarks
}

// AppSpec reads an AppSpec for ECS, in YAML or JSON, and substitutes its placeholders. Of the
// options it uses AWS, Stdin, Cache and the sources of variables. Bad input gives an *Error.
func AppSpec(ctx context.Context, path string, options Options) (*AppSpecResult, error) {
	options.Literal = false // it speaks of the template
	r, err := newRenderer(ctx, options)
	if err != nil {
		return nil, err
	}
	source := r.load(ctx, path)
	markTaskDefinition(source)
	interpret := func() *interpretation { return r.interpret(source, appSpecSchema()) }
	spec := interpret()
	if spec.root != nil {
		r.checkAppSpec(spec.root)
	} else if len(r.allProblems(spec)) == 0 {
		r.problems.Add(source.Position, "is empty")
	}
	if problems := r.allProblems(spec); len(problems) > 0 {
		return nil, r.failure(problems)
	}
	spec, err = r.settle(ctx, spec, interpret)
	if err != nil {
		return nil, err
	}
	prune(spec.root, spec.schema)
	spec.root.Set("version", &document.Node{Kind: document.Number, Text: "0.0"})
	return &AppSpecResult{JSON: string(spec.root.AppendJSON(nil)), Remarks: r.remarks(spec),
		Parameters: r.parameters.names(), Stacks: r.lookups.stacks.names(), Secrets: r.lookups.secrets.names()}, nil
}

// markTaskDefinition replaces whatever stands for the task definition, since a release fills in its own.
func markTaskDefinition(node *document.Node) {
	if node == nil {
		return
	}
	for _, item := range node.Items {
		markTaskDefinition(item)
	}
	for i, field := range node.Fields {
		if strings.EqualFold(field.Key, "TaskDefinition") {
			node.Fields[i].Value = text("<TASK_DEFINITION>", field.Position)
		} else {
			markTaskDefinition(field.Value)
		}
	}
}

func (r *renderer) checkAppSpec(root *document.Node) {
	// CircleCI's orb writes version 1. CodeDeploy is sent the documented 0.0 either way.
	if version := root.Get("version"); version != nil && !slices.Contains([]string{"0.0", "0", "1", "1.0"}, version.Text) {
		r.problems.Add(version.Position, "version must be 0.0, not %q", version.Text)
	}
	resources := root.ItemsOf("Resources")
	if len(resources) != 1 || resources[0].Get("TargetService").Get("Properties") == nil {
		r.problems.Add(root.Position, "an AppSpec for ECS needs Resources with one TargetService, and its Properties")
	}
}

// The SDK treats an AppSpec as text, so its shape is written out here.
var appSpecSchema = sync.OnceValue(func() *smithy.Schema {
	type members = map[string]*smithy.Schema
	shape := func(kind smithy.ShapeType, of members) *smithy.Schema {
		schema := smithy.NewSchema(smithy.ShapeID{Name: "AppSpec"}, kind, len(of))
		for name, target := range of {
			schema.AddMember(name, target)
		}
		return schema
	}
	structure := func(of members) *smithy.Schema { return shape(smithy.ShapeTypeStructure, of) }
	list := func(item *smithy.Schema) *smithy.Schema { return shape(smithy.ShapeTypeList, members{"member": item}) }
	text, number := shape(smithy.ShapeTypeString, nil), shape(smithy.ShapeTypeInteger, nil)

	properties := structure(members{
		"TaskDefinition":   text,
		"LoadBalancerInfo": structure(members{"ContainerName": text, "ContainerPort": number}),
		"PlatformVersion":  text,
		"NetworkConfiguration": structure(members{
			"AwsvpcConfiguration": structure(members{"Subnets": list(text), "SecurityGroups": list(text), "AssignPublicIp": text}),
		}),
		"CapacityProviderStrategy": list(structure(members{"CapacityProvider": text, "Base": number, "Weight": number})),
	})
	return structure(members{
		"version":   text,
		"Resources": list(structure(members{"TargetService": structure(members{"Type": text, "Properties": properties})})),
		"Hooks": list(structure(members{"BeforeInstall": text, "AfterInstall": text,
			"AfterAllowTestTraffic": text, "BeforeAllowTraffic": text, "AfterAllowTraffic": text})),
	})
})
