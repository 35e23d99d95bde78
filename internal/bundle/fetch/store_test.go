package fetch

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestArtifactOutlivesItsSessionAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	c, _, r := serveA(t)
	b := newBundle(t, c, "ns")
	result, err := b.until(r, func(Result, error) bool { return true })
	checkError(t, err, "")
	b.Close()
	runtime.GC()
	files, _ := os.ReadDir(folder)
	equal(t, "files", 0, len(files))
	equal(t, "content", "a", contentOf(t, result.Artifact))
	eventually(t, "the bytes to be freed", func() bool {
		runtime.GC()
		c.env.store.mu.Lock()
		defer c.env.store.mu.Unlock()
		return c.env.store.used == 0
	})
}

func TestMemoryStandsInForTheTemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	c, s, r := serveA(t, func(l *limits) { l.memoryBytes = 1 << 10 })
	s.put("/b", strings.Repeat("b", 1<<10))
	b := newBundle(t, c, "ns")
	b.await(r, "a")
	b.awaitError(Request{Origin: s.file("/b")}, "(no such file or directory), and the 1 KiB of memory")
}

func TestQuotas(t *testing.T) {
	c, s, a := serveA(t, func(l *limits) { l.namespaceBytes, l.totalBytes = minFileCharge, 2*minFileCharge })
	s.put("/b", "b")
	s.put("/c", "c")
	b := Request{Origin: s.file("/b")}
	first, second := newBundle(t, c, "one"), newBundle(t, c, "one")
	first.await(a, "a")
	second.awaitError(b, "this namespace take more than 256 KiB")

	// Another namespace is not refused for that one's quota, and the refused download is collected to make room.
	other := newBundle(t, c, "two")
	eventually(t, "room", func() bool {
		runtime.GC()
		other.Retry()
		_, err := other.Get(b)
		return err == nil
	})
	newBundle(t, c, "three").awaitError(Request{Origin: s.file("/c")}, "all namespaces take more than 512 KiB")
}

func TestAFolderThatIsNoDiskGetsSmallerQuotas(t *testing.T) {
	folders := []string{filepath.Join(t.TempDir(), "missing")}
	if shared := "/dev/shm"; runtime.GOOS == "linux" {
		folders = append(folders, shared)
	}
	for _, folder := range folders {
		l := limitsFor(Options{Dir: folder})
		equal(t, "quotas in "+folder, [2]int64{32 << 20, 64 << 20}, [2]int64{l.namespaceBytes, l.totalBytes})
	}
	if folder := t.TempDir(); !isInMemory(folder) {
		equal(t, "quota on a disk", defaultLimits().totalBytes, limitsFor(Options{Dir: folder}).totalBytes)
	}
}
