package fleet

import (
	"fmt"
	"slices"
	"strings"
)

// Graph holds, for each service, the places of those that it needs. It has no cycle.
type Graph [][]int

// NewGraph takes the services' names, and the names that each needs.
func NewGraph(names []string, needs [][]string) (Graph, error) {
	places := map[string]int{}
	for i, name := range names {
		if _, twice := places[name]; twice {
			return nil, fmt.Errorf("service %s is named twice", name)
		}
		places[name] = i
	}
	graph := make(Graph, len(names))
	for i, name := range names {
		for _, need := range needs[i] {
			place, known := places[need]
			if !known {
				return nil, fmt.Errorf("%s needs %q, which is not one of %s", name, need, strings.Join(names, ", "))
			}
			graph[i] = append(graph[i], place)
		}
	}
	return graph, graph.checkCycles(names)
}

func (g Graph) checkCycles(names []string) error {
	acyclic := make([]bool, len(g))
	var visit func(path []string, at int) error
	visit = func(path []string, at int) error {
		if i := slices.Index(path, names[at]); i >= 0 {
			return fmt.Errorf("services need each other: %s needs %s", strings.Join(path[i:], " needs "), names[at])
		}
		for i := 0; i < len(g[at]) && !acyclic[at]; i++ {
			if err := visit(append(path, names[at]), g[at][i]); err != nil {
				return err
			}
		}
		acyclic[at] = true
		return nil
	}
	for at := range g {
		if err := visit(nil, at); err != nil {
			return err
		}
	}
	return nil
}

// OfStages has each service need those of the nearest stage below its own.
func OfStages(stages []int) Graph {
	places := map[int][]int{}
	for i, stage := range stages {
		places[stage] = append(places[stage], i)
	}
	graph := make(Graph, len(stages))
	for i, stage := range stages {
		for below := stage - 1; below >= 0 && graph[i] == nil; below-- {
			graph[i] = places[below]
		}
	}
	return graph
}

// Stages gives 0 for a service that needs no other, and else one more than the highest of those it needs.
func (g Graph) Stages() []int {
	stages := make([]int, len(g))
	var find func(at int) int
	find = func(at int) int {
		if stages[at] == 0 {
			for _, need := range g[at] {
				stages[at] = max(stages[at], find(need)+1)
			}
		}
		return stages[at]
	}
	for at := range g {
		find(at)
	}
	return stages
}

// Dependants gives, for each service, the places of those that need it.
func (g Graph) Dependants() Graph {
	dependants := make(Graph, len(g))
	for at, needs := range g {
		for _, need := range needs {
			dependants[need] = append(dependants[need], at)
		}
	}
	return dependants
}

// Nearest gives the chosen services that one needs, directly or through services that are not chosen.
func (g Graph) Nearest(at int, chosen func(int) bool) (found []int) {
	seen := map[int]bool{}
	for queue := slices.Clone(g[at]); len(queue) > 0; queue = queue[1:] {
		switch need := queue[0]; {
		case seen[need]:
		case chosen(need):
			found = append(found, need)
		default:
			queue = append(queue, g[need]...)
		}
		seen[queue[0]] = true
	}
	return found
}
