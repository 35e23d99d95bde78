// Package graph finds the shortest paths, and cycles, among resources that depend on each other by name.
package graph

import "slices"

// Paths maps each name that can be reached from a first one to the name before it on a shortest path.
type Paths map[string]string

// FindPaths searches breadth first from start, and asks for the dependencies of each name once.
func FindPaths(start string, dependenciesOf func(name string) ([]string, error)) (Paths, error) {
	reached := Paths{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		names, err := dependenciesOf(queue[0])
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if _, seen := reached[name]; seen {
				continue
			}
			if reached[name] = queue[0]; name != start {
				queue = append(queue, name)
			}
		}
	}
	return reached, nil
}

// Cycle returns a shortest path that begins and ends with start, or nil if there is none.
func (p Paths) Cycle(start string) []string {
	before, found := p[start]
	if !found {
		return nil
	}
	cycle := []string{start}
	for ; before != start; before = p[before] {
		cycle = append(cycle, before)
	}
	cycle = append(cycle, start)
	slices.Reverse(cycle)
	return cycle
}
