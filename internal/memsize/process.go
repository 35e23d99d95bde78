package memsize

import (
	"fmt"
	"os"
)

// OfProcess returns the resident bytes of a process, apart from the pages of files such as its executable.
// They are not known on a system without /proc, or once the process has ended.
func OfProcess(pid int) (bytes int64, known bool) {
	var size, resident, shared int64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, err := fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize()), err == nil
}
