package sim

import "slices"

// This file runs a task's init containers: those whose end another container waits for. The task stays PENDING meanwhile.

type dependency struct{ ContainerName, Condition string }

func (d dependency) awaitsEnd() bool { return d.Condition == "SUCCESS" || d.Condition == "COMPLETE" }

func (d *taskDefinition) validateDependency(on dependency) error {
	switch i := d.container(on.ContainerName); {
	case i < 0:
		return clientError("Cannot depend on container + '%s' because it does not exist", on.ContainerName)
	case on.awaitsEnd() && d.ContainerDefinitions[i].Essential:
		return clientError("A dependency container with SUCCESS or COMPLETE condition cannot be an essential container")
	case on.Condition == "HEALTHY" && d.ContainerDefinitions[i].HealthCheck == nil:
		return clientError("A dependency container with HEALTHY condition must have health check configured")
	}
	return nil
}

// awaited reports whether any container waits for the i-th with this condition.
func (d *taskDefinition) awaited(i int, condition string) bool {
	return slices.ContainsFunc(d.ContainerDefinitions, func(c containerDefinition) bool {
		return slices.Contains(c.DependsOn, dependency{d.ContainerDefinitions[i].Name, condition})
	})
}

// nextInit gives an init container that has yet to run and waits for no other, or -1.
func (t *task) nextInit() int {
	d := t.definition
	blocks := func(on dependency) bool { return on.awaitsEnd() && !t.containers[d.container(on.ContainerName)].exited }
	for i, c := range d.ContainerDefinitions {
		if (d.awaited(i, "SUCCESS") || d.awaited(i, "COMPLETE")) && !t.containers[i].exited && !slices.ContainsFunc(c.DependsOn, blocks) {
			return i
		}
	}
	return -1
}

// initialise runs the init containers in turn, and then starts the rest. ECS does not say which of them has failed.
func (t *task) initialise() {
	i := t.nextInit()
	if i < 0 {
		t.start()
		return
	}
	t.log(i, 0, "starting "+t.definition.ContainerDefinitions[i].Name)
	t.in(t.crashTakes, func() {
		switch how := t.containers[i].behaviour; how {
		case Crash, CrashLate, OOM:
			t.crash(i, how)
		default:
			t.exit(i, 0)
		}
		if t.containers[i].exitCode != 0 && t.definition.awaited(i, "SUCCESS") {
			t.fail("TaskFailedToStart", "Task failed to start")
		} else {
			t.initialise()
		}
	})
}
