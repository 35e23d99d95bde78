package render

import (
	"fmt"
	"os"
	"syscall"
)

// childAttributes has the kernel kill a child whose parent dies, which a suspended child cannot notice by itself.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// privateMemory returns the resident memory of a process, apart from the pages of its executable.
func privateMemory(pid int) (bytes int64, known bool) {
	var size, resident, shared int64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, err := fmt.Sscan(string(statm), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize()), err == nil
}
