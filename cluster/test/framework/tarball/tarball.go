// Package tarball writes the charts and kustomizations of tests as archives and folders.
package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
)

// Files maps slash-separated paths to their content.
type Files map[string]string

// With returns a copy with more files. An empty content removes a file.
func (f Files) With(changes Files) Files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, content string) bool { return content == "" })
	return changed
}

// Pack returns a .tar.gz with the files in a top folder, which may be empty.
func (f Files) Pack(folder string) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	// None of these can fail on a buffer.
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = archive.WriteHeader(&tar.Header{Name: path.Join(folder, name), Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = archive.Write([]byte(f[name]))
	}
	_ = archive.Close()
	_ = compressor.Close()
	return packed.Bytes()
}

// Write puts the files in a new folder that is removed when the test ends, and returns that.
func (f Files) Write(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	for name, content := range f {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}
