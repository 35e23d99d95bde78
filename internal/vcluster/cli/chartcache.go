package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"
)

const (
	maxCachedCharts = 64
	// maxChartAge bounds how long an edit stays unseen that keeps a file's size and sets its time back.
	maxChartAge = 15 * time.Minute
	// fileClockTick is the coarsest clock of a file system. A file that is younger can change again and keep its time.
	fileClockTick = 2 * time.Second
)

// A ChartCache is LoadChart for callers that ask in every reconcile. It reads a chart's
// files again only when their metadata has changed. The zero value is empty, and safe for concurrent use.
type ChartCache struct {
	once   sync.Once
	charts *lru.Cache
}

type cachedChart struct {
	chart    Chart
	files    []chartFile
	loadedAt time.Time
}

type chartFile struct {
	path string
	info fs.FileInfo
}

func (f chartFile) same(other chartFile) bool {
	a, b := f.info, other.info
	return f.path == other.path && os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// Load returns what LoadChart does.
func (c *ChartCache) Load(root, dir string) (Chart, error) {
	c.once.Do(func() { c.charts = lru.New(maxCachedCharts) })
	key, now := [2]string{root, dir}, time.Now()
	files, listed := listChartFiles(root, dir)
	entry, _ := c.charts.Get(key)
	if cached, ok := entry.(cachedChart); ok && listed && now.Sub(cached.loadedAt) < maxChartAge && slices.EqualFunc(files, cached.files, chartFile.same) {
		return cached.chart, nil
	}
	chart, err := LoadChart(root, dir)
	justWritten := slices.ContainsFunc(files, func(f chartFile) bool { return now.Sub(f.info.ModTime()).Abs() < fileClockTick })
	if err == nil && listed && !justWritten {
		c.charts.Add(key, cachedChart{chart, files, now})
	}
	return chart, err
}

// listChartFiles follows the links that LoadChart does. It leaves it to LoadChart to say why it fails.
func listChartFiles(root, dir string) (files []chartFile, ok bool) {
	rootDir, err := os.OpenRoot(root)
	if err != nil {
		return nil, false
	}
	defer rootDir.Close() //nolint:errcheck // Only read.
	var visit func(name string, depth int) bool
	visit = func(name string, depth int) bool {
		info, err := rootDir.Stat(name)
		if err != nil || depth > maxChartDepth {
			return false
		}
		if files = append(files, chartFile{name, info}); !info.IsDir() {
			return true
		}
		entries, err := fs.ReadDir(rootDir.FS(), name)
		return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !visit(filepath.Join(name, entry.Name()), depth+1) })
	}
	ok = visit(filepath.Clean(dir), 0)
	return files, ok
}
