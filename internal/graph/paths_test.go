package graph

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// The expected lengths come from the Floyd-Warshall algorithm.
func TestCycleIsAShortestOneInRandomGraphs(t *testing.T) {
	const size, unreachable = 8, 100
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		graph := map[string][]string{}
		var distance [size][size]int
		for i := range size * size {
			from, to := i/size, i%size
			if distance[from][to] = unreachable; random.IntN(7) == 0 {
				distance[from][to], graph[strconv.Itoa(from)] = 1, append(graph[strconv.Itoa(from)], strconv.Itoa(to))
			}
		}
		for i := range size * size * size {
			via, from, to := i/size/size, i/size%size, i%size
			distance[from][to] = min(distance[from][to], distance[from][via]+distance[via][to])
		}
		reached, _ := FindPaths("0", func(name string) ([]string, error) { return graph[name], nil })
		for to := range size {
			if _, found := reached[strconv.Itoa(to)]; found != (distance[0][to] < unreachable) {
				t.Fatalf("in %v, reaching %d is %t", graph, to, found)
			}
		}
		cycle := reached.Cycle("0")
		if want := distance[0][0]; (cycle == nil) != (want == unreachable) || cycle != nil && (len(cycle) != want+1 || cycle[0] != "0" || cycle[want] != "0") {
			t.Fatalf("in %v the cycle is %v, want %d steps", graph, cycle, want)
		}
		for i := 1; i < len(cycle); i++ {
			if !slices.Contains(graph[cycle[i-1]], cycle[i]) {
				t.Fatalf("in %v the cycle %v has a step that does not exist", graph, cycle)
			}
		}
	}
}
