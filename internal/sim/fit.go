package sim

import (
	"bytes"
	"slices"
)

// This file says why ECS refuses a registered definition for a service or a task.

func (p placement) onFargate() bool {
	return p.LaunchType == "FARGATE" || bytes.Contains(p.CapacityProviderStrategy, []byte(`"FARGATE`))
}

const notForFargate = "Task definition does not support launch_type FARGATE."

// fits holds a definition to Fargate's rules, whatever its requiresCompatibilities says.
func (d *taskDefinition) fits(p placement) error {
	if p.onFargate() && d.validateFargate() != nil {
		return invalid(notForFargate)
	}
	return nil
}

// namesPort checks that the port which Service Connect publishes is there.
func (d *taskDefinition) namesPort(name string) error {
	if name == "" || slices.ContainsFunc(d.ContainerDefinitions, func(c containerDefinition) bool {
		return slices.ContainsFunc(c.PortMappings, func(mapping portMapping) bool { return mapping.Name == name })
	}) {
		return nil
	}
	return invalid("portName(%s) does not refer to any named PortMapping in the container definitions.", name)
}
