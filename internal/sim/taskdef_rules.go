package sim

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxDefinitionBytes = 65536

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,255}$`)

// parse reads the input of RegisterTaskDefinition, fills in what AWS fills in and
// refuses what it refuses.
func (api *definitionAPI) parse(input string) (*taskDefinition, error) {
	d := &taskDefinition{}
	var tagged struct{ Tags []tag }
	decoder := json.NewDecoder(strings.NewReader(input))
	decoder.UseNumber()
	if err := decoder.Decode(&d.tree); err != nil || d.tree == nil {
		return nil, refuse("SerializationException", "The input is not a JSON object.")
	}
	if tags, sent := d.tree["tags"]; sent {
		if err := json.Unmarshal(must(json.Marshal(tags)), &tagged.Tags); err != nil {
			return nil, refuse("SerializationException", "%v", err)
		}
		if len(tagged.Tags) == 0 {
			return nil, clientError("Tags can not be empty.")
		}
		delete(d.tree, "tags")
	}
	if len(input) > maxDefinitionBytes {
		if size := len(must(json.Marshal(d.tree))); size > maxDefinitionBytes {
			return nil, clientError("Actual length: '%d'. Max allowed length is '%d' bytes.", size, maxDefinitionBytes)
		}
	}
	api.fillDefaults(d.tree)
	err := json.Unmarshal(must(json.Marshal(d.tree)), &d.definitionFields)
	if err != nil {
		return nil, refuse("SerializationException", "%v", err)
	}
	if d.tags, err = withTags(nil, tagged.Tags); err != nil {
		return nil, err
	}
	return d, d.validate()
}

func (api *definitionAPI) fillDefaults(tree map[string]any) {
	setDefaults(tree, map[string]any{"volumes": []any{}, "placementConstraints": []any{}})
	for key, unit := range map[string]string{"cpu": "vcpu", "memory": "gb"} {
		text, _ := tree[key].(string)
		if number, ok := strings.CutSuffix(strings.ToLower(text), unit); ok {
			if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil {
				tree[key] = strconv.Itoa(int(n * 1024))
			}
		}
	}
	for _, key := range []string{"taskRoleArn", "executionRoleArn"} {
		if role, _ := tree[key].(string); role != "" {
			tree[key] = api.sim.iam.fullRole(role)
		}
	}
	for _, container := range members(tree["containerDefinitions"]) {
		api.fillContainer(container, tree["networkMode"])
	}
	if api.sim.unsure.EchoesDefaults {
		setDefaults(tree, map[string]any{"enableFaultInjection": false})
		for _, volume := range members(tree["volumes"]) {
			if len(volume) == 1 {
				volume["host"] = map[string]any{}
			}
		}
	}
}

func (api *definitionAPI) fillContainer(container map[string]any, networkMode any) {
	setDefaults(container, map[string]any{
		"essential": true, "cpu": 0, "environment": []any{}, "mountPoints": []any{},
		"volumesFrom": []any{}, "portMappings": []any{}, "systemControls": []any{},
	})
	if api.sim.unsure.EchoesDefaults {
		setDefaults(container, map[string]any{"versionConsistency": "enabled"})
	}
	for _, port := range members(container["portMappings"]) {
		setDefaults(port, map[string]any{"protocol": "tcp"})
		if number, single := port["containerPort"]; single {
			if networkMode != "awsvpc" && networkMode != "host" {
				number = 0
			}
			setDefaults(port, map[string]any{"hostPort": number})
		}
	}
	if check, ok := container["healthCheck"].(map[string]any); ok {
		setDefaults(check, map[string]any{"interval": 30, "timeout": 5, "retries": 3})
	}
	env, _ := container["environment"].([]any)
	api.sim.random.Shuffle(len(env), func(i, j int) { env[i], env[j] = env[j], env[i] })
}

func setDefaults(tree, defaults map[string]any) {
	for key, value := range defaults {
		if tree[key] == nil {
			tree[key] = value
		}
	}
}

// members returns the objects of a list in the tree.
func members(list any) (objects []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func (d *taskDefinition) validate() error {
	switch {
	case !validName.MatchString(d.Family):
		return clientError("Family contains invalid characters.")
	case len(d.ContainerDefinitions) == 0:
		return clientError("Container list cannot be empty.")
	case d.app() < 0:
		return clientError("Task definition doesn't have any essential container.")
	}
	for i, c := range d.ContainerDefinitions {
		if d.container(c.Name) != i {
			return clientError("Container.name should be unique: %s.", c.Name)
		}
		if err := d.validateContainer(c); err != nil {
			return err
		}
		if err := d.validateSecrets(c); err != nil {
			return err
		}
	}
	if slices.Contains(d.RequiresCompatibilities, "FARGATE") {
		return d.validateFargate()
	}
	return nil
}

func (d *taskDefinition) validateContainer(c containerDefinition) error {
	switch {
	case !validName.MatchString(c.Name):
		return clientError("Container.name contains invalid characters.")
	case c.Image == "":
		return clientError("Container.image should not be null or empty.")
	case strings.ContainsAny(c.Image, " <>{}$%"):
		return clientError("Container.image contains invalid characters.")
	case d.Memory == "" && c.Memory == 0 && c.MemoryReservation == 0:
		return clientError("Invalid setting for container '%s'. At least one of 'memory' or 'memoryReservation' must be specified.", c.Name)
	}
	for _, port := range c.PortMappings {
		if d.NetworkMode == "awsvpc" && port.HostPort != 0 && port.HostPort != port.ContainerPort {
			return clientError("When networkMode=awsvpc, the host ports and container ports in port mappings must match.")
		}
	}
	for _, on := range c.DependsOn {
		if err := d.validateDependency(on); err != nil {
			return err
		}
	}
	return nil
}

func (d *taskDefinition) validateSecrets(c containerDefinition) error {
	if len(c.Secrets) == 0 {
		return nil
	}
	if d.ExecutionRoleArn == "" {
		return clientError("When you are specifying container secrets, you must also specify a value for 'executionRoleArn'.")
	}
	secrets := map[string]bool{}
	for _, secret := range c.Secrets {
		if secrets[secret.Name] {
			return clientError("Duplicate secret names found: %s. Each secret name must be unique.", secret.Name)
		}
		secrets[secret.Name] = true
	}
	for _, variable := range c.Environment {
		if secrets[variable.Name] {
			return clientError("The secret name must be unique and not shared with any new or existing environment variables set on the container, such as '%s'.", variable.Name)
		}
	}
	return nil
}

// fargateMemory gives, for each CPU size, the least and most memory and the step between, in MiB.
var fargateMemory = map[string][3]int{
	"256": {512, 2048, 512}, "512": {1024, 4096, 1024}, "1024": {2048, 8192, 1024}, "2048": {4096, 16384, 1024},
	"4096": {8192, 30720, 1024}, "8192": {16384, 61440, 4096}, "16384": {32768, 122880, 8192},
}

func isFargateSize(cpu, mebibytes string) bool {
	memory, _ := strconv.Atoi(mebibytes) // what is no number is no valid size
	if cpu == "32768" {
		return slices.Contains([]int{60 << 10, 120 << 10, 244 << 10}, memory)
	}
	size, known := fargateMemory[cpu]
	return known && memory >= size[0] && memory <= size[1] && memory%size[2] == 0 && memory != 1536
}

func (d *taskDefinition) validateFargate() error {
	switch {
	case d.NetworkMode != "awsvpc":
		return clientError("Fargate only supports network mode 'awsvpc'.")
	case d.CPU == "" || d.Memory == "":
		return clientError("Fargate requires that 'cpu' and 'memory' be defined at the task level.")
	case !isFargateSize(d.CPU, d.Memory):
		return clientError("No Fargate configuration exists for given values: %s CPU, %s memory. See the Amazon ECS documentation for the valid values.", d.CPU, d.Memory)
	case slices.ContainsFunc(d.ContainerDefinitions, func(c containerDefinition) bool { return c.Privileged }):
		return clientError("Fargate requires that the 'privileged' setting be 'false' at the container level.")
	case d.ExecutionRoleArn != "":
		return nil
	}
	for _, c := range d.ContainerDefinitions {
		if strings.Contains(c.Image, ".dkr.ecr.") {
			return clientError("Fargate requires task definition to have execution role ARN to support ECR images.")
		}
		if c.LogConfiguration.LogDriver == "awslogs" {
			return clientError("Fargate requires task definition to have execution role ARN to support log driver awslogs.")
		}
	}
	return nil
}
