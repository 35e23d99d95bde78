package xpkg

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const binDir = "usr/local/bin/"

// An entry is a file of the image, or a folder if it has no content.
type entry struct {
	name    string
	mode    int64
	content []byte
}

// writeImage gives each program a layer, so that nodes pull only what a new
// version changes. The same inputs always give the same image digest.
func writeImage(path, version, arch string, programs []program) error {
	image, err := mutate.ConfigFile(empty.Image, imageConfig(version, arch))
	if err != nil {
		return err
	}
	if image, err = appendLayer(image, baseEntries()...); err != nil {
		return err
	}
	for _, p := range programs {
		content, err := os.ReadFile(p.path)
		if err != nil {
			return err
		}
		if image, err = appendLayer(image, entry{binDir + p.name, 0o755, content}); err != nil {
			return err
		}
	}
	tag, err := name.NewTag("provider-clusters:" + version)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, tag, image)
}

func imageConfig(version, arch string) *v1.ConfigFile {
	return &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + binDir + "provider"},
			Env:        []string{"PATH=/usr/local/bin", "HOME=/tmp"},
			User:       "2000:2000",
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "provider-clusters",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.source":   "https://" + module,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	}
}

func baseEntries() []entry {
	entries := []entry{{name: "tmp/", mode: 0o1777}}
	for _, dir := range []string{"etc/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/local/", binDir} {
		entries = append(entries, entry{name: dir, mode: 0o755})
	}
	return append(entries, entry{"etc/ssl/certs/ca-certificates.crt", 0o644, certificates()})
}

// certificates returns Mozilla's roots, and not the build machine's, which may
// trust a private authority. A root that is trusted only under a constraint is
// left out, because PEM cannot carry the constraint.
func certificates() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

func appendLayer(image v1.Image, entries ...entry) (v1.Image, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		// The tar writer treats a name that ends in a slash as a folder.
		if err := w.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.content)), ModTime: time.Unix(0, 0)}); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
