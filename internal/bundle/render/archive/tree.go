// Package archive reads tar archives and local folders into memory.
//
// A Tree that it returns holds only regular files, under clean relative paths, and nothing from
// outside the archive or folder. Time and memory are bounded by a Budget and by the size of the
// input, whatever the input declares. Nothing is ever written to disk.
//
// It imports only the standard library, because every render child has to initialize it.
package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Tree maps clean, slash-separated, relative paths to the content of regular files. Folders are
// implied. Content must not be changed, as it may be shared with other files and with the archive.
type Tree map[string][]byte

// Paths returns the paths of all files, sorted.
func (t Tree) Paths() []string {
	return slices.Sorted(maps.Keys(t))
}

// Sub returns the files below folder, with paths relative to it. The root is ".".
func (t Tree) Sub(folder string) Tree {
	prefix, sub := prefixOf(folder), Tree{}
	for name, content := range t {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			sub[rest] = content
		}
	}
	return sub
}

// Locate returns the folder or file that a user's path names, or "." for the root.
//
// Repository tarballs and packaged charts keep everything in one top folder, whose name often
// changes with the version. A path that is not found at the root is looked for in that folder,
// and an empty path names that folder.
func (t Tree) Locate(path string) (string, error) {
	if strings.Contains(path, `\`) {
		return "", fmt.Errorf("cannot use the path %s: it has a backslash; separate folders with /", quote(path))
	}
	name, err := cleanPath(path)
	if err != nil {
		return "", fmt.Errorf("cannot use the path %s: %w", quote(path), err)
	}
	if len(t) == 0 {
		return "", errors.New("the archive has no files")
	}
	top := t.topFolder()
	if name == "." {
		return top, nil
	}
	for _, candidate := range []string{name, prefixOf(top) + name} {
		if _, isFile := t[candidate]; isFile || t.hasFolder(candidate) {
			return candidate, nil
		}
	}
	return "", t.notFound(name, top)
}

// topFolder returns the folder at the root that holds every file, or "." if there is none.
func (t Tree) topFolder() string {
	if names := t.list("."); len(names) == 1 && strings.HasSuffix(names[0], "/") {
		return strings.TrimSuffix(names[0], "/")
	}
	return "."
}

func (t Tree) hasFolder(folder string) bool {
	prefix := prefixOf(folder)
	for name := range t {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// list returns the sorted names in a folder. Those of folders end in a slash.
func (t Tree) list(folder string) []string {
	prefix, names := prefixOf(folder), map[string]bool{}
	for name := range t {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			if slash := strings.IndexByte(rest, '/'); slash >= 0 {
				rest = rest[:slash+1]
			}
			names[rest] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// notFound lists the deepest folder on the way to name that exists, which is where the mistake is.
func (t Tree) notFound(name, top string) error {
	folder := name
	if !strings.HasPrefix(name, top+"/") {
		folder = path.Join(top, name)
	}
	for !t.hasFolder(folder) {
		folder = path.Dir(folder)
	}
	// Repositories start with many dot files, which nobody is looking for.
	names := t.list(folder)
	if visible := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return strings.HasPrefix(n, ".") }); len(visible) > 0 {
		names = visible
	}
	where := "its root"
	if folder != "." {
		where = quote(folder)
	}
	return fmt.Errorf("cannot find %s in the archive; %s has %s", quote(name), where, Examples(names))
}

// Pack returns a plain tar of the files. Equal trees give equal bytes.
func (t Tree) Pack() ([]byte, error) {
	size := 3 * blockSize
	for name, content := range t {
		size += packedSize(name, len(content))
	}
	packed := bytes.NewBuffer(make([]byte, 0, size))
	w := tar.NewWriter(packed)
	if len(t) == 0 {
		// A tar with no entry is only zeros, which IsArchive would not recognize.
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755}); err != nil {
			return nil, fmt.Errorf("cannot pack the files: %w", err)
		}
	}
	for _, name := range t.Paths() {
		if err := packFile(w, name, t[name]); err != nil {
			return nil, fmt.Errorf("cannot pack %s: %w", quote(name), err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("cannot pack the files: %w", err)
	}
	return packed.Bytes(), nil
}

func packFile(w *tar.Writer, name string, content []byte) error {
	clean, err := cleanPath(name)
	if err != nil {
		return err
	}
	if clean != name || name == "." {
		return errors.New("it is not a clean path of a file")
	}
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content)), Mode: 0o644}); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

// packedSize returns the most that Pack writes for a file.
func packedSize(name string, size int) int {
	const shortName, recordOverhead = 100, 16
	blocks := func(n int) int { return (n + blockSize - 1) / blockSize }
	total := 1 + blocks(size)
	if len(name) > shortName || strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		total += 1 + blocks(len(name)+recordOverhead) // The name goes into a PAX header.
	}
	return total * blockSize
}
