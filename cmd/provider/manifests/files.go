package manifests

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

// relevantSyntax finds a resource of the provider, a ConfigMap or a Secret without parsing the file.
const relevantSyntax = `clusters\.m\.crossplane\.io/v\d|\bkind["']?\s*:\s*["']?(ManifestBundle|ConfigMap|Secret)`

// A File holds YAML or JSON documents.
type File struct {
	Name string
	Data []byte
}

// A NotManifestsError is for an argument that is most likely a chart or a kustomization.
type NotManifestsError struct{ Path, Why string }

func (e NotManifestsError) Error() string {
	return e.Path + " " + e.Why + "; name the files that hold the bundle"
}

// Read reads files and folders, and standard input for "-". A file that is named twice is read once.
func Read(paths []string) ([]File, error) {
	var files []File
	for _, path := range paths {
		found, err := readArgument(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if !slices.ContainsFunc(files, func(other File) bool { return filepath.Clean(other.Name) == filepath.Clean(file.Name) }) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func readArgument(path string) ([]File, error) {
	if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
		return readFolder(path)
	}
	file, err := ReadFile(path)
	if archive.IsArchive(file.Data) {
		return nil, NotManifestsError{file.Name, "is an archive"}
	}
	return []File{file}, errors.Wrap(err, "cannot read a file")
}

// readFolder returns the YAML and JSON files below a folder that can concern a bundle. Repositories also
// hold charts, values and settings, which are no manifests.
func readFolder(root string) ([]File, error) {
	if isChart(root) {
		return nil, NotManifestsError{root, "is a chart"}
	}
	var files []File
	relevant, size := regexp.MustCompile(relevantSyntax), 0
	err := fs.WalkDir(os.DirFS(root), ".", func(local string, entry fs.DirEntry, err error) error {
		if err != nil || local == "." {
			return err
		}
		path, name := filepath.Join(root, local), strings.ToLower(entry.Name())
		switch hidden, extension := strings.HasPrefix(name, "."), filepath.Ext(name); {
		case entry.IsDir() && (hidden || isChart(path)):
			return fs.SkipDir
		case entry.IsDir(), hidden, name == "kustomization"+extension, !slices.Contains([]string{".yaml", ".yml", ".json"}, extension):
			return nil
		}
		file, err := ReadFile(path)
		if text, undecodable := textenc.Decode(file.Data); undecodable != nil || relevant.MatchString(string(text)) {
			files, size = append(files, file), size+len(file.Data)
		}
		if size > render.MaxBytes {
			return errors.Errorf("its manifests are larger than the limit of %d MiB", render.MaxBytes>>20)
		}
		return err
	})
	if err == nil && len(files) == 0 {
		return nil, NotManifestsError{root, "has no YAML or JSON file with a bundle, a set, a ConfigMap or a Secret"}
	}
	return files, errors.Wrapf(err, "cannot read the folder %s", root)
}

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "Chart.yaml"))
	return err == nil
}

// ReadFile reads a file, or standard input for "-". It stops one byte past render.MaxBytes,
// which is enough for the render to reject the file as too large.
func ReadFile(path string) (File, error) {
	name, file := "standard input", os.Stdin
	if path != "-" {
		opened, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return File{}, err
		}
		defer opened.Close() //nolint:errcheck // It is only read.
		name, file = path, opened
	}
	data, err := io.ReadAll(io.LimitReader(file, render.MaxBytes+1))
	return File{Name: name, Data: data}, err
}
