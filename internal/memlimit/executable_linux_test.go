package memlimit

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

func TestOnlyCleanMappingsOfTheExecutableAreUnmapped(t *testing.T) {
	entry := func(addresses, permissions, path string, anonymous, swap int) string {
		return fmt.Sprintf("%s %s 00000000 fe:00 42      %s\nRss:  64 kB\nAnonymous:  %d kB\nSwap:  %d kB\nVmFlags: rd mr\n", addresses, permissions, path, anonymous, swap)
	}
	const path = "/opt/my tools/provider"
	smaps := entry("1000-2000", "r-xp", path, 0, 0) + entry("2000-3000", "r--p", path, 0, 0) +
		entry("3000-4000", "r--p", path, 8, 0) + entry("4000-5000", "r--p", path, 0, 8) + entry("5000-6000", "rw-p", path, 0, 0) +
		entry("6000-7000", "r--p", "/other"+path, 0, 0) + entry("7000-8000", "r--p", "", 0, 0)
	if got, want := cleanMappings(smaps, path), []mapping{{0x1000, 0x2000}, {0x2000, 0x3000}}; !slices.Equal(got, want) {
		t.Errorf("The clean mappings are %x, want %x", got, want)
	}
	if got := cleanMappings(smaps, ""); got != nil {
		t.Errorf("Without a path, the clean mappings are %x", got)
	}
}

func TestTheKernelsListHasTheExecutable(t *testing.T) {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The rest of the test runs on pages that are mapped again.
	UnmapExecutable()
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil || len(cleanMappings(string(smaps), path)) == 0 {
		t.Errorf("No mapping of %s is clean: %v", path, err)
	}
}
