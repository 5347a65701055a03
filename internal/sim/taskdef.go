package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// taskDefinition keeps the whole document as a tree, so that every field comes back, and beside
// it the few fields that the model acts on.
type taskDefinition struct {
	definitionFields
	tree                     map[string]any
	encoded                  raw
	arn                      string
	tags                     []tag
	registered, deregistered time.Time
	deleted                  bool
}

type definitionFields struct {
	Family                                                  string
	NetworkMode, CPU, Memory, TaskRoleArn, ExecutionRoleArn string
	RequiresCompatibilities                                 []string
	ContainerDefinitions                                    []containerDefinition
	Volumes                                                 []volume
}

type containerDefinition struct {
	Name, Image, VersionConsistency string
	Essential                       bool
	Memory, MemoryReservation       int
	Privileged                      bool
	PortMappings                    []portMapping
	Environment                     []struct{ Name string }
	Secrets                         []struct{ Name, ValueFrom string }
	DependsOn                       []dependency
	HealthCheck                     *struct{}
	LogConfiguration                struct {
		LogDriver string
		Options   map[string]string
	}
}

type portMapping struct {
	Name                    string
	ContainerPort, HostPort int
}

func (d *taskDefinition) status() string {
	switch {
	case d.deleted:
		return "DELETE_IN_PROGRESS"
	case d.inactive():
		return "INACTIVE"
	default:
		return "ACTIVE"
	}
}

func (d *taskDefinition) inactive() bool { return !d.deregistered.IsZero() }

// app is the index of the first essential container.
func (d *taskDefinition) app() int {
	return slices.IndexFunc(d.ContainerDefinitions, func(c containerDefinition) bool { return c.Essential })
}

func (d *taskDefinition) container(name string) int {
	return slices.IndexFunc(d.ContainerDefinitions, func(c containerDefinition) bool { return c.Name == name })
}

func (d *taskDefinition) hasHealthCheck() bool {
	return slices.ContainsFunc(d.ContainerDefinitions, func(c containerDefinition) bool { return c.Essential && c.HealthCheck != nil })
}

func (d *taskDefinition) view() raw {
	if d.encoded == nil {
		d.tree["status"] = d.status()
		if d.inactive() {
			d.tree["deregisteredAt"] = json.RawMessage(appendJSON(nil, d.deregistered))
		}
		d.encoded = must(json.Marshal(d.tree))
	}
	return d.encoded
}

// Register adds a revision and its log group, and returns its ARN.
func (s *Sim) Register(d Definition) string {
	defer s.enter()()
	return must(s.definitions.register(d.document(s))).arn
}

// RegisterJSON does the same with the input of RegisterTaskDefinition.
func (s *Sim) RegisterJSON(input string) string {
	defer s.enter()()
	return must(s.definitions.register(input)).arn
}

// Deregister makes a revision INACTIVE, as Terraform does to one that it replaces.
func (s *Sim) Deregister(revision string) {
	defer s.enter()()
	s.definitions.deregister(must(s.definitions.find(revision)))
}

// ARN returns the full ARN of family:N, or of a family's newest ACTIVE revision.
func (s *Sim) ARN(revision string) string {
	defer s.enter()()
	if strings.Contains(revision, ":") {
		return s.arn("ecs", "task-definition/"+lastSegment(revision))
	}
	return must(s.definitions.find(revision)).arn
}

// Revision is a registered task definition.
type Revision struct {
	ARN    string
	Active bool
	Image  string // of the first essential container
	JSON   string // as DescribeTaskDefinition gives it
	Tags   map[string]string
}

// Revisions returns a family's revisions, oldest first.
func (s *Sim) Revisions(family string) []Revision {
	defer s.enter()()
	return mapped(s.definitions.families[family], func(d *taskDefinition) Revision {
		return Revision{
			ARN: d.arn, Active: !d.inactive(), Image: d.ContainerDefinitions[d.app()].Image,
			JSON: string(d.view()), Tags: tagMap(d.tags),
		}
	})
}

func (d Definition) document(s *Sim) string {
	pairs := func(values map[string]string, valueKey string) any {
		return when(len(values) > 0, mapped(slices.Sorted(maps.Keys(values)), func(name string) map[string]string {
			return map[string]string{"name": name, valueKey: values[name]}
		}))
	}
	containers := []obj{{
		"name": cmp.Or(d.Container, "app"), "image": cmp.Or(d.Image, "shop/"+d.Family+":1"),
		"portMappings": []obj{{"containerPort": cmp.Or(d.Port, 8080), "name": d.PortName}},
		"environment":  pairs(d.Env, "value"), "secrets": pairs(d.Secrets, "valueFrom"),
		"healthCheck": when(d.HealthCheck, obj{"command": []string{"CMD", "/healthy"}}),
		"logConfiguration": when(!d.NoLogs, obj{"logDriver": "awslogs", "options": obj{
			"awslogs-group": "/ecs/" + d.Family, "awslogs-region": s.region, "awslogs-stream-prefix": "ecs",
		}}),
	}}
	for _, name := range slices.Sorted(maps.Keys(d.Sidecars)) {
		containers = append(containers, obj{"name": name, "image": d.Sidecars[name], "essential": false})
	}
	return string(appendJSON(nil, obj{
		"family": d.Family, "cpu": "256", "memory": "512", "networkMode": "awsvpc",
		"requiresCompatibilities": []string{"FARGATE"}, "executionRoleArn": s.iam.roleARN("ecsTaskExecutionRole"),
		"containerDefinitions": containers, "tags": when(len(d.Tags) > 0, tagList(d.Tags)),
		"taskRoleArn": d.Role, "volumes": when(d.Volume != "", []obj{{"name": d.Volume, "configuredAtLaunch": true}}),
	}))
}

