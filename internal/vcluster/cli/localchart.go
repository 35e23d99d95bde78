package cli

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

// maxChartDepth stops the walk through a loop of symbolic links. No real chart is this deep.
const maxChartDepth = 16

type chartMetadata struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// LoadChart reads the name, version and digest of the chart in the folder dir under root.
// It fails if dir, or any symbolic link inside it, leads out of root.
func LoadChart(root, dir string) (Chart, error) {
	if root == "" {
		return Chart{}, errors.New("local charts are off: start the provider with --chart-root")
	}
	if !filepath.IsLocal(dir) {
		return Chart{}, errors.Errorf("%q is not a folder under --chart-root", dir)
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return Chart{}, errors.Wrap(err, "cannot resolve --chart-root")
	}
	rootDir, err := os.OpenRoot(absolute)
	if err != nil {
		return Chart{}, errors.Wrap(err, "cannot open --chart-root")
	}
	defer rootDir.Close() //nolint:errcheck // Only read.

	chart, err := readChart(rootDir.FS(), path.Clean(dir))
	chart.Dir = filepath.Join(absolute, dir)
	return chart, errors.Wrapf(err, "cannot read the chart %q under --chart-root", dir)
}

func readChart(files fs.FS, dir string) (Chart, error) {
	data, err := fs.ReadFile(files, path.Join(dir, "Chart.yaml"))
	if err != nil {
		return Chart{}, err
	}
	var metadata chartMetadata
	if err := yaml.Unmarshal(data, &metadata); err != nil {
		return Chart{}, errors.Wrap(err, "cannot parse Chart.yaml")
	}
	if metadata.Name == "" || metadata.Version == "" {
		return Chart{}, errors.New("its Chart.yaml lacks a name or a version")
	}
	digest := sha256.New()
	if err := hashTree(digest, files, dir, 0); err != nil {
		return Chart{}, err
	}
	return Chart{Name: metadata.Name, Version: metadata.Version, Digest: hex.EncodeToString(digest.Sum(nil))}, nil
}

// hashTree writes the path and hash of every file under name to digest. It follows symbolic links, as helm does.
func hashTree(digest io.Writer, files fs.FS, name string, depth int) error {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return err
	case depth > maxChartDepth:
		return errors.New("its links form a loop")
	case info.Mode().IsRegular():
		data, err := fs.ReadFile(files, name)
		_, _ = fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(data))
		return err
	case !info.IsDir():
		return errors.Errorf("%s is neither a file nor a folder", name)
	}
	entries, err := fs.ReadDir(files, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// A mounted ConfigMap has a second copy of its files in a ".." folder whose name changes.
		// Such folders are checked for bad links, but left out of the digest.
		entryDigest := digest
		if strings.HasPrefix(entry.Name(), "..") {
			entryDigest = io.Discard
		}
		if err := hashTree(entryDigest, files, path.Join(name, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}
