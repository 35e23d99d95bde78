package main

import (
	"strings"
	"testing"
	"time"
)

func TestReport(t *testing.T) {
	for name, c := range map[string]struct {
		run  func(r *report, value int)
		runs []int
		want string
	}{
		"One slow run does not miss a target": {
			func(r *report, v int) { r.checkMemory("Memory", int64(v)*mebibyte, 80) }, []int{70, 200, 75}, "Memory 75 MiB (70 to 200) holds: at most 80",
		},
		"The median of an even number lies between two runs": {
			func(r *report, v int) { r.checkMemory("Memory", int64(v)*mebibyte, 80) }, []int{78, 84}, "Memory 81 MiB (78 to 84) MISSED: at most 80",
		},
		"One write in any run misses": {
			func(r *report, v int) { r.checkCount("Writes", v, 0) }, []int{0, 1, 0}, "Writes 0 (0 to 1) MISSED: at most 0",
		},
		"A ratio is taken within each run": {
			func(r *report, v int) {
				r.checkRatio("Apply", time.Duration(v+1)*time.Second, time.Duration(v)*time.Second, "B", 1.2)
			},
			[]int{1, 4, 10}, "Apply 5 s (2 to 11) Apply, as a ratio 1.25 x B (1.1 to 2) MISSED: at most 1.2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				r   report
				out strings.Builder
			)
			for _, value := range c.runs {
				c.run(&r, value)
			}
			r.print(&out)
			if got := strings.Join(strings.Fields(out.String()), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
