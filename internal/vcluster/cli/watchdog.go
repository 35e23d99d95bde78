package cli

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// The CLI and helm read whatever a host or a chart repository sends, and their memory counts against the provider's container.
const (
	// maxMemory limits the private memory of all running commands together. An install takes about 50 MiB.
	maxMemory = 320 << 20
	// softMemory makes the programs collect their garbage before they near that limit.
	softMemory = "GOMEMLIMIT=200MiB"
	// maxFiles limits one workspace, which may be on a volume in memory.
	maxFiles = 64 << 20
	// maxTotalOutput limits what one command prints, of which maxOutput is kept.
	maxTotalOutput = 16 << 20

	memoryCheckInterval = 20 * time.Millisecond
	// checksPerFileCheck spaces the walks of a workspace, which cost more.
	checksPerFileCheck = 3

	commandCure = "check the host and chart.repository, and any proxy in front of them"
)

var (
	errMemory = answer.Limitf("it was stopped because the CLI's runs took more than %d MiB of memory, and this one the most; %s", maxMemory>>20, commandCure)
	errFiles  = answer.Limitf("it was stopped because it wrote more than %d MiB of files; %s", maxFiles>>20, commandCure)
	errOutput = answer.Limitf("it was stopped because it printed more than %d MiB; %s", maxTotalOutput>>20, commandCure)
)

var commandMemory = memoryTable{byGroup: map[int]int{}}

// A memoryTable holds the latest memory of each running command, by process group.
type memoryTable struct {
	mu      sync.Mutex
	byGroup map[int]int
}

// record stores a command's memory, and reports whether the total is over the limit and this command is the largest.
func (t *memoryTable) record(group, memory int) (mustStop bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byGroup[group] = memory
	total, largest := 0, 0
	for _, m := range t.byGroup {
		total, largest = total+m, max(largest, m)
	}
	return total > maxMemory && memory == largest
}

func (t *memoryTable) remove(group int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byGroup, group)
}

// startWatchdog kills a process group once it is over a limit. The returned function ends the watch, and returns the limit's error, if any.
func startWatchdog(group int, dir string, printed func() int64) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() {
		defer commandMemory.remove(group)
		err := awaitExcess(ctx, group, dir, printed)
		if err != nil {
			// There is no grace period, in which it would go on growing.
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

// awaitExcess returns the error of the first limit that is exceeded, or nil when ctx ends.
func awaitExcess(ctx context.Context, group int, dir string, printed func() int64) error {
	ticker := time.NewTicker(memoryCheckInterval)
	defer ticker.Stop()
	for check := 1; ; check++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		switch {
		case commandMemory.record(group, groupMemory(group)):
			return errMemory
		case printed() > maxTotalOutput:
			return errOutput
		case check%checksPerFileCheck == 0 && folderSize(dir) > maxFiles:
			return errFiles
		}
	}
}

// groupMemory returns the resident memory of a process group, without the pages of files. It is zero on a system without /proc.
func groupMemory(group int) (total int) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err != nil || id != group {
			continue
		}
		if bytes, known := memsize.OfProcess(pid); known {
			total += int(bytes)
		}
	}
	return total
}

// folderSize counts each file and folder as at least one page, as a volume in memory does.
func folderSize(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // The command may have just removed it.
		}
		if info, err := entry.Info(); err == nil {
			total += max(info.Size(), int64(os.Getpagesize()))
		}
		return nil
	})
	return total
}
