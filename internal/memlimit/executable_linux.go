package memlimit

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// UnmapExecutable takes the executable's clean pages out of the resident set. The kernel maps those again that are used.
// Call it after start-up, in which every package has run code that is never needed again. A failure only saves no memory.
func UnmapExecutable() {
	path, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps), path) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, m.start, m.end-m.start, syscall.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns a file's read-only mappings that hold no private copy of a page. The kernel would
// drop such a copy, and with it the loader's relocations or a debugger's breakpoints.
func cleanMappings(smaps, path string) (clean []mapping) {
	var current mapping
	var readOnly, noCopies bool
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			readOnly, noCopies = err == nil && path != "" && strings.HasSuffix(line, " "+path+"\n") && !strings.Contains(fields[1], "w"), false
		case fields[0] == "Anonymous:":
			noCopies = fields[1] == "0"
		case fields[0] == "Swap:" && fields[1] == "0" && readOnly && noCopies:
			clean = append(clean, current)
		}
	}
	return clean
}
