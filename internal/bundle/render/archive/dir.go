package archive

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// ReadDir returns the files below a local folder, and charges b as Unpack would for a tar of them.
// It skips .git and what skip, unless it is nil, names. It treats links and names as Unpack does, so it reads nothing outside dir.
func ReadDir(dir string, b *Budget, skip func(name string, isDir bool) bool) (Tree, error) {
	tree, err := readDir(dir, b, skip)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", dir, err)
	}
	return tree, nil
}

func readDir(dir string, b *Budget, skip func(string, bool) bool) (Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	r := dirReader{root: root, files: newBuilder(b), skip: skip}
	if err := r.readFolder("."); err != nil {
		return nil, err
	}
	return r.files.tree()
}

type dirReader struct {
	root  *os.Root
	files *builder
	skip  func(string, bool) bool
}

func (r dirReader) readFolder(folder string) error {
	return fs.WalkDir(r.root.FS(), folder, func(local string, entry fs.DirEntry, err error) error {
		if err != nil || local == "." {
			return err
		}
		// .git is a file in a submodule or a second work tree.
		switch skipped := path.Base(local) == ".git" || r.skip != nil && r.skip(local, entry.IsDir()); {
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped:
			return nil
		}
		if err := r.readEntry(local, entry.Type()); err != nil {
			return fmt.Errorf("%s: %w", quote(local), err)
		}
		return nil
	})
}

func (r dirReader) readEntry(local string, mode fs.FileMode) error {
	name, err := cleanPath(local)
	if err != nil {
		return err
	}
	if err := r.files.budget.spend(0, 1); err != nil {
		return err
	}
	switch {
	case mode.IsDir():
		return r.files.addFolder(name)
	case mode&fs.ModeSymlink != 0:
		target, err := r.root.Readlink(local)
		if err != nil {
			return err
		}
		return r.files.addSymlink(name, target)
	case mode.IsRegular():
		content, err := r.readFile(local)
		if err != nil {
			return err
		}
		return r.files.addFile(name, content)
	}
	return errSpecial
}

func (r dirReader) readFile(local string) ([]byte, error) {
	file, err := r.root.Open(local)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > int64(r.files.budget.Bytes) {
		return nil, errTooLarge
	}
	if err := r.files.budget.spend(packedSize(local, int(info.Size())), 0); err != nil {
		return nil, err
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}
