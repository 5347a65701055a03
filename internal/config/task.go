package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/ecsdeploy/ecsdeploy/internal/format/document"
	"github.com/ecsdeploy/ecsdeploy/internal/format/tags"
	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

type (
	// CPU is in ECS's units, and may be written as 2 vCPU.
	CPU int
	// Memory is in MiB, and may be written as 4 GB.
	Memory int
)

func (c *CPU) set(text string) error {
	units, ok := taskdef.CPUUnits(text)
	if !ok || units <= 0 || units > math.MaxInt32 {
		return fmt.Errorf("wants CPU units such as 1024, or a size such as 1 vCPU, not %q", text)
	}
	*c = CPU(units)
	return nil
}

func (m *Memory) set(text string) error {
	size, ok := taskdef.MemoryMiB(text)
	if !ok || size <= 0 || size > math.MaxInt32 {
		return fmt.Errorf("wants MiB such as 4096, or a size such as 4 GB, not %q", text)
	}
	*m = Memory(size)
	return nil
}

// checkTags refuses, at its line, a tag that AWS would refuse only when the step runs.
func (s *scope) checkTags(n *document.Node, values map[string]string) {
	for i, field := range n.Fields {
		if err := tags.Check(field.Key, values[field.Key], i); err != nil {
			s.problems.Add(field.Position, "the tag %q %v", field.Key, err)
		}
	}
}

// unusedKeys lists the keys that a command has no use for, whose variables need not be set.
func (o Options) unusedKeys() (unused []string) {
	if !o.Judges {
		unused = []string{"alarm", "judge_5xx", "monitor", "warn_only"}
	}
	switch {
	case o.Renders:
		return unused
	case o.RendersSteps:
		return append(unused, "before", "template", "base", "revision", "image", "image_from", "appspec", "hooks")
	}
	return slices.Concat(unused, namesOf(definitionKeys), []string{"before"})
}
