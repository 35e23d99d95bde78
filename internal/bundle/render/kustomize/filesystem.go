package kustomize

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

// mountPoint is where Kustomize sees the files. At the root, a path with too many ".." would still find them.
const mountPoint = "/<archive>"

var errUnsupported = errors.New("a render can only read files by name")

// A fileSystem shows a Tree to Kustomize. The one in kyaml copies every file, and refuses names
// with characters such as a space, "@" or "+", even those that the build never reads.
type fileSystem struct {
	files   archive.Tree
	folders map[string]bool
}

func newFileSystem(files archive.Tree) *fileSystem {
	folders := map[string]bool{".": true}
	for name := range files {
		for folder := path.Dir(name); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return &fileSystem{files: files, folders: folders}
}

func (f *fileSystem) isFile(name string) bool {
	_, ok := f.files[name]
	return ok
}

// inTree turns a path of Kustomize's into one of the Tree. It is empty for a path outside.
func inTree(mounted string) string {
	if mounted = path.Clean(mounted); mounted == mountPoint {
		return "."
	}
	if name, ok := strings.CutPrefix(mounted, mountPoint+"/"); ok {
		return name
	}
	return ""
}

func notFound(mounted string) error {
	return &fs.PathError{Op: "cannot find", Path: mounted, Err: fs.ErrNotExist}
}

func (f *fileSystem) IsDir(mounted string) bool { return f.folders[inTree(mounted)] }

func (f *fileSystem) Exists(mounted string) bool {
	return f.IsDir(mounted) || f.isFile(inTree(mounted))
}

func (f *fileSystem) CleanedAbs(mounted string) (filesys.ConfirmedDir, string, error) {
	switch mounted = path.Clean(mounted); {
	case f.IsDir(mounted):
		return filesys.ConfirmedDir(mounted), "", nil
	case f.Exists(mounted):
		return filesys.ConfirmedDir(path.Dir(mounted)), path.Base(mounted), nil
	}
	return "", "", notFound(mounted)
}

func (f *fileSystem) ReadFile(mounted string) ([]byte, error) {
	content, ok := f.files[inTree(mounted)]
	if !ok {
		return nil, notFound(mounted)
	}
	return content[:len(content):len(content)], nil // An append must not reach shared memory.
}

// A build uses none of the rest.

func (*fileSystem) Open(string) (filesys.File, error)    { return nil, errUnsupported }
func (*fileSystem) ReadDir(string) ([]string, error)     { return nil, errUnsupported }
func (*fileSystem) Glob(string) ([]string, error)        { return nil, errUnsupported }
func (*fileSystem) Walk(string, filepath.WalkFunc) error { return errUnsupported }
func (*fileSystem) Create(string) (filesys.File, error)  { return nil, errUnsupported }
func (*fileSystem) Mkdir(string) error                   { return errUnsupported }
func (*fileSystem) MkdirAll(string) error                { return errUnsupported }
func (*fileSystem) RemoveAll(string) error               { return errUnsupported }
func (*fileSystem) WriteFile(string, []byte) error       { return errUnsupported }
