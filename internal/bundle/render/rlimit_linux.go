//go:build !race

package render

import (
	"fmt"
	"os"
	"syscall"
)

// The Go runtime reserves address space in steps of this size.
const arenaSize = 64 << 20

// setKernelLimits caps the child's address space and makes it the OOM killer's first choice, because
// the watchdog can run late on a busy machine. It ignores errors: the watchdog still applies.
func setKernelLimits(memory int64) {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	var pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return
	}
	limit := uint64(pages*int64(os.Getpagesize()) + memory + arenaSize) //nolint:gosec // All are positive.
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit})
}