// definitionAPI answers ECS's calls about task definitions.
type definitionAPI struct {
	sim      *Sim
	families map[string][]*taskDefinition
}

func (api *definitionAPI) register(input string) (*taskDefinition, error) {
	s := api.sim
	d, err := api.parse(input)
	if err != nil {
		return nil, err
	}
	api.families[d.Family] = append(api.families[d.Family], d)
	number := len(api.families[d.Family])
	d.arn, d.registered = s.arn("ecs", "task-definition/"+d.Family+":"+strconv.Itoa(number)), s.stamp()

	compatibilities := []string{"EC2"}
	if d.validateFargate() == nil {
		compatibilities = append(compatibilities, "FARGATE", "MANAGED_INSTANCES")
	}
	maps.Copy(d.tree, map[string]any{
		"taskDefinitionArn": d.arn, "revision": number, "compatibilities": compatibilities,
		"registeredAt": json.RawMessage(appendJSON(nil, d.registered)), "registeredBy": s.sts.identity().arn,
		"requiresAttributes": []map[string]string{{"name": "com.amazonaws.ecs.capability.docker-remote-api.1.18"}},
	})
	for _, c := range d.ContainerDefinitions {
		s.logs.assumeLogGroup(c.LogConfiguration.Options["awslogs-group"])
	}
	return d, nil
}

func (api *definitionAPI) deregister(d *taskDefinition) {
	if !d.inactive() {
		d.deregistered, d.encoded = api.sim.now, nil
	}
}

// find returns a revision by ARN, family:N or family.
func (api *definitionAPI) find(revision string) (*taskDefinition, error) {
	name := strings.TrimPrefix(revision, api.sim.arn("ecs", "task-definition/"))
	family, number, numbered := strings.Cut(name, ":")
	revisions := api.families[family]
	if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(revisions) {
		return revisions[n-1], nil
	}
	for _, d := range slices.Backward(revisions) {
		if !numbered && !d.inactive() {
			return d, nil
		}
	}
	return nil, clientError("Unable to describe task definition.")
}

// usable reports whether a new deployment or task may use the revision.
func (api *definitionAPI) usable(d *taskDefinition) bool {
	s := api.sim
	return !d.inactive() || s.unsure.InactiveUsableAtFirst && s.now.Sub(d.deregistered) < s.timings.minutes(10)
}

func (api *definitionAPI) registerTaskDefinition(*ecsInput) (obj, error) {
	d, err := api.register(api.sim.caller.Input)
	if err != nil {
		return nil, err
	}
	return obj{"taskDefinition": d.view(), "tags": when(len(d.tags) > 0, d.tags)}, nil
}

func (api *definitionAPI) describeTaskDefinition(in *ecsInput) (obj, error) {
	d, err := api.find(in.TaskDefinition)
	if err != nil {
		return nil, err
	}
	tags := []tag{}
	if slices.Contains(in.Include, "TAGS") && (!d.inactive() || !api.sim.unsure.InactiveHasNoTags) {
		tags = append(tags, d.tags...)
	}
	return obj{"taskDefinition": d.view(), "tags": tags}, nil
}

func (api *definitionAPI) deregisterTaskDefinition(in *ecsInput) (obj, error) {
	d, err := api.find(in.TaskDefinition)
	if err != nil || !strings.Contains(in.TaskDefinition, ":") {
		return nil, clientError("The specified task definition does not exist.")
	}
	api.deregister(d)
	return obj{"taskDefinition": d.view()}, nil
}

func (api *definitionAPI) deleteTaskDefinitions(in *ecsInput) (obj, error) {
	var deleted []raw
	var failures []obj
	for _, revision := range in.TaskDefinitions {
		d, err := api.find(revision)
		if err != nil || !d.inactive() {
			failures = append(failures, obj{"arn": revision, "reason": "The specified task definition is missing or still ACTIVE."})
			continue
		}
		d.deleted, d.encoded = true, nil
		deleted = append(deleted, d.view())
	}
	return obj{"taskDefinitions": deleted, "failures": failures}, nil
}

func (api *definitionAPI) listTaskDefinitions(in *ecsInput) (obj, error) {
	families := []string{in.FamilyPrefix}
	if in.FamilyPrefix == "" {
		families = slices.Sorted(maps.Keys(api.families))
	}
	status, _ := in.Status.(string)
	var arns []string
	for _, family := range families {
		for _, d := range api.families[family] {
			if d.status() == cmp.Or(status, "ACTIVE") {
				arns = append(arns, d.arn)
			}
		}
	}
	if in.Sort == "DESC" {
		slices.Reverse(arns)
	}
	return ecsPage(in, "taskDefinitionArns", arns, 100)
}

func (api *definitionAPI) arnOf(revision string) string {
	return api.sim.arn("ecs", "task-definition/"+lastSegment(revision))
}
